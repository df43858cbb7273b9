//! Reads the stock image's calls from its machine code, as a guide to inlining.

use crate::reference::StockFunction;
use crate::request::Link;
use crate::verify::stack::Stacks;

pub(super) fn read(link: &mut Link<'_>) {
    let functions = Stacks::of(&link.reference.image, link.target()).functions;
    let recursive = functions.iter().filter(|it| it.is_in_turn);
    link.reference.recursive = recursive.flat_map(|it| it.symbols.clone()).collect();
    // Under fat LTO the same passes decide as in the stock build, and need no guide.
    if link.profile.has_fat_lto {
        return;
    }
    let calls = &mut link.reference.calls;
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
}
