//! Which instructions and data of an image name which addresses, for a report of its bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::decode::{Destination, Effect, Effects, nearby_address};
use super::layout::Layout;
use crate::image::{Image, SymbolKind};
use crate::names::fails;
use crate::target::{Arch, Target};

#[derive(Default)]
pub(crate) struct Mentions {
    /// By the address that they stand at.
    pub(crate) all: Vec<Mention>,
    /// The code that runs straight into a panic, and the literals that it loads.
    pub(crate) panicking: Vec<Range<u64>>,
    /// The constants that lie in functions, by address, each with its end. All are mentioned by `adr`.
    pub(crate) pooled: Vec<(Mention, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mention {
    /// For a word of a literal pool, the instruction that loads it.
    pub(crate) at: u64,
    pub(crate) to: u64,
    /// The length of the instruction, if it calls or jumps. It is zero where code runs on into other code.
    pub(crate) call_bytes: Option<u64>,
    /// What the code calls next, and so may pass the address to.
    pub(crate) next_call: Option<u64>,
}

/// The instructions of all functions, by address.
pub(super) struct Listing(Vec<Step>);

struct Step {
    range: Range<u64>,
    body: usize,
    effects: Effects,
}

/// Where the code leads from an instruction, without a choice on the way.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Unknown,
    Return,
    Call(u64),
}

impl Mentions {
    /// The image has its relocations.
    pub(crate) fn of(image: &Image, target: Target) -> Self {
        let Some(layout) = Layout::of(image, target) else {
            let all = image.references.iter().map(|it| Mention {
                at: it.at,
                to: it.target,
                call_bytes: None,
                next_call: None,
            });
            return Self {
                all: all.collect(),
                ..Self::default()
            };
        };
        let listing = Listing::of(&layout);
        let (steps, next) = (&listing.0, listing.next_calls(&layout));
        let mut loaders: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
        for (index, step) in steps.iter().enumerate() {
            (step.literals()).for_each(|word| loaders.entry(word).or_default().push(index));
        }
        let in_code = |index: usize, to: u64| Mention {
            at: steps[index].range.start,
            to,
            call_bytes: (steps[index].leaves())
                .then(|| steps[index].range.end - steps[index].range.start),
            next_call: match next[index] {
                Next::Call(callee) => Some(callee),
                _ => None,
            },
        };

        // The linker's veneers, and calls within a section, have no relocations.
        let decoded = steps.iter().enumerate().filter_map(|(index, step)| {
            let to = step.destination()?;
            (layout.holding(to) != Some(step.body)).then(|| in_code(index, to))
        });
        let mut all: Vec<_> = decoded.collect();
        for (index, step) in steps.iter().enumerate() {
            // Assembly may have its literals past the end of its symbol.
            let outside = step
                .literals()
                .filter(|&it| layout.holding(it) != Some(step.body));
            all.extend(outside.map(|word| in_code(index, word)));
            // x86-64 takes the address of a function in its own section without a relocation.
            let near = step.effects.iter().filter_map(|effect| match *effect {
                Effect::Set(_, value) if target.arch == Arch::X86_64 && image.is_hosted => {
                    layout.pointed_to(value).map(|_| value)
                }
                _ => None,
            });
            all.extend(near.map(|to| in_code(index, to)));
            all.extend(listing.runs_into(index).map(|to| Mention {
                call_bytes: Some(0),
                ..in_code(index, to)
            }));
        }
        for reference in &image.references {
            let (symbol, step) = (&image.symbols[reference.symbol], listing.at(reference.at));
            let is_decoded = step.is_some_and(|it| steps[it].destination().is_some());
            let to = match layout.address(reference) {
                Some(address) => address,
                None if symbol.section.is_none() => continue,
                None if symbol.kind == SymbolKind::Function => symbol.address,
                None if is_decoded => continue,
                // Only a section's symbol lacks the addend, which Arm keeps in the bytes.
                None if target.is_arm() && symbol.kind == SymbolKind::Section => continue,
                None if target.arch == Arch::X86_64 && step.is_some() => reference.target + 4,
                None => reference.target,
            };
            match (step, loaders.get(&reference.at)) {
                (_, Some(loaders)) => all.extend(loaders.iter().map(|&it| in_code(it, to))),
                (Some(step), None) => all.push(in_code(step, to)),
                (None, None) => all.push(Mention {
                    at: reference.at,
                    to,
                    call_bytes: None,
                    next_call: None,
                }),
            }
        }
        all.sort_unstable();
        all.dedup();

        let nearby = steps
            .iter()
            .enumerate()
            .filter(|_| target.is_thumb())
            .filter_map(|(index, step)| {
                let to = nearby_address(layout.bytes(step.range.start)?, step.range.start)?;
                (layout.holding(to) == Some(step.body)).then(|| (to, in_code(index, to)))
            });
        let nearby: BTreeMap<u64, Mention> = nearby.collect();
        let starts: BTreeSet<u64> = nearby.keys().chain(loaders.keys()).copied().collect();
        let pooled = nearby.into_iter().filter_map(|(start, mention)| {
            let end = layout
                .code_from(start)
                .min(layout.bodies[layout.holding(start)?].range.end);
            let end = starts
                .range(start + 1..)
                .next()
                .map_or(end, |&next| next.min(end));
            (start < end).then_some((mention, end))
        });
        Self {
            all,
            panicking: listing.panicking(&layout, &next),
            pooled: pooled.collect(),
        }
    }
}

impl Step {
    fn destination(&self) -> Option<u64> {
        self.effects.iter().find_map(|effect| match *effect {
            Effect::Call(Destination::At(to))
            | Effect::Jump(Destination::At(to))
            | Effect::Branch(to) => Some(to),
            _ => None,
        })
    }

