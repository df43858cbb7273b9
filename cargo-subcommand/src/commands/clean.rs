//! `cargo outline clean`: removes this tool's files, and leaves the stock build's.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::cargo::folders;
use crate::cargo::project::Project;
use crate::cli::ProjectFlags;
use crate::stand_ins::dep_info;
use crate::ui::terminal;

/// What a link that overflowed or was killed leaves beside rustc's output.
const LEFT_BY_LINKS: [&str; 2] = ["*.outline-*", "*.oversized"];

pub fn run(flags: &ProjectFlags) -> Result<ExitCode> {
    let args = flags.cargo_args();
    let project = Project::open(&args)?;
    let remove = |path: &Path| {
        folders::remove(path).with_context(|| format!("cannot remove `{}`", path.display()))
    };
    for profile in folders::profiles(project.stock_folders.intermediate()) {
        // Their records go, so they must be linked again.
        dep_info::remove_products(&profile, |list, _| {
            list.mark().is_some_and(|it| it.is_outlined)
        })?;
        let _lock = folders::lock(&profile)?;
        for pattern in LEFT_BY_LINKS {
            folders::outputs(&profile, pattern).try_for_each(|it| remove(&it))?;
        }
    }
    let own = &project.folders;
    for folder in own
        .build_dir
        .iter()
        .chain([&own.target_dir])
        .filter(|it| it.exists())
    {
        // Each waits for a build that runs there.
        for profile in folders::profiles(folder) {
            folders::lock(&profile)?;
        }
        remove(folder)?;
        terminal::step("Removed", terminal::relative(folder), project.verbosity);
    }
    Ok(ExitCode::SUCCESS)
}
