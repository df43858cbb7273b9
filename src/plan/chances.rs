//! How likely each block of a function is to run.

use rayon::prelude::*;

use crate::snapshot::{Cfg, Function, Inst, Kind, Module, has_word};

const LEAST_CHANCE: f32 = 1e-4;

/// Knows which of a module's calls mark a path as cold.
pub struct Chances<'m> {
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

impl<'m> Chances<'m> {
    pub fn of(module: &'m Module) -> Self {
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

    /// The chance that one call of the function runs each block. It is zero on a cold path.
    pub fn in_function(&self, function: &Function, cfg: &Cfg) -> Vec<f32> {
        let fates = self.fates(function, cfg).into_iter();
        let doomed: Vec<bool> = fates.map(|fate| fate >= Fate::Cold).collect();
        let depths = cfg.loop_depths();
        let mut share = vec![0.0f32; function.blocks.len()];
        share[0] = 1.0;
        for &block in &cfg.order {
            if share[block.index()] == 0.0 {
                continue;
            }
            share[block.index()] = share[block.index()].max(LEAST_CHANCE);
            let last = &function[*function[block]
                .insts
                .last()
                .expect("a block has a terminator")];
            let given = self
                .module
                .branch_weights(last.metadata)
                .filter(|weights| weights.len() == last.blocks.len());
            let heaviest = given.iter().flatten().copied().max().unwrap_or(0);
            let has_choice =
                last.kind != Kind::Invoke && last.blocks.iter().any(|next| !doomed[next.index()]);
            let weight = |edge: usize| {
                let next = last.blocks[edge];
                let is_pad = last.kind == Kind::Invoke && edge == 1;
                let unlikely = given
                    .as_ref()
                    .is_some_and(|weights| weights[edge] * 1000 <= heaviest);
                if is_pad || unlikely || (has_choice && doomed[next.index()]) {
                    0.0
                } else {
                    given.as_ref().map_or(1.0, |weights| weights[edge] as f32)
                }
            };
            let total: f32 = (0..last.blocks.len()).map(weight).sum();
            for (edge, next) in last.blocks.iter().enumerate() {
                if cfg.rank[next.index()] > cfg.rank[block.index()] && weight(edge) > 0.0 {
                    // Leaving a loop is certain in the end, and staying in it is likely.
                    let changes_loop = last
                        .blocks
                        .iter()
                        .any(|other| depths[other.index()] < depths[block.index()]);
                    let part = if changes_loop {
                        1.0
                    } else {
                        weight(edge) / total
                    };
                    share[next.index()] =
                        (share[next.index()] + share[block.index()] * part).min(1.0);
                }
            }
        }
        share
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
        let Some(call) = inst.call.as_ref() else {
            return if inst.opcode == "resume" {
                Fate::Fails
            } else {
                after
            };
        };
        let callee = inst.callee().and_then(|name| self.module.index_of(name));
        let has = |word| {
            has_word(call.attributes, word)
                || callee.is_some_and(|callee| self.module.functions[callee].has_attribute(word))
        };
        if after == Fate::Fails || (has("cold") && has("noreturn")) {
            Fate::Fails
        } else if has("cold") && callee.is_some_and(|callee| self.is_doubted[callee]) {
            Fate::ColdInTheEnd
        } else if has("cold") {
            Fate::Cold
        } else if inst.intrinsic().is_some() {
            after
        } else {
            after.min(Fate::ColdInTheEnd)
        }
    }
}
