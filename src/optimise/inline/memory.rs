//! What trials have shown so far. It is kept by name, since ids last for only one round.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::depth::Chains;
use super::estimate::Estimate;
use super::program::Program;
use super::trial::{self, Measurement};
use crate::cache::Cache;
use crate::error::Result;
use crate::ir::{InliningTrial, Text};
use crate::llvm::TargetSettings;

/// The share of an estimate's error that comes from what else is inlined into the same caller.
pub const INTERPLAY: f32 = 0.4;

#[derive(Default)]
pub struct Memory {
    pub cache: Cache,
    /// Functions as they now are.
    pub functions: FxHashMap<Text, Measurement>,
    /// By caller and callee.
    pub effects: FxHashMap<(Text, Text), Effect>,
    /// The edges that would deepen the stack, likewise.
    pub too_deep: FxHashSet<(Text, Text)>,
}

/// What inlining an edge is believed to do to its caller.
pub struct Effect {
    pub sites: usize,
    pub belief: Estimate,
    /// The mentions gained and lost, once the edge has had a trial of its own.
    pub mentions: Option<Vec<(Text, i32)>>,
    /// The caller has changed since.
    pub is_stale: bool,
}

impl Memory {
    pub fn new(cache: &Cache) -> Self {
        Self {
            cache: cache.clone(),
            ..Self::default()
        }
    }

    /// Compiles each function that is not known yet, since every frame bears on the stack.
    pub fn measure_all(&mut self, program: &Program, target: &TargetSettings) -> Result<Chains> {
        let functions = &program.module.functions;
        // The body of a naked function is all assembly.
        let is_unknown = |&id: &usize| {
            functions[id].has_body()
                && !functions[id].has_attribute("naked")
                && !program
                    .module
                    .with_block_addresses
                    .contains(&functions[id].name)
                && !self.functions.contains_key(&functions[id].name)
        };
        let unknown = (0..functions.len()).filter(is_unknown);
        let as_it_is = |function| InliningTrial {
            function,
            inlined: Vec::new(),
        };
        let trials: Vec<_> = unknown.map(as_it_is).collect();
        let results = trial::measure(&program.module, target, &self.cache, &trials)?;
        let names = trials.iter().map(|it| program.name(it.function));
        self.functions.extend(names.zip(results));
        let frames =
            (functions.iter()).map(|it| self.functions.get(&it.name).map_or(0, |it| it.frame));
        Ok(Chains::of(program, frames.collect()))
    }

    /// Notes which functions have changed, with their new measurements where those are known.
    pub fn update(&mut self, changed: FxHashMap<Text, Option<Measurement>>) {
        self.effects.retain(|(caller, callee), effect| {
            effect.is_stale |= changed.contains_key(caller);
            !changed.contains_key(callee)
        });
        for (name, measurement) in changed {
            match measurement {
                Some(measurement) => self.functions.insert(name, measurement),
                None => self.functions.remove(&name),
            };
        }
    }
}

/// The mentions that a function gains from `before` to `after`, or loses if negative.
pub fn difference(before: &Measurement, after: &Measurement) -> IndexMap<Text, i32> {
    let mut mentions = IndexMap::new();
    for (measurement, sign) in [(before, -1), (after, 1)] {
        for &name in &measurement.mentions {
            *mentions.entry(name).or_default() += sign;
        }
    }
    mentions
}
