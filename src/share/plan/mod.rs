//! Decides what is legal, what pays, and which of overlapping candidates wins. A plan is data.

mod align;
mod choose;
mod columns;
mod estimate;
mod exits;
mod group;
mod interface;
mod merge;
mod missed;
mod pairing;
mod slots;
mod uses;

use rayon::prelude::*;

pub use align::{Alignment, choose_alignments};
pub use choose::{Refused, choose_regions};
pub use columns::{Source, index_type};
pub use exits::{Exit, ResultUse};
pub use group::Group;
pub use merge::{Merge, choose_merges};
pub use missed::{Missed, missed};
pub use pairing::Pair;
pub use slots::Lifetimes;
pub use uses::Uses;

use super::find::{Arrangement, Occurrence, View, Views, legal};
use crate::analysis::{CostModel, Heat};
use crate::graph::CallGraph;
use crate::ir::{Function, Module};
use crate::target::TimePrices;

/// How sharing is judged.
#[derive(Clone, Copy)]
pub struct Policy {
    pub cost: CostModel,
    pub time: TimePrices,
    /// The profile asks for speed, so only cold code is shared.
    pub cold_only: bool,
    /// Share whatever is legal.
    pub everything: bool,
}

/// What one round of planning knows about the module.
pub struct Survey<'a> {
    pub module: &'a Module,
    pub policy: Policy,
    pub views: Views,
    pub heat: Heat,
    /// By function: only its cold code is shared.
    asks_for_speed: Vec<bool>,
    /// The estimated bytes of each item of each view.
    bytes: Vec<Vec<f32>>,
    /// Whether each function calls nothing, and so has no need yet to save its return address.
    leaves: Vec<bool>,
    lifetimes: Vec<Lifetimes>,
}

impl<'a> Survey<'a> {
    pub fn new(module: &'a Module, policy: Policy, arrangement: Arrangement) -> Self {
        let graph = CallGraph::of(module);
        let views: Views = (module.functions.par_iter().zip(legal::changeable(module)))
            .map(|(function, changeable)| {
                changeable.then(|| View::new(module, function, arrangement))
            })
            .collect();
        let item_bytes = |view: &View| {
            let insts = (0..view.items.len() as u32).map(|position| view.inst(position));
            insts
                .map(|inst| inst.map_or(0.0, |inst| policy.cost.inst(&view.function, inst)))
                .collect()
        };
        // A crate that is built for speed stays so in a program that is built for size.
        let is_small = |function: &Function| function.has_attribute("optsize");
        let is_mixed = !policy.everything && module.functions.iter().any(is_small);
        let asks_for_speed = |function| policy.cold_only || is_mixed && !is_small(function);
        Self {
            asks_for_speed: module.functions.iter().map(asks_for_speed).collect(),
            module,
            policy,
            heat: Heat::of(module, &graph),
            bytes: views
                .par_iter()
                .map(|view| view.as_ref().map(item_bytes).unwrap_or_default())
                .collect(),
            leaves: module
                .functions
                .par_iter()
                .map(|f| !f.live_insts().any(|inst| policy.cost.makes_call(inst)))
                .collect(),
            lifetimes: views
                .par_iter()
                .map(|view| view.as_ref().map(Lifetimes::of).unwrap_or_default())
                .collect(),
            views,
        }
    }

    /// Whether a site may not be shared, however much that would save.
    pub fn must_stay_fast(&self, site: Occurrence) -> bool {
        self.asks_for_speed[site.function as usize] && self.site_heat(site) > 0.0
    }

    pub fn view(&self, function: usize) -> &View {
        self.views[function]
            .as_ref()
            .expect("only functions with views are planned")
    }

    pub fn lifetimes(&self, function: usize) -> &Lifetimes {
        &self.lifetimes[function]
    }
}
