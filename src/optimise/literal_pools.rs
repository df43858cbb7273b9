//! Limits which constants Arm's code generator may move into a function's literal pool.
//!
//! A constant in the pool needs no word for its address. LLVM leaves this off because it may copy
//! a pool's entry, and then one constant has two addresses. It moves only constants whose address
//! is marked as meaningless, so that mark is taken from all but those that are merely handed on.

use super::{Pass, Switch, is_ordinary};
use crate::llvm::{Global, Linkage, Module, Operation, Value};

pub const PASS: Pass = Pass {
    name: "literal-pools",
    applies: |link| link.target().is_arm(),
    switch: Switch::None,
    run: |program| {
        restrict(
            program.module,
            program.link.reference.places.constants_lie_with_code,
        );
        Ok(())
    },
};

/// How many phis and selects an address may pass through.
const DEEPEST: usize = 3;

/// `lie_with_code` says whether the linker puts constants in the same memory as code.
pub(crate) fn restrict(module: &Module<'_>, lie_with_code: bool) {
    for variable in module
        .globals()
        .filter(|global| global.variable_bytes().is_some())
    {
        if !lie_with_code || !may_be_copied(variable) {
            variable.keep_address();
        }
    }
}

fn may_be_copied(variable: Global<'_>) -> bool {
    variable.linkage() == Linkage::Private
        && !variable.has_section()
        && is_only_handed_on(variable.value(), DEEPEST)
}

/// No arithmetic or comparison can meet two copies. Nor does the data move into RAM with its user.
fn is_only_handed_on(address: Value<'_>, depth: usize) -> bool {
    let users = address.users();
    users.iter().all(|user| {
        user.function().is_some_and(is_ordinary)
            && match user.operation() {
                Some(Operation::Call | Operation::Store) => users.len() == 1 || ends_program(*user),
                Some(Operation::Phi | Operation::Select) => {
                    users.len() == 1 && depth > 0 && is_only_handed_on(*user, depth - 1)
                }
                _ => false,
            }
    })
}

/// Such a call is the last to see the address, so it cannot be compared with a later copy.
fn ends_program(user: Value<'_>) -> bool {
    (user.callee()).is_some_and(|callee| callee.is_function() && callee.has_attribute("noreturn"))
}
