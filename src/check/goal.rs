//! The claim that two values are equal, and the simpler claims that it follows from.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::graph::{Graph, NodeId, Op, Source, Use};
use super::lockstep::{StepId, Walk};
use super::memory::Memory;
use super::term::{Path, Term};
use super::{Both, Side, operation};

/// More additions than this between two pointers that should be equal mean that a loop drives them apart.
const PROMISES: usize = 16;

/// Whenever `step` runs, the new term is the old one, or the old one is poison.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Goal {
    pub step: StepId,
    pub terms: Both<Term>,
}

#[derive(Clone, Copy)]
pub enum Why {
    Differ(Both<Source>, &'static str),
    TooHard,
}

pub struct Reducer<'a, 'm> {
    walk: &'a Walk<'a>,
    memory: &'m mut Memory<'a>,
    /// A hash of each node's expression. It only chooses which order of operands to try first.
    shapes: Both<Vec<u64>>,
}

impl<'a, 'm> Reducer<'a, 'm> {
    pub fn new(walk: &'a Walk<'a>, memory: &'m mut Memory<'a>) -> Self {
        Self {
            walk,
            memory,
            shapes: Both::from_fn(|side| shapes(walk, side)),
        }
    }

    /// Brings a goal to the one form under which it is remembered. `None` if it plainly holds.
    pub fn settle(&mut self, goal: Goal) -> Result<Option<Goal>, Why> {
        let mut goal = self.resolve(goal);
        if let Some(home) = self.home(&goal).filter(|&home| home != goal.step) {
            goal = self.resolve(self.at_end_of(home, &goal));
        }
        let sources = Both::from_fn(|side| goal.terms[side].source);
        let differ = |how| Err(Why::Differ(sources, how));
        if sources.before.is("poison") {
            return Ok(None);
        }
        let ops = self.ops(&goal);
        let waits_for_phi = ops.before == Some(Op::Phi) || ops.after == Some(Op::Phi);
        let Both { before, after } = &mut goal.terms;
        let unused_bits = 64 - self.walk.module.target.pointer_bits();
        if before.offset.wrapping_sub(after.offset) << unused_bits == 0 {
            if !after.promises_no_more_than(before) {
                return differ("its offset has a flag that the original lacks");
            }
            for term in [&mut *before, &mut *after] {
                (term.offset, term.promises) = (0, Vec::new());
            }
        } else if !waits_for_phi || before.promises.len().max(after.promises.len()) > PROMISES {
            return differ("the offsets differ");
        }
        if !waits_for_phi {
            if before.members != after.members {
                return differ("it is another member");
            }
            before.members.clear();
            after.members.clear();
            if let Some(holds) = self.same_leaf(sources, ops) {
                return if holds {
                    Ok(None)
                } else {
                    differ("it is another value")
                };
            }
        }
        for side in [Side::Before, Side::After] {
            goal.terms[side].seen = self.born_at(&goal, side).map_or(0, |place| place + 1);
        }
        Ok(Some(goal))
    }

    /// The settled goals that together prove this one.
    pub fn reduce(&mut self, goal: &Goal, is_retry: bool) -> Result<SmallVec<[Goal; 2]>, Why> {
        let walk = self.walk;
        let sources = Both::from_fn(|side| goal.terms[side].source);
        let differ = |how| Why::Differ(sources, how);
        let mut needs = SmallVec::new();
        let Some(pair) = self.operations(goal) else {
            // A phi from before this step can only equal another value from before this step.
            let previous = &walk.steps[goal.step].previous;
            if goal.terms.before.seen + goal.terms.after.seen > 0 || previous.is_empty() {
                return Err(differ("it is another value"));
            }
            for &step in previous {
                needs.extend(self.settle(self.at_end_of(step, goal))?);
            }
            return Ok(needs);
        };
        let swapped = self.has_two_ways(goal) && self.looks_swapped(pair) != is_retry;
        operation::same(walk, pair, swapped).map_err(differ)?;
        if walk.graphs.before[pair.before].op == Op::Load {
            let steps = Both::from_fn(|side| walk.step_of(side, pair[side]));
            let step = steps.before.filter(|_| steps.before == steps.after);
            if !step.is_some_and(|step| self.memory.see_the_same(step, pair)) {
                return Err(differ("memory may have changed between the two"));
            }
        }
        for index in 0..walk.graphs.before[pair.before].operands.len() {
            let terms = Both::from_fn(|side| {
                let index = index ^ usize::from(swapped && side == Side::After);
                let operand = walk.graphs[side][pair[side]].operands[index];
                Term::new(operand, goal.terms[side].seen)
            });
            needs.extend(self.settle(Goal { terms, ..*goal })?);
        }
        Ok(needs)
    }

    /// The two instructions that a settled goal compares, unless it waits for a phi.
    pub fn operations(&self, goal: &Goal) -> Option<Both<NodeId>> {
        let node = |side: Side| {
            let id = goal.terms[side].source.node();
            id.filter(|&id| self.walk.graphs[side][id].op != Op::Phi)
        };
        Some(Both {
            before: node(Side::Before)?,
            after: node(Side::After)?,
        })
    }

    pub fn has_two_ways(&self, goal: &Goal) -> bool {
        self.operations(goal).is_some_and(|pair| {
            operation::head_when_swapped(self.walk.graphs.before[pair.before].inst).is_some()
        })
    }

