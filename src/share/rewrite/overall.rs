//! Builds the one function that serves every site of a group.

use rustc_hash::FxHashMap;

use super::combine::{Draft, combine, whole_slot_marker};
use super::debug::Original;
use crate::ir::{BlockId, Inst, InstId, Kind, Operand, Param, Text, Value, text};
use crate::share::find::{Occurrence, legal};
use crate::share::plan::{Exit, Group, Survey, index_type};

pub fn overall_function(survey: &Survey, group: &Group, name: Text) -> Draft {
    let place = |site: &Occurrence| {
        (
            site.function as usize,
            site.view(&survey.views).items[site.start as usize].block,
        )
    };
    let places: Vec<_> = group.sites.iter().map(place).collect();
    let params = group
        .params()
        .map(|column| Param::plain(column.ty))
        .collect();
    let draft = Draft::new(
        survey,
        name,
        &places,
        Param::plain(result_type(&returned_types(group))),
        params,
    );
    let mut builder = Builder {
        survey,
        group,
        draft,
        columns: Vec::new(),
        blocks: FxHashMap::default(),
        stubs: Vec::new(),
    };
    builder.begin();
    builder.copy_items();
    builder.finish();
    builder.draft
}

/// The exit's index if there is a choice, then the outputs.
pub(super) fn returned_types(group: &Group) -> Vec<Text> {
    let exits = group.exits.exits.len();
    let outputs = group.results.types.iter().copied().filter(|_| exits > 0);
    (exits > 1)
        .then(|| index_type(exits))
        .into_iter()
        .chain(outputs)
        .collect()
}

fn result_type(members: &[Text]) -> Text {
    match members {
        [] => text("void"),
        [only] => *only,
        _ => text(&format!(
            "{{ {} }}",
            members
                .iter()
                .map(|ty| ty.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        )),
    }
}

/// The item at each index becomes the instruction with that id, so inner values need no map.
struct Builder<'a> {
    survey: &'a Survey<'a>,
    group: &'a Group,
    draft: Draft,
    /// Each column's parameter or stack slot, less the offset that it is passed with.
    columns: Vec<Operand>,
    /// The copy of each of the first site's blocks.
    blocks: FxHashMap<BlockId, BlockId>,
    /// For each point of exit, a block that only leaves.
    stubs: Vec<BlockId>,
}

