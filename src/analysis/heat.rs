//! How much one more instruction in each block could slow the program down, in IR or in machine code.
//!
//! Nothing in the code says which loop a program spends its time in, so any might be that one. A
//! block's heat is the most that an instruction in it adds to one trip of any loop around it, in
//! its own function or in a caller, as a fraction of that trip. Tight loops are hot; the same
//! instruction in a loop that does a great deal on each trip hardly counts.
//!
//! Cold code has no heat: only a panic, unwinding or an unlikely path reaches it. A panic's reach
//! follows data too, such as a vtable that only its message uses. An unlikely path's follows only
//! calls: a pointer that is made once, at start-up, may be called often afterwards. It ends at a
//! loop that asks for speed: a cache's miss is unlikely, and may still do most of the work. A loop
//! that runs before a panic begins is not cold either: `serve(); unreachable!()` does all the work.

use smallvec::SmallVec;

use super::pointers::{PointerCall, Pointers};
use crate::graph::{CallGraph, ControlFlow, Edge, Node, Place};
use crate::target::TimePrices;

/// The instructions assumed in a function that cannot be seen.
pub const UNSEEN: f32 = 30.0;
/// Those assumed in the loop around a call that cannot be seen.
const UNSEEN_LOOP: f32 = 1000.0;
/// The heat of code that runs once.
const TEPID: f32 = 1e-9;
const LEAST_CHANCE: f32 = 1e-4;

/// How often a branch is taken, or a use is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    /// Only in a panic, or while unwinding.
    Never,
    /// Only on the way to a panic.
    Doomed,
    Seldom,
    Often,
}

/// One way out of a block.
pub struct Branch {
    pub to: usize,
    pub pace: Pace,
    /// Its share among those that are taken often.
    pub weight: f32,
}

pub type Branches = SmallVec<[Branch; 2]>;

/// How one call of a function runs.
pub struct Run {
    paces: Vec<Pace>,
    /// The chance that it runs each block, which is zero unless that runs often.
    chances: Vec<f32>,
    /// The header and the blocks of each loop that runs often.
    loops: Vec<(usize, Vec<usize>)>,
    /// How many loops hold each block.
    depths: Vec<u8>,
    /// The instructions of each block, with those of its callees once they are known.
    work: Vec<f32>,
    asks_for_size: bool,
}

/// A program as its reader sees it.
pub struct Program<'a, F> {
    pub graph: &'a CallGraph,
    /// By node. Data has none, nor has a function that cannot be seen.
    pub runs: Vec<Option<Run>>,
    /// The nodes that something outside may use.
    pub roots: Vec<usize>,
    /// The root that is known to run only once.
    pub main: Option<usize>,
    pub pointers: Pointers,
    /// The most often that a use is made, for what it leads to.
    pub pace_of_use: F,
}

pub struct Heat {
    is_warm: Vec<bool>,
    blocks: Vec<Vec<f32>>,
    runs: Vec<Option<Run>>,
}

impl Run {
    /// `work` has each block's own instructions, and [`UNSEEN`] for each callee that has no [`Run`].
    pub fn new<N: Node>(
        flow: &ControlFlow<N>,
        branches: impl Fn(N) -> Branches,
        work: Vec<f32>,
        asks_for_size: bool,
    ) -> Self {
        let (mut paces, mut chances) = (vec![Pace::Never; work.len()], vec![0.0f32; work.len()]);
        (paces[0], chances[0]) = (Pace::Often, 1.0);
        let depths = flow.loop_depths();
        for &block in &flow.order {
            let (here, branches) = (block.index(), branches(block));
            let chance = chances[here].max(LEAST_CHANCE);
            chances[here] = if paces[here] == Pace::Often {
                chance
            } else {
                0.0
            };
            let often = branches.iter().filter(|branch| branch.pace == Pace::Often);
            let total: f32 = often.map(|branch| branch.weight).sum();
            // Leaving a loop is certain in the end, and staying in it is likely.
            let changes_loop = branches
                .iter()
                .any(|branch| depths[branch.to] < depths[here]);
            for branch in branches
                .iter()
                .filter(|it| flow.rank[it.to] > flow.rank[here])
            {
                let pace = branch.pace.min(paces[here]);
                paces[branch.to] = paces[branch.to].max(pace);
                if pace == Pace::Often {
                    let part = if changes_loop {
                        1.0
                    } else {
                        branch.weight / total
                    };
                    chances[branch.to] = (chances[branch.to] + chance * part).min(1.0);
                }
            }
        }
        let loops = (flow.loops())
            .filter(|(header, _)| paces[header.index()] == Pace::Often)
            .map(|(header, blocks)| (header.index(), blocks.into_iter().map(N::index).collect()));
        Self {
            loops: loops.collect(),
            paces,
            chances,
            depths,
            work,
            asks_for_size,
        }
    }

