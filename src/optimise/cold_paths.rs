//! In a build for speed, has the functions that are cold ask for size.

use super::{Pass, Switch};
use crate::analysis::{Heat, is_plain};
use crate::error::Result;
use crate::graph::CallGraph;
use crate::ir;
use crate::llvm::Module;

pub const PASS: Pass = Pass {
    name: "cold-paths",
    applies: |link| link.opt_level().is_for_speed(),
    switch: Switch::Name,
    run: |program| ask_for_size(program.module),
};

/// Marks them as rustc does at opt-level `z`.
pub(super) fn ask_for_size(module: &Module<'_>) -> Result<()> {
    let read = ir::Module::parse(module.print_without_debug_info())?;
    let heat = Heat::of(&read, &CallGraph::of(&read));
    for (index, (function, body)) in module.functions().zip(&read.functions).enumerate() {
        if !heat.is_warm(index) && body.has_body() && is_plain(body) {
            function.add_attribute("optsize");
            function.add_attribute("minsize");
        }
    }
    Ok(())
}
