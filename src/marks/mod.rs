//! The attributes and sections by which stages tell each other, and LLVM, to leave a function alone.

mod temporary;

use rustc_hash::FxHashSet;
pub use temporary::Marks;

use crate::analysis::{EXCLUDED, is_apart};
use crate::llvm::{Global, Module};

/// Keeps a function from being shared.
pub fn exclude(function: Global<'_>) {
    function.set_string_attribute(EXCLUDED, "");
    // A build without sharing has LLVM's machine outliner.
    function.set_string_attribute("nooutline", "");
}

pub fn is_excluded(function: Global<'_>) -> bool {
    function.string_attribute(EXCLUDED).is_some()
}

/// Whether a function may lie in other memory than the rest, and run while flash is off.
pub fn runs_apart(function: Global<'_>) -> bool {
    function.section().is_some_and(|name| is_apart(&name))
}

/// The functions that [run apart](runs_apart), and all that they call directly.
pub fn reached_from_code_apart(module: &Module<'_>) -> FxHashSet<String> {
    let (functions, graph) = module.call_graph();
    let apart = graph.nodes().filter(|&node| runs_apart(functions[node]));
    let is_reached = graph.reached_from(apart, |_, edge| edge.is_call());
    let reached = graph.nodes().filter(|&node| is_reached[node]);
    reached.map(|node| functions[node].name().into()).collect()
}
