//! Stands between cargo and the compilers, where every flag is already resolved.

mod compile;
mod diagnostics;
mod opt_levels;
mod outcome;
mod products;
mod rewrite;
mod second_run;
mod selection;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use outline::{RustcArguments, Target};

pub use self::compile::real_linker;
use self::compile::{compile, job, prepare_for_link};
use self::rewrite::Compiler;
pub use self::selection::BUILD_SCRIPT_VARIABLE;
use self::selection::{is_below_build_script, is_of_program};
use super::notice::Notice;
use super::session::{Mode, Session};
use crate::subprocess;
use crate::ui::terminal;

/// Runs as `RUSTC_WRAPPER`. `line` is any workspace wrapper, then rustc, then its arguments.
pub fn rustc(session: &Session, line: Vec<OsString>) -> Result<ExitCode> {
    let user_wrapper = session.user_wrapper.iter().map(OsString::from);
    let mut programs: Vec<_> = user_wrapper.chain(line).collect();
    let first_flag = programs.iter().position(|arg| {
        let first = arg.as_encoded_bytes().first();
        matches!(first, Some(b'-' | b'@'))
    });
    let args = programs.split_off(first_flag.unwrap_or(programs.len()));
    let (program, inner_programs) = programs.split_first().context("no compiler is named")?;
    let mut command = Command::new(program);
    command.args(inner_programs);

    if session.mode == Mode::Exec && args == ["-vV"] && !is_below_build_script() {
        _ = Notice::CargoStarted.send(&session.socket());
        return tell_version(command.args(args));
    }
    let ours = read_arguments(&args).filter(|arguments| {
        let out_dir = arguments.value("--out-dir");
        out_dir.is_some_and(|folder| is_of_program(session, arguments, Path::new(folder)))
    });
    // A stock build needs a stand-in only where it can overflow.
    let can_overflow = |it: &RustcArguments| {
        it.value("--target")
            .and_then(Target::find)
            .is_some_and(Target::is_firmware)
            && it.value("--crate-type") == Some("bin")
    };
    let Some(arguments) = ours.filter(|it| session.mode != Mode::MeasureStock || can_overflow(it))
    else {
        command.args(args);
        return subprocess::hand_over_to(command);
    };
    let compiler = Compiler {
        programs: &programs,
        arguments: &arguments,
        scratch_dir: &session.scratch_dir,
    };
    compile(session, &compiler).or_else(|error| {
        diagnostics::error(&arguments, &format!("{error:#}"));
        Ok(ExitCode::FAILURE)
    })
}

/// Under `exec`, outlined and stock builds share their folders, and neither may take the other's
/// crates for fresh. Cargo's fingerprints cover every byte of rustc's version, but the names of
/// files and symbols only its lines. So one line gets another ending.
fn tell_version(rustc: &mut Command) -> Result<ExitCode> {
    let output = rustc.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| subprocess::cannot_start(rustc))?;
    let version = String::from_utf8_lossy(&output.stdout).replacen('\n', "\r\n", 1);
    io::stdout().write_all(version.as_bytes())?;
    subprocess::exit_like(output.status)
}

/// Runs as `RUSTDOC`. Doctests are programs too, but rustdoc compiles each once, so only the
/// libraries that they use are outlined, and under LTO nothing is.
pub fn rustdoc(session: &Session, args: Vec<OsString>) -> Result<ExitCode> {
    let mut command = Command::new(&session.rustdoc);
    let ours = read_arguments(&args).filter(|arguments| {
        let mut folders = (arguments.values("-L")).filter_map(|l| l.strip_prefix("dependency="));
        arguments.has("--test")
            && Target::find(session.target_of(arguments)).is_some()
            && !rewrite::has_lto(arguments)
            && folders.any(|f| is_of_program(session, arguments, Path::new(f)))
    });
    let Some(arguments) = ours else {
        command.args(args);
        return subprocess::hand_over_to(command);
    };
    let stand_in = job(session, &arguments).install(&session.scratch_dir)?;
    let compiler = Compiler {
        programs: &[session.rustdoc.clone().into()],
        arguments: &arguments,
        scratch_dir: &session.scratch_dir,
    };
    let mut command = compiler.command(arguments.words().to_vec(), Some(&stand_in.program))?;
    prepare_for_link(session, &mut command);
    let status = (command.status()).with_context(|| subprocess::cannot_start(&command))?;
    let outcome = stand_in.outcome(status)?;
    outcome.warnings.iter().for_each(terminal::warning);
    outcome.failure.iter().for_each(terminal::error);
    subprocess::exit_like(outcome.status)
}

/// `None` if the compiler cannot read them either, and will say so.
fn read_arguments(args: &[OsString]) -> Option<RustcArguments> {
    let words = args.iter().map(|arg| arg.to_str().map(str::to_owned));
    RustcArguments::read(&words.collect::<Option<Vec<_>>>()?).ok()
}
