//! What follows the making of a program: messages, its record, and the check of its budget.

use std::path::Path;
use std::process::ExitStatus;
use std::{env, fs};

use anyhow::{Result, bail};
use outline::{Report, RustcArguments, Stock, StockShipped, Summary};

use super::diagnostics;
use crate::artifact;
use crate::stand_ins::budget;
use crate::stand_ins::linker::LinkOutcome;
use crate::stand_ins::notice::{FinishedLink, Notice};
use crate::stand_ins::records::Records;
use crate::stand_ins::session::{Mode, Session};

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
            _ = Notice::Oversized(linked.into()).send(&session.socket());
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
    diagnostics::warning(arguments, &format!("`{name}` is built as stock: {reason}"));
    // Each system has its own names for them.
    let stems = [
        arguments.file_stem(),
        format!("lib{}", arguments.file_stem()),
    ];
    let is_program = |file: &Path| {
        file.file_stem()
            .is_some_and(|stem| stems.iter().any(|it| stem == &**it))
            && !(file.extension()).is_some_and(|it| {
                ["d", "o", "pdb", "rlib", "rmeta"]
                    .iter()
                    .any(|other| it == *other)
            })
            && file.is_file()
    };
    for entry in fs::read_dir(arguments.out_dir())? {
        let file = entry?.path();
        if !is_program(&file) {
            continue;
        }
        let mut stock = Stock::default();
        stock.shipped = Some(StockShipped::Unsupported(reason.to_owned()));
        stock.loaded_bytes = match Report::of(&file, None) {
            Ok(report) => report.flash_bytes,
            Err(_) => file.metadata()?.len(),
        };
        let mut summary = Summary::default();
        (summary.artifact, summary.loaded_bytes) = (file, stock.loaded_bytes);
        summary.stock = Some(stock);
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
        Mode::Exec => {
            arguments.value("--crate-type").is_some()
                && env::var_os("CARGO_PRIMARY_PACKAGE").is_some()
        }
        _ => false,
    };
    let excess = is_used.then(|| budget::excess(&linked.name, &linked, &session.targets));
    // The summary is a courtesy: the command that would show it may be gone.
    _ = Notice::Linked(linked.into()).send(&session.socket());
    if let Some(excess) = excess.transpose()?.flatten() {
        _ = Notice::OverBudget.send(&session.socket());
        bail!("{excess}{}", budget::ADVICE);
    }
    Ok(())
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
    };
    Records::of(&session.build_dir).remember(&linked, &decisions)?;
    Ok(linked)
}
