//! How control and values leave a region.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::columns::{Columns, Source};
use super::group::Region;
use crate::ir::{BlockId, Flags, InstId, Kind, Operand, Text, Value};
use crate::share::find::Occurrence;

/// An unwind path that is longer than this is not searched, and its region is not shared.
const LONGEST_UNWIND_PATH: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    /// To the rest of the region's last block.
    Continue,
    /// To the block that this edge of the item at this index goes to.
    Edge {
        item: u32,
        edge: usize,
    },
    Return,
}

/// One place where the region is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    /// The index of the last item that runs.
    pub item: u32,
    pub exit: usize,
}

/// A value that the overall function returns: what it is at each point, where it matters.
#[derive(Clone)]
pub struct Output {
    pub ty: Text,
    pub at_points: Vec<Option<Source>>,
}

/// What a site does with an output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResultUse {
    /// Stands for this instruction's result.
    Value(InstId),
    /// Feeds this phi, which is outside.
    Phi(InstId),
    Returned,
}

#[derive(Default)]
pub struct Exits {
    pub exits: Vec<Exit>,
    pub points: Vec<Point>,
    /// The index of an invoke. All of them unwind to one pad, and the new call will too.
    pub invoke: Option<u32>,
    pub outputs: Vec<Output>,
    /// For each site, the outputs that it needs.
    pub uses: Vec<Vec<(usize, ResultUse)>>,
}

/// A phi or `ret`, and its operand at each point of one exit.
type Merged = (ResultUse, Vec<Operand>);

/// An operand at one point, for one site: the same value of the region for all, or any outer one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pattern {
    Inside(Value, i64),
    Outer,
}

impl Exits {
    /// `None` if the region has a second entry, or unwinds in more than one way.
    pub fn find(region: &Region) -> Option<Self> {
        let (first, view) = (region.sites[0], region.view(0));
        let mut exits = Self::default();
        let (mut targets, mut pads) = (Vec::new(), IndexSet::new());
        let mut plain_call_unwinds = false;
        for item in 0..region.length {
            let Some(inst) = view
                .inst(first.start + item)
                .filter(|inst| inst.kind != Kind::Phi)
            else {
                continue;
            };
            // Even in a function that must not unwind, such a call is not to gain a pad.
            let at_site =
                |site: &Occurrence| site.view(&region.survey.views).inst(site.start + item);
            plain_call_unwinds |= inst.kind == Kind::Call
                && (region.sites.iter().filter_map(at_site))
                    .any(|it| region.survey.module.may_unwind(it));
            let mut leaving: Vec<_> = (inst.kind == Kind::Ret)
                .then_some((None, Exit::Return))
                .into_iter()
                .collect();
            for (edge, &target) in inst.blocks.iter().enumerate() {
                if inst.kind == Kind::Invoke && edge == 1 {
                    pads.insert(target);
                    exits.invoke = Some(item);
                } else if !region.holds(first, view.label_position(target)) {
                    leaving.push((Some(target), Exit::Edge { item, edge }));
                }
            }
            for (target, exit) in leaving {
                let known = targets.iter().position(|&known| known == target);
                let point = Point {
                    item,
                    exit: known.unwrap_or(targets.len()),
                };
                if known.is_none() {
                    targets.push(target);
                    exits.exits.push(exit);
                }
                if !exits.points.contains(&point) {
                    exits.points.push(point);
                }
            }
        }
        let last = first.start + region.length - 1;
        if view.terminator_position(view.items[last as usize].block) != last {
            exits.points.push(Point {
                item: region.length - 1,
                exit: exits.exits.len(),
            });
            exits.exits.push(Exit::Continue);
        }
        (pads.len() + usize::from(plain_call_unwinds) <= 1).then_some(exits)
    }

    /// Whether the site's unwind path needs nothing that the region computes: an invoke has no
    /// results when it unwinds.
    pub fn can_unwind(&self, region: &Region, site: Occurrence) -> bool {
        let Some(invoke) = self.invoke else {
            return true;
        };
        let view = site.view(&region.survey.views);
        let function = &view.function;
        let pad = view.inst(site.start + invoke).expect("sites match").blocks[1];
        let inner = |from: BlockId| region.holds(site, view.terminator_position(from));
        let agrees = |phi: InstId| {
            let mut values = function[phi]
                .operands
                .iter()
                .zip(&function[phi].blocks)
                .filter(|(_, from)| inner(**from));
            let first = values.next().map(|(value, _)| value);
            values.all(|(value, _)| Some(value) == first)
        };
        let entry = view.items[site.start as usize].block;
        let mut seen = FxHashSet::from_iter([entry]);
        let mut pending = vec![pad];
        let mut searched = 0;
        while let Some(block) = pending.pop() {
            let insts = if block == entry {
                function.phis(block).collect()
            } else {
                function[block].insts.clone()
            };
            searched += insts.len();
            let mut used = insts
                .iter()
                .flat_map(|&id| &function[id].operands)
                .filter_map(Operand::inst);
            if searched > LONGEST_UNWIND_PATH
                || used.any(|id| region.holds(site, view.position(id)))
            {
                return false;
            }
            if block != entry {
                pending.extend(
                    function
                        .successors(block)
                        .iter()
                        .filter(|&&next| next == entry || seen.insert(next)),
                );
            }
        }
        function.phis(pad).all(agrees)
    }

    /// Finds what each site needs from the region, and gives equal needs one output.
    pub fn find_outputs(&mut self, region: &Region, columns: &mut Columns) {
        self.uses = vec![Vec::new(); region.sites.len()];
        self.find_values(region);
        for exit in 0..self.exits.len() {
            self.find_merges(region, exit, columns);
        }
    }

