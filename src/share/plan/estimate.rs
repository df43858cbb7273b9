//! A quick price for every length of a repeat, to pick the length and to rank it.

use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Survey;
use super::interface::Interface;
use crate::ir::{BlockId, Kind, Operand};
use crate::share::find::{Occurrence, legal};

/// More sites than this are priced by a sample.
const SAMPLE: usize = 24;

#[derive(Clone)]
pub struct Candidate {
    pub sites: Vec<Occurrence>,
    pub length: u32,
    pub saving_per_site: f32,
    pub overall_bytes: f32,
}

impl Candidate {
    pub fn gain(&self) -> f32 {
        self.saving_per_site * self.sites.len() as f32 - self.overall_bytes
    }
}

/// The best length in `lengths`, if it looks worth planning.
pub fn estimate(
    survey: &Survey,
    sites: &[Occurrence],
    lengths: RangeInclusive<u32>,
) -> Option<Candidate> {
    let cost = &survey.policy.cost;
    let first = sites[0];
    let bytes =
        &survey.bytes[first.function as usize][first.start as usize..][..*lengths.end() as usize];
    let hope = (bytes.iter().sum::<f32>() - cost.target.call) * (sites.len() - 1) as f32;
    if hope < cost.target.call + cost.overhead(false) && !survey.policy.everything {
        return None;
    }
    let sample: SmallVec<[Occurrence; SAMPLE]> = sites
        .iter()
        .step_by(sites.len().div_ceil(SAMPLE))
        .copied()
        .collect();
    let penalty = sample
        .iter()
        .map(|&site| survey.site_penalty(site))
        .sum::<f32>()
        / sample.len() as f32;
    let prices: SmallVec<[f32; SAMPLE]> =
        sample.iter().map(|&site| survey.time_price(site)).collect();
    let mut tally = Tally::new(survey, &sample, *lengths.end());
    let mut best: Option<(f32, u32, f32, f32)> = None;
    for length in 1..=*lengths.end() {
        tally.add(length - 1, bytes[length as usize - 1]);
        if lengths.contains(&length)
            && let Some(region) = tally.interface(length)
        {
            let saving = survey.site_saving(&region) - tally.arguments - penalty;
            // A site that is too hot will leave the group, and takes nothing from the others.
            let net = |price: &f32| (saving - region.delay() * price).max(saving.min(0.0));
            let saving = prices.iter().map(net).sum::<f32>() / prices.len() as f32;
            let overall = survey.overall_bytes(&region);
            let gain = if survey.policy.everything {
                length as f32
            } else {
                saving * sites.len() as f32 - overall
            };
            if best.is_none_or(|(best, ..)| gain > best) {
                best = Some((gain, length, saving, overall));
            }
        }
    }
    let (_, length, saving_per_site, overall_bytes) = best.filter(|&(gain, ..)| gain > 0.0)?;
    Some(Candidate {
        sites: sites.to_vec(),
        length,
        saving_per_site,
        overall_bytes,
    })
}

/// The interface of a region that grows by one item at a time.
struct Tally<'a> {
    survey: &'a Survey<'a>,
    sites: &'a [Occurrence],
    region: Interface,
    /// The mean bytes that a site spends on arguments.
    arguments: f32,
    columns: FxHashSet<u64>,
    /// The words of results that are no longer needed outside once the item at this index is inside.
    expiring: Vec<u32>,
    /// Branch targets that are not inside, and whether each is a landing pad.
    targets: SmallVec<[(BlockId, bool); 8]>,
    returns: bool,
    /// The length at which every block inside has all its predecessors inside.
    closed_at: u32,
    plain_call_unwinds: bool,
}

impl<'a> Tally<'a> {
    fn new(survey: &'a Survey<'a>, sites: &'a [Occurrence], longest: u32) -> Self {
        Self {
            survey,
            sites,
            region: Interface::default(),
            arguments: 0.0,
            columns: FxHashSet::default(),
            expiring: vec![0; longest as usize],
            targets: SmallVec::new(),
            returns: false,
            closed_at: 0,
            plain_call_unwinds: false,
        }
    }

