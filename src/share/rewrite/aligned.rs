//! Builds one body from two aligned functions, and a thunk for each.
//!
//! Each step gets a block, and a last parameter selects the way where the members part. So a call
//! runs exactly one member's instructions, in their order. Operands are filled in once the control
//! flow is complete, and straight runs of blocks are then joined.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::combine::{Draft, combine, whole_slot_marker};
use super::debug::Original;
use super::merged::{MergedDraft, common_param, merged_header, thunk};
use crate::ir::{
    BlockId, Inst, InstId, Kind, Module, Operand, Param, Ssa, Text, Value, Variable, text,
};
use crate::share::find::View;
use crate::share::plan::{Alignment, Lifetimes, Pair, Survey};

const SIDES: [usize; 2] = [0, 1];

pub fn aligned_function(survey: &Survey, alignment: &Alignment, name: Text) -> MergedDraft {
    let (module, views) = (
        survey.module,
        alignment.members.map(|member| survey.view(member)),
    );
    let param = |pair: &Pair<u32>| {
        let own =
            each(*pair).map(|(side, index)| views[side].function.header.params[index as usize]);
        // A member passes poison for the other's parameter, which keeps no promise.
        let hints = if pair.contains(&None) {
            Text::default()
        } else {
            common_param(own.clone()).hints
        };
        Param {
            hints,
            ..common_param(own)
        }
    };
    let selector = Operand::new(text("i1"), Value::Param(alignment.params.len() as u32));
    let params = alignment
        .params
        .iter()
        .map(param)
        .chain([Param::plain(selector.ty)])
        .collect();
    let mut builder = Builder {
        module,
        views,
        alignment,
        selector,
        draft: merged_header(survey, name, &alignment.members, params),
        blocks: views.map(|view| vec![None; view.items.len()]),
        copies: FxHashMap::default(),
        made: Vec::new(),
        edges: FxHashMap::default(),
    };
    builder.lay_out();
    builder.copy_markers(alignment.members.map(|member| survey.lifetimes(member)));
    builder.note_originals();
    builder.fill_operands();
    let mut draft = builder.draft;
    draft.function.remove_dead();
    draft.function.merge_straight_blocks();

    let thunk = |side: usize| {
        let argument = |(pair, param): (&Pair<u32>, &Param)| match pair[side] {
            Some(index) => Operand::new(param.ty, Value::Param(index)),
            None => Operand::poison(param.ty),
        };
        let passed = alignment
            .params
            .iter()
            .zip(&draft.function.header.params)
            .map(argument);
        let member = &module.functions[alignment.members[side]];
        thunk(
            module,
            member,
            &draft.function,
            passed.chain([Operand::index(selector.ty, side)]),
        )
    };
    MergedDraft {
        thunks: SIDES.map(thunk).into(),
        shared: draft,
    }
}

fn each<T: Clone>(pair: Pair<T>) -> impl Iterator<Item = (usize, T)> + Clone {
    SIDES
        .into_iter()
        .zip(pair)
        .filter_map(|(side, own)| Some((side, own?)))
}

/// One member's lifetime markers for a slot in one place, and whether each is a start.
type Marks = Vec<(bool, InstId)>;

/// What a member's instruction became.
#[derive(Clone, Copy)]
struct Copied {
    id: InstId,
    /// Where its result first exists.
    home: BlockId,
    /// The other member never runs it.
    exclusive: bool,
}

struct Builder<'a> {
    module: &'a Module,
    views: [&'a View; 2],
    alignment: &'a Alignment,
    selector: Operand,
    draft: Draft,
    /// The block of the step at each position.
    blocks: [Vec<Option<BlockId>>; 2],
    copies: FxHashMap<(usize, InstId), Copied>,
    /// Each new instruction, its block, and those that it stands for.
    made: Vec<(InstId, BlockId, Pair<InstId>)>,
    /// For each label's block, its predecessors, and the members' blocks that each one ends.
    edges: FxHashMap<BlockId, Vec<(BlockId, Pair<BlockId>)>>,
}

