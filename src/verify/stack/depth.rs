//! The deepest chains of calls from each function.
//!
//! A chain enters a panic at most once, and goes round a recursion once. A call through a pointer
//! leads to the functions whose addresses are taken in what the entry point calls. Unlike "any
//! function", that seldom makes a cycle, and it does not depend on what was inlined.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use super::{Call, Function};
use crate::graph::{CallGraph, Edge, Place, Use};
use crate::names::formats;

#[derive(Clone, Copy, Default)]
pub(crate) struct Depths {
    /// Without the chains that panic.
    pub(crate) calm: Depth,
    pub(crate) with_panics: Depth,
}

/// Bytes of stack, from the entry of a function.
#[derive(Clone, Copy, Default)]
pub(crate) struct Depth {
    /// On the deepest chain of calls of known functions.
    pub(crate) direct: u64,
    /// At the deepest call through a pointer.
    pub(crate) at_pointer: Option<u64>,
    /// On the deepest chain, with calls through pointers.
    pub(crate) whole: u64,
    /// The next function on the way to the end of the direct chain, and to the call through a pointer.
    pub(super) next: [Option<usize>; 2],
    /// The function that the deepest chain calls through a pointer.
    pub(super) pointee: Option<usize>,
}

/// Some bytes, and the function that they lead to.
pub(super) type Way = Option<(u64, Option<usize>)>;

pub(super) fn graph(uses: impl Iterator<Item = Vec<usize>>) -> CallGraph {
    let edge = |to| Edge {
        to,
        how: Use::Call,
        place: Place::Anywhere,
    };
    CallGraph::new(uses.map(|it| it.into_iter().map(edge).collect()).collect())
}

/// The calls of a function that start no panic.
pub(super) fn calm_calls(functions: &[Function], caller: usize) -> impl Iterator<Item = &Call> {
    let calls = functions[caller].calls.iter();
    calls.filter(move |it| functions[caller].is_panic || !functions[it.callee].is_panic)
}

pub(super) fn fill(functions: &mut [Function]) {
    let all = 0..functions.len();
    let chains = Chains::of(functions);
    let own_pointer = |it: usize| Some((*functions[it].pointer_calls.iter().max()?, None));
    let direct = chains.deepest(|it| Some((functions[it].frame, None)));
    let pointer = chains.deepest(own_pointer);
    let into_panic = |it: usize, beyond: &[Way]| {
        let calls = functions[it].calls.iter();
        let calls = calls.filter(|call| functions[call.callee].is_panic && !functions[it].is_panic);
        (calls.filter_map(|call| Some((call.held + beyond[call.callee]?.0, Some(call.callee)))))
            .max()
    };
    let direct_with_panics =
        chains.deepest(|it| into_panic(it, &direct).max(Some((functions[it].frame, None))));
    let pointer_in_panic = chains.deepest(|it| into_panic(it, &pointer));

    let at_pointer = |it: usize| {
        let of_parameter = functions[it].parameter_calls.iter().max();
        pointer[it].max(of_parameter.map(|&held| (held, None)))
    };
    let bytes = |way: Way| way.map(|it| it.0);
    let pointers = Pointers::of(
        functions,
        all.clone().map(|it| bytes(at_pointer(it))).collect(),
        |_| true,
    );
    let alone = |way: Way| (bytes(way).unwrap_or(0), None);
    let calm = pointers.deepest(|it| alone(direct[it]));
    let beneath = chains.deepest_taken(|it| Some(calm[it].0));
    let beneath_panics = chains.greatest_below(|it| {
        let panics = (functions[it].calls.iter()).filter(|call| functions[call.callee].is_panic);
        panics.filter_map(|call| beneath[call.callee]).max()
    });
    // Of its caller's addresses, a panic gets only those that format its message.
    let beneath =
        chains.deepest_taken(|it| formats(&functions[it].symbols[0]).then_some(calm[it].0));
    let with_panics = pointers.deepest(|it| {
        let both = pointer_in_panic[it].zip(beneath[it].max(beneath_panics[it]));
        let in_panic = both.map(|((held, _), (more, pointee))| (held + more, pointee));
        alone(direct_with_panics[it]).max(in_panic.unwrap_or_default())
    });

    let depth = |direct: Way, pointer: Way, (whole, pointee)| Depth {
        direct: bytes(direct).unwrap_or(0),
        at_pointer: bytes(pointer),
        whole,
        next: [direct, pointer].map(|way| way?.1),
        pointee,
    };
    let depths: Vec<Depths> = (all.clone())
        .map(|it| Depths {
            calm: depth(direct[it], at_pointer(it), calm[it]),
            with_panics: depth(
                direct_with_panics[it],
                at_pointer(it).max(pointer_in_panic[it]),
                with_panics[it],
            ),
        })
        .collect();
    let by_pointer: Vec<bool> = all.map(|it| pointers.leads_to_itself(it)).collect();
    let recursions = chains.recursions();
    for (index, function) in functions.iter_mut().enumerate() {
        function.depths = depths[index];
        function.recursion = recursions[index].filter(|_| !function.is_panic);
        function.recurs_by_pointer = by_pointer[index] || function.calls_own_slot;
        function.is_in_turn = function.recursion.is_some();
    }
    for start in 0..functions.len() {
        let function = &functions[start];
        if function.recurs_by_pointer && function.may_start_turn() {
            let way = way_to_pointer(functions, start);
            way.into_iter()
                .for_each(|it| functions[it].is_in_turn = true);
        }
    }
}

