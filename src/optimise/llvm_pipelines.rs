//! LLVM's own pipelines and passes.

use super::held::{hold, is_large};
use super::{Pass, Switch};
use crate::error::Result;
use crate::llvm::{Global, Machine, Module};
use crate::marks::{self, Marks};

/// The link-time passes simplify little after they inline, and the standard library has never been
/// simplified for size.
pub const SIMPLIFY: Pass = Pass {
    name: "simplify",
    applies: |link| link.opt_level().is_for_size(),
    switch: Switch::Key(|options| options.simplify),
    run: |program| {
        let inlines_nothing = program.link.restraints.inlines_as_stock;
        simplify(program.module, program.machine, inlines_nothing)
    },
};

pub const MERGE_FUNCTIONS: Pass = Pass {
    name: "merge-functions",
    applies: |link| link.profile.merge_functions,
    switch: Switch::Name,
    run: |program| program.module.run_passes("mergefunc", program.machine),
};

pub const DEAD_CODE: Pass = Pass {
    name: "dead-code",
    applies: |_| true,
    switch: Switch::None,
    run: |program| program.module.run_passes("globaldce", program.machine),
};

/// The passes that rustc runs on each crate, once more.
pub(super) fn simplify(
    module: &mut Module<'_>,
    machine: &Machine,
    inlines_nothing: bool,
) -> Result<()> {
    let asks_for_speed = |function: Global<'_>| !function.has_attribute("optsize");
    // Assembly may need the register that its new caller has given to a frame pointer. LLVM does not
    // know how much room the stack has.
    let held = hold(module, |function| {
        is_large(function)
            || inlines_nothing
            || function.has_assembly()
            || function.has_stack_slots()
            || asks_for_speed(function)
    });
    // These passes turn loops into `memset` and switches into tables, which lie in flash.
    let frozen = Marks::give(module, "optnone", |it| {
        it.has_section() || marks::is_frozen(it) || marks::reads_entry(it) || asks_for_speed(it)
    });
    let level = machine.settings().opt_level.pipeline_name();
    module.run_passes(&format!("default<{level}>"), machine)?;
    frozen.undo(module);
    held.undo(module);
    Ok(())
}
