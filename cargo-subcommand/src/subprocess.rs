//! Starts other programs, and ends this process as they ended.

use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};

use crate::host;

/// The status with which cargo reports a failure.
pub const FAILURE: u8 = 101;

/// Returns the child's exit code, or dies of the signal that killed it.
pub fn exit_like(status: ExitStatus) -> Result<ExitCode> {
    host::die_if_killed(status)?;
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    Ok(ExitCode::from(code.unwrap_or(FAILURE)))
}

/// Replaces this process with `command`. Returns only on failure.
pub fn hand_over_to(mut command: Command) -> Result<ExitCode> {
    Err(host::replace_process(&mut command)).with_context(|| cannot_start(&command))
}

pub fn cannot_start(command: &Command) -> String {
    format!("cannot start `{}`", command.get_program().display())
}
