//! The kinds of file that a build makes, told by their names.

use std::path::Path;

fn ends_in(file: &Path, extensions: &[&str]) -> bool {
    (file.extension()).is_some_and(|it| extensions.iter().any(|known| it == *known))
}

/// A DLL's import library is none.
pub fn is_static_library(file: &Path) -> bool {
    ends_in(file, &["a", "lib"]) && !ends_in(&file.with_extension(""), &["dll"])
}

/// A shared library or a WebAssembly module.
pub fn is_dynamic_library(file: &Path) -> bool {
    ends_in(file, &["so", "dylib", "dll", "wasm"])
}

pub fn is_library(file: &Path) -> bool {
    is_static_library(file) || ends_in(file, &["so", "dylib", "dll"])
}

/// Whether it is a program, or a library for use outside Rust.
pub fn is_final(file: &Path) -> bool {
    file.extension().is_none()
        || ends_in(file, &["exe", "elf", "efi", "js"])
        || is_static_library(file)
        || is_dynamic_library(file)
}
