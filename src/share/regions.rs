//! The step that outlines regions.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::find::{Arrangement, Occurrence};
use super::plan::{self, Group, Refused, Survey};
use super::rewrite::{self, Draft};
use super::{Session, Sizes, names, notes};
use crate::error::Result;
use crate::ir::{Function, Text};
use crate::records::{GroupKind, decisions};

/// Groups, and the code that carries them out.
struct Attempt {
    groups: Vec<Group>,
    overall: Vec<Draft>,
    callers: Vec<(usize, Function)>,
}

/// What compiling a group showed.
struct Trial {
    site_gains: Vec<f32>,
    overall_bytes: f32,
}

impl Session<'_> {
    pub(super) fn outline_regions(
        &mut self,
        arrangement: Arrangement,
        may_be_last: bool,
    ) -> Result<()> {
        let survey = Survey::new(&self.module, self.policy, arrangement);
        let mut refused = Refused::default();
        let mut attempt = self.attempt(&survey, plan::choose_regions(&survey, &self.refused));
        let (mut sizes, mut measured) = (FxHashMap::default(), FxHashMap::default());
        if self.measures() {
            let gains;
            (sizes, gains) = self.measure_sites(&survey, &attempt)?;
            for (group, trial) in attempt.groups.iter().zip(&gains) {
                let Some(Trial {
                    site_gains,
                    overall_bytes,
                }) = trial
                else {
                    continue;
                };
                let bytes = |(&site, gain): (&Occurrence, &f32)| {
                    (
                        site,
                        (gain + group.delay * survey.time_price(site), *overall_bytes),
                    )
                };
                measured.extend(group.sites.iter().zip(site_gains).map(bytes));
            }
            let paying = |group: usize, site: usize| {
                gains[group]
                    .as_ref()
                    .is_some_and(|trial| trial.site_gains[site] > 0.0)
            };
            attempt = self.attempt(
                &survey,
                retain(&survey, attempt.groups, &mut refused, paying),
            );
        }
        if attempt.groups.len() > self.rewrites_left {
            attempt.groups.truncate(self.rewrites_left);
            attempt = self.attempt(&survey, attempt.groups);
        }
        let mut warnings = Vec::new();
        loop {
            attempt = self.within_stack(&survey, attempt, &measured, &mut refused)?;
            let bodies: FxHashMap<Text, &Function> = attempt
                .overall
                .iter()
                .map(|draft| (draft.function.name, &draft.function))
                .collect();
            let changed: Vec<_> = attempt
                .callers
                .iter()
                .map(|(index, function)| (*index, function))
                .collect();
            let faults = self.check(&changed, |name| bodies.get(&name).copied())?;
            if faults.is_empty() {
                break;
            }
            let sites: Vec<Vec<Occurrence>> = attempt
                .groups
                .iter()
                .map(|group| group.sites.clone())
                .collect();
            let passed = |group: usize, site: usize| {
                faults
                    .iter()
                    .all(|(function, _)| *function != sites[group][site].function as usize)
            };
            attempt = self.attempt(
                &survey,
                retain(&survey, attempt.groups, &mut refused, passed),
            );
            warnings.extend(faults.into_iter().map(|(_, message)| message));
        }
        self.refused.extend(refused);
        if may_be_last {
            let missed = plan::missed(&survey, &attempt.groups, &self.refused).into_iter();
            self.missed = missed.map(|it| notes::repeat(&survey, it)).collect();
        }
        for (group, draft) in attempt.groups.iter().zip(&attempt.overall) {
            let sites = group
                .sites
                .iter()
                .filter_map(|site| measured.get(site).copied());
            let tried = sites.reduce(|(sum, overall), (bytes, _)| (sum + bytes, overall));
            let saved = tried.map_or_else(
                || group.saved_bytes(&survey),
                |(sum, overall)| sum - overall,
            );
            self.decisions.groups.push(decisions::Group {
                symbol: draft.function.symbol().to_owned(),
                kind: GroupKind::Regions,
                saved_bytes: saved as i64,
                sites: group
                    .sites
                    .iter()
                    .map(|&it| notes::region(&survey, it, group.length))
                    .collect(),
            });
        }
        drop(survey);

        self.sizes.extend(sizes);
        self.warnings.extend(warnings);
        self.rewrites_left -= attempt.groups.len();
        self.shared.functions += attempt.groups.len() as u64;
        self.shared.sites += attempt
            .groups
            .iter()
            .map(|group| group.sites.len() as u64)
            .sum::<u64>();
        for (index, function) in attempt.callers {
            self.replace(index, function);
        }
        for draft in attempt.overall {
            draft.install(&mut self.module, &mut self.marker);
        }
        Ok(())
    }

    /// Drops the sites that the stack has no room for, and the groups that then no longer pay.
    /// `measured` has what trials showed of a site: its gain, and the bytes of its shared code.
    fn within_stack(
        &self,
        survey: &Survey,
        mut attempt: Attempt,
        measured: &FxHashMap<Occurrence, (f32, f32)>,
        refused: &mut Refused,
    ) -> Result<Attempt> {
        loop {
            let sites = |group: &Group| -> Vec<(usize, f32, f32)> {
                let both = group.sites.iter().zip(&group.site_gains);
                let overall = group.site_gains.iter().sum::<f32>() - group.gain();
                let site = |(site, &gain): (&Occurrence, &f32)| {
                    let (gain, overall) = measured.get(site).copied().unwrap_or((gain, overall));
                    (site.function as usize, gain, overall)
                };
                both.map(site).collect()
            };
            let sites: Vec<_> = attempt.groups.iter().map(sites).collect();
            let mut gains = BTreeMap::new();
            for (group, sites) in sites.iter().enumerate() {
                let net = sites.iter().map(|it| it.1).sum::<f32>() - sites[0].2;
                for &(function, gain, _) in sites {
                    *gains.entry((function, group)).or_default() += gain.min(net);
                }
            }
            let changed: Vec<_> = attempt.callers.iter().map(|it| (it.0, &it.1)).collect();
            let added: Vec<_> = attempt.overall.iter().map(|it| &it.function).collect();
            let refusals = self.too_deep(&changed, &added, gains)?;
            if refusals.is_empty() {
                return Ok(attempt);
            }
            let fits =
                |group: usize, function| !refusals.iter().any(|it| it.covers(function, group));
            let pays = |(group, sites): (usize, &Vec<(usize, f32, f32)>)| {
                let left = || sites.iter().filter(|it| fits(group, it.0));
                left().count() == sites.len()
                    || self.policy.everything
                    || left().map(|it| it.1).sum::<f32>() > sites[0].2
            };
            let pays: Vec<bool> = sites.iter().enumerate().map(pays).collect();
            let keeps =
                |group: usize, site: usize| pays[group] && fits(group, sites[group][site].0);
            attempt = self.attempt(survey, retain(survey, attempt.groups, refused, keeps));
        }
    }

    fn attempt(&self, survey: &Survey, groups: Vec<Group>) -> Attempt {
        let owners = |group: &Group| group.sites.iter().map(|it| it.function as usize).collect();
        let names = names::for_owners(&self.module, groups.iter().map(owners).collect());
        let overall: Vec<Draft> = (groups.par_iter().zip(names))
            .map(|(group, name)| rewrite::overall_function(survey, group, name))
            .collect();
        let mut calls: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for (group, draft) in groups.iter().zip(&overall) {
            for (index, site) in group.sites.iter().enumerate() {
                calls.entry(site.function as usize).or_default().push((
                    group,
                    index,
                    &draft.function,
                ));
            }
        }
        let rewrite = |(function, calls): (usize, Vec<_>)| {
            (
                function,
                rewrite::call_overall_functions(survey, function, &calls),
            )
        };
        let callers = calls.into_par_iter().map(rewrite).collect();
        Attempt {
            groups,
            overall,
            callers,
        }
    }

    /// The present sizes of the callers, and the gain of each site of each group that pays.
    ///
    /// A trial gives the change of a whole function. What the estimates of its sites miss of that
    /// is spread over them by length.
    fn measure_sites(
        &self,
        survey: &Survey,
        attempt: &Attempt,
    ) -> Result<(Sizes, Vec<Option<Trial>>)> {
        let new = attempt
            .callers
            .iter()
            .map(|(_, function)| function)
            .chain(attempt.overall.iter().map(|draft| &draft.function));
        let (before, after) = self.measure(
            attempt.callers.iter().map(|(index, _)| *index),
            &new.collect::<Vec<_>>(),
        )?;
        // For each function: the bytes that it saved beyond the estimates, and the length of its sites.
        let mut surprises: FxHashMap<usize, (f32, f32)> = attempt
            .callers
            .iter()
            .zip(&after)
            .map(|((index, _), bytes)| (*index, (before[index] - bytes, 0.0)))
            .collect();
        for group in &attempt.groups {
            for (site, gain) in group.sites.iter().zip(&group.site_gains) {
                let surprise = surprises
                    .get_mut(&(site.function as usize))
                    .expect("each site has a caller");
                *surprise = (
                    surprise.0 - gain - group.delay * survey.time_price(*site),
                    surprise.1 + group.length as f32,
                );
            }
        }
        let gains = attempt
            .groups
            .iter()
            .zip(&after[attempt.callers.len()..])
            .map(|(group, overall)| {
                let corrected = |(site, gain): (&Occurrence, &f32)| {
                    let (bytes, length) = surprises[&(site.function as usize)];
                    gain + bytes * group.length as f32 / length
                };
                let gains: Vec<f32> = group
                    .sites
                    .iter()
                    .zip(&group.site_gains)
                    .map(corrected)
                    .collect();
                (gains.iter().map(|gain| gain.max(0.0)).sum::<f32>() > *overall).then_some(Trial {
                    site_gains: gains,
                    overall_bytes: *overall,
                })
            });
        let gains = gains.collect();
        Ok((before, gains))
    }
}

/// Keeps the sites that `keep` accepts, and notes the others so that no later round tries them.
fn retain(
    survey: &Survey,
    groups: Vec<Group>,
    refused: &mut Refused,
    keep: impl Fn(usize, usize) -> bool,
) -> Vec<Group> {
    let thin = |(index, group): (usize, Group)| {
        let (kept, dropped): (Vec<_>, Vec<_>) = group
            .sites
            .iter()
            .copied()
            .enumerate()
            .partition(|&(site, _)| keep(index, site));
        refused.extend(
            dropped
                .iter()
                .map(|&(_, site)| survey.identity(site, group.length)),
        );
        let kept: Vec<Occurrence> = kept.into_iter().map(|(_, site)| site).collect();
        match (dropped.len(), kept.len()) {
            (0, _) => Some(group),
            (_, 0 | 1) => None,
            _ => Group::plan(survey, &kept, group.length),
        }
    };
    groups.into_iter().enumerate().filter_map(thin).collect()
}
