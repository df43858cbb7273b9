//! A function's control-flow graph.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::facts::{Facts, Traits};
use super::program::{Function, Instructions, Line};
use crate::asm::isa::Flow;
use crate::graph::ControlFlow;

pub struct Block {
    /// Indices into the function's body.
    pub lines: Range<usize>,
    pub successors: SmallVec<[usize; 2]>,
    /// It ends in a trap, or in a cold call that does not return.
    pub fails: bool,
    /// It may return or make a tail call.
    pub leaves: bool,
}

/// A function's blocks, in text order.
pub struct Blocks {
    pub all: Vec<Block>,
    pub flow: ControlFlow,
}

impl Blocks {
    pub fn new(all: Vec<Block>) -> Self {
        let flow = ControlFlow::new(all.len(), |block: usize| {
            all[block].successors.iter().copied()
        });
        Self { all, flow }
    }
}

/// The blocks, or `None` if a jump leaves for a label of another function, goes through a table
/// that was not found, or is of an unknown kind, as the ends of Armv8.1-M's loops are.
///
/// Landing pads have no predecessors.
pub fn blocks(
    function: &Function,
    instructions: &Instructions,
    table_targets: &FxHashSet<&str>,
    facts: &Facts,
) -> Option<Blocks> {
    let mut ends: Vec<(usize, Flow)> = Vec::new();
    let mut labels = FxHashMap::default();
    let mut cases: SmallVec<[usize; 2]> = SmallVec::new();
    let mut has_code = false;
    for (index, line) in function.body.iter().enumerate() {
        match *line {
            Line::Label(label) => {
                if std::mem::take(&mut has_code) {
                    ends.push((index, Flow::Next));
                }
                labels.insert(label, ends.len());
                if is_case(label, table_targets) {
                    cases.push(ends.len());
                }
            }
            Line::Inline(_) => has_code = true,
            Line::Code(step) => {
                let instruction = &instructions[step.id];
                if instruction.flow == Flow::Next && instruction.operands().contains(".LBB") {
                    return None;
                }
                has_code = match instruction.flow {
                    Flow::Next | Flow::Call(None) => true,
                    Flow::Call(Some(callee)) => {
                        instruction.predicated || !facts.of(callee).contains(Traits::NO_RETURN)
                    }
                    _ => false,
                };
                if !has_code {
                    ends.push((index + 1, instruction.flow));
                }
            }
            _ => {}
        }
    }
    ends.push((function.body.len(), Flow::Trap));

    let mut start = 0;
    let block = |(index, &(end, flow)): (usize, &(usize, Flow))| {
        let next = index + 1;
        let successors = match flow {
            Flow::Next | Flow::MaybeLeave(_) => SmallVec::from_slice(&[next]),
            Flow::Jump(label) => SmallVec::from_slice(&[*labels.get(label)?]),
            Flow::Branch(label) => SmallVec::from_slice(&[next, *labels.get(label)?]),
            Flow::Switch if cases.is_empty() => return None,
            Flow::Switch | Flow::Computed => cases.clone(),
            Flow::Call(_) | Flow::Return | Flow::TailCall(_) | Flow::Trap => SmallVec::new(),
        };
        let fails = match flow {
            Flow::Call(Some(callee)) => facts.of(callee).contains(Traits::COLD),
            _ => flow == Flow::Trap,
        };
        let leaves = matches!(flow, Flow::MaybeLeave(_));
        let lines = std::mem::replace(&mut start, end)..end;
        Some(Block {
            lines,
            successors,
            fails,
            leaves,
        })
    };
    Some(Blocks::new(
        ends.iter().enumerate().map(block).collect::<Option<_>>()?,
    ))
}

/// Whether a computed jump may land on `label`.
pub fn is_case(label: &str, table_targets: &FxHashSet<&str>) -> bool {
    (label.starts_with(".LBB") || label.starts_with(".Ltmp")) && table_targets.contains(label)
}
