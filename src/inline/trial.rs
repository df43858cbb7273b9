//! Compiles functions with some of their calls inlined, to learn what that does to their size.

use rayon::prelude::*;

use super::SIMPLIFY;
use super::excerpt::excerpt;
use super::program::{Id, Program};
use crate::error::{Error, Result};
use crate::llvm::{Context, TargetSettings};
use crate::share::trial::{batches, sizes};
use crate::snapshot::{Text, globals_in, text};
use crate::trim::addresses;

/// Bytes of IR text for each LLVM context: enough to make light of setting it up.
const BATCH: usize = 250_000;

pub struct Trial {
    pub function: Id,
    /// The callees, each of whose calls is inlined.
    pub inlined: Vec<Id>,
}

pub struct Measurement {
    /// Of code, jump tables and unwind info.
    pub bytes: f32,
    /// Each mention of a global that is left.
    pub mentions: Vec<Text>,
}

pub fn measure(
    program: &Program,
    target: &TargetSettings,
    trials: &[Trial],
) -> Result<Vec<Measurement>> {
    let batches = batches(trials, BATCH, |trial| {
        let functions = trial.inlined.iter().chain([&trial.function]);
        functions.map(|&id| program.text(id).len()).sum()
    });
    let target = TargetSettings {
        separate_sections: true,
        ..target.clone()
    };
    let pipeline = format!("always-inline,function({SIMPLIFY})");
    let compile = |batch: &&[Trial]| {
        let (context, machine) = (Context::new(), target.machine()?.without_outliner());
        let mut module = context.parse(&excerpt(program, batch))?;
        module.run_passes(&pipeline, &machine)?;
        addresses::compute_at_uses(&module);
        let simplified = module.print();
        let bytes = sizes(&module.emit_object(&machine)?, batch.len())
            .map_err(|error| Error::Internal(format!("unreadable trial: {error}")))?;
        let definitions = simplified.split("\ndefine hidden ").skip(1);
        let measurements = definitions.zip(bytes).map(|(rest, bytes)| {
            let definition = rest.split_once("\n}\n").map_or(rest, |(front, _)| front);
            Measurement {
                bytes,
                mentions: globals_in(definition).skip(1).map(text).collect(),
            }
        });
        Ok(measurements.collect::<Vec<_>>())
    };
    let batches = batches.par_iter().with_max_len(1).map(compile);
    Ok(batches
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}
