//! `cargo outline`: one binary that stands at three places of a build.
//!
//! ```text
//! cargo outline build     `build`    checks the set-up, starts cargo, talks to the terminal
//!   cargo
//!     rustc's wrapper     `wrapper`  makes each crate bitcode, and names the linker
//!       rustc
//!         the linker      `linker`   runs the library, which runs the project's own linker
//! ```

#![forbid(unsafe_code)]

#[cfg(not(unix))]
compile_error!("cargo-outline runs on Linux hosts only");

mod addr2line;
mod build;
mod cargo;
mod cli;
mod compare;
mod doctor;
mod exit;
mod linker;
mod notice;
mod project;
mod records;
mod replay;
mod report;
mod session;
mod setup;
mod table;
mod terminal;
mod toolchain;
mod wrapper;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use crate::cli::{CargoArgs, Cli, Verb};
use crate::linker::Job;
use crate::session::Session;

fn main() -> ExitCode {
    let mut args = env::args_os();
    let program = args.next().unwrap_or_default();
    dispatch(Path::new(&program), args.collect()).unwrap_or_else(|error| {
        terminal::error(format_args!("{error:#}"));
        ExitCode::from(exit::FAILURE)
    })
}

fn dispatch(program: &Path, args: Vec<OsString>) -> Result<ExitCode> {
    if let Some(job) = Job::beside(program)? {
        return linker::run(job, args);
    }
    let is_subcommand = args.first().is_some_and(|first| first == "outline");
    match Session::inherited()? {
        Some(session) if program == session.rustdoc_stand_in() => wrapper::rustdoc(&session, args),
        Some(session) if !is_subcommand => wrapper::rustc(&session, args),
        _ => run(cli::parse(args)),
    }
}

fn run((command, args): (Cli, CargoArgs)) -> Result<ExitCode> {
    match command {
        Cli::Build(flags) => build::run(Verb::Build, &flags.into_build(), &args),
        Cli::Run(flags) => build::run(Verb::Run, &flags, &args),
        Cli::Test(flags) => build::run(Verb::Test, &flags, &args),
        Cli::Exec(flags) => build::run(Verb::Exec, &flags, &args),
        Cli::Report(flags) => report::run(&flags),
        Cli::Explain(flags) => report::explain(&flags),
        Cli::Compare(flags) => compare::run(&flags, &args),
        Cli::Addr2line(flags) => addr2line::run(&flags),
        Cli::Replay(flags) => replay::run(&flags),
        Cli::Init(place) => setup::init(&place),
        Cli::Doctor(flags) => doctor::run(&flags),
        Cli::Schema => setup::schema(),
        Cli::Completions { shell } => setup::completions(shell),
    }
}
