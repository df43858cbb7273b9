//! Links many modules into one, reading as few function bodies as it can.

use rustc_hash::FxHashSet;

use super::roots::Roots;
use crate::error::{Error, Result};
use crate::llvm::{Context, Global, LazyModule, Linkage, Module};
use crate::request::{Link, Reporter};

/// A module, and what it is called in messages.
pub(super) struct Unit<'a> {
    pub(super) name: String,
    pub(super) module: LazyModule<'a>,
    pub(super) bitcode: &'a [u8],
    pub(super) is_standard: bool,
}

/// The whole program, in which only the roots are visible from outside.
pub(super) fn merge<'a>(
    context: &'a Context,
    units: Vec<Unit<'a>>,
    roots: &Roots<'_>,
    link: &Link<'_>,
    reporter: &Reporter<'_>,
) -> Result<Module<'a>> {
    let total = units.len();
    let (standard, own): (Vec<_>, Vec<_>) = units.into_iter().partition(|unit| unit.is_standard);
    defer_definitions(&standard, roots);

    let mut done = 0;
    let mut add = |whole: &mut Module<'a>, unit: Unit<'a>| {
        done += 1;
        reporter.progress(done, total);
        whole
            .link(unit.module)
            .map_err(|error| Error::input(unit.name, error))
    };
    let empty = || context.parse(&link.profile.empty_module);
    let mut program = empty()?;
    // Each link starts with a walk over its whole destination, so most go into small batches.
    let batch_size = own.len().isqrt().max(8);
    let mut own = own.into_iter().peekable();
    while own.peek().is_some() {
        let mut batch = empty()?;
        own.by_ref()
            .take(batch_size)
            .try_for_each(|unit| add(&mut batch, unit))?;
        program.link(batch)?;
    }
    standard
        .into_iter()
        .try_for_each(|unit| add(&mut program, unit))?;

    internalise(&program, roots);
    Ok(program)
}

pub(super) fn internalise(program: &Module<'_>, roots: &Roots<'_>) {
    let hidden = program.globals().filter(|&it| can_be_internal(it, roots));
    hidden.for_each(|it| it.set_linkage(Linkage::Internal));
}

/// Lets the linker skip each definition that is not yet needed when its module's turn comes.
/// That is safe unless a later module may come to need it.
fn defer_definitions(units: &[Unit<'_>], roots: &Roots<'_>) {
    let mut needed_later = FxHashSet::default();
    for unit in units.iter().rev() {
        for global in unit.module.globals() {
            if !global.is_definition() {
                needed_later.insert(global.name());
            } else if can_be_internal(global, roots) && !needed_later.contains(&global.name()) {
                global.set_linkage(Linkage::LinkOnceODR);
            }
        }
    }
}

fn can_be_internal(global: Global<'_>, roots: &Roots<'_>) -> bool {
    matches!(global.linkage(), Linkage::External | Linkage::LinkOnceODR)
        && global.is_definition()
        && !global.has_comdat()
        && !roots.contains(&global.name())
}
