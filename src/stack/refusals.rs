//! Finds the rewrites that must go, for the fewest bytes, so that no chain of calls gets too deep.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::model::Member;
use super::shape::{Shape, Site, Source};
use super::{Planner, member, members};
use crate::error::Result;
use crate::ir::{Function, Module, Text};
use crate::verify::stack::Excess;

/// One step of sharing.
pub(crate) struct Proposal<'a> {
    pub(crate) module: &'a Module,
    /// The new forms of functions, by index.
    pub(crate) changed: &'a [(usize, &'a Function)],
    /// The shared code that they call.
    pub(crate) added: &'a [&'a Function],
    /// The bytes that a changed function saves by calling the added one with this position.
    pub(crate) gains: BTreeMap<(usize, usize), f32>,
    /// By function: it stays in backtraces, so it does not jump to shared code that makes calls.
    pub(crate) keeps_frame: &'a dyn Fn(usize) -> bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Refusal {
    pub(crate) function: usize,
    /// The added function that it must not call. With none, it must not change at all.
    pub(crate) added: Option<usize>,
}

impl Refusal {
    pub(crate) fn covers(self, function: usize, added: usize) -> bool {
        self.function == function && self.added.is_none_or(|it| it == added)
    }
}

impl Planner<'_> {
    /// What is left after these may compile to other frames, so it has to be proposed again.
    pub(crate) fn refusals(&self, proposal: &Proposal<'_>) -> Result<BTreeSet<Refusal>> {
        let Proposal {
            module,
            changed,
            added,
            ..
        } = *proposal;
        let Some(limit) = self.plan.limit.filter(|_| !changed.is_empty()) else {
            return Ok(BTreeSet::new());
        };
        let unlisted: FxHashMap<Text, &Function> = added.iter().map(|it| (it.name, *it)).collect();
        let drafts: Vec<_> = changed
            .iter()
            .map(|it| it.1)
            .chain(added.iter().copied())
            .collect();
        let present = self.present_shapes(module)?;
        let shapes = self.shapes_of(module, &drafts, |name| unlisted.get(&name).copied())?;
        let (new, shared) = shapes.split_at(changed.len());

        let setting = self.setting(module, proposal.keeps_frame);
        let excesses = |members: &[Member<'_>]| {
            (self.plan.baseline).excesses(&setting.model(members), module.target, limit)
        };
        let mut all = members(module, &present);
        let first_added = all.len();
        all.extend(
            added
                .iter()
                .zip(shared)
                .map(|(it, shape)| member(it, Some(shape))),
        );
        for (&(index, _), shape) in changed.iter().zip(new) {
            all[index].shape = Some(shape);
        }
        let mut found = excesses(&all);
        if found.is_empty() {
            return Ok(BTreeSet::new());
        }
        let before = excesses(&members(module, &present));
        let changes = changed
            .iter()
            .zip(new)
            .filter_map(|(&(index, _), new)| Some((index, [present[index].as_deref()?, &**new])));
        let search = Search {
            proposal,
            changes: changes.collect(),
            shared: shared.iter().map(|it| it.frame).collect(),
            first_added,
        };
        let mut refusals = BTreeSet::new();
        loop {
            // What was too deep before may stay so.
            for excess in &mut found {
                let earlier = before.iter().filter(|it| it.is_same_as(excess));
                excess.bytes = excess
                    .bytes
                    .saturating_sub(earlier.map(|it| it.bytes).max().unwrap_or(0));
            }
            found.retain(|it| it.bytes > 0);
            if !search.refuse(&found, &mut refusals) {
                return Ok(refusals);
            }
            let guessed = search.guess(&refusals);
            let mut all = all.clone();
            for (index, shape) in &guessed {
                all[*index].shape = shape.as_ref().or(present[*index].as_deref());
            }
            found = excesses(&all);
        }
    }
}

struct Search<'s> {
    proposal: &'s Proposal<'s>,
    /// Each changed function before and after.
    changes: BTreeMap<usize, [&'s Shape; 2]>,
    /// The frames of the added functions.
    shared: Vec<u64>,
    /// The node of the first of them.
    first_added: usize,
}

