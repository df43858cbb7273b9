//! `cargo outline`: one binary that stands at three places of a build.
//!
//! ```text
//! cargo outline build   `commands::build`     checks the set-up, starts cargo, tells the user
//!   cargo
//!     rustc's wrapper   `stand_ins::wrapper`  has each crate leave bitcode too, and names the linker
//!       rustc
//!         the linker    `stand_ins::linker`   runs the library, and that the real linker
//! ```
//!
//! After `cargo outline enable`, cargo's own configuration names the wrapper, and no command runs.
//!
//! The modules are layers, and each imports only from those after it: `commands`, `stand_ins`,
//! `cargo`, `cli`, `ui`, `subprocess`, `artifact`, `host`.

#![deny(unsafe_code)]

mod artifact;
mod cargo;
mod cli;
mod commands;
#[allow(unsafe_code)]
mod host;
mod stand_ins;
mod subprocess;
mod ui;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use crate::stand_ins::linker::{self, LinkJob};
use crate::stand_ins::session::Session;
use crate::stand_ins::{recorder, wrapper};
use crate::ui::terminal;

fn main() -> ExitCode {
    host::find_jobserver();
    let mut args = env::args_os();
    let program = args.next().unwrap_or_default();
    let args = args.collect();
    host::on_large_stack(|| dispatch(Path::new(&program), args)).unwrap_or_else(|error| {
        terminal::error(format_args!("{error:#}"));
        ExitCode::from(subprocess::FAILURE)
    })
}

fn dispatch(program: &Path, args: Vec<OsString>) -> Result<ExitCode> {
    if let Some(job) = LinkJob::beside(program)? {
        return linker::run(job, args);
    }
    if let Some(folder) = recorder::folder_of(program) {
        return recorder::run(folder, args);
    }
    let is_subcommand = args.first().is_some_and(|first| first == "outline");
    match Session::inherited()? {
        Some(session) if program == session.rustdoc_stand_in() => wrapper::rustdoc(&session, args),
        Some(session) if !is_subcommand => wrapper::rustc(&session, args),
        None if cli::is_compiler_line(&args) => wrapper::enabled::rustc(args),
        _ => commands::run(cli::parse(args)),
    }
}