impl Builder<'_> {
    fn begin(&mut self) {
        let (first, function) = (self.group.sites[0], &mut self.draft.function);
        let view = first.view(&self.survey.views);
        function.insts = vec![Inst::unreachable(); self.group.length as usize];
        let entry = function.add_block();
        let mut params = 0..;
        for (column, sunk) in self.group.columns.iter().zip(&self.group.sunk) {
            self.columns.push(match (sunk, column.values[0].inst()) {
                (Some(_), Some(slot)) => {
                    let slot =
                        function.push(entry, combine(self.survey.module, &[&view.function[slot]]));
                    Operand {
                        offset: column.values[0].offset - column.lowest,
                        ..slot
                    }
                }
                _ => Operand {
                    offset: -column.lowest,
                    ..Operand::new(column.ty, Value::Param(params.next().unwrap_or(0)))
                },
            });
        }
        for item in view.items[first.start as usize..][..self.group.length as usize]
            .iter()
            .skip(1)
        {
            if item.inst.is_none() {
                self.blocks.insert(item.block, function.add_block());
            }
        }
        let last = self
            .blocks
            .get(&view.items[(first.start + self.group.length - 1) as usize].block);
        for point in &self.group.exits.points {
            let continues = self.group.exits.exits[point.exit] == Exit::Continue;
            self.stubs.push(if continues {
                *last.unwrap_or(&entry)
            } else {
                function.add_block()
            });
        }
    }

    fn copy_items(&mut self) {
        let (group, views) = (self.group, &self.survey.views);
        let (first, view) = (group.sites[0], group.sites[0].view(views));
        let copy_of = |blocks: &FxHashMap<BlockId, BlockId>, block| {
            blocks.get(&block).copied().unwrap_or(BlockId::ENTRY)
        };
        let mut unwinds = false;
        for item in 0..group.length {
            let block = copy_of(
                &self.blocks,
                view.items[(first.start + item) as usize].block,
            );
            self.copy_markers(item, block);
            let Some(insts) = group
                .sites
                .iter()
                .map(|site| site.view(views).inst(site.start + item))
                .collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            unwinds |= insts[0].call.is_some()
                && legal::unwinds(self.survey.module, &view.function, insts[0]);
            let mut inst = combine(self.survey.module, &insts);
            inst.operands
                .truncate(legal::value_operands(insts[0]).len());
            inst.call
                .iter_mut()
                .for_each(|call| call.in_funclet = false);
            if inst.kind == Kind::Phi {
                inst.blocks
                    .iter_mut()
                    .for_each(|from| *from = copy_of(&self.blocks, *from));
            } else {
                for (operand, &source) in
                    inst.operands.iter_mut().zip(&group.sources[item as usize])
                {
                    *operand = Operand {
                        abi: operand.abi,
                        ..self.draft.operand(
                            block,
                            operand.ty,
                            source,
                            |value| value,
                            &self.columns,
                        )
                    };
                }
                inst.blocks.truncate(if inst.kind == Kind::Invoke {
                    1
                } else {
                    usize::MAX
                });
                inst.blocks
                    .iter_mut()
                    .for_each(|target| *target = self.target(item, Some(*target)));
            }
            let mut then = None;
            match inst.kind {
                Kind::Ret => inst = Inst::jump(self.target(item, None)),
                Kind::Invoke => {
                    then = inst.blocks.pop();
                    (inst.kind, inst.opcode, inst.metadata) =
                        (Kind::Call, text("call"), Text::default());
                }
                _ => {}
            }
            let function = &mut self.draft.function;
            function[InstId(item)] = inst;
            function[block].insts.push(InstId(item));
            then.into_iter()
                .for_each(|next| _ = function.push(block, Inst::jump(next)));
            let original = |(index, site): (usize, &Occurrence)| {
                let view = site.view(views);
                let id = view.items[(site.start + item) as usize].inst?;
                Some(Original::of(index, view, id, |operand| {
                    self.in_shared(index, operand)
                }))
            };
            let originals = group
                .sites
                .iter()
                .enumerate()
                .filter_map(original)
                .collect();
            self.draft.originals.push((InstId(item), originals));
        }
        if !unwinds {
            self.draft.add_attribute("nounwind");
        }
    }

    /// What a value of the site at `index` is in the shared function.
    fn in_shared(&self, index: usize, operand: Operand) -> Option<Operand> {
        let site = self.group.sites[index];
        let position = operand
            .inst()
            .map(|id| site.view(&self.survey.views).position(id));
        let item = position.and_then(|position| position.checked_sub(site.start));
        if let Some(item) = item.filter(|&item| item < self.group.length) {
            return Some(Operand {
                value: Value::Inst(InstId(item)),
                ..operand
            });
        }
        let mut columns = self.group.columns.iter().zip(&self.columns);
        let (column, inside) = columns.find(|(it, _)| it.values[index].value == operand.value)?;
        Some(Operand {
            offset: inside.offset + operand.offset - (column.values[index].offset - column.lowest),
            ..*inside
        })
    }

    /// Where an edge of the first site goes in the copy. `None` is the edge of a `ret`.
    fn target(&self, item: u32, original: Option<BlockId>) -> BlockId {
        if let Some(&inside) = original.and_then(|block| self.blocks.get(&block)) {
            return inside;
        }
        let (exits, first) = (&self.group.exits, self.group.sites[0]);
        let leads_there = |exit: Exit| match exit {
            Exit::Edge { item, edge } => {
                first
                    .view(&self.survey.views)
                    .inst(first.start + item)
                    .map(|inst| inst.blocks[edge])
                    == original
            }
            Exit::Return => original.is_none(),
            Exit::Continue => false,
        };
        let point = exits
            .points
            .iter()
            .position(|point| point.item == item && leads_there(exits.exits[point.exit]));
        self.stubs[point.expect("every edge that leaves has a point")]
    }

    fn copy_markers(&mut self, item: u32, block: BlockId) {
        let view = self.group.sites[0].view(&self.survey.views);
        for (slot, markers) in self.columns.iter().zip(&self.group.sunk) {
            for &(_, starts) in markers.iter().flatten().filter(|&&(at, _)| at == item) {
                let mut models = view.markers.iter().map(|&id| &view.function[id]);
                let model = models.find(|marker| {
                    marker
                        .lifetime_marker()
                        .is_some_and(|(_, start)| start == starts)
                });
                let model = model.expect("the slot's markers are among them");
                let mut marker = whole_slot_marker(self.survey.module, model);
                marker
                    .operands
                    .truncate(legal::value_operands(&marker).len());
                marker
                    .call
                    .iter_mut()
                    .for_each(|call| call.in_funclet = false);
                *marker.operands.last_mut().expect("a marker names its slot") =
                    Operand::new(slot.ty, slot.value);
                self.draft.function.push(block, marker);
            }
        }
    }

    fn finish(&mut self) {
        let group = self.group;
        if group.exits.points.is_empty() {
            self.draft.add_attribute("noreturn");
            // Later rounds and the machine stage know a panic by these two together.
            if group.sites.iter().all(|&site| self.survey.only_fails(site)) {
                self.draft.add_attribute("cold");
            }
        } else {
            self.return_results();
        }
        for item in (0..group.length).map(InstId) {
            if self.draft.function[item].kind == Kind::Phi {
                self.draft.feed_phi(
                    item,
                    &group.sources[item.index()],
                    |value| value,
                    &self.columns,
                );
            }
        }
        self.draft.function.merge_straight_blocks();
    }

    /// Joins the exits in one block, whose phis are the exit's index and the outputs.
    fn return_results(&mut self) {
        let (exits, results) = (&self.group.exits, &self.group.results);
        let join = self.draft.function.add_block();
        let index_ty = index_type(exits.exits.len());
        let mut rows: Vec<Vec<Operand>> = Vec::new();
        if exits.exits.len() > 1 {
            rows.push(
                exits
                    .points
                    .iter()
                    .map(|point| Operand::index(index_ty, point.exit))
                    .collect(),
            );
        }
        let leading = rows.len();
        for output in &exits.outputs {
            let at = |(source, &stub): (&Option<_>, _)| match *source {
                Some(source) => {
                    self.draft
                        .operand(stub, output.ty, source, |value| value, &self.columns)
                }
                None => Operand::poison(output.ty),
            };
            rows.push(output.at_points.iter().zip(&self.stubs).map(at).collect());
        }
        let function = &mut self.draft.function;
        self.stubs
            .iter()
            .for_each(|&stub| _ = function.push(stub, Inst::jump(join)));
        let merge = |row: Vec<Operand>| match row.iter().all(|operand| *operand == row[0]) {
            true => row[0],
            false => function.push(
                join,
                Inst::phi(row[0].ty, row.into_iter().zip(self.stubs.iter().copied())),
            ),
        };
        let values: Vec<Operand> = rows.into_iter().map(merge).collect();

        let blocks: Vec<BlockId> = results
            .blocks
            .iter()
            .map(|_| function.add_block())
            .collect();
        let selector = self
            .columns
            .last()
            .copied()
            .unwrap_or(Operand::poison(index_ty));
        function.push(join, Inst::dispatch(selector, &blocks));
        for (places, block) in results.blocks.iter().zip(blocks) {
            let outputs = places
                .iter()
                .map(|output| output.map(|output| values[leading + output]));
            let members: Vec<Option<Operand>> = values[..leading]
                .iter()
                .copied()
                .map(Some)
                .chain(outputs)
                .collect();
            let ty = function.header.result.ty;
            let mut returned = Operand::poison(ty);
            for (place, member) in members
                .iter()
                .enumerate()
                .filter_map(|(place, member)| Some((place, (*member)?)))
            {
                let mut insert = Inst::new(Kind::Value, "insertvalue", ty, [returned, member]);
                insert.tail = text(&format!(", {place}"));
                returned = if members.len() == 1 {
                    member
                } else {
                    function.push(block, insert)
                };
            }
            function.push(block, Inst::ret((!members.is_empty()).then_some(returned)));
        }
    }
}
