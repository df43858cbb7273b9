//! What a compilation makes.

use std::path::PathBuf;

use outline::RustcArguments;

pub(super) struct Products {
    /// rustc runs a linker.
    pub is_linked: bool,
    /// A `staticlib`.
    pub archive: Option<PathBuf>,
    pub has_rlib: bool,
    /// A Rust `dylib`, whose exports are whatever rustc's metadata promises.
    pub has_dylib: bool,
}

impl Products {
    pub fn of(arguments: &RustcArguments) -> Self {
        let list = |flag| Vec::from_iter(arguments.values(flag).flat_map(|list| list.split(',')));
        let types = list("--crate-type");
        // `cargo check` asks only for metadata.
        let has_code = list("--emit").contains(&"link");
        let has = |name| has_code && types.contains(&name);
        let archive = || (arguments.out_dir()).join(format!("lib{}.a", arguments.file_stem()));
        Self {
            // A test without the harness names no crate type.
            is_linked: has_code && types.is_empty() || has("bin") || has("cdylib"),
            // Even a dependency's, which cargo would find fresh when it is selected later.
            archive: has("staticlib").then(archive),
            has_rlib: has("lib") || has("rlib"),
            has_dylib: has("dylib"),
        }
    }

    /// Whether anything is more than an rlib.
    pub fn is_final(&self) -> bool {
        self.is_linked || self.archive.is_some() || self.has_dylib
    }
}
