//! Lines two functions up, so that one body can hold their common instructions once.
//!
//! This is Gotoh's alignment with scores in bytes: a match saves an instruction, a differing
//! operand costs a `select`, and a gap of any length costs one branch on the selector.

use rayon::prelude::*;
use smallvec::SmallVec;

use super::pairing::{self, Pair};
use super::{Survey, Uses};
use crate::ir::{InstId, Kind, Operand, Value, text};
use crate::share::find::{self, Strand, View, legal};
use crate::target::Charge;

/// The instructions that a branch on the selector or a `select` adds, with the copies around it.
const PARTING: f32 = 5.0;

pub struct Alignment {
    pub members: [usize; 2],
    /// Positions in the members' views. A step that has both is shared.
    pub steps: Vec<Pair<u32>>,
    /// The members' parameters that each one of the body stands for. The selector comes after.
    pub params: Vec<Pair<u32>>,
    /// Stack slots and phis that become one.
    pub fused: Vec<[InstId; 2]>,
    /// The bytes that its branches and `select`s must save to be worth their time.
    pub time_price: f32,
    /// Estimated bytes.
    gain: f32,
}

/// Pairs without a common member, the greatest gain first.
pub fn choose_alignments(
    survey: &Survey,
    uses: &Uses,
    untried: impl Fn([usize; 2]) -> bool + Sync,
) -> Vec<Alignment> {
    let strands: Vec<Option<Strand>> = (survey.views.par_iter())
        .map(|view| Strand::of(survey.module, view.as_ref()?))
        .collect();
    let mut alignments: Vec<Alignment> = (find::near_pairs(&strands).into_par_iter())
        .filter(|&members| untried(members))
        .filter_map(|members| {
            Alignment::plan(
                survey,
                uses,
                members,
                [strands[members[0]].as_ref()?, strands[members[1]].as_ref()?],
            )
        })
        .collect();
    alignments.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    let mut taken = vec![false; strands.len()];
    alignments.retain(|alignment| {
        let free = alignment.members.iter().all(|&member| !taken[member]);
        alignment
            .members
            .iter()
            .for_each(|&member| taken[member] |= free);
        free
    });
    alignments
}

impl Alignment {
    fn plan(
        survey: &Survey,
        uses: &Uses,
        members: [usize; 2],
        strands: [&Strand; 2],
    ) -> Option<Self> {
        let views = members.map(|member| survey.view(member));
        let params = pairing::params(views.map(|view| &view.function.header))?;
        let cost = &survey.policy.cost;
        let selector = [Operand::index(text("i1"), 1)];
        let remainder = |member: usize| {
            survey.remainder(uses, member, &selector) + survey.merge_penalty(member, &selector)
        };
        let one_frame = cost.overhead(views.iter().all(|view| cost.has_frame(&view.function)));
        let fixed = one_frame - 2.0 * cost.target.copy - members.map(remainder).iter().sum::<f32>();
        let smaller = members
            .map(|member| survey.bytes[member].iter().sum::<f32>())
            .into_iter()
            .reduce(f32::min)?;
        let pays = |gain: f32| gain > 0.0 || survey.policy.everything;
        if !pays(fixed + smaller) {
            return None;
        }
        let elements = [0, 1].map(|side| elements(survey, members[side], strands[side]));
        let (score, steps) = align(survey, &elements);
        let gain = Some(fixed + score).filter(|&gain| pays(gain))?;
        let time_price = delays(&elements, &steps);
        let steps = pairing::legal_steps(survey.module, views, steps);
        let fused = pairing::fused(views, &steps);
        let alignment = Self {
            members,
            steps,
            params,
            fused,
            time_price,
            gain,
        };
        (alignment.stack_growth(survey) <= cost.target.frame_allowance || survey.policy.everything)
            .then_some(alignment)
    }

    /// The most by which a member's frame grows. Code generation cannot see which paths belong
    /// together, so no two slots are counted on to overlap.
    fn stack_growth(&self, survey: &Survey) -> u64 {
        let views = self.members.map(|member| survey.view(member));
        let bytes = |side: usize, id: InstId| {
            views[side].function[id]
                .byte_slot()
                .map_or(0, |(bytes, _)| bytes)
        };
        let all: u64 = (0..2)
            .flat_map(|side| {
                views[side]
                    .function
                    .inst_ids()
                    .map(move |id| bytes(side, id))
            })
            .sum();
        let saved: u64 = self
            .fused
            .iter()
            .map(|&[a, b]| bytes(0, a).min(bytes(1, b)))
            .sum();
        let peak = |side: usize| survey.lifetimes(self.members[side]).peak_bytes(views[side]);
        all - saved - peak(0).min(peak(1))
    }
}

struct Element {
    position: u32,
    key: u64,
    bytes: f32,
    /// The price of the time that a branch or `select` takes here.
    delay: f32,
    /// A hash of what makes each operand, and the operand's words.
    operands: SmallVec<[(u64, u32); 3]>,
}

impl Element {
    fn differing_words(&self, other: &Self) -> u32 {
        let operands = self.operands.iter().zip(&other.operands);
        operands.filter(|(a, b)| a.0 != b.0).map(|(a, _)| a.1).sum()
    }
}

