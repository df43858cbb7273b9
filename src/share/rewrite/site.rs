//! Replaces the regions of one function with calls.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::debug::location_of_moved;
use super::overall::returned_types;
use crate::ir::{BlockId, Function, Inst, InstId, Kind, Module, Operand, Record, Value, text};
use crate::share::find::{Funclet, Occurrence, View};
use crate::share::plan::{Exit, Group, Lifetimes, ResultUse, Survey};

/// `calls` gives a group, the index of one of its sites in this function, and its overall function.
pub fn call_overall_functions(
    survey: &Survey,
    function: usize,
    calls: &[(&Group, usize, &Function)],
) -> Function {
    let view = survey.view(function);
    let mut editor = Editor {
        module: survey.module,
        view,
        lifetimes: survey.lifetimes(function),
        function: Function {
            source: None,
            ..view.function.clone()
        },
        removed: vec![false; view.function.insts.len()],
        inserted: FxHashMap::default(),
        replaced: FxHashMap::default(),
        unmarked: FxHashSet::default(),
        touched: FxHashSet::default(),
    };
    for &(group, index, overall) in calls {
        editor.replace(
            &Cut {
                group,
                index,
                site: group.sites[index],
            },
            overall,
        );
    }
    editor.finish(&survey.module.functions[function])
}

struct Cut<'a> {
    group: &'a Group,
    index: usize,
    site: Occurrence,
}

impl Cut<'_> {
    fn positions(&self) -> std::ops::Range<u32> {
        self.site.start..self.site.start + self.group.length
    }
}

/// Reads the view, which does not change, and collects edits so that sites cannot disturb each other.
struct Editor<'a> {
    module: &'a Module,
    view: &'a View,
    lifetimes: &'a Lifetimes,
    function: Function,
    removed: Vec<bool>,
    /// What takes the place of each region's first instruction.
    inserted: FxHashMap<InstId, Vec<InstId>>,
    replaced: FxHashMap<Value, Operand>,
    /// Slots that lose all their lifetime markers.
    unmarked: FxHashSet<Value>,
    touched: FxHashSet<BlockId>,
}

