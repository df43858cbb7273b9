//! Compiles one of the program's crates as cargo asks, with this tool in the linker's place.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, thread};

use anyhow::{Context, Result, anyhow};
use outline::{LinkRequest, Purpose, RustcArguments, Target, TargetFile};

use super::opt_levels;
use super::products::Products;
use super::rewrite::{self, Compiler};
use super::second_run::{Found, SecondRun};
use super::{diagnostics, outcome};
use crate::stand_ins::linker::{LinkJob, LinkOutcome, LinkerStandIn};
use crate::stand_ins::session::{FINGERPRINT_VARIABLE, LIBRARIES_VARIABLE, Mode, Session};
use crate::{host, subprocess};

pub(super) fn compile(session: &Session, compiler: &Compiler) -> Result<ExitCode> {
    let arguments = compiler.arguments;
    let products = Products::of(arguments);
    let target = session.target_of(arguments);
    let unsupported = match Target::find(target) {
        None => Some(format!("the target `{target}` is not supported")),
        Some(_) => products
            .has_dylib
            .then(|| "a `dylib` is not supported".to_owned()),
    };
    let is_final = products.is_final() || products.has_dylib;
    let status = if unsupported.is_some() {
        let mut command = compiler.command(arguments.words().to_vec(), None)?;
        (command.status()).with_context(|| subprocess::cannot_start(&command))?
    } else if is_final {
        compile_final(session, compiler, &products)?
    } else {
        run_compiler(session, compiler, &products, None)?
    };
    if !status.success() {
        return subprocess::exit_like(status);
    }
    if products.has_rlib {
        opt_levels::note(arguments)?;
    }
    if let Some(reason) = unsupported.filter(|_| is_final) {
        outcome::report_stock(session, arguments, &reason)?;
    }
    match is_final {
        true => depend_on(FINGERPRINT_VARIABLE, &session.fingerprint, arguments)?,
        false => depend_on(LIBRARIES_VARIABLE, &session.native_crates(), arguments)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn compile_final(
    session: &Session,
    compiler: &Compiler,
    products: &Products,
) -> Result<ExitStatus> {
    let arguments = compiler.arguments;
    let save_to = |suffix| Some((session.save_dir.as_ref()?).join(arguments.file_stem() + suffix));
    let mut job = job(session, arguments);
    job.save_to = save_to("");
    let stand_in = job.install(&session.scratch_dir)?;
    let promise = stand_in.promise_bitcode()?;
    let second_run = SecondRun {
        compiler,
        products,
        job: &job,
        stays_native: stays_native(session, arguments),
        is_abandoned: &AtomicBool::new(false),
    };
    let (status, found) = thread::scope(|scope| {
        let second = scope.spawn(|| {
            let found = match session.mode {
                Mode::MeasureStock => Found::default(),
                _ => second_run.find_bitcode(),
            };
            promise.keep(&found.linked).map(|()| found)
        });
        let status = run_compiler(session, compiler, products, Some(&stand_in));
        let has_failed = !status.as_ref().is_ok_and(ExitStatus::success);
        second_run.is_abandoned.store(has_failed, Ordering::Relaxed);
        (status, second.join())
    });
    let found = found.map_err(|_| anyhow!("the crate's second compilation panicked"))??;
    let status = outcome::report(session, arguments, stand_in.outcome(status?)?)?;
    let Some(archive) = products.archive.as_ref().filter(|_| status.success()) else {
        return Ok(status);
    };
    (job.save_to, job.request.static_library) = (save_to(".a"), true);
    job.request.bitcode = found.archive.clone();
    let outcome = rebuild_archive(session, archive, &job)?;
    outcome::report(session, arguments, outcome)
}

/// Runs cargo's line, which in an rlib is to leave bitcode too.
fn run_compiler(
    session: &Session,
    compiler: &Compiler,
    products: &Products,
    stand_in: Option<&LinkerStandIn>,
) -> Result<ExitStatus> {
    let arguments = compiler.arguments;
    let command = |words| {
        let mut command = compiler.command(words, stand_in.map(|it| &*it.program))?;
        if stand_in.is_some() {
            prepare_for_link(session, &mut command);
        }
        anyhow::Ok(command)
    };
    let embedding = rewrite::for_rlib(arguments, stays_native(session, arguments));
    if let Some(words) = embedding.filter(|_| products.has_rlib) {
        // rustc reads `global_asm!` without the target's features when it writes bitcode. Such a
        // crate stays native. Cargo must not hear of the first try's metadata until it is final.
        let mut command = command(words)?;
        let output = command.stdout(Stdio::inherit()).output();
        let output = output.with_context(|| subprocess::cannot_start(&command))?;
        let is_final = output.status.code().is_none_or(|code| code == 0)
            || stand_in.is_some_and(LinkerStandIn::has_started)
            || diagnostics::blame_the_source(&output.stderr);
        if is_final {
            io::stderr().write_all(&output.stderr)?;
            return Ok(output.status);
        }
    }
    let mut command = command(arguments.words().to_vec())?;
    (command.status()).with_context(|| subprocess::cannot_start(&command))
}

fn stays_native(session: &Session, arguments: &RustcArguments) -> bool {
    let mut native = session.options(arguments).native_crates.iter();
    native.any(|listed| listed.replace('-', "_") == arguments.crate_name())
}

/// Runs the stand-in as rustc would have. The archive is moved away first, so that a link which is
/// killed leaves nothing under its name.
fn rebuild_archive(session: &Session, archive: &Path, job: &LinkJob) -> Result<LinkOutcome> {
    let stock = tempfile::TempPath::try_from_path(archive.with_extension("stock.a"))?;
    fs::rename(archive, &stock).with_context(|| format!("cannot move `{}`", archive.display()))?;
    let stand_in = job.install(&session.scratch_dir)?;
    let mut command = Command::new(&stand_in.program);
    command.arg("-o").arg(archive).arg(&stock);
    prepare_for_link(session, &mut command);
    let output = command
        .output()
        .with_context(|| subprocess::cannot_start(&command))?;
    let outcome = stand_in.outcome(output.status)?;
    if !output.status.success() {
        io::stderr().write_all(&output.stderr)?;
    }
    Ok(outcome)
}

/// Sets up a `command` that is, or starts, the linker's stand-in.
pub(super) fn prepare_for_link(session: &Session, command: &mut Command) {
    host::tune_allocator(command);
    if let Some(jobs) = session.jobs
        && env::var_os("RAYON_NUM_THREADS").is_none()
    {
        command.env("RAYON_NUM_THREADS", jobs.to_string());
    }
}

pub(super) fn job(session: &Session, arguments: &RustcArguments) -> LinkJob {
    let toolchain = &session.toolchain;
    let target = session.target_of(arguments);
    let mut request = LinkRequest::new(
        real_linker(arguments, target),
        target,
        &toolchain.rustc,
        &toolchain.sysroot,
        toolchain.llvm.clone(),
    );
    request.rustc_args = arguments.words().to_vec();
    request.other_opt_levels = opt_levels::others(arguments);
    request.options = session.options(arguments).clone();
    request.purpose = match session.mode {
        Mode::Build | Mode::Run | Mode::Exec => Purpose::Use,
        Mode::Measure => Purpose::Measure,
        Mode::MeasureStock => Purpose::MeasureStock,
    };
    LinkJob {
        name: arguments.crate_name().to_owned(),
        request,
        socket: session.socket(),
        save_to: None,
    }
}

/// The program that rustc would run as the linker.
pub fn real_linker(arguments: &RustcArguments, target: &str) -> PathBuf {
    let of_flavor = |flavor: &str| match flavor {
        _ if flavor == "gcc" || flavor.ends_with("-cc") => "cc",
        "ld" | "gnu" => "ld",
        _ => "lld",
    };
    let asked = arguments.codegen("linker");
    if let Some(linker) = asked.or(arguments.codegen("linker-flavor").map(of_flavor)) {
        return linker.into();
    }
    match TargetFile::read(target) {
        Some(file) => {
            let flavor = file.linker_flavor.as_deref().unwrap_or("gcc");
            file.linker.as_deref().unwrap_or(of_flavor(flavor)).into()
        }
        None if Target::supported(target).is_some_and(Target::is_linux) => "cc".into(),
        None => "rust-lld".into(),
    }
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
