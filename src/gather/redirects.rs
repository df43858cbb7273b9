//! Keeps the linker's power to send a symbol's uses elsewhere, though all code becomes one object.

use rustc_hash::FxHashSet;

use super::merge::Unit;
use crate::llvm::{Linkage, Module};
use crate::request::Link;

/// Does what `--wrap` does to uses of a symbol that other bitcode defines. GNU ld would not: it
/// wraps only what an object leaves undefined.
pub(super) fn wrap_uses(units: &[Unit<'_>], link: &Link<'_>) {
    for name in link.command.values("--wrap") {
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