impl Editor<'_> {
    fn replace(&mut self, cut: &Cut, overall: &Function) {
        let (view, group) = (self.view, cut.group);
        let items = &view.items[cut.site.start as usize..][..group.length as usize];
        let (entry, first) = (
            items[0].block,
            items[0].inst.expect("a region starts with an instruction"),
        );
        let ids: Vec<InstId> = (cut
            .positions()
            .skip(1)
            .flat_map(|at| view.markers_before(at).iter().copied()))
        .chain(items.iter().filter_map(|item| item.inst))
        .collect();
        ids.iter().for_each(|id| self.removed[id.index()] = true);
        self.touched.extend(items.iter().map(|item| item.block));
        let insts = items
            .iter()
            .filter_map(|item| Some(&view.function[item.inst?]));
        let location = location_of_moved(self.module, insts);

        let mut call = Inst::call_to(
            overall,
            group.params().map(|column| column.values[cut.index]),
        )
        .at(location);
        if let Some(Funclet::Pad(pad)) = view.funclets[entry.index()] {
            call.operands
                .push(Operand::new(text("token"), Value::Inst(pad)));
            call.call.iter_mut().for_each(|call| call.in_funclet = true);
        }
        let (starts, ends) = self.move_markers(cut);
        // New code goes into a block of its own first, and is spliced in by `finish`.
        let staging = self.function.add_block();
        starts
            .into_iter()
            .for_each(|start| _ = self.function.push(staging, start));
        let (mut after, mut from) = (staging, entry);
        if let Some(invoke) = group.exits.invoke {
            let pad = view
                .inst(cut.site.start + invoke)
                .expect("sites match")
                .blocks[1];
            after = self.function.add_block();
            from = after;
            call = Inst {
                kind: Kind::Invoke,
                opcode: text("invoke"),
                ..call
            }
            .with_blocks([after, pad]);
            self.redirect_phis(cut, pad, entry, |_| None);
        }
        let returned = self.function.push(staging, call);
        let results = self.unpack(group, returned, after);
        let result_of = |user: ResultUse| {
            let &(output, _) = group.exits.uses[cut.index]
                .iter()
                .find(|(_, each)| *each == user)?;
            let places = &group.results.blocks[group.results.block_of_site[cut.index]];
            let place = places.iter().position(|&each| each == Some(output))?;
            results
                .get(place + usize::from(group.exits.exits.len() > 1))
                .copied()
        };
        for &(_, user) in &group.exits.uses[cut.index] {
            if let (ResultUse::Value(id), Some(result)) = (user, result_of(user)) {
                self.replaced.insert(Value::Inst(id), result);
            }
        }
        let straight = items.iter().all(|item| item.inst.is_some());
        let mut targets = Vec::new();
        for (&exit, ends) in group.exits.exits.iter().zip(ends) {
            let own_block =
                group.exits.exits.len() > 1 && (!ends.is_empty() || exit == Exit::Return);
            let block = if own_block {
                self.function.add_block()
            } else {
                after
            };
            ends.into_iter()
                .for_each(|end| _ = self.function.push(block, end));
            let leave = match exit {
                Exit::Continue if straight => continue,
                Exit::Continue => Inst::jump(items[items.len() - 1].block),
                Exit::Return => {
                    let own = cut
                        .positions()
                        .filter_map(|at| view.inst(at))
                        .find(|inst| inst.kind == Kind::Ret);
                    Inst::ret(
                        result_of(ResultUse::Returned)
                            .or(own.and_then(|ret| ret.operands.first().copied())),
                    )
                }
                Exit::Edge { item, edge } => {
                    let target = view
                        .inst(cut.site.start + item)
                        .expect("sites match")
                        .blocks[edge];
                    self.redirect_phis(cut, target, if own_block { block } else { from }, |phi| {
                        result_of(ResultUse::Phi(phi))
                    });
                    Inst::jump(target)
                }
            };
            targets.push(if own_block {
                Some(block)
            } else {
                leave.blocks.first().copied()
            });
            if own_block || group.exits.exits.len() == 1 {
                self.function.push(block, leave.at(location));
            }
        }
        match group.exits.exits.len() {
            0 => _ = self.function.push(after, Inst::unreachable().at(location)),
            1 => {}
            _ => {
                _ = self.function.push(
                    after,
                    Inst::dispatch(
                        results[0],
                        &targets.into_iter().flatten().collect::<Vec<_>>(),
                    )
                    .at(location),
                )
            }
        }
        let new = std::mem::take(&mut self.function[staging].insts);
        self.function[new[0]].records = self.carried_records(cut, ids);
        self.inserted.insert(first, new);
    }

    fn unpack(&mut self, group: &Group, returned: Operand, block: BlockId) -> Vec<Operand> {
        let types = returned_types(group);
        let location = returned
            .inst()
            .and_then(|call| self.function[call].location);
        let member = |(place, &ty): (usize, _)| {
            let mut extract = Inst::new(Kind::Value, "extractvalue", ty, [returned]).at(location);
            extract.tail = text(&format!(", {place}"));
            self.function.push(block, extract)
        };
        if types.len() == 1 {
            vec![returned]
        } else {
            types.iter().enumerate().map(member).collect()
        }
    }

    /// The edges from the region to `target` become one from `from`.
    fn redirect_phis(
        &mut self,
        cut: &Cut,
        target: BlockId,
        from: BlockId,
        result: impl Fn(InstId) -> Option<Operand>,
    ) {
        let view = self.view;
        let inside = |block: BlockId| {
            block.index() < view.function.blocks.len()
                && cut.positions().contains(&view.terminator_position(block))
        };
        for phi in view.function.phis(target) {
            let inst = &mut self.function[phi];
            let (old, mut kept): (Vec<_>, Vec<_>) = inst
                .operands
                .iter()
                .copied()
                .zip(inst.blocks.iter().copied())
                .partition(|&(_, block)| inside(block));
            kept.push((result(phi).unwrap_or(old[0].0), from));
            (inst.operands, inst.blocks) = kept.into_iter().unzip();
        }
    }

    /// A marker may only name a slot of its own function, so lifetimes grow to cover the call:
    /// the starts before it, and the ends behind each exit.
    fn move_markers(&mut self, cut: &Cut) -> (Vec<Inst>, Vec<Vec<Inst>>) {
        let (view, exits) = (self.view, &cut.group.exits);
        let sunk = cut
            .group
            .columns
            .iter()
            .zip(&cut.group.sunk)
            .filter(|(_, sunk)| sunk.is_some());
        for slot in sunk.map(|(column, _)| column.values[cut.index]) {
            self.unmarked.insert(slot.value);
            slot.inst()
                .into_iter()
                .for_each(|id| self.removed[id.index()] = true);
        }
        let mut inside: IndexMap<Value, [Option<&Inst>; 2]> = IndexMap::new();
        for marker in cut
            .positions()
            .skip(1)
            .flat_map(|at| view.markers_before(at))
            .map(|&id| &view.function[id])
        {
            let (slot, starts) = marker.lifetime_marker().expect("the view lists markers");
            inside.entry(slot).or_default()[usize::from(starts)] = Some(marker);
        }
        let copy = |marker: &Inst| Inst {
            records: Vec::new(),
            ..marker.clone()
        };
        let (mut starts, mut ends) = (Vec::new(), vec![Vec::new(); exits.exits.len()]);
        for (slot, [end, start]) in inside {
            // An earlier start would wipe what the slot may hold already.
            if start.is_some() && self.lifetimes.may_be_alive(view, slot, cut.site.start) {
                self.unmarked.insert(slot);
            }
            starts.extend(start.map(copy));
            for (exit, ends) in ends
                .iter_mut()
                .enumerate()
                .filter(|&(exit, _)| exits.exits[exit] != Exit::Return)
            {
                let mut points = exits.points.iter().filter(|point| point.exit == exit);
                if !points.any(|point| {
                    self.lifetimes
                        .may_be_alive(view, slot, cut.site.start + point.item)
                }) {
                    ends.extend(end.map(copy));
                }
            }
        }
        (starts, ends)
    }

    /// The records that stood before the region, then each variable that it sets as unknown.
    fn carried_records(&self, cut: &Cut, mut ids: Vec<InstId>) -> Vec<Record> {
        let first = self.view.items[cut.site.start as usize].inst;
        ids.sort_by_key(|&id| self.view.position(id));
        let mut records = Vec::new();
        let mut seen = FxHashSet::default();
        for id in ids {
            for record in &self.view.function[id].records {
                if Some(id) == first || record.kind == "dbg_declare" {
                    records.push(record.clone());
                } else if record.kind == "dbg_value"
                    && seen.insert((record.variable, record.expression, record.location))
                {
                    let values = record
                        .values
                        .iter()
                        .map(|value| Operand::poison(value.ty))
                        .collect();
                    records.push(Record {
                        values,
                        ..record.clone()
                    });
                }
            }
        }
        records
    }

    fn finish(mut self, original: &Function) -> Function {
        for block in self.view.function.block_ids() {
            if !self.touched.contains(&block) {
                // The arranged order was only for matching.
                self.function[block]
                    .insts
                    .clone_from(&original[block].insts);
                original[block]
                    .insts
                    .iter()
                    .for_each(|&id| self.function[id].records.clone_from(&original[id].records));
                continue;
            }
            let old = std::mem::take(&mut self.function[block].insts);
            let kept = |id: InstId| {
                (!self.removed[id.index()] || self.view.function[id].kind == Kind::Alloca)
                    .then_some(id)
            };
            let new = old.into_iter().flat_map(|id| {
                self.inserted
                    .remove(&id)
                    .into_iter()
                    .flatten()
                    .chain(kept(id))
            });
            self.function[block].insts = new.collect();
        }
        self.function
            .substitute(|value| self.replaced.get(&value).copied());
        self.function.remove_where(|id, inst| {
            self.removed.get(id.index()) == Some(&true)
                || inst
                    .lifetime_marker()
                    .is_some_and(|(slot, _)| self.unmarked.contains(&slot))
        });
        self.function.remove_dead();
        self.function.merge_straight_blocks();
        self.function
    }
}
