//! A function as one sequence of labels and instructions, in which any region is a substring.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::funclets::{self, Funclet};
use super::legal::{self, Shape, hash};
use super::schedule;
use crate::ir::{BlockId, Cfg, Function, Inst, InstId, Kind, Module, Value};

/// A view for each function that may be changed, by its index in the module.
pub type Views = Vec<Option<View>>;

/// One way to lay functions out. Each exposes repeats that the others hide.
#[derive(Clone, Copy, Debug)]
pub struct Arrangement {
    /// Put independent instructions in a canonical order.
    pub reorder: bool,
    /// Place a branch's shorter side first, which puts a panic next to its check.
    pub short_side_first: bool,
    /// Let regions hold more than one block.
    pub branches: bool,
}

pub struct View {
    /// A copy in the arranged order, with each phi's operands in the order of their blocks.
    pub function: Function,
    pub cfg: Cfg,
    /// The funclet of each block.
    pub funclets: Vec<Option<Funclet>>,
    pub items: Vec<Item>,
    pub(super) mentions: Vec<Mention>,
    /// Lifetime markers. They are not items, because they make no code.
    pub markers: Vec<InstId>,
    inst_positions: Vec<u32>,
    /// From each block's label to its terminator.
    block_spans: Vec<Range<u32>>,
}

pub struct Item {
    /// `None` for the label of `block`.
    pub inst: Option<InstId>,
    pub block: BlockId,
    /// A hash of the [`Shape`]; `None` for what no region may hold.
    pub shape: Option<u64>,
    /// From the first to the last use of the result. A phi uses it at its predecessor's end.
    pub first_use: u32,
    pub last_use: u32,
    /// The markers between the item before and this one.
    pub markers: Range<u32>,
    pub(super) mentions: Range<u32>,
}

/// One appearance of a value or a block, as an operand or as its definition.
pub(super) enum Mention {
    /// `previous` is the index of its mention before this, whose offset was smaller by `step`.
    Name {
        previous: Option<u32>,
        step: i64,
    },
    Number(u64),
    Data(u64),
    Callee(u64),
}

impl View {
    pub fn new(module: &Module, original: &Function, arrangement: Arrangement) -> Self {
        let mut function = original.clone();
        if arrangement.reorder {
            schedule::canonicalise(&mut function, module.target.pointer_bits());
        }
        let cfg = Cfg::of(&function);
        let order = block_order(&function, &cfg, arrangement.short_side_first);
        let mut view = Self {
            inst_positions: vec![u32::MAX; function.insts.len()],
            block_spans: vec![0..0; function.blocks.len()],
            funclets: funclets::colour(&function),
            items: Vec::new(),
            mentions: Vec::new(),
            markers: Vec::new(),
            function,
            cfg,
        };
        order.into_iter().for_each(|block| view.lay_out(block));
        view.sort_phis();
        view.find_uses();
        view.describe(module, arrangement.branches);
        view
    }

    pub fn inst(&self, position: u32) -> Option<&Inst> {
        self.items[position as usize]
            .inst
            .map(|id| &self.function[id])
    }

    pub fn position(&self, id: InstId) -> u32 {
        self.inst_positions[id.index()]
    }

    pub fn label_position(&self, block: BlockId) -> u32 {
        self.block_spans[block.index()].start
    }

    pub fn terminator_position(&self, block: BlockId) -> u32 {
        self.block_spans[block.index()].end - 1
    }

    pub fn markers_before(&self, position: u32) -> &[InstId] {
        let range = &self.items[position as usize].markers;
        &self.markers[range.start as usize..range.end as usize]
    }

    pub(super) fn mentions_at(&self, position: u32) -> impl Iterator<Item = (u32, &Mention)> {
        self.items[position as usize]
            .mentions
            .clone()
            .map(|index| (index, &self.mentions[index as usize]))
    }

    fn lay_out(&mut self, block: BlockId) {
        let start = self.items.len() as u32;
        let mut first_marker = self.markers.len() as u32;
        for inst in [None]
            .into_iter()
            .chain(self.function[block].insts.iter().copied().map(Some))
        {
            if let Some(id) = inst {
                self.inst_positions[id.index()] = self.items.len() as u32;
                if self.function[id].lifetime_marker().is_some() {
                    self.markers.push(id);
                    continue;
                }
            }
            let markers = std::mem::replace(&mut first_marker, self.markers.len() as u32)
                ..self.markers.len() as u32;
            self.items.push(Item {
                inst,
                block,
                shape: None,
                first_use: u32::MAX,
                last_use: 0,
                markers,
                mentions: 0..0,
            });
        }
        self.block_spans[block.index()] = start..self.items.len() as u32;
    }

    fn sort_phis(&mut self) {
        for phi in self
            .function
            .insts
            .iter_mut()
            .filter(|inst| inst.kind == Kind::Phi)
        {
            let mut incoming: Vec<_> = phi
                .operands
                .iter()
                .copied()
                .zip(phi.blocks.iter().copied())
                .collect();
            incoming.sort_by_key(|(_, from)| self.block_spans[from.index()].start);
            (phi.operands, phi.blocks) = incoming.into_iter().unzip();
        }
    }

