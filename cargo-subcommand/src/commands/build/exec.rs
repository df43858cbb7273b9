//! The command that `cargo outline exec` runs in cargo's place.

use std::path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::cargo::targets::Targets;
use crate::cli::CargoArgs;

/// Its cargo builds where it always does, so that the command finds the program.
pub(super) fn users_command(args: &CargoArgs, targets: &Targets) -> Result<Command> {
    const FLAGS: [&str; 7] = [
        "--color",
        "--manifest-path",
        "--profile",
        "--quiet",
        "--target",
        "--target-dir",
        "--verbose",
    ];
    if let Some(flag) = args.other_than(&FLAGS) {
        bail!("`exec` does not take `{flag}`: give it to the command, after `--`");
    }
    let (program, rest) = (args.words().split_first())
        .context("`exec` needs a command, as in `cargo outline exec -- cargo size --release`")?;
    // Windows itself finds no batch file.
    let found = which::which(program).ok().filter(|_| cfg!(windows));
    let mut command = Command::new(found.unwrap_or_else(|| program.into()));
    // Cargo must ask the wrapper for rustc's version: the answer is what makes stock crates stale.
    command.args(rest).env("CARGO_CACHE_RUSTC_INFO", "0");
    if let Some(folder) = args.last_value("--target-dir") {
        command.env("CARGO_TARGET_DIR", path::absolute(folder)?);
    }
    if args.has("--target") {
        ensure!(targets.names.len() == 1, "`exec` takes one `--target`");
        command.env("CARGO_BUILD_TARGET", &targets.names[0]);
    }
    Ok(command)
}
