//! Makes the stack a cost of the rewrites, so that an image passes its check at the first attempt.
//!
//! Trials give each function's frame. With them the [`model`] foresees the image, and the check's own
//! sums tell which chains of calls would get too deep. The check learns nothing from here.

mod baseline;
mod model;
mod refusals;
mod respell;
mod save_routines;
mod shape;

use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use refusals::{Proposal, Refusal};

use crate::error::Result;
use crate::ir::{Function, Module, Text};
use crate::llvm::{self, Machine, TargetSettings};
use crate::measure::{self, Drafts, Measured};
use crate::request::Link;
use crate::verify::stack::Stacks;
use baseline::Baseline;
use model::{Member, Setting};
use shape::Shape;

/// What a program may do to the stack, and what is known of its functions.
#[derive(Default)]
pub(crate) struct Plan {
    /// Without it, nothing is foreseen.
    limit: Option<u64>,
    baseline: Baseline,
    /// The symbols of the RISC-V functions that do without the routines that save registers.
    own_saves: FxHashSet<String>,
    /// The symbols of the recursive functions that need passes to keep their frames, and the passes.
    respelled: Vec<(String, &'static str)>,
    drafts: Drafts,
}

/// Follows one module as it is rewritten.
pub(crate) struct Planner<'p> {
    plan: &'p Plan,
    target: &'p TargetSettings,
    /// Of the functions as they now are, by index.
    shapes: Mutex<FxHashMap<usize, Arc<Shape>>>,
}

impl Plan {
    /// `ir` is the program before sharing. Without a stock image, that program stands in for it.
    /// If it has to be parsed, that is left in `parsed`.
    pub(crate) fn new(ir: &str, parsed: &mut Option<Module>, link: &Link<'_>) -> Result<Self> {
        let mut plan = Self::within(ir, parsed, link)?;
        plan.limit = (plan.limit).map(|it| it.saturating_sub(link.restraints.stack_reserve));
        Ok(plan)
    }

    fn within(ir: &str, parsed: &mut Option<Module>, link: &Link<'_>) -> Result<Self> {
        let (options, target) = (link.options(), link.settings());
        let mut plan = Self {
            baseline: Baseline::new(Stacks::of(&link.reference.image, link.target())),
            drafts: Drafts::new(link.cache.clone()),
            ..Self::default()
        };
        let machine = target.target;
        let uses_routines = ir.contains(measure::SAVE_RESTORE);
        // A hosted program has room enough to go by the check alone, if its trials would cost too much.
        let may_try = machine.is_firmware() || options.techniques.trials;
        let is_bounded = !options.share_everything || options.stack.limit.is_some();
        let plans = options.sharing || uses_routines;
        let respells = machine.is_firmware()
            && (plan.baseline.stock.functions.iter()).any(|it| it.recursion.is_some());
        if machine.is_wasm() || !is_bounded || !may_try || !(plans || respells) {
            return Ok(plan);
        }
        let module = &*parsed.insert(Module::parse(ir.to_owned())?);
        if respells {
            plan.respelled = respell::needed(module, &plan.baseline.stock, target, &link.cache)?;
        }
        let instructions: usize = module
            .functions
            .iter()
            .map(|it| it.inst_ids().count())
            .sum();
        if !plans || !options.allows_trials(machine, instructions) {
            return Ok(plan);
        }
        let limit = options.stack.limit_for(machine);
        plan.limit = Some(limit);
        if plan.baseline.stock.functions.is_empty() {
            plan.own_saves = module
                .functions
                .iter()
                .map(|it| it.symbol().to_owned())
                .collect();
            plan.baseline.stock = plan.planner(target).model(module)?;
            plan.own_saves.clear();
        } else if machine.is_firmware()
            && let Some(living) = plan.baseline.without_dead_code(module)
        {
            let unshared = plan.planner(target).model(module)?;
            plan.baseline.keep_to(living, &unshared, machine, limit);
        }
        if uses_routines && !target.features.contains(measure::SAVE_RESTORE) {
            plan.own_saves = save_routines::declined(&plan.planner(target), module, options)?;
        }
        Ok(plan)
    }

    pub(crate) fn planner<'p>(&'p self, target: &'p TargetSettings) -> Planner<'p> {
        Planner {
            plan: self,
            target,
            shapes: Mutex::default(),
        }
    }

