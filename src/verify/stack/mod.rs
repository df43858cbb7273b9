//! Compares how deep the stack gets, from the machine code of the two images.
//!
//! [`walk`] reads each function's frame and calls, and [`depth`] adds them up. No entry point may get
//! more than the limit deeper, and no [`recursion`] may take more for a turn.

mod culprits;
mod decode;
mod depth;
pub(crate) mod handlers;
mod layout;
pub(crate) mod mentions;
mod program;
mod recursion;
#[cfg(test)]
mod tests;
mod values;
mod walk;
mod wasm;
mod windows;

use std::collections::BTreeSet;

use indexmap::IndexSet;

pub(crate) use depth::{Depth, Depths};
pub(crate) use layout::describes_code;
pub(crate) use program::{Call, Function, Stacks, plain_symbol};

use super::{Allowance, Difference, Kind};
use crate::image::Image;
use crate::names::{demangled, is_shared};
use crate::records::{Growth, StackReport};
use crate::target::Target;

pub(super) fn compare(stock: &Image, ours: &Image, allowance: &Allowance) -> Vec<Difference> {
    let stock = Stacks::of(stock, allowance.target);
    let ours = Stacks::beside(ours, allowance.target, Some(&stock));
    Comparison::new(&stock, &ours).differences(allowance.target, allowance.stack_bytes)
}

/// What `stack.report` prints.
pub(crate) fn report(stock: &Image, ours: &Image, target: Target) -> StackReport {
    let stock = Stacks::of(stock, target);
    let ours = Stacks::beside(ours, target, Some(&stock));
    Comparison::new(&stock, &ours).report()
}

/// A chain of calls, or a turn of a recursion, that takes too much.
pub(crate) struct Excess {
    /// How many bytes too many.
    pub(crate) bytes: u64,
    /// Those on it, in our image.
    pub(crate) functions: BTreeSet<usize>,
    /// A turn has none.
    chain: Option<(usize, bool, Reach)>,
}

impl Excess {
    /// Whether both are from one entry point and of one kind, or of one recursion.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.chain == other.chain
            && (self.chain.is_some() || !self.functions.is_disjoint(&other.functions))
    }
}

/// What the check would find, for a stage that plans ahead.
pub(crate) fn excesses(stock: &Stacks, ours: &Stacks, target: Target, limit: u64) -> Vec<Excess> {
    let comparison = Comparison::new(stock, ours);
    let chains = comparison.too_deep(target, limit).into_iter();
    let chains = chains.map(|chain| Excess {
        bytes: chain.growth() - limit,
        functions: comparison.functions_on(&chain, 1).into_iter().collect(),
        chain: Some((chain.entry[0], chain.with_panics, chain.reach)),
    });
    let turns = recursion::grown(stock, ours, target).into_iter();
    let turns = turns.map(|turn| Excess {
        bytes: turn.after - turn.before,
        functions: turn.members.into_iter().collect(),
        chain: None,
    });
    chains.chain(turns).collect()
}

struct Comparison<'s> {
    stock: &'s Stacks,
    ours: &'s Stacks,
}

/// One kind of chain from an entry point, in both images.
#[derive(Clone, Copy)]
struct Chain {
    /// The entry point in the stock image, and in ours.
    entry: [usize; 2],
    bytes: [u64; 2],
    with_panics: bool,
    reach: Reach,
    /// The bytes by which the turns of recursions on it may grow.
    leeway: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// Only calls of known functions. A chain through a pointer may never run, and must not hide these.
    Direct,
    /// See [`depth`].
    Whole,
    /// To the deepest call through a pointer, and on through the deepest function whose address is
    /// taken. It is for a handler or an export, which may call what another has registered.
    AnyPointee,
}

impl Chain {
    fn growth(&self) -> u64 {
        self.bytes[1].saturating_sub(self.bytes[0] + self.leeway)
    }
}

impl Depths {
    fn get(&self, with_panics: bool) -> &Depth {
        if with_panics {
            &self.with_panics
        } else {
            &self.calm
        }
    }
}