    fn add(&mut self, index: u32, bytes: f32) {
        let (survey, first) = (self.survey, self.sites[0]);
        let view = first.view(&survey.views);
        let cost = &survey.policy.cost;
        self.region.body += bytes;
        self.region.result_words -= self.expiring[index as usize];
        let Some(inst) = view.inst(first.start + index) else {
            let block = view.items[(first.start + index) as usize].block;
            self.targets.retain(|(target, _)| *target != block);
            let ends = view.cfg.predecessors[block.index()]
                .iter()
                .map(|&from| view.terminator_position(from) + 1 - first.start);
            let phis = view.function.phis(block).count() as u32;
            self.closed_at = ends.fold(self.closed_at.max(index + 1 + phis), u32::max);
            return;
        };
        (0..legal::value_operands(inst).len()).for_each(|operand| self.add_operand(index, operand));
        let makes_call = cost.makes_call(inst);
        self.region.calls += u32::from(makes_call);
        self.region.ends_in_call =
            makes_call || (self.region.ends_in_call && inst.kind == Kind::Ret);
        self.plain_call_unwinds |= inst.kind == Kind::Call && survey.module.may_unwind(inst);
        self.returns |= inst.kind == Kind::Ret;
        for (edge, &target) in inst
            .blocks
            .iter()
            .enumerate()
            .filter(|_| inst.kind != Kind::Phi)
        {
            let inside = (first.start..first.start + index).contains(&view.label_position(target));
            let entry = (target, inst.kind == Kind::Invoke && edge == 1);
            if !inside && !self.targets.contains(&entry) {
                self.targets.push(entry);
            }
        }
        let needed_until = self.sites.iter().map(|site| {
            let item = &site.view(&survey.views).items[(site.start + index) as usize];
            item.last_use.saturating_sub(site.start)
        });
        if let Some(until) = needed_until.max().filter(|&until| until > index) {
            self.region.result_words += cost.words(inst.ty);
            self.expiring
                .get_mut(until as usize)
                .into_iter()
                .for_each(|words| *words += cost.words(inst.ty));
        }
    }

    fn add_operand(&mut self, index: u32, operand: usize) {
        let views = &self.survey.views;
        let cost = &self.survey.policy.cost;
        let at = |site: &Occurrence| {
            &site
                .view(views)
                .inst(site.start + index)
                .expect("sites match")
                .operands[operand]
        };
        let first: &Operand = at(&self.sites[0]);
        let inside = first
            .inst()
            .is_some_and(|id| self.sites[0].view(views).position(id) >= self.sites[0].start);
        let same_offset = self
            .sites
            .iter()
            .all(|site| at(site).offset == first.offset);
        if same_offset
            && (inside
                || (first.literal().is_some()
                    && self.sites.iter().all(|site| at(site).value == first.value)))
        {
            return;
        }
        let column = self.sites.iter().fold(0, |sum, site| {
            legal::hash((sum, at(site).value, at(site).offset - first.offset))
        });
        if self.columns.insert(column) {
            self.region.param_words += cost.words(first.ty);
            self.region.kept_words += if self.region.calls > 0 {
                cost.words(first.ty)
            } else {
                0
            };
            let total: f32 = self
                .sites
                .iter()
                .map(|site| cost.argument(&site.view(views).function, at(site)))
                .sum();
            self.arguments += total / self.sites.len() as f32;
        }
    }

    /// `None` where the region cannot end.
    fn interface(&self, length: u32) -> Option<Interface> {
        let first = self.sites[0];
        let view = first.view(&self.survey.views);
        let pads = self.targets.iter().filter(|(_, is_pad)| *is_pad).count() as u32;
        if length < self.closed_at || pads + u32::from(self.plain_call_unwinds) > 1 {
            return None;
        }
        let last = first.start + length - 1;
        let continues = view.terminator_position(view.items[last as usize].block) != last;
        let exits =
            self.targets.len() as u32 - pads + u32::from(self.returns) + u32::from(continues);
        let phis = self
            .targets
            .iter()
            .map(|&(target, _)| view.function.phis(target).count().min(2) as u32)
            .max();
        let result_words =
            self.region.result_words + u32::from(exits > 1) + phis.unwrap_or(0).min(1);
        Some(Interface {
            exits,
            result_words,
            ends_in_call: self.region.ends_in_call && exits <= 1,
            ..self.region
        })
    }
}
