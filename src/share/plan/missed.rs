//! The largest repeats that a round leaves as they are, and why.

use rayon::prelude::*;

use super::group::Region;
use super::{Group, Refused, Survey};
use crate::records::Reason;
use crate::share::find::{self, Likeness, Occurrence};

/// Shorter repeats are everywhere, and no author could act on them.
const FEWEST_BYTES: f32 = 32.0;
const MOST_REPEATS: usize = 100;
/// A region cannot end just anywhere, so this many lengths are tried.
const LENGTHS_TRIED: usize = 6;

pub struct Missed {
    pub sites: Vec<Occurrence>,
    pub length: u32,
    /// The estimated bytes of all copies but one.
    pub bytes: f32,
    pub reason: Reason,
}

/// The repeats that overlap neither each other nor a `chosen` group, the largest first.
pub fn missed(survey: &Survey, chosen: &[Group], refused: &Refused) -> Vec<Missed> {
    let span = |site: Occurrence, length: u32| site.start as usize..(site.start + length) as usize;
    let body = |site: Occurrence, length| -> f32 {
        survey.bytes[site.function as usize][span(site, length)]
            .iter()
            .sum()
    };
    let spare = |sites: &[Occurrence], length| body(sites[0], length) * (sites.len() - 1) as f32;
    let mut all = find::repeats(
        &survey.views,
        Likeness::AllDiffers,
        |_| true,
        |sites, lengths| {
            let length = *lengths.end();
            (body(sites[0], length) >= FEWEST_BYTES)
                .then(|| (spare(sites, length), sites.to_vec(), length))
        },
    );
    all.sort_by(|a, b| {
        b.0.total_cmp(&a.0)
            .then_with(|| (&a.1, a.2).cmp(&(&b.1, b.2)))
    });

    let mut taken: Vec<_> = survey
        .bytes
        .iter()
        .map(|items| vec![false; items.len()])
        .collect();
    let take = |taken: &mut [Vec<bool>], sites: &[Occurrence], length| {
        for &site in sites {
            taken[site.function as usize][span(site, length)].fill(true);
        }
    };
    chosen
        .iter()
        .for_each(|group| take(&mut taken, &group.sites, group.length));
    let free = all.into_iter().filter_map(|(_, mut sites, length)| {
        let count = sites.len();
        sites.retain(|&site| !taken[site.function as usize][span(site, length)].contains(&true));
        // What is left of a repeat that has lost most sites is no longer among the largest.
        (sites.len() > 1 && sites.len() * 2 >= count).then(|| {
            take(&mut taken, &sites, length);
            (sites, length)
        })
    });
    let free: Vec<_> = free.take(MOST_REPEATS).collect();
    let judge = |(sites, length): (Vec<Occurrence>, u32)| Missed {
        bytes: spare(&sites, length),
        reason: reason(survey, &sites, length, refused),
        sites,
        length,
    };
    free.into_par_iter().map(judge).collect()
}

fn reason(survey: &Survey, sites: &[Occurrence], longest: u32, refused: &Refused) -> Reason {
    let mut lengths = (1..=longest).rev().take(LENGTHS_TRIED);
    let Some(group) = lengths.find_map(|length| Group::plan(survey, sites, length)) else {
        let length = longest;
        return Region {
            survey,
            sites,
            length,
        }
        .obstacle();
    };
    let any = |holds: &dyn Fn(Occurrence) -> bool| group.sites.iter().copied().any(holds);
    if group.saved_bytes(survey) <= 0.0 {
        Reason::Differences
    } else if any(&|site| survey.must_stay_fast(site)) {
        Reason::SpeedProfile
    } else if group.gain() <= 0.0 {
        Reason::Hot
    } else if any(&|site| refused.contains(&survey.identity(site, group.length))) {
        Reason::Trial
    } else {
        Reason::Rounds
    }
}
