//! Keeps what separate compilation gave a profile without LTO.
//!
//! A call between crates is a real call in such a profile's stock build, to code that the caller's
//! compiler knew nothing of. Programs lean on that without saying so.

mod floats;
mod order;
#[cfg(test)]
mod tests;

use super::{Pass, Switch};
use crate::llvm::{Global, Linkage, Module, Value};

pub const PASS: Pass = Pass {
    name: "separate",
    applies: |link| !link.profile.has_lto,
    switch: Switch::None,
    run: |program| {
        keep_statics(program.module);
        // WebAssembly has no devices, interrupts or start-up code.
        if !program.link.target().is_wasm() {
            keep_linker_symbols_opaque(program.module);
            order::keep(program.module);
        }
        if floats::may_be_off(program.link.settings()) {
            floats::keep_in_their_functions(program.module, &program.link.reference.calls);
        }
        Ok(())
    },
};

/// LLVM would drop the stores to a static that only a debugger or a boot loader reads.
fn keep_statics(module: &Module<'_>) {
    (module.globals().filter(|global| global.is_opaque())).for_each(hide_its_users);
}

/// LLVM takes two symbols for two objects, so it would break a loop from one to the other.
fn keep_linker_symbols_opaque(module: &Module<'_>) {
    for call in mentions_of_linker_symbols(module) {
        if let Some(callee) = defined_callee(call) {
            hold(call);
            hide_its_users(callee);
        }
    }
}

fn mentions_of_linker_symbols<'m>(module: &'m Module<'_>) -> impl Iterator<Item = Value<'m>> {
    (module.globals())
        .filter(|global| global.is_static() && !global.is_definition())
        .flat_map(Global::mentions)
}

/// Keeps LLVM from concluding anything from the uses that it sees. The linker still drops what is dead.
fn hide_its_users(global: Global<'_>) {
    if global.linkage() == Linkage::Internal {
        global.set_linkage(Linkage::External);
        global.hide();
    }
}

fn defined_callee(call: Value<'_>) -> Option<Global<'_>> {
    (call.callee()).filter(|callee| callee.is_function() && callee.is_definition())
}

fn hold(call: Value<'_>) {
    call.add_call_attribute("noinline");
}
