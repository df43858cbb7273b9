//! `cargo outline build`, `run`, `test` and `exec`: checks the set-up, then has cargo do the work.

mod artifacts;
mod plan;
mod signals;

use std::os::unix::fs::symlink;
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result, bail, ensure};

use self::artifacts::Relay;
pub use self::artifacts::{Built, is_archive};
pub use self::plan::Plan;
use self::signals::SignalWatch;
use crate::cargo::Cargo;
use crate::cli::{BuildFlags, CargoArgs, Verb};
use crate::notice::{self, Linked, Notice};
use crate::project::{Folders, Project};
use crate::records::Records;
use crate::session::{
    FINGERPRINT_VARIABLE, Mode, NATIVE_CRATES_VARIABLE, SESSION_VARIABLE, Session,
};
use crate::terminal::Verbosity;
use crate::{exit, terminal};

pub fn run(verb: Verb, flags: &BuildFlags, args: &CargoArgs) -> Result<ExitCode> {
    let project = Project::open(args)?;
    let plan = Plan {
        project: &project,
        options: &project.options(&flags.options)?,
        folders: &project.folders,
        mode: if verb == Verb::Exec {
            Mode::Exec
        } else {
            Mode::Build
        },
        save_dir: flags.save_link.as_deref(),
    };
    let (status, built) = drive(&plan, verb, args)?;
    if let Some(built) = built {
        built.summarise(&plan)?;
    } else if verb == Verb::Build {
        // Cargo has told why, and that may be a full disk.
        _ = Records::of(plan.folders.intermediate()).set_last_failed();
    }
    exit::like(status)
}

/// Builds, and sums nothing up.
pub fn programs(plan: &Plan, args: &CargoArgs) -> Result<Built> {
    drive(plan, Verb::Build, args)?
        .1
        .context("the build failed")
}

/// Runs cargo. A `build` that succeeds tells what it made.
fn drive(plan: &Plan, verb: Verb, args: &CargoArgs) -> Result<(ExitStatus, Option<Built>)> {
    let Project {
        cargo, verbosity, ..
    } = plan.project;
    let scratch = tempfile::Builder::new().prefix("outline").tempdir()?;
    let session = plan.session(scratch.path())?;
    plan.project.create_folders()?;
    let (records, verbosity) = (Records::of(&session.build_dir), *verbosity);
    notice::listen(&session.socket(), move |notice| match notice {
        Notice::Progress(_) if verbosity == Verbosity::Quiet => {}
        Notice::Progress(progress) => terminal::progress(&progress),
        // `build` ends with its summaries, which then cover fresh artifacts too.
        Notice::Linked(_) if verb == Verb::Build => {}
        Notice::Linked(linked) => {
            let Linked {
                name,
                target,
                summary,
            } = *linked;
            terminal::summary(name, &target, &summary, verbosity);
            if verb != Verb::Test {
                _ = records
                    .set_last_build(&[summary.artifact])
                    .inspect_err(|error| terminal::warning(error));
            }
        }
    })?;

    let (mut process, mut relay) = (cargo.command(), None);
    if verb == Verb::Exec {
        process = users_command(args, cargo, &session, plan.folders)?;
    } else {
        let mut args = cargo_args(args, &session, plan.folders);
        relay = (verb == Verb::Build).then(|| Relay::new(&mut args));
        process.arg(verb.name()).args(args.spell());
    }
    stand_in(&mut process, &session, verb)?;
    if relay.is_some() {
        process.stdout(Stdio::piped());
    }

    let mut watch = SignalWatch::new()?;
    let mut child = process
        .spawn()
        .with_context(|| exit::cannot_start(&process))?;
    watch.forward_to(&child);
    let messages = relay.zip(child.stdout.take());
    let built = messages.map(|(relay, messages)| relay.read(messages));
    let status = child.wait()?;
    if let Some(signal) = watch.received().filter(|_| !status.success()) {
        terminal::error(format_args!("interrupted by {signal}"));
    }
    Ok((status, built.filter(|_| status.success()).transpose()?))
}

fn cargo_args(typed: &CargoArgs, session: &Session, folders: &Folders) -> CargoArgs {
    let mut args = typed.clone();
    if !args.has("--release") && !args.has("--profile") {
        args.push("--profile", "release");
    }
    // With a target named, only the program's crates get `--target`: not build scripts or macros.
    args.remove("--target");
    for target in session.options.keys() {
        args.push("--target", target);
    }
    args.remove("--target-dir");
    args.push("--target-dir", &folders.target_dir);
    if let Some(build_dir) = &folders.build_dir {
        let folder = toml::Value::from(&*build_dir.to_string_lossy());
        args.push("--config", format!("build.build-dir={folder}"));
    }
    args
}

/// The command of `exec`, with variables that do for its cargo what [`cargo_args`] does for ours.
fn users_command(
    args: &CargoArgs,
    cargo: &Cargo,
    session: &Session,
    folders: &Folders,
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

/// Puts this binary between `cargo` and the compilers.
fn stand_in(cargo: &mut Command, session: &Session, verb: Verb) -> Result<()> {
    cargo
        .env("RUSTC_WRAPPER", &session.tool)
        .env(SESSION_VARIABLE, serde_json::to_string(session)?)
        .env(FINGERPRINT_VARIABLE, &session.fingerprint)
        .env(NATIVE_CRATES_VARIABLE, session.native_crates())
        .env_remove(crate::wrapper::BUILD_SCRIPT_VARIABLE);
    if matches!(verb, Verb::Test | Verb::Exec) {
        symlink(&session.tool, session.rustdoc_stand_in())?;
        cargo.env("RUSTDOC", session.rustdoc_stand_in());
    }
    Ok(())
}