/// The functions from `start` to the first that calls through a pointer, on its deepest such chain.
pub(super) fn way_to_pointer(functions: &[Function], start: usize) -> BTreeSet<usize> {
    let (mut next, mut way) = (Some(start), BTreeSet::new());
    while let Some(function) = next.filter(|&it| way.insert(it)).map(|it| &functions[it]) {
        next = function.depths.calm.next[1].filter(|_| function.pointer_calls.is_empty());
    }
    way
}

/// For each function, the most bytes at a call through a pointer, on chains that may have followed
/// other pointers before it, to functions that `is_pointee` picks.
pub(super) fn at_later_pointer(
    functions: &[Function],
    is_pointee: impl Fn(usize) -> bool,
) -> Vec<u64> {
    let at_pointer: Vec<_> = functions
        .iter()
        .map(|it| it.depths.calm.at_pointer)
        .collect();
    let pointers = Pointers::of(functions, at_pointer.clone(), is_pointee);
    let depths = pointers.deepest(|it| (at_pointer[it].unwrap_or(0), None));
    depths.into_iter().map(|it| it.0).collect()
}

/// The calls of known functions that start no panic.
pub(super) struct Chains<'f> {
    functions: &'f [Function],
    /// The functions that lead to each other, callees first.
    components: Vec<Vec<usize>>,
    component_of: Vec<usize>,
    /// For a function in a recursion, each member with the bytes of one turn and the way to it.
    members: Vec<Vec<(usize, u64)>>,
}

impl<'f> Chains<'f> {
    pub(super) fn of(functions: &'f [Function]) -> Self {
        let callees = |it| calm_calls(functions, it).map(|call| call.callee).collect();
        let mut components = graph((0..functions.len()).map(callees)).components();
        components.reverse();
        let mut component_of = vec![0; functions.len()];
        for (number, members) in components.iter().enumerate() {
            members.iter().for_each(|&it| component_of[it] = number);
        }
        let mut chains = Self {
            functions,
            components,
            component_of,
            members: Vec::new(),
        };
        chains.members = (0..functions.len())
            .map(|it| chains.ways_round(it))
            .collect();
        chains
    }

    /// The lightest ways, since the heaviest depend on how often a function may be passed.
    fn ways_round(&self, start: usize) -> Vec<(usize, u64)> {
        let (mut reached, mut pending) = (BTreeMap::new(), BinaryHeap::from([(Reverse(0), start)]));
        let mut turn = None;
        while let Some((Reverse(bytes), function)) = pending.pop() {
            if reached.contains_key(&function) {
                if function == start {
                    turn = turn.or(Some(bytes));
                }
                continue;
            }
            reached.insert(function, bytes);
            let calls = calm_calls(self.functions, function);
            let inner = calls.filter(|it| self.component_of[it.callee] == self.component_of[start]);
            // They are sorted, so the deepest call of each callee stays.
            let deepest: BTreeMap<_, _> = inner.map(|it| (it.callee, it.held)).collect();
            pending.extend(
                deepest
                    .iter()
                    .map(|(&to, held)| (Reverse(bytes + held), to)),
            );
        }
        // A panic that panics again goes round no further.
        let turn = turn.map(|bytes| {
            if self.functions[start].is_panic {
                0
            } else {
                bytes
            }
        });
        let ways = reached.into_iter();
        ways.filter_map(|(member, bytes)| Some((member, turn? + bytes)))
            .collect()
    }

    fn recursions(&self) -> Vec<Option<usize>> {
        let both = self.members.iter().zip(&self.component_of);
        both.map(|(members, &number)| (!members.is_empty()).then_some(number))
            .collect()
    }

