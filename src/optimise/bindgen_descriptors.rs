//! Keeps the functions that wasm-bindgen interprets. It knows only the few instructions that they have.

use super::{Pass, Switch};
use crate::llvm::{Global, Module};
use crate::marks::exclude;

pub const PASS: Pass = Pass {
    name: "bindgen-descriptors",
    applies: |link| link.target().is_wasm(),
    switch: Switch::None,
    run: |program| {
        exclude_descriptors(program.module);
        Ok(())
    },
};

const DESCRIBE: &str = "__wbindgen_describe";

/// Excludes each function that leads to a description of a type. It comes after inlining.
fn exclude_descriptors(module: &Module<'_>) {
    let (functions, graph) = module.call_graph();
    let import = |function: Global<'_>| function.string_attribute("wasm-import-name");
    let import = |node: usize| import(functions[node]).filter(|name| name.starts_with(DESCRIBE));
    // A function that describes a closure or a cast is replaced whole, and its callers are the program.
    let is_replaced = |node: usize| {
        let calls = graph.uses(node).iter().filter(|edge| edge.is_call());
        calls
            .filter_map(|edge| import(edge.to))
            .any(|name| name != DESCRIBE)
    };
    let imports = graph.nodes().filter(|&node| import(node).is_some());
    let describes = graph.leading_to(imports, |_, edge| !is_replaced(edge.to));
    let described = graph
        .nodes()
        .filter(|&node| describes[node] && functions[node].is_definition());
    described.for_each(|node| exclude(functions[node]));
}
