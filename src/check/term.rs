//! A value, followed back through offsets, aggregates and the phis of a known path.

use smallvec::SmallVec;

use super::Side;
use super::graph::{BlockId, Graph, NodeId, Op, Source, Use};
use super::lockstep::{StepId, Walk};
use crate::ir::Flags;

/// The member `members` of `source`, plus `offset` bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub source: Source,
    /// The outermost index last.
    pub members: SmallVec<[u32; 2]>,
    pub offset: i64,
    pub promises: Vec<Promise>,
    /// How many blocks of the path have run when the value is read.
    pub seen: usize,
}

/// An addition with flags. It spans `low..=high`, counted from the pointer that the term stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Promise {
    low: i64,
    high: i64,
    is_upward: bool,
    flags: Flags,
}

/// Blocks that run one after another.
pub trait Path {
    /// The last place of `block` among the first `seen` blocks, and the block before that place.
    fn find(&self, block: BlockId, seen: usize) -> Option<(usize, BlockId)>;
}

/// The path on which no phi is decided.
pub struct Anywhere;

impl Path for Anywhere {
    fn find(&self, _: BlockId, _: usize) -> Option<(usize, BlockId)> {
        None
    }
}

impl Term {
    pub fn new(value: Use, seen: usize) -> Self {
        let mut term = Self {
            source: value.source,
            members: SmallVec::new(),
            offset: 0,
            promises: Vec::new(),
            seen,
        };
        term.step_to(value);
        term
    }

    /// Follows the value back as far as `path` tells.
    pub fn resolve(mut self, graph: &Graph, path: &impl Path) -> Self {
        while let Source::Node(id) = self.source {
            let node = &graph[id];
            let operand = match (node.op, self.members.last()) {
                (Op::Copy, _) => 0,
                (Op::Extract(index), _) => {
                    self.members.push(index);
                    0
                }
                (Op::Insert(index), Some(&wanted)) if index == wanted => {
                    self.members.pop();
                    1
                }
                (Op::Insert(_), Some(_)) => 0,
                (Op::Phi, _) => {
                    let Some((place, from)) = path.find(node.block, self.seen) else {
                        break;
                    };
                    let Ok(operand) = node.from.binary_search(&from) else {
                        break;
                    };
                    self.seen = place;
                    operand
                }
                _ => break,
            };
            self.step_to(node.operands[operand]);
        }
        self
    }

    pub fn step_to(&mut self, value: Use) {
        let end = self.offset.wrapping_neg();
        let start = end.wrapping_sub(value.offset);
        if value.offset != 0 && !value.flags.is_empty() {
            self.promises.push(Promise {
                low: start.min(end),
                high: start.max(end),
                is_upward: value.offset > 0,
                flags: value.flags,
            });
        }
        self.offset = self.offset.wrapping_add(value.offset);
        self.source = value.source;
    }

    /// Whether each promise made on the way to this pointer was also made on the way to `old`.
    pub fn promises_no_more_than(&self, old: &Self) -> bool {
        self.promises.iter().all(|new| {
            let mut reached = new.low;
            while reached < new.high {
                let covers = |old: &&Promise| {
                    (old.low..old.high).contains(&reached)
                        && implied(old.flags).contains(new.flags)
                        && (old.is_upward == new.is_upward || !new.flags.contains(Flags::NUW))
                };
                match old.promises.iter().find(covers) {
                    Some(old) => reached = old.high,
                    None => return false,
                }
            }
            true
        })
    }
}

pub fn implied(flags: Flags) -> Flags {
    match flags.contains(Flags::INBOUNDS) {
        true => flags | Flags::NUSW,
        false => flags,
    }
}

impl Graph<'_> {
    /// What an operand is on every path.
    pub fn origin(&self, value: Use) -> Term {
        Term::new(value, 0).resolve(self, &Anywhere)
    }

    /// The stack slot that an operand is a constant offset from.
    pub fn slot_of(&self, value: Use) -> Option<NodeId> {
        (self.origin(value).source.node()).filter(|&id| self[id].op == Op::Slot)
    }
}

impl Walk<'_> {
    /// As [`Graph::origin`], and through the phis that only one edge of the walk reaches. It is
    /// for guessing which values correspond.
    pub fn sole_origin(&self, side: Side, value: Use) -> Term {
        let graph = &self.graphs[side];
        let mut term = graph.origin(value);
        while let Some(id) = term.source.node().filter(|&id| graph[id].op == Op::Phi) {
            let incoming = graph[id].from.iter().zip(&graph[id].operands);
            let block = graph[id].block;
            let mut reached = incoming.filter(|&(&from, _)| self.may_take(side, from, block));
            match (reached.next(), reached.next()) {
                (Some((_, &only)), None) if only.source.node() < Some(id) => term.step_to(only),
                _ => break,
            }
            term = term.resolve(graph, &Anywhere);
        }
        term
    }

    fn may_take(&self, side: Side, from: BlockId, to: BlockId) -> bool {
        let arrives = |&(step, place): &(StepId, usize)| {
            let found = self.path(side, step).find(to, place + 1);
            found.is_none_or(|(_, previous)| previous == from)
        };
        !self.visits(side, from).is_empty() && self.visits(side, to).iter().any(arrives)
    }
}
