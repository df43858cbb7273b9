//! One round: what is believed of each edge, and which edges are chosen on those beliefs.

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::choose::{Choice, Item, Tally};
use super::cycles::Cycles;
use super::depth::Chains;
use super::estimate::{Estimate, estimate};
use super::memory::{Effect, INTERPLAY, Memory, difference};
use super::program::{Edge, Id, Program};
use super::room::Limits;
use super::trial::Measurement;
use crate::analysis::CostModel;
use crate::ir::Text;

/// The share of its error that an edge must overcome to be inlined without a trial.
const CAUTION: f32 = 0.2;
/// The bytes given to be rid of a call, so that a tie goes to the faster code.
const WORTH_OF_A_CALL: f32 = 0.5;
/// More bytes than any edge saves.
const PROHIBITIVE: f32 = 1e7;

/// Some edges of one caller, by their places in [`Round::edges`], in order.
pub type Set = Vec<usize>;

pub struct Round<'a> {
    pub program: &'a Program,
    pub memory: &'a mut Memory,
    pub edges: Vec<Edge>,
    pub chains: Chains,
    pub limits: &'a Limits,
    cycles: Cycles,
    estimates: Vec<Estimate>,
    /// This round's trials.
    pub measured: FxHashMap<Set, Measurement>,
}

impl<'a> Round<'a> {
    pub fn new(
        program: &'a Program,
        memory: &'a mut Memory,
        chains: Chains,
        limits: &'a Limits,
    ) -> Self {
        let cost = CostModel::new(&program.module);
        let edges = program.edges();
        Self {
            estimates: (edges.par_iter())
                .map(|edge| estimate(program, &cost, edge))
                .collect(),
            chains,
            limits,
            cycles: Cycles::of(program),
            measured: FxHashMap::default(),
            program,
            memory,
            edges,
        }
    }

    /// For each caller, the edges that seem best if their effects add up.
    pub fn propose(&self) -> Vec<Set> {
        let (items, choices) = (self.items(), self.choices(CAUTION));
        let tally = Tally::solve(&items, &choices, false);
        let mut sets: IndexMap<Id, Set> = IndexMap::new();
        for (index, edge) in self.edges.iter().enumerate() {
            if tally.taken[index] && tally.is_live(edge.caller) {
                sets.entry(edge.caller).or_default().push(index);
            }
        }
        sets.into_values().collect()
    }

    /// Those of the proposed sets that pay, each by its own trial if it has had one.
    pub fn confirm(&self, sets: Vec<Set>) -> Vec<Set> {
        let (items, singles) = (self.items(), self.choices(CAUTION));
        let choice = |set: &Set| {
            let parts = || set.iter().map(|&index| &singles[index]);
            let mut choice = Choice {
                caller: self.caller(set),
                callees: parts().flat_map(|part| &part.callees).copied().collect(),
                growth: parts().map(|part| part.growth).sum(),
                mentions: parts().flat_map(|part| &part.mentions).copied().collect(),
            };
            if let Some(after) = self.measured.get(set) {
                let (growth, mentions) = self.change(set, after);
                let sites: usize = set.iter().map(|&index| self.edges[index].sites.len()).sum();
                choice.growth = growth - WORTH_OF_A_CALL * sites as f32;
                choice.mentions = self.by_id(&mentions);
            }
            self.cycles.correct(choice)
        };
        let choices: Vec<_> = sets.iter().map(choice).collect();
        let tally = Tally::solve(&items, &choices, true);
        let kept = sets.into_iter().zip(tally.taken);
        kept.filter_map(|(set, taken)| taken.then_some(set))
            .collect()
    }