    /// Results that are used beyond the region.
    fn find_values(&mut self, region: &Region) {
        let (first, view) = (region.sites[0], region.view(0));
        let block_of = |item: u32| view.items[(first.start + item) as usize].block;
        for item in 0..region.length {
            let mut output = None;
            for (index, &site) in region.sites.iter().enumerate() {
                let found = &region.view(index).items[(site.start + item) as usize];
                let used = found.first_use != u32::MAX;
                let Some(id) = found.inst.filter(|_| {
                    used && !(region.holds(site, found.first_use)
                        && region.holds(site, found.last_use))
                }) else {
                    continue;
                };
                let output = *output.get_or_insert_with(|| {
                    let source = Source::Inside {
                        base: Value::Inst(InstId(item)),
                        offset: 0,
                        flags: Flags::empty(),
                    };
                    let reaches = |point: &Point| {
                        view.cfg
                            .dominates(block_of(item), block_of(point.item))
                            .then_some(source)
                    };
                    let at_points = self.points.iter().map(reaches).collect();
                    self.place(Output {
                        ty: region.view(index).function[id].ty,
                        at_points,
                    })
                });
                self.uses[index].push((output, ResultUse::Value(id)));
            }
        }
    }

    /// What the phis behind an exit, or the `ret`, get from the region.
    fn find_merges(&mut self, region: &Region, exit: usize, columns: &mut Columns) {
        let points: Vec<usize> = (0..self.points.len())
            .filter(|&point| self.points[point].exit == exit)
            .collect();
        // Rows with one pattern become one output. The n-th such row of each site shares it.
        let mut rows: Vec<(Text, Vec<Pattern>, Vec<Option<Merged>>)> = Vec::new();
        for (index, &site) in region.sites.iter().enumerate() {
            for (user, operands) in self.merged_at(region, site, exit, &points) {
                let pattern = |operand: &Operand| match region.inner_value(site, operand) {
                    Some(base) => Pattern::Inside(base, operand.offset),
                    None => Pattern::Outer,
                };
                let patterns: Vec<_> = operands.iter().map(pattern).collect();
                if patterns[0] == Pattern::Outer
                    && operands.iter().all(|operand| *operand == operands[0])
                {
                    continue;
                }
                let ty = operands[0].ty;
                let free = rows
                    .iter()
                    .position(|row| row.0 == ty && row.1 == patterns && row.2[index].is_none());
                let row = free.unwrap_or_else(|| {
                    rows.push((ty, patterns, vec![None; region.sites.len()]));
                    rows.len() - 1
                });
                rows[row].2[index] = Some((user, operands));
            }
        }
        for (ty, patterns, by_site) in rows {
            let mut at_points = vec![None; self.points.len()];
            for (place, pattern) in patterns.iter().enumerate() {
                let given: Vec<_> = by_site
                    .iter()
                    .map(|row| Some(row.as_ref()?.1[place]))
                    .collect();
                let any = *given.iter().flatten().next().expect("a row has a site");
                // A site that has no such phi ignores the output, so any value will do for it.
                let filler = if any.literal().is_some() {
                    any
                } else {
                    Operand::poison(ty)
                };
                at_points[points[place]] = Some(match *pattern {
                    Pattern::Inside(base, offset) => Source::Inside {
                        base,
                        offset,
                        flags: Flags::empty(),
                    },
                    Pattern::Outer => columns.outer(
                        &given
                            .iter()
                            .map(|value| value.unwrap_or(filler))
                            .collect::<Vec<_>>(),
                    ),
                });
            }
            let output = self.place(Output { ty, at_points });
            for (uses, row) in self.uses.iter_mut().zip(by_site) {
                uses.extend(row.map(|(user, _)| (output, user)));
            }
        }
    }

    /// Each phi behind the exit, or the `ret`, with its operand at each of the exit's points.
    fn merged_at(
        &self,
        region: &Region,
        site: Occurrence,
        exit: usize,
        points: &[usize],
    ) -> Vec<Merged> {
        let view = site.view(&region.survey.views);
        let positions = || {
            points
                .iter()
                .map(|&point| site.start + self.points[point].item)
        };
        match self.exits[exit] {
            Exit::Continue => Vec::new(),
            Exit::Return => {
                let returned: Option<Vec<_>> = positions()
                    .map(|at| view.inst(at)?.operands.first().copied())
                    .collect();
                returned
                    .map(|operands| (ResultUse::Returned, operands))
                    .into_iter()
                    .collect()
            }
            Exit::Edge { item, edge } => {
                let target = view.inst(site.start + item).expect("sites match").blocks[edge];
                let incoming = |phi: InstId, at: u32| {
                    view.function[phi]
                        .incoming(view.items[at as usize].block)
                        .expect("a phi covers its edges")
                };
                view.function
                    .phis(target)
                    .map(|phi| {
                        (
                            ResultUse::Phi(phi),
                            positions().map(|at| incoming(phi, at)).collect(),
                        )
                    })
                    .collect()
            }
        }
    }

    /// Shares an output that agrees with this one wherever both matter.
    fn place(&mut self, new: Output) -> usize {
        let agrees = |old: &Output| {
            old.ty == new.ty
                && old
                    .at_points
                    .iter()
                    .zip(&new.at_points)
                    .all(|(a, b)| a.is_none() || b.is_none() || a == b)
        };
        let Some(index) = self.outputs.iter().position(agrees) else {
            self.outputs.push(new);
            return self.outputs.len() - 1;
        };
        self.outputs[index]
            .at_points
            .iter_mut()
            .zip(new.at_points)
            .for_each(|(old, new)| *old = old.or(new));
        index
    }
}
