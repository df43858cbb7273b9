//! Reads from machine code how each function runs, for the model of heat.

use indexmap::IndexSet;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::blocks::{Block, Blocks};
use super::facts::{Facts, Traits};
use super::program::{Function, Line, Program};
use super::references::References;
use crate::analysis::heat::{self, Branch, Pace, Run, UNSEEN};
use crate::analysis::pointers::{PointerCall, Pointers};
use crate::asm::isa::Flow;
use crate::graph::Edge;
use crate::names::{formats, is_on_way_to_panic};
use crate::target::TimePrices;

/// More bytes than any site saves.
const PRICELESS: f32 = 1e6;

/// Sets `heat` on every step, and `is_warm` on every function.
pub fn annotate(
    program: &mut Program,
    blocks: &[Blocks],
    references: &References,
    facts: &Facts,
    prices: TimePrices,
) {
    let graph = &references.graph;
    let functions = &program.functions;
    let run_of = |node: usize| Some(run(program, functions.get(node)?, &blocks[node], facts));
    // Of a call, and of taking the address.
    let paces_of = |function: &Function| match facts.of(function.name) {
        _ if is_on_way_to_panic(function.name) => (Pace::Never, Pace::Never),
        // It may be the main loop. If it is a panic, its caller's block says so.
        traits if traits.contains(Traits::COLD | Traits::NO_RETURN) => (Pace::Often, Pace::Never),
        traits if traits.contains(Traits::COLD) => (Pace::Seldom, Pace::Seldom),
        _ => (Pace::Often, Pace::Often),
    };
    let paces: Vec<_> = functions.iter().map(paces_of).collect();
    let read = heat::Program {
        graph,
        runs: graph.nodes().into_par_iter().map(run_of).collect(),
        roots: references.roots.clone(),
        main: program.by_name.get("main").copied(),
        pointers: pointers(program, blocks, facts),
        pace_of_use: |_, edge: &Edge| match paces.get(edge.to) {
            Some(&(call, _)) if edge.is_call() => call,
            Some(&(_, address)) => address,
            None => Pace::Often,
        },
    };
    let heat = read.heat(prices);
    let is_small = |function: &Function| facts.of(function.name).contains(Traits::SMALL);
    let any_is_small = program.functions.iter().any(is_small);
    for (index, function) in program.functions.iter_mut().enumerate() {
        function.is_warm = heat.is_warm(index);
        // A crate that is built for speed stays so in a program that is built for size.
        let asks_for_speed = any_is_small && !is_small(function);
        for (number, block) in blocks[index].all.iter().enumerate() {
            for line in &mut function.body[block.lines.clone()] {
                if let Line::Code(step) = line {
                    step.heat = match heat.at(index, number) {
                        heat if heat > 0.0 && asks_for_speed => PRICELESS,
                        heat => prices.of_instruction(heat),
                    };
                }
            }
        }
    }
}

/// Any call through a register may be any of those that the function's IR makes through pointers.
fn pointers(program: &Program, blocks: &[Blocks], facts: &Facts) -> Pointers {
    let mut pointers = Pointers::default();
    for (caller, function) in program.functions.iter().enumerate() {
        let (own, called) = facts.signatures(function.name);
        pointers.signatures.push(own);
        if called.is_empty() || formats(function.name) {
            continue;
        }
        let called: IndexSet<_> = called.iter().copied().collect();
        let is_pointer_call = |line: &Line| {
            matches!(line, Line::Code(step) if matches!(
                program.instructions[step.id].flow,
                Flow::Call(None) | Flow::TailCall(None) | Flow::Computed
            ))
        };
        for (block, Block { lines, .. }) in blocks[caller].all.iter().enumerate() {
            if function.body[lines.clone()].iter().any(is_pointer_call) {
                let calls = called.iter().map(|&signature| PointerCall {
                    caller,
                    block,
                    signature,
                });
                pointers.calls.extend(calls);
            }
        }
    }
    pointers
}

fn run(program: &Program, function: &Function, blocks: &Blocks, facts: &Facts) -> Run {
    let Blocks { all: blocks, flow } = blocks;
    let doomed = doomed(blocks, &flow.predecessors);
    let branches = |block: usize| {
        let pace = |next: usize| match doomed[next] && !doomed[block] {
            true => Pace::Doomed,
            false => Pace::Often,
        };
        let successors = blocks[block].successors.iter();
        successors
            .map(|&to| Branch {
                to,
                pace: pace(to),
                weight: 1.0,
            })
            .collect()
    };
    let work = |line: &Line| {
        let Line::Code(step) = line else { return 0.0 };
        let flow = program.instructions[step.id].flow;
        let is_seen = flow
            .callee()
            .is_some_and(|name| program.by_name.contains_key(name));
        match flow {
            Flow::Call(_) | Flow::TailCall(_) if !is_seen => UNSEEN,
            _ => 1.0,
        }
    };
    let work = |block: &Block| function.body[block.lines.clone()].iter().map(work).sum();
    let asks_for_size = facts.of(function.name).contains(Traits::SMALL);
    Run::new(
        flow,
        branches,
        blocks.iter().map(work).collect(),
        asks_for_size,
    )
}

/// The blocks from which every path fails.
fn doomed(blocks: &[Block], predecessors: &[SmallVec<[usize; 2]>]) -> Vec<bool> {
    let mut doomed = vec![false; blocks.len()];
    let mut ways_out: Vec<usize> = blocks.iter().map(|block| block.leaves.into()).collect();
    (predecessors.iter().flatten()).for_each(|&before| ways_out[before] += 1);
    let mut pending: Vec<usize> = (0..blocks.len())
        .filter(|&index| blocks[index].fails)
        .collect();
    while let Some(index) = pending.pop() {
        doomed[index] = true;
        for &before in &predecessors[index] {
            ways_out[before] -= 1;
            if ways_out[before] == 0 {
                pending.push(before);
            }
        }
    }
    doomed
}
