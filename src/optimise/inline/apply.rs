//! Inlines the chosen edges in the real module.

use indexmap::IndexMap;

use super::SIMPLIFY;
use super::program::Id;
use crate::error::Result;
use crate::llvm::{Machine, Module};
use crate::marks::Marks;

/// Inlines each callee into its caller as the callee is now, which is how it was measured: a function
/// changes only after it has been copied. Of a cycle of edges, some are left out. Returns the callers.
pub fn apply(module: &mut Module<'_>, machine: &Machine, edges: &[(Id, Id)]) -> Result<Vec<Id>> {
    let mut waiting: IndexMap<Id, Vec<Id>> = IndexMap::new();
    for &(caller, callee) in edges {
        waiting.entry(caller).or_default().push(callee);
    }
    // Without `alwaysinline` on the callees themselves, LLVM erases none of them: ids stay valid.
    let forced = Marks::take(module, "alwaysinline");
    let mut changed = Vec::new();
    while !waiting.is_empty() {
        let mut is_needed = vec![false; module.functions().count()];
        (waiting.values().flatten()).for_each(|&callee| is_needed[callee] = true);
        let ready: Vec<_> = waiting
            .extract_if(.., |&caller, _| !is_needed[caller])
            .collect();
        if ready.is_empty() {
            waiting.pop();
            continue;
        }
        let functions: Vec<_> = module.functions().collect();
        for (caller, callees) in ready {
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
