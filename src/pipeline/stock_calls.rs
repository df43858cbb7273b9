//! Reads the stock image's calls from its machine code, as a guide to inlining and to protection.

use crate::names::is_panic_handler;
use crate::reference::StockFunction;
use crate::request::Link;
use crate::verify::stack::{Function, Stacks, handlers};

pub(super) fn read(link: &mut Link<'_>) {
    let mut functions = Stacks::of(&link.reference.image, link.target()).functions;
    if link.request.silences_panics {
        // The handler that prints can panic in turn, and that recursion would be protected.
        for handler in functions
            .iter_mut()
            .filter(|it| it.symbols.iter().any(|it| is_panic_handler(it)))
        {
            *handler = Function {
                symbols: handler.symbols.clone(),
                ..Function::default()
            };
        }
        functions = Stacks::new(functions).functions;
    }
    let recursive = functions.iter().filter(|it| it.is_in_turn);
    link.reference.recursive = recursive.flat_map(|it| it.symbols.clone()).collect();
    if link.options().exclude.handlers && link.target().is_firmware() {
        let handled = handlers::with_callees(&link.reference.image, link.target());
        link.reference.handled_in = handled.into_iter().collect();
    }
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