    fn is_busy(&self) -> bool {
        !self.loops.is_empty() && !self.asks_for_size
    }

    fn instructions(
        &self,
        blocks: impl Iterator<Item = usize>,
        chance: impl Fn(usize) -> f32,
    ) -> f32 {
        blocks.map(|block| chance(block) * self.work[block]).sum()
    }

    /// The heat of each block, given that of the entry.
    fn heat(&self, entry: f32) -> Vec<f32> {
        // A guessed chance is only half believed: one side of a branch often takes all the runs.
        let warm = |chance: f32, heat: f32| match chance > 0.0 {
            true => (chance.sqrt() * heat).max(TEPID),
            false => 0.0,
        };
        let mut heat: Vec<f32> = self
            .chances
            .iter()
            .map(|&chance| warm(chance, entry))
            .collect();
        for (header, blocks) in &self.loops {
            let chance = |block: usize| (self.chances[block] / self.chances[*header]).min(1.0);
            let trip = self.instructions(blocks.iter().copied(), chance).max(1.0);
            for &block in blocks {
                heat[block] = heat[block].max(warm(chance(block), 1.0 / trip));
            }
        }
        heat
    }
}

impl<F: Fn(usize, &Edge) -> Pace> Program<'_, F> {
    pub fn heat(mut self, prices: TimePrices) -> Heat {
        let order = self.graph.only(|_, edge| edge.is_call()).users_first();
        let totals = self.add_callees_work(&order, prices);
        let (is_warm, has_unseen_callers) = self.warmth();
        let entry = |node: usize| match has_unseen_callers[node] && self.main != Some(node) {
            true => 1.0 / (totals[node] + UNSEEN_LOOP),
            false => 0.0,
        };
        let mut entries: Vec<f32> = self.graph.nodes().map(entry).collect();
        let mut blocks = self.spread(entries.clone(), &order, &is_warm, &totals);
        let heat_of =
            |call: &PointerCall| blocks[call.caller].get(call.block).map_or(0.0, |it| *it);
        let mut is_hotter = false;
        for (callee, heat) in self.pointers.callees(self.graph, &totals, heat_of) {
            // The callee's own instructions take the place of those that were assumed.
            let heat = 1.0 / ((1.0 / heat - UNSEEN).max(1.0) + totals[callee]);
            is_hotter |= heat > entries[callee];
            entries[callee] = entries[callee].max(heat);
        }
        if is_hotter {
            blocks = self.spread(entries, &order, &is_warm, &totals);
        }
        Heat {
            is_warm,
            blocks,
            runs: self.runs,
        }
    }

    /// The heat of each function's blocks, given what its unseen callers bring to its entry.
    fn spread(
        &self,
        mut entries: Vec<f32>,
        order: &[usize],
        is_warm: &[bool],
        totals: &[f32],
    ) -> Vec<Vec<f32>> {
        let mut blocks = vec![Vec::new(); entries.len()];
        // Twice, for what recursion brings back to an earlier function.
        for again in [false, true] {
            for &node in order.iter().filter(|&&node| is_warm[node]) {
                let Some(run) = &self.runs[node] else {
                    continue;
                };
                let heat = run.heat(entries[node]);
                for (callee, block) in self.frequent_calls(node) {
                    let (known, more) = (entries[callee], heat[block]);
                    let both = if again { known.max(more) } else { known + more };
                    // No loop spends more than all its time in one function.
                    entries[callee] = both.min(1.0 / totals[callee]);
                }
                blocks[node] = heat;
            }
        }
        blocks
    }

    /// Returns the instructions that one call of each function runs.
    fn add_callees_work(&mut self, callers_first: &[usize], prices: TimePrices) -> Vec<f32> {
        let mut totals = vec![UNSEEN; self.runs.len()];
        for &node in callers_first.iter().rev() {
            let calls: Vec<_> = self.frequent_calls(node).collect();
            let Some(run) = &mut self.runs[node] else {
                continue;
            };
            for (callee, block) in calls {
                run.work[block] += totals[callee].min(prices.longest_call);
            }
            let trips = |block: usize| prices.trips.powi(run.depths[block].into());
            let total =
                run.instructions(0..run.work.len(), |block| run.chances[block] * trips(block));
            totals[node] = total.clamp(1.0, 1.0 / TEPID);
        }
        totals
    }

    /// By node: whether it runs often, and whether more than the calls that are seen make it so.
    fn warmth(&self) -> (Vec<bool>, Vec<bool>) {
        let graph = self.graph;
        let loops =
            |&node: &usize| (self.runs[node].as_ref()).is_some_and(|it| !it.loops.is_empty());
        let leads_to_loop = graph.leading_to(graph.nodes().filter(loops), |user, edge| {
            edge.is_call() && self.pace(user, edge) > Pace::Never
        });
        let is_last_work = |user, edge: &Edge| {
            edge.is_call() && leads_to_loop[edge.to] && self.pace(user, edge) == Pace::Doomed
        };
        let is_made =
            |user, edge: &Edge| self.pace(user, edge) > Pace::Doomed || is_last_work(user, edge);
        let is_reached = graph.reached_from(self.roots.iter().copied(), is_made);
        let mut has_unseen_callers = vec![false; is_reached.len()];
        self.roots
            .iter()
            .for_each(|&root| has_unseen_callers[root] = true);
        for node in graph.nodes().filter(|&node| is_reached[node]) {
            has_unseen_callers[node] |= self.runs[node].as_ref().is_some_and(Run::is_busy);
            for edge in graph.uses(node) {
                has_unseen_callers[edge.to] |= (!edge.is_call() || is_last_work(node, edge))
                    && is_made(node, edge)
                    && (self.pace_of_use)(node, edge) == Pace::Often;
            }
        }
        let starts = graph.nodes().filter(|&node| has_unseen_callers[node]);
        let is_frequent = |user, edge: &Edge| self.pace(user, edge) == Pace::Often;
        (graph.reached_from(starts, is_frequent), has_unseen_callers)
    }

    /// Each callee that has a [`Run`], and the block that calls it.
    fn frequent_calls(&self, caller: usize) -> impl Iterator<Item = (usize, usize)> {
        self.graph.uses(caller).iter().filter_map(move |edge| {
            let Place::Code { block, .. } = edge.place else {
                return None;
            };
            (edge.is_call()
                && self.runs[edge.to].is_some()
                && self.pace(caller, edge) == Pace::Often)
                .then_some((edge.to, block))
        })
    }

    fn pace(&self, user: usize, edge: &Edge) -> Pace {
        let of_block = match (&self.runs[user], edge.place) {
            (Some(run), Place::Code { block, .. }) => run.paces[block],
            _ => Pace::Often,
        };
        of_block.min((self.pace_of_use)(user, edge))
    }
}

impl Heat {
    pub fn is_warm(&self, node: usize) -> bool {
        self.is_warm[node]
    }

    /// Whether its function gets to the block only on the way to a panic, or while unwinding.
    pub fn only_fails(&self, function: usize, block: impl Node) -> bool {
        (self.runs[function].as_ref()).is_some_and(|run| run.paces[block.index()] <= Pace::Doomed)
    }

    /// Zero means cold.
    pub fn at(&self, function: usize, block: impl Node) -> f32 {
        self.blocks[function]
            .get(block.index())
            .copied()
            .unwrap_or(0.0)
    }
}
