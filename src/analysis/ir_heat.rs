//! Reads from IR how each function runs, for the model of heat.

use std::hash::BuildHasher;

use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::heat::{Branch, Branches, Heat, Pace, Program, Run, UNSEEN};
use super::pointers::{PointerCall, Pointers, Signature};
use crate::graph::{CallGraph, Edge, Place};
use crate::ir::{Block, BlockId, Cfg, Function, Inst, Kind, Module, Text, has_word, text};
use crate::names::{formats, is_on_way_to_panic};

/// Knows which of a module's calls mark a path as cold.
struct Chances<'m> {
    module: &'m Module,
    /// By function: it is marked `cold`, and may owe that only to how it ends. LLVM marks each
    /// function that makes a cold call on every path, even after the program's main work.
    is_doubted: Vec<bool>,
}

/// What becomes of every path from the start of a block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Open,
    /// It makes a cold call that returns, but may make other calls first.
    ColdInTheEnd,
    /// The next call that it makes is cold.
    Cold,
    /// It panics or unwinds.
    Fails,
}

impl Heat {
    /// `graph` is the module's.
    pub fn of(module: &Module, graph: &CallGraph) -> Self {
        let chances = Chances::of(module);
        let run = |global: usize| {
            let function = module.functions.get(global).filter(|it| it.has_body());
            function.map(|function| chances.run(function))
        };
        let is_root = |&global: &usize| {
            !module.is_local(global) || module.named_outside.contains(&module.name_of(global))
        };
        let is_panic = |function: &Function| {
            let is_unseen = !function.has_body()
                && function.has_attribute("noreturn")
                && function.has_attribute("cold");
            is_unseen || is_on_way_to_panic(function.symbol())
        };
        let is_panic: Vec<bool> = module.functions.par_iter().map(is_panic).collect();
        // A function that panics on every path may do the program's work first.
        let pace_of_use = |user: usize, edge: &Edge| {
            let Place::Code { step, .. } = edge.place else {
                return Pace::Often;
            };
            let callee = module.functions[user].insts[step].callee();
            match callee.and_then(|name| module.index_of(name)) {
                Some(callee) if is_panic[callee] => Pace::Never,
                _ => Pace::Often,
            }
        };
        let program = Program {
            graph,
            runs: module.globals().into_par_iter().map(run).collect(),
            roots: module.globals().filter(is_root).collect(),
            main: module.index_of(text("@main")),
            pointers: pointers(module),
            pace_of_use,
        };
        program.heat(module.target.costs().time)
    }
}

fn pointers(module: &Module) -> Pointers {
    fn signature(result: Text, parameters: impl Iterator<Item = Text>) -> Signature {
        FxBuildHasher.hash_one((result, Vec::from_iter(parameters)))
    }
    let mut pointers = Pointers::default();
    for (caller, function) in module.functions.iter().enumerate() {
        let header = &function.header;
        let parameters = header.params.iter().map(|param| param.ty);
        (pointers.signatures).push(signature(header.result.ty, parameters));
        for block in function.block_ids() {
            let insts = function[block].insts.iter().map(|&id| &function[id]);
            let calls = insts.filter(|inst| {
                inst.call.is_some() && inst.callee().is_none() && !formats(function.symbol())
            });
            pointers.calls.extend(calls.map(|call| PointerCall {
                caller,
                block: block.index(),
                signature: signature(call.ty, call.arguments().iter().map(|it| it.ty)),
            }));
        }
    }
    pointers
}

impl<'m> Chances<'m> {
    fn of(module: &'m Module) -> Self {
        let trusting = Self {
            module,
            is_doubted: vec![false; module.functions.len()],
        };
        let is_doubted = |function: &Function| {
            function.has_body()
                && function.has_attribute("cold")
                && trusting.fates(function, &Cfg::of(function))[0] == Fate::ColdInTheEnd
        };
        Self {
            module,
            is_doubted: module.functions.par_iter().map(is_doubted).collect(),
        }
    }

