//! Finds a form of a recursive function whose frame is no larger than in the stock build.
//!
//! How many slots the register allocator spills to depends on the order of phis and blocks. So equal
//! code may take a few bytes more, which a recursion multiplies.

use crate::error::Result;
use crate::ir::{Function, Module};
use crate::llvm::TargetSettings;
use crate::measure::{self, FUNCTION_CLEAN_UP};
use crate::verify::stack::Stacks;

/// Passes that only reorder. The first leaves the function as it is.
const SPELLINGS: [&str; 7] = [
    "no-op-function",
    "reg2mem,mem2reg",
    "sink",
    "reg2mem,mem2reg,reg2mem,mem2reg",
    "sink,reg2mem,mem2reg",
    "loop-simplify,lcssa,reg2mem,mem2reg",
    "break-crit-edges,sink,reg2mem,mem2reg",
];

/// A frame that is larger by more holds other code.
const MOST_BY_CHANCE: u64 = 64;

/// The symbols of the functions that need passes, each with its passes.
pub(super) fn needed(
    module: &Module,
    stock: &Stacks,
    target: &TargetSettings,
) -> Result<Vec<(String, &'static str)>> {
    let recurring = module.functions.iter().filter_map(|function| {
        let old = stock
            .get(function.symbol())
            .filter(|it| it.recursion.is_some())?;
        let may_change = ["naked", "optnone"]
            .iter()
            .all(|it| !function.has_attribute(it));
        (function.has_body() && may_change).then_some((function, old.frame))
    });
    let mut left: Vec<(&Function, u64)> = recurring.collect();
    let mut needed = Vec::new();
    for passes in SPELLINGS {
        let print = |batch: &[(&Function, u64)]| {
            module.print_trial(&Vec::from_iter(batch.iter().map(|it| it.0)), |_| None)
        };
        let pipeline = format!("{FUNCTION_CLEAN_UP},function({passes})");
        let (costs, _) = measure::trials(
            &Vec::from_iter(left.chunks(1)),
            target,
            print,
            |trial, machine| trial.run_passes(&pipeline, machine),
        )?;
        let mut frames = costs.iter().map(|it| it.frame);
        left.retain(|&(function, most)| {
            let frame = frames.next().expect("each has a cost");
            if frame <= most && passes != SPELLINGS[0] {
                needed.push((function.symbol().to_owned(), passes));
            }
            frame > most && frame <= most + MOST_BY_CHANCE
        });
    }
    Ok(needed)
}