    fn find_uses(&mut self) {
        for position in 0..self.items.len() {
            let Some(inst) = self.items[position].inst.map(|id| &self.function[id]) else {
                continue;
            };
            for (index, operand) in inst.operands.iter().enumerate() {
                let Some(used) = operand.inst() else { continue };
                let at = match inst.kind {
                    // A stack slot that reaches a phi stays in its function.
                    Kind::Phi if self.function[used].kind == Kind::Alloca => u32::MAX,
                    Kind::Phi => self.terminator_position(inst.blocks[index]),
                    _ => position as u32,
                };
                let item = &mut self.items[self.inst_positions[used.index()] as usize];
                (item.first_use, item.last_use) = (item.first_use.min(at), item.last_use.max(at));
            }
        }
    }

    fn describe(&mut self, module: &Module, branches: bool) {
        let function = &self.function;
        let environment = legal::environment(function.header.attributes);
        let mut latest: FxHashMap<Result<Value, BlockId>, (u32, i64)> = FxHashMap::default();
        let mentions = &mut self.mentions;
        let mut name = |mentions: &mut Vec<Mention>, named, offset: i64| {
            let previous = latest.insert(named, (mentions.len() as u32, offset));
            let step = previous.map_or(0, |(_, before)| offset - before);
            mentions.push(Mention::Name {
                previous: previous.map(|(index, _)| index),
                step,
            });
        };
        for item in &mut self.items {
            let first = mentions.len() as u32;
            if let Some(id) = item.inst {
                let inst = &function[id];
                for (index, operand) in legal::value_operands(inst).iter().enumerate() {
                    let constant = hash((operand.value, operand.offset));
                    match (operand.literal(), operand.global()) {
                        (None, _) => name(mentions, Ok(operand.value), operand.offset),
                        (_, None) => mentions.push(Mention::Number(constant)),
                        _ if inst.call.is_some() && index == 0 => {
                            mentions.push(Mention::Callee(constant))
                        }
                        _ => mentions.push(Mention::Data(constant)),
                    }
                }
                inst.blocks
                    .iter()
                    .filter(|_| inst.kind != Kind::Phi)
                    .for_each(|&next| name(mentions, Err(next), 0));
                if inst.has_result() {
                    name(mentions, Ok(Value::Inst(id)), 0);
                }
                let allowed = legal::is_movable(module, inst)
                    && legal::has_passable_values(module, function, inst)
                    && (branches || inst.blocks.is_empty());
                item.shape =
                    allowed.then(|| hash((Shape::of(module, function, inst), environment)));
            } else {
                name(mentions, Err(item.block), 0);
                let edges = (
                    self.cfg.predecessors[item.block.index()].len(),
                    function.phis(item.block).count(),
                );
                let first_work = function[item.block]
                    .insts
                    .iter()
                    .map(|&id| &function[id])
                    .find(|inst| inst.kind != Kind::Phi);
                let is_pad = first_work.is_some_and(|inst| inst.kind == Kind::Other);
                item.shape =
                    (branches && !is_pad && item.block != BlockId::ENTRY).then(|| hash(edges));
            }
            item.shape
                .take_if(|_| self.funclets[item.block.index()] == Some(Funclet::Several));
            item.mentions = first..mentions.len() as u32;
        }
    }
}

/// Depth first, each block after all that lead to it other than by a back edge, and a loop's body
/// before its exits. Equal control flow gets an equal order wherever it stands.
fn block_order(function: &Function, cfg: &Cfg, short_side_first: bool) -> Vec<BlockId> {
    let forward = |from: BlockId, to: BlockId| cfg.rank[from.index()] < cfg.rank[to.index()];
    let mut unplaced: Vec<usize> = (cfg.predecessors.iter().zip(0..))
        .map(|(from, to)| {
            from.iter()
                .filter(|&&from| forward(from, BlockId(to)))
                .count()
        })
        .collect();
    let depths = cfg.loop_depths();
    let mut counted_for = vec![None; unplaced.len()];
    let (mut order, mut ready) = (Vec::new(), vec![BlockId::ENTRY]);
    while let Some(block) = ready.pop() {
        order.push(block);
        let mut freed = Vec::new();
        for &next in function.successors(block) {
            if forward(block, next) && counted_for[next.index()].replace(block) != Some(block) {
                unplaced[next.index()] -= 1;
                freed.extend((unplaced[next.index()] == 0).then_some(next));
            }
        }
        freed.sort_by_key(|&next| {
            let last = function[next].insts.last().map(|&id| function[id].kind);
            let is_pad = function[next]
                .insts
                .iter()
                .any(|&id| function[id].opcode.ends_with("pad"));
            let stops = last == Some(Kind::Unreachable);
            let size = i64::from(cfg.dominated[next.index()]);
            (
                is_pad,
                stops != short_side_first,
                Reverse(depths[next.index()]),
                if short_side_first { size } else { -size },
            )
        });
        ready.extend(freed.into_iter().rev());
    }
    order
}
