//! Extends `exclude` to all that the excluded functions call, but for the start of a panic.

use super::{Pass, Switch};
use crate::graph::Edge;
use crate::llvm::Module;
use crate::marks::{exclude, is_excluded};

pub const PASS: Pass = Pass {
    name: "excluded-callees",
    applies: |link| link.options().exclude.callees,
    switch: Switch::None,
    run: |program| {
        mark(program.module);
        Ok(())
    },
};

fn mark(module: &Module<'_>) {
    let (functions, graph) = module.call_graph();
    let follows = |_, edge: &Edge| {
        let callee = functions[edge.to];
        let panics = callee.has_attribute("cold") && callee.has_attribute("noreturn");
        edge.is_call() && callee.is_definition() && !panics
    };
    let excluded = graph.nodes().filter(|&node| is_excluded(functions[node]));
    let is_reached = graph.reached_from(excluded, follows);
    (graph.nodes().filter(|&node| is_reached[node])).for_each(|node| exclude(functions[node]));
}
