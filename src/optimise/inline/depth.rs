//! How deep the stack gets below each function, from the frames that trials have measured.

use super::program::{Id, Program};
use crate::graph::Place;
use crate::ir::{BlockId, Flags, Function, InstId, Kind};

/// Below any depth, and safe to add to.
const NO_CHAIN: i64 = i64::MIN / 4;

/// The bytes of the deepest chain of calls, and of the deepest that ends in a call through a pointer,
/// whose callee is not known. Then the same two without the chains that panic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Depth([i64; 4]);

/// One call that a function makes.
#[derive(Clone, Copy)]
pub struct Step {
    /// `None` if it goes through a pointer.
    pub callee: Option<Id>,
    /// The caller's frame is gone by then.
    pub is_jump: bool,
    pub panics: bool,
}

pub struct Chains {
    pub frames: Vec<i64>,
    pub steps: Vec<Vec<Step>>,
    pub depths: Vec<Depth>,
    /// The sets of functions that lead to each other, callers first.
    pub components: Vec<Vec<Id>>,
    pub is_recursive: Vec<bool>,
    /// By function: something other than a call in the program may start it.
    pub is_entry: Vec<bool>,
}

impl Depth {
    pub const ANY: Self = Self([-NO_CHAIN; 4]);

    pub fn plus(self, bytes: i64) -> Self {
        Self(self.0.map(|depth| depth + bytes))
    }

    pub fn max(self, other: Self) -> Self {
        Self(std::array::from_fn(|it| self.0[it].max(other.0[it])))
    }

    pub fn min(self, other: Self) -> Self {
        Self(std::array::from_fn(|it| self.0[it].min(other.0[it])))
    }

    pub fn fits(self, room: Self) -> bool {
        (self.0.into_iter().zip(room.0)).all(|(depth, room)| depth < 0 || depth <= room)
    }

    /// With `other` in place of the depths of chains that do not panic, if the step does.
    fn through(self, step: Step, other: i64) -> Self {
        match step.panics {
            true => Self([self.0[0], self.0[1], other, other]),
            false => self,
        }
    }
}

impl Step {
    fn held(self, frame: i64) -> i64 {
        if self.is_jump { 0 } else { frame }
    }

    /// What is left for the callee of the room that a caller with this frame has.
    pub fn leaves(self, room: Depth, frame: i64) -> Depth {
        room.plus(-self.held(frame)).through(self, -NO_CHAIN)
    }
}

impl Chains {
    pub fn of(program: &Program, frames: Vec<i64>) -> Self {
        let (graph, count) = (&program.graph, frames.len());
        let mut is_entry: Vec<bool> = (0..count).map(|id| !program.symbols[id].is_local).collect();
        for edge in graph.nodes().flat_map(|user| graph.uses(user)) {
            if !edge.is_call() && edge.to < count {
                is_entry[edge.to] = true;
            }
        }
        let calls =
            graph.only(|_, edge| edge.is_call() && matches!(edge.place, Place::Code { .. }));
        let mut components = calls.components();
        components.retain(|members| members[0] < count);
        let mut chains = Self {
            steps: (0..count).map(|id| steps(program, id)).collect(),
            depths: vec![Depth([NO_CHAIN; 4]); count],
            is_recursive: vec![false; count],
            components: Vec::new(),
            frames,
            is_entry,
        };
        components.iter().rev().for_each(|it| chains.settle(it));
        Self {
            components,
            ..chains
        }
    }

    /// The depth of a function that has this frame and makes these calls.
    pub fn depth(&self, frame: i64, steps: impl Iterator<Item = Step>) -> Depth {
        let each = steps.map(|step| {
            let below = step.callee.map_or(Depth([0; 4]), |id| self.depths[id]);
            below.plus(step.held(frame)).through(step, NO_CHAIN)
        });
        each.fold(Depth([frame, NO_CHAIN, frame, NO_CHAIN]), Depth::max)
    }

    /// A recursion counts as one turn through all its functions.
    fn settle(&mut self, members: &[Id]) {
        let is_inner =
            |step: &Step| (step.callee).is_some_and(|id| members.binary_search(&id).is_ok());
        let turn: i64 = members.iter().map(|&id| self.frames[id]).sum();
        let each = members.iter().map(|&id| {
            let outward = self.steps[id]
                .iter()
                .copied()
                .filter(|step| !is_inner(step));
            (self.depth(self.frames[id], outward)).plus(turn - self.frames[id])
        });
        let depth = each.reduce(Depth::max).expect("a component has a member");
        for &id in members {
            self.depths[id] = depth;
            self.is_recursive[id] = self.steps[id].iter().any(is_inner);
        }
    }
}

fn steps(program: &Program, id: Id) -> Vec<Step> {
    let (function, module) = (program.function(id), &program.module);
    let mut steps = Vec::new();
    for block in function.block_ids() {
        let insts = &function[block].insts;
        for (place, &call) in insts.iter().enumerate() {
            let call = &function[call];
            if call.call.is_none() || call.intrinsic().is_some() {
                continue;
            }
            let callee = call.callee().and_then(|name| module.index_of(name));
            let has = |word| callee.is_some_and(|id| program.function(id).has_attribute(word));
            steps.push(Step {
                callee,
                is_jump: call.flags.contains(Flags::TAIL)
                    && only_return(function, &insts[place + 1..]),
                panics: has("noreturn") && has("cold"),
            });
        }
    }
    steps
}

fn only_return(function: &Function, insts: &[InstId]) -> bool {
    let first = |insts: &[InstId]| {
        let mut insts = insts.iter().map(|&id| &function[id]);
        insts.find(|inst| inst.kind != Kind::Phi && inst.lifetime_marker().is_none())
    };
    let returns =
        |block: BlockId| first(&function[block].insts).is_some_and(|it| it.kind == Kind::Ret);
    first(insts).is_some_and(|next| match (next.kind, &next.blocks[..]) {
        (Kind::Br, &[only]) => returns(only),
        (kind, _) => kind == Kind::Ret,
    })
}
