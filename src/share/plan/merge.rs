//! Which twins become one body, and what that body takes as extra parameters.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::columns::{Column, Columns, Source};
use super::{Survey, Uses};
use crate::ir::{BlockId, Function, Operand, Value};
use crate::share::find;

/// The most columns by which a class is tried apart.
const MOST_SPLITS: usize = 8;

pub struct Merge {
    pub members: Vec<usize>,
    /// For each item of the first member's view. Inner values are that member's.
    pub sources: Vec<Vec<Source>>,
    pub columns: Vec<Column>,
    /// Estimated bytes.
    gain: f32,
}

pub fn choose_merges(
    survey: &Survey,
    uses: &Uses,
    may_join: impl Fn(usize) -> bool + Sync,
) -> Vec<Merge> {
    let classes = find::twins(survey.module, &survey.views).into_par_iter();
    let classes = classes.flat_map_iter(|mut class| {
        class.retain(|&member| may_join(member) && !survey.thunk_is_too_slow(uses, member));
        with_like_frames(survey, class)
    });
    let merges = classes.flat_map_iter(|class| {
        let whole = Merge::plan(survey, uses, class);
        if survey.policy.everything {
            vec![whole]
        } else {
            best_split(survey, uses, whole)
        }
    });
    merges.collect()
}

/// The one body has the largest of each slot, so a class is parted where that would cost much stack.
fn with_like_frames(survey: &Survey, class: Vec<usize>) -> Vec<Vec<usize>> {
    let slots = |member: usize| {
        let view = survey.view(member);
        let slots = (0..view.items.len() as u32).filter_map(|at| view.inst(at)?.byte_slot());
        slots
            .map(|(bytes, align)| bytes.next_multiple_of(align))
            .collect::<Vec<_>>()
    };
    let mut members: Vec<_> = class
        .into_iter()
        .map(|member| (slots(member), member))
        .collect();
    members.sort_by_cached_key(|(slots, _)| slots.iter().sum::<u64>());
    let mut parts: Vec<Vec<usize>> = Vec::new();
    let (mut largest, mut limit) = (Vec::new(), 0);
    for (slots, member) in members {
        largest = slots
            .iter()
            .zip(&largest)
            .map(|(own, known)| *own.max(known))
            .collect();
        match parts
            .last_mut()
            .filter(|_| largest.iter().sum::<u64>() <= limit)
        {
            Some(part) => part.push(member),
            None => {
                limit = slots.iter().sum::<u64>() + survey.policy.cost.target.frame_allowance;
                largest = slots;
                parts.push(vec![member]);
            }
        }
    }
    parts.retain(|part| part.len() > 1);
    parts
}

/// Members that agree on a column do without its parameter, so smaller groups may gain more.
fn best_split(survey: &Survey, uses: &Uses, whole: Merge) -> Vec<Merge> {
    let total = |merges: &[Merge]| merges.iter().map(|merge| merge.gain.max(0.0)).sum::<f32>();
    let split_by = |column: &Column| {
        let mut parts: IndexMap<(Value, i64), Vec<usize>> = IndexMap::new();
        for (&member, value) in whole.members.iter().zip(&column.values) {
            parts
                .entry((value.value, value.offset))
                .or_default()
                .push(member);
        }
        let (mut parts, alone): (Vec<_>, Vec<_>) =
            parts.into_values().partition(|part| part.len() > 1);
        parts.extend((!parts.is_empty() && alone.len() > 1).then(|| alone.concat()));
        parts
            .into_iter()
            .map(|part| Merge::plan(survey, uses, part))
            .collect::<Vec<_>>()
    };
    let splits = whole
        .columns
        .iter()
        .take(MOST_SPLITS)
        .map(split_by)
        .filter(|parts| !parts.is_empty());
    match splits.reduce(|best, next| {
        if total(&next) > total(&best) {
            next
        } else {
            best
        }
    }) {
        Some(parts) if total(&parts) > whole.gain => parts
            .into_iter()
            .flat_map(|part| best_split(survey, uses, part))
            .collect(),
        _ => Vec::from_iter((whole.gain > 0.0).then_some(whole)),
    }
}

