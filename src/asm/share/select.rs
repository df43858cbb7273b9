//! Chooses among overlapping repeats, greatest gain first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::lines::Location;
use super::repeats::{self, Repeat, Repeats};
use super::stream::Position;
use super::stubs::Stubs;
use crate::asm::Goal;
use crate::asm::isa::{Entry, Flow, Scratch};
use crate::asm::listing::program::{Id, Program};
use crate::records::source_map::Mark;
use crate::request::Budget;

/// A run of positions that one instruction replaces.
pub struct ReplacedRun {
    pub first: usize,
    pub last: usize,
    pub replacement: Id,
    pub mark: Option<Mark>,
    /// It ends in a call of the program's own, whose line the replacement must have.
    pub ends_in_call: bool,
}

pub struct Selector<'s, 'a> {
    program: &'s mut Program<'a>,
    stubs: &'s mut Stubs<'a>,
    positions: &'s [Position<'a>],
    goal: Goal,
    taken: Vec<bool>,
    sites: Vec<ReplacedRun>,
}

/// A sequence, and what holds for it at every site.
struct Shape {
    entry: Entry,
    body: Vec<Id>,
    detour: f32,
    /// It ends in a call that overwrites the link register anyway.
    ends_in_call: bool,
}

struct Choice {
    shape: Shape,
    ends: Vec<usize>,
    cost: f32,
    gain: f32,
}

