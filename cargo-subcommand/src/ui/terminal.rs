//! Messages on standard error, in cargo's style, and results on standard output.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};

use crate::host;

const STATUS: Style = AnsiColor::BrightGreen.on_default().bold();
const ONGOING: Style = AnsiColor::BrightCyan.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
const VERB_WIDTH: usize = 12;
const ERASE_LINE: &str = "\x1b[K";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

pub(super) fn status(verb: &str, message: impl Display) {
    print(format_args!(
        "{STATUS}{verb:>VERB_WIDTH$}{STATUS:#} {message}\n"
    ));
}

pub fn step(verb: &str, message: impl Display, verbosity: Verbosity) {
    if verbosity != Verbosity::Quiet {
        status(verb, message);
    }
}

/// Writes a command's result to a file, or else to standard output.
pub fn output(text: &str, file: Option<&Path>) -> Result<ExitCode> {
    match file {
        Some(path) => fs::write(path, anstream::adapter::strip_str(text).to_string())
            .with_context(|| format!("cannot write `{}`", path.display()))?,
        None => match anstream::stdout().write_all(text.as_bytes()) {
            // As with `| head`.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            written => written.context("cannot write to standard output")?,
        },
    }
    Ok(ExitCode::SUCCESS)
}

/// A path from the working directory, if it is within that.
pub fn relative(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    path.strip_prefix(here)
        .unwrap_or(path)
        .display()
        .to_string()
}

pub fn warning(message: impl Display) {
    print(format_args!("{WARNING}warning{WARNING:#}: {message}\n"));
}

pub fn error(message: impl Display) {
    print(format_args!("{ERROR}error{ERROR:#}: {message}\n"));
}

/// Tells of a `matter` and asks. Without a user at a terminal the answer is no, and nothing is said.
pub fn confirm(matter: &str, question: &str) -> bool {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return false;
    }
    warning(matter);
    print(format_args!("{question} [y/N] "));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok()
        && ["y", "yes"].contains(&&*answer.trim().to_lowercase())
}

/// Draws over cargo's progress bar, and like it leaves the cursor at the start of the line.
/// Does nothing unless standard error is a terminal.
pub(super) fn passing_status(verb: &str, text: &str) {
    let Some(columns) = columns() else { return };
    let room = columns.saturating_sub(VERB_WIDTH + 2);
    print(format_args!(
        "{ONGOING}{verb:>VERB_WIDTH$}{ONGOING:#} {text:.room$}\r"
    ));
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The width of standard error, if it is a terminal that can redraw a line.
fn columns() -> Option<usize> {
    let is_dumb = env::var_os("TERM").is_some_and(|name| name == "dumb");
    host::terminal_columns().filter(|_| !is_dumb)
}

fn print(text: impl Display) {
    // A closed standard error is no reason to fail a build.
    if columns().is_some() {
        _ = io::stderr().write_all(ERASE_LINE.as_bytes());
    }
    _ = anstream::stderr().write_all(text.to_string().as_bytes());
}