impl Merge {
    fn plan(survey: &Survey, uses: &Uses, members: Vec<usize>) -> Self {
        let first = survey.view(members[0]);
        let mut columns = Columns::default();
        let mut item_sources = |position: u32| {
            let Some(inst) = first.inst(position) else {
                return Vec::new();
            };
            let source = |index: usize| {
                let at = |&member: &usize| {
                    survey
                        .view(member)
                        .inst(position)
                        .expect("twins line up")
                        .operands[index]
                };
                let operands: Vec<Operand> = members.iter().map(at).collect();
                match operands[0].value {
                    Value::Const(_) => columns.outer(&operands),
                    base => columns.inner(base, &operands, survey.module.index_type()),
                }
            };
            (0..inst.operands.len()).map(source).collect()
        };
        let sources = (0..first.items.len() as u32)
            .map(&mut item_sources)
            .collect();
        let mut merge = Self {
            members,
            sources,
            columns: columns.finish(),
            gain: 0.0,
        };
        merge.gain = merge.estimate(survey, uses);
        merge
    }

    pub fn arguments(&self, member: usize) -> Vec<Operand> {
        self.columns
            .iter()
            .map(|column| column.values[member])
            .collect()
    }

    fn estimate(&self, survey: &Survey, uses: &Uses) -> f32 {
        let cost = &survey.policy.cost;
        let first = &survey.view(self.members[0]).function;
        let size = cost.function(first);
        let variable = self
            .sources
            .iter()
            .flatten()
            .filter(|source| matches!(source, Source::Shifted { .. }))
            .count();
        let mut gain = -size - cost.target.copy * (variable + self.columns.len()) as f32;
        for (place, &member) in self.members.iter().enumerate() {
            let extra = self.arguments(place);
            gain += size
                - survey.remainder(uses, member, &extra)
                - survey.merge_penalty(member, &extra);
        }
        gain
    }
}

impl Survey<'_> {
    /// What stays of a merged function: its thunk, or the extra arguments at each of its calls.
    pub fn remainder(&self, uses: &Uses, member: usize, extra: &[Operand]) -> f32 {
        let function = &self.module.functions[member];
        let (per_call, thunk) = self.policy.passing_cost(function, extra);
        if uses.needed_anyway[member] {
            thunk
        } else {
            thunk.min(per_call * uses.callers[member].len() as f32)
        }
    }

    /// A function that must stay becomes a thunk, which in a build for speed only a cold one may.
    fn thunk_is_too_slow(&self, uses: &Uses, member: usize) -> bool {
        self.asks_for_speed[member]
            && (uses.needed_anyway[member] || self.module.functions[member].copies_an_argument())
            && self.heat.at(member, BlockId::ENTRY) > 0.0
    }

    /// Time priced in bytes. Equal functions merge for free.
    pub fn merge_penalty(&self, member: usize, extra: &[Operand]) -> f32 {
        match self.heat.at(member, BlockId::ENTRY) {
            heat if extra.is_empty() || heat == 0.0 => 0.0,
            _ if self.asks_for_speed[member] => 1e9,
            heat => self.policy.time.of_instruction(heat) * (1 + 2 * extra.len()) as f32,
        }
    }
}

impl super::Policy {
    /// The bytes of passing `extra` after a function's own parameters: at one call, and as a thunk.
    pub fn passing_cost(&self, function: &Function, extra: &[Operand]) -> (f32, f32) {
        let cost = &self.cost;
        let own: u32 = function
            .header
            .params
            .iter()
            .map(|param| cost.words(param.ty))
            .sum();
        let on_stack = |words: u32| words.saturating_sub(cost.target.argument_registers) as f32;
        let all = on_stack(own + cost.all_words(extra));
        let per_call = extra
            .iter()
            .map(|argument| cost.argument(function, argument))
            .sum::<f32>()
            + cost.target.spill * (all - on_stack(own));
        let rebuilds_stack = all > on_stack(own);
        let copied = if rebuilds_stack {
            2.0 * cost.target.spill * on_stack(own)
        } else {
            0.0
        };
        (
            per_call,
            per_call + copied + cost.target.call + cost.overhead(rebuilds_stack),
        )
    }
}
