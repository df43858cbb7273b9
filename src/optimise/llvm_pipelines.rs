//! LLVM's own pipelines and passes.
//!
//! For size, its inliner is kept away from large functions. It inlines a function with one caller at almost any size. Yet one large body needs more spills,
//! and longer offsets and branches, than two small ones, and its trials take longer.

use super::{Pass, Switch};
use crate::error::Result;
use crate::llvm::{Global, Machine, Module};
use crate::marks::{self, Marks};

pub const LINK_TIME: Pass = Pass {
    name: "optimise",
    applies: |_| true,
    switch: Switch::None,
    run: |program| link_time_passes(program.module, program.machine),
};

/// The link-time passes simplify little after they inline, and the standard library has never been
/// simplified for size.
pub const SIMPLIFY: Pass = Pass {
    name: "simplify",
    applies: |link| link.opt_level().is_for_size(),
    switch: Switch::Key(|options| options.simplify),
    run: |program| simplify(program.module, program.machine),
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

/// The most IR instructions in a function that LLVM may still inline.
const LARGEST: usize = 200;

/// The passes of rustc's fat LTO. Code in RAM takes in all that it does in a stock build.
pub(super) fn link_time_passes(module: &mut Module<'_>, machine: &Machine) -> Result<()> {
    let level = machine.settings().opt_level;
    let pipeline = format!("lto<{}>", level.pipeline_name());
    if !level.is_for_size() {
        return module.run_passes(&pipeline, machine);
    }
    let held = hold(module, |function| {
        is_large(function) && !marks::is_excluded(function)
    });
    module.run_passes(&pipeline, machine)?;
    held.undo(module);
    Ok(())
}

/// The passes that rustc runs on each crate, once more.
pub(super) fn simplify(module: &mut Module<'_>, machine: &Machine) -> Result<()> {
    // Assembly may need the register that its new caller has given to a frame pointer.
    let held = hold(module, |function| {
        is_large(function) || function.has_assembly()
    });
    // These passes turn loops into `memset` and switches into tables, which lie in flash.
    let frozen = Marks::give(module, "optnone", |it| {
        it.has_section() || marks::reads_entry(it)
    });
    let level = machine.settings().opt_level.pipeline_name();
    module.run_passes(&format!("default<{level}>"), machine)?;
    frozen.undo(module);
    held.undo(module);
    Ok(())
}

fn hold(module: &Module<'_>, is_held: impl Fn(Global<'_>) -> bool) -> Marks {
    Marks::give(module, "noinline", |function| {
        !function.has_attribute("alwaysinline") && is_held(function)
    })
}

fn is_large(function: Global<'_>) -> bool {
    function.blocks().flatten().count() > LARGEST
}
