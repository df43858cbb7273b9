//! Keeps the linker's power to send a symbol's uses elsewhere, though all code becomes one object.

use rustc_hash::FxHashSet;

use super::merge::Unit;
use crate::llvm::{Global, Linkage, Module};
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

/// The linker can redirect only uses that are still there, and a weak function is never inlined.
pub(super) fn keep_uses(module: &Module<'_>, link: &Link<'_>) {
    let defined = link.command.values("--defsym").into_iter();
    let redirected: FxHashSet<&str> = (defined.filter_map(|setting| setting.split('=').next()))
        .chain(link.command.values("--wrap"))
        .collect();
    let definitions = module
        .globals()
        .filter(|global| global.is_definition() && !global.is_local());
    // A datum of no bytes has no size in any case.
    let is_assigned = |global: Global<'_>| {
        global.variable_bytes() != Some(0) && link.reference.is_redirected(&global.name())
    };
    for global in definitions.filter(|&it| redirected.contains(&*it.name()) || is_assigned(it)) {
        global.set_linkage(Linkage::WeakAny);
    }
}
