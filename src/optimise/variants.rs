//! Compiles each function in several equal forms, and keeps the smallest.
//!
//! Spills, copies and long branches depend on where values are made and in which order, in ways that
//! no rule foresees.

use rayon::prelude::*;

use super::{Pass, Switch, may_reshape};
use crate::cache::Cache;
use crate::error::Result;
use crate::ir::{self, Function};
use crate::llvm::{Global, Machine, Module};
use crate::measure::{Cost, Method, Trial};

pub const PASS: Pass = Pass {
    name: "variants",
    // Trials there tell no frame's size.
    applies: |link| link.opt_level().is_for_size() && !link.target().is_wasm(),
    switch: Switch::Key(|options| options.variants),
    run: |program| {
        let link = program.link;
        choose(program.module, program.machine, &link.cache, |it| {
            may_reshape(it, link)
        })
    },
};

#[derive(Clone, Copy, Hash)]
enum Step {
    WithoutJumpTables,
    /// They only move instructions: shared code may have flags that hold for its sites' uses alone.
    Passes(&'static str),
}

/// Each is tried on the best form that those before it have left.
const STEPS: [Step; 5] = [
    Step::WithoutJumpTables,
    Step::Passes("reg2mem,sroa,sink"),
    Step::Passes("break-crit-edges,sink"),
    Step::Passes("loop-mssa(licm<no-allowspeculation>)"),
    Step::Passes("sink"),
];

pub(super) fn choose(
    module: &mut Module<'_>,
    machine: &Machine,
    cache: &Cache,
    may_change: impl Fn(Global<'_>) -> bool,
) -> Result<()> {
    // Trials empty assembly, and so cannot tell what is in range of it.
    let is_open = |it: Global<'_>| may_change(it) && !it.has_assembly();
    let places = module.places(is_open).into_iter();
    let mut candidates = Vec::from_iter(places.map(|place| Candidate {
        place,
        steps: Vec::new(),
    }));
    // Both modules list their functions in the same order.
    let parsed = ir::Module::parse(module.print_without_debug_info())?;
    let mut best = costs(&parsed, &Vec::from_iter(&candidates), None, machine, cache)?;
    for step in STEPS {
        let may_gain = |&index: &usize| step.may_change(&parsed.functions[candidates[index].place]);
        let tried = Vec::from_iter((0..candidates.len()).filter(may_gain));
        let chosen = Vec::from_iter(tried.iter().map(|&index| &candidates[index]));
        let mut places = Vec::new();
        for (cost, index) in
            (costs(&parsed, &chosen, Some(step), machine, cache)?.into_iter()).zip(tried)
        {
            if cost.bytes < best[index].bytes && cost.frame <= best[index].frame {
                best[index] = cost;
                candidates[index].steps.push(step);
                places.push(candidates[index].place);
            }
        }
        step.apply(module, &places, machine)?;
    }
    Ok(())
}

struct Candidate {
    /// Among the module's functions.
    place: usize,
    /// Those that have paid.
    steps: Vec<Step>,
}

fn costs(
    parsed: &ir::Module,
    candidates: &[&Candidate],
    next: Option<Step>,
    machine: &Machine,
    cache: &Cache,
) -> Result<Vec<Cost>> {
    let trials = candidates.par_iter().map(|candidate| Trial {
        excerpt: parsed.inlining_excerpt(&ir::InliningTrial {
            function: candidate.place,
            inlined: Vec::new(),
        }),
        recipe: Vec::from_iter(candidate.steps.iter().copied().chain(next)),
    });
    let method = Method::<Vec<Step>> {
        name: "variant",
        lists_mentions: false,
        prepare: &|batch, trial, machine| {
            for &(steps, symbol) in batch {
                for step in steps {
                    step.apply(trial, &trial.places(|it| it.name() == symbol), machine)?;
                }
            }
            Ok(())
        },
    };
    let measured = method.run(parsed, trials, machine.settings(), cache)?;
    Ok(measured.iter().map(|it| it.cost).collect())
}

impl Step {
    fn may_change(self, function: &Function) -> bool {
        match self {
            Self::WithoutJumpTables => function
                .inst_ids()
                .any(|it| function[it].opcode == "switch"),
            Self::Passes(_) => function.blocks.len() > 2,
        }
    }

    fn apply(self, module: &mut Module<'_>, places: &[usize], machine: &Machine) -> Result<()> {
        match self {
            Self::Passes(passes) => return module.run_passes_on(places, passes, machine),
            Self::WithoutJumpTables => {
                let functions = Vec::from_iter(module.functions());
                (places.iter())
                    .for_each(|&it| functions[it].set_string_attribute("no-jump-tables", "true"));
            }
        }
        Ok(())
    }
}
