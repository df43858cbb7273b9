//! Estimates how much an added instruction would slow the program down.
//!
//! Without a profile, any loop may be the one where the time goes. So a step's heat is its share
//! of the instructions run by the tightest loop that leads to it, through any calls. Code in a
//! small loop, or in a small function that such a loop calls, is hot; a rare branch of a long
//! loop is not. Code that runs only on the way to a panic has no heat at all.

use rayon::prelude::*;
use smallvec::SmallVec;

use super::blocks::{Block, predecessors, reverse_postorder};
use super::facts::{Facts, Traits};
use super::isa::{Flow, Isa};
use super::program::{Line, Program};
use super::references::References;

/// What one more instruction must save, in bytes, were it all that its loop ran. A byte is a far
/// larger part of a firmware image.
const HOSTED_PRICE: f32 = 6000.0;
const FIRMWARE_PRICE: f32 = 300.0;
/// The heat of code that no loop leads to.
const LUKEWARM: f32 = 1e-9;
/// How much likelier a branch is to stay in a loop than to leave it.
const STAY: f32 = 7.0;
/// The instructions that a call is taken to run when the callee is unknown, and at most.
const UNKNOWN_CALL: f32 = 20.0;
const LONGEST_CALL: f32 = 400.0;
const SWEEPS: usize = 24;
/// Loops nested deeper than this on average are not told apart.
const LOOP_WORK_PER_BLOCK: usize = 32;

/// How a function's blocks run in one call of it.
pub(super) struct Profile {
    /// Runs per call; zero for a cold block.
    pub frequency: Vec<f32>,
    /// The blocks of each loop, inner loops first.
    pub loops: Vec<Vec<usize>>,
}

pub(super) fn profile(blocks: &[Block]) -> Profile {
    let predecessors = predecessors(blocks);
    let doomed = doomed(blocks, &predecessors);
    let likely: Vec<SmallVec<[usize; 2]>> = (blocks.iter().zip(&doomed))
        .map(|(block, &lost)| {
            block
                .successors
                .iter()
                .copied()
                .filter(|&next| lost || !doomed[next])
                .collect()
        })
        .collect();
    let order = reverse_postorder(blocks.len(), [0], |index| &likely[index]);
    let loops = loops(&order, &predecessors);
    let mut depth = vec![0u32; blocks.len()];
    loops.iter().flatten().for_each(|&index| depth[index] += 1);

    let mut incoming = vec![SmallVec::<[(usize, f32); 2]>::new(); blocks.len()];
    for &index in &order {
        let weight = |next: usize| {
            if depth[next] < depth[index] {
                1.0
            } else {
                STAY
            }
        };
        let total: f32 = likely[index].iter().map(|&next| weight(next)).sum();
        likely[index]
            .iter()
            .for_each(|&next| incoming[next].push((index, weight(next) / total)));
    }
    let mut frequency = vec![0.0f32; blocks.len()];
    for _ in 0..if loops.is_empty() { 1 } else { SWEEPS } {
        for &index in &order {
            let arriving: f32 = incoming[index]
                .iter()
                .map(|&(from, share)| frequency[from] * share)
                .sum();
            frequency[index] = (arriving + f32::from(index == 0)).max(LUKEWARM);
        }
    }
    Profile { frequency, loops }
}

/// The blocks from which every path fails.
fn doomed(blocks: &[Block], predecessors: &[SmallVec<[usize; 2]>]) -> Vec<bool> {
    let mut doomed = vec![false; blocks.len()];
    let mut ways_out: Vec<usize> = blocks
        .iter()
        .map(|block| block.successors.len() + usize::from(block.leaves))
        .collect();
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

fn loops(order: &[usize], predecessors: &[SmallVec<[usize; 2]>]) -> Vec<Vec<usize>> {
    let mut rank = vec![None; predecessors.len()];
    order
        .iter()
        .enumerate()
        .for_each(|(place, &index)| rank[index] = Some(place));
    let mut owner = vec![usize::MAX; predecessors.len()];
    let mut work = LOOP_WORK_PER_BLOCK * order.len();
    let mut loops = Vec::new();
    for &header in order.iter().rev() {
        let inside = |index: usize| {
            predecessors[index]
                .iter()
                .copied()
                .filter(|&from| rank[from] >= rank[header])
        };
        let mut pending: Vec<usize> = inside(header).collect();
        if pending.is_empty() || work == 0 {
            continue;
        }
        owner[header] = header;
        let mut members = vec![header];
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut owner[index], header) != header {
                members.push(index);
                pending.extend(inside(index));
            }
        }
        work = work.saturating_sub(members.len());
        loops.push(members);
    }
    loops
}

