//! A function's control-flow graph.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::facts::{Facts, Traits};
use super::isa::Flow;
use super::program::{Function, Instructions, Line};

pub(super) struct Block {
    /// Indices into the function's body.
    pub lines: Range<usize>,
    pub successors: SmallVec<[usize; 2]>,
    /// It ends in a trap, or in a cold call that does not return.
    pub fails: bool,
    /// It may return or make a tail call.
    pub leaves: bool,
}

/// The blocks in text order, or `None` if a jump leaves for a label of another function, or goes
/// through a table that was not found.
///
/// Landing pads have no predecessors.
pub(super) fn blocks(
    function: &Function,
    instructions: &Instructions,
    table_targets: &FxHashSet<&str>,
    facts: &Facts,
) -> Option<Vec<Block>> {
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
    ends.iter().enumerate().map(block).collect()
}

/// Whether a computed jump may land on `label`.
pub(super) fn is_case(label: &str, table_targets: &FxHashSet<&str>) -> bool {
    (label.starts_with(".LBB") || label.starts_with(".Ltmp")) && table_targets.contains(label)
}

pub(super) fn predecessors(blocks: &[Block]) -> Vec<SmallVec<[usize; 2]>> {
    let mut predecessors = vec![SmallVec::new(); blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        for &successor in &block.successors {
            predecessors[successor].push(index);
        }
    }
    predecessors
}

/// The nodes that `roots` reach, each before its successors except along a cycle.
pub(crate) fn reverse_postorder<'g>(
    count: usize,
    roots: impl IntoIterator<Item = usize>,
    successors: impl Fn(usize) -> &'g [usize],
) -> Vec<usize> {
    let mut seen = vec![false; count];
    let mut order = Vec::new();
    for root in roots {
        let mut stack = vec![(root, 0)];
        if std::mem::replace(&mut seen[root], true) {
            continue;
        }
        while let Some((node, next)) = stack.pop() {
            let Some(&successor) = successors(node).get(next) else {
                order.push(node);
                continue;
            };
            stack.push((node, next + 1));
            if !std::mem::replace(&mut seen[successor], true) {
                stack.push((successor, 0));
            }
        }
    }
    order.reverse();
    order
}
