//! `cargo outline build`, `run`, `test` and `exec`: checks the set-up, then has cargo do the work.

mod artifacts;
mod exec;
mod listener;
mod messages;
mod plan;

use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};

pub use self::artifacts::Artifacts;
use self::listener::Heard;
use self::messages::MessageRelay;
pub use self::plan::BuildPlan;
use crate::cargo::folders::OutputFolders;
use crate::cargo::project::Project;
use crate::cli::{BuildCommand, BuildFlags, CargoArgs};
use crate::host::{self, SignalWatch};
use crate::stand_ins::records::Records;
use crate::stand_ins::session::{
    FINGERPRINT_VARIABLE, LIBRARIES_VARIABLE, Mode, SESSION_VARIABLE, Session,
};
use crate::stand_ins::wrapper::BUILD_SCRIPT_VARIABLE;
use crate::subprocess;
use crate::ui::terminal;

pub fn run(command: BuildCommand, flags: &BuildFlags, args: &CargoArgs) -> Result<ExitCode> {
    let project = Project::open(args)?;
    let plan = BuildPlan {
        project: &project,
        targets: &project.targets(&flags.options)?,
        folders: &project.folders,
        mode: match command {
            BuildCommand::Build | BuildCommand::Test => Mode::Build,
            BuildCommand::Run => Mode::Run,
            BuildCommand::Exec => Mode::Exec,
        },
        save_dir: flags.save_link.as_deref(),
    };
    if command == BuildCommand::Run {
        artifacts::remove_those_over_budget(&plan)?;
    }
    let Ended {
        status,
        built,
        heard,
    } = run_cargo(&plan, command, args, Stdio::inherit())?;
    if let Some(built) = built {
        built.summarise(&plan)?;
    } else if command == BuildCommand::Build || !heard.oversized.is_empty() {
        // Cargo has told why, and that may be a full disk.
        _ = Records::of(plan.folders.intermediate()).set_last_failed(heard.oversized);
    }
    if command == BuildCommand::Exec && status.success() {
        // The command may have gone on after cargo failed.
        ensure!(!heard.is_over_budget, "a program is over its budget");
        if !heard.has_cargo_started {
            terminal::warning(
                "nothing was outlined: the command did not run cargo, or it set its own \
                 `RUSTC_WRAPPER`",
            );
        }
    }
    subprocess::exit_like(status)
}

/// Builds, and sums nothing up.
pub fn programs(plan: &BuildPlan, args: &CargoArgs) -> Result<Artifacts> {
    let ended = run_cargo(plan, BuildCommand::Build, args, Stdio::inherit())?;
    ended.built.context("the build failed")
}

/// Likewise, but what cargo says is only a part of the error.
pub fn programs_in_silence(plan: &BuildPlan, args: &CargoArgs) -> Result<Artifacts> {
    let log = tempfile::NamedTempFile::new()?;
    let ended = run_cargo(plan, BuildCommand::Build, args, log.reopen()?.into())?;
    let said = std::fs::read(log.path())?;
    (ended.built).with_context(|| {
        format!(
            "the build failed\n{}",
            String::from_utf8_lossy(&said).trim_end()
        )
    })
}

/// Likewise, with plain cargo.
pub fn programs_of_plain_cargo(project: &Project) -> Result<Artifacts> {
    let mut args = with_profile(project.args);
    let relay = MessageRelay::new(&mut args);
    let mut cargo = project.cargo.command();
    let output = cargo
        .arg("build")
        .args(args.spell())
        .stderr(Stdio::inherit())
        .output();
    let output = output.with_context(|| subprocess::cannot_start(&cargo))?;
    ensure!(output.status.success(), "the build failed");
    relay.read(&*output.stdout, &project.stock_folders.target_dir)
}

struct Ended {
    status: ExitStatus,
    /// What a `build` made, if it succeeded.
    built: Option<Artifacts>,
    heard: Heard,
}

fn run_cargo(
    plan: &BuildPlan,
    command: BuildCommand,
    args: &CargoArgs,
    stderr: Stdio,
) -> Result<Ended> {
    let Project {
        cargo, verbosity, ..
    } = plan.project;
    let scratch = tempfile::Builder::new().prefix("outline").tempdir()?;
    let session = plan.session(scratch.path())?;
    plan.project.create_folders()?;
    let heard = listener::listen(&session, command, *verbosity)?;

    let (mut process, mut relay) = (cargo.command(), None);
    if command == BuildCommand::Exec {
        process = exec::users_command(args, plan.targets)?;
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
        .stderr(stderr)
        .spawn()
        .with_context(|| subprocess::cannot_start(&process))?;
    watch.forward_to(&child);
    let messages = relay.zip(child.stdout.take());
    let built = messages.map(|(relay, messages)| relay.read(messages, &plan.folders.target_dir));
    let status = child.wait()?;
    if let Some(signal) = watch.received().filter(|_| !status.success()) {
        terminal::error(format_args!("interrupted by {signal}"));
    }
    Ok(Ended {
        status,
        built: built.filter(|_| status.success()).transpose()?,
        heard: heard(),
    })
}

fn with_profile(typed: &CargoArgs) -> CargoArgs {
    let mut args = typed.clone();
    if !args.has("--release") && !args.has("--profile") {
        args.push("--profile", "release");
    }
    args
}

fn cargo_args(typed: &CargoArgs, session: &Session, folders: &OutputFolders) -> CargoArgs {
    let mut args = with_profile(typed);
    // With a target named, only the program's crates get `--target`: not build scripts or macros.
    args.remove("--target");
    if !session.builds_for_implicit_host {
        for target in &session.targets.names {
            args.push("--target", target);
        }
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
        cargo.env(
            "RUSTDOC",
            host::alias_program(&session.tool, &session.rustdoc_stand_in())?,
        );
    }
    Ok(())
}
