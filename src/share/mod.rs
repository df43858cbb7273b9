//! Runs rounds of finding, planning and rewriting until one gains nothing.
//!
//! Every change goes the same way: it is drafted, measured by a trial compilation, proved by the
//! checker, and only then put into the module.

#[cfg(test)]
mod file_tests;
#[cfg(test)]
mod funclet_tests;
mod functions;
mod names;
mod notes;
mod regions;
#[cfg(test)]
mod scale_tests;
pub mod trial;
#[cfg(test)]
mod unknown_tests;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::{self, Fault, Rewrite};
use crate::error::{Error, Result};
use crate::find::{Arrangement, LONGEST_ALIGNED, too_long_to_align};
use crate::gather::exclusion::EXCLUDED;
use crate::ledger::{Ledger, Repeat};
use crate::link::Shared;
use crate::llvm::{OptLevel, TargetSettings};
use crate::options::Options;
use crate::origin::Origins;
use crate::plan::{CostModel, Policy, Refused};
use crate::rewrite::{Frames, Marker};
use crate::snapshot::{Function, Module, Text, text};

/// What LLVM does to each function afterwards. None of it inlines.
const FUNCTION_CLEAN_UP: &str = "function(sroa,early-cse,tailcallelim)";

/// The passes to run on [`Outcome::ir`].
pub fn clean_up() -> String {
    format!("globaldce,{FUNCTION_CLEAN_UP}")
}

pub struct Outcome {
    pub ir: String,
    pub shared: Shared,
    pub origins: Origins,
    pub ledger: Ledger,
    pub warnings: Vec<String>,
    /// What was not tried, because it is past a limit.
    pub skipped: Option<String>,
}

/// Shares the similar code of a module, given as LLVM prints it.
pub fn run(ir: String, options: &Options, target: &TargetSettings) -> Result<Outcome> {
    run_with(ir, options, target, &check::refusals)
}

/// [`check::refusals`], or what a test wraps around it.
type Checker<'a> = &'a (dyn Fn(&Rewrite) -> Vec<(usize, Fault)> + Sync);

pub fn run_with(
    ir: String,
    options: &Options,
    target: &TargetSettings,
    checker: Checker,
) -> Result<Outcome> {
    let mut module = Module::parse(ir).map_err(|error| Error::Internal(error.to_string()))?;
    let frames = Frames::of(&module, options.exact_backtraces);
    let cost = CostModel::new(&module).weighing_time(options.time_weight());
    let ledger = notes::left_alone(&module, &frames, &cost);
    for index in (0..module.functions.len()).filter(|&index| frames.forbids(index)) {
        // The function is printed from its source, so the mark stays in the snapshot.
        let attributes = &mut module.functions[index].header.attributes;
        *attributes = text(&format!("{attributes} \"{EXCLUDED}\""));
    }
    let everything = options.share_everything;
    let for_speed = matches!(target.opt_level, OptLevel::O2 | OptLevel::O3);
    let functions = module.functions.iter();
    let instructions: usize = functions.map(|function| function.inst_ids().count()).sum();
    let mut session = Session {
        runs_trials: options.techniques.trials && instructions <= options.trial_limit,
        policy: Policy {
            cost,
            cold_only: for_speed && !everything,
            everything,
        },
        first_shared: module.functions.len(),
        module,
        options,
        target,
        checker,
        sizes: FxHashMap::default(),
        refused: Refused::default(),
        refused_merges: FxHashSet::default(),
        rewrites_left: options.rewrite_limit.unwrap_or(usize::MAX),
        marker: Marker::default(),
        shared: Shared::default(),
        ledger,
        missed: Vec::new(),
        warnings: Vec::new(),
    };
    let skipped = session.past_limits();
    session.run_rounds()?;
    frames.keep(&mut session.module);
    session.ledger.repeats.extend(session.missed);
    Ok(Outcome {
        ledger: session.ledger,
        ir: session.module.print(),
        shared: session.shared,
        origins: session.marker.origins,
        warnings: session.warnings,
        skipped,
    })
}

/// The bytes of functions, by index.
type Sizes = FxHashMap<usize, f32>;

