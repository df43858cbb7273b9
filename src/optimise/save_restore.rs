//! Has RISC-V functions save and restore their registers through shared routines.
//!
//! LLVM calls the routines that the psABI describes, but Rust's runtime does not have them.

use std::fmt::Write;

use super::{Pass, Switch, ordinary_functions, real_calls};
use crate::llvm::{Module, TargetSettings};
use crate::target::Arch;

pub const PASS: Pass = Pass {
    name: "save-restore",
    applies: |link| {
        link.target().arch == Arch::RiscV32
            && link.target().is_tuned()
            && link.opt_level().is_for_size()
    },
    switch: Switch::Name,
    run: |program| {
        let profile = &program.link.profile;
        if enable(program.module, &profile.settings) {
            for text in routines(profile.unwind_tables) {
                program
                    .native
                    .push(program.machine.assemble_in(&profile.empty_module, &text)?);
            }
        }
        Ok(())
    },
};

/// Fewer functions would not pay for the routines.
const FEWEST_USERS: usize = 24;

/// In the order in which they lie below the caller's stack pointer.
const REGISTERS: [&str; 13] = [
    "ra", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11",
];

/// Returns whether the program now needs [`routines`]. LLVM itself leaves interrupt handlers out.
pub(crate) fn enable(module: &Module<'_>, target: &TargetSettings) -> bool {
    let functions = ordinary_functions(module).filter(|it| it.has_attribute("optsize"));
    let functions: Vec<_> = functions.collect();
    let users = functions
        .iter()
        .filter(|&&function| real_calls(function) > 0);
    let is_chosen_by_user = target.features.contains("save-restore");
    if is_chosen_by_user || target.abi == "ilp32e" || users.count() < FEWEST_USERS {
        return false;
    }
    for function in functions {
        let own = function.string_attribute("target-features");
        let features = own.unwrap_or_else(|| target.features.clone());
        let features = format!("{features},+save-restore");
        function.set_string_attribute("target-features", features.trim_start_matches(','));
    }
    true
}

/// `__riscv_save_N` is called with its return address in `t0`, and saves `ra` and N more registers.
/// `__riscv_restore_N` is jumped to, and returns. The frame grows by 16 bytes for each four.
///
/// The two kinds are for two objects, since LLVM gives all of one's `.debug_frame` one return column.
pub(crate) fn routines(unwind_tables: bool) -> [String; 2] {
    let start = if unwind_tables {
        ""
    } else {
        ".cfi_sections .debug_frame\n"
    };
    let (mut saves, mut restores) = (start.to_owned(), start.to_owned());
    for (group, members) in REGISTERS.chunks(4).enumerate() {
        let (first, end) = (group * 4, group * 4 + members.len());
        let frame = 16 * (group + 1);
        let slots = || REGISTERS[..end].iter().zip((4..).step_by(4));
        let routine = |out: &mut String, verb: &str, body: String| {
            let names = (first..end).map(|count| format!("__riscv_{verb}_{count}"));
            _ = writeln!(
                out,
                ".section .text.__riscv_{verb}_{first},\"ax\",@progbits"
            );
            *out += ".p2align 2\n";
            for name in names.clone() {
                _ = writeln!(
                    out,
                    ".weak {name}\n.hidden {name}\n.type {name},@function\n{name}:"
                );
            }
            _ = write!(out, ".cfi_startproc\n{body}.cfi_endproc\n");
            names.for_each(|name| _ = writeln!(out, ".size {name}, .-{name}"));
        };

        let mut save = format!(".cfi_return_column t0\naddi sp, sp, -{frame}\n");
        _ = writeln!(save, ".cfi_def_cfa_offset {frame}");
        slots().for_each(|(name, depth)| _ = writeln!(save, "sw {name}, {}(sp)", frame - depth));
        routine(&mut saves, "save", save + "jr t0\n");

        let mut restore = format!(".cfi_def_cfa_offset {frame}\n");
        slots().for_each(|(name, depth)| _ = writeln!(restore, ".cfi_offset {name}, -{depth}"));
        slots().for_each(|(name, depth)| _ = writeln!(restore, "lw {name}, {}(sp)", frame - depth));
        _ = writeln!(restore, "addi sp, sp, {frame}\n.cfi_def_cfa_offset 0");
        slots().for_each(|(name, _)| _ = writeln!(restore, ".cfi_restore {name}"));
        routine(&mut restores, "restore", restore + "ret\n");
    }
    [saves, restores]
}
