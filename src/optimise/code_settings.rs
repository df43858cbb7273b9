//! Sets Thumb's code generator up for size, where its own choices are for speed at any opt-level.

use super::{Pass, Switch};
use crate::llvm::Setting;
use crate::target::Arch;

pub const PASS: Pass = Pass {
    name: "code-settings",
    // They hold for every function, and the user's own options come first.
    applies: |link| {
        link.target().is_thumb()
            && link.is_all_for_size()
            && link.profile.llvm_arguments.is_empty()
            && !link.restraints.generates_as_stock
    },
    switch: Switch::Name,
    run: |program| match program.link.target().arch {
        Arch::Thumb1 => program.tuning.set([THUMB, FEW_REGISTERS].concat()),
        _ => program.tuning.set(THUMB.to_vec()),
    },
};

const THUMB: &[Setting] = &[
    // Blocks that end alike share their end, however short.
    ("tail-merge-size", "1", "3"),
    // A table has a bounds check, a jump and padding to pay for.
    ("min-jump-table-entries", "7", "4"),
    ("split-spill-mode", "size", "speed"),
];

/// With seven registers, a value that is kept for later is spilled, and costs more than making it again.
const FEW_REGISTERS: &[Setting] = &[
    ("disable-machine-cse", "true", "false"),
    ("disable-lsr", "true", "false"),
    ("disable-phi-elim-edge-splitting", "true", "false"),
];