/// The price of the time that both members lose.
fn delays(elements: &[Vec<Element>; 2], steps: &[Pair<u32>]) -> f32 {
    let mut rest = elements.each_ref().map(|side| side.iter());
    // The one frame saves the registers of both.
    let mut total = 2.0 * (elements[0][0].delay + elements[1][0].delay);
    for (place, step) in steps.iter().enumerate() {
        if let [Some(a), Some(b)] = [0, 1].map(|side| step[side].and_then(|_| rest[side].next())) {
            let parts = steps
                .get(place + 1)
                .is_some_and(|next| next.contains(&None));
            total += (a.delay + b.delay) * (a.differing_words(b) + u32::from(parts)) as f32;
        }
    }
    total
}

fn elements(survey: &Survey, member: usize, strand: &Strand) -> Vec<Element> {
    let view: &View = survey.view(member);
    let describe = |operand: &Operand| {
        let maker = match operand.value {
            Value::Inst(id) if view.function[id].kind == Kind::Alloca => 0,
            Value::Inst(id) => legal::hash((view.function[id].opcode, view.function[id].tail)),
            other => legal::hash(other),
        };
        (
            legal::hash((maker, operand.offset)),
            survey.policy.cost.words(operand.ty),
        )
    };
    let element = |(&position, &key): (&u32, &u64)| Element {
        position,
        key,
        bytes: survey.bytes[member][position as usize],
        delay: survey
            .policy
            .time
            .of_instruction(survey.heat.at(member, view.items[position as usize].block))
            * PARTING,
        operands: view
            .inst(position)
            .iter()
            .flat_map(|inst| &inst.operands)
            .map(describe)
            .collect(),
    };
    strand
        .positions
        .iter()
        .zip(&strand.keys)
        .map(element)
        .collect()
}

/// How the best alignments of two prefixes end.
#[derive(Clone, Copy, Default)]
struct Trace {
    /// The one that ends in a match comes from a gap.
    match_follows_gap: bool,
    /// The one that ends in a gap: the side of its last element, and whether a gap precedes that.
    gap_side: u8,
    gap_goes_on: bool,
}

fn align(survey: &Survey, [first, second]: &[Vec<Element>; 2]) -> (f32, Vec<Pair<u32>>) {
    let cost = &survey.policy.cost;
    let scale = if survey.policy.everything { 0.01 } else { 1.0 };
    let branch = cost.weight(Charge::Branch) + cost.weight(Charge::Jump) + 2.0 * cost.target.copy;
    let select = cost.weight(Charge::Select) + 2.0 * cost.target.copy;
    let saving = |a: &Element, b: &Element| {
        let selects = select * a.differing_words(b) as f32;
        let delay = if selects > 0.0 {
            a.delay + b.delay
        } else {
            0.0
        };
        // A little for what makes no code, so that labels and casts stay with their neighbours.
        a.bytes.min(b.bytes).max(0.25) - scale * (selects + delay)
    };
    const NEVER: f32 = f32::NEG_INFINITY;
    let width = second.len() + 1;
    let mut traces = vec![Trace::default(); (first.len() + 1) * width];
    // The best scores that end in a match and in a gap.
    let (mut above, mut row) = (vec![(NEVER, NEVER); width], vec![(NEVER, NEVER); width]);
    for i in 0..=first.len() {
        std::mem::swap(&mut above, &mut row);
        for j in 0..width {
            let (a, b) = (
                i.checked_sub(1).map(|i| &first[i]),
                j.checked_sub(1).map(|j| &second[j]),
            );
            let trace = &mut traces[i * width + j];
            let (mut matched, mut gap) = (if i + j == 0 { 0.0 } else { NEVER }, NEVER);
            if let (Some(a), Some(b)) = (a, b)
                && a.key == b.key
            {
                let (after_match, after_gap) = above[j - 1];
                trace.match_follows_gap = after_gap > after_match;
                matched = after_match.max(after_gap) + saving(a, b);
            }
            let skips = [a.map(|a| (a, above[j])), b.map(|b| (b, row[j - 1]))];
            for (side, (element, (after_match, after_gap))) in (0..)
                .zip(skips)
                .filter_map(|(side, skip)| Some((side, skip?)))
            {
                let opened = after_match - scale * (branch + element.delay);
                if opened.max(after_gap) > gap {
                    (gap, trace.gap_side, trace.gap_goes_on) =
                        (opened.max(after_gap), side, after_gap >= opened);
                }
            }
            row[j] = (matched, gap);
        }
    }
    let (matched, gap) = row[second.len()];
    let (mut left, mut in_gap) = ([first.len(), second.len()], gap > matched);
    let mut steps = Vec::new();
    while left != [0, 0] {
        let trace = traces[left[0] * width + left[1]];
        steps.push([0, 1].map(|side| {
            (!in_gap || usize::from(trace.gap_side) == side).then(|| {
                left[side] -= 1;
                [first, second][side][left[side]].position
            })
        }));
        in_gap = if in_gap {
            trace.gap_goes_on
        } else {
            trace.match_follows_gap
        };
    }
    steps.reverse();
    (matched.max(gap), steps)
}
