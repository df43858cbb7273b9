//! What keeps a function from being changed.

use crate::graph::CallGraph;
use crate::ir::{Function, Module, words};

/// Attributes under which a body must stay as it is, and where it is.
const FIXED: [&str; 6] = [
    "naked",
    "optnone",
    "returns_twice",
    "strictfp",
    "presplitcoroutine",
    "null_pointer_is_valid",
];

/// No allow-list has this attribute, so nothing shares a function that has it.
pub const EXCLUDED: &str = "outline-excluded";

/// Whether code in this section may lie in other memory than the rest. Start-up and trap code does not.
pub fn is_apart(section: &str) -> bool {
    const ORDINARY: [&str; 6] = [
        ".text",
        ".init",
        ".init.rust",
        ".trap",
        ".trap.rust",
        ".Reset",
    ];
    !ORDINARY.contains(&section) && !section.starts_with(".HardFault")
}

/// By global: it is a function that lies [apart](is_apart), or one that such a function leads to by
/// calls. The former may run while flash is off, and a linker script may place its callees by name.
pub fn reached_from_code_apart(module: &Module, graph: &CallGraph) -> Vec<bool> {
    let functions = 0..module.functions.len();
    let apart = functions.filter(|&index| module.functions[index].section().is_some_and(is_apart));
    graph.reached_from(apart, |_, edge| edge.is_call())
}

/// Defined, not placed by a `link_section`, and compiled in the usual way.
pub fn is_plain(function: &Function) -> bool {
    function.header.is_definition
        && words(&function.header.placement)
            .all(|word| word == "align" || word.parse::<u32>().is_ok())
        && !words(&function.header.attributes).any(|word| FIXED.contains(&word))
}