    /// From each function, the deepest chain to one that `end` gives bytes for.
    fn deepest(&self, end: impl Fn(usize) -> Way) -> Vec<Way> {
        let (mut ways, mut exits) = (vec![None; self.functions.len()], BTreeMap::new());
        for (number, component) in self.components.iter().enumerate() {
            exits.clear();
            for &function in component {
                let calls = calm_calls(self.functions, function);
                let outer = calls.filter(|it| self.component_of[it.callee] != number);
                let through = |it: &Call| {
                    let (beyond, _) = ways[it.callee]?;
                    Some((it.held + beyond, Some(it.callee)))
                };
                exits.insert(function, outer.filter_map(through).max().max(end(function)));
            }
            for &function in component {
                let round = self.members[function].iter().filter_map(|&(member, held)| {
                    let (beyond, next) = exits[&member]?;
                    Some((
                        held + beyond,
                        if member == function {
                            next
                        } else {
                            Some(member)
                        },
                    ))
                });
                ways[function] = round.max().or(exits[&function]);
            }
        }
        ways
    }

    /// For each function, the greatest `depth` of those whose addresses it and its callees take.
    pub(super) fn deepest_taken(&self, depth: impl Fn(usize) -> Option<u64>) -> Vec<Way> {
        self.greatest_below(|function| {
            let takes = self.functions[function].takes.iter();
            takes.filter_map(|&it| Some((depth(it)?, Some(it)))).max()
        })
    }

    /// For each function, the greatest `own` of it and of all that it calls.
    fn greatest_below(&self, own: impl Fn(usize) -> Way) -> Vec<Way> {
        let mut ways = vec![None; self.functions.len()];
        for component in &self.components {
            let of_member = |&member: &usize| {
                let callees = calm_calls(self.functions, member).map(|it| ways[it.callee]);
                callees.max().flatten().max(own(member))
            };
            let deepest = component.iter().filter_map(of_member).max();
            component.iter().for_each(|&member| ways[member] = deepest);
        }
        ways
    }
}

/// Which functions may call which through pointers. Node `n` is function `n` as it is entered, and
/// node `count + n` leads to all whose addresses it and its callees take.
struct Pointers {
    at_pointer: Vec<Option<u64>>,
    graph: CallGraph,
    /// Callees first.
    components: Vec<Vec<usize>>,
    is_on_cycle: Vec<bool>,
}

impl Pointers {
    fn of(
        functions: &[Function],
        at_pointer: Vec<Option<u64>>,
        is_pointee: impl Fn(usize) -> bool,
    ) -> Self {
        let count = functions.len();
        let entered = (0..count).map(|it| Vec::from_iter(at_pointer[it].map(|_| count + it)));
        let taken = (0..count).map(|it| {
            let callees = calm_calls(functions, it).map(|call| count + call.callee);
            let takes = functions[it].takes.iter().copied();
            callees.chain(takes.filter(|&it| is_pointee(it))).collect()
        });
        let graph = graph(entered.chain(taken));
        let mut components = graph.components();
        components.reverse();
        let mut is_on_cycle = vec![false; 2 * count];
        let cycles = components.iter().filter(|it| it.len() > 1);
        cycles.flatten().for_each(|&node| is_on_cycle[node] = true);
        Self {
            at_pointer,
            graph,
            components,
            is_on_cycle,
        }
    }

    /// Whether it takes its own address, or a callee does.
    fn leads_to_itself(&self, function: usize) -> bool {
        let count = self.at_pointer.len();
        let follows = |user, edge: &Edge| user >= count && self.is_on_cycle[edge.to];
        self.is_on_cycle[function] && self.graph.reached_from([count + function], follows)[function]
    }

    /// From each function, the deepest chain. Within a cycle it follows one pointer.
    fn deepest(&self, alone: impl Fn(usize) -> (u64, Option<usize>)) -> Vec<(u64, Option<usize>)> {
        let count = self.at_pointer.len();
        let (mut offered, mut depths) = (vec![None; 2 * count], vec![(0, None); count]);
        for component in &self.components {
            let uses = component.iter().flat_map(|&node| self.graph.uses(node));
            let mut beyond: Way = uses.filter_map(|edge| offered[edge.to]).max();
            let entered = || component.iter().copied().filter(|&node| node < count);
            let mut choices = vec![beyond];
            for _ in 0..component.len().min(2) {
                for function in entered() {
                    let other = choices.iter().flatten().find(|it| it.1 != Some(function));
                    let both = self.at_pointer[function].zip(other);
                    let through = both.map(|(held, &(more, pointee))| (held + more, pointee));
                    let known = depths[function].max(alone(function));
                    depths[function] = known.max(through.unwrap_or_default());
                }
                choices.extend(entered().map(|it| Some((depths[it].0, Some(it)))));
                choices.sort_unstable_by(|a, b| b.cmp(a));
                beyond = choices[0];
            }
            component.iter().for_each(|&node| offered[node] = beyond);
        }
        depths
    }
}