    /// Learns from a trial. Its surprise is shared among its edges by how uncertain each was.
    pub fn record(&mut self, set: Set, after: Measurement) {
        let (growth, mentions) = self.change(&set, &after);
        let beliefs: Vec<_> = set.iter().map(|&index| self.belief(index)).collect();
        let surprise = growth - beliefs.iter().map(|belief| belief.growth).sum::<f32>();
        let variance = |place: usize| {
            let interplay = INTERPLAY * self.estimates[set[place]].error;
            beliefs[place].error.max(interplay).powi(2)
        };
        let variances: Vec<_> = (0..set.len()).map(variance).collect();
        let total: f32 = variances.iter().sum();
        for ((&index, belief), variance) in set.iter().zip(&beliefs).zip(variances) {
            let (edge, share) = (&self.edges[index], variance / total);
            let effect = Effect {
                sites: edge.sites.len(),
                belief: Estimate {
                    growth: belief.growth + surprise * share,
                    error: belief.error * (1.0 - share).max(0.0).sqrt(),
                },
                mentions: match set.len() {
                    1 => Some(mentions.clone()),
                    _ => self.effect(edge).and_then(|effect| effect.mentions.clone()),
                },
                is_stale: false,
            };
            self.memory.effects.insert(self.names(edge), effect);
        }
        self.measured.insert(set, after);
    }

    pub fn caller(&self, set: &Set) -> Id {
        self.edges[set[0]].caller
    }

    pub fn belief(&self, index: usize) -> Estimate {
        let estimate = self.estimates[index];
        match self.effect(&self.edges[index]) {
            Some(effect) if effect.is_stale => Estimate {
                error: effect.belief.error.max(INTERPLAY * estimate.error),
                ..effect.belief
            },
            Some(effect) => effect.belief,
            None => estimate,
        }
    }

    pub fn items(&self) -> Vec<Item<'_>> {
        let symbols = self.program.symbols.iter().enumerate();
        symbols
            .map(|(id, symbol)| Item {
                bytes: match self.memory.functions.get(&symbol.name) {
                    Some(measurement) => measurement.bytes,
                    None => symbol.data_bytes,
                },
                is_root: !symbol.is_local,
                mentions: &self.cycles.mentions[id],
            })
            .collect()
    }

    /// One for each edge. `caution` is the share of its error that is added to its growth.
    pub fn choices(&self, caution: f32) -> Vec<Choice> {
        let choice = |(index, edge): (usize, &Edge)| {
            let Estimate { growth, error } = self.belief(index);
            let sites = edge.sites.len() as i32;
            let mentions = match self
                .effect(edge)
                .and_then(|effect| effect.mentions.as_ref())
            {
                Some(mentions) => self.by_id(mentions),
                None => {
                    let copied = self.program.symbols[edge.callee].mentions.iter();
                    let copied = copied.map(|&id| (id, sites));
                    std::iter::once((edge.callee, -sites))
                        .chain(copied)
                        .collect()
                }
            };
            let is_too_deep = self.memory.too_deep.contains(&self.names(edge));
            let growth = if is_too_deep { PROHIBITIVE } else { growth };
            self.cycles.correct(Choice {
                caller: edge.caller,
                callees: vec![edge.callee],
                growth: growth + caution * error - WORTH_OF_A_CALL * sites as f32,
                mentions,
            })
        };
        self.edges.iter().enumerate().map(choice).collect()
    }

    /// The growth of the set's caller in a trial, and the mentions that it gained and lost.
    fn change(&self, set: &Set, after: &Measurement) -> (f32, Vec<(Text, i32)>) {
        let before = &self.memory.functions[&self.program.name(self.caller(set))];
        let mut mentions = difference(before, after);
        // Simplifying can merge calls, and then the trial had fewer to lose than the program has.
        for edge in set.iter().map(|&index| &self.edges[index]) {
            let callee = self.program.name(edge.callee);
            let left = after
                .mentions
                .iter()
                .filter(|&&name| name == callee)
                .count();
            let had = self.program.symbols[edge.caller].mentions.iter();
            let had = had.filter(|&&id| id == edge.callee).count();
            mentions.insert(callee, left as i32 - had as i32);
        }
        let mentions = mentions.into_iter().filter(|&(_, by)| by != 0);
        (after.bytes - before.bytes, mentions.collect())
    }

    fn by_id(&self, mentions: &[(Text, i32)]) -> Vec<(Id, i32)> {
        let known = mentions
            .iter()
            .filter_map(|&(name, by)| Some((self.program.id(name)?, by)));
        known.collect()
    }

    pub fn names(&self, edge: &Edge) -> (Text, Text) {
        (
            self.program.name(edge.caller),
            self.program.name(edge.callee),
        )
    }

    fn effect(&self, edge: &Edge) -> Option<&Effect> {
        let effect = self.memory.effects.get(&self.names(edge));
        effect.filter(|effect| effect.sites == edge.sites.len())
    }
}
