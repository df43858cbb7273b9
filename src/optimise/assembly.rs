//! Keeps true what the program's own assembly counts on.

use rustc_hash::FxHashSet;

use super::{Pass, Switch};
use crate::llvm::{Global, Linkage, Module};
use crate::marks;

/// Inlining may have moved a block into another function.
pub const ENTRY_REGISTERS: Pass = Pass {
    name: "entry-registers",
    applies: |_| true,
    switch: Switch::None,
    run: |program| {
        marks::mark_readers_of_entry(program.module, program.link.target().arch);
        Ok(())
    },
};

pub const DIRECT_CALLS: Pass = Pass {
    name: "direct-calls",
    applies: |link| link.target().is_arm(),
    switch: Switch::None,
    run: |program| {
        keep_calls_direct(program.module);
        Ok(())
    },
};

/// Under `minsize`, LLVM calls through a register what one block names more often than this.
const MOST_DIRECT_CALLS: usize = 2;

/// Only `bl` forgives a symbol that is missing, or that lacks the Thumb bit.
pub(super) fn keep_calls_direct(module: &Module<'_>) {
    let needs_bl =
        |it: &Global<'_>| it.linkage() == Linkage::ExternalWeak || marks::is_untyped(*it);
    for callee in module.functions().filter(needs_bl) {
        let users = callee.value().users();
        let functions: FxHashSet<_> = users.iter().filter_map(|user| user.function()).collect();
        let names_often = |function: &Global<'_>| {
            function.blocks().any(|block| {
                let operands = block.into_iter().flat_map(|inst| inst.operands());
                operands.filter(|&it| it == callee.value()).count() > MOST_DIRECT_CALLS
            })
        };
        let small = functions
            .into_iter()
            .filter(|it| it.has_attribute("minsize"));
        for function in small.filter(names_often) {
            function.remove_attribute("minsize");
            function.add_attribute("optsize");
        }
    }
}
