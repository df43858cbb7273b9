//! Shares the IR again, without the functions that take the stack past its limit.

use std::collections::BTreeSet;

use super::{Calls, Comparison, Graph};
use crate::codegen::Build;
use crate::error::Result;
use crate::records::StackReport;
use crate::request::Reporter;
use crate::{measure, share};

/// Leaving some functions alone changes what the others share, so one attempt may not do.
const ATTEMPTS: usize = 6;

/// Shares the code of `unshared`. Where the options ask, also tells what that does to the stack, and
/// gives `None` if no attempt keeps the limit.
pub(crate) fn share_within_limit(
    unshared: Build<'_>,
    reporter: &Reporter<'_>,
) -> Result<Option<(share::Outcome, StackReport)>> {
    let Build {
        link, optimised, ..
    } = unshared;
    let share = |held| share::share(&optimised.ir, optimised.budget, held, link, reporter);
    let (options, mut held) = (link.options().stack, BTreeSet::new());
    if !options.is_measured() {
        return Ok(Some((share(held)?, StackReport::default())));
    }
    let (before, limit) = (
        graph(unshared, reporter)?,
        options.limit.unwrap_or(u64::MAX),
    );
    for _ in 0..ATTEMPTS {
        let outcome = share(held.clone())?;
        let after = graph(
            Build {
                shared: Some(&outcome),
                ..unshared
            },
            reporter,
        )?;
        let comparison = Comparison {
            before: &before,
            after: &after,
        };
        let too_deep = comparison.too_deep(limit);
        if too_deep.is_empty() {
            return Ok(Some((outcome, comparison.report())));
        }
        held.extend(too_deep.into_iter().map(str::to_owned));
    }
    reporter.warn(format!(
        "nothing is shared, because no attempt kept within `stack.limit = {limit}`"
    ));
    Ok(None)
}

/// Compiles a copy, since the stage that shares machine code cannot keep the sizes of frames. What
/// that stage shares has no frame.
fn graph(build: Build<'_>, reporter: &Reporter<'_>) -> Result<Graph> {
    let (build, settings) = (
        Build {
            prefix: "stack-",
            ..build
        },
        measure::measurable(build.link.settings()),
    );
    let compiled = reporter.phase("stack", || {
        measure::compile(build.ir(), &settings, |mut module, machine| {
            module.strip_debug_info();
            build.finish(&mut module, machine, &Reporter::new(&drop))?;
            let calls = Calls::of(&module);
            Graph::of(&module.emit_object(machine)?, &calls, settings.target)
        })
    });
    Ok(compiled?.output)
}
