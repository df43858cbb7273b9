//! Keeps the linker's power to send a symbol's uses elsewhere, though all code becomes one object.

use rustc_hash::FxHashSet;

use super::merge::Unit;
use crate::error::{Error, Result};
use crate::llvm::{Global, Linkage, Module};
use crate::request::Link;

/// Does what `--wrap` does to uses of a symbol that other bitcode defines. GNU ld would not: it
/// wraps only what an object leaves undefined.
pub(super) fn wrap_uses(units: &[Unit<'_>], link: &Link<'_>) {
    let names = link.command.values("--wrap").into_iter();
    for name in names.filter(|_| !link.profile.has_lto) {
        let named = || {
            let units = units.iter();
            units.filter_map(|unit| Some((unit, unit.module.globals().find(|g| g.name() == name)?)))
        };
        if !named().any(|(_, global)| global.is_definition() && !global.is_local()) {
            continue;
        }
        let wrapper = format!("__wrap_{name}");
        for (unit, declaration) in named().filter(|(_, global)| !global.is_definition()) {
            match unit.module.globals().find(|other| other.name() == wrapper) {
                Some(wrapper) => declaration.replace_uses(wrapper),
                None => declaration.rename(&wrapper),
            }
        }
    }
}

/// With LTO, `--wrap` reaches only the uses that LLVM happens to leave, and no image tells which those were.
pub(super) fn check_wrapped(program: &Module<'_>, link: &Link<'_>) -> Result<()> {
    let wrapped = link.command.values("--wrap");
    let is_unforeseen = |it: &Global<'_>| {
        it.is_definition() && wrapped.contains(&&*it.name()) && !it.value().users().is_empty()
    };
    match program
        .globals()
        .filter(|_| link.profile.has_lto)
        .find(is_unforeseen)
    {
        Some(global) => Err(Error::NeedsStock(format!(
            "Rust code both defines and uses `{}`, and with LTO this tool cannot tell which of \
             those uses the linker's `--wrap` redirects",
            global.name()
        ))),
        None => Ok(()),
    }
}

/// The symbols whose uses the linker sends elsewhere, or may.
pub(crate) fn redirected<'l>(link: &'l Link<'_>) -> FxHashSet<&'l str> {
    let defined = link.command.values("--defsym").into_iter();
    (defined.filter_map(|setting| setting.split('=').next()))
        .chain(link.command.values("--wrap"))
        .chain(link.reference.redirected(link.profile.has_lto))
        .collect()
}

/// The linker can redirect only uses that are still there, and a weak function is never inlined.
pub(super) fn keep_uses(module: &Module<'_>, link: &Link<'_>) {
    let redirected = redirected(link);
    // A datum of no bytes has no size in any case.
    let definitions = (module.globals())
        .filter(|it| it.is_definition() && !it.is_local() && it.variable_bytes() != Some(0));
    for global in definitions.filter(|it| redirected.contains(&*it.name())) {
        global.set_linkage(Linkage::WeakAny);
    }
}