impl Search<'_> {
    /// The added functions that a changed one may still call, and what each saves.
    fn uses(&self, function: usize, refusals: &BTreeSet<Refusal>) -> Vec<(usize, f32)> {
        let all = self.proposal.gains.range((function, 0)..(function + 1, 0));
        let is_refused = |added| refusals.contains(&Refusal { function, added });
        let left = all.filter(|it| !is_refused(None) && !is_refused(Some(it.0.1)));
        left.map(|(&(_, added), &gain)| (added, gain)).collect()
    }

    /// Adds to `refusals` until they should take back all of `found`. Returns whether it added any.
    fn refuse(&self, found: &[Excess], refusals: &mut BTreeSet<Refusal>) -> bool {
        // For each refusal: the bytes of flash that it costs, and those that it takes off each chain.
        let mut options: BTreeMap<Refusal, (f32, Vec<(usize, f32)>)> = BTreeMap::new();
        for (number, excess) in found.iter().enumerate() {
            for (&function, [old, new]) in excess
                .functions
                .iter()
                .filter_map(|it| self.changes.get_key_value(it))
            {
                let whole = Refusal {
                    function,
                    added: None,
                };
                let (uses, grown) = (
                    self.uses(function, refusals),
                    new.frame as f32 - old.frame as f32,
                );
                let mut offer = |refusal, cost: f32, bytes: f32| {
                    let option = options
                        .entry(refusal)
                        .or_insert((cost.max(1.0), Vec::new()));
                    // One that seems not to help is the last resort.
                    option.1.push((number, bytes.max(0.01)));
                };
                if self.is_undone(function, refusals) {
                    continue;
                }
                let mut most = 0.0f32;
                for &(added, gain) in uses.iter().filter(|it| self.is_on_chain(new, it.0, excess)) {
                    most = most.max(self.shared[added] as f32);
                    let bytes = self.shared[added] as f32 + grown.min(0.0);
                    offer(
                        Refusal {
                            function,
                            added: Some(added),
                        },
                        gain,
                        bytes,
                    );
                }
                offer(whole, uses.iter().map(|it| it.1).sum(), grown + most);
            }
        }
        let mut left: Vec<f32> = found.iter().map(|it| it.bytes as f32).collect();
        let count = refusals.len();
        loop {
            let worth = |(cost, effects): &(f32, Vec<(usize, f32)>)| {
                effects
                    .iter()
                    .map(|&(number, bytes)| bytes.min(left[number]))
                    .sum::<f32>()
                    / cost
            };
            let best = options.iter().map(|(refusal, it)| (worth(it), *refusal));
            let best = best
                .filter(|it| it.0 > 0.0)
                .max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, refusal)) = best else {
                return refusals.len() > count;
            };
            // One refusal may mend more than it seems to, so each chain gets one at a time.
            options[&refusal]
                .1
                .iter()
                .for_each(|&(number, _)| left[number] = 0.0);
            options.retain(|other, _| other.function != refusal.function);
            refusals.insert(refusal);
        }
    }

    fn is_undone(&self, function: usize, refusals: &BTreeSet<Refusal>) -> bool {
        let whole = Refusal {
            function,
            added: None,
        };
        let is_touched = refusals
            .range(whole..)
            .next()
            .is_some_and(|it| it.function == function);
        is_touched && self.uses(function, refusals).is_empty()
    }

    /// Whether the chain passes through this added function, or through what `caller` has it call.
    fn is_on_chain(&self, caller: &Shape, added: usize, excess: &Excess) -> bool {
        let is_passed = |source: &Source| match source {
            Source::Global(name) => (self.proposal.module.index_of(*name))
                .is_some_and(|it| excess.functions.contains(&it)),
            _ => false,
        };
        let mut sites = caller.calls.iter().filter(|it| self.calls(it, added));
        excess.functions.contains(&(self.first_added + added))
            || sites.any(|site| site.arguments.iter().flat_map(|it| &it.1).any(is_passed))
    }

    fn calls(&self, site: &Site, added: usize) -> bool {
        site.callees[..] == [Source::Global(self.proposal.added[added].name)]
    }

    /// The shapes of the functions that have lost some of their changes. One that has lost all has none.
    fn guess(&self, refusals: &BTreeSet<Refusal>) -> Vec<(usize, Option<Shape>)> {
        let functions: BTreeSet<usize> = refusals.iter().map(|it| it.function).collect();
        let shape = |function: usize| {
            let ([old, new], uses) = (self.changes[&function], self.uses(function, refusals));
            let kept =
                (new.calls.iter()).filter(|site| uses.iter().any(|it| self.calls(site, it.0)));
            (!uses.is_empty()).then(|| Shape {
                calls: kept.chain(&old.calls).cloned().collect(),
                names: old.names.clone(),
                exits: old.exits.clone(),
                frame: new.frame,
            })
        };
        functions.into_iter().map(|it| (it, shape(it))).collect()
    }
}
