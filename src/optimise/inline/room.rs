//! Keeps inlining from deepening the stack.
//!
//! A callee's slots stay reserved during its new caller's other calls. That is free on a chain that
//! is shallower than its entry point's deepest, so each function has some room to grow.

use rustc_hash::FxHashMap;

use super::depth::{Chains, Depth, Step};
use super::program::{Id, Program};
use super::round::{Round, Set};
use crate::ir::Text;

/// The depth that each entry point may reach.
pub struct Limits(FxHashMap<Text, Depth>);

impl Limits {
    /// The depths as they are, and `slack` bytes more.
    pub fn of(program: &Program, chains: &Chains, slack: i64) -> Self {
        let entries = (0..chains.frames.len()).filter(|&id| chains.is_entry[id]);
        let limit = |id| (program.name(id), chains.depths[id].plus(slack));
        Self(entries.map(limit).collect())
    }

    /// Visits the functions, callers first, each with the room that its callers leave it. `visit`
    /// returns the frame and the calls that the function is to have.
    pub fn hand_down(
        &self,
        program: &Program,
        chains: &Chains,
        mut visit: impl FnMut(Id, Depth) -> (i64, Vec<Step>),
    ) {
        let limit = |id| self.0.get(&program.name(id)).copied().unwrap_or(Depth::ANY);
        let mut rooms: Vec<_> = (0..chains.frames.len()).map(limit).collect();
        for members in &chains.components {
            let room = (members.iter()).fold(Depth::ANY, |room, &id| room.min(rooms[id]));
            let turn: i64 = members.iter().map(|&id| chains.frames[id]).sum();
            for &id in members {
                let (frame, steps) = visit(id, room);
                let room = room.plus(chains.frames[id] - turn);
                for step in steps {
                    if let Some(callee) = step.callee {
                        rooms[callee] = rooms[callee].min(step.leaves(room, frame));
                    }
                }
            }
        }
    }
}

/// What is left of some sets that keeps within the limits.
pub struct Admitted {
    pub sets: Vec<Set>,
    /// The edges that were left out, each with whether a trial has shown its set to be too deep.
    pub refused: Vec<(usize, bool)>,
}

/// Of a set that is too deep, the callees with the largest frames go first.
pub fn admit(round: &Round<'_>, sets: Vec<Set>) -> Admitted {
    let (chains, mut refused) = (&round.chains, Vec::new());
    let mut sets = sets;
    let places: FxHashMap<Id, usize> = sets.iter().map(|set| round.caller(set)).zip(0..).collect();
    round.limits.hand_down(round.program, chains, |id, room| {
        let (old, room) = (chains.frames[id], room.max(chains.depths[id]));
        let Some(set) = places.get(&id).map(|&place| &mut sets[place]) else {
            return (old, chains.steps[id].clone());
        };
        let callee = |index: usize| round.edges[index].callee;
        // Fewer edges are taken to need no larger a frame.
        let mut bound = i64::MAX;
        while let Some(&largest) = set
            .iter()
            .max_by_key(|&&index| chains.frames[callee(index)])
        {
            let measured = round.measured.get(set).map(|it| it.frame);
            let frame = measured.unwrap_or(bound.min(old + chains.frames[callee(largest)]));
            let steps = steps_after(chains, id, |to| {
                set.iter().any(|&index| callee(index) == to)
            });
            let fits = match chains.is_recursive[id] {
                true => frame <= old && jumps_stay(chains, id, set.iter().map(|&it| callee(it))),
                false => chains.depth(frame, steps.iter().copied()).fits(room),
            };
            if fits {
                return (frame, steps);
            }
            bound = frame;
            refused.push((largest, measured.is_some()));
            set.retain(|&index| index != largest);
        }
        (old, chains.steps[id].clone())
    });
    sets.retain(|set| !set.is_empty());
    Admitted { sets, refused }
}

fn steps_after(chains: &Chains, caller: Id, is_inlined: impl Fn(Id) -> bool) -> Vec<Step> {
    let mut steps = Vec::new();
    for &outer in &chains.steps[caller] {
        match outer.callee.filter(|&id| is_inlined(id)) {
            Some(callee) => steps.extend(chains.steps[callee].iter().map(|inner| Step {
                callee: inner.callee,
                is_jump: outer.is_jump && inner.is_jump,
                panics: outer.panics || inner.panics,
            })),
            None => steps.push(outer),
        }
    }
    steps
}

/// A recursion that only jumps takes no stack, until a callee's slot makes a call of one jump.
fn jumps_stay(chains: &Chains, caller: Id, mut callees: impl Iterator<Item = Id>) -> bool {
    let may_recur = |step: &Step| step.callee.is_none_or(|id| chains.is_recursive[id]);
    !(chains.steps[caller].iter()).any(|step| step.is_jump && may_recur(step))
        || callees.all(|id| chains.steps[id].is_empty())
}