fn deepest_pointee(functions: &[Function]) -> Option<usize> {
    let taken = functions.iter().flat_map(|it| it.takes.iter().copied());
    taken.max_by_key(|&it| functions[it].depths.calm.direct)
}

impl<'s> Comparison<'s> {
    fn new(stock: &'s Stacks, ours: &'s Stacks) -> Self {
        Self { stock, ours }
    }

    fn differences(&self, target: Target, limit: u64) -> Vec<Difference> {
        let mut differences = Vec::new();
        let chains = self.too_deep(target, limit);
        for chains in chains.chunk_by(|a, b| a.entry == b.entry) {
            let Some(worst) = chains.iter().rev().max_by_key(|it| it.growth()) else {
                continue;
            };
            let functions = |side| {
                chains
                    .iter()
                    .flat_map(move |it| self.functions_on(it, side))
            };
            let ([before, after], name) = (worst.bytes, self.name(worst.entry[1]));
            let panics = if worst.with_panics {
                ", counting calls that panic,"
            } else {
                ""
            };
            let culprits = chains.iter().flat_map(|it| self.culprits(it, limit));
            let culprits = culprits.map(|it| &self.ours.functions[it]);
            // Another attempt costs a hosted program more, and a protected function less.
            let hosted = chains.iter().filter(|_| !target.is_firmware());
            let rivals = hosted.flat_map(|it| self.nearly_as_deep(it));
            let rivals = rivals.map(|it| &self.stock.functions[it]);
            differences.push(Difference {
                kind: Kind::Stack,
                symbols: self.symbols(functions(0), functions(1)),
                culprits: (culprits.chain(rivals))
                    .flat_map(|it| it.symbols.clone())
                    .collect(),
                message: format!(
                    "the deepest chain of calls from `{name}`{panics} takes {after} bytes of \
                     stack instead of {before}, which is more growth than \
                     `stack.limit = {limit}` allows"
                ),
            });
        }
        for turn in recursion::grown(self.stock, self.ours, target) {
            let (name, before, after) = (self.name(turn.members[0]), turn.before, turn.after);
            let known = turn.members.iter().map(|&it| &self.ours.functions[it]);
            let known =
                known.filter_map(|it| self.stock.functions[self.stock.counterpart(it)?].recursion);
            let known: BTreeSet<usize> = known.collect();
            let is_member = |&it: &usize| {
                (self.stock.functions[it].recursion).is_some_and(|it| known.contains(&it))
            };
            let stock = (0..self.stock.functions.len()).filter(is_member);
            differences.push(Difference {
                kind: Kind::Recursion,
                symbols: self.symbols(stock, turn.members.iter().copied()),
                culprits: Vec::new(),
                message: format!(
                    "each level of the recursion through `{name}` takes {after} bytes of stack \
                     instead of {before}"
                ),
            });
        }
        differences
    }

    fn report(&self) -> StackReport {
        let growth = |function, [before, after]: [u64; 2]| {
            (after > before).then(|| Growth {
                function: self.name(function),
                before,
                after,
            })
        };
        let chains = self.chains().into_iter();
        let deepest = (chains.filter(|it| it.reach != Reach::AnyPointee)).max_by_key(Chain::growth);
        let frames = self.pairs().filter_map(|[old, new]| {
            growth(
                new,
                [
                    self.stock.functions[old].frame,
                    self.ours.functions[new].frame,
                ],
            )
        });
        let mut frames: Vec<Growth> = frames.collect();
        frames.sort_by_key(|it| std::cmp::Reverse(it.after - it.before));
        StackReport {
            depth: deepest.and_then(|it| growth(it.entry[1], it.bytes)),
            frames,
        }
    }

    /// The functions that both images have.
    fn pairs(&self) -> impl Iterator<Item = [usize; 2]> {
        let functions = self.ours.functions.iter().enumerate();
        functions.filter_map(|(new, it)| Some([self.stock.counterpart(it)?, new]))
    }

