//! Holds a program to the most flash, RAM and stack that it may take.

use anyhow::{Context, Result, ensure};

use super::notice::FinishedLink;
use crate::artifact;
use crate::cargo::targets::Targets;
use crate::ui::terminal;

pub const ADVICE: &str =
    "`cargo outline report` shows what takes the space, and what would save the most.";

/// A line for each budget that the program `name` is over, if there is one.
pub fn excess(name: &str, linked: &FinishedLink, targets: &Targets) -> Result<Option<String>> {
    let (budgets, summary) = (
        targets.options(&linked.target).budgets_of(&linked.name),
        &linked.summary,
    );
    let all = [
        ("budget", budgets.flash, Some(summary.loaded_bytes)),
        ("RAM budget", budgets.ram, Some(summary.ram_bytes)),
        ("stack budget", budgets.stack, summary.stack_bytes),
    ];
    let mut lines = String::new();
    for (what, budget, bytes) in all {
        let Some(budget) = budget else { continue };
        ensure!(
            !artifact::is_static_library(&summary.artifact),
            "a budget cannot be checked on `{name}`: a static library's size is not known until \
             it is linked into a program"
        );
        let bytes = bytes.with_context(|| {
            format!(
                "a stack budget cannot be checked on `{name}`: stack depth is known only for \
                 firmware on Arm, RISC-V or x86-64 that has an entry point and is linked by \
                 this tool"
            )
        })?;
        if bytes > budget {
            let excess = terminal::count(bytes - budget, "byte");
            lines +=
                &format!("`{name}` is {excess} over its {what}: it takes {bytes} of {budget}\n");
        }
    }
    Ok(Some(lines).filter(|it| !it.is_empty()))
}
