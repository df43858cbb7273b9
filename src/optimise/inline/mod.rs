//! Chooses what to inline by the bytes that come out.
//!
//! Each round estimates every edge of the call graph, compiles trials of those where the decision
//! is close, and inlines the set that leaves the fewest bytes reachable, as far as the
//! stack has room.

mod apply;
mod choose;
mod cycles;
mod depth;
mod estimate;
mod legal;
mod memory;
mod outcome;
mod program;
mod room;
mod round;
mod spend;
#[cfg(test)]
mod stock_tests;
#[cfg(test)]
mod tests;
mod trial;

use memory::Memory;
pub(super) use outcome::{Outcome, Stock};
use program::Program;
use room::Limits;
use round::Round;

use super::{Pass, Switch};
use crate::cache::Cache;
use crate::error::Result;
use crate::llvm::{Machine, Module};
use crate::target::Target;

pub const PASS: Pass = Pass {
    name: "inline",
    applies: |link| link.opt_level().is_for_size() && !link.restraints.inlines_as_stock,
    switch: Switch::Key(|options| options.inlining_effort > 0),
    run: |program| {
        run(
            program.module,
            program.machine,
            &program.link.cache,
            program.link.options().inlining_effort,
        )
    },
};

/// What LLVM does to a function after inlining, in trials and in the program alike.
const SIMPLIFY: &str = "sroa,early-cse<memssa>,jump-threading,correlated-propagation,simplifycfg,\
    instcombine<no-verify-fixpoint>,memcpyopt,sroa,gvn,dse,constraint-elimination,correlated-propagation,adce,\
    simplifycfg<switch-range-to-icmp;hoist-common-insts;sink-common-insts>,\
    instcombine<no-verify-fixpoint>,tailcallelim";

/// A round inlines one level of calls. The first gains most, and gets most trials. Great effort adds
/// up to four more rounds.
const ROUNDS: usize = 3;

/// A program counts as this many instructions larger, since every build has some fixed time.
const ALLOWANCE: usize = 12_000;
/// Of the instructions past these, a quarter count, and one time less. Trials go to the closest
/// decisions first, and a large program has enough of those to gain most of what all would give.
const COUNTED_IN_FULL: usize = 30_000;

/// The bytes by which a choice of inlining may deepen the stack. Sharing needs the rest of what
/// an image may be deeper than the stock build's.
fn stack_slack(target: Target) -> i64 {
    if target.has_large_stack() { 128 } else { 16 }
}

/// `effort` is how many times the program's instructions may be compiled in trials.
fn run(module: &mut Module<'_>, machine: &Machine, cache: &Cache, effort: usize) -> Result<()> {
    let target = machine.settings();
    let (mut memory, mut budget, mut limits) = (Memory::new(cache), None, None);
    for rounds_left in (1..=ROUNDS + effort.min(32) / 8).rev() {
        let program = Program::read(module.print_without_debug_info(), target)?;
        let budget = budget.get_or_insert_with(|| {
            let functions = 0..program.module.functions.len();
            let whole: usize = functions.map(|id| spend::work(&program, id)).sum();
            let rest = whole.saturating_sub(COUNTED_IN_FULL);
            let counted = whole - rest + rest / 4 + ALLOWANCE;
            // Half of the first measurement of every function is charged.
            counted
                .saturating_mul(effort)
                .saturating_sub(rest / 4 + (counted - ALLOWANCE) / 2)
        });
        let chains = memory.measure_all(&program, target)?;
        let limits =
            limits.get_or_insert_with(|| Limits::of(&program, &chains, stack_slack(target.target)));
        let mut round = Round::new(&program, &mut memory, chains, limits);
        let (sets, spent) = spend::search(&mut round, target, *budget / (rounds_left + 1) * 2)?;
        *budget -= spent;
        if sets.is_empty() {
            break;
        }
        let edges = sets.iter().flatten().map(|&index| &round.edges[index]);
        let edges: Vec<_> = edges.map(|edge| (edge.caller, edge.callee)).collect();
        let changed = apply::apply(module, machine, &edges)?;
        let outcomes = sets.iter().filter_map(|set| {
            let caller = round.caller(set);
            (changed.contains(&caller)).then(|| (program.name(caller), round.measured.remove(set)))
        });
        let outcomes = outcomes.collect();
        memory.update(outcomes);
    }
    Ok(())
}
