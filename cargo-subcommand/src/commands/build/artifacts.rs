//! Sums up what a build produced, and holds it to its budget.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::BuildPlan;
use crate::artifact;
use crate::stand_ins::records::Records;
use crate::ui::{summary, terminal};

/// The programs and native libraries of a build.
#[derive(Default)]
pub struct Artifacts {
    pub files: Vec<PathBuf>,
}

impl Artifacts {
    /// Fails if a program is over its budget.
    pub fn summarise(&self, plan: &BuildPlan) -> Result<()> {
        let (records, mut excesses) = (Records::of(plan.folders.intermediate()), Vec::new());
        records.set_last_build(&self.files)?;
        for file in &self.files {
            let name = terminal::relative(file);
            let linked = match records.recall(file) {
                Ok(linked) => linked,
                // A budget that cannot be checked must not pass.
                Err(error) if plan.options.values().any(|it| it.budget.is_some()) => {
                    return Err(error);
                }
                Err(error) => {
                    terminal::warning(error);
                    continue;
                }
            };
            summary::show(
                &name,
                &linked.target,
                &linked.summary,
                plan.project.verbosity,
            );
            let budget = plan
                .options
                .get(&linked.target)
                .and_then(|options| options.budget);
            ensure!(
                budget.is_none() || !artifact::is_static_library(file),
                "a budget cannot be checked on `{name}`: only the link that takes a library knows its size"
            );
            let bytes = linked.summary.loaded_bytes;
            excesses.extend(budget.filter(|&budget| bytes > budget).map(|budget| {
                format!(
                    "`{name}` is {} over its budget: it takes {bytes} of {budget}\n",
                    terminal::count(bytes - budget, "byte")
                )
            }));
        }
        ensure!(
            excesses.is_empty(),
            "{}`cargo outline report` shows where the bytes are.",
            excesses.concat()
        );
        Ok(())
    }
}
