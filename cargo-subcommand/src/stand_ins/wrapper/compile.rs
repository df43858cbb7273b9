//! Compiles one of the program's crates, with this tool in the linker's place.

use std::env;
use std::fs::{self, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};
use outline::{LinkRequest, Options, Purpose, RustcArguments, Target};

use super::diagnostics;
use super::rewrite::{Output, rewritten};
use crate::stand_ins::linker::{LinkJob, LinkOutcome};
use crate::stand_ins::notice::{FinishedLink, Notice};
use crate::stand_ins::records::Records;
use crate::stand_ins::session::{FINGERPRINT_VARIABLE, Mode, NATIVE_CRATES_VARIABLE, Session};
use crate::{host, subprocess};

pub(super) fn compile(
    session: &Session,
    mut rustc: Command,
    arguments: &RustcArguments,
) -> Result<ExitCode> {
    let products = Products::of(arguments)?;
    let mut job = job(session, arguments)?;
    let save_to = |suffix| {
        Some(
            session
                .save_dir
                .as_ref()?
                .join(arguments.file_stem() + suffix),
        )
    };
    let status = if products.is_linked {
        job.save_to = save_to("");
        host::tune_allocator(&mut rustc);
        report_link(
            session,
            arguments,
            &job,
            link(session, &mut rustc, arguments, &job)?,
        )?
    } else {
        run_compiler(session, &mut rustc, arguments, None)?
    };
    if !status.success() {
        return subprocess::exit_like(status);
    }
    if let Some(archive) = &products.archive {
        (job.save_to, job.request.static_library) = (save_to(".a"), true);
        let status = report_link(
            session,
            arguments,
            &job,
            rebuild_archive(session, archive, &job)?,
        )?;
        if !status.success() {
            return subprocess::exit_like(status);
        }
    }
    match products.is_linked || products.archive.is_some() {
        true => depend_on(FINGERPRINT_VARIABLE, &session.fingerprint, arguments)?,
        false => depend_on(NATIVE_CRATES_VARIABLE, &session.native_crates(), arguments)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Tells the user how a link went.
fn report_link(
    session: &Session,
    arguments: &RustcArguments,
    job: &LinkJob,
    outcome: LinkOutcome,
) -> Result<ExitStatus> {
    for warning in &outcome.warnings {
        diagnostics::warning(arguments, warning);
    }
    if !outcome.status.success() {
        if let Some(failure) = &outcome.failure {
            diagnostics::error(arguments, failure);
        }
    } else if let Some(mut summary) = outcome.summary {
        let decisions = std::mem::take(&mut summary.decisions);
        let linked = FinishedLink {
            name: job.name.clone(),
            target: job.request.target.clone(),
            summary,
        };
        Records::of(&session.build_dir).remember(&linked, &decisions)?;
        // The summary is a courtesy: the command that would show it may be gone.
        _ = Notice::Linked(linked.into()).send(&session.socket());
    }
    Ok(outcome.status)
}

/// What a compilation makes for use outside Rust.
struct Products {
    /// rustc runs a linker.
    is_linked: bool,
    /// A `staticlib`, which rustc leaves full of bitcode.
    archive: Option<PathBuf>,
}

impl Products {
    /// Refuses what would hand bitcode to another tool.
    fn of(arguments: &RustcArguments) -> Result<Self> {
        let lists = arguments.values("--crate-type");
        let types: Vec<_> = lists.flat_map(|list| list.split(',')).collect();
        let has = |name| types.contains(&name);
        ensure!(
            !has("dylib"),
            "`{}` is a `dylib`, which cargo outline does not support: use `cdylib` or `rlib`",
            arguments.crate_name()
        );
        // `cargo check` asks only for metadata.
        let mut outputs = arguments.values("--emit").flat_map(|list| list.split(','));
        let has_code = outputs.any(|output| output == "link");
        let archive = || {
            arguments
                .out_dir()
                .join(format!("lib{}.a", arguments.file_stem()))
        };
        Ok(Self {
            // A test without the harness names no crate type.
            is_linked: has_code && (types.is_empty() || has("bin") || has("cdylib")),
            // Even a dependency's, which cargo would find fresh when it is selected later.
            archive: (has_code && has("staticlib")).then(archive),
        })
    }
}

/// Runs the stand-in as rustc would have. The archive is moved away first, so that a link which is
/// killed leaves no bitcode under its name.
fn rebuild_archive(session: &Session, archive: &Path, job: &LinkJob) -> Result<LinkOutcome> {
    let bitcode = tempfile::TempPath::try_from_path(archive.with_extension("bitcode.a"))?;
    fs::rename(archive, &bitcode)
        .with_context(|| format!("cannot move `{}`", archive.display()))?;
    let stand_in = job.install(&session.scratch_dir)?;
    let mut command = Command::new(&stand_in.program);
    command.arg("-o").arg(archive).arg(&bitcode);
    host::tune_allocator(&mut command);
    bound_threads(session, &mut command);
    let output = command
        .output()
        .with_context(|| subprocess::cannot_start(&command))?;
    let outcome = stand_in.outcome(output.status)?;
    if !output.status.success() {
        io::stderr().write_all(&output.stderr)?;
    }
    Ok(outcome)
}

fn bound_threads(session: &Session, command: &mut Command) {
    if let Some(jobs) = session.jobs
        && env::var_os("RAYON_NUM_THREADS").is_none()
    {
        command.env("RAYON_NUM_THREADS", jobs.to_string());
    }
}

/// The command of `exec` may name a target of its own, for which the options are not known.
fn options<'s>(session: &'s Session, arguments: &RustcArguments) -> Result<&'s Options> {
    let of_target = arguments
        .value("--target")
        .and_then(|name| session.options.get(name));
    of_target
        .or(session.options.values().next())
        .context("no target is named")
}

