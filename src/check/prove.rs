//! Proves that paired instructions get equal operands.
//!
//! A goal says that two values are equal whenever a step runs. It holds if the goals that it
//! reduces to hold, and a goal is believed until one of those fails: every cycle of goals goes back
//! in time, so this is induction over the run. A commutative operation has two reductions, and
//! takes the second when the first fails.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::goal::{Goal, Reducer, Why};
use super::graph::{Graph, NodeId, Op, Source, Use};
use super::lockstep::{StepId, Walk};
use super::memory::Memory;
use super::term::Term;
use super::{Both, Fault, Side, fault};
use crate::ir::Kind;

/// The number of goals is bounded by this many for each node, and a fixed allowance.
const GOALS_PER_NODE: usize = 16;
const SPARE_GOALS: usize = 100_000;
/// How many of the original's instructions are tried for one whose result nothing needs.
const CANDIDATES: usize = 256;

/// Returns, for each load of the new function, the original load that it stands for.
pub fn operands<'a>(
    walk: &'a Walk<'a>,
    memory: &mut Memory<'a>,
) -> Result<FxHashMap<NodeId, NodeId>, Fault> {
    let graphs = walk.graphs;
    let mut pairs = Vec::new();
    for (id, step) in walk.steps.iter().enumerate() {
        let stores = memory.stores[id].pairs.iter().copied();
        pairs.extend(stores.chain(step.event).map(|pair| (id, pair)));
    }
    let mut prover = Prover {
        walk,
        reducer: Reducer::new(walk, memory),
        goals: IndexSet::default(),
        states: Vec::new(),
        pending: Vec::new(),
        roots: Vec::new(),
        limit: SPARE_GOALS + GOALS_PER_NODE * graphs.after.nodes.len(),
    };
    for (step, pair) in pairs {
        let (old, new) = (&graphs.before[pair.before], &graphs.after[pair.after]);
        let operands = old
            .operands
            .iter()
            .zip(&new.operands)
            .map(|(a, b)| (*a, *b));
        for (index, (before, after)) in operands.chain(old.funclet.zip(new.funclet)).enumerate() {
            prover
                .prove(step, pair, Both { before, after })
                .map_err(|why| {
                    let why = why.describe(graphs);
                    fault!("operand {index} of {old} differs in {new}: {why}")
                })?;
        }
    }
    prover.nothing_new_can_trap()
}

type GoalId = usize;

struct Prover<'a, 'm> {
    walk: &'a Walk<'a>,
    reducer: Reducer<'a, 'm>,
    goals: IndexSet<Goal, FxBuildHasher>,
    states: Vec<State>,
    pending: Vec<GoalId>,
    /// Goals that were asked for and hold, whose proofs are not yet read.
    roots: Vec<GoalId>,
    limit: usize,
}

#[derive(Default)]
struct State {
    is_reduced: bool,
    is_read: bool,
    /// Which of its reductions is in use.
    attempt: u8,
    /// Why the first reduction failed.
    why: Option<Why>,
    has_failed: bool,
    needs: SmallVec<[GoalId; 2]>,
    /// The goals that fail with this one, if they are still at that attempt.
    needed_by: SmallVec<[(GoalId, u8); 1]>,
}

impl Prover<'_, '_> {
    /// Proves that two values are equal when `users` run in `step`.
    fn prove(&mut self, step: StepId, users: Both<NodeId>, values: Both<Use>) -> Result<(), Why> {
        let terms = Both::from_fn(|side| {
            let visits = self
                .walk
                .visits(side, self.walk.graphs[side][users[side]].block);
            let at = visits.partition_point(|&(each, _)| each <= step);
            Term::new(values[side], visits[at - 1].1 + 1)
        });
        let Some(goal) = self.reducer.settle(Goal { step, terms })? else {
            return Ok(());
        };
        let root = self.intern(goal);
        self.pending.push(root);
        while let Some(id) = self.pending.pop() {
            if self.goals.len() > self.limit {
                self.pending.push(id);
                return Err(Why::TooHard);
            }
            let state = &self.states[id];
            let is_wanted = id == root || state.needed_by.iter().any(|&by| self.is_current(by));
            if is_wanted && !state.is_reduced {
                self.reduce(id);
            }
        }
        match &self.states[root] {
            state if state.has_failed => Err(state.why.unwrap_or(Why::TooHard)),
            _ => {
                self.roots.push(root);
                Ok(())
            }
        }
    }

    fn is_current(&self, (id, attempt): (GoalId, u8)) -> bool {
        !self.states[id].has_failed && self.states[id].attempt == attempt
    }

    fn intern(&mut self, goal: Goal) -> GoalId {
        let (id, _) = self.goals.insert_full(goal);
        self.states.resize_with(self.goals.len(), State::default);
        id
    }

