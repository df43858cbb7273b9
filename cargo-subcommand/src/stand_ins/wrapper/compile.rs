//! Compiles one of the program's crates as cargo asks, with this tool in the linker's place.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs, thread};

use anyhow::{Context, Result, anyhow};
use outline::{LinkRequest, Purpose, RustcArguments, Specification, Target};

use super::products::Products;
use super::rewrite::{self, Compiler};
use super::second_run::SecondRun;
use super::{diagnostics, libraries, outcome};
use crate::stand_ins::dep_info::{DepInfo, Depends, Mark};
use crate::stand_ins::head_start::HeadStart;
use crate::stand_ins::linker::{self, LinkJob, LinkOutcome, LinkerStandIn};
use crate::stand_ins::session::{Mode, Session};
use crate::subprocess;

/// What is to become of a crate.
#[derive(Clone, Copy)]
pub(super) enum Treatment<'a> {
    /// It is compiled as cargo asks.
    Stock,
    /// Its rlib gets what a link needs.
    Library { stays_native: bool },
    /// Its programs are outlined.
    Program(&'a Session),
}

/// Compiles the crate, marks it, and tells cargo what else it `depends` on.
pub(super) fn compile(
    treatment: Treatment<'_>,
    compiler: &Compiler,
    depends: &Depends,
) -> Result<ExitStatus> {
    let (arguments, mut mark) = (compiler.arguments, Mark::default());
    let products = Products::of(arguments);
    let status = match treatment {
        Treatment::Stock => run_as_asked(compiler)?,
        Treatment::Library { stays_native } => {
            mark.is_native = stays_native;
            run_compiler(compiler, &products, stays_native, None)?
        }
        Treatment::Program(session) => {
            mark.is_native = stays_native(session, arguments);
            mark.is_outlined = true;
            match obstacle(session.target_of(arguments), &products) {
                Some(reason) => compile_as_stock(session, compiler, &reason)?,
                None => compile_final(session, compiler, &products)?,
            }
        }
    };
    if status.success() {
        mark.opt_level = (products.has_rlib).then(|| libraries::opt_level(arguments).to_owned());
        DepInfo::of(arguments)?.add(&mark, depends)?;
    }
    Ok(status)
}

/// Why a crate's programs cannot be outlined.
pub(super) fn obstacle(target: &str, products: &Products) -> Option<String> {
    match Target::find(target) {
        None => Some(Target::refusal(target)),
        Some(_) if products.has_dylib => Some("a `dylib` is not supported".to_owned()),
        Some(target) if target.is_windows() && products.archive.is_some() => {
            Some("a `staticlib` for Windows is not supported".to_owned())
        }
        Some(_) => None,
    }
}

fn compile_as_stock(session: &Session, compiler: &Compiler, reason: &str) -> Result<ExitStatus> {
    let status = run_as_asked(compiler)?;
    if status.success() {
        outcome::report_stock(session, compiler.arguments, reason)?;
    }
    Ok(status)
}

fn run_as_asked(compiler: &Compiler) -> Result<ExitStatus> {
    let mut command = compiler.command(compiler.arguments.words().to_vec(), None)?;
    (command.status()).with_context(|| subprocess::cannot_start(&command))
}

