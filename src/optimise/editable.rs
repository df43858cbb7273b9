//! Which functions a pass may edit.

use crate::llvm::{Global, Module, Value};
use crate::marks::{is_excluded, is_frozen, reads_entry};
use crate::request::Link;

/// The definitions that may be edited: not those that a `link_section` places, perhaps in RAM.
pub fn ordinary_functions<'m>(module: &'m Module<'_>) -> impl Iterator<Item = Global<'m>> {
    module.globals().filter(|&global| is_ordinary(global))
}

pub fn is_ordinary(function: Global<'_>) -> bool {
    function.is_function()
        && function.is_definition()
        && !function.has_section()
        && !function.has_attribute("optnone")
        && !function.has_attribute("naked")
        && !reads_entry(function)
        && !is_frozen(function)
}

/// Whether a pass may give a function other calls and another frame, which a recursion would multiply.
/// A crate for speed stays as it is in a program for size.
pub fn may_reshape(function: Global<'_>, link: &Link<'_>) -> bool {
    is_ordinary(function)
        && (function.has_attribute("optsize") || link.opt_level().is_for_speed())
        && !is_excluded(function)
        && !link.reference.recurs(&function.name())
}

/// The calls that are sure to be calls in machine code.
pub fn real_calls(function: Global<'_>) -> usize {
    let is_real = |call: &Value<'_>| match call.callee() {
        Some(callee) => !callee.name().starts_with("llvm."),
        None => call.is_indirect_call(),
    };
    function.calls().filter(is_real).count()
}
