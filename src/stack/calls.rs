//! Tells the addresses that a function calls from those that it only hands on, which its code does not.

use rustc_hash::FxHashSet;

use crate::llvm::{Module, Operation, Value};
use crate::names::is_shared;

#[derive(Default)]
pub(crate) struct Calls {
    /// The symbols of each caller and callee.
    made: FxHashSet<(String, String)>,
    entries: FxHashSet<String>,
}

impl Calls {
    pub(crate) fn of(module: &Module<'_>) -> Self {
        let mut calls = Self::default();
        for function in module.functions().filter(|it| it.is_definition()) {
            let mut is_entry = !function.is_local();
            for user in function.value().users() {
                is_entry |= user.callee() != Some(function);
                if let Some(caller) = user.function()
                    && leads_to_call(function.value(), user, &mut FxHashSet::default())
                {
                    calls
                        .made
                        .insert((caller.name().into(), function.name().into()));
                }
            }
            calls
                .entries
                .extend(is_entry.then(|| function.name().into()));
        }
        calls
    }

    pub(super) fn has(&self, caller: &str, callee: &str) -> bool {
        self.made.contains(&(caller.into(), callee.into()))
    }

    /// Whether anything but a call in this program names it.
    pub(super) fn is_entry(&self, symbol: &str) -> bool {
        self.entries.contains(symbol)
    }
}

/// Whether `user` calls `value`, or passes it to a call in one of the ways that sharing does.
fn leads_to_call<'m>(value: Value<'m>, user: Value<'m>, seen: &mut FxHashSet<Value<'m>>) -> bool {
    let next: Vec<_> = match user.operation() {
        Some(Operation::Call) if user.operands().last() == Some(value) => return true,
        Some(Operation::Call) => {
            let shared = user.callee().filter(|it| is_shared(&it.name()));
            let pairs = user
                .operands()
                .zip(shared.into_iter().flat_map(|it| it.parameters()));
            pairs
                .filter(|it| it.0 == value)
                .map(|it| it.1.value())
                .collect()
        }
        Some(Operation::Phi | Operation::Select) => vec![user],
        _ => return false,
    };
    next.into_iter().any(|value| {
        seen.insert(value)
            && (value.users().into_iter()).any(|user| leads_to_call(value, user, seen))
    })
}
