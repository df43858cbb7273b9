//! What else two aligned functions have in common: parameters, stack slots and phis.

use std::cmp::Reverse;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{BlockId, Header, InstId, Kind, Module, Param};
use crate::share::find::{Strand, View, legal};

/// Something of the first member, of the second, or of both.
pub type Pair<T> = [Option<T>; 2];

/// `None` if no one function can stand for both headers.
pub fn params([first, second]: [&Header; 2]) -> Option<Vec<Pair<u32>>> {
    let passing = |param: &Param| (param.ty, param.abi);
    let context = |header: &Header| {
        (
            passing(&header.result),
            legal::environment(header.attributes),
        )
    };
    let in_place = |index: usize| {
        first.params.get(index).map(passing) == second.params.get(index).map(passing)
    };
    // Memory that is passed by value or holds the result has a fixed place, and must exist.
    let is_free = |(index, param): (usize, &Param)| {
        in_place(index) || matches!(param.abi.as_str(), "" | "zeroext" | "signext")
    };
    let all_free = |header: &Header| header.params.iter().enumerate().all(is_free);
    if context(first) != context(second)
        || first.personality != second.personality
        || !all_free(first)
        || !all_free(second)
    {
        return None;
    }
    let mut pairs: Vec<Pair<u32>> = (0..first.params.len() as u32)
        .map(|index| [Some(index), in_place(index as usize).then_some(index)])
        .collect();
    for (index, param) in second
        .params
        .iter()
        .enumerate()
        .filter(|&(index, _)| !in_place(index))
    {
        match (pairs.iter_mut().zip(&first.params))
            .find(|(pair, own)| pair[1].is_none() && passing(own) == passing(param))
        {
            Some((pair, _)) => pair[1] = Some(index as u32),
            None => pairs.push([None, Some(index as u32)]),
        }
    }
    Some(pairs)
}

/// Parts the steps that cannot be shared: invokes with two landing pads, and mere equals in hash.
pub fn legal_steps(module: &Module, views: [&View; 2], steps: Vec<Pair<u32>>) -> Vec<Pair<u32>> {
    let is_equal =
        |a: u32, b: u32| Strand::shape(module, views[0], a) == Strand::shape(module, views[1], b);
    let shared: FxHashSet<(u32, u32)> = steps
        .iter()
        .filter_map(|[a, b]| a.zip(*b))
        .filter(|&(a, b)| is_equal(a, b))
        .collect();
    let pad = |view: &View, position: u32| {
        let invoke = view
            .inst(position)
            .filter(|inst| inst.kind == Kind::Invoke)?;
        Some(view.label_position(invoke.blocks[1]))
    };
    let is_legal = |(a, b): (u32, u32)| {
        shared.contains(&(a, b))
            && pad(views[0], a)
                .zip(pad(views[1], b))
                .is_none_or(|pads| shared.contains(&pads))
    };
    let parts = |[a, b]: Pair<u32>| {
        if a.zip(b).is_none_or(is_legal) {
            vec![[a, b]]
        } else {
            vec![[a, None], [None, b]]
        }
    };
    steps.into_iter().flat_map(parts).collect()
}

/// Stack slots, and phis under one label, that shared instructions most often use in one place.
pub fn fused(views: [&View; 2], steps: &[Pair<u32>]) -> Vec<[InstId; 2]> {
    let [first, second] = views.map(|view| &view.function);
    let block_of = |side: usize, position: u32| views[side].items[position as usize].block;
    let mut votes: IndexMap<[InstId; 2], u32> = IndexMap::new();
    let mut labels: FxHashMap<BlockId, BlockId> = FxHashMap::default();
    for (a, b) in steps.iter().filter_map(|[a, b]| a.zip(*b)) {
        if let Some((a, b)) = views[0].inst(a).zip(views[1].inst(b)) {
            let used = a
                .operands
                .iter()
                .zip(&b.operands)
                .filter_map(|(a, b)| Some([a.inst()?, b.inst()?]));
            used.for_each(|pair| *votes.entry(pair).or_default() += 1);
        } else {
            labels.insert(block_of(0, a), block_of(1, b));
            for (a, b) in first.phis(block_of(0, a)).zip(second.phis(block_of(1, b))) {
                votes.entry([a, b]).or_default();
            }
        }
    }
    votes.retain(|&[a, b], _| match (first[a].kind, second[b].kind) {
        (Kind::Phi, Kind::Phi) => {
            first[a].ty == second[b].ty
                && labels.get(&block_of(0, views[0].position(a)))
                    == Some(&block_of(1, views[1].position(b)))
        }
        _ => first[a].byte_slot().is_some() && second[b].byte_slot().is_some(),
    });
    votes.sort_by_cached_key(|_, &count| Reverse(count));
    let mut taken = FxHashSet::default();
    let free = |&[a, b]: &[InstId; 2]| {
        !taken.contains(&(1, b)) && taken.insert((0, a)) && taken.insert((1, b))
    };
    votes.into_keys().filter(free).collect()
}
