//! Orders RISC-V's functions so that many calls reach their callee with two bytes.
//!
//! Each function in turn is taken out and put back where the most calls are then short.

/// How far `c.jal` and `c.j` reach, less a margin for sizes that are only estimates.
const REACH: usize = 1950;
const PASSES: usize = 3;
/// A function is tried on either side of at most this many of its callers and callees.
const NEIGHBOURS: usize = 12;
/// Each move costs time in step with the number of functions, so later ones stay where they are.
const MOST_MOVED: usize = 8192;

#[derive(Default)]
pub struct Section {
    pub size: usize,
    pub calls: Vec<Call>,
}

pub struct Call {
    /// From the start of the caller's section.
    pub offset: usize,
    pub callee: usize,
    /// From the start of the callee's.
    pub entry: usize,
}

/// Indices into `sections`.
pub fn order(sections: &[Section]) -> Vec<usize> {
    let mut neighbours = vec![Vec::new(); sections.len()];
    for (caller, section) in sections.iter().enumerate() {
        for call in section.calls.iter().filter(|call| call.callee != caller) {
            neighbours[caller].push(call.callee);
            neighbours[call.callee].push(caller);
        }
    }
    let mut order: Vec<usize> = (0..sections.len()).collect();
    for moved in (0..PASSES).flat_map(|_| 0..sections.len().min(MOST_MOVED)) {
        let before = order.iter().position(|&index| index == moved).unwrap_or(0);
        order.remove(before);
        let layout = Layout::of(sections, &order);
        let step = neighbours[moved].len().div_ceil(NEIGHBOURS).max(1);
        let beside = neighbours[moved].iter().step_by(step);
        let gaps = beside.flat_map(|&other| [0, 1].map(|side| layout.places[other] + side));
        let best = gaps
            .chain([before])
            .max_by_key(|&gap| layout.gain(moved, gap));
        order.insert(best.unwrap_or(before), moved);
    }
    order
}

/// All sections but one.
struct Layout<'a> {
    sections: &'a [Section],
    order: &'a [usize],
    /// By section: its index in `order`.
    places: Vec<usize>,
    /// By index in `order`, and one more for the end.
    starts: Vec<usize>,
}

impl<'a> Layout<'a> {
    fn of(sections: &'a [Section], order: &'a [usize]) -> Self {
        let (mut places, mut starts) = (vec![0; sections.len()], vec![0]);
        for (place, &index) in order.iter().enumerate() {
            places[index] = place;
            starts.push(starts[place] + sections[index].size);
        }
        Self {
            sections,
            order,
            places,
            starts,
        }
    }

    /// How many more calls are short once `moved` is put in at `gap`.
    fn gain(&self, moved: usize, gap: usize) -> isize {
        let (here, size) = (self.starts[gap], self.sections[moved].size);
        let without = |index: usize| self.starts[self.places[index]];
        let with = |index: usize| match self.places[index] {
            _ if index == moved => here,
            place if place >= gap => self.starts[place] + size,
            place => self.starts[place],
        };
        let first = self.starts.partition_point(|&start| start + REACH <= here);
        let end = self.starts.partition_point(|&start| start < here + REACH);
        let near = &self.order[first.saturating_sub(1)..end.min(self.order.len())];
        let mut gain = 0;
        for &caller in near.iter().chain([&moved]) {
            for call in &self.sections[caller].calls {
                let is_short =
                    |from: usize, to: usize| (from + call.offset).abs_diff(to + call.entry) < REACH;
                let was_there = caller != moved && call.callee != moved;
                gain += isize::from(is_short(with(caller), with(call.callee)));
                gain -= isize::from(was_there && is_short(without(caller), without(call.callee)));
            }
        }
        gain
    }
}
