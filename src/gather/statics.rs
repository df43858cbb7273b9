//! Marks the statics whose value a stock build without LTO takes nothing for granted about.

use crate::llvm::LazyModule;

/// Another object sees only the name of a static. A boot loader, a debugger or a patch of the image
/// may give it another value, and a section of its own may never be loaded at all.
pub(super) fn make_opaque(module: &LazyModule<'_>) {
    for global in (module.globals()).filter(|it| it.is_static() && it.is_definition()) {
        if !global.is_local() || (global.has_section() && global.is_mutable_static()) {
            global.make_opaque();
        }
    }
}