struct Session<'a> {
    module: Module,
    options: &'a Options,
    target: &'a TargetSettings,
    checker: Checker<'a>,
    policy: Policy,
    runs_trials: bool,
    /// Functions from this index on are this tool's.
    first_shared: usize,
    /// The measured bytes of functions as they now are.
    sizes: Sizes,
    refused: Refused,
    refused_merges: FxHashSet<Vec<usize>>,
    rewrites_left: usize,
    marker: Marker,
    shared: Shared,
    ledger: Ledger,
    /// What the latest round that looked has left.
    missed: Vec<Repeat>,
    warnings: Vec<String>,
}

impl Session<'_> {
    fn run_rounds(&mut self) -> Result<()> {
        let techniques = self.options.techniques;
        let mut idle_rounds = 0;
        for round in 0..self.options.rounds {
            let arrangement = Arrangement {
                reorder: techniques.reordering && round % 2 == 1,
                short_side_first: round % 4 != 2,
                branches: techniques.branches,
            };
            let before = self.shared.clone();
            if techniques.functions {
                self.merge_twins(arrangement)?;
                self.forward_thunks()?;
            }
            if self.aligns() {
                self.merge_near_twins(arrangement)?;
                self.forward_thunks()?;
            }
            if techniques.regions {
                let may_be_last = round + 1 == self.options.rounds || idle_rounds > 0;
                self.outline_regions(arrangement, may_be_last)?;
                self.forward_thunks()?;
            }
            // The next round has another arrangement, so one idle round proves little.
            idle_rounds = if self.shared == before {
                idle_rounds + 1
            } else {
                0
            };
            if idle_rounds == 2 || self.rewrites_left == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Only a trial shows the spills and copies of an aligned body.
    fn aligns(&self) -> bool {
        self.options.techniques.alignment && (self.runs_trials || self.policy.everything)
    }

    fn past_limits(&self) -> Option<String> {
        if self.options.techniques.trials && !self.runs_trials && !self.policy.everything {
            let limit = self.options.trial_limit;
            return Some(format!(
                "trials and alignment, in a program of over {limit} instructions (`trial-limit`)"
            ));
        }
        let functions = self.module.functions.iter();
        let long = functions.filter(|function| self.aligns() && too_long_to_align(function));
        let count = long.count();
        (count > 0).then(|| {
            format!("alignment of functions over {LONGEST_ALIGNED} instructions ({count} found)")
        })
    }

    fn measures(&self) -> bool {
        self.runs_trials && !self.policy.everything
    }

    /// The sizes of `drafts`. Also learns the present size of each function in `present`.
    fn measure(
        &self,
        present: impl Iterator<Item = usize>,
        drafts: &[&Function],
    ) -> Result<(Sizes, Vec<f32>)> {
        let (known, unknown): (Vec<usize>, Vec<usize>) =
            present.partition(|index| self.sizes.contains_key(index));
        let all: Vec<&Function> = unknown
            .iter()
            .map(|&index| &self.module.functions[index])
            .chain(drafts.iter().copied())
            .collect();
        let unlisted: FxHashMap<Text, &Function> =
            (drafts.iter().map(|draft| (draft.name, *draft)))
                .filter(|(name, _)| self.module.function(*name).is_none())
                .collect();
        let mut bytes = trial::measure(&self.module, self.target, &all, |name| {
            unlisted.get(&name).copied()
        })?;
        let of_drafts = bytes.split_off(unknown.len());
        let known = known.into_iter().map(|index| (index, self.sizes[&index]));
        Ok((
            unknown.into_iter().zip(bytes).chain(known).collect(),
            of_drafts,
        ))
    }

    /// The functions among `changed` whose new form the checker refuses.
    fn check<'f>(
        &self,
        changed: &[(usize, &Function)],
        inlined: impl Fn(Text) -> Option<&'f Function> + Sync,
    ) -> Result<Vec<(usize, String)>> {
        let refusals = (self.checker)(&Rewrite {
            module: &self.module,
            changed,
            inlined: &|name| inlined(name),
        });
        let describe = |(index, fault): (usize, Fault)| {
            let name = crate::names::demangled(self.module.functions[index].symbol());
            let message = format!(
                "the checker refused a rewrite of `{name}`, which is left as it was: {fault}"
            );
            (index, message)
        };
        let faults: Vec<_> = refusals.into_iter().map(describe).collect();
        match faults.first() {
            Some((_, message)) if self.policy.everything => Err(Error::Internal(message.clone())),
            _ => Ok(faults),
        }
    }

    fn replace(&mut self, index: usize, mut function: Function) {
        function.locate_calls(&mut self.module);
        self.module.functions[index] = function;
        self.sizes.remove(&index);
    }
}
