//! Measures what each piece of advice saves, by linking the program as it would be then.

use std::path::Path;
use std::process::Command;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use outline::{Advice, AdviceKind, Basis, LinkRequest, Options, Report, Summary};

use super::find::KnownLink;
use crate::cargo::project::Project;
use crate::cargo::targets::Targets;
use crate::cli::{CargoArgs, ReportFlags};
use crate::commands::build::{self, BuildPlan};
use crate::stand_ins::records::{Records, Savings};
use crate::stand_ins::session::Mode;
use crate::subprocess;
use crate::ui::terminal::{self, Verbosity, count};

/// A larger program takes minutes to link a few times.
const LARGEST_QUICK: u64 = 256 << 10;

/// What was measured for the same program before is measured again only on request.
pub(super) fn advice(report: &mut Report, link: &KnownLink, flags: &ReportFlags, args: &CargoArgs) {
    let mut savings = match flags.measure {
        true => Savings::new(),
        false => link.records.savings(&link.program),
    };
    let is_open = |it: &&Advice| it.basis == Basis::Estimated && !savings.contains_key(&it.kind);
    let open: Vec<&Advice> = report.advice.iter().filter(is_open).collect();
    let is_wanted = flags.measure || !flags.no_measure && report.flash_bytes <= LARGEST_QUICK;
    if is_wanted && !open.is_empty() {
        let verbosity = if args.has("--quiet") {
            Verbosity::Quiet
        } else {
            Verbosity::Normal
        };
        let what = count(open.len() as u64, "piece");
        terminal::step(
            "Measuring",
            format_args!("{what} of advice; `--no-measure` skips this"),
            verbosity,
        );
        for (advice, flash) in open.iter().zip(sizes_after(&open, link, args)) {
            match flash {
                Ok(flash) => {
                    _ = savings.insert(advice.kind, report.flash_bytes.saturating_sub(flash))
                }
                Err(error) => terminal::warning(format_args!(
                    "the saving of \"{}\" is only an estimate: {error:#}",
                    advice.title
                )),
            }
        }
        _ = (link.records.set_savings(&link.program, &savings))
            .inspect_err(|it| terminal::warning(it));
    }
    for advice in &mut report.advice {
        if let Some(&bytes) = savings.get(&advice.kind) {
            (advice.bytes, advice.basis) = (bytes, Basis::Measured);
        }
    }
    report.rank_advice();
    if !is_wanted && report.advice.iter().any(|it| it.basis == Basis::Estimated) {
        let note = "An estimated saving can be far off. `--measure` links the program again to measure each.";
        report.notes.push(note.to_owned());
    }
}

/// The links run side by side. Cargo's builds share a lock, and so run in turn.
fn sizes_after(all: &[&Advice], link: &KnownLink, args: &CargoArgs) -> Vec<Result<u64>> {
    thread::scope(|scope| {
        let start = |advice: &&Advice| {
            let kind = advice.kind;
            advice
                .profile
                .is_empty()
                .then(|| scope.spawn(move || relink(kind, link)))
        };
        let links: Vec<_> = all.iter().map(start).collect();
        let finish = |(advice, running): (&&Advice, Option<thread::ScopedJoinHandle<'_, _>>)| {
            match running {
                Some(running) => running.join().expect("it only waits for a process"),
                None => rebuild(&advice.profile, link, args),
            }
        };
        all.iter().zip(links).map(finish).collect()
    })
}

fn kept_link(link: &KnownLink) -> Result<(&Path, &Path)> {
    (link.decisions.kept_link()).context("the inputs of the program's link are gone")
}

/// In a process of its own, since links in one process share LLVM's settings.
fn relink(advice: AdviceKind, link: &KnownLink) -> Result<u64> {
    let ((folder, root), scratch) = (kept_link(link)?, tempfile::tempdir()?);
    let output = scratch
        .path()
        .join(link.program.file_name().unwrap_or_default());
    let mut command = Command::new(env::current_exe()?);
    command
        .args(["outline", "replay"])
        .arg(folder)
        .arg("--output")
        .arg(&output);
    command
        .arg("--what-if")
        .arg(serde_json::to_string(&advice)?)
        .current_dir(root);
    let ended = command
        .output()
        .with_context(|| subprocess::cannot_start(&command))?;
    let said = String::from_utf8_lossy(&ended.stderr);
    ensure!(
        ended.status.success(),
        "the link failed\n{}",
        said.trim_end()
    );
    Ok(Report::sizes_of(&output)?[0])
}

/// The flash of the program, built by cargo with these keys in its profile.
fn rebuild(settings: &[String], link: &KnownLink, typed: &CargoArgs) -> Result<u64> {
    let linked = link.records.recall(&link.program)?;
    ensure!(
        !linked.cargo_args.is_empty(),
        "only a binary or an example can be built again"
    );
    let mut args = CargoArgs::default();
    (linked.cargo_args.iter()).for_each(|(flag, value)| args.push(flag, value));
    for flag in ["--config", "--target-dir"] {
        typed.values(flag).for_each(|value| args.push(flag, value));
    }
    args.switch_on("--no-default-features");
    let project = Project::open(&args)?;
    let folders = project.folders.apart_in("trials");
    let build = |settings: &[String], options: &Options| {
        let args = project.args_with(settings);
        let plan = BuildPlan {
            project: &project,
            targets: &Targets::only(&linked.target, options.clone()),
            folders: &folders,
            mode: Mode::Trial,
            save_dir: None,
        };
        let (built, records) = (
            build::programs_in_silence(&plan, &args)?.files,
            Records::of(folders.intermediate()),
        );
        // The package's library may be a program too.
        let mut links = built.iter().filter_map(|it| records.recall(it).ok());
        let same = links.rfind(|it| it.name == linked.name);
        anyhow::Ok(same.context("the build made no such program")?.summary)
    };

    // Only the stock sizes are compared, so this link can be a quick one.
    let options = LinkRequest::restore(kept_link(link)?.0, &link.program)?.options;
    let mut quick = options.clone();
    (quick.sharing, quick.inlining_effort, quick.variants) = (false, 0, false);
    let stock_bytes = |it: &Summary| {
        it.stock
            .as_ref()
            .map_or(it.loaded_bytes, |it| it.loaded_bytes)
    };
    let (then, now) = (
        stock_bytes(&linked.summary),
        stock_bytes(&build(&[], &quick)?),
    );
    ensure!(
        then.abs_diff(now) * 100 <= then,
        "cargo now builds another program, whose stock build takes {now} bytes instead of {then}\n\
         Build again if the source has changed, and give `report` the environment variables that you built with."
    );
    Ok(build(settings, &options)?.loaded_bytes)
}
