//! The command that `cargo outline exec` runs in cargo's place.

use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::cargo::Cargo;
use crate::cargo::project::OutputFolders;
use crate::cli::CargoArgs;
use crate::stand_ins::session::Session;

/// Its variables do for its cargo what [`cargo_args`](super::cargo_args) does for ours.
pub(super) fn users_command(
    args: &CargoArgs,
    cargo: &Cargo,
    session: &Session,
    folders: &OutputFolders,
) -> Result<Command> {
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
    let mut command = Command::new(program);
    command
        .args(rest)
        .env("CARGO_TARGET_DIR", &folders.target_dir);
    command.envs(
        folders
            .build_dir
            .iter()
            .map(|folder| ("CARGO_BUILD_BUILD_DIR", folder)),
    );
    if args.has("--target") || cargo.targets()?.is_empty() {
        ensure!(session.options.len() == 1, "`exec` takes one `--target`");
        command.envs(
            session
                .options
                .keys()
                .map(|target| ("CARGO_BUILD_TARGET", target)),
        );
    }
    Ok(command)
}
