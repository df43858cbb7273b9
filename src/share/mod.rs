//! Runs rounds of finding, planning and rewriting until one gains nothing.
//!
//! Every change goes the same way: it is drafted, measured by a trial compilation, proved by the
//! checker, and only then put into the module.

#[cfg(test)]
mod calibration;
mod depth;
#[cfg(test)]
mod file_tests;
mod find;
#[cfg(test)]
mod funclet_tests;
mod functions;
mod names;
mod notes;
mod plan;
mod regions;
mod rewrite;
#[cfg(test)]
mod scale_tests;
#[cfg(test)]
mod unknown_tests;

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use find::{Arrangement, LONGEST_ALIGNED, too_long_to_align};
use plan::{Policy, Refused};
use rewrite::{Frames, Marker};

use crate::analysis::{CostModel, EXCLUDED};
use crate::check::{self, Fault, Rewrite};
use crate::error::{Error, Result};
use crate::ir::{Function, Module, Text, text};
use crate::llvm::{self, Machine, TargetSettings};
use crate::marks::{self, Marks};
use crate::measure::FUNCTION_CLEAN_UP;
use crate::records::decisions::Repeat;
use crate::records::{Decisions, Shared, SourceMap};
use crate::request::{Budget, Link, Options, Reporter};
use crate::stack::{Plan, Planner};

/// The passes to run on [`Outcome::ir`].
pub fn clean_up() -> String {
    format!("globaldce,{FUNCTION_CLEAN_UP}")
}

pub struct Outcome {
    pub ir: String,
    pub shared: Shared,
    pub source_map: SourceMap,
    pub decisions: Decisions,
    pub warnings: Vec<String>,
    /// What was not tried, because it is past a limit.
    pub skipped: Option<String>,
    pub budget: Budget,
}

/// [`check::refusals`], or what a test wraps around it.
type Checker<'a> = &'a (dyn Fn(&Rewrite) -> Vec<(usize, Fault)> + Sync);

/// How a module is to be shared.
pub struct Job<'a> {
    pub options: &'a Options,
    pub target: &'a TargetSettings,
    pub budget: Budget,
    pub stack: &'a Plan,
    pub checker: Checker<'a>,
}

impl<'a> Job<'a> {
    pub fn new(options: &'a Options, target: &'a TargetSettings) -> Self {
        static UNBOUNDED: LazyLock<Plan> = LazyLock::new(Plan::default);
        Self {
            options,
            target,
            budget: Budget::of(options),
            stack: &UNBOUNDED,
            checker: &check::refusals,
        }
    }
}

/// Shares the similar code of a link's optimised IR, and tells the user what they should know.
pub fn share(
    ir: &str,
    parsed: Option<Module>,
    budget: Budget,
    stack: &Plan,
    link: &Link<'_>,
    reporter: &Reporter<'_>,
) -> Result<Outcome> {
    let job = Job {
        budget,
        stack,
        ..Job::new(link.options(), link.settings())
    };
    let outcome = reporter.phase("share", || match parsed {
        Some(module) => run_on(module, job),
        None => run(ir.to_owned(), job),
    })?;
    outcome
        .warnings
        .iter()
        .for_each(|warning| reporter.lose(warning));
    outcome
        .skipped
        .iter()
        .for_each(|work| reporter.skip(work.clone()));
    link.scratch.dump("rewritten.ll", || outcome.ir.clone())?;
    Ok(outcome)
}

impl Outcome {
    /// What must be done to its IR once LLVM has read that.
    pub fn clean_up(&self, module: &mut llvm::Module<'_>, machine: &Machine) -> Result<()> {
        module.verify()?;
        let frozen = Marks::give(module, "optnone", marks::is_excluded);
        module.run_passes(&clean_up(), machine)?;
        frozen.undo(module);
        Ok(())
    }
}

/// `ir` is a module as LLVM prints it.
pub fn run(ir: String, job: Job) -> Result<Outcome> {
    run_on(Module::parse(ir)?, job)
}

fn run_on(mut module: Module, job: Job) -> Result<Outcome> {
    let Job {
        options,
        target,
        budget,
        stack,
        checker,
    } = job;
    let frames = Frames::of(&module, options.exact_backtraces);
    let functions = module.functions.iter_mut();
    functions
        .filter(|it| stack.holds(it.symbol()))
        .for_each(hold);
    let cost = CostModel::new(&module);
    let decisions = notes::left_alone(&module, &frames, &cost);
    for index in (0..module.functions.len()).filter(|&index| frames.forbids(index)) {
        hold(&mut module.functions[index]);
    }
    let everything = options.share_everything;
    let functions = module.functions.iter();
    let instructions: usize = functions.map(|function| function.inst_ids().count()).sum();
    let mut session = Session {
        runs_trials: options.techniques.trials
            && options.allows_trials(module.target, instructions),
        policy: Policy {
            cost,
            time: module.target.costs().time.weighted(options.time_weight()),
            cold_only: target.opt_level.is_for_speed() && !everything,
            everything,
        },
        first_shared: module.functions.len(),
        module,
        options,
        checker,
        stack: stack.planner(target),
        frames,
        too_deep_to_merge: FxHashSet::default(),
        sizes: FxHashMap::default(),
        refused: Refused::default(),
        refused_merges: FxHashSet::default(),
        rewrites_left: budget.0,
        marker: Marker::default(),
        shared: Shared::default(),
        decisions,
        missed: Vec::new(),
        warnings: Vec::new(),
    };
    let skipped = session.past_limits();
    session.run_rounds()?;
    session.frames.keep(&mut session.module);
    session.decisions.repeats.extend(session.missed);
    Ok(Outcome {
        decisions: session.decisions,
        ir: session.module.print(),
        shared: session.shared,
        source_map: session.marker.source_map,
        warnings: session.warnings,
        skipped,
        budget: Budget(session.rewrites_left),
    })
}

/// The function is printed from its source, so no later stage sees the mark.
fn hold(function: &mut Function) {
    let attributes = &mut function.header.attributes;
    *attributes = text(&format!("{attributes} \"{EXCLUDED}\""));
}

/// The bytes of functions, by index.
type Sizes = FxHashMap<usize, f32>;

struct Session<'a> {
    module: Module,
    options: &'a Options,
    checker: Checker<'a>,
    stack: Planner<'a>,
    frames: Frames,
    policy: Policy,
    runs_trials: bool,
    /// Functions from this index on are this tool's.
    first_shared: usize,
    /// The measured bytes of functions as they now are.
    sizes: Sizes,
    refused: Refused,
    refused_merges: FxHashSet<Vec<usize>>,
    too_deep_to_merge: FxHashSet<usize>,
    rewrites_left: usize,
    marker: Marker,
    shared: Shared,
    decisions: Decisions,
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
                "trial compilations and the merging of functions that differ in some \
                 instructions, because the program has over {limit} IR instructions \
                 (`trial-limit`)"
            ));
        }
        let functions = self.module.functions.iter();
        let long = functions.filter(|function| self.aligns() && too_long_to_align(function));
        let count = long.count();
        (count > 0).then(|| {
            format!(
                "looking for similar functions to merge with those of over {LONGEST_ALIGNED} IR \
                 instructions ({count} found)"
            )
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
        let measured =
            (self.stack).measure(&self.module, &all, |name| unlisted.get(&name).copied())?;
        let mut bytes: Vec<f32> = measured.iter().map(|it| it.cost.bytes as f32).collect();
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
                "`{name}` is left as it was, because the checker could not prove its rewrite \
                 correct: {fault}"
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
        self.stack.forget(index);
    }
}
