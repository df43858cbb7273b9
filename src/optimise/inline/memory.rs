//! What trials have shown so far. It is kept by name, since ids last for only one round.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::estimate::Estimate;
use super::trial::Measurement;
use crate::ir::Text;

/// The share of an estimate's error that comes from what else is inlined into the same caller.
pub const INTERPLAY: f32 = 0.4;

#[derive(Default)]
pub struct Memory {
    /// Functions as they now are.
    pub functions: FxHashMap<Text, Measurement>,
    /// By caller and callee.
    pub effects: FxHashMap<(Text, Text), Effect>,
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
