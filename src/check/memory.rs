//! Pairs the stack slots and the stores of the two functions, and judges changes of order.
//!
//! The pairs are guesses: [`super::prove`] shows that paired stores have equal operands.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::graph::{NodeId, Op, Source, Use};
use super::lockstep::{StepId, Walk};
use super::{Both, Fault, Side, fault, operation};
use crate::ir::Inst;

/// How long a chain of slots, each holding the address of the next, is followed to pair them.
const SLOT_CHAIN: usize = 4;
/// How many stores are looked at when nothing but the stored value tells them apart.
const LOOK_AHEAD: usize = 32;

pub struct Memory<'a> {
    walk: &'a Walk<'a>,
    /// For each side's slots, the other side's.
    pub slots: Both<FxHashMap<NodeId, NodeId>>,
    pub stores: Vec<Stores>,
    /// For each load, how many stores of its step come before it.
    stores_before: Both<FxHashMap<NodeId, usize>>,
}

/// The stores of one step, in the original's order.
#[derive(Default)]
pub struct Stores {
    pub pairs: Vec<Both<NodeId>>,
    places: Vec<Place>,
    /// Where each stands in the new order.
    new_rank: Vec<usize>,
    /// For each count of stores in the new order, the old ranks outside which both orders agree.
    unsettled: Vec<(usize, usize)>,
}

/// The bytes that a load or store touches.
struct Place {
    base: (Source, smallvec::SmallVec<[u32; 2]>),
    is_slot: bool,
    offset: i64,
    size: Option<i64>,
}

impl<'a> Memory<'a> {
    pub fn pair(walk: &'a Walk<'a>) -> Result<Self, Fault> {
        let mut memory = Self {
            walk,
            slots: Both::default(),
            stores: Vec::new(),
            stores_before: Both::default(),
        };
        let lists: Vec<_> = (0..walk.steps.len())
            .map(|step| Both::from_fn(|side| memory.list_stores(side, step)))
            .collect();
        memory.guess_slots(&lists);
        for list in &lists {
            let stores = memory.pair_stores(list)?;
            memory.stores.push(stores);
        }
        Ok(memory)
    }

    /// Whether the new slot stands for the old one. Two that fit and are still free become a pair.
    pub fn same_slot(&mut self, pair: Both<NodeId>) -> bool {
        if let Some(&known) = self.slots.before.get(&pair.before) {
            return known == pair.after;
        }
        let insts = Both::from_fn(|side| self.walk.graphs[side][pair[side]].inst);
        let is_free = !self.slots.after.contains_key(&pair.after);
        let pairs = is_free && can_hold(insts.after, insts.before);
        if pairs {
            self.slots.before.insert(pair.before, pair.after);
            self.slots.after.insert(pair.after, pair.before);
        }
        pairs
    }

    /// Whether two loads of one address, both in `step`, come after the same stores to it.
    pub fn see_the_same(&self, step: StepId, loads: Both<NodeId>) -> bool {
        let stores = &self.stores[step];
        let count = Both::from_fn(|side| self.stores_before[side][&loads[side]]);
        let (low, high) = stores.unsettled[count.after];
        let place = self.place(loads.before);
        (low.min(count.before)..high.max(count.before)).all(|rank| {
            (rank < count.before) == (stores.new_rank[rank] < count.after)
                || place.is_apart_from(&stores.places[rank])
        })
    }

    fn list_stores(&mut self, side: Side, step: StepId) -> Vec<NodeId> {
        let mut stores = Vec::new();
        for id in self.walk.nodes(side, step) {
            match self.walk.graphs[side][id].op {
                Op::Store => stores.push(id),
                Op::Load => _ = self.stores_before[side].entry(id).or_insert(stores.len()),
                _ => {}
            }
        }
        stores
    }

