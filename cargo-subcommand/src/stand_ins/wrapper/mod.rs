//! Stands between cargo and the compilers, where every flag is already resolved.

mod compile;
mod diagnostics;
pub mod enabled;
mod libraries;
mod outcome;
mod products;
mod rewrite;
mod second_run;
mod selection;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result};
use outline::{RustcArguments, Target};

pub use self::compile::real_linker;
use self::compile::{Treatment, compile, job, prepare_for_link, stays_native};
use self::products::Products;
use self::rewrite::Compiler;
pub use self::selection::BUILD_SCRIPT_VARIABLE;
use self::selection::{is_below_build_script, is_of_program};
use super::dep_info::Depends;
use super::notice::Notice;
use super::session::{FINGERPRINT_VARIABLE, LIBRARIES_VARIABLE, Mode, Session};
use crate::subprocess;
use crate::ui::terminal;

/// What cargo asks its wrapper to run.
struct Line {
    /// Any other wrappers, then the compiler.
    programs: Vec<OsString>,
    args: Vec<OsString>,
}

impl Line {
    /// `words` are any workspace wrapper, then rustc, then its arguments.
    fn new(user_wrapper: Option<PathBuf>, words: Vec<OsString>) -> Self {
        let mut programs =
            Vec::from_iter(user_wrapper.map(OsString::from).into_iter().chain(words));
        let first_flag = programs.iter().position(|arg| {
            let first = arg.as_encoded_bytes().first();
            matches!(first, Some(b'-' | b'@'))
        });
        let args = programs.split_off(first_flag.unwrap_or(programs.len()));
        Self { programs, args }
    }

    fn command(&self) -> Result<Command> {
        let (program, inner) = self
            .programs
            .split_first()
            .context("cargo-outline was run as a rustc wrapper, but without the path of rustc")?;
        let mut command = Command::new(program);
        command.args(inner).args(&self.args);
        Ok(command)
    }
}

/// Runs as `RUSTC_WRAPPER` below a command.
pub fn rustc(session: &Session, words: Vec<OsString>) -> Result<ExitCode> {
    let line = Line::new(session.user_wrapper.clone(), words);
    if session.mode == Mode::Exec && line.args == ["-vV"] && !is_below_build_script() {
        _ = Notice::CargoStarted.send(&session.scratch_dir);
        return tell_version(&mut line.command()?);
    }
    let ours = read_arguments(&line.args).filter(|arguments| {
        let out_dir = arguments.value("--out-dir");
        out_dir.is_some_and(|folder| is_of_program(session, arguments, Path::new(folder)))
    });
    let Some(arguments) = ours else {
        return subprocess::hand_over_to(line.command()?);
    };
    let compiler = Compiler {
        programs: &line.programs,
        arguments: &arguments,
        scratch_dir: &session.scratch_dir,
    };
    let stays_native = stays_native(session, &arguments);
    // So new options rebuild only the crates that they bear on.
    let (treatment, variable) = match Target::find(session.target_of(&arguments)) {
        _ if Products::of(&arguments).is_final() => {
            (Treatment::Program(session), FINGERPRINT_VARIABLE)
        }
        Some(_) => (Treatment::Library { stays_native }, LIBRARIES_VARIABLE),
        None => (Treatment::Stock, LIBRARIES_VARIABLE),
    };
    let depends = Depends {
        variables: vec![variable.to_owned()],
        ..Depends::default()
    };
    end_as(compile(treatment, &compiler, &depends), &arguments)
}

fn end_as(compiled: Result<ExitStatus>, arguments: &RustcArguments) -> Result<ExitCode> {
    compiled.map_or_else(
        |error| {
            diagnostics::error(arguments, &format!("{error:#}"));
            Ok(ExitCode::FAILURE)
        },
        subprocess::exit_like,
    )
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
    let stand_in = job(session, &arguments)?.install(&session.scratch_dir)?;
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
