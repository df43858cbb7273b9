//! In a build for speed, has the functions that are cold ask for size.

use super::{Pass, Switch};
use crate::analysis::{Heat, is_plain};
use crate::error::Result;
use crate::graph::CallGraph;
use crate::ir;
use crate::llvm::{Global, Module};
use crate::marks::is_excluded;

pub const PASS: Pass = Pass {
    name: "cold-paths",
    applies: |link| link.opt_level().is_for_speed(),
    switch: Switch::Name,
    run: |program| {
        let reference = &program.link.reference;
        ask_for_size(program.module, |it| {
            is_excluded(it) || reference.recurs(&it.name())
        })
    },
};

/// Marks them as rustc does at opt-level `z`. That can make a frame larger.
pub(super) fn ask_for_size(
    module: &Module<'_>,
    keeps_frame: impl Fn(Global<'_>) -> bool,
) -> Result<()> {
    let read = ir::Module::parse(module.print_without_debug_info())?;
    let heat = Heat::of(&read, &CallGraph::of(&read));
    for (index, (function, body)) in module.functions().zip(&read.functions).enumerate() {
        if !heat.is_warm(index) && body.has_body() && is_plain(body) && !keeps_frame(function) {
            function.add_attribute("optsize");
            function.add_attribute("minsize");
        }
    }
    Ok(())
}
