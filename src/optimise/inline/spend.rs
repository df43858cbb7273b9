//! Spends a round's trials where they are most likely to change a decision.
//!
//! Work is counted in IR instructions compiled, never by the clock. A trial that the cache knows
//! counts in full.

use rustc_hash::FxHashMap;

use super::choose::Tally;
use super::program::{Id, Program};
use super::round::{Round, Set};
use super::{room, trial};
use crate::error::Result;
use crate::ir::InliningTrial;
use crate::llvm::TargetSettings;

/// The work of compiling any function, besides that of its instructions.
const WORK_OF_A_FUNCTION: usize = 20;
/// No trial is spent on a decision that is expected to lose fewer bytes.
const LEAST_REGRET: f32 = 0.2;
/// The chance that a callee's branch folds in every caller, and takes all behind it along.
const CHANCE_OF_FOLDING: f32 = 0.1;
/// The further chance of that for a check that leads to a panic, which callers often know to pass.
const CHANCE_OF_PASSING: f32 = 0.5;

/// The work of compiling one function.
pub fn work(program: &Program, id: Id) -> usize {
    let blocks = program.function(id).blocks.iter();
    let instructions: usize = blocks.map(|block| block.insts.len()).sum();
    instructions + usize::from(instructions > 0) * WORK_OF_A_FUNCTION
}

/// Returns the sets to inline, and the work done. Trials of single edges find what is worth
/// proposing. Trials of each caller's whole set then show how far their effects fail to add up.
pub fn search(
    round: &mut Round<'_>,
    target: &TargetSettings,
    budget: usize,
) -> Result<(Vec<Set>, usize)> {
    let (mut left, mut sets) = (budget, Vec::new());
    for waves_left in [2, 1] {
        let share = left / waves_left;
        let reserved: usize = (round.propose().iter())
            .map(|set| work_of(round, set))
            .sum();
        let singles = close_decisions(round);
        let spent = run(round, target, singles, share - reserved.min(share * 2 / 3))?;
        sets = round.propose();
        let doubt = |set: &Set| {
            let errors = set.iter().map(|&index| round.belief(index).error + 1.0);
            (errors.sum::<f32>(), set.clone())
        };
        let wholes = sets.iter().map(doubt).collect();
        left -= spent;
        left -= run(round, target, wholes, left)?;
        sets = within_stack(round, sets);
    }
    // A set that has lost edges needs a new trial, and a callee that now stays may undo others.
    let trimmed = sets.iter().map(|set| (1.0, set.clone())).collect();
    left -= run(round, target, trimmed, left)?;
    let sets = within_stack(round, round.confirm(sets));
    Ok((round.confirm(sets), budget - left))
}

fn within_stack(round: &mut Round<'_>, sets: Vec<Set>) -> Vec<Set> {
    let admitted = room::admit(round, sets);
    for (index, _) in admitted
        .refused
        .into_iter()
        .filter(|&(_, is_shown)| is_shown)
    {
        let names = round.names(&round.edges[index]);
        round.memory.too_deep.insert(names);
    }
    admitted.sets
}

/// Single edges, each with the bytes that deciding it without a trial is expected to lose.
fn close_decisions(round: &Round<'_>) -> Vec<(f32, Set)> {
    let (items, choices) = (round.items(), round.choices(0.0));
    let mut tally = Tally::solve(&items, &choices, false);
    let (margins, mut stakes) = (tally.margins(), FxHashMap::default());
    // A callee that is dead in `tally` has only handed what it keeps alive to its callers.
    let unchanged = Tally::solve(&items, &[], false);
    let never_returns = |id: Id| {
        let function = round.program.module.functions.get(id);
        function.is_some_and(|function| function.has_attribute("noreturn"))
    };
    let mut close = Vec::new();
    for (index, edge) in round.edges.iter().enumerate() {
        let (mut error, callee) = (round.belief(index).error, edge.callee);
        if error > 0.0 && round.program.function(callee).blocks.len() > 1 {
            let stake = stakes.entry(callee).or_insert_with(|| {
                let beyond_its_own = unchanged.bytes_behind(callee, |_| true) - items[callee].bytes;
                let of_panics = unchanged.bytes_behind(callee, never_returns);
                (CHANCE_OF_FOLDING * beyond_its_own.max(0.0) + CHANCE_OF_PASSING * of_panics)
                    / tally.edges_to(callee) as f32
            });
            error += *stake;
        }
        let regret = error * (-margins[index] / error).exp();
        if error > 0.0 && regret > LEAST_REGRET {
            close.push((regret, vec![index]));
        }
    }
    close
}

fn work_of(round: &Round<'_>, set: &Set) -> usize {
    let edges = set.iter().map(|&index| &round.edges[index]);
    let copies = edges.map(|edge| work(round.program, edge.callee) * edge.sites.len());
    work(round.program, round.caller(set)) + copies.sum::<usize>()
}

/// Runs the trials that are worth most for their work, as far as `budget` reaches.
fn run(
    round: &mut Round<'_>,
    target: &TargetSettings,
    mut wanted: Vec<(f32, Set)>,
    budget: usize,
) -> Result<usize> {
    let program = round.program;
    wanted.retain(|(_, set)| !round.measured.contains_key(set));
    for (worth, set) in &mut wanted {
        *worth /= work_of(round, set) as f32;
    }
    wanted.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut sets, mut spent) = (Vec::new(), 0);
    for (_, set) in wanted {
        let needed = work_of(round, &set);
        if spent + needed <= budget {
            spent += needed;
            sets.push(set);
        }
    }
    sets.sort_unstable();
    let trials = sets.iter().map(|set| InliningTrial {
        function: round.caller(set),
        inlined: set.iter().map(|&index| round.edges[index].callee).collect(),
    });
    let trials = Vec::from_iter(trials);
    let results = trial::measure(&program.module, target, &round.memory.cache, &trials)?;
    for (set, result) in sets.into_iter().zip(results) {
        round.record(set, result);
    }
    Ok(spent)
}
