//! Gives each function a name in the PDB.
//!
//! A Windows program has no table of symbols. Its PDB names a function without debug info only if
//! the linker saw that name from outside the object.

use super::{Pass, Switch};
use crate::llvm::Linkage;
use crate::names::{is_mangled, is_shared};

pub const PASS: Pass = Pass {
    name: "public-names",
    applies: |link| link.target().is_windows(),
    switch: Switch::None,
    run: |program| {
        let functions = program.module.functions();
        // Native code may have another name for something else.
        functions
            .filter(|it| it.linkage() == Linkage::Internal)
            .filter(|it| is_mangled(&it.name()) || is_shared(&it.name()))
            .for_each(|it| it.set_linkage(Linkage::External));
        Ok(())
    },
};
