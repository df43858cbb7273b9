//! The passes of rustc's fat LTO, with some functions [held](super::held) back from their inliner.

use super::held::{self, Names, hold};
use super::inline::{Outcome, Stock};
use super::{Pass, Switch};
use crate::cache::Cache;
use crate::cores;
use crate::error::Result;
use crate::llvm::{Context, Machine, Module, OptLevel, TargetSettings};
use crate::request::Link;

pub const PASS: Pass = Pass {
    name: "optimise",
    applies: |_| true,
    switch: Switch::None,
    run: |program| {
        let (link, module, machine) = (program.link, &mut *program.module, program.machine);
        let (calls, cache) = (&link.reference.calls, &link.cache);
        let names = if link.opt_level() == OptLevel::O0 {
            Names::default()
        } else if calls.is_known() {
            let names = held::called_in_stock(module, calls, link.restraints.inlines_as_stock);
            match may_try(link) {
                true => worth_holding(module, names, Stock::Holds, link.settings(), cache)?,
                false => names,
            }
        } else if holds_large(link) {
            match program.rehearsed {
                Some(names) => names & &held::large(module),
                None => large_worth_holding(module, link)?,
            }
        } else {
            Names::default()
        };
        run_holding(module, machine, &names)
    },
};

/// Whether large functions are held back, where the stock build's calls are no guide.
pub fn holds_large(link: &Link<'_>) -> bool {
    may_try(link) && link.opt_level().is_for_size()
}

fn may_try(link: &Link<'_>) -> bool {
    link.options().inlining_effort > 0 && !link.restraints.inlines_as_stock
}

pub(super) fn large_worth_holding(module: &Module<'_>, link: &Link<'_>) -> Result<Names> {
    let names = held::large(module);
    worth_holding(module, names, Stock::Inlines, link.settings(), &link.cache)
}

/// Each of `names`, unless a run that holds back none shows that to be better.
pub(super) fn worth_holding(
    module: &Module<'_>,
    names: Names,
    stock: Stock,
    settings: &TargetSettings,
    cache: &Cache,
) -> Result<Names> {
    if names.is_empty() {
        return Ok(names);
    }
    let bitcode = module.without_debug_info(Module::bitcode);
    let both = cores::map(&[&names, &Names::default()], |names| {
        let (context, machine) = (Context::new(), settings.machine()?);
        let mut module = context.read_whole(&bitcode)?;
        run_holding(&mut module, &machine, names)?;
        Ok(module.print())
    });
    // One after the other, so that what they have in common is compiled once.
    let outcomes = (both.into_iter()).map(|ir: Result<_>| Outcome::of(ir?, settings, cache));
    let outcomes = outcomes.collect::<Result<Vec<_>>>()?;
    Ok(&names - &outcomes[0].better_inlined(&names, &outcomes[1], stock))
}

pub(super) fn run_holding(module: &mut Module<'_>, machine: &Machine, names: &Names) -> Result<()> {
    let held = hold(module, |function| names.contains(&*function.name()));
    let level = machine.settings().opt_level.pipeline_name();
    module.run_passes(&format!("lto<{level}>"), machine)?;
    held.undo(module);
    Ok(())
}
