//! Chooses among overlapping candidates, the greatest gain first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::estimate::{Candidate, estimate};
use super::{Group, Survey};
use crate::ir::InstId;
use crate::share::find::{self, Likeness, Occurrence};

/// Regions that were tried and undone: a function, the first instruction, and the length.
pub type Refused = FxHashSet<(u32, InstId, u32)>;

pub fn choose_regions(survey: &Survey, refused: &Refused) -> Vec<Group> {
    let policy = survey.policy;
    let may_start = |site: Occurrence| !survey.must_stay_fast(site);
    let search = |likeness| {
        find::repeats(&survey.views, likeness, may_start, |sites, lengths| {
            estimate(survey, sites, lengths)
        })
    };
    let mut candidates: Vec<Candidate> = Likeness::ALL.into_iter().flat_map(search).collect();
    // The order of the search follows hashes. This one does not, and puts duplicates side by side.
    candidates.sort_by(|a, b| (&a.sites, a.length).cmp(&(&b.sites, b.length)));
    candidates.dedup_by(|a, b| a.length == b.length && a.sites == b.sites);

    let rank = |gain: f32, candidate: &Candidate| {
        if policy.everything {
            i64::from(candidate.length) * candidate.sites.len() as i64
        } else {
            (gain * 16.0) as i64
        }
    };
    let mut queue: BinaryHeap<_> = candidates
        .iter()
        .zip(0..)
        .map(|(c, index)| (rank(c.gain(), c), Reverse(index)))
        .collect();
    let mut taken: Vec<Vec<bool>> = survey
        .bytes
        .iter()
        .map(|items| vec![false; items.len()])
        .collect();
    let mut groups = Vec::new();
    while let Some((queued, Reverse(index))) = queue.pop() {
        let candidate: &mut Candidate = &mut candidates[index];
        let (length, count) = (candidate.length, candidate.sites.len());
        let span = |site: &Occurrence| site.start as usize..(site.start + length) as usize;
        candidate.sites.retain(|site| {
            !taken[site.function as usize][span(site)].contains(&true)
                && !refused.contains(&survey.identity(*site, length))
        });
        if candidate.sites.len() < 2 || (candidate.gain() <= 0.0 && !policy.everything) {
            continue;
        }
        if candidate.sites.len() < count && rank(candidate.gain(), candidate) < queued {
            queue.push((rank(candidate.gain(), candidate), Reverse(index)));
            continue;
        }
        let Some(group) = plan_paying(survey, &candidate.sites, length) else {
            continue;
        };
        let exact = rank(group.gain(), candidate);
        if queue
            .peek()
            .is_some_and(|&(next, _)| exact < next.min(queued))
        {
            queue.push((exact, Reverse(index)));
            continue;
        }
        group
            .sites
            .iter()
            .for_each(|site| taken[site.function as usize][span(site)].fill(true));
        groups.push(group);
    }
    groups
}

/// A site that does not pay leaves its group, which may take a parameter or an output with it.
fn plan_paying(survey: &Survey, sites: &[Occurrence], length: u32) -> Option<Group> {
    let mut group = Group::plan(survey, sites, length)?;
    if survey.policy.everything {
        return Some(group);
    }
    while group.site_gains.iter().any(|&gain| gain <= 0.0) {
        let paying: Vec<Occurrence> = group
            .sites
            .iter()
            .zip(&group.site_gains)
            .filter(|(_, gain)| **gain > 0.0)
            .map(|(site, _)| *site)
            .collect();
        group = (paying.len() > 1).then(|| Group::plan(survey, &paying, length))??;
    }
    (group.gain() > 0.0).then_some(group)
}

impl Survey<'_> {
    /// Names a region in a way that outlasts the round.
    pub fn identity(&self, site: Occurrence, length: u32) -> (u32, InstId, u32) {
        let first = site.view(&self.views).items[site.start as usize].inst;
        (
            site.function,
            first.expect("a region starts with an instruction"),
            length,
        )
    }
}
