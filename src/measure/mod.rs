//! Compiles a unit of IR and learns what it costs. Every trial and the final code go this way.

mod drafts;
mod functions;
pub mod size;

use rayon::prelude::*;

pub use drafts::{Drafts, FUNCTION_CLEAN_UP, Measured, SAVE_RESTORE, save_own_registers};
pub use functions::{Cost, costs};

use crate::error::Result;
use crate::ir::trial_symbol;
use crate::llvm::{Context, Machine, Module, TargetSettings};

/// Less work is cut into this many batches, down to this share of the usual size.
const FEWEST_BATCHES: usize = 8;

pub struct Compiled<T> {
    pub output: T,
    /// LLVM's.
    pub warnings: Vec<String>,
}

/// Reads `ir` into a context of its own, so any thread may. `build` runs the passes and generates code.
pub fn compile<T>(
    ir: &str,
    settings: &TargetSettings,
    build: impl FnOnce(Module<'_>, &Machine) -> Result<T>,
) -> Result<Compiled<T>> {
    let (context, machine) = (Context::new(), settings.machine()?);
    let output = build(context.parse(ir)?, &machine)?;
    Ok(Compiled {
        output,
        warnings: context.take_warnings(),
    })
}

/// The settings under which each function's [`Cost`] can be read, and depends on no other's code.
pub fn measurable(settings: &TargetSettings) -> TargetSettings {
    TargetSettings {
        separate_sections: true,
        stack_sizes: true,
        outlines: false,
        ..settings.clone()
    }
}

/// Compiles a function for each trial apart from the program, the batches in parallel.
///
/// `print` gives a batch's IR, in which each function has its [`trial_symbol`]. `prepare` runs the
/// passes. Returns each trial's cost, and what `prepare` learned of each batch.
pub fn trials<T: Sync, Learned: Send>(
    batches: &[&[T]],
    settings: &TargetSettings,
    print: impl Fn(&[T]) -> String + Sync,
    prepare: impl Fn(&[T], &mut Module<'_>, &Machine) -> Result<Learned> + Sync,
) -> Result<(Vec<Cost>, Vec<Learned>)> {
    let settings = measurable(settings);
    let run = |batch: &&[T]| {
        let compiled = compile(&print(batch), &settings, |mut module, machine| {
            let learned = prepare(batch, &mut module, machine)?;
            let symbols: Vec<_> = (0..batch.len()).map(trial_symbol).collect();
            Ok((
                costs(&module.emit_object(machine)?, &symbols, settings.target)?,
                learned,
            ))
        });
        compiled.map(|compiled| compiled.output)
    };
    let batches = batches.par_iter().with_max_len(1).map(run);
    let (costs, learned): (Vec<_>, Vec<_>) = batches.collect::<Result<_>>()?;
    Ok((costs.concat(), learned))
}

/// Cuts `items` into runs of about `usual` weight, or less if that would leave cores idle.
pub fn batches<T>(items: &[T], usual: usize, weight: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let whole: usize = items.iter().map(&weight).sum();
    let full = (whole / FEWEST_BATCHES).clamp(usual / FEWEST_BATCHES, usual);
    let mut filled = 0;
    let ends_batch = |item: &T| {
        filled += weight(item);
        filled >= full && std::mem::take(&mut filled) > 0
    };
    items.split_inclusive(ends_batch).collect()
}
