//! Small edits that let LLVM's code generator make less code. `docs/optimisation.md` has their worth.

pub(crate) mod addresses;
pub(crate) mod frames;
pub(crate) mod locations;
pub(crate) mod pools;
pub(crate) mod save_restore;
#[cfg(test)]
mod tests;
pub(crate) mod unwinding;

use crate::llvm::{Global, Module};

/// The definitions that may be edited: not those that a `link_section` places, perhaps in RAM.
fn ordinary_functions<'m>(module: &'m Module<'_>) -> impl Iterator<Item = Global<'m>> {
    module.globals().filter(|&global| is_ordinary(global))
}

fn is_ordinary(function: Global<'_>) -> bool {
    function.is_function()
        && function.is_definition()
        && !function.has_section()
        && !function.has_attribute("optnone")
        && !function.has_attribute("naked")
}

/// The calls that are sure to be calls in machine code.
fn real_calls(function: Global<'_>) -> usize {
    let is_real = |call: &crate::llvm::Value<'_>| match call.callee() {
        Some(callee) => !callee.name().starts_with("llvm."),
        None => call.is_indirect_call(),
    };
    function.calls().filter(is_real).count()
}
