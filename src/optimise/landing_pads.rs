//! Removes what the standard library keeps for unwinding from a program that never unwinds.

use super::{Pass, Switch};
use crate::llvm::Module;
use crate::names::is_mangled;

pub const PASS: Pass = Pass {
    name: "landing-pads",
    applies: |link| link.profile.panics_abort,
    switch: Switch::Name,
    run: |program| {
        assume_none(program.module);
        Ok(())
    },
};

/// Removes landing pads. The library is compiled to unwind, and LLVM cannot see that a call through
/// a pointer never does. Unwind tables stay, for backtraces.
///
/// Comes before any inlining. The program's own functions are already `nounwind`, and keep the pads
/// that stop a foreign exception. So no exception can reach the library.
pub(crate) fn assume_none(module: &Module<'_>) {
    for function in module.globals().filter(|global| global.is_function()) {
        if function.is_definition()
            && !function.has_attribute("nounwind")
            && is_mangled(&function.name())
        {
            function.add_attribute("nounwind");
            (function.calls().filter(|call| call.is_indirect_call()))
                .for_each(|call| call.add_call_attribute("nounwind"));
        }
    }
}
