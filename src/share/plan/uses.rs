//! Who calls each function, and whether anything else names it.

use crate::graph::{CallGraph, Place};
use crate::ir::{Function, Inst, Module};
use crate::names::is_shared;
use crate::share::find::legal;

pub struct Uses {
    /// The function of each call that a rewrite could send elsewhere.
    pub callers: Vec<Vec<usize>>,
    /// Whether the function would still be needed without those calls.
    pub needed_anyway: Vec<bool>,
}

impl Uses {
    pub fn of(module: &Module) -> Self {
        let graph = CallGraph::of(module);
        let changeable = legal::changeable(module);
        let uses_of = |(used, function): (usize, &Function)| {
            // `#[inline(never)]` asks for a function that can be seen in a profile or a debugger.
            let mut is_needed = !function.is_local()
                || module.pinned.contains(&function.name)
                || module.named_outside.contains(&function.name)
                || (function.has_attribute("noinline") && !is_shared(&function.name));
            let mut callers = Vec::new();
            for (user, edge) in graph.users(used) {
                match edge.place {
                    Place::Code { step, .. }
                        if edge.is_call()
                            && changeable[user]
                            && user != used
                            && calls_as_declared(&module.functions[user].insts[step], function) =>
                    {
                        callers.push(user)
                    }
                    _ => is_needed = true,
                }
            }
            (callers, is_needed)
        };
        let (callers, needed_anyway) = module.functions.iter().enumerate().map(uses_of).unzip();
        Self {
            callers,
            needed_anyway,
        }
    }
}

fn calls_as_declared(inst: &Inst, callee: &Function) -> bool {
    let header = &callee.header;
    inst.callee() == Some(callee.name)
        && inst
            .call
            .as_ref()
            .is_some_and(|call| call.convention == header.convention && call.signature.is_empty())
        && inst.ty == header.result.ty
        && inst
            .arguments()
            .iter()
            .map(|argument| argument.ty)
            .eq(header.params.iter().map(|param| param.ty))
}