pub(super) fn job(session: &Session, arguments: &RustcArguments) -> Result<LinkJob> {
    let toolchain = &session.toolchain;
    let target = arguments.value("--target").context("no target is named")?;
    let mut request = LinkRequest::new(
        real_linker(arguments, target),
        target,
        &toolchain.rustc,
        &toolchain.sysroot,
        toolchain.llvm.clone(),
    );
    request.rustc_args = arguments.words().to_vec();
    request.options = options(session, arguments)?.clone();
    request.purpose = match session.mode {
        Mode::Build | Mode::Exec => Purpose::Use,
        Mode::Measure => Purpose::Measure,
        Mode::MeasureStock => Purpose::MeasureStock,
    };
    Ok(LinkJob {
        name: arguments.crate_name().to_owned(),
        request,
        socket: session.socket(),
        save_to: None,
    })
}

pub(super) fn link(
    session: &Session,
    compiler: &mut Command,
    arguments: &RustcArguments,
    job: &LinkJob,
) -> Result<LinkOutcome> {
    let stand_in = job.install(&session.scratch_dir)?;
    bound_threads(session, compiler);
    let status = run_compiler(session, compiler, arguments, Some(&stand_in.program))?;
    stand_in.outcome(status)
}

fn run_compiler(
    session: &Session,
    compiler: &mut Command,
    arguments: &RustcArguments,
    linker: Option<&Path>,
) -> Result<ExitStatus> {
    let name = arguments.crate_name();
    let mut native = options(session, arguments)?.native_crates.iter();
    let output = match native.any(|listed| listed.replace('-', "_") == name) {
        _ if session.mode == Mode::MeasureStock => Output::Stock,
        true => Output::Native,
        false => Output::Bitcode,
    };
    compiler.args(rewritten(arguments, output, linker, &session.scratch_dir)?);
    let child = compiler.stderr(Stdio::piped()).spawn();
    let mut child = child.with_context(|| subprocess::cannot_start(compiler))?;
    let mut lacks_features = false;
    for line in BufReader::new(child.stderr.take().context("no pipe")?).split(b'\n') {
        let line = [&line?[..], b"\n"].concat();
        lacks_features |= String::from_utf8_lossy(&line).contains("instruction requires");
        io::stderr().write_all(&line)?;
    }
    let status = child.wait()?;
    if lacks_features && !status.success() && output == Output::Bitcode {
        let advice = format!(
            "rustc reads `global_asm!` and naked functions without the target's features when it \
             writes bitcode\nIf `{name}` builds with plain cargo, put `native-crates = [\"{name}\"]` \
             in outline.toml."
        );
        diagnostics::error(arguments, &advice);
    }
    Ok(status)
}

/// The program that rustc would run as the linker.
pub fn real_linker(arguments: &RustcArguments, triple: &str) -> PathBuf {
    let default = match arguments.codegen("linker-flavor") {
        Some(flavor) if flavor == "gcc" || flavor.ends_with("-cc") => "cc",
        Some("ld" | "gnu") => "ld",
        Some(_) => "lld",
        None if Target::supported(triple).is_some_and(Target::is_linux) => "cc",
        None => "rust-lld",
    };
    arguments.codegen("linker").unwrap_or(default).into()
}

/// Cargo reads rustc's list of dependencies after this process ends, and compares each variable
/// in it on the next build. So new options rebuild only the crates that they bear on.
fn depend_on(variable: &str, value: &str, arguments: &RustcArguments) -> Result<()> {
    let path = arguments
        .out_dir()
        .join(format!("{}.d", arguments.file_stem()));
    let line = format!("\n# env-dep:{variable}={value}\n");
    let file = OpenOptions::new().append(true).open(&path);
    file.and_then(|mut file| file.write_all(line.as_bytes()))
        .with_context(|| format!("cannot add to `{}`", path.display()))
}
