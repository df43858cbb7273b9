//! The control flow of a function's blocks.

use super::{BlockId, Function};
use crate::graph::{ControlFlow, Node};

pub type Cfg = ControlFlow<BlockId>;

impl Cfg {
    pub fn of(function: &Function) -> Self {
        Self::new(function.blocks.len(), |block| {
            function.successors(block).iter().copied()
        })
    }
}

impl Node for BlockId {
    fn at(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}
