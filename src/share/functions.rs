//! The steps that work on whole functions: merging them, and bypassing the thunks that this leaves.

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::find::Arrangement;
use super::plan::{self, Survey, Uses};
use super::rewrite::{self, MergedDraft, Thunk};
use super::{Session, names, notes};
use crate::error::Result;
use crate::ir::{Function, Text};
use crate::records::{GroupKind, decisions};

impl Session<'_> {
    pub(super) fn merge_twins(&mut self, arrangement: Arrangement) -> Result<()> {
        let survey = Survey::new(&self.module, self.policy, arrangement);
        let uses = self.uses();
        let mut merges = plan::choose_merges(&survey, &uses, |member| {
            !self.too_deep_to_merge.contains(&member)
        });
        // Thunks are twins of each other, and merging them would only make more.
        merges.retain(|merge| {
            !self.refused_merges.contains(&merge.members)
                && self.own_thunk(merge.members[0]).is_none()
        });
        let owners = merges.iter().map(|merge| merge.members.clone());
        let names = names::for_owners(&self.module, owners.collect());
        let drafts: Vec<MergedDraft> = (merges.par_iter().zip(names))
            .map(|(merge, name)| rewrite::merged_function(&survey, merge, name))
            .collect();
        let gains = self.measure_merges(&survey, &uses, &drafts)?;
        drop(survey);
        self.commit_merges(drafts, gains)
    }

    pub(super) fn merge_near_twins(&mut self, arrangement: Arrangement) -> Result<()> {
        let survey = Survey::new(&self.module, self.policy, arrangement);
        let uses = self.uses();
        let untried = |pair: [usize; 2]| {
            !self.refused_merges.contains(pair.as_slice())
                && pair.iter().all(|&member| self.own_thunk(member).is_none())
        };
        let alignments = plan::choose_alignments(&survey, &uses, untried);
        let owners = alignments.iter().map(|alignment| alignment.members.into());
        let names = names::for_owners(&self.module, owners.collect());
        let drafts: Vec<MergedDraft> = (alignments.par_iter().zip(names))
            .map(|(alignment, name)| rewrite::aligned_function(&survey, alignment, name))
            .collect();
        let mut gains = self.measure_merges(&survey, &uses, &drafts)?;
        for (gain, alignment) in gains.iter_mut().zip(alignments).filter(|_| self.measures()) {
            *gain -= alignment.time_price;
        }
        drop(survey);
        self.commit_merges(drafts, gains)
    }

    /// The bytes that each merge saves, less its price in time. Without trials, each counts as a gain.
    pub(super) fn measure_merges(
        &self,
        survey: &Survey,
        uses: &Uses,
        drafts: &[MergedDraft],
    ) -> Result<Vec<f32>> {
        if !self.measures() {
            return Ok(vec![1.0; drafts.len()]);
        }
        let new: Vec<&Function> = drafts
            .iter()
            .flat_map(|draft| draft.thunks.iter().chain([&draft.shared.function]))
            .collect();
        let (before, after) = self.measure(
            drafts.iter().flat_map(|draft| draft.shared.owners.clone()),
            &new,
        )?;
        let mut after = after.into_iter();
        let gain = |draft: &MergedDraft| {
            let mut gain = 0.0;
            for ((&member, thunk), bytes) in draft
                .shared
                .owners
                .iter()
                .zip(&draft.thunks)
                .zip(after.by_ref())
            {
                let extra = Thunk::of(thunk).map(|thunk| thunk.extra());
                let remainder = match &extra {
                    Some(extra) if !uses.needed_anyway[member] => {
                        bytes.min(survey.remainder(uses, member, extra))
                    }
                    _ => bytes,
                };
                gain += before[&member]
                    - remainder
                    - survey.merge_penalty(member, &extra.unwrap_or_default());
            }
            gain - after.next().expect("the shared body was measured")
        };
        Ok(drafts.iter().map(gain).collect())
    }

    pub(super) fn commit_merges(
        &mut self,
        drafts: Vec<MergedDraft>,
        gains: Vec<f32>,
    ) -> Result<()> {
        let (mut paying, losing): (Vec<_>, Vec<_>) = drafts
            .into_iter()
            .zip(gains)
            .partition(|(_, gain)| *gain > 0.0);
        self.refused_merges
            .extend(losing.into_iter().map(|(draft, _)| draft.shared.owners));
        paying.truncate(self.rewrites_left);
        self.retain_shallow_merges(&mut paying)?;
        let (drafts, gains): (Vec<_>, Vec<_>) = paying.into_iter().unzip();
        let bodies: FxHashMap<Text, &Function> = drafts
            .iter()
            .map(|draft| (draft.shared.function.name, &draft.shared.function))
            .collect();
        let changed: Vec<_> = drafts
            .iter()
            .flat_map(|draft| draft.shared.owners.iter().copied().zip(&draft.thunks))
            .collect();
        let faults = self.check(&changed, |name| bodies.get(&name).copied())?;
        for (MergedDraft { shared, thunks }, gain) in drafts.into_iter().zip(gains) {
            let members = shared.owners.clone();
            if faults
                .iter()
                .any(|(function, _)| members.contains(function))
            {
                self.refused_merges.insert(members);
                continue;
            }
            let functions = || members.iter().map(|&member| &self.module.functions[member]);
            let bytes = |function| self.policy.cost.function(function);
            let estimate = || {
                let after = thunks.iter().chain([&shared.function]).map(bytes);
                functions().map(bytes).sum::<f32>() - after.sum::<f32>()
            };
            let group = decisions::Group {
                symbol: shared.function.symbol().to_owned(),
                kind: GroupKind::Functions,
                saved_bytes: if self.measures() { gain } else { estimate() } as i64,
                sites: functions()
                    .map(|it| notes::head(&self.module, it))
                    .collect(),
            };
            self.decisions.groups.push(group);
            self.rewrites_left -= 1;
            self.shared.functions += 1;
            self.shared.merged_functions += members.len() as u64;
            members
                .into_iter()
                .zip(thunks)
                .for_each(|(member, thunk)| self.replace(member, thunk));
            shared.install(&mut self.module, &mut self.marker);
        }
        self.warnings
            .extend(faults.into_iter().map(|(_, message)| message));
        Ok(())
    }

    fn uses(&self) -> Uses {
        let mut uses = Uses::of(&self.module);
        if self.options.exact_backtraces {
            uses.needed_anyway.fill(true);
        }
        uses
    }

    /// The function as a thunk, if all it does is to call shared code.
    pub(super) fn own_thunk(&self, index: usize) -> Option<Thunk<'_>> {
        let function =
            Some(&self.module.functions[index]).filter(|function| function.has_body())?;
        Thunk::of(function).filter(|thunk| {
            let target = thunk
                .call
                .callee()
                .and_then(|name| self.module.index_of(name));
            target.is_some_and(|target| target >= self.first_shared && target != index)
        })
    }

    /// Rewrites the callers of each thunk where that is smaller than keeping it.
    pub(super) fn forward_thunks(&mut self) -> Result<()> {
        let uses = self.uses();
        let pays = |&index: &usize| {
            let Some(thunk) = self
                .own_thunk(index)
                .filter(|_| !uses.callers[index].is_empty())
            else {
                return false;
            };
            let function = &self.module.functions[index];
            let (per_call, kept) = self.policy.passing_cost(function, &thunk.extra());
            let dies = !uses.needed_anyway[index]
                && (self.policy.everything || per_call * uses.callers[index].len() as f32 <= kept);
            // One step at a time: a thunk that is about to change is left for the next.
            let settled = thunk
                .call
                .callee()
                .and_then(|name| self.own_thunk(self.module.index_of(name)?))
                .is_none();
            settled && dies
        };
        let thunks: FxHashMap<Text, usize> = (0..self.module.functions.len())
            .filter(pays)
            .map(|index| (self.module.functions[index].name, index))
            .collect();
        let mut callers: IndexSet<usize> = thunks
            .values()
            .flat_map(|&thunk| uses.callers[thunk].iter().copied())
            .collect();
        callers.sort_unstable();
        let forward = |&caller: &usize| {
            rewrite::forward_calls(&self.module.functions[caller], |name| {
                self.own_thunk(*thunks.get(&name)?)
            })
        };
        let callers: Vec<usize> = callers.into_iter().collect();
        let rewritten: Vec<Function> = callers.par_iter().map(forward).collect();
        let changed: Vec<_> = callers.iter().copied().zip(&rewritten).collect();
        let faults = self.check(&changed, |name| {
            Some(&self.module.functions[*thunks.get(&name)?])
        })?;
        let too_deep = self.too_deep(&changed, &[], Default::default())?;
        let refused = |caller: &usize| {
            faults.iter().any(|(function, _)| function == caller)
                || too_deep.iter().any(|it| it.function == *caller)
        };
        for (caller, mut function) in callers
            .into_iter()
            .zip(rewritten)
            .filter(|(caller, _)| !refused(caller))
        {
            for id in function.inst_ids().collect::<Vec<_>>() {
                let old = &self.module.functions[caller][id];
                let thunk = old
                    .callee()
                    .and_then(|name| self.own_thunk(*thunks.get(&name)?));
                if let Some((inner, outer)) =
                    thunk.and_then(|it| it.call.location.zip(old.location))
                {
                    function[id].location =
                        Some(self.marker.forwarded(&mut self.module, inner, outer));
                }
            }
            self.replace(caller, function);
        }
        for &thunk in thunks
            .values()
            .filter(|&&thunk| !uses.callers[thunk].iter().any(refused))
        {
            self.module.functions[thunk].removed = true;
        }
        self.warnings
            .extend(faults.into_iter().map(|(_, message)| message));
        Ok(())
    }
}