    fn run(&self, function: &Function) -> Run {
        let cfg = Cfg::of(function);
        let fates = self.fates(function, &cfg);
        let work = |block: &Block| block.insts.iter().map(|&id| self.work(&function[id])).sum();
        Run::new(
            &cfg,
            |block| self.branches(function, block, &fates),
            function.blocks.iter().map(work).collect(),
            function.has_attribute("optsize"),
        )
    }

    fn work(&self, inst: &Inst) -> f32 {
        let callee = inst.callee().and_then(|name| self.module.function(name));
        if inst.lifetime_marker().is_some() {
            0.0
        } else if inst.call.is_some() && !inst.is_pure() && !callee.is_some_and(Function::has_body)
        {
            UNSEEN
        } else {
            1.0
        }
    }

    fn branches(&self, function: &Function, block: BlockId, fates: &[Fate]) -> Branches {
        let last = &function[*function[block]
            .insts
            .last()
            .expect("a block has a terminator")];
        let given = (self.module.branch_weights(last.metadata))
            .filter(|weights| weights.len() == last.blocks.len());
        let heaviest = given.iter().flatten().copied().max().unwrap_or(0);
        let fate = |next: &BlockId| fates[next.index()];
        let best = last.blocks.iter().map(fate).min().unwrap_or(Fate::Open);
        let branch = |(edge, next): (usize, &BlockId)| {
            let weight = given.as_ref().map(|weights| weights[edge]);
            let pace = match last.kind {
                Kind::Invoke if edge == 0 => Pace::Often,
                Kind::Invoke => Pace::Never,
                _ if fate(next) == Fate::Fails && best < Fate::Fails => Pace::Doomed,
                _ if fate(next) == Fate::Cold && best < Fate::Cold => Pace::Seldom,
                _ if weight.is_some_and(|weight| weight * 1000 <= heaviest) => Pace::Seldom,
                _ => Pace::Often,
            };
            Branch {
                to: next.index(),
                pace,
                weight: weight.map_or(1.0, |weight| weight as f32),
            }
        };
        last.blocks.iter().enumerate().map(branch).collect()
    }

    fn panics(&self, inst: &Inst) -> bool {
        self.has(inst, "cold") && self.has(inst, "noreturn")
    }

    /// Whether a call or its callee has this attribute.
    fn has(&self, inst: &Inst, attribute: &str) -> bool {
        let callee = inst.callee().and_then(|name| self.module.function(name));
        inst.call
            .as_ref()
            .is_some_and(|call| has_word(call.attributes, attribute))
            || callee.is_some_and(|callee| callee.has_attribute(attribute))
    }

    fn fates(&self, function: &Function, cfg: &Cfg) -> Vec<Fate> {
        let mut fates = vec![Fate::Open; function.blocks.len()];
        for &block in cfg.order.iter().rev() {
            let next = function.successors(block).iter();
            let after = next.map(|next| fates[next.index()]).min();
            let insts = function[block].insts.iter().rev();
            fates[block.index()] = insts.fold(after.unwrap_or(Fate::Open), |after, &id| {
                self.fate_before(&function[id], after)
            });
        }
        fates
    }

    fn fate_before(&self, inst: &Inst, after: Fate) -> Fate {
        if inst.call.is_none() {
            return if inst.opcode == "resume" {
                Fate::Fails
            } else {
                after
            };
        }
        let callee = inst.callee().and_then(|name| self.module.index_of(name));
        let is_cold = self.has(inst, "cold");
        if after == Fate::Fails || self.panics(inst) {
            Fate::Fails
        } else if is_cold && callee.is_some_and(|callee| self.is_doubted[callee]) {
            Fate::ColdInTheEnd
        } else if is_cold {
            Fate::Cold
        } else if inst.intrinsic().is_some() {
            after
        } else {
            after.min(Fate::ColdInTheEnd)
        }
    }
}