    /// Whether a function must stay as it is, since it recurs and no trial will tell what a turn takes.
    pub(crate) fn holds(&self, symbol: &str) -> bool {
        self.limit.is_none()
            && self
                .baseline
                .stock
                .get(symbol)
                .is_some_and(|it| it.is_in_turn)
            || self.respelled.iter().any(|it| it.0 == symbol)
    }

    /// Carries the plan out. It comes after sharing, which needs equal features in all functions.
    pub(crate) fn apply(&self, module: &mut llvm::Module<'_>, machine: &Machine) -> Result<()> {
        let functions = module.functions().filter(|_| !self.own_saves.is_empty());
        let chosen = functions.filter(|it| self.own_saves.contains(&*it.name()));
        chosen.for_each(measure::save_own_registers);
        for (symbol, passes) in &self.respelled {
            let place = module.places(|it| it.is_definition() && it.name() == **symbol);
            module.run_passes_on(&place, passes, machine)?;
        }
        Ok(())
    }
}

impl Planner<'_> {
    /// What each function becomes. `unlisted` finds their callees that are not in the module yet.
    pub(crate) fn measure<'a>(
        &self,
        module: &'a Module,
        functions: &[&Function],
        unlisted: impl Fn(Text) -> Option<&'a Function> + Sync,
    ) -> Result<Vec<Arc<Measured>>> {
        let saves_itself = |function: &Function| self.plan.own_saves.contains(function.symbol());
        (self.plan.drafts).measure(module, self.target, functions, unlisted, saves_itself)
    }

    /// The function with this index has changed.
    pub(crate) fn forget(&mut self, function: usize) {
        (self.shapes.get_mut().expect("no holder panics")).remove(&function);
    }

    fn shapes_of<'a>(
        &self,
        module: &'a Module,
        functions: &[&Function],
        unlisted: impl Fn(Text) -> Option<&'a Function> + Sync,
    ) -> Result<Vec<Arc<Shape>>> {
        let both = functions
            .par_iter()
            .zip(self.measure(module, functions, unlisted)?);
        Ok(both
            .map(|(it, measured)| Arc::new(Shape::of(module, it, &measured)))
            .collect())
    }

    /// By function. One that is not compiled in the usual way has none.
    fn present_shapes(&self, module: &Module) -> Result<Vec<Option<Arc<Shape>>>> {
        let mut known = std::mem::take(&mut *self.shapes.lock().expect("no holder panics"));
        let has_shape = |it: &Function| it.has_body() && !it.removed && !it.has_attribute("naked");
        let all = module.functions.iter().enumerate();
        let (indices, new): (Vec<usize>, Vec<&Function>) = all
            .filter(|(index, it)| has_shape(it) && !known.contains_key(index))
            .unzip();
        known.extend(
            indices
                .into_iter()
                .zip(self.shapes_of(module, &new, |_| None)?),
        );
        let all = module.functions.iter().enumerate();
        let shapes = all.map(|(index, it)| known.get(&index).filter(|_| !it.removed).cloned());
        let shapes = shapes.collect();
        *self.shapes.lock().expect("no holder panics") = known;
        Ok(shapes)
    }

    fn model(&self, module: &Module) -> Result<Stacks> {
        let shapes = self.present_shapes(module)?;
        Ok(self
            .setting(module, &|_| false)
            .model(&members(module, &shapes)))
    }

    fn setting<'s>(
        &'s self,
        module: &'s Module,
        keeps_frame: &'s dyn Fn(usize) -> bool,
    ) -> Setting<'s> {
        Setting {
            module,
            stock: &self.plan.baseline.stock,
            keeps_frame,
        }
    }
}

fn member<'s>(function: &Function, shape: Option<&'s Shape>) -> Member<'s> {
    Member {
        name: function.name,
        // A removed function must not pass for the stock one.
        symbol: if function.removed {
            ""
        } else {
            function.symbol()
        },
        is_local: function.is_local(),
        shape,
    }
}

fn members<'s>(module: &Module, shapes: &'s [Option<Arc<Shape>>]) -> Vec<Member<'s>> {
    let both = module.functions.iter().zip(shapes);
    both.map(|(it, shape)| member(it, shape.as_deref()))
        .collect()
}