    /// Decides a goal whose values are not both computed from operands.
    fn same_leaf(&mut self, sources: Both<Source>, ops: Both<Option<Op>>) -> Option<bool> {
        let (Source::Node(before), Source::Node(after)) = (sources.before, sources.after) else {
            let number = sources.before.integer();
            let is_defined = sources.after.integer().is_some() || sources.after.is("null");
            return Some(
                sources.before == sources.after
                    || (number.is_some() && number == sources.after.integer())
                    || (sources.before.is("undef") && is_defined),
            );
        };
        let pair = Both { before, after };
        match ops.before {
            _ if ops.before != ops.after => Some(false),
            Some(Op::Slot) => Some(self.memory.same_slot(pair)),
            Some(Op::Event) => {
                let step = self.walk.step_of(Side::Before, before);
                Some(step.is_some_and(|step| self.walk.steps[step].event == Some(pair)))
            }
            _ => None,
        }
    }

    fn ops(&self, goal: &Goal) -> Both<Option<Op>> {
        Both::from_fn(|side| Some(self.walk.graphs[side][goal.terms[side].source.node()?].op))
    }

    fn resolve(&self, Goal { step, terms }: Goal) -> Goal {
        let resolve =
            |side, term: Term| term.resolve(&self.walk.graphs[side], &self.walk.path(side, step));
        let terms = Both {
            before: resolve(Side::Before, terms.before),
            after: resolve(Side::After, terms.after),
        };
        Goal { step, terms }
    }

    fn at_end_of(&self, step: StepId, goal: &Goal) -> Goal {
        let terms = Both::from_fn(|side| Term {
            seen: self.walk.steps[step].blocks[side].len(),
            ..goal.terms[side].clone()
        });
        Goal { step, terms }
    }

    fn birth(&self, goal: &Goal, side: Side) -> usize {
        let node = goal.terms[side].source.node();
        node.map_or(Graph::ENTRY, |id| self.walk.graphs[side][id].birth)
    }

    /// Where in the goal's step the term got its value, if it did there.
    fn born_at(&self, goal: &Goal, side: Side) -> Option<usize> {
        let birth = Some(self.birth(goal, side)).filter(|&block| block != Graph::ENTRY)?;
        let path = self.walk.path(side, goal.step);
        Some(path.find(birth, goal.terms[side].seen)?.0)
    }

    /// An earlier stretch since which neither value has changed. Both values' births dominate the
    /// goal, so the later of the two is one.
    fn home(&self, goal: &Goal) -> Option<StepId> {
        let home = |side| match self.born_at(goal, side) {
            Some(_) => None,
            None => self.walk.home(side, self.birth(goal, side)),
        };
        let home = home(Side::Before)?.max(home(Side::After)?);
        // On the way in from the entry, that stretch has not run yet.
        (home <= goal.step).then_some(home)
    }

    fn looks_swapped(&self, pair: Both<NodeId>) -> bool {
        let shapes = Both::from_fn(|side| {
            let graph = &self.walk.graphs[side];
            let operands = graph[pair[side]].operands.iter();
            let shapes = operands.map(|&each| shape_of(self.walk, side, &self.shapes[side], each));
            shapes.collect::<SmallVec<[u64; 2]>>()
        });
        let agreeing = |order: [usize; 2]| {
            let matches = |&at: &usize| shapes.before.get(at) == shapes.after.get(order[at]);
            (0..2).filter(matches).count()
        };
        agreeing([1, 0]) > agreeing([0, 1])
    }
}

fn shapes(walk: &Walk, side: Side) -> Vec<u64> {
    let mut shapes = Vec::new();
    for (id, node) in walk.graphs[side].nodes.iter().enumerate() {
        let shape = match node.op {
            Op::Pure | Op::Load => {
                let operands = node.operands.iter();
                let operands = operands.map(|&each| shape_of(walk, side, &shapes, each));
                let sum = operands.fold(0u64, u64::wrapping_add);
                FxBuildHasher.hash_one((node.inst.opcode, sum))
            }
            Op::Event => FxBuildHasher.hash_one(walk.step_of(side, id)),
            _ => 0,
        };
        shapes.push(shape);
    }
    shapes
}

fn shape_of(walk: &Walk, side: Side, shapes: &[u64], value: Use) -> u64 {
    let term = walk.sole_origin(side, value);
    if (term.source.node()).is_some_and(|id| walk.graphs[side][id].op == Op::Phi) {
        return 0;
    }
    let source = match term.source {
        Source::Node(id) => shapes.get(id).copied().unwrap_or(0),
        other => FxBuildHasher.hash_one(other),
    };
    FxBuildHasher.hash_one((source, term.offset, term.members))
}

impl Why {
    pub fn describe(self, graphs: &Both<Graph>) -> String {
        let Self::Differ(sources, how) = self else {
            return "the proof is too long".into();
        };
        let names = Both::from_fn(|side| match sources[side] {
            Source::Node(id) => graphs[side][id].to_string(),
            Source::Param(index) => format!("parameter {index}"),
            Source::Const(literal) => format!("`{literal}`"),
        });
        format!("{} became {}, and {how}", names.before, names.after)
    }
}
