//! Holds a program to the most flash that it may take.

use anyhow::{Result, ensure};

use super::notice::FinishedLink;
use crate::artifact;
use crate::cargo::targets::Targets;
use crate::ui::terminal;

pub const ADVICE: &str = "`cargo outline report` shows where the bytes are.";

/// The line that tells by how much the program `name` is over its budget, if it is.
pub fn excess(name: &str, linked: &FinishedLink, targets: &Targets) -> Result<Option<String>> {
    let Some(budget) = targets.options(&linked.target).budget else {
        return Ok(None);
    };
    ensure!(
        !artifact::is_static_library(&linked.summary.artifact),
        "a budget cannot be checked on `{name}`: only the link that takes a library knows its size"
    );
    let bytes = linked.summary.loaded_bytes;
    Ok((bytes > budget).then(|| {
        let excess = terminal::count(bytes - budget, "byte");
        format!("`{name}` is {excess} over its budget: it takes {bytes} of {budget}\n")
    }))
}
