//! What the stack slots on a panic's path may hold, and which of them unknown code can reach.
//!
//! Sets only grow, and the order of stores is ignored, so the answer holds at every moment.

use std::collections::BTreeSet;

/// One thing that a value may be, or may have been computed from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A plain number, or a pointer to memory that unknown code can reach.
    Outside,
    /// The address of a function or a variable.
    Global(usize),
    /// An address in a slot, at an offset if that is known.
    Slot(usize, Option<u64>),
}

pub type Origins = BTreeSet<Origin>;

/// The slot of the unpacked location.
pub const LOCATION: usize = 0;
/// Two slots that stand for the words of its file's name, where those are followed too.
pub const NAME: usize = 1;
pub const LENGTH: usize = 2;

/// Offsets in a larger slot are not told apart, so that a loop over a buffer ends soon.
const LARGEST_WITH_FIELDS: u64 = 256;

/// How far past a slot's end an offset is still told: a field of the element after the last.
const MARGIN: u64 = 32;

/// An offset and a length. `None` is any part of a slot.
type Bytes = Option<(u64, u64)>;

struct Slot {
    bytes: Option<u64>,
    align: u64,
    contents: BTreeSet<(Bytes, Origin)>,
    is_exposed: bool,
}

#[derive(Default)]
pub struct Memory {
    slots: Vec<Slot>,
    pub has_grown: bool,
}

impl Memory {
    pub fn add_slot(&mut self, bytes: Option<u64>, align: u64) -> Origin {
        let bytes = bytes.filter(|&bytes| bytes <= LARGEST_WITH_FIELDS);
        self.slots.push(Slot {
            bytes,
            align,
            contents: BTreeSet::new(),
            is_exposed: false,
        });
        Origin::Slot(self.slots.len() - 1, bytes.map(|_| 0))
    }

    pub fn is_exposed(&self, slot: usize) -> bool {
        self.slots[slot].is_exposed
    }

    pub fn is_even(&self, origin: Origin) -> bool {
        matches!(origin, Origin::Slot(slot, Some(offset))
            if self.slots[slot].align > 1 && offset.is_multiple_of(2))
    }

    /// The address so many bytes on, or an unknown number of them.
    pub fn moved(&self, origin: Origin, bytes: Option<i64>) -> Origin {
        match origin {
            _ if bytes == Some(0) => origin,
            Origin::Slot(slot, offset) => {
                let sum = (offset.zip(bytes)).and_then(|(at, by)| at.checked_add_signed(by));
                let limit = self.slots[slot].bytes.map(|bytes| bytes + MARGIN);
                Origin::Slot(slot, sum.filter(|&at| Some(at) <= limit))
            }
            Origin::Global(_) | Origin::Outside => Origin::Outside,
        }
    }

    /// The addresses that lie some multiple of `stride` away.
    pub fn elements(&self, origin: Origin, stride: Option<u64>) -> Vec<Origin> {
        if let (Origin::Slot(slot, Some(offset)), Some(stride @ 1..)) = (origin, stride)
            && let Some(bytes) = self.slots[slot].bytes
        {
            let offsets = (offset % stride..=bytes).step_by(stride as usize);
            return offsets.map(|at| Origin::Slot(slot, Some(at))).collect();
        }
        vec![self.moved(origin, None)]
    }

    pub fn load(&self, from: Origin, length: Option<u64>) -> Origins {
        let contents = self.contents(from, length);
        contents.into_iter().map(|(_, origin)| origin).collect()
    }

    pub fn store(&mut self, to: Origin, length: Option<u64>, value: Origin) {
        let Origin::Slot(slot, offset) = to else {
            return self.expose(value);
        };
        self.has_grown |= self.slots[slot]
            .contents
            .insert((offset.zip(length), value));
        if self.is_exposed(slot) {
            self.expose(value);
        }
    }

    pub fn copy(&mut self, to: Origin, from: Origin, length: Option<u64>) {
        let start = match from {
            Origin::Slot(_, offset) => offset,
            _ => None,
        };
        for (bytes, value) in self.contents(from, length) {
            match (bytes, start) {
                (Some((at, bytes)), Some(start)) if at >= start => {
                    let to = self.moved(to, i64::try_from(at - start).ok());
                    self.store(to, Some(bytes), value);
                }
                _ => self.store(to, length, value),
            }
        }
    }

    /// Hands a value to code that may keep it, and may read and write all that it leads to.
    pub fn expose(&mut self, value: Origin) {
        for slot in self.reached([value]) {
            self.has_grown |= !std::mem::replace(&mut self.slots[slot].is_exposed, true);
        }
    }

    /// The slots that these values lead to.
    pub fn reached(&self, values: impl IntoIterator<Item = Origin>) -> BTreeSet<usize> {
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(values));
        while let Some(origin) = pending.pop() {
            if let Origin::Slot(slot, _) = origin
                && reached.insert(slot)
            {
                pending.extend(self.slots[slot].contents.iter().map(|&(_, held)| held));
            }
        }
        reached
    }

    fn contents(&self, from: Origin, length: Option<u64>) -> Vec<(Bytes, Origin)> {
        let Origin::Slot(slot, offset) = from else {
            return vec![(None, Origin::Outside)];
        };
        let overlaps = |bytes: Bytes| match (bytes, offset.zip(length)) {
            (Some((at, bytes)), Some((offset, length))) => {
                at < offset.saturating_add(length) && offset < at.saturating_add(bytes)
            }
            _ => true,
        };
        let held = self.slots[slot].contents.iter().copied();
        held.filter(|&(bytes, _)| overlaps(bytes))
            .chain(self.is_exposed(slot).then_some((None, Origin::Outside)))
            .collect()
    }
}