impl Builder<'_> {
    fn lay_out(&mut self) {
        let entry = self.draft.function.add_block();
        let steps: Vec<_> = self
            .alignment
            .steps
            .iter()
            .map(|&step| (step, self.draft.function.add_block()))
            .collect();
        for &(step, block) in &steps {
            each(step)
                .for_each(|(side, position)| self.blocks[side][position as usize] = Some(block));
        }
        self.copy_all(entry, [Some(BlockId::ENTRY); 2], |inst| {
            inst.kind == Kind::Alloca
        });
        let starts = SIDES.map(|side| self.blocks[side][0]);
        self.leave(entry, starts);
        // One member may start at a label where the other has phis.
        self.edges
            .extend(each(starts).map(|(_, start)| (start, vec![(entry, [None; 2])])));
        for (step, block) in steps {
            let item = |side: usize| Some(&self.views[side].items[step[side]? as usize]);
            let (originals, within) = (
                SIDES.map(|side| item(side)?.inst),
                SIDES.map(|side| Some(item(side)?.block)),
            );
            if originals == [None; 2] {
                self.copy_all(block, within, |inst| inst.kind == Kind::Phi);
                let pads = SIDES.map(|side| {
                    self.insts_of(side, within[side], |inst| inst.opcode == "landingpad")
                        .pop()
                });
                if pads != [None; 2] {
                    self.copy(block, pads, within.contains(&None));
                }
            } else {
                let id = self.copy(block, originals, within.contains(&None));
                if each(step).all(|(side, at)| {
                    self.views[side].terminator_position(self.views[side].items[at as usize].block)
                        == at
                }) {
                    self.connect(block, id, originals, within);
                    continue;
                }
            }
            self.leave(
                block,
                SIDES.map(|side| self.next_block(side, step[side]? + 1)),
            );
        }
    }

    /// The block of the first step from `position` on.
    fn next_block(&self, side: usize, position: u32) -> Option<BlockId> {
        self.blocks[side][position as usize..]
            .iter()
            .find_map(|&block| block)
    }

    fn insts_of(
        &self,
        side: usize,
        block: Option<BlockId>,
        wanted: impl Fn(&Inst) -> bool,
    ) -> Vec<InstId> {
        let function = &self.views[side].function;
        block
            .iter()
            .flat_map(|&block| function[block].insts.iter().copied())
            .filter(|&id| wanted(&function[id]))
            .collect()
    }

    /// Copies stack slots or phis, each fused pair as one.
    fn copy_all(
        &mut self,
        block: BlockId,
        within: Pair<BlockId>,
        wanted: impl Fn(&Inst) -> bool + Copy,
    ) {
        for side in SIDES {
            for id in self.insts_of(side, within[side], wanted) {
                let mut originals = [None; 2];
                match self.alignment.fused.iter().find(|pair| pair[side] == id) {
                    Some(_) if side == 1 => continue,
                    Some(pair) => originals = pair.map(Some),
                    None => originals[side] = Some(id),
                }
                self.copy(block, originals, within.contains(&None));
            }
        }
    }

    fn copy(&mut self, home: BlockId, originals: Pair<InstId>, exclusive: bool) -> InstId {
        let insts: Vec<&Inst> = each(originals)
            .map(|(side, id)| &self.views[side].function[id])
            .collect();
        let id = self.draft.function.add_inst(combine(self.module, &insts));
        self.draft.function[home].insts.push(id);
        self.copies.extend(each(originals).map(|original| {
            (
                original,
                Copied {
                    id,
                    home,
                    exclusive,
                },
            )
        }));
        self.made.push((id, home, originals));
        id
    }

    /// Ends a block, sending each member to its own target.
    fn leave(&mut self, block: BlockId, targets: Pair<BlockId>) {
        let terminator = match targets {
            [Some(first), Some(second)] if first != second => {
                Inst::dispatch(self.selector, &[first, second])
            }
            [first, second] => Inst::jump(first.or(second).expect("a step has a member")),
        };
        self.draft.function.push(block, terminator);
    }

    /// Points a terminator at its targets, through a block of their own where the members part.
    fn connect(
        &mut self,
        block: BlockId,
        id: InstId,
        originals: Pair<InstId>,
        within: Pair<BlockId>,
    ) {
        let mut known: FxHashMap<Pair<BlockId>, BlockId> = FxHashMap::default();
        for edge in 0..self.draft.function[id].blocks.len() {
            let targets = SIDES.map(|side| {
                let view = self.views[side];
                self.next_block(
                    side,
                    view.label_position(view.function[originals[side]?].blocks[edge]),
                )
            });
            let parts = matches!(targets, [Some(first), Some(second)] if first != second);
            let has_result = self.draft.function[id].kind == Kind::Invoke && edge == 0;
            let way = match known.get(&targets) {
                Some(&way) => way,
                None if parts || has_result => {
                    let way = self.draft.function.add_block();
                    self.leave(way, targets);
                    for (side, target) in each(targets).take(if parts { 2 } else { 1 }) {
                        let users =
                            SIDES.map(|user| within[user].filter(|_| !parts || user == side));
                        self.edges.entry(target).or_default().push((way, users));
                    }
                    way
                }
                None => {
                    let target = targets[0].or(targets[1]).expect("a step has a member");
                    self.edges.entry(target).or_default().push((block, within));
                    target
                }
            };
            known.insert(targets, way);
            self.draft.function[id].blocks[edge] = way;
            for original in each(originals).filter(|_| has_result) {
                self.copies
                    .entry(original)
                    .and_modify(|copy| copy.home = way);
            }
        }
    }

    /// Where both members run, a fused slot's markers stay if both have them, or if the slot is dead
    /// for the member without. Otherwise an end is left out, and a start takes all the others with it.
    fn copy_markers(&mut self, lifetimes: [&Lifetimes; 2]) {
        let mut places: IndexMap<(InstId, BlockId), [Marks; 2]> = IndexMap::new();
        for (side, view) in SIDES.into_iter().zip(self.views) {
            for &marker in &view.markers {
                if let Some((Value::Inst(slot), starts)) = view.function[marker].lifetime_marker()
                    && let Some(block) = self.next_block(side, view.position(marker))
                {
                    places
                        .entry((self.copies[&(side, slot)].id, block))
                        .or_default()[side]
                        .push((starts, marker));
                }
            }
        }
        let fused: FxHashMap<InstId, [InstId; 2]> = (self.alignment.fused.iter())
            .map(|&pair| (self.copies[&(0, pair[0])].id, pair))
            .collect();
        let is_always_alive = |pair: &[InstId; 2]| {
            SIDES
                .iter()
                .any(|&side| !lifetimes[side].is_marked(Value::Inst(pair[side])))
        };
        let mut unmarked: FxHashSet<InstId> = fused
            .iter()
            .filter(|(_, pair)| is_always_alive(pair))
            .map(|(&slot, _)| slot)
            .collect();
        let mut kept = Vec::new();
        for (&(slot, block), marks) in &places {
            let side = usize::from(marks[0].is_empty());
            let edges = |side: usize| marks[side].iter().map(|&(starts, _)| starts);
            let other = fused
                .get(&slot)
                .zip(self.alignment.steps[block.index() - 1][1 - side]);
            let disturbs = other.is_some_and(|(pair, position)| match marks[1 - side].is_empty() {
                true => lifetimes[1 - side].may_be_alive(
                    self.views[1 - side],
                    Value::Inst(pair[1 - side]),
                    position,
                ),
                false => !edges(0).eq(edges(1)),
            });
            if !disturbs {
                kept.extend(
                    marks[side]
                        .iter()
                        .map(|&(_, marker)| (slot, block, side, marker)),
                );
            } else if edges(0).chain(edges(1)).any(|starts| starts) {
                unmarked.insert(slot);
            }
        }
        for (slot, block, side, marker) in kept
            .into_iter()
            .rev()
            .filter(|(slot, ..)| !unmarked.contains(slot))
        {
            let mut copy = whole_slot_marker(self.module, &self.views[side].function[marker]);
            copy.operands
                .last_mut()
                .expect("a marker names its slot")
                .value = Value::Inst(slot);
            let id = self.draft.function.add_inst(copy);
            self.draft.function[block].insts.insert(0, id);
        }
    }

    fn note_originals(&mut self) {
        let original = |(side, id)| {
            Original::of(side, self.views[side], id, |operand| {
                if operand
                    .inst()
                    .is_some_and(|id| !self.copies.contains_key(&(side, id)))
                {
                    return None;
                }
                let (variable, _) = self.variable(side, operand);
                let copy = variable.definitions.first().map(|&(_, id)| Value::Inst(id));
                Some(Operand {
                    value: copy.unwrap_or(variable.initial),
                    ..operand
                })
            })
        };
        let made = self.made.iter();
        let originals = made.map(|&(id, _, pair)| (id, each(pair).map(original).collect()));
        self.draft.originals = originals.collect();
    }

    fn fill_operands(&mut self) {
        let mut ssa = Ssa::new(&self.draft.function);
        for (id, block, originals) in std::mem::take(&mut self.made) {
            let insts = SIDES.map(|side| Some(&self.views[side].function[originals[side]?]));
            if self.draft.function[id].kind == Kind::Phi {
                let ty = self.draft.function[id].ty;
                let edges = self.edges[&block].clone();
                let incoming = |(from, within): (BlockId, Pair<BlockId>)| {
                    let operands = SIDES.map(|side| insts[side]?.incoming(within[side]?));
                    (
                        self.operand(&mut ssa, from, operands)
                            .unwrap_or(Operand::poison(ty)),
                        from,
                    )
                };
                self.draft.function[id] =
                    Inst::phi(ty, edges.into_iter().map(incoming).collect::<Vec<_>>());
                continue;
            }
            for index in 0..self.draft.function[id].operands.len() {
                let operands = insts.map(|inst| Some(inst?.operands[index]));
                self.draft.function[id].operands[index] = self
                    .operand(&mut ssa, block, operands)
                    .expect("a step has a member");
            }
        }
    }

    /// One operand that is right in `block` for each member that has one.
    fn operand(
        &mut self,
        ssa: &mut Ssa,
        block: BlockId,
        operands: Pair<Operand>,
    ) -> Option<Operand> {
        let variables =
            SIDES.map(|side| Some((operands[side]?, self.variable(side, operands[side]?))));
        let function = &mut self.draft.function;
        let mut read = |operand: Operand, variable: &Variable| Operand {
            value: if variable.definitions.is_empty() {
                variable.initial
            } else {
                ssa.value(function, variable, block)
            },
            ..operand
        };
        let is_poison = |operand: &Operand| operand.literal() == Some(text("poison"));
        let ((first, a), (second, b)) = match variables {
            [Some(first), Some(second)] if !is_poison(&first.0) && !is_poison(&second.0) => {
                (first, second)
            }
            _ => {
                let (_, (operand, (variable, _))) =
                    each(variables).min_by_key(|(_, (operand, _))| is_poison(operand))?;
                return Some(read(operand, &variable));
            }
        };
        if first.offset == second.offset
            && let Some(variable) = joint(&a, &b)
        {
            let offset_flags = first.offset_flags & second.offset_flags;
            return Some(read(
                Operand {
                    offset_flags,
                    ..first
                },
                &variable,
            ));
        }
        let plain = |operand: Operand| Operand {
            abi: Text::default(),
            ty: a.0.ty,
            ..operand
        };
        let select = Inst::select(
            self.selector,
            plain(read(second, &b.0)),
            plain(read(first, &a.0)),
        );
        let (id, place) = (function.add_inst(select), function.phis(block).count());
        function[block].insts.insert(place, id);
        Some(Operand {
            abi: first.abi,
            ..Operand::new(first.ty, Value::Inst(id))
        })
    }

    /// A member's operand, and whether the other member leaves its variable alone.
    fn variable(&self, side: usize, operand: Operand) -> (Variable, bool) {
        let (mut ty, mut definitions, mut exclusive) =
            (operand.ty, smallvec::SmallVec::new(), true);
        let initial = match operand.value {
            Value::Inst(original) => {
                let copy = self.copies[&(side, original)];
                (ty, exclusive) = (self.draft.function[copy.id].ty, copy.exclusive);
                definitions.push((copy.home, copy.id));
                Operand::poison(ty).value
            }
            Value::Param(index) => {
                let place = self
                    .alignment
                    .params
                    .iter()
                    .position(|pair| pair[side] == Some(index));
                let place = place.expect("each parameter has a place");
                ty = self.draft.function.header.params[place].ty;
                Value::Param(place as u32)
            }
            constant => constant,
        };
        (
            Variable {
                ty,
                initial,
                definitions,
            },
            exclusive,
        )
    }
}

/// One variable that holds each member's value without a `select`, if there is one.
fn joint(
    (a, a_exclusive): &(Variable, bool),
    (b, b_exclusive): &(Variable, bool),
) -> Option<Variable> {
    let initial = if a.definitions.is_empty() {
        a.initial
    } else {
        b.initial
    };
    let definitions = a
        .definitions
        .iter()
        .chain(&b.definitions)
        .copied()
        .collect();
    let joint = Variable {
        ty: a.ty,
        initial,
        definitions,
    };
    if a == b {
        Some(a.clone())
    } else {
        (*a_exclusive && *b_exclusive && !joint.definitions.is_empty()).then_some(joint)
    }
}
