//! Finds the program or saved report that the user means.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use outline::{Decisions, Report};

use crate::artifact;
use crate::cargo::folders;
use crate::cargo::project::Project;
use crate::cli::CargoArgs;
use crate::stand_ins::records::{LastBuild, Records};
use crate::ui::terminal;

pub struct Found {
    pub report: Report,
    /// The link that made the program, if it is known.
    pub link: Option<KnownLink>,
}

pub struct KnownLink {
    pub program: PathBuf,
    pub records: Records,
    pub decisions: Decisions,
}

/// A saved report, or that of a program with the decisions that are kept near it.
pub fn by_path(path: &Path, args: &CargoArgs) -> Result<Found> {
    let content = fs::read(path).with_context(|| format!("cannot read `{}`", path.display()))?;
    if content
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(&content)
        .starts_with(b"{")
    {
        let report = Report::open(path)?;
        return Ok(Found { report, link: None });
    }
    let known = |records: Records| {
        Some(KnownLink {
            program: path.to_owned(),
            decisions: records.decisions(path)?,
            records,
        })
    };
    // A copy, or a program whose build directory is elsewhere. It needs no project.
    let of_project = || {
        known(Records::of(
            Project::open(args).ok()?.folders.intermediate(),
        ))
    };
    let link = Records::around(path).and_then(known).or_else(of_project);
    let mut report = Report::of(path, link.as_ref().map(|it| &it.decisions))?;
    // After `run`, or plain cargo, the file that is known has cargo's hash in its name.
    if let Some(linked) = link.as_ref().and_then(|it| it.records.recall(path).ok())
        && linked.summary.artifact.file_name() == path.file_name()
        && let Some((_, name)) =
            (linked.cargo_args.iter()).find(|it| it.0 == "--bin" || it.0 == "--example")
    {
        report.program.clone_from(name);
    }
    Ok(Found { report, link })
}

/// The report for a path or a program's name, or else for the last build.
pub fn by_name(name: Option<&Path>, args: &CargoArgs) -> Result<Found> {
    args.color().inspect(|choice| choice.write_global());
    if let Some(path) = name.filter(|path| path.is_file() || path.components().count() > 1) {
        return by_path(path, args);
    }
    let project = Project::open(args)?;
    let LastBuild {
        mut programs,
        has_failed,
        mut oversized,
        ..
    } = Records::of(project.folders.intermediate()).last_build();
    let is_enabled = project.cargo.configuration().is_enabled()?;
    let crate_name = name.map(|name| name.to_string_lossy().replace('-', "_"));
    oversized.retain(|(known, _)| crate_name.as_ref().is_none_or(|name| name == known));
    oversized.sort();
    match oversized.as_slice() {
        [] if has_failed => {
            terminal::warning("the last build failed, so only earlier programs are known")
        }
        [] => {}
        [(name, program)] => {
            let mut found = by_path(program, args)?;
            let note = "This program does not fit its memory, and was linked for longer regions.";
            found.report.program.clone_from(name);
            found.report.notes.push(note.to_owned());
            return Ok(found);
        }
        _ => return Err(several(oversized.iter().map(|(_, program)| program))),
    }
    if let Some(name) = name {
        programs.retain(|program| is_named(program, name));
        if programs.is_empty() {
            let folders = [&project.folders, &project.stock_folders];
            let folders = folders.iter().take(if is_enabled { 2 } else { 1 });
            let newest = newest_named(folders.map(|it| it.target_dir.clone()), name);
            programs.push(newest.with_context(|| {
                format!(
                    "`{}` is neither a file nor a program that was built",
                    name.display()
                )
            })?);
        }
    }
    match programs.as_slice() {
        [program] => by_path(program, args),
        [] => bail!("nothing has been built yet: run `cargo outline build` first"),
        _ => Err(several(programs.iter())),
    }
}

fn several<'a>(programs: impl Iterator<Item = &'a PathBuf>) -> anyhow::Error {
    let list: String = programs
        .map(|it| format!("\n  {}", terminal::relative(it)))
        .collect();
    anyhow!("the last build has several programs; name one of them:{list}")
}

fn is_named(program: &Path, name: &Path) -> bool {
    let is_program = artifact::is_final(program) && !artifact::is_static_library(program);
    is_program && [program.file_name(), program.file_stem()].contains(&Some(name.as_os_str()))
}

/// Looks in each `[TARGET/]PROFILE`, and its `examples`.
fn newest_named(target_dirs: impl Iterator<Item = PathBuf>, name: &Path) -> Option<PathBuf> {
    let entries = |folder: PathBuf| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path())
    };
    let profiles = target_dirs.flat_map(|it| folders::profiles(&it));
    let files = profiles
        .flat_map(|it| [it.join("examples"), it])
        .flat_map(entries);
    let named = files.filter(|file| file.is_file() && is_named(file, name));
    named.max_by_key(|file| file.metadata().and_then(|it| it.modified()).ok())
}
