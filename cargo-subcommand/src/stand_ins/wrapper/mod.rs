//! Stands between cargo and the compilers, where every flag is already resolved.

mod compile;
mod diagnostics;
mod products;
mod rewrite;
mod second_run;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use outline::{RustcArguments, Target};

pub use self::compile::real_linker;
use self::compile::{compile, job, prepare_for_link};
use self::rewrite::Compiler;
use super::session::{Mode, Session};
use crate::subprocess;
use crate::ui::terminal;

/// Cargo sets this for build scripts, which may run the wrapper to probe the compiler.
pub const BUILD_SCRIPT_VARIABLE: &str = "CARGO_CFG_TARGET_ARCH";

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

    let ours = read_arguments(&args).filter(|arguments| {
        let out_dir = arguments.value("--out-dir");
        let is_ours =
            out_dir.is_some_and(|folder| is_of_program(session, arguments, Path::new(folder)));
        if session.mode == Mode::Exec && !is_ours && is_selected_program(arguments) {
            let name = arguments.crate_name();
            let advice = "Give `--target-dir` to `cargo outline exec`, and not to the command.";
            let text = format!("`{name}` is not outlined: it is built in another folder\n{advice}");
            diagnostics::warning(arguments, &text);
        }
        is_ours
    });
    // A stock build needs a stand-in only where it can overflow.
    let can_overflow = |it: &RustcArguments| {
        it.value("--target")
            .and_then(Target::supported)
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

/// Runs as `RUSTDOC`. Doctests are programs too, but rustdoc compiles each once, so only the
/// libraries that they use are outlined, and under LTO nothing is.
pub fn rustdoc(session: &Session, args: Vec<OsString>) -> Result<ExitCode> {
    let mut command = Command::new(&session.rustdoc);
    let ours = read_arguments(&args).filter(|arguments| {
        let mut folders = (arguments.values("-L")).filter_map(|l| l.strip_prefix("dependency="));
        arguments.has("--test")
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

/// Tells the program's own crates from build scripts and macros, and from what a build script or
/// a test compiles on its own account.
fn is_of_program(session: &Session, arguments: &RustcArguments, folder: &Path) -> bool {
    let Some(target) = arguments.value("--target") else {
        return false;
    };
    let root = session.build_dir.join(target).canonicalize();
    let (Ok(root), Ok(folder)) = (root, folder.canonicalize()) else {
        return false;
    };
    // A build script can hand its variables on to its package, whose crates go to `PROFILE/deps`.
    let is_cargos_own = folder.ancestors().nth(2) == Some(&root);
    folder.starts_with(&root)
        && !folder.starts_with(root.join("tmp"))
        && (is_cargos_own || env::var_os(BUILD_SCRIPT_VARIABLE).is_none())
}

fn is_selected_program(arguments: &RustcArguments) -> bool {
    env::var_os("CARGO_PRIMARY_PACKAGE").is_some()
        && env::var_os(BUILD_SCRIPT_VARIABLE).is_none()
        && arguments.value("--target").is_some()
        && arguments.value("--crate-type") == Some("bin")
}
