//! Chooses the edges to inline so that the bytes which stay reachable are fewest.
//!
//! Each edge has an effect on its caller's size and on what the caller mentions. A function or
//! constant goes when its last mention does, so an edge that costs bytes can pay together with the
//! other edges to its callee.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::program::Id;

/// Choices change what dies with later ones, and settle after a few sweeps.
const SWEEPS: usize = 3;
/// The most items that [`Tally::bytes_behind`] counts.
const MOST_DEATHS: usize = 64;

/// A function or variable, as it is before any choice.
pub struct Item<'a> {
    pub bytes: f32,
    /// Whether it stays without a mention.
    pub is_root: bool,
    pub mentions: &'a [Id],
}

/// What inlining one edge would do, or several edges of one caller.
pub struct Choice {
    pub caller: Id,
    pub callees: Vec<Id>,
    pub growth: f32,
    /// The mentions that the caller gains, or loses if negative.
    pub mentions: Vec<(Id, i32)>,
}

pub struct Tally<'a> {
    items: &'a [Item<'a>],
    choices: &'a [Choice],
    of_caller: Vec<Vec<usize>>,
    of_callee: IndexMap<Id, Vec<usize>>,
    pub taken: Vec<bool>,
    /// Mentions by live items, and one more for a root.
    counts: Vec<i32>,
    /// The change in the program's size.
    pub bytes: f64,
}

impl<'a> Tally<'a> {
    /// The best choices that a local search finds, starting with all of them `taken` or with none.
    pub fn solve(items: &'a [Item<'a>], choices: &'a [Choice], taken: bool) -> Self {
        let mut tally = Self {
            items,
            choices,
            of_caller: vec![Vec::new(); items.len()],
            of_callee: IndexMap::new(),
            taken: vec![false; choices.len()],
            counts: items.iter().map(|item| item.is_root.into()).collect(),
            bytes: 0.0,
        };
        for &mentioned in items.iter().flat_map(|item| item.mentions) {
            tally.counts[mentioned] += 1;
        }
        for (index, choice) in choices.iter().enumerate() {
            tally.of_caller[choice.caller].push(index);
            for &callee in &choice.callees {
                tally.of_callee.entry(callee).or_default().push(index);
            }
        }
        if taken {
            (0..choices.len()).for_each(|index| tally.flip(index));
        }
        for _ in 0..SWEEPS {
            for edges in tally.of_callee.clone().values() {
                edges.iter().for_each(|&edge| tally.try_flip(&[edge]));
                for state in [false, true] {
                    tally.try_flip(&tally.in_state(edges, state));
                }
            }
        }
        tally
    }

    /// How many bytes worse the best way to decide each edge otherwise is, for each edge involved.
    pub fn margins(&mut self) -> Vec<f32> {
        let mut margins = vec![0.0; self.choices.len()];
        for edges in self.of_callee.clone().values() {
            for state in [false, true] {
                let group = self.in_state(edges, state);
                let together = self.cost_of_flip(&group) / (group.len() as f32).sqrt();
                for &edge in &group {
                    margins[edge] = self.cost_of_flip(&[edge]).min(together);
                }
            }
        }
        margins
    }

    /// The bytes that only those of this item's mentions keep alive which `counts` accepts, before
    /// any choice. The search ends early, or a chain of calls would be walked from each of its links.
    pub fn bytes_behind(&self, id: Id, counts: impl Fn(Id) -> bool) -> f32 {
        let mentions = self.items[id].mentions.iter().copied();
        let mut pending: Vec<Id> = mentions
            .filter(|&it| self.is_live(id) && counts(it))
            .collect();
        let (mut lost, mut freed, mut deaths) = (FxHashMap::<Id, i32>::default(), 0.0, 0);
        while let Some(id) = pending.pop().filter(|_| deaths < MOST_DEATHS) {
            let lost = lost.entry(id).or_default();
            *lost += 1;
            if *lost == self.counts[id] {
                (freed, deaths) = (freed + self.items[id].bytes, deaths + 1);
                pending.extend(self.items[id].mentions);
            }
        }
        freed
    }

    pub fn edges_to(&self, callee: Id) -> usize {
        self.of_callee[&callee].len()
    }

    pub fn is_live(&self, id: Id) -> bool {
        self.counts[id] > 0
    }

    fn in_state(&self, edges: &[usize], taken: bool) -> Vec<usize> {
        let edges = edges.iter().copied();
        edges.filter(|&edge| self.taken[edge] == taken).collect()
    }

    fn cost_of_flip(&mut self, edges: &[usize]) -> f32 {
        let before = self.bytes;
        edges.iter().for_each(|&edge| self.flip(edge));
        let cost = self.bytes - before;
        edges.iter().rev().for_each(|&edge| self.flip(edge));
        cost as f32
    }

    fn try_flip(&mut self, edges: &[usize]) {
        if self.cost_of_flip(edges) < -0.01 {
            edges.iter().for_each(|&edge| self.flip(edge));
        }
    }

    fn flip(&mut self, edge: usize) {
        let choice = &self.choices[edge];
        self.taken[edge] ^= true;
        if self.is_live(choice.caller) {
            let sign = if self.taken[edge] { 1 } else { -1 };
            self.bytes += f64::from(choice.growth) * f64::from(sign);
            let changes = choice.mentions.iter().map(|&(id, by)| (id, by * sign));
            self.recount(changes.collect());
        }
    }

    /// Applies changes to the counts, and follows what dies or comes back through them.
    /// Gains go first: else all behind a mention that only moves would die and come back.
    fn recount(&mut self, changes: Vec<(Id, i32)>) {
        let (mut gains, mut losses): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|it| it.1 > 0);
        // Effects that were measured apart do not quite add up, so a cycle could flicker for ever.
        for _ in 0..self.items.len() * 64 {
            let Some((id, by)) = gains.pop().or_else(|| losses.pop()) else {
                return;
            };
            let was_live = self.is_live(id);
            self.counts[id] += by;
            let sign = i32::from(self.is_live(id)) - i32::from(was_live);
            if sign == 0 {
                continue;
            }
            let item = &self.items[id];
            self.bytes += f64::from(item.bytes) * f64::from(sign);
            let mut net: IndexMap<Id, i32> = IndexMap::new();
            for &mentioned in item.mentions {
                *net.entry(mentioned).or_default() += sign;
            }
            for &edge in self.of_caller[id].iter().filter(|&&edge| self.taken[edge]) {
                self.bytes += f64::from(self.choices[edge].growth) * f64::from(sign);
                for &(mentioned, by) in &self.choices[edge].mentions {
                    *net.entry(mentioned).or_default() += by * sign;
                }
            }
            gains.extend(net.iter().filter(|it| *it.1 > 0).map(|(&id, &by)| (id, by)));
            losses.extend(net.into_iter().filter(|it| it.1 < 0));
        }
    }
}
