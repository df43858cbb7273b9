//! Marks the statics whose value a stock build without LTO takes nothing for granted about.

use crate::llvm::{Global, LazyModule, Linkage};
use crate::names::is_mangled;
use crate::reference::Reference;

/// Another object sees only the name of a static. A boot loader, a debugger or a patch of the image
/// may give it another value, and a section of its own may never be loaded at all.
pub(super) fn make_opaque(module: &LazyModule<'_>) {
    for global in (module.globals()).filter(|it| it.is_static() && it.is_definition()) {
        if !global.is_local() || (global.has_section() && global.is_mutable_static()) {
            global.make_opaque();
        }
    }
}

/// A Windows linker keeps a static that has a section even if nothing uses it, as with `std`'s
/// TLS callback. Makes those that the stock build has visible, and returns their names.
pub(super) fn expose_placed(module: &LazyModule<'_>, reference: &Reference) -> Vec<String> {
    let placed = module.globals().filter(|it| {
        let is_placed = it.is_variable() && it.is_definition() && it.has_section();
        is_placed && is_mangled(&it.name()) && reference.maps_datum(&it.name())
    });
    let expose = |global: Global<'_>| {
        if global.is_local() {
            global.set_linkage(Linkage::External);
        }
        global.name().into_owned()
    };
    placed.map(expose).collect()
}
