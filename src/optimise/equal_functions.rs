//! Keeps one of each set of identical functions, before any is inlined.
//!
//! Each crate has its own copy of an inline or generic function. LLVM would inline each copy that
//! has a single caller, and could never fold them afterwards. Its own merging overlooks flags and
//! metadata that later passes act on, so here the whole text must be equal.

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Pass, Switch};
use crate::analysis::{EXCLUDED, is_plain};
use crate::error::Result;
use crate::ir;
use crate::llvm::{Machine, Module};

pub const PASS: Pass = Pass {
    name: "equal-functions",
    // A folded callee has more callers, which changes what LLVM inlines into a recursion.
    applies: |link| link.profile.merge_functions && !link.restraints.holds_recursions,
    switch: Switch::Key(|options| options.simplify),
    run: |program| fold(program.module, program.machine),
};

/// Folding callees can make their callers identical in turn.
const ROUNDS: usize = 6;

pub(super) fn fold(module: &mut Module<'_>, machine: &Machine) -> Result<()> {
    module.run_passes("constmerge", machine)?;
    let read = ir::Module::parse_headers(module.print_without_debug_info())?;
    let functions = read.functions.par_iter().enumerate();
    let shapes: Vec<_> = functions
        .filter(|(_, function)| {
            function.is_local()
                && function.header.address == "unnamed_addr"
                && is_plain(function)
                && !function.has_attribute("noinline")
                && !function.header.attributes.contains(EXCLUDED)
                && !read.named_outside.contains(&function.name)
                && !read.with_block_addresses.contains(&function.name)
        })
        .map(|(id, _)| (id, read.shape(id)))
        .collect();
    let mut distinct = IndexSet::new();
    let shapes: Vec<_> = (shapes.iter())
        .map(|(id, shape)| (*id, distinct.insert_full(&shape.text).0, &shape.globals))
        .collect();

    let mut kept: Vec<usize> = read.globals().collect();
    for _ in 0..ROUNDS {
        let (mut first, before) = (FxHashMap::default(), kept.clone());
        for &(id, shape, globals) in &shapes {
            let mentions = globals.iter().map(|&id| before[id]);
            kept[id] = *first
                .entry((shape, mentions.collect::<Vec<_>>()))
                .or_insert(id);
        }
    }
    let functions: Vec<_> = module.functions().collect();
    for &(id, ..) in shapes.iter().filter(|&&(id, ..)| kept[id] != id) {
        functions[id].replace_uses(functions[kept[id]]);
    }
    module.run_passes("globaldce", machine)
}
