//! Sums up what a build produced, and holds it to its budget.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use outline::Options;

use super::BuildPlan;
use crate::stand_ins::records::Records;
use crate::stand_ins::{budget, images};
use crate::ui::{summary, terminal};

/// The programs and native libraries of a build.
#[derive(Default)]
pub struct Artifacts {
    pub files: Vec<PathBuf>,
}

impl Artifacts {
    /// Fails if a program is over its budget. Each other one gets its images.
    pub fn summarise(&self, plan: &BuildPlan) -> Result<()> {
        let (records, mut excesses) = (Records::of(plan.folders.intermediate()), Vec::new());
        records.set_last_build(&self.files)?;
        if self.files.is_empty() {
            terminal::warning(
                "this build links no program, so nothing was outlined\n\
                 Build a binary, an example, a test, a `cdylib` or a `staticlib`.",
            );
        }
        for file in &self.files {
            let name = terminal::relative(file);
            let linked = match records.recall(file) {
                Ok(linked) => linked,
                // A budget that cannot be checked must not pass, nor an old image stay.
                Err(error)
                    if plan
                        .targets
                        .chosen_options()
                        .any(|it| it.has_budget() || !it.image.is_empty()) =>
                {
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
            match budget::excess(&name, &linked, plan.targets)? {
                Some(excess) => excesses.push(excess),
                None => write_images(file, plan.targets.options(&linked.target), plan)?,
            }
        }
        ensure!(
            excesses.is_empty(),
            "{}{}",
            excesses.concat(),
            budget::ADVICE
        );
        Ok(())
    }
}

fn write_images(program: &Path, options: &Options, plan: &BuildPlan) -> Result<()> {
    for image in images::write(program, program, options, |it| terminal::warning(it))? {
        terminal::step("Image", terminal::relative(&image), plan.project.verbosity);
    }
    Ok(())
}

/// Cargo would run a fresh program without a word to this tool. Without its file, it is linked
/// again, and that link fails for the budget.
pub(super) fn remove_those_over_budget(plan: &BuildPlan) -> Result<()> {
    let records = Records::of(plan.folders.intermediate());
    let over = records.current(|it| matches!(budget::excess("", it, plan.targets), Ok(Some(_))));
    over.iter()
        .map(|it| &it.summary.artifact)
        .try_for_each(|file| {
            fs::remove_file(file).with_context(|| format!("cannot remove `{}`", file.display()))
        })
}