    fn guess_slots(&mut self, lists: &[Both<Vec<NodeId>>]) {
        let (walk, graphs) = (self.walk, self.walk.graphs);
        let own_slots = |side: Side| {
            let nodes = graphs[side].nodes.iter().enumerate();
            let slots = nodes.filter(|(_, node)| node.op == Op::Slot && node.site.is_none());
            slots.map(|(slot, node)| (node.id, slot))
        };
        let by_id: FxHashMap<_, _> = own_slots(Side::Before).collect();
        for (id, after) in own_slots(Side::After) {
            if let Some(&before) = by_id.get(&id) {
                self.same_slot(Both { before, after });
            }
        }
        for event in walk.steps.iter().filter_map(|step| step.event) {
            let operands = Both::from_fn(|side| &graphs[side][event[side]].operands);
            for (&before, &after) in operands.before.iter().zip(operands.after) {
                self.pair_if_slots(Both { before, after });
            }
        }
        for _ in 0..SLOT_CHAIN {
            let known = self.slots.before.len();
            for list in lists {
                let mut waiting = self.by_key(&list.before);
                for &store in &list.after {
                    let key = self.key(Side::After, store);
                    let rank = waiting.get_mut(&key).and_then(VecDeque::pop_front);
                    if let Some(rank) = rank.filter(|_| key.0 != Base::FreeSlot) {
                        self.pair_if_slots(Both {
                            before: graphs.before[list.before[rank]].operands[0],
                            after: graphs.after[store].operands[0],
                        });
                    }
                }
            }
            if known == self.slots.before.len() {
                break;
            }
        }
    }

    fn pair_if_slots(&mut self, values: Both<Use>) {
        let slots = Both::from_fn(|side| self.walk.graphs[side].slot_of(values[side]));
        if let (Some(before), Some(after)) = (slots.before, slots.after) {
            self.same_slot(Both { before, after });
        }
    }

    /// Stores with equal keys may overlap, so they keep their order, unless their slots are free.
    fn key(&self, side: Side, store: NodeId) -> (Base, i64) {
        let graph = &self.walk.graphs[side];
        let address = graph[store].operands[1];
        let base = match graph.slot_of(address) {
            None => Base::Other,
            Some(slot) => match self.slots[side].get(&slot) {
                None => Base::FreeSlot,
                Some(&other) => Base::Slot(if side == Side::Before { slot } else { other }),
            },
        };
        (base, graph.origin(address).offset)
    }

    fn by_key(&self, old: &[NodeId]) -> FxHashMap<(Base, i64), VecDeque<usize>> {
        let mut ranks = FxHashMap::<_, VecDeque<_>>::default();
        for (rank, &store) in old.iter().enumerate() {
            let key = self.key(Side::Before, store);
            ranks.entry(key).or_default().push_back(rank);
        }
        ranks
    }

    fn pair_stores(&mut self, list: &Both<Vec<NodeId>>) -> Result<Stores, Fault> {
        let (graphs, count) = (self.walk.graphs, list.before.len());
        if count != list.after.len() {
            let near = (list.before.first().map(|&store| &graphs.before[store]))
                .unwrap_or_else(|| &graphs.after[list.after[0]]);
            let new = list.after.len();
            return Err(fault!("{count} stores became {new}, from {near} on"));
        }
        let mut stores = Stores {
            pairs: vec![Both::default(); count],
            places: list.before.iter().map(|&id| self.place(id)).collect(),
            new_rank: vec![usize::MAX; count],
            unsettled: vec![(0, 0)],
        };
        let mut waiting = self.by_key(&list.before);
        let keys: Vec<_> = (list.after.iter().map(|&id| self.key(Side::After, id))).collect();
        let (mut first_open, mut end) = (0, 0);
        for (new_rank, (&after, key)) in list.after.iter().zip(keys).enumerate() {
            let queue = waiting.entry(key).or_default();
            let is_open = |&rank: &usize| stores.new_rank[rank] == usize::MAX;
            while queue.pop_front_if(|rank| !is_open(rank)).is_some() {}
            let mut open = queue.iter().copied().filter(is_open).take(LOOK_AHEAD);
            let pair = |rank: usize| Both {
                before: list.before[rank],
                after,
            };
            let rank = match key.0 {
                Base::FreeSlot => open.min_by_key(|&rank| self.unlikeness(pair(rank))),
                _ => open.next(),
            };
            // A phi can hide the new address's base and offset, and so give it another key.
            let can_be_next = |&rank: &usize| {
                let mut passed = (first_open..rank).filter(is_open);
                passed.all(|at| stores.places[rank].is_apart_from(&stores.places[at]))
            };
            let rank = rank.filter(can_be_next).unwrap_or(first_open);
            let pair = pair(rank);
            let (old, new) = (&graphs.before[pair.before], &graphs.after[after]);
            operation::same(self.walk, pair, false)
                .map_err(|why| fault!("{old} became {new}: {why}"))?;
            self.pair_if_slots(Both::from_fn(|side| graphs[side][pair[side]].operands[1]));
            (stores.pairs[rank], stores.new_rank[rank]) = (pair, new_rank);
            while stores
                .new_rank
                .get(first_open)
                .is_some_and(|&r| r != usize::MAX)
            {
                first_open += 1;
            }
            end = end.max(rank + 1);
            stores.unsettled.push((first_open, end));
        }
        Ok(stores)
    }

