//! Shows the notices of a running build, and keeps what the command needs of them at its end.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use crate::cli::BuildCommand;
use crate::stand_ins::notice::{self, Notice};
use crate::stand_ins::records::Records;
use crate::stand_ins::session::Session;
use crate::ui::summary;
use crate::ui::terminal::{self, Verbosity};

#[derive(Clone, Default)]
pub(super) struct Heard {
    pub has_cargo_started: bool,
    pub is_over_budget: bool,
    /// The programs that do not fit their memory, each after its crate's name.
    pub oversized: Vec<(String, PathBuf)>,
}

/// Returns a function that tells what has been heard so far.
pub(super) fn listen(
    session: &Session,
    command: BuildCommand,
    verbosity: Verbosity,
) -> Result<impl Fn() -> Heard + use<>> {
    let (records, all) = (
        Records::of(&session.build_dir),
        Arc::new(Mutex::new(Heard::default())),
    );
    let heard = Arc::clone(&all);
    notice::listen(&session.scratch_dir, move |notice| {
        let mut heard = heard.lock().unwrap_or_else(PoisonError::into_inner);
        match notice {
            Notice::CargoStarted => heard.has_cargo_started = true,
            Notice::OverBudget => heard.is_over_budget = true,
            Notice::Oversized(linked) => {
                heard.oversized.push((linked.name, linked.summary.artifact))
            }
            Notice::Progress(_) if verbosity == Verbosity::Quiet => {}
            Notice::Progress(progress) => progress.draw(),
            // `build` ends with its summaries, which then cover fresh artifacts too.
            Notice::Linked(_) if command == BuildCommand::Build => {}
            Notice::Linked(linked) => {
                summary::show(&linked.name, &linked.target, &linked.summary, verbosity);
                if command != BuildCommand::Test {
                    _ = records
                        .set_last_build(&[linked.summary.artifact])
                        .inspect_err(|error| terminal::warning(error));
                }
            }
        }
    })?;
    Ok(move || all.lock().unwrap_or_else(PoisonError::into_inner).clone())
}
