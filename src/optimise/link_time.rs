//! The passes of rustc's fat LTO, with some functions [held](super::held) back from their inliner.

use super::held::{self, Names, hold};
use super::inline::{Outcome, Stock};
use super::{Pass, Switch};
use crate::error::Result;
use crate::llvm::{Machine, Module, OptLevel};
use crate::measure;

pub const PASS: Pass = Pass {
    name: "optimise",
    applies: |_| true,
    switch: Switch::None,
    run: |program| {
        let (link, module, machine) = (program.link, &mut *program.module, program.machine);
        let (calls, level) = (&link.reference.calls, link.opt_level());
        let is_exact = link.restraints.inlines_as_stock;
        let may_try = link.options().inlining_effort > 0 && !is_exact;
        if level == OptLevel::O0 {
            run(module, machine)
        } else if calls.is_known() {
            let names = held::called_in_stock(module, calls, is_exact);
            match may_try {
                true => run_both_ways(module, machine, &names, Stock::Holds),
                false => run_holding(module, machine, &names),
            }
        } else if may_try && level.is_for_size() {
            let names = held::large(module);
            run_both_ways(module, machine, &names, Stock::Inlines)
        } else {
            run(module, machine)
        }
    },
};

/// Holds back each of `names`, unless a run that holds back none shows that to be worse.
pub(super) fn run_both_ways(
    module: &mut Module<'_>,
    machine: &Machine,
    names: &Names,
    stock: Stock,
) -> Result<()> {
    if names.is_empty() {
        return run(module, machine);
    }
    let (original, ir) = (module.copy(), module.print_without_debug_info());
    let (settings, mut plain) = (machine.settings(), None);
    let held = rayon::in_place_scope(|scope| {
        scope.spawn(|_| {
            plain = Some(measure::compile(&ir, settings, |mut module, machine| {
                run(&mut module, machine)?;
                Outcome::of(&module, settings)
            }));
        });
        run_holding(module, machine, names)?;
        Outcome::of(module, settings)
    })?;
    let plain = plain.expect("the scope has waited")?.output;
    let released = held.better_inlined(names, &plain, stock);
    if released.is_empty() {
        return Ok(());
    }
    *module = original;
    run_holding(module, machine, &(names - &released))
}

fn run_holding(module: &mut Module<'_>, machine: &Machine, names: &Names) -> Result<()> {
    let held = hold(module, |function| names.contains(&*function.name()));
    run(module, machine)?;
    held.undo(module);
    Ok(())
}

fn run(module: &mut Module<'_>, machine: &Machine) -> Result<()> {
    let level = machine.settings().opt_level.pipeline_name();
    module.run_passes(&format!("lto<{level}>"), machine)
}
