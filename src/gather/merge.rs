//! Links many modules into one, reading as few function bodies as it can.

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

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
    let units = live(units, |it| can_be_internal(it, roots));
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

/// The units that may hold something live. The linker is to skip each of their functions that no
/// other of them names, unless its own unit needs it.
fn live<'a>(units: Vec<Unit<'a>>, may_go: impl Fn(Global<'_>) -> bool) -> Vec<Unit<'a>> {
    let visible = |index: usize| units[index].module.globals().filter(|it| !it.is_local());
    let mut definers = FxHashMap::<_, Vec<usize>>::default();
    for index in 0..units.len() {
        let defined = visible(index).filter(|it| it.is_definition());
        defined.for_each(|it| definers.entry(it.name()).or_default().push(index));
    }
    // A linker script may keep a static. Two definitions of one name are for the linker to refuse.
    let is_optional =
        |it: Global<'_>| it.is_function() && may_go(it) && definers[&it.name()].len() == 1;
    let is_wanted = |index: usize| {
        units[index].module.has_notes_for_linker()
            || visible(index).any(|it| it.is_definition() && !is_optional(it))
    };
    let mut is_live = Vec::from_iter((0..units.len()).map(is_wanted));
    let mut pending = Vec::from_iter((0..units.len()).filter(|&it| is_live[it]));
    let mut named = FxHashSet::default();
    while let Some(index) = pending.pop() {
        for name in visible(index)
            .filter(|it| !it.is_definition())
            .map(Global::name)
        {
            for &definer in definers.get(&name).into_iter().flatten() {
                pending.extend((!mem::replace(&mut is_live[definer], true)).then_some(definer));
            }
            named.insert(name);
        }
    }
    let defined = (0..units.len())
        .flat_map(visible)
        .filter(|it| it.is_definition());
    let unnamed = defined.filter(|&it| is_optional(it) && !named.contains(&it.name()));
    unnamed.for_each(|it| it.set_linkage(Linkage::LinkOnceODR));
    let units = units.into_iter().zip(is_live);
    units
        .filter_map(|(unit, is_live)| is_live.then_some(unit))
        .collect()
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::Llvm;

    #[test]
    fn a_unit_is_read_only_if_something_live_may_need_it() {
        Llvm::for_tests();
        let function = |name: &str, callee: &str| {
            format!(
                "declare void @{callee}()\ndefine void @{name}() {{ call void @{callee}() ret void }}"
            )
        };
        let sources = [
            ("indirect", function("far", "abort")),
            ("dead", function("unused", "behind")),
            ("behind the dead", function("behind", "near")),
            ("root", function("main", "near")),
            ("direct", function("near", "far")),
            ("static", "@table = global i32 1".to_owned()),
        ];
        let context = Context::new();
        let all = sources.map(|(name, ir)| (name, context.parse(&ir).unwrap().bitcode()));
        let units = all.iter().map(|(name, bitcode)| Unit {
            name: (*name).to_owned(),
            module: context.read(name, bitcode).unwrap(),
            bitcode,
            is_standard: false,
        });
        let kept = live(units.collect(), |it| it.name() != "main");
        let names = Vec::from_iter(kept.iter().map(|it| it.name.as_str()));
        assert_eq!(names, ["indirect", "root", "direct", "static"]);
    }
}
