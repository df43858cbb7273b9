//! The kinds of file that a build makes, told by their names.

use std::path::Path;

pub fn is_static_library(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "a")
}

/// A shared object or a WebAssembly module.
pub fn is_dynamic_library(file: &Path) -> bool {
    file.extension()
        .is_some_and(|it| it == "so" || it == "wasm")
}

pub fn is_library(file: &Path) -> bool {
    is_static_library(file) || file.extension().is_some_and(|it| it == "so")
}
