//! Makes one funclet of a Windows function's many.
//!
//! Each piece of code that unwinding runs is a small function of its own on Windows, with a
//! prologue, an epilogue and rows in three tables. That is often more than its work. So a byte in
//! the frame says where the function is, and one funclet goes on from there.

use super::{Pass, Switch, may_reshape};
use crate::llvm::{FuncletBlock, FuncletMerge};

pub const PASS: Pass = Pass {
    name: "funclets",
    applies: |link| link.target().is_windows() && link.opt_level().is_for_size(),
    switch: Switch::Name,
    run: |program| {
        let link = program.link;
        program.module.merge_funclets(|function| {
            let may_merge = function.is_definition() && may_reshape(function, link);
            may_merge.then(|| choose(&function.funclet_blocks()))?
        });
        Ok(())
    },
};

/// About what a funclet takes beside its work, less its case in the merged one.
const FUNCLET_BYTES: usize = 48;
const STORE_BYTES: usize = 6;

pub(super) fn choose(blocks: &[FuncletBlock]) -> Option<FuncletMerge> {
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        for &next in block.successors.iter().chain(&block.unwinds_to) {
            predecessors[next].push(index);
        }
    }
    // A dispatch holds no other instruction, so it could store neither a state nor a value.
    if blocks.iter().any(|it| it.is_dispatch && it.has_phis) {
        return None;
    }
    let mut bodies: Vec<Option<Vec<usize>>> = (0..blocks.len())
        .map(|pad| body_of(pad, blocks, &predecessors))
        .collect();
    // The merged funclet unwinds to the caller, so what one of its parts unwinds to must be in it.
    while let Some(pad) = bodies.iter().position(|body| {
        let mut exits = body
            .iter()
            .flatten()
            .filter_map(|&it| blocks[it].unwinds_to);
        exits.any(|next| bodies[next].is_none())
    }) {
        bodies[pad] = None;
    }
    let pads = Vec::from_iter((0..blocks.len()).filter(|&it| bodies[it].is_some()));
    let inside = Vec::from_iter(bodies.iter().flatten().flatten().copied());
    let mut state: Vec<Option<usize>> = (blocks.iter())
        .map(|it| it.unwinds_to.filter(|&pad| bodies[pad].is_some()))
        .collect();
    inside.iter().for_each(|&block| state[block] = None);
    let known = states_on_entry(blocks, &predecessors, &state);
    let entries: Vec<_> = (0..blocks.len())
        .filter_map(|block| Some((block, state[block]?, known[block] != state[block])))
        .collect();
    let stores = entries.iter().filter(|(.., stores)| *stores).count();
    let pays = stores * STORE_BYTES + FUNCLET_BYTES < pads.len() * FUNCLET_BYTES;
    (pays && !entries.is_empty() && pads.len() <= usize::from(u8::MAX)).then_some(FuncletMerge {
        pads,
        inside,
        entries,
    })
}

/// The blocks of a clean-up that nests in no funclet, has none in it, and shares no block.
fn body_of(pad: usize, blocks: &[FuncletBlock], predecessors: &[Vec<usize>]) -> Option<Vec<usize>> {
    if !blocks[pad].is_outer_cleanup || predecessors[pad].iter().any(|&it| blocks[it].is_dispatch) {
        return None;
    }
    let (mut body, mut done) = (vec![pad], 0);
    while let Some(&block) = body.get(done) {
        if blocks[block].invokes {
            return None;
        }
        for &next in &blocks[block].successors {
            if !blocks[next].is_dead_end && !body.contains(&next) {
                body.push(next);
            }
        }
        done += 1;
    }
    let mut entered_from = body[1..].iter().flat_map(|&it| &predecessors[it]);
    entered_from.all(|it| body.contains(it)).then_some(body)
}

/// The state that is sure to be stored when each block starts. `state` is what each leaves there.
fn states_on_entry(
    blocks: &[FuncletBlock],
    predecessors: &[Vec<usize>],
    state: &[Option<usize>],
) -> Vec<Option<usize>> {
    // The outer `None` is "not reached yet". Unwinding has edges that the graph does not show.
    let is_start = |block: usize| block == 0 || blocks[block].is_pad;
    let mut known: Vec<_> = (0..blocks.len())
        .map(|it| is_start(it).then_some(None))
        .collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in (0..blocks.len()).filter(|&it| !is_start(it)) {
            let left =
                (predecessors[block].iter()).filter_map(|&it| state[it].map(Some).or(known[it]));
            let now = left.reduce(|a, b| a.filter(|_| a == b));
            changed |= std::mem::replace(&mut known[block], now) != now;
        }
    }
    known.into_iter().map(Option::flatten).collect()
}
