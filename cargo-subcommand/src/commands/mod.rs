//! The commands. `run`, `test` and `exec` are `build` with another ending.

mod addr2line;
mod build;
mod clean;
mod compare;
mod completions;
mod doctor;
mod enable;
mod explain;
mod init;
mod replay;
mod report;
mod schema;
mod why;

use std::process::ExitCode;

use anyhow::Result;

use crate::cli::{BuildCommand, CargoArgs, Cli};

pub fn run((command, args): (Cli, CargoArgs)) -> Result<ExitCode> {
    match command {
        Cli::Build(flags) => build::run(BuildCommand::Build, &flags.into_build(), &args),
        Cli::Run(flags) => build::run(BuildCommand::Run, &flags, &args),
        Cli::Test(flags) => build::run(BuildCommand::Test, &flags, &args),
        Cli::Exec(flags) => build::run(BuildCommand::Exec, &flags, &args),
        Cli::Report(flags) => report::run(&flags),
        Cli::Why(flags) => why::run(&flags),
        Cli::Explain(flags) => explain::run(&flags),
        Cli::Compare(flags) => compare::run(&flags, &args),
        Cli::Addr2line(flags) => addr2line::run(&flags),
        Cli::Replay(flags) => replay::run(&flags),
        Cli::Enable(flags) => enable::enable(&flags),
        Cli::Disable(flags) => enable::disable(&flags),
        Cli::Clean(flags) => clean::run(&flags),
        Cli::Init(flags) => init::run(&flags),
        Cli::Doctor(flags) => doctor::run(&flags),
        Cli::Schema => schema::run(),
        Cli::Completions { shell } => completions::run(shell),
    }
}
