//! Compiles drafts apart from the program, to learn their real sizes.

use crate::error::Result;
use crate::ir::{Function, Module, Text};
use crate::llvm::TargetSettings;
use crate::measure;

/// Instructions for each LLVM context: enough to make light of setting it up.
const BATCH: usize = 4000;

/// The bytes of code, tables and unwind info that each function becomes. `unlisted` finds the
/// functions that they call and that are not in the module yet.
pub fn measure<'a>(
    module: &'a Module,
    target: &TargetSettings,
    functions: &[&Function],
    unlisted: impl Fn(Text) -> Option<&'a Function> + Sync,
) -> Result<Vec<f32>> {
    let (costs, _) = measure::trials(
        &measure::batches(functions, BATCH, |function| function.inst_ids().count()),
        target,
        |batch| module.print_trial(batch, &unlisted),
        |trial, machine| {
            trial.verify()?;
            trial.run_passes(super::FUNCTION_CLEAN_UP, machine)
        },
    )?;
    Ok(costs.iter().map(|cost| cost.bytes as f32).collect())
}
