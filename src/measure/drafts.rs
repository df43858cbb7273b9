//! Compiles parsed functions apart from the program, to learn their real sizes, frames and calls.

use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Measured, Method, Trial};
use crate::cache::{self, Cache, Key};
use crate::error::Result;
use crate::ir::{Function, Module, Text};
use crate::llvm::{Global, TargetSettings};

/// What LLVM does to each function after sharing. None of it inlines.
pub const FUNCTION_CLEAN_UP: &str = "function(sroa,early-cse,tailcallelim)";

/// The feature by which a RISC-V function saves its registers through shared routines.
pub const SAVE_RESTORE: &str = "+save-restore";

/// Remembers each function of one module that it has measured, which spares looking in the cache.
#[derive(Default)]
pub struct Drafts {
    cache: Cache,
    known: Mutex<FxHashMap<Key, Arc<Measured>>>,
}

impl Drafts {
    pub fn new(cache: Cache) -> Self {
        Self {
            cache,
            ..Self::default()
        }
    }

    /// `unlisted` finds the functions that they call and that are not in the module yet. Those that
    /// `saves_itself` accepts do without [`SAVE_RESTORE`].
    pub fn measure<'a>(
        &self,
        module: &'a Module,
        target: &TargetSettings,
        functions: &[&Function],
        unlisted: impl Fn(Text) -> Option<&'a Function> + Sync,
        saves_itself: impl Fn(&Function) -> bool + Sync,
    ) -> Result<Vec<Arc<Measured>>> {
        let print = |&function: &&Function| {
            let printed = (
                module.print_trial_function(function),
                saves_itself(function),
            );
            (cache::key(&printed), printed)
        };
        let printed: Vec<_> = functions.par_iter().map(print).collect();
        let mut known = std::mem::take(&mut *self.known.lock().expect("no holder panics"));
        let new = Vec::from_iter(printed.iter().filter(|it| !known.contains_key(&it.0)));
        let trials = new.par_iter().map(|(_, (text, saves_itself))| Trial {
            excerpt: module.excerpt(text, &unlisted),
            recipe: *saves_itself,
        });
        let method = Method {
            name: "draft",
            lists_mentions: false,
            prepare: &|batch, trial, machine| {
                trial.verify()?;
                let chosen = batch.iter().filter(|(saves_itself, _)| **saves_itself);
                (chosen.filter_map(|(_, symbol)| trial.function(symbol)))
                    .for_each(save_own_registers);
                trial.run_passes(FUNCTION_CLEAN_UP, machine)
            },
        };
        let measured = method.run(module, trials, target, &self.cache)?;
        known.extend((new.iter().map(|it| it.0)).zip(measured.into_iter().map(Arc::new)));
        let found = printed.iter().map(|it| known[&it.0].clone()).collect();
        *self.known.lock().expect("no holder panics") = known;
        Ok(found)
    }
}

/// Takes [`SAVE_RESTORE`] from a function.
pub fn save_own_registers(function: Global<'_>) {
    if let Some(features) = function.string_attribute("target-features") {
        let rest = features.split(',').filter(|&it| it != SAVE_RESTORE);
        function.set_string_attribute("target-features", &rest.collect::<Vec<_>>().join(","));
    }
}
