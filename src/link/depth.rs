//! Shares the IR again, without the functions that take the stack past its limit.

use std::collections::BTreeSet;

use super::{Link, optimise};
use crate::error::Result;
use crate::gather::exclusion;
use crate::llvm::{Context, Module, TargetSettings};
use crate::stack::{Calls, Comparison, Graph, StackReport};

/// Leaving some functions alone changes what the others share, so one attempt may not do.
const ATTEMPTS: usize = 6;

/// What `share` makes of `ir`, and what that does to the stack. `None` if it cannot keep the limit.
pub(super) fn share_within_limit<'c, T>(
    context: &'c Context,
    ir: &str,
    link: &Link<'_>,
    share: impl Fn(String) -> Result<(Module<'c>, T)>,
) -> Result<Option<(Module<'c>, T, StackReport)>> {
    let before = graph(ir, link)?;
    let limit = link.request.options.stack.limit.unwrap_or(u64::MAX);
    let mut ir = ir.to_owned();
    let mut held = BTreeSet::new();
    for _ in 0..ATTEMPTS {
        let (module, outcome) = share(ir.clone())?;
        let after = graph(&module.print_without_debug_info(), link)?;
        let comparison = Comparison {
            before: &before,
            after: &after,
        };
        let too_deep = comparison.too_deep(limit);
        if too_deep.is_empty() {
            // Shared machine code has no frame.
            let held = module.functions().filter(|it| held.contains(&*it.name()));
            held.for_each(exclusion::include);
            return Ok(Some((module, outcome, comparison.report())));
        }
        let module = context.parse(&ir)?;
        let functions = module
            .functions()
            .filter(|&it| too_deep.contains(&*it.name()) && !exclusion::is_excluded(it));
        for function in functions {
            exclusion::exclude(function);
            held.insert(function.name().into_owned());
        }
        ir = module.print();
    }
    link.reporter.warn(format!(
        "nothing is shared, because no attempt kept within `stack.limit = {limit}`"
    ));
    Ok(None)
}

/// Compiles a copy, since the stage that shares machine code cannot keep the sizes of frames.
fn graph(ir: &str, link: &Link<'_>) -> Result<Graph> {
    link.reporter.phase("stack", || {
        let target = TargetSettings {
            stack_sizes: true,
            separate_sections: true,
            ..link.profile.target.clone()
        };
        let (context, machine) = (Context::new(), target.machine()?);
        let mut module = context.parse(&crate::machine::prepare(ir))?;
        module.strip_debug_info();
        optimise::finish(&mut module, &machine, &link.profile, &link.rules)?;
        let calls = Calls::of(&module);
        Graph::of(&module.emit_object(&machine)?, &calls)
    })
}
