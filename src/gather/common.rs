//! Lets a static library link beside another that has some of the same crates.
//!
//! Without LTO each crate has members of its own in a stock archive, and a C build takes each from
//! the first library that has it. So the libraries share its statics, and its exports do not clash.
//! Here all crates are in one object, so each such symbol is marked for the linker to keep one of.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::llvm::{LazyModule, Linkage, Module};
use crate::names::{demangled, is_mangled};

/// The symbols that another library may define too, and whether each is the toolchain's.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Common(FxHashMap<String, bool>);

impl Common {
    /// `is_last` says that the module is of the crate that the library is made of.
    pub(super) fn note(&mut self, module: &LazyModule<'_>, is_last: bool, is_standard: bool) {
        for global in module.globals().filter(|it| it.is_definition()) {
            let name = global.name();
            let is_visible = !global.is_local() || (is_mangled(&name) && !global.is_function());
            if is_visible && (!is_last || is_allocator(&name)) && !name.starts_with("llvm.") {
                self.0.insert(name.into_owned(), is_standard);
            }
        }
    }

    /// Comes once all that no other object needs is internal.
    pub(super) fn mark(&self, module: &Module<'_>) -> Result<()> {
        for global in module.globals().filter(|it| !it.has_comdat()) {
            let (name, is_variable) = (global.name(), global.variable_bytes().is_some());
            let Some(&is_standard) = self.0.get(&*name) else {
                continue;
            };
            let is_rusts_own = is_standard || is_mangled(&name);
            match global.linkage() {
                // What one library allocates, the other may free.
                Linkage::Internal if is_allocator(&name) => {
                    global.set_linkage(Linkage::LinkOnceAny)
                }
                Linkage::External if is_allocator(&name) => global.set_linkage(Linkage::WeakAny),
                Linkage::Internal if is_variable && is_mangled(&name) => {
                    global.set_linkage(Linkage::LinkOnceODR);
                    global.hide();
                }
                Linkage::External if is_rusts_own => global.set_linkage(Linkage::WeakODR),
                // It stays strong, to override a weak default in C.
                Linkage::External => {}
                _ => continue,
            }
            if is_variable || (global.is_function() && !is_rusts_own) {
                global.keep_one_copy()?;
            }
            if global.is_function() && !is_rusts_own {
                // This copy may be dropped, so no equal function may become an alias of it.
                global.set_string_attribute("outline-common", &name);
            }
        }
        Ok(())
    }
}

fn is_allocator(symbol: &str) -> bool {
    let names = ["alloc", "alloc_zeroed", "realloc", "dealloc"];
    symbol.contains("__rust_")
        && (demangled(symbol).strip_prefix("__rustc::__rust_"))
            .is_some_and(|it| names.contains(&it))
}