    /// On a hosted target a turn may take a tenth more. A chain that passes a function again has
    /// gone round a recursion too, through a pointer.
    fn too_deep(&self, target: Target, limit: u64) -> Vec<Chain> {
        let mut chains = self.chains();
        chains.retain_mut(|chain| {
            if chain.growth() > limit && !target.is_firmware() {
                let passed = self.passes(chain, 1);
                let functions = passed.iter().map(|&it| &self.ours.functions[it]);
                let turns = functions.filter(|it| it.recursion.is_some());
                let is_one_turn = BTreeSet::from_iter(&passed).len() < passed.len();
                chain.leeway = match is_one_turn && chain.reach == Reach::Whole {
                    true => chain.bytes[0] / 10,
                    false => turns.map(|it| it.frame).sum::<u64>() / 10,
                };
            }
            chain.growth() > limit
        });
        chains
    }

    /// An entry point that only one image has counts in the chains of those that take its address.
    fn chains(&self) -> Vec<Chain> {
        let (stock, ours) = (&self.stock.functions, &self.ours.functions);
        let (is_resolved, mut chains) = (self.resolved_pointees(), Vec::new());
        let resolved = depth::Chains::of(stock)
            .deepest_taken(|it| is_resolved[it].then_some(stock[it].depths.with_panics.whole));
        let past_resolved = depth::at_later_pointer(stock, |it| is_resolved[it]);
        let taken: BTreeSet<usize> = stock.iter().flat_map(|it| it.takes.clone()).collect();
        let any = [stock, ours]
            .map(|functions| deepest_pointee(functions).map(|it| functions[it].depths.calm.direct));
        for entry @ [old, new] in self.pairs() {
            if !stock[old].is_entry || !ours[new].is_entry {
                continue;
            }
            for with_panics in [false, true] {
                let [before, after] =
                    [&stock[old], &ours[new]].map(|it| it.depths.get(with_panics));
                let mut add = |reach, bytes| {
                    chains.push(Chain {
                        entry,
                        bytes,
                        with_panics,
                        reach,
                        leeway: 0,
                    })
                };
                let now_direct = before.at_pointer.zip(resolved[old]);
                let now_direct = now_direct.map_or(0, |(held, (more, _))| held + more);
                add(Reach::Direct, [before.direct.max(now_direct), after.direct]);
                add(
                    Reach::Whole,
                    [self.retraced(new, with_panics, &past_resolved), after.whole],
                );
                if let [Some(old), Some(new), Some(old_more), Some(new_more)] =
                    [before.at_pointer, after.at_pointer, any[0], any[1]]
                    && !with_panics
                    && !taken.contains(&entry[0])
                {
                    let old = old.max(past_resolved[entry[0]]);
                    let before = (old + old_more).max(before.whole);
                    add(Reach::AnyPointee, [before, new + new_more]);
                }
            }
        }
        chains
    }

    /// What the stock image takes from our entry point: on its own deepest chain, or on one that
    /// follows the same pointers as ours does. Which pointers a function may follow is a guess, and a
    /// guess that differs between the images is no growth. `past_resolved` is what each stock function
    /// holds at a pointer, if it first follows those that our image has turned into direct calls.
    fn retraced(&self, entry: usize, with_panics: bool, past_resolved: &[u64]) -> u64 {
        let (mut deepest, mut held, mut seen) = (0, 0, BTreeSet::new());
        let mut next = Some(entry);
        while let Some(new) = next.filter(|&it| seen.insert(it)) {
            let ours = &self.ours.functions[new].depths;
            let Some(old) = self.stock.counterpart(&self.ours.functions[new]) else {
                break;
            };
            let stock = &self.stock.functions[old].depths;
            deepest = deepest.max(held + stock.get(with_panics).whole);
            next = ours.get(with_panics).pointee;
            let beyond = next.map_or(0, |it| {
                self.ours.functions[it].depths.get(with_panics).whole
            });
            let in_panic = ours
                .calm
                .at_pointer
                .is_none_or(|it| it + beyond < ours.get(with_panics).whole);
            match stock.get(with_panics && in_panic).at_pointer {
                Some(more) => held += more.max(past_resolved[old]),
                None => break,
            }
        }
        deepest
    }

