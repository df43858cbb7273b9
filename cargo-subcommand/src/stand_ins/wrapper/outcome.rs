//! What follows the making of a program: messages, its record, and the check of its budget.

use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::{env, fs};

use anyhow::{Result, bail};
use outline::{Report, RustcArguments, Stock, StockShipped, Summary};

use super::{diagnostics, rewrite};
use crate::artifact;
use crate::cargo::configuration::Configuration;
use crate::cargo::{folders, project};
use crate::stand_ins::dep_info::DepInfo;
use crate::stand_ins::linker::LinkOutcome;
use crate::stand_ins::notice::{FinishedLink, Notice};
use crate::stand_ins::records::Records;
use crate::stand_ins::session::{Mode, Session};
use crate::stand_ins::{budget, images};
use crate::ui::summary;
use crate::ui::terminal::Verbosity;

/// Tells the user how a link went.
pub(super) fn report(
    session: &Session,
    arguments: &RustcArguments,
    outcome: LinkOutcome,
) -> Result<ExitStatus> {
    for warning in &outcome.warnings {
        diagnostics::warning(arguments, warning);
    }
    if outcome.status.success() {
        if let Some(summary) = outcome.summary {
            finish(session, arguments, summary)?;
        }
    } else if let Some(mut failure) = outcome.failure {
        if let Some(summary) = outcome.oversized {
            let linked = remember(session, arguments, summary)?;
            if session.mode == Mode::Enabled {
                let program = (linked.name.clone(), linked.summary.artifact.clone());
                Records::of(&session.build_dir).set_last_failed(vec![program])?;
            }
            _ = Notice::Oversized(linked.into()).send(&session.scratch_dir);
            failure = format!("{failure}\n{}", budget::ADVICE);
        }
        diagnostics::error(arguments, &failure);
    }
    Ok(outcome.status)
}

/// Records the programs of a crate that rustc has linked without this tool, for `reason`.
pub(super) fn report_stock(
    session: &Session,
    arguments: &RustcArguments,
    reason: &str,
) -> Result<()> {
    let name = arguments.crate_name();
    diagnostics::warning(
        arguments,
        &format!("`{name}` is built without outlining: {reason}"),
    );
    // Each system has its own names for them.
    let stems = [
        arguments.file_stem(),
        format!("lib{}", arguments.file_stem()),
    ];
    let is_program = |file: &Path| {
        file.file_stem()
            .is_some_and(|stem| stems.iter().any(|it| stem == &**it))
            && artifact::is_final(file)
            && file.is_file()
    };
    for entry in fs::read_dir(arguments.out_dir())? {
        let file = entry?.path();
        if !is_program(&file) {
            continue;
        }
        let mut stock = Stock::default();
        stock.shipped = Some(StockShipped::Unsupported(reason.to_owned()));
        (stock.loaded_bytes, stock.ram_bytes) = match Report::sizes_of(&file) {
            Ok(sizes) => sizes.into(),
            Err(_) => (file.metadata()?.len(), 0),
        };
        let mut summary = Summary::default();
        (summary.artifact, summary.loaded_bytes) = (file, stock.loaded_bytes);
        (summary.ram_bytes, summary.stock) = (stock.ram_bytes, Some(stock));
        finish(session, arguments, summary)?;
    }
    Ok(())
}