/// Sets `heat` on every step, and `is_warm` on every function.
pub(super) fn annotate(
    program: &mut Program,
    blocks: &[Vec<Block>],
    references: &References,
    facts: &Facts,
    time_weight: f32,
) {
    let profiles: Vec<Profile> = blocks.par_iter().map(|blocks| profile(blocks)).collect();
    let warm = references.warm(program, blocks, &profiles, facts);
    let count = program.functions.len();
    let lengths: Vec<Vec<BlockCost>> = (0..count)
        .into_par_iter()
        .map(|index| {
            blocks[index]
                .iter()
                .map(|block| block_cost(program, index, block, facts))
                .collect()
        })
        .collect();
    let callees: Vec<Vec<usize>> = lengths
        .iter()
        .map(|blocks| {
            blocks
                .iter()
                .flat_map(|block| block.callees.clone())
                .collect()
        })
        .collect();
    let order = reverse_postorder(count, 0..count, |index| &callees[index]);

    // Callees first: the instructions that one call runs.
    let mut cost = vec![UNKNOWN_CALL; count];
    let work = |cost: &[f32], index: usize, block: usize| {
        let length = &lengths[index][block];
        let calls: f32 = length
            .callees
            .iter()
            .map(|&callee| cost[callee].min(LONGEST_CALL))
            .sum();
        profiles[index].frequency[block] * (length.own + calls)
    };
    for &index in order.iter().rev() {
        cost[index] = (0..blocks[index].len())
            .map(|block| work(&cost, index, block))
            .sum();
    }

    // Callers first: the calls per instruction run. Any loop may call through a pointer or recurse.
    let mut place = vec![0; count];
    order
        .iter()
        .enumerate()
        .for_each(|(at, &index)| place[index] = at);
    let mut unknown_callers = references.address_taken.clone();
    for (index, callees) in callees.iter().enumerate() {
        callees
            .iter()
            .filter(|&&callee| place[callee] <= place[index])
            .for_each(|&callee| unknown_callers[callee] = true);
    }
    let price = if program.isa == Isa::X86 {
        HOSTED_PRICE
    } else {
        FIRMWARE_PRICE
    };
    let mut calls = vec![0.0f32; count];
    for &index in &order {
        program.functions[index].is_warm = warm[index];
        if !warm[index] {
            continue;
        }
        if unknown_callers[index] {
            calls[index] = calls[index].max(1.0 / (cost[index] + 2.0 * UNKNOWN_CALL));
        }
        let Profile { frequency, loops } = &profiles[index];
        let mut share = vec![calls[index].min(1.0 / cost[index]); frequency.len()];
        for members in loops {
            let total: f32 = members.iter().map(|&block| work(&cost, index, block)).sum();
            members
                .iter()
                .for_each(|&block| share[block] = share[block].max(1.0 / total));
        }
        for (number, block) in blocks[index]
            .iter()
            .enumerate()
            .filter(|(number, _)| frequency[*number] > 0.0)
        {
            let heat = (frequency[number] * share[number]).max(LUKEWARM);
            lengths[index][number]
                .callees
                .iter()
                .for_each(|&callee| calls[callee] = calls[callee].max(heat));
            for line in &mut program.functions[index].body[block.lines.clone()] {
                if let Line::Code(step) = line {
                    step.heat = heat * price * time_weight;
                }
            }
        }
    }
}

struct BlockCost {
    /// Its instructions, and those of callees outside the program.
    own: f32,
    callees: SmallVec<[usize; 2]>,
}

fn block_cost(program: &Program, function: usize, block: &Block, facts: &Facts) -> BlockCost {
    let mut cost = BlockCost {
        own: f32::MIN_POSITIVE.sqrt(),
        callees: SmallVec::new(),
    };
    for line in &program.functions[function].body[block.lines.clone()] {
        let Line::Code(step) = line else { continue };
        let flow = program.instructions[step.id].flow;
        cost.own += 1.0;
        match flow
            .callee()
            .and_then(|name| Some((name, *program.by_name.get(name)?)))
        {
            Some((name, _)) if facts.of(name).contains(Traits::COLD) => {}
            Some((_, callee)) => cost.callees.push(callee),
            None if matches!(flow, Flow::Call(_) | Flow::TailCall(_)) => cost.own += UNKNOWN_CALL,
            None => {}
        }
    }
    cost
}