    /// Reduces a goal, and passes any failure on to the goals that believed it.
    fn reduce(&mut self, id: GoalId) {
        let mut failures = Vec::from_iter(self.attempt(id).err().map(|why| ((id, 0), why)));
        while let Some(((id, attempt), why)) = failures.pop() {
            if !self.is_current((id, attempt)) {
                continue;
            }
            let state = &mut self.states[id];
            let why = *state.why.get_or_insert(why);
            if attempt == 0 && self.reducer.has_two_ways(&self.goals[id]) {
                state.attempt = 1;
                failures.extend(self.attempt(id).err().map(|why| ((id, 1), why)));
            } else {
                state.has_failed = true;
                failures.extend(state.needed_by.iter().map(|&by| (by, why)));
            }
        }
    }

    fn attempt(&mut self, id: GoalId) -> Result<(), Why> {
        let attempt = self.states[id].attempt;
        self.states[id].is_reduced = true;
        self.states[id].needs.clear();
        for goal in self.reducer.reduce(&self.goals[id], attempt == 1)? {
            let needed = self.intern(goal);
            if self.states[needed].has_failed {
                return Err(self.states[needed].why.unwrap_or(Why::TooHard));
            }
            self.states[needed].needed_by.push((id, attempt));
            self.states[id].needs.push(needed);
            self.pending.push(needed);
        }
        Ok(())
    }

    /// The pairs of nodes that the proofs so far show to be equal, and that were not listed before.
    fn read_proofs(&mut self) -> Vec<Both<NodeId>> {
        let mut pairs = Vec::new();
        while let Some(id) = self.roots.pop() {
            if !std::mem::replace(&mut self.states[id].is_read, true) {
                self.roots.extend(&self.states[id].needs);
                pairs.extend(self.reducer.operations(&self.goals[id]));
            }
        }
        pairs
    }

    /// Every load and division must be one that the original makes too, and no sooner.
    fn nothing_new_can_trap(&mut self) -> Result<FxHashMap<NodeId, NodeId>, Fault> {
        let (walk, graphs) = (self.walk, self.walk.graphs);
        let (mut original, mut frozen) = (FxHashMap::default(), FxHashMap::default());
        for pair in self.read_proofs() {
            let old = &graphs.before[pair.before];
            if can_trap(&graphs.after, pair.after) && runs_no_sooner(walk, pair) {
                original.insert(pair.after, pair.before);
            }
            if old.inst.opcode == "freeze"
                && *frozen.entry(pair.before).or_insert(pair.after) != pair.after
            {
                return Err(fault!("{old} is made twice, and may give two values"));
            }
        }
        for step in 0..walk.steps.len() {
            for after in walk.nodes(Side::After, step) {
                if can_trap(&graphs.after, after) && !original.contains_key(&after) {
                    let new = &graphs.after[after];
                    let before = (self.find_original(step, after))
                        .ok_or_else(|| fault!("{new} runs where the original does not"))?;
                    original.insert(after, before);
                }
            }
        }
        Ok(original)
    }

    fn find_original(&mut self, step: StepId, after: NodeId) -> Option<NodeId> {
        let (walk, graphs) = (self.walk, self.walk.graphs);
        let opcode = graphs.after[after].inst.opcode;
        let alike = |&id: &NodeId| graphs.before[id].inst.opcode == opcode;
        let mut candidates = walk
            .nodes(Side::Before, step)
            .filter(alike)
            .take(CANDIDATES);
        candidates.find(|&before| {
            let pair = Both { before, after };
            let values = Both::from_fn(|side| Use::of(Source::Node(pair[side])));
            self.prove(step, pair, values).is_ok()
        })
    }
}

fn can_trap(graph: &Graph, id: NodeId) -> bool {
    let node = &graph[id];
    let divides = node.inst.kind == Kind::Binary
        && matches!(node.inst.opcode.as_str(), "udiv" | "sdiv" | "urem" | "srem");
    let is_safe = |divisor: Use| {
        divisor
            .source
            .integer()
            .is_some_and(|by| by != 0 && by != -1)
    };
    node.op == Op::Load || (divides && !is_safe(node.operands[1]))
}

/// Both nodes dominate a common use, so the order of their steps is the order in which they run.
fn runs_no_sooner(walk: &Walk, pair: Both<NodeId>) -> bool {
    let visits = Both::from_fn(|side| walk.visits(side, walk.graphs[side][pair[side]].block));
    let Some(&(first, _)) = visits.before.first() else {
        return false;
    };
    let leads_there = |step: StepId| walk.steps[step].is_route && walk.steps[step].next == [first];
    (visits.after.iter()).all(|&(step, _)| first <= step || leads_there(step))
}