    fn leaves(&self) -> bool {
        let mut effects = self.effects.iter();
        effects.any(|it| matches!(it, Effect::Call(_) | Effect::Jump(_) | Effect::Branch(_)))
    }

    fn literals(&self) -> impl Iterator<Item = u64> {
        self.effects.iter().filter_map(|effect| match *effect {
            Effect::Literal(_, word) => Some(word),
            _ => None,
        })
    }
}

impl Listing {
    pub(super) fn of(layout: &Layout<'_>) -> Self {
        let mut steps = Vec::new();
        for (body, range) in layout.bodies.iter().map(|it| &it.range).enumerate() {
            let mut at = layout.code_from(range.start);
            while at < range.end
                && let Some((length, effects)) = layout.decode(at)
            {
                let range = at..at + length;
                at = layout.code_from(range.end);
                steps.push(Step {
                    range,
                    body,
                    effects,
                });
            }
        }
        Self(steps)
    }

    /// Each call or jump to a known address, with that address.
    pub(super) fn calls(&self) -> impl Iterator<Item = (u64, u64)> {
        (self.0.iter()).filter_map(|step| Some((step.range.start, step.destination()?)))
    }

    fn at(&self, address: u64) -> Option<usize> {
        let after = self.0.partition_point(|it| it.range.start <= address);
        (after.checked_sub(1)).filter(|&index| self.0[index].range.contains(&address))
    }

    /// Shared machine code, or a routine, that lies before what it ends with needs no jump there.
    fn runs_into(&self, index: usize) -> Option<u64> {
        /// The function may be aligned to a word, with an instruction that does nothing.
        const PADDING: u64 = 2;
        let (step, next) = (&self.0[index], self.0.get(index + 1)?);
        let goes_on = |it: &Effect| {
            use Effect::{Call, Jump, Padding, Return, Switch, Trap};
            !matches!(it, Call(_) | Jump(_) | Return | Trap | Switch | Padding)
        };
        let is_last = next.body != step.body && next.range.start <= step.range.end + PADDING;
        (is_last && step.effects.iter().all(goes_on)).then_some(next.range.start)
    }

    /// By instruction. Shared machine code counts as a part of its user.
    fn next_calls(&self, layout: &Layout<'_>) -> Vec<Next> {
        /// Each sweep follows one more jump backwards.
        const SWEEPS: usize = 4;
        let mut next = vec![Next::Unknown; self.0.len()];
        for index in (0..SWEEPS).flat_map(|_| (0..self.0.len()).rev()) {
            let step = &self.0[index];
            let follows =
                (self.0.get(index + 1)).is_some_and(|it| it.range.start == step.range.end);
            let after = if follows {
                next[index + 1]
            } else {
                Next::Unknown
            };
            let within = |to: u64| {
                let there = self.at(to)?;
                let body = self.0[there].body;
                (body == step.body || layout.bodies[body].is_fragment).then_some(next[there])
            };
            let flow = step.effects.iter().find_map(|effect| match *effect {
                Effect::Call(Destination::At(to)) => Some(match within(to) {
                    Some(Next::Return) => after,
                    inside => inside.unwrap_or(Next::Call(to)),
                }),
                Effect::Jump(Destination::At(to)) => Some(within(to).unwrap_or(Next::Call(to))),
                Effect::Return => Some(Next::Return),
                Effect::Call(_)
                | Effect::Jump(_)
                | Effect::Branch(_)
                | Effect::Switch
                | Effect::Trap => Some(Next::Unknown),
                _ => None,
            });
            let onward = (self.runs_into(index)).map(|to| within(to).unwrap_or(Next::Call(to)));
            next[index] = flow.or(onward).unwrap_or(after);
        }
        next
    }

    fn panicking(&self, layout: &Layout<'_>, next: &[Next]) -> Vec<Range<u64>> {
        let bodies = &layout.bodies;
        let mut panics: Vec<bool> = (bodies.iter())
            .map(|body| body.symbols.iter().any(|it| fails(it)))
            .collect();
        let is_doomed = |step: usize, panics: &[bool]| matches!(next[step], Next::Call(to) if layout.holding(to).is_some_and(|it| panics[it]));
        let starts: BTreeMap<usize, usize> = (0..bodies.len())
            .filter_map(|body| Some((body, self.at(bodies[body].range.start)?)))
            .collect();
        loop {
            let doomed = starts
                .iter()
                .filter(|&(&body, &step)| !panics[body] && is_doomed(step, &panics));
            let doomed: Vec<usize> = doomed.map(|(&body, _)| body).collect();
            if doomed.is_empty() {
                break;
            }
            doomed.into_iter().for_each(|body| panics[body] = true);
        }
        let word = layout.machine.word as u64;
        let doomed = (0..self.0.len()).filter(|&step| is_doomed(step, &panics));
        let ranges = doomed.map(|it| &self.0[it]).flat_map(|step| {
            (step.literals().map(move |at| at..at + word)).chain([step.range.clone()])
        });
        ranges.collect()
    }
}
