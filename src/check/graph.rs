//! A function with its shared bodies put back, cut so that every event ends a block.

use std::fmt;
use std::ops::{Index, Range};

use smallvec::SmallVec;

use crate::ir::{Flags, Function, Inst, InstId, Text};

pub type NodeId = usize;
/// A block's number is greater than that of every block that dominates it.
pub type BlockId = usize;

pub struct Graph<'a> {
    pub function: &'a Function,
    /// Operands come before their users, except for those of phis.
    pub nodes: Vec<Node<'a>>,
    pub blocks: Vec<Block>,
    pub sites: Vec<InlinedCall<'a>>,
}

pub struct Node<'a> {
    pub op: Op,
    /// For a node that expansion made up, the call that was expanded.
    pub inst: &'a Inst,
    pub id: InstId,
    pub operands: SmallVec<[Use; 2]>,
    /// For a phi, the predecessor of each operand, in rising order.
    pub from: Vec<BlockId>,
    /// For a call, the funclet that it names.
    pub funclet: Option<Use>,
    pub block: BlockId,
    /// The block whose execution gives this node a new value. A pure node has no place of its own:
    /// it changes when the last of its operands does.
    pub birth: BlockId,
    /// The expanded call that it came from.
    pub site: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Its operand, which has an offset.
    Copy,
    Phi,
    Pure,
    /// `extractvalue` with one index.
    Extract(u32),
    /// `insertvalue` with one index.
    Insert(u32),
    /// A stack slot of fixed size.
    Slot,
    Start,
    End,
    Load,
    Store,
    /// A conditional branch or a switch.
    Branch,
    /// `ret` or `unreachable`, alone in its block.
    Leave,
    /// Anything else: it happens in order, and nothing moves past it.
    Event,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub source: Source,
    pub offset: i64,
    pub flags: Flags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Node(NodeId),
    Param(u32),
    Const(Text),
}

#[derive(Default)]
pub struct Block {
    pub nodes: Range<NodeId>,
    /// The branch or event at its end. Without one it jumps, or if it has no successor, spins for ever.
    pub last: Option<NodeId>,
    /// For a call, where it returns to and then, if anywhere, where it unwinds to.
    pub next: SmallVec<[BlockId; 2]>,
}

/// A call that was replaced by its callee's body.
pub struct InlinedCall<'a> {
    pub call: &'a Inst,
    pub id: InstId,
    pub callee: &'a Function,
    pub nodes: Range<NodeId>,
    /// Where the body's returns lead.
    pub returned: BlockId,
}

impl Graph<'_> {
    pub const ENTRY: BlockId = 0;
    /// Stands for every loop that does nothing and never ends.
    pub const SPIN: BlockId = 1;
}

impl<'a> Index<NodeId> for Graph<'a> {
    type Output = Node<'a>;

    fn index(&self, id: NodeId) -> &Node<'a> {
        crate::work::step();
        &self.nodes[id]
    }
}

impl Use {
    pub fn of(source: Source) -> Self {
        Self {
            source,
            offset: 0,
            flags: Flags::empty(),
        }
    }
}

impl Source {
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::Node(id) => Some(id),
            _ => None,
        }
    }

    pub fn is(self, literal: &str) -> bool {
        matches!(self, Self::Const(text) if text == literal)
    }

    pub fn integer(self) -> Option<i128> {
        match self {
            _ if self.is("true") => Some(1),
            _ if self.is("false") => Some(0),
            Self::Const(digits) => digits.parse().ok(),
            _ => None,
        }
    }
}

impl fmt::Display for Node<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "`{}", self.inst.opcode)?;
        if let Some(callee) = self.inst.callee() {
            write!(out, " {callee}")?;
        }
        let place = self.site.map_or("", |_| " of a shared body");
        write!(out, "` (%v{}{place})", self.id.0)
    }
}
