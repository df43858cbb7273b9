//! Where the registers that a call or jump to shared code overwrites are free.

use super::blocks::{Block, Blocks};
use super::program::{Instructions, Line};
use crate::asm::isa::{Flow, Instruction, Scratch};

/// Sets `live` and `unsaved` on every step of `body`.
pub fn annotate(body: &mut [Line], blocks: &Blocks, instructions: &Instructions) {
    let (predecessors, blocks) = (&blocks.flow.predecessors, &blocks.all);
    let mut live_in = vec![Scratch::empty(); blocks.len()];
    let mut pending: Vec<usize> = (0..blocks.len()).collect();
    while let Some(index) = pending.pop() {
        let block = &blocks[index];
        let mut live: Scratch = block.successors.iter().map(|&next| live_in[next]).collect();
        for line in body[block.lines.clone()].iter_mut().rev() {
            match line {
                Line::Code(step) => {
                    let instruction = &instructions[step.id];
                    live = (live - instruction.writes) | instruction.reads;
                    (step.live, step.unsaved) = (live, false);
                }
                Line::Inline(_) => live = Scratch::all(),
                _ => {}
            }
        }
        if std::mem::replace(&mut live_in[index], live) != live {
            pending.extend(&predecessors[index]);
        }
    }
    mark_unsaved(body, blocks, instructions);
}

/// A path that never returns does not need its return address, but a debugger does.
fn mark_unsaved(body: &mut [Line], blocks: &[Block], instructions: &Instructions) {
    let mut seen = vec![false; blocks.len()];
    let mut pending = vec![0];
    'blocks: while let Some(index) = pending.pop() {
        if std::mem::replace(&mut seen[index], true) {
            continue;
        }
        for line in &mut body[blocks[index].lines.clone()] {
            if let Line::Code(step) = line {
                step.unsaved = true;
                if saves_link(&instructions[step.id]) {
                    continue 'blocks;
                }
            }
        }
        pending.extend(&blocks[index].successors);
    }
}

fn saves_link(instruction: &Instruction) -> bool {
    let stores = matches!(instruction.mnemonic(), "push" | "push.w" | "str" | "sw");
    stores && instruction.flow == Flow::Next && instruction.reads.contains(Scratch::LINK)
}
