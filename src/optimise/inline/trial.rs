//! Compiles functions with some of their calls inlined, to learn what that does to their size.

use super::SIMPLIFY;
use crate::error::Result;
use crate::ir::{self, InliningTrial, Text};
use crate::llvm::TargetSettings;
use crate::measure;
use crate::optimise::field_addresses;

/// Bytes of IR text for each LLVM context: enough to make light of setting it up.
const BATCH: usize = 250_000;

pub struct Measurement {
    /// Of code, jump tables and unwind info.
    pub bytes: f32,
    /// The bytes of its stack frame.
    pub frame: i64,
    /// Each mention of a global that is left.
    pub mentions: Vec<Text>,
}

pub fn measure(
    module: &ir::Module,
    target: &TargetSettings,
    trials: &[InliningTrial],
) -> Result<Vec<Measurement>> {
    let batches = measure::batches(trials, BATCH, |trial| {
        let functions = trial.inlined.iter().chain([&trial.function]);
        functions.map(|&id| module.text_length(id)).sum()
    });
    let pipeline = format!("always-inline,function({SIMPLIFY})");
    let (costs, mentions) = measure::trials(
        &batches,
        target,
        |batch| module.print_inlining_trials(batch),
        |_, trial, machine| {
            trial.run_passes(&pipeline, machine)?;
            field_addresses::compute_at_uses(trial);
            Ok(mentions(&ir::Module::parse(trial.print())?))
        },
    )?;
    let each = costs.iter().zip(mentions.into_iter().flatten());
    Ok(each
        .map(|(cost, mentions)| Measurement {
            bytes: cost.bytes as f32,
            frame: cost.frame as i64,
            mentions,
        })
        .collect())
}

/// Those of each trial in a batch.
fn mentions(batch: &ir::Module) -> Vec<Vec<Text>> {
    let named = |number| batch.index_of(ir::text(&format!("@{}", ir::trial_symbol(number))));
    let of_function = |function| {
        let uses = batch.uses_of(function).into_iter();
        uses.map(|edge| batch.name_of(edge.to)).collect()
    };
    (0..).map_while(named).map(of_function).collect()
}
