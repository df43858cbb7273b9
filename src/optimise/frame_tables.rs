//! Keeps the description of each frame out of flash, in a RISC-V program that never reads it.

use super::{Pass, Switch};
use crate::llvm::Module;

pub const PASS: Pass = Pass {
    name: "frame-tables",
    applies: |link| {
        // The link that takes a library may have an unwinder.
        link.target().is_riscv()
            && link.target().is_firmware()
            && !link.profile.unwind_tables
            && link.reference.is_known()
            && !link.reference.marks_unwind_tables()
            // A script that leaves them unloaded keeps them for a debugger.
            && !(link.reference.image.unloaded.iter()).any(|it| it.name == ".eh_frame")
    },
    switch: Switch::Name,
    run: |program| {
        keep_tables_out_of_flash(program.module);
        Ok(())
    },
};

/// For bare RISC-V built without unwind tables. `core` asks for them all the same, and one such
/// function makes LLVM write every frame's debug info to `.eh_frame`, which is flashed. Without any
/// it goes to `.debug_frame`.
///
/// The tables stay if the program may read them: it has an unwinder, or a linker script gives their
/// place a symbol.
fn keep_tables_out_of_flash(module: &Module<'_>) {
    let is_read = (module.globals()).any(|global| global.name().starts_with("_Unwind_"));
    if !is_read {
        let functions = module
            .functions()
            .filter(|function| function.has_attribute("nounwind"));
        functions.for_each(|function| function.remove_attribute("uwtable"));
    }
}