    /// For each stock function, whether our image may call it directly or have inlined it, where the
    /// stock image takes its address.
    fn resolved_pointees(&self) -> Vec<bool> {
        let used = |stacks: &Stacks, uses: fn(&Function) -> Vec<usize>| -> BTreeSet<usize> {
            stacks.functions.iter().flat_map(uses).collect()
        };
        let callees = |it: &Function| it.calls.iter().map(|call| call.callee).collect();
        let (was_called, is_called) = (used(self.stock, callees), used(self.ours, callees));
        let is_taken = used(self.ours, |it| it.takes.clone());
        let is_resolved = |(old, function)| {
            self.ours.counterpart(function).is_none_or(|new| {
                !is_taken.contains(&new) || is_called.contains(&new) && !was_called.contains(&old)
            })
        };
        let functions = self.stock.functions.iter().enumerate();
        functions.map(is_resolved).collect()
    }

    fn functions_on(&self, chain: &Chain, side: usize) -> IndexSet<usize> {
        self.passes(chain, side).into_iter().collect()
    }

    /// The functions as the chain passes them. `side` is 0 for the stock image, and 1 for ours.
    fn passes(&self, chain: &Chain, side: usize) -> Vec<usize> {
        let functions = &[self.stock, self.ours][side].functions;
        let depth = |it: usize| functions[it].depths.get(chain.with_panics);
        let (mut found, starts) = (Vec::new(), self.starts(chain, side));
        for &start in &starts {
            let to_pointer = Some(&start) != starts.last()
                || chain.reach == Reach::Whole && depth(start).pointee.is_some()
                || chain.reach == Reach::AnyPointee && starts.len() == 1;
            let (mut next, mut seen) = (Some(start), IndexSet::new());
            while let Some(function) = next.filter(|&it| seen.insert(it)) {
                next = depth(function).next[usize::from(to_pointer)];
            }
            found.extend(seen);
        }
        found
    }

    /// The chain's entry point, and each function that it calls through a pointer.
    fn starts(&self, chain: &Chain, side: usize) -> IndexSet<usize> {
        let functions = &[self.stock, self.ours][side].functions;
        let (mut entry, mut starts) = (Some(chain.entry[side]), IndexSet::new());
        while let Some(start) = entry.filter(|&it| starts.insert(it)) {
            entry = match chain.reach {
                Reach::Direct => None,
                Reach::Whole => functions[start].depths.get(chain.with_panics).pointee,
                Reach::AnyPointee => deepest_pointee(functions).filter(|_| starts.len() == 1),
            };
        }
        starts
    }

    /// With the stock callees that may have been merged into the shared code on our chain.
    fn symbols(
        &self,
        stock: impl Iterator<Item = usize>,
        ours: impl Iterator<Item = usize>,
    ) -> Vec<String> {
        let mut symbols: BTreeSet<&String> = BTreeSet::new();
        symbols.extend(stock.flat_map(|it| &self.stock.functions[it].symbols));
        for function in ours.map(|it| &self.ours.functions[it]) {
            symbols.extend(&function.symbols);
            let mut callees = function
                .calls
                .iter()
                .map(|it| &self.ours.functions[it.callee]);
            if let Some(old) = self.stock.counterpart(function)
                && callees.any(|it| is_shared(&it.symbols[0]))
            {
                let callees = self.stock.functions[old].calls.iter();
                let callees = callees.map(|it| &self.stock.functions[it.callee]);
                let gone = callees.filter(|it| self.ours.counterpart(it).is_none());
                symbols.extend(gone.flat_map(|it| &it.symbols));
            }
        }
        symbols.into_iter().cloned().collect()
    }

    fn name(&self, function: usize) -> String {
        demangled(&self.ours.functions[function].symbols[0])
    }
}
