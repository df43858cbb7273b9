//! `cargo outline build`, `run`, `test` and `exec`: checks the set-up, then has cargo do the work.

mod artifacts;
mod cargo;
mod signals;

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::Metadata;
use outline::Options;

use self::cargo::Cargo;
use self::signals::SignalWatch;
use crate::cli::{CargoArgs, CargoCommand, Verb};
use crate::notice::{self, Linked, Notice};
use crate::session::{
    self, FINGERPRINT_VARIABLE, NATIVE_CRATES_VARIABLE, SESSION_VARIABLE, Session,
};
use crate::terminal::Verbosity;
use crate::toolchain::Toolchain;
use crate::{exit, terminal};

const OPTIONS_FILE: &str = "outline.toml";
const OUTPUT_FOLDER: &str = "outline";

pub fn run(command: &CargoCommand) -> Result<ExitCode> {
    let cargo = Cargo::new(&command.cargo_args)?;
    cargo.color()?.write_global();
    let Some(workspace) = cargo.metadata()? else {
        return Ok(ExitCode::from(exit::FAILURE));
    };
    let verbosity = cargo.verbosity()?;
    let folders = Folders::new(&command.cargo_args, &cargo, &workspace)?;
    let scratch = tempfile::Builder::new().prefix("outline").tempdir()?;
    let session = plan_session(command, &cargo, &workspace, &folders, scratch.path())?;

    folders.create()?;
    let verb = command.verb;
    notice::listen(&session.socket(), move |notice| match notice {
        _ if verbosity == Verbosity::Quiet => {}
        Notice::Progress(progress) => terminal::progress(&progress),
        // `build` ends with its summaries, which then cover fresh artifacts too.
        Notice::Linked(_) if verb == Verb::Build => {}
        Notice::Linked(Linked {
            name,
            target,
            summary,
        }) => terminal::summary(name, &target, &summary, verbosity),
    })?;

    let (mut process, mut relay) = (cargo.command(), None);
    if verb == Verb::Exec {
        process = users_command(&command.cargo_args, &cargo, &session, &folders)?;
    } else {
        let mut args = cargo_args(&command.cargo_args, &session, &folders);
        relay = (verb == Verb::Build).then(|| artifacts::Relay::new(&mut args));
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
    drop(scratch);

    if let Some(signal) = watch.received().filter(|_| !status.success()) {
        terminal::error(format_args!("interrupted by {signal}"));
    } else if let Some(built) = built.filter(|_| status.success()) {
        built?.summarise(&session, verbosity)?;
    }
    exit::like(status)
}

/// Cargo's two output folders, apart from those of the stock build.
struct Folders {
    target_dir: PathBuf,
    /// Only if the user has set one: otherwise it is the target directory.
    build_dir: Option<PathBuf>,
}

impl Folders {
    fn new(args: &CargoArgs, cargo: &Cargo, workspace: &Metadata) -> Result<Self> {
        let target_dir = match args.last_value("--target-dir") {
            Some(folder) => path::absolute(folder)?,
            None => workspace.target_directory.clone().into(),
        };
        let is_separate = cargo.has_separate_build_dir()?;
        let build_dir = workspace.build_directory.as_ref().filter(|_| is_separate);
        Ok(Self {
            target_dir: target_dir.join(OUTPUT_FOLDER),
            build_dir: build_dir.map(|folder| folder.join(OUTPUT_FOLDER).into()),
        })
    }

    /// Cargo tags only a folder that it creates, and `cargo clean` may refuse one without the tag.
    fn create(&self) -> Result<()> {
        const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";
        let folders = self.build_dir.iter().chain([&self.target_dir]);
        for stock in folders.filter_map(|folder| folder.parent()) {
            if !stock.exists() {
                fs::create_dir_all(stock)
                    .and_then(|()| fs::write(stock.join("CACHEDIR.TAG"), TAG))
                    .with_context(|| format!("cannot create `{}`", stock.display()))?;
            }
        }
        Ok(())
    }
}

/// Settles everything that can be wrong before a crate is compiled.
fn plan_session(
    command: &CargoCommand,
    cargo: &Cargo,
    workspace: &Metadata,
    folders: &Folders,
    scratch_dir: &Path,
) -> Result<Session> {
    let file = options_file(workspace);
    let options = Options::layered(|options| {
        file.iter().try_for_each(|file| options.apply_file(file))?;
        command.flags.options.apply(options)
    })?;
    let toolchain = Toolchain::of(
        cargo.tool("rustc")?.unwrap_or_else(|| "rustc".into()),
        &options,
    )?;
    let targets = supported_targets(cargo, &toolchain.host)?;

    let mut user_wrapper = cargo.tool("rustc-wrapper")?;
    let mut rustdoc = cargo.tool("rustdoc")?.unwrap_or_else(|| "rustdoc".into());
    // Inside another `cargo outline`, such as in one of its tests, both may name that command.
    if let Some(outer) = Session::inherited()? {
        if rustdoc == outer.rustdoc_stand_in() {
            rustdoc = outer.rustdoc;
        }
        if user_wrapper.as_ref() == Some(&outer.tool) {
            user_wrapper = outer.user_wrapper;
        }
    }

    let save_dir = command
        .flags
        .save_link
        .as_ref()
        .map(path::absolute)
        .transpose()?;
    // A link can only be saved while it runs, so a request to save one is never fresh.
    let unrepeatable = save_dir.is_some().then_some(scratch_dir);
    let tool = env::current_exe()?;
    let tool_file = fs::metadata(&tool)?;
    let settings = serde_json::to_string(&(&options, &toolchain.llvm))?;
    let jobs = command.cargo_args.last_value("--jobs");
    Ok(Session {
        fingerprint: session::digest((
            settings,
            tool_file.len(),
            tool_file.modified()?,
            unrepeatable,
        )),
        options,
        toolchain,
        targets,
        tool,
        user_wrapper,
        rustdoc,
        save_dir,
        build_dir: folders
            .build_dir
            .as_ref()
            .unwrap_or(&folders.target_dir)
            .clone(),
        scratch_dir: path::absolute(scratch_dir)?,
        is_exec: command.verb == Verb::Exec,
        jobs: jobs.and_then(|jobs| jobs.to_str()?.parse().ok()),
    })
}

fn options_file(workspace: &Metadata) -> Option<PathBuf> {
    let file = workspace.workspace_root.join(OPTIONS_FILE);
    for package in &workspace.packages {
        let stray = package.manifest_path.with_file_name(OPTIONS_FILE);
        if stray != file && stray.exists() {
            terminal::warning(format_args!("`{stray}` is ignored: move it to `{file}`"));
        }
    }
    file.exists().then(|| file.into())
}

fn supported_targets(cargo: &Cargo, host: &str) -> Result<BTreeSet<String>> {
    let resolve = |target: String| match target.as_str() {
        "host-tuple" => host.to_owned(),
        _ => target,
    };
    let mut targets: BTreeSet<_> = cargo.targets()?.into_iter().map(resolve).collect();
    if targets.is_empty() {
        targets.insert(host.to_owned());
    }
    for target in &targets {
        ensure!(
            outline::supports_target(target),
            "the target `{target}` is not supported: cargo outline builds for x86-64 and AArch64 \
             Linux, Cortex-M and bare 32-bit RISC-V"
        );
    }
    Ok(targets)
}

fn cargo_args(typed: &CargoArgs, session: &Session, folders: &Folders) -> CargoArgs {
    let mut args = typed.clone();
    if !args.has("--release") && !args.has("--profile") {
        args.push("--profile", "release");
    }
    // With a target named, only the program's crates get `--target`: not build scripts or macros.
    args.remove("--target");
    for target in &session.targets {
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
    const FLAGS: [&str; 6] = [
        "--color",
        "--manifest-path",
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
        ensure!(session.targets.len() == 1, "`exec` takes one `--target`");
        command.envs(
            session
                .targets
                .iter()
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