    /// Ranks the old stores that a store to a slot not yet paired may stand for.
    fn unlikeness(&self, pair: Both<NodeId>) -> (bool, bool, bool) {
        let graphs = self.walk.graphs;
        let slots =
            Both::from_fn(|side| graphs[side].slot_of(graphs[side][pair[side]].operands[1]));
        let partners = Both::from_fn(|side| slots[side].and_then(|s| self.slots[side].get(&s)));
        let values = Both::from_fn(|side| {
            let value = graphs[side][pair[side]].operands[0];
            match self.walk.sole_origin(side, value).source {
                Source::Node(id) => Source::Const(graphs[side][id].inst.opcode),
                source => source,
            }
        });
        let is_free = partners.before.is_none() && partners.after.is_none();
        (
            !is_free && partners.before != slots.after.as_ref(),
            operation::same(self.walk, pair, false).is_err(),
            values.before != values.after,
        )
    }

    /// What a load or store of the original touches.
    fn place(&self, access: NodeId) -> Place {
        let graph = &self.walk.graphs.before;
        let node = &graph[access];
        let address = node.operands[node.operands.len() - 1];
        let ty = match node.op {
            Op::Store => node.inst.operands[0].ty,
            _ => node.inst.ty,
        };
        let origin = graph.origin(address);
        Place {
            base: (origin.source, origin.members),
            is_slot: graph.slot_of(address).is_some(),
            offset: origin.offset,
            size: bits_of(&ty, self.walk.module.target.pointer_bits()).map(|bits| (bits + 7) / 8),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Base {
    /// A paired slot, by its number in the original.
    Slot(NodeId),
    FreeSlot,
    Other,
}

impl Place {
    fn is_apart_from(&self, other: &Self) -> bool {
        let ends_before = |low: &Self, high: &Self| {
            (low.size).is_some_and(|size| low.offset.saturating_add(size) <= high.offset)
        };
        match self.base == other.base {
            true => ends_before(self, other) || ends_before(other, self),
            false => self.is_slot && other.is_slot,
        }
    }
}

fn can_hold(new: &Inst, old: &Inst) -> bool {
    let bytes = |slot: &Inst| -> Option<u64> {
        let count = slot.head.strip_prefix('[')?.strip_suffix(" x i8]")?;
        count.parse().ok()
    };
    let at_least = |new: Option<u64>, old| new.zip(old).is_some_and(|(new, old)| new >= old);
    (new.head == old.head || at_least(bytes(new), bytes(old)))
        && (new.tail == old.tail || at_least(operation::alignment(new), operation::alignment(old)))
}

fn bits_of(ty: &str, pointer_bits: u32) -> Option<i64> {
    if let Some((lanes, lane)) = ty.strip_prefix('<').and_then(|ty| ty.split_once(" x ")) {
        return Some(lanes.parse::<i64>().ok()? * bits_of(lane.strip_suffix('>')?, pointer_bits)?);
    }
    match ty {
        "ptr" => Some(pointer_bits.into()),
        "half" | "bfloat" => Some(16),
        "float" => Some(32),
        "double" => Some(64),
        "fp128" => Some(128),
        _ => ty.strip_prefix('i')?.parse().ok(),
    }
}
