//! Compares what each turn of a recursion takes.
//!
//! The two images inline differently, so a turn is cut at the functions that recur in both, its
//! anchors. A recursion has grown if some cycle of such pieces weighs more than in the stock image.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::once;

use super::depth::{calm_calls, graph, way_to_pointer};
use super::{Function, Stacks};
use crate::names::{SHARED, is_shared, plain_path};
use crate::target::Target;

/// A recursion that takes more than in the stock image.
pub(super) struct Turn {
    /// Its functions in our image.
    pub(super) members: Vec<usize>,
    pub(super) before: u64,
    pub(super) after: u64,
}

/// The least and the most bytes that stay on the stack between two anchors.
type Pieces = BTreeMap<(usize, usize), (u64, u64)>;

pub(super) fn grown(stock: &Stacks, ours: &Stacks, target: Target) -> Vec<Turn> {
    let tenths = if target.is_firmware() { 10 } else { 11 };
    let mut recursions: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, function) in ours.functions.iter().enumerate() {
        if let Some(number) = function.recursion {
            recursions.entry(number).or_default().push(index);
        }
    }
    let direct = recursions.into_values().filter_map(|members| {
        let (before, after) = growth(stock, ours, &members, tenths)?;
        Some(Turn {
            members,
            before,
            after,
        })
    });
    direct
        .chain(through_pointers(stock, ours, tenths))
        .collect()
}

fn growth(stock: &Stacks, ours: &Stacks, members: &[usize], tenths: u64) -> Option<(u64, u64)> {
    let recurring = |it: Option<usize>| it.filter(|&it| stock.functions[it].recursion.is_some());
    let anchor = |&it: &usize| Some((it, recurring(stock.counterpart(&ours.functions[it]))?));
    let anchors: BTreeMap<usize, usize> = members.iter().filter_map(anchor).collect();
    if anchors.is_empty() {
        return without_anchors(stock, ours, members, tenths);
    }
    let new = pieces(ours, &anchors.keys().copied().collect());
    let old = pieces(stock, &anchors.values().copied().collect());
    let both = new.iter().filter_map(|(&(from, to), &after)| {
        Some(((from, to), way(&old, anchors[&from], anchors[&to])?, after))
    });
    let both: Vec<_> = both.collect();
    let heaviest = both.iter().map(|&(ends, old, new)| (ends, old.1, new.1));
    let flat = both.iter().filter(|it| it.1.0 == 0);
    let flat = flat.map(|&(ends, _, new)| (ends, 0, new.0));
    gaining_cycle(&flat.collect::<Vec<_>>(), tenths)
        .or_else(|| gaining_cycle(&heaviest.collect::<Vec<_>>(), tenths))
}

/// Its functions were merged or inlined, so it is one of the stock recursions that have lost theirs.
fn without_anchors(
    stock: &Stacks,
    ours: &Stacks,
    members: &[usize],
    tenths: u64,
) -> Option<(u64, u64)> {
    let turn = |stacks, function| Some(pieces(stacks, &[function].into()).values().next()?.1);
    let after = members.iter().filter_map(|&it| turn(ours, it)).min()?;
    let is_lost = |function: &Function| {
        let own = ours.counterpart(function);
        function.recursion.is_some() && own.is_none_or(|it| ours.functions[it].recursion.is_none())
    };
    let lost = (0..stock.functions.len()).filter(|&it| is_lost(&stock.functions[it]));
    let symbols = || members.iter().flat_map(|&it| &ours.functions[it].symbols);
    let is_namesake = |&it: &usize| {
        let path = plain_path(&stock.functions[it].symbols[0]).join(".");
        symbols().any(|it| {
            it.split_once(SHARED)
                .is_some_and(|it| is_stem_of(it.0, &path))
        })
    };
    let heaviest =
        |them: &mut dyn Iterator<Item = usize>| them.filter_map(|it| turn(stock, it)).max();
    let before = heaviest(&mut lost.clone().filter(is_namesake));
    let before = match before {
        Some(before) => before,
        // Code that a caller and its callee share only looks like a recursion.
        None if symbols().any(|it| is_shared(it)) => return None,
        // With none, the stock build has made a loop of it.
        None => heaviest(&mut lost.clone()).unwrap_or(0),
    };
    (after * 10 > before * tenths).then_some((before, after))
}

/// Shared code is named after its users' common path, or else after their crates.
fn is_stem_of(stem: &str, path: &str) -> bool {
    let plain = |it: &char| it.is_ascii_alphanumeric() || "._".contains(*it);
    let path: String = path.chars().filter(plain).collect();
    stem == "many" || stem.split("_and_").any(|start| path.starts_with(start))
}