/// Fails if the program is over its budget and would be used next. Cargo then neither puts it in
/// its place nor takes it for fresh.
fn finish(session: &Session, arguments: &RustcArguments, summary: Summary) -> Result<()> {
    let linked = remember(session, arguments, summary)?;
    let is_used = match session.mode {
        Mode::Run => !artifact::is_library(&linked.summary.artifact),
        // A test has no crate type.
        Mode::Exec | Mode::Enabled => {
            arguments.value("--crate-type").is_some()
                && env::var_os("CARGO_PRIMARY_PACKAGE").is_some()
        }
        _ => false,
    };
    let excess = is_used.then(|| budget::excess(&linked.name, &linked, &session.targets));
    let program = linked.summary.artifact.clone();
    if linked.summary.overflow_bytes.is_some() {
        // It is only measured, and a build must not take it.
        DepInfo::of(arguments)?.never_fresh()?;
    }
    if session.mode == Mode::Enabled {
        summary::show(
            &linked.name,
            &linked.target,
            &linked.summary,
            Verbosity::Normal,
        );
        if is_used {
            Records::of(&session.build_dir).set_last_plain(&program)?;
        }
    }
    // The summary is a courtesy: the command that would show it may be gone.
    _ = Notice::Linked(linked.into()).send(&session.scratch_dir);
    if let Some(excess) = excess.transpose()?.flatten() {
        _ = Notice::OverBudget.send(&session.scratch_dir);
        bail!("{excess}{}", budget::ADVICE);
    }
    let options = session.options(arguments);
    if is_used && session.mode.builds_in_place() && !options.image.is_empty() {
        let warn = |text: &str| diagnostics::warning(arguments, text);
        images::write(&program, &place_of(arguments)?, options, warn)?;
    }
    Ok(())
}

/// Where cargo will put the program, once the wrapper has ended.
fn place_of(arguments: &RustcArguments) -> Result<PathBuf> {
    let out_dir = arguments.out_dir();
    let mut folder = folders::profile_around(out_dir)
        .unwrap_or(out_dir)
        .to_owned();
    if Configuration::at(&env::current_dir()?)?.is_set("build", "build-dir") {
        let stock = project::stock_folders()?;
        if let Ok(below) = folder.strip_prefix(stock.intermediate()) {
            folder = stock.target_dir.join(below);
        }
    }
    if out_dir.ends_with("examples") {
        folder.push("examples");
    }
    fs::create_dir_all(&folder)?;
    Ok(folder.join(env::var_os("CARGO_BIN_NAME").unwrap_or_else(|| arguments.crate_name().into())))
}

fn remember(
    session: &Session,
    arguments: &RustcArguments,
    mut summary: Summary,
) -> Result<FinishedLink> {
    let decisions = std::mem::take(&mut summary.decisions);
    let linked = FinishedLink {
        name: arguments.crate_name().to_owned(),
        target: session.target_of(arguments).to_owned(),
        summary,
        has_size_profile: arguments.codegen("opt-level") == Some("z")
            && arguments.codegen("codegen-units") == Some("1")
            && rewrite::has_lto(arguments)
            && arguments.codegen("lto") != Some("thin"),
        panics_abort: arguments.codegen("panic").is_some_and(|it| it != "unwind"),
        cargo_args: cargo_args(session, arguments).unwrap_or_default(),
    };
    Records::of(&session.build_dir).remember(&linked, &decisions)?;
    Ok(linked)
}

/// They come from the compiler's line, since plain cargo tells no one what it was asked.
fn cargo_args(session: &Session, arguments: &RustcArguments) -> Option<Vec<(String, String)>> {
    let out_dir = arguments.out_dir();
    let profile = match folders::profile_around(out_dir)?.file_name()?.to_str()? {
        "debug" => "dev",
        name => name,
    };
    let kind = if out_dir.ends_with("examples") {
        "--example"
    } else {
        "--bin"
    };
    let features = (arguments.values("--cfg"))
        .filter_map(|it| it.strip_prefix("feature=\"")?.strip_suffix('"'));
    let all = [
        ("--manifest-path", env::var("CARGO_MANIFEST_PATH").ok()?),
        (kind, env::var("CARGO_BIN_NAME").ok()?),
        ("--features", Vec::from_iter(features).join(",")),
        ("--profile", profile.to_owned()),
        ("--target", session.target_of(arguments).to_owned()),
    ];
    let all = all.map(|(flag, value)| (flag.to_owned(), value));
    Some([&all[..], &session.typed].concat())
}