impl<'s, 'a> Selector<'s, 'a> {
    pub fn new(
        program: &'s mut Program<'a>,
        stubs: &'s mut Stubs<'a>,
        positions: &'s [Position<'a>],
        goal: Goal,
    ) -> Self {
        let taken = vec![false; positions.len()];
        Self {
            program,
            stubs,
            positions,
            goal,
            taken,
            sites: Vec::new(),
        }
    }

    /// The sites to rewrite, in program order.
    pub fn select(mut self, budget: &mut Budget) -> Vec<ReplacedRun> {
        let repeats = repeats::find(self.positions);
        let rank = |choice: &Choice| (choice.gain * 16.0) as u64;
        let ranked = repeats
            .all
            .par_iter()
            .enumerate()
            .filter_map(|(index, repeat)| {
                Some((rank(&self.best(&repeats, repeat)?), Reverse(index)))
            });
        let mut queue = BinaryHeap::from(ranked.collect::<Vec<_>>());
        // Gains only fall as sites are taken, so one that has not fallen is the greatest.
        while let Some((promised, Reverse(index))) = queue.pop() {
            let Some(choice) = self.best(&repeats, &repeats.all[index]) else {
                continue;
            };
            if rank(&choice) < promised {
                queue.push((rank(&choice), Reverse(index)));
                continue;
            }
            let last = choice.shape.body[choice.shape.body.len() - 1];
            self.stubs.reserve(self.program, last, choice.cost);
            choice
                .ends
                .iter()
                .for_each(|&end| self.take(&choice.shape, end, budget));
        }
        self.enter_midway(&repeats.ends, budget);
        self.sites.sort_unstable_by_key(|site| site.first);
        self.sites
    }

    fn best(&self, repeats: &Repeats, repeat: &Repeat) -> Option<Choice> {
        let mut ends: Vec<usize> = repeats.ends[repeat.sites.clone()]
            .iter()
            .copied()
            .filter(|&end| !self.taken[end])
            .collect();
        if ends.len() < 2 {
            return None;
        }
        ends.sort_unstable();
        let entries = self
            .stubs
            .entries(self.program, self.positions[ends[0]].step.key);
        let choices = entries.iter().filter_map(|&entry| {
            let shape = self.shape(entry, ends[0], repeat.length)?;
            let cost = self.stubs.cost(self.program, entry, &shape.body)?;
            let mut choice = Choice {
                shape,
                ends: Vec::new(),
                cost,
                gain: 0.0,
            };
            for &end in &ends {
                let overlaps = choice
                    .ends
                    .last()
                    .is_some_and(|&previous| previous + repeat.length > end);
                if let Some(worth) = self.worth(&choice.shape, end).filter(|_| !overlaps) {
                    choice.gain += worth;
                    choice.ends.push(end);
                }
            }
            if self.goal != Goal::Everything {
                choice.gain -= cost;
            }
            (choice.ends.len() > 1 && choice.gain > 0.5).then_some(choice)
        });
        choices.reduce(|best, other| if other.gain > best.gain { other } else { best })
    }

    fn shape(&self, entry: Entry, end: usize, length: usize) -> Option<Shape> {
        let body: Vec<Id> = self.positions[end + 1 - length..=end]
            .iter()
            .map(|position| position.step.key)
            .collect();
        let (instructions, last) = (&self.program.instructions, body[length - 1]);
        let exit = self.stubs.exit(self.program, last)?;
        let link = match entry {
            Entry::Call => Scratch::LINK,
            Entry::SecondCall => Scratch::SECOND_LINK,
            Entry::Jump => Scratch::empty(),
        };
        let mut inner = body
            .iter()
            .map(|&id| &instructions[id])
            .filter(|it| it.flow == Flow::Next);
        let only_forwards = length == 1 && self.stubs.entered_by(last).is_some();
        if only_forwards
            || instructions[body[0]].predicated
            || inner.any(|it| it.mentions().intersects(link))
        {
            return None;
        }
        let ends_in_call = matches!(instructions[self.stubs.last_run(last)].flow, Flow::Call(_));
        Some(Shape {
            entry,
            body,
            detour: self.stubs.detour(exit),
            ends_in_call,
        })
    }

    /// The bytes that the site ending at `end` would save, if it can and should be shared.
    fn worth(&self, shape: &Shape, end: usize) -> Option<f32> {
        let range = end + 1 - shape.body.len()..=end;
        let run = &self.positions[range.clone()];
        let (start, clobbers) = (run[0].step, self.program.isa.clobbers(shape.entry));
        let loses_return = start.unsaved && clobbers.contains(Scratch::LINK) && !shape.ends_in_call;
        if start.live.intersects(clobbers) || loses_return || self.taken[range].contains(&true) {
            return None;
        }
        let bytes: f32 = run.iter().map(|position| position.bytes).sum();
        let unwind_bytes: f32 = run[1..].iter().map(|position| position.unwind_bytes).sum();
        self.goal.worth(
            bytes + unwind_bytes - self.program.isa.site_bytes(shape.entry),
            shape.detour,
            start.heat,
        )
    }

    fn take(&mut self, shape: &Shape, last: usize, budget: &mut Budget) {
        if !budget.take() {
            return;
        }
        let first = last + 1 - shape.body.len();
        self.taken[first..=last].fill(true);
        let run = self.positions[first..=last].iter();
        let used = (self.stubs.lines).site(
            self.positions[first].function,
            run.map(|it| Location::parse(it.location)).collect(),
        );
        let mark = used.site;
        let replacement = self
            .stubs
            .use_for(self.program, shape.entry, &shape.body, used);
        self.sites.push(ReplacedRun {
            first,
            last,
            replacement,
            mark,
            ends_in_call: shape.ends_in_call,
        });
    }

    /// The end of any stub is another stub at no cost, so even a single site gains by it.
    fn enter_midway(&mut self, ends: &[usize], budget: &mut Budget) {
        // The stubs' bodies, last instruction first. Nodes below `ROOTS` stand for the entries.
        const ROOTS: usize = 3;
        let mut trie: FxHashMap<(usize, Id), usize> = FxHashMap::default();
        for stub in &self.stubs.all {
            stub.body
                .iter()
                .rev()
                .fold(stub.entry as usize, |node, &id| {
                    let next = ROOTS + trie.len();
                    *trie.entry((node, id)).or_insert(next)
                });
        }
        let mut ends = ends.to_vec();
        ends.sort_unstable_by_key(|&end| Reverse(end));
        for end in ends {
            for &entry in self
                .stubs
                .entries(self.program, self.positions[end].step.key)
            {
                let mut node = entry as usize;
                let backwards = (0..self.positions[end].reach)
                    .map(|back| end - back)
                    .take_while(|&at| !self.taken[at]);
                let longest = backwards
                    .map_while(|at| {
                        trie.get(&(node, self.positions[at].step.key))
                            .map(|&next| node = next)
                    })
                    .count();
                let mut shapes = (1..=longest)
                    .rev()
                    .filter_map(|length| self.shape(entry, end, length));
                if let Some(shape) = shapes.find(|shape| self.worth(shape, end).is_some()) {
                    self.take(&shape, end, budget);
                }
            }
        }
    }
}
