//! Reads the stock image's calls from its machine code, as a guide to inlining.

use crate::reference::{StockCalls, StockFunction};
use crate::request::Link;
use crate::verify::stack::Stacks;

/// Under fat LTO the same passes decide as in the stock build, and need no guide.
pub(super) fn read(link: &Link<'_>) -> StockCalls {
    let mut calls = StockCalls::default();
    if link.profile.has_fat_lto {
        return calls;
    }
    let functions = Stacks::of(&link.reference.image, link.target()).functions;
    for function in &functions {
        let callees = function.calls.iter().map(|call| call.callee);
        // Thumb loads the address of a function that it calls often.
        let callees = callees.chain(function.takes.iter().copied());
        let stock = StockFunction {
            frame: function.frame,
            is_recursive: function.recursion.is_some() || function.recurs_by_pointer,
            callees: callees
                .flat_map(|it| &functions[it].symbols)
                .cloned()
                .collect(),
        };
        calls.add(&function.symbols, stock);
    }
    calls
}
