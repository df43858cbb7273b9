//! Compiles functions with some of their calls inlined, to learn what that does to their size.

use rayon::prelude::*;

use super::SIMPLIFY;
use crate::cache::Cache;
use crate::error::Result;
use crate::ir::{self, InliningTrial, Text};
use crate::llvm::TargetSettings;
use crate::measure::{Measured, Method, Trial};
use crate::optimise::field_addresses;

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
    cache: &Cache,
    trials: &[InliningTrial],
) -> Result<Vec<Measurement>> {
    let trials = trials.par_iter().map(|trial| Trial {
        excerpt: module.inlining_excerpt(trial),
        recipe: (),
    });
    let method = Method {
        name: "inlining",
        lists_mentions: true,
        prepare: &|_, trial, machine| {
            trial.run_passes(&format!("always-inline,function({SIMPLIFY})"), machine)?;
            field_addresses::compute_at_uses(trial);
            Ok(())
        },
    };
    let measurement = |it: Measured| Measurement {
        bytes: it.cost.bytes as f32,
        frame: it.cost.frame as i64,
        mentions: it.mentions,
    };
    let measured = method.run(module, trials, target, cache)?;
    Ok(measured.into_iter().map(measurement).collect())
}
