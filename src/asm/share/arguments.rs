//! Puts the moves that set up a call's arguments in the order that most of its sites can have.
//!
//! Sites often set the same registers in another order, or with a move of their own in between.
//! With what they have in common last, that is one repeat which ends in the call.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::ranges;
use crate::asm::Goal;
use crate::asm::isa::{Binds, Flow, Move};
use crate::asm::listing::program::{Id, Line, Program, Step};
use crate::request::Budget;

/// Moves further from the call than this stay where they are.
const LONGEST_RUN: usize = 12;

/// The moves before one call.
struct Run {
    function: usize,
    /// Where they stand in the function's body, last first.
    lines: Vec<usize>,
    /// Those that have been given their place, last first.
    placed: Vec<Step>,
    /// The others, last first.
    left: Vec<(Step, Move)>,
}

pub fn order(program: &mut Program, goal: Goal, budget: &mut Budget) {
    let moves: Vec<Option<Move>> = (program.instructions.all.iter())
        .map(|instruction| program.isa.as_move(instruction))
        .collect();
    let mut by_call: IndexMap<Id, Vec<Run>> = IndexMap::new();
    for index in (0..program.functions.len()).filter(|&index| program.functions[index].is_open()) {
        for (call, run) in runs(program, index, &moves) {
            if goal != Goal::Speed || call.heat == 0.0 {
                by_call.entry(call.key).or_default().push(run);
            }
        }
    }
    let mut runs: Vec<Run> = Vec::new();
    for sites in by_call.into_values() {
        settle(program, sites, &mut runs);
    }
    runs.sort_by_key(|run| (run.function, run.lines[0]));
    for runs in runs.chunk_by(|a, b| a.function == b.function) {
        let function = &mut program.functions[runs[0].function];
        let mut body = function.body.clone();
        for run in runs {
            let steps = run
                .placed
                .iter()
                .chain(run.left.iter().map(|(step, _)| step));
            for (&line, &step) in run.lines.iter().zip(steps) {
                body[line] = Line::Code(step);
            }
        }
        let is_in_range = || {
            !program.isa.is_thumb() || ranges::are_met(function.name, &body, &program.instructions)
        };
        if body != function.body && is_in_range() && budget.take() {
            function.body = body;
        }
    }
}

fn runs(program: &Program, function: usize, moves: &[Option<Move>]) -> Vec<(Step, Run)> {
    let body = &program.functions[function].body;
    let mut runs = Vec::new();
    let (mut pending, mut binds) = (Vec::new(), Binds::Nothing);
    for (at, line) in body.iter().enumerate().filter(|(_, line)| !line.is_debug()) {
        let Line::Code(step) = *line else {
            pending.clear();
            continue;
        };
        let instruction = &program.instructions[step.key];
        let is_free = binds == Binds::Nothing;
        binds = binds.after(instruction);
        if let Some(effect) = moves[step.key.0 as usize].filter(|_| is_free) {
            pending.push((at, (step, effect)));
            continue;
        }
        // No call reads the flags, so the moves may leave them as they like.
        if matches!(instruction.flow, Flow::Call(_)) && instruction.movable && !pending.is_empty() {
            let (lines, left) = pending.iter().rev().take(LONGEST_RUN).copied().unzip();
            let placed = Vec::new();
            runs.push((
                step,
                Run {
                    function,
                    lines,
                    placed,
                    left,
                },
            ));
        }
        pending.clear();
    }
    runs
}

/// Gives each next place to the move that the most bytes of these sites can have there.
fn settle(program: &Program, sites: Vec<Run>, done: &mut Vec<Run>) {
    let mut takers: IndexMap<Id, Vec<(usize, usize)>> = IndexMap::new();
    for (site, run) in sites.iter().enumerate() {
        for (at, (step, effect)) in run.left.iter().enumerate() {
            if run.left[..at]
                .iter()
                .all(|(_, later)| effect.commutes_with(later))
            {
                takers.entry(step.key).or_default().push((site, at));
            }
        }
    }
    takers.sort_by_cached_key(|&key, takers| {
        Reverse((takers.len() - 1) * usize::from(program.instructions[key].size))
    });
    let mut sites: Vec<Option<Run>> = sites.into_iter().map(Some).collect();
    for mut takers in takers.into_values() {
        takers.retain(|&(site, _)| sites[site].is_some());
        if takers.len() > 1 {
            let place = |(site, at): (usize, usize)| {
                let mut run = sites[site].take()?;
                run.placed.push(run.left.remove(at).0);
                Some(run)
            };
            settle(
                program,
                takers.into_iter().filter_map(place).collect(),
                done,
            );
        }
    }
    done.extend(sites.into_iter().flatten());
}
