//! Inlines the chosen edges in the real module.

use super::SIMPLIFY;
use super::program::Id;
use crate::error::Result;
use crate::graph::{CallGraph, Edge, Place, Use};
use crate::llvm::{Machine, Module};
use crate::marks::Marks;

/// Each wave runs a pass over the whole module.
const MOST_WAVES: usize = 12;

/// Inlines each callee into its caller as the callee is now, which is how it was measured: a function
/// changes only after it has been copied. Of a cycle of edges, or a long chain, some are left out.
/// Returns the callers.
pub fn apply(module: &mut Module<'_>, machine: &Machine, edges: &[(Id, Id)]) -> Result<Vec<Id>> {
    // Without `alwaysinline` on the callees themselves, LLVM erases none of them: ids stay valid.
    let forced = Marks::take(module, "alwaysinline");
    let mut changed = Vec::new();
    for wave in waves(module.functions().count(), edges) {
        let functions: Vec<_> = module.functions().collect();
        for (caller, callees) in wave {
            let is_chosen = |callee| callees.iter().any(|&id| functions[id] == callee);
            (functions[caller].calls())
                .filter(|call| call.callee().is_some_and(is_chosen))
                .for_each(|call| call.add_call_attribute("alwaysinline"));
            changed.push(caller);
        }
        module.run_passes("always-inline", machine)?;
    }
    forced.undo(module);
    module.run_passes_on(&changed, SIMPLIFY, machine)?;
    module.run_passes("globaldce", machine)?;
    Ok(changed)
}

/// The callers, each with its callees, and in an earlier wave than any of those.
fn waves(functions: usize, edges: &[(Id, Id)]) -> Vec<Vec<(Id, Vec<Id>)>> {
    let mut uses = vec![Vec::new(); functions];
    for &(caller, to) in edges {
        let (how, place) = (Use::Call, Place::Anywhere);
        uses[caller].push(Edge { to, how, place });
    }
    let graph = CallGraph::new(uses);
    let (mut earliest, mut is_placed) = (vec![0; functions], vec![false; functions]);
    let mut waves = vec![Vec::new(); MOST_WAVES];
    for caller in graph.users_first() {
        let callees: Vec<Id> = graph.uses(caller).iter().map(|edge| edge.to).collect();
        let wave = earliest[caller];
        if wave < MOST_WAVES && !callees.is_empty() && !callees.iter().any(|&id| is_placed[id]) {
            (callees.iter()).for_each(|&id| earliest[id] = earliest[id].max(wave + 1));
            is_placed[caller] = true;
            waves[wave].push((caller, callees));
        }
    }
    waves.retain(|wave| !wave.is_empty());
    waves
}