fn pieces(stacks: &Stacks, anchors: &BTreeSet<usize>) -> Pieces {
    let functions = &stacks.functions;
    let mut pieces = Pieces::new();
    for &anchor in anchors {
        let calls = |caller| {
            let recursion = functions[anchor].recursion;
            calm_calls(functions, caller)
                .filter(move |it| functions[it.callee].recursion == recursion)
        };
        // Callers before callees. A call that goes back in this order is in an inner recursion.
        let (mut order, mut seen) = (Vec::new(), BTreeSet::new());
        let mut path = vec![(anchor, calls(anchor))];
        while let Some((function, rest)) = path.last_mut() {
            match rest.find(|it| !anchors.contains(&it.callee) && seen.insert(it.callee)) {
                Some(call) => path.push((call.callee, calls(call.callee))),
                None => {
                    order.push(*function);
                    path.pop();
                }
            }
        }
        let mut reached = BTreeMap::from([(anchor, (0, 0))]);
        for &function in order.iter().rev() {
            let (least, most) = reached[&function];
            for call in calls(function) {
                let new = (least + call.held, most + call.held);
                let known = match anchors.contains(&call.callee) {
                    true => pieces.entry((anchor, call.callee)).or_insert(new),
                    false => reached.entry(call.callee).or_insert(new),
                };
                *known = (known.0.min(new.0), known.1.max(new.1));
            }
        }
    }
    pieces
}

/// By the fewest pieces, since our image may have inlined an anchor at some of its calls.
fn way(pieces: &Pieces, from: usize, to: usize) -> Option<(u64, u64)> {
    let (mut layer, mut seen) = (BTreeMap::from([(from, (0, 0))]), BTreeSet::new());
    while !layer.is_empty() {
        let mut next: BTreeMap<usize, (u64, u64)> = BTreeMap::new();
        for (&start, &(least, most)) in layer.iter().filter(|it| seen.insert(*it.0)) {
            for (&(_, end), piece) in pieces.range((start, 0)..(start + 1, 0)) {
                let known = next.entry(end).or_insert((u64::MAX, 0));
                *known = (known.0.min(least + piece.0), known.1.max(most + piece.1));
            }
        }
        if let Some(&found) = next.get(&to) {
            return Some(found);
        }
        layer = next;
    }
    None
}

/// The bytes before and after of a cycle that has grown too much, by Bellman and Ford's search.
fn gaining_cycle(pieces: &[((usize, usize), u64, u64)], tenths: u64) -> Option<(u64, u64)> {
    let nodes: BTreeSet<usize> = pieces.iter().flat_map(|it| [it.0.0, it.0.1]).collect();
    let mut best: BTreeMap<usize, (i64, Option<usize>)> =
        nodes.iter().map(|&it| (it, (0, None))).collect();
    let mut last = None;
    for _ in 0..=nodes.len() {
        last = None;
        for (index, &((from, to), before, after)) in pieces.iter().enumerate() {
            let gain = best[&from].0 + (after * 10) as i64 - (before * tenths) as i64;
            if gain > best[&to].0 {
                best.insert(to, (gain, Some(index)));
                last = Some(to);
            }
        }
        last?;
    }
    let into = |node: usize| Some(pieces[best[&node].1?]);
    let start = nodes
        .iter()
        .try_fold(last?, |node, _| Some(into(node)?.0.0))?;
    let (mut node, mut sums) = (start, (0, 0));
    loop {
        let ((from, _), before, after) = into(node)?;
        (node, sums) = (from, (sums.0 + before, sums.1 + after));
        if node == start {
            return Some(sums);
        }
    }
}

/// A function that may call itself through a pointer makes its first such call no deeper, and one
/// that jumps through a pointer with nothing on the stack, as threaded code does, still does so.
fn through_pointers<'s>(
    stock: &'s Stacks,
    ours: &'s Stacks,
    tenths: u64,
) -> impl Iterator<Item = Turn> + 's {
    let (before, after) = (shallowest_pointer(stock), shallowest_pointer(ours));
    let taken = ours.functions.iter().flat_map(|it| &it.takes);
    let taken: BTreeSet<usize> = taken.copied().collect();
    taken.into_iter().filter_map(move |index| {
        let old = stock.counterpart(&ours.functions[index])?;
        let function = &stock.functions[old];
        let (least, after) = (before[old]?, after[index]?);
        let before = match least {
            0 => 0,
            _ if !function.recurs_by_pointer => return None,
            _ => (function.pointer_calls.iter().copied().max())
                .or(function.depths.calm.at_pointer)?,
        };
        (function.may_start_turn() && after * 10 > before * tenths).then(|| Turn {
            members: once(index)
                .chain(way_to_pointer(&ours.functions, index))
                .collect(),
            before,
            after,
        })
    })
}

/// For each function, the fewest bytes that it has on the stack at a call through a pointer.
fn shallowest_pointer(stacks: &Stacks) -> Vec<Option<u64>> {
    let functions = &stacks.functions;
    let callees = |it| calm_calls(functions, it).map(|call| call.callee).collect();
    let order = graph((0..functions.len()).map(callees)).users_first();
    let mut least: Vec<Option<u64>> = vec![None; functions.len()];
    for &index in order.iter().rev() {
        let calls = calm_calls(functions, index).filter_map(|it| Some(it.held + least[it.callee]?));
        least[index] = calls
            .chain(functions[index].pointer_calls.iter().copied())
            .min();
    }
    let both = least.into_iter().zip(functions);
    both.map(|(least, it)| it.parameter_calls.iter().copied().chain(least).min())
        .collect()
}