fn compile_final(
    session: &Session,
    compiler: &Compiler,
    products: &Products,
) -> Result<ExitStatus> {
    let arguments = compiler.arguments;
    let save_to = |suffix| Some((session.save_dir.as_ref()?).join(arguments.file_stem() + suffix));
    let mut job = job(session, arguments)?;
    job.save_to = save_to("");
    let stand_in = job.install(&session.scratch_dir)?;
    let promise = stand_in.promise_bitcode()?;
    let may_start_early = products.is_linked && arguments.has_fat_lto();
    let handover = may_start_early.then(|| stand_in.promise_head_start());
    let (handover, head_start) = (handover.transpose()?, HeadStart::default());
    let has_ended = AtomicBool::new(false);
    // Once the link has started, the compiler only waits for it, and leaves its core idle.
    let is_idle = || has_ended.load(Ordering::Relaxed) || stand_in.has_started();
    linker::use_jobserver(|| false)?;
    let second_run = SecondRun {
        compiler,
        products,
        job: &job,
        stays_native: stays_native(session, arguments),
        is_abandoned: &AtomicBool::new(false),
    };
    let (status, found) = thread::scope(|scope| {
        let second = scope.spawn(|| {
            let _core = outline::wait_for_core(is_idle);
            let found = second_run.find_bitcode();
            promise.keep(&serde_json::to_vec(&found.linked)?[..])?;
            if let Some(handover) = handover {
                let mut command = Command::new(&stand_in.program);
                prepare_for_link(session, &mut command);
                head_start.fill(handover, command, is_idle);
            }
            anyhow::Ok(found)
        });
        let status = run_compiler(
            compiler,
            products,
            second_run.stays_native,
            Some((session, &stand_in)),
        );
        let has_failed = !status.as_ref().is_ok_and(ExitStatus::success);
        second_run.is_abandoned.store(has_failed, Ordering::Relaxed);
        has_ended.store(true, Ordering::Relaxed);
        head_start.end();
        (status, second.join())
    });
    let found = found.map_err(|_| {
        anyhow!("internal error: cargo-outline panicked while compiling this crate to LLVM bitcode")
    })??;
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
    compiler: &Compiler,
    products: &Products,
    stays_native: bool,
    link: Option<(&Session, &LinkerStandIn)>,
) -> Result<ExitStatus> {
    let (arguments, stand_in) = (compiler.arguments, link.map(|it| it.1));
    let command = |words| {
        let mut command = compiler.command(words, stand_in.map(|it| &*it.program))?;
        if let Some((session, _)) = link {
            prepare_for_link(session, &mut command);
        }
        anyhow::Ok(command)
    };
    let embedding = rewrite::for_rlib(arguments, stays_native);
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

pub(super) fn stays_native(session: &Session, arguments: &RustcArguments) -> bool {
    libraries::stays_native(session.options(arguments), arguments.crate_name())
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
    if let Some(jobs) = session.jobs
        && env::var_os("RAYON_NUM_THREADS").is_none()
    {
        command.env("RAYON_NUM_THREADS", jobs.to_string());
    }
}

pub(super) fn job(session: &Session, arguments: &RustcArguments) -> Result<LinkJob> {
    let toolchain = &session.toolchain;
    let target = session.target_of(arguments);
    let mut request = LinkRequest::new(
        real_linker(arguments, target, &toolchain.rustc)?,
        target,
        &toolchain.rustc,
        &toolchain.sysroot,
        match &session.llvm {
            Some(llvm) => llvm.clone(),
            None => toolchain.llvm(session.options(arguments))?,
        },
    );
    request.rustc_args = arguments.words().to_vec();
    request.other_opt_levels = libraries::other_opt_levels(arguments);
    request.options = session.options(arguments).clone();
    request.cache = Some(session.build_dir.join("cache"));
    request.purpose = match session.mode {
        Mode::Measure => Purpose::Measure,
        Mode::Trial => Purpose::Trial,
        _ => Purpose::Use,
    };
    // A test has no crate type.
    if arguments.value("--crate-type").is_some() && session.mode != Mode::Trial {
        request.keep_in = Some(session.build_dir.join("links"));
    }
    Ok(LinkJob {
        name: arguments.crate_name().to_owned(),
        request,
        notices: session.scratch_dir.clone(),
        save_to: None,
    })
}

/// The program that rustc would run as the linker.
pub fn real_linker(arguments: &RustcArguments, target: &str, rustc: &Path) -> Result<PathBuf> {
    Ok(match arguments.codegen("linker") {
        Some(linker) => linker.into(),
        None => Specification::of(rustc, target)?
            .linker(arguments.codegen("linker-flavor"))
            .into(),
    })
}
