//! `cargo outline build`, `run`, `test` and `exec`: checks the set-up, then has cargo do the work.

mod artifacts;
mod exec;
mod messages;
mod plan;

use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result};

pub use self::artifacts::Artifacts;
use self::messages::MessageRelay;
pub use self::plan::BuildPlan;
use crate::cargo::project::{OutputFolders, Project};
use crate::cli::{BuildCommand, BuildFlags, CargoArgs};
use crate::host::{self, SignalWatch};
use crate::stand_ins::notice::{self, FinishedLink, Notice};
use crate::stand_ins::records::Records;
use crate::stand_ins::session::{
    FINGERPRINT_VARIABLE, LIBRARIES_VARIABLE, Mode, SESSION_VARIABLE, Session,
};
use crate::stand_ins::wrapper::BUILD_SCRIPT_VARIABLE;
use crate::subprocess;
use crate::ui::summary;
use crate::ui::terminal::{self, Verbosity};

pub fn run(command: BuildCommand, flags: &BuildFlags, args: &CargoArgs) -> Result<ExitCode> {
    let project = Project::open(args)?;
    let plan = BuildPlan {
        project: &project,
        options: &project.options(&flags.options)?,
        folders: &project.folders,
        mode: if command == BuildCommand::Exec {
            Mode::Exec
        } else {
            Mode::Build
        },
        save_dir: flags.save_link.as_deref(),
    };
    let (status, built) = run_cargo(&plan, command, args)?;
    if let Some(built) = built {
        built.summarise(&plan)?;
    } else if command == BuildCommand::Build {
        // Cargo has told why, and that may be a full disk.
        _ = Records::of(plan.folders.intermediate()).set_last_failed();
    }
    subprocess::exit_like(status)
}

/// Builds, and sums nothing up.
pub fn programs(plan: &BuildPlan, args: &CargoArgs) -> Result<Artifacts> {
    run_cargo(plan, BuildCommand::Build, args)?
        .1
        .context("the build failed")
}

/// Runs cargo. A `build` that succeeds tells what it made.
fn run_cargo(
    plan: &BuildPlan,
    command: BuildCommand,
    args: &CargoArgs,
) -> Result<(ExitStatus, Option<Artifacts>)> {
    let Project {
        cargo, verbosity, ..
    } = plan.project;
    let scratch = tempfile::Builder::new().prefix("outline").tempdir()?;
    let session = plan.session(scratch.path())?;
    plan.project.create_folders()?;
    let (records, verbosity) = (Records::of(&session.build_dir), *verbosity);
    notice::listen(&session.socket(), move |notice| match notice {
        Notice::Progress(_) if verbosity == Verbosity::Quiet => {}
        Notice::Progress(progress) => progress.draw(),
        // `build` ends with its summaries, which then cover fresh artifacts too.
        Notice::Linked(_) if command == BuildCommand::Build => {}
        Notice::Linked(linked) => {
            let FinishedLink {
                name,
                target,
                summary,
            } = *linked;
            summary::show(name, &target, &summary, verbosity);
            if command != BuildCommand::Test {
                _ = records
                    .set_last_build(&[summary.artifact])
                    .inspect_err(|error| terminal::warning(error));
            }
        }
    })?;

    let (mut process, mut relay) = (cargo.command(), None);
    if command == BuildCommand::Exec {
        process = exec::users_command(args, cargo, &session, plan.folders)?;
    } else {
        let mut args = cargo_args(args, &session, plan.folders);
        relay = (command == BuildCommand::Build).then(|| MessageRelay::new(&mut args));
        process.arg(command.name()).args(args.spell());
    }
    install_stand_ins(&mut process, &session, command)?;
    if relay.is_some() {
        process.stdout(Stdio::piped());
    }

    let mut watch = SignalWatch::new()?;
    let mut child = process
        .spawn()
        .with_context(|| subprocess::cannot_start(&process))?;
    watch.forward_to(&child);
    let messages = relay.zip(child.stdout.take());
    let built = messages.map(|(relay, messages)| relay.read(messages));
    let status = child.wait()?;
    if let Some(signal) = watch.received().filter(|_| !status.success()) {
        terminal::error(format_args!("interrupted by {signal}"));
    }
    Ok((status, built.filter(|_| status.success()).transpose()?))
}

fn cargo_args(typed: &CargoArgs, session: &Session, folders: &OutputFolders) -> CargoArgs {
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

/// Puts this binary between `cargo` and the compilers.
fn install_stand_ins(cargo: &mut Command, session: &Session, command: BuildCommand) -> Result<()> {
    cargo
        .env("RUSTC_WRAPPER", &session.tool)
        .env(SESSION_VARIABLE, serde_json::to_string(session)?)
        .env(FINGERPRINT_VARIABLE, &session.fingerprint)
        .env(LIBRARIES_VARIABLE, session.native_crates())
        .env_remove(BUILD_SCRIPT_VARIABLE);
    if matches!(command, BuildCommand::Test | BuildCommand::Exec) {
        host::alias_program(&session.tool, &session.rustdoc_stand_in())?;
        cargo.env("RUSTDOC", session.rustdoc_stand_in());
    }
    Ok(())
}
