//! Repeated regions: a walk down the trie of all suffixes, which is never built.
//!
//! A value or block is keyed by the distance to its previous mention within the region, so two
//! regions get equal keys exactly when their names map one to one. The walk splits a set of places
//! by their next key, and its cost is the total length of all matches.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::legal::hash;
use super::view::{Mention, View, Views};
use crate::ir::Kind;

/// The most labels and instructions in a region.
const LONGEST: u32 = 400;

/// Where one copy of a repeated region starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Occurrence {
    pub function: u32,
    /// A position in the function's [`View`].
    pub start: u32,
}

impl Occurrence {
    pub fn view(self, views: &Views) -> &View {
        views[self.function as usize]
            .as_ref()
            .expect("sites are found in views")
    }
}

/// What may differ between the sites. A loose search finds large groups with many arguments, a
/// strict one the cheaper groups inside them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Exact,
    DataDiffers,
    NumbersDiffer,
    AllDiffers,
}

impl Likeness {
    pub const ALL: [Self; 4] = [
        Self::Exact,
        Self::DataDiffers,
        Self::NumbersDiffer,
        Self::AllDiffers,
    ];
}

/// Calls `judge` with each set of sites that match, without overlap, for each of a range of lengths.
pub fn repeats<T: Send>(
    views: &Views,
    likeness: Likeness,
    may_start: impl Fn(Occurrence) -> bool + Sync,
    judge: impl Fn(&[Occurrence], RangeInclusive<u32>) -> Option<T> + Sync,
) -> Vec<T> {
    let mut sites = Vec::new();
    for (view, function) in views.iter().zip(0..) {
        let Some(view) = view else { continue };
        let starts = (0..view.items.len() as u32)
            .filter(|&at| view.inst(at).is_some_and(|inst| inst.kind != Kind::Phi));
        sites.extend(
            starts
                .map(|start| Occurrence { function, start })
                .filter(|&site| may_start(site)),
        );
    }
    let search = Search { views, likeness };
    let seeds: Vec<_> = search
        .split(&sites, 0)
        .into_par_iter()
        .flat_map_iter(|sites| search.split(&sites, 1))
        .collect();
    seeds
        .into_par_iter()
        .flat_map_iter(|sites| search.grow(sites, &judge))
        .collect()
}

struct Search<'a> {
    views: &'a Views,
    likeness: Likeness,
}

impl Search<'_> {
    /// Follows sites that match for two items as far as they go.
    fn grow<T>(
        &self,
        sites: Vec<Occurrence>,
        judge: impl Fn(&[Occurrence], RangeInclusive<u32>) -> Option<T>,
    ) -> Vec<T> {
        let mut found = Vec::new();
        let mut pending = vec![(sites, 2)];
        while let Some((mut sites, shortest)) = pending.pop() {
            drop_overlaps(&mut sites, shortest);
            let (count, mut length) = (sites.len(), shortest);
            if count < 2 {
                continue;
            }
            while length < LONGEST {
                let mut parts = self.split(&sites, length);
                parts
                    .iter_mut()
                    .for_each(|part| drop_overlaps(part, length + 1));
                // A set that loses only a few sites is judged once, which keeps the work near linear.
                let nearly_all = parts.iter().position(|part| part.len() * 10 >= count * 9);
                let kept = nearly_all.map(|index| parts.swap_remove(index));
                pending.extend(parts.into_iter().map(|part| (part, length + 1)));
                let Some(kept) = kept else { break };
                (sites, length) = (kept, length + 1);
            }
            found.extend(judge(&sites, shortest..=length));
        }
        found
    }

    /// The sets of two or more sites that agree on the item at `index`.
    fn split(&self, sites: &[Occurrence], index: u32) -> Vec<Vec<Occurrence>> {
        let mut keyed: Vec<_> = sites
            .iter()
            .filter_map(|&site| Some((self.key(site, index)?, site)))
            .collect();
        keyed.sort_unstable();
        let runs = keyed
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|run| run.len() > 1);
        runs.map(|run| run.iter().map(|&(_, site)| site).collect())
            .collect()
    }

    fn key(&self, site: Occurrence, index: u32) -> Option<u64> {
        crate::work::step();
        let view = site.view(self.views);
        let position = site.start + index;
        let item = view.items.get(position as usize)?;
        let mut key = item.shape?;
        if item.inst.is_none() {
            let entered_from_before = |&from| view.terminator_position(from) < site.start;
            if view.cfg.predecessors[item.block.index()]
                .iter()
                .any(entered_from_before)
            {
                return None;
            }
        }
        let first_mention = view.items[site.start as usize].mentions.start;
        for (at, mention) in view.mentions_at(position) {
            let part = match *mention {
                Mention::Name {
                    previous: Some(previous),
                    step,
                } if previous >= first_mention => hash((
                    at - previous,
                    if self.likeness < Likeness::AllDiffers {
                        step
                    } else {
                        0
                    },
                )),
                Mention::Data(value) if self.likeness < Likeness::DataDiffers => value,
                Mention::Number(value) if self.likeness < Likeness::NumbersDiffer => value,
                Mention::Callee(value) if self.likeness < Likeness::AllDiffers => value,
                _ => 0,
            };
            key = hash((key, part));
        }
        Some(key)
    }
}

fn drop_overlaps(sites: &mut Vec<Occurrence>, length: u32) {
    sites.dedup_by(|later, earlier| {
        later.function == earlier.function && later.start < earlier.start + length
    });
}
