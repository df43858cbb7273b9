//! Keeps the functions that wasm-bindgen interprets. It knows only the few instructions that they have.

use rustc_hash::FxHashSet;

use super::exclusion::exclude;
use crate::llvm::{Global, Module};

const DESCRIBE: &str = "__wbindgen_describe";

/// Excludes each function that leads to a description of a type. It comes after inlining.
pub(crate) fn exclude_descriptors(module: &Module<'_>) {
    let import = |function: Global<'_>| function.string_attribute("wasm-import-name");
    let mut pending: Vec<_> = (module.functions())
        .filter(|&it| import(it).is_some_and(|name| name.starts_with(DESCRIBE)))
        .collect();
    // A function that describes a closure or a cast is replaced whole, and its callers are the program.
    let is_replaced = |function: Global<'_>| {
        let mut imports = function.calls().filter_map(|call| import(call.callee()?));
        imports.any(|name| name.starts_with(DESCRIBE) && name != DESCRIBE)
    };
    let mut seen = FxHashSet::default();
    while let Some(callee) = pending.pop() {
        let users = callee.value().users().into_iter();
        for caller in users.filter_map(|user| user.function()) {
            if seen.insert(caller) {
                exclude(caller);
                pending.extend((!is_replaced(caller)).then_some(caller));
            }
        }
    }
}
