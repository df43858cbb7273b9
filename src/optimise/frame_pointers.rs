//! Gives and takes frame pointers, where that makes functions smaller.
//!
//! Without one, x86-64's unwind table needs a row for each push and pop. With one it needs a few rows in
//! all, and an access to the frame is a byte shorter. The price is a register.

use rustc_hash::FxHashSet;

use super::{Pass, Switch, ordinary_functions, real_calls};
use crate::llvm::Module;
use crate::reference::Reference;
use crate::target::Arch;

pub const ADD: Pass = Pass {
    name: "frame-pointers",
    applies: |link| link.target().arch == Arch::X86_64 && link.target().is_tuned(),
    switch: Switch::Name,
    run: |program| {
        add_frame_pointers(program.module, &program.link.reference);
        Ok(())
    },
};

/// The same before inlining, since it changes what a function costs in the trials.
pub const ADD_BEFORE_TRIALS: Pass = Pass {
    applies: |link| (ADD.applies)(link) && link.opt_level().is_for_size(),
    ..ADD
};

pub const OMIT: Pass = Pass {
    name: "omit-frame-pointers",
    applies: |link| link.target().arch != Arch::X86_64,
    switch: Switch::Key(|options| options.trade_offs.omit_frame_pointers),
    run: |program| {
        omit_frame_pointers(program.module);
        Ok(())
    },
};

/// With fewer calls a function saves too few registers to gain.
const FEWEST_CALLS: usize = 3;

pub(crate) fn add_frame_pointers(module: &Module<'_>, reference: &Reference) {
    // The frame may grow, which a recursion would multiply.
    let (functions, graph) = module.call_graph();
    let calls = graph.only(|_, edge| edge.is_call());
    let is_cycle =
        |nodes: &Vec<usize>| calls.uses(nodes[0]).iter().any(|it| nodes.contains(&it.to));
    let cycles = calls.components().into_iter().filter(is_cycle);
    let recurring: FxHashSet<_> = cycles.flatten().map(|node| functions[node]).collect();
    for function in ordinary_functions(module) {
        if function.has_attribute("optsize")
            && !recurring.contains(&function)
            && !reference.recurs(&function.name())
            && function.has_attribute("uwtable")
            && function.string_attribute("frame-pointer").is_none()
            // Assembly may need every register.
            && !function.has_assembly()
            && real_calls(function) >= FEWEST_CALLS
        {
            function.set_string_attribute("frame-pointer", "non-leaf");
        }
    }
}

/// LLVM still gives one to a function whose frame needs it.
pub(crate) fn omit_frame_pointers(module: &Module<'_>) {
    // Assembly may read the frame pointer, or count on no operand being in its register.
    for function in ordinary_functions(module).filter(|function| !function.has_assembly()) {
        function.remove_string_attribute("frame-pointer");
    }
}
