//! Stack slots: where each is alive, and which can move into the overall function.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{BlockId, Kind, Value};
use crate::share::find::View;

#[derive(Default)]
pub struct Lifetimes {
    slots: FxHashMap<Value, Slot>,
}

#[derive(Default)]
struct Slot {
    /// The position of the item that each marker precedes, and whether it is a start. Sorted.
    markers: Vec<(u32, bool)>,
    /// The blocks that it may be alive on entry to.
    entering: FxHashSet<BlockId>,
    /// Those among them that it may also be dead on entry to.
    doubtful: FxHashSet<BlockId>,
}

impl Lifetimes {
    pub fn of(view: &View) -> Self {
        let mut slots: FxHashMap<Value, Slot> = FxHashMap::default();
        for &marker in &view.markers {
            let (slot, starts) = view.function[marker]
                .lifetime_marker()
                .expect("the view lists markers");
            slots
                .entry(slot)
                .or_default()
                .markers
                .push((view.position(marker), starts));
        }
        // Without a start, a slot is alive from the function's entry.
        slots.retain(|_, slot| slot.markers.iter().any(|&(_, starts)| starts));
        for slot in slots.values_mut() {
            let mut pending: Vec<BlockId> = slot
                .markers
                .iter()
                .map(|&(at, _)| view.items[at as usize].block)
                .collect();
            pending.dedup();
            while let Some(block) = pending.pop() {
                if slot.may_be_alive(view, view.terminator_position(block)) {
                    pending.extend(
                        view.function
                            .successors(block)
                            .iter()
                            .filter(|&&next| slot.entering.insert(next)),
                    );
                }
            }
            slot.find_doubtful_blocks(view);
        }
        Self { slots }
    }

    /// Whether the slot is alive on some paths to the item at `position`, and dead on others.
    pub fn is_doubtful(&self, view: &View, slot: Value, position: u32) -> bool {
        self.slots.get(&slot).is_some_and(|slot| {
            slot.last_marker(view, position).is_none()
                && slot.doubtful.contains(&view.items[position as usize].block)
        })
    }

    pub fn is_marked(&self, slot: Value) -> bool {
        self.slots.contains_key(&slot)
    }

    /// The most bytes of stack slots that are alive at once.
    pub fn peak_bytes(&self, view: &View) -> u64 {
        let slots: Vec<_> = view
            .function
            .inst_ids()
            .filter_map(|id| Some((Value::Inst(id), view.function[id].byte_slot()?.0)))
            .collect();
        let alive = |position: u32| {
            slots
                .iter()
                .filter(|(slot, _)| self.may_be_alive(view, *slot, position))
                .map(|(_, bytes)| bytes)
                .sum()
        };
        let positions = view.markers.iter().map(|&marker| view.position(marker));
        positions.chain([0]).map(alive).max().unwrap_or(0)
    }

    /// The most by which a frame grows when the markers within a region move to its two ends.
    pub fn growth(&self, view: &View, start: u32, length: u32) -> u64 {
        let markers = (start + 1..start + length).flat_map(|at| view.markers_before(at));
        let mut slots: FxHashMap<Value, u64> = FxHashMap::default();
        let mut loses_markers = false;
        for (slot, starts) in markers.filter_map(|&marker| view.function[marker].lifetime_marker())
        {
            if let Value::Inst(id) = slot {
                slots.insert(
                    slot,
                    view.function[id].byte_slot().map_or(0, |(bytes, _)| bytes),
                );
                loses_markers |= starts && self.may_be_alive(view, slot, start);
            }
        }
        let largest = slots.values().copied().max().filter(|_| !loses_markers);
        slots.values().sum::<u64>() - largest.unwrap_or(0)
    }

    /// Whether the slot may be alive when the item at `position` runs.
    pub fn may_be_alive(&self, view: &View, slot: Value, position: u32) -> bool {
        self.slots
            .get(&slot)
            .is_none_or(|slot| slot.may_be_alive(view, position))
    }

    /// The same, when the first work of `block` is done.
    pub fn may_be_alive_in(&self, view: &View, slot: Value, block: BlockId) -> bool {
        let work = (view.label_position(block)..)
            .find(|&at| view.inst(at).is_some_and(|inst| inst.kind != Kind::Phi));
        self.may_be_alive(view, slot, work.expect("a block has a terminator"))
    }

    /// The slot's markers within a region, by the index of the item that they precede. A slot
    /// that is alive on entry starts before the first.
    pub fn markers_within(
        &self,
        view: &View,
        slot: Value,
        start: u32,
        length: u32,
    ) -> Vec<(u32, bool)> {
        let Some(slot) = self.slots.get(&slot) else {
            return Vec::new();
        };
        let inside = slot
            .markers
            .iter()
            .filter(|&&(at, _)| at > start && at < start + length);
        let on_entry = slot.may_be_alive(view, start).then_some((0, true));
        on_entry
            .into_iter()
            .chain(inside.map(|&(at, starts)| (at - start, starts)))
            .collect()
    }
}

impl Slot {
    fn may_be_alive(&self, view: &View, position: u32) -> bool {
        self.last_marker(view, position)
            .unwrap_or_else(|| self.entering.contains(&view.items[position as usize].block))
    }

    /// Whether the last marker before the item, in its block, is a start.
    fn last_marker(&self, view: &View, position: u32) -> Option<bool> {
        let block = view.items[position as usize].block;
        let passed = self.markers.partition_point(|&(at, _)| at <= position);
        let &(at, starts) = self.markers[..passed].last()?;
        (at > view.label_position(block)).then_some(starts)
    }

    fn find_doubtful_blocks(&mut self, view: &View) {
        let marked = (self.markers.iter()).map(|&(at, _)| view.items[at as usize].block);
        let mut sources: FxHashSet<BlockId> = marked.chain(self.entering.iter().copied()).collect();
        sources.retain(|&block| self.may_be_alive(view, view.terminator_position(block)));
        let has_dead_edge = |block: &BlockId| {
            let mut predecessors = view.cfg.predecessors[block.index()].iter();
            predecessors.any(|from| !sources.contains(from))
        };
        let mut pending: Vec<BlockId> = self
            .entering
            .iter()
            .copied()
            .filter(has_dead_edge)
            .collect();
        while let Some(block) = pending.pop() {
            let end = view.terminator_position(block);
            if self.doubtful.insert(block) && self.last_marker(view, end).is_none() {
                pending.extend(view.function.successors(block));
            }
        }
    }
}
