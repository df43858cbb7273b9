//! Messages on standard error, in cargo's style, and results on standard output.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use outline::{Growth, StackReport, Summary};

use crate::notice::Progress;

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

fn status(verb: &str, message: impl Display) {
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

/// The closing line about the artifact `name`.
pub fn summary(name: impl Display, target: &str, summary: &Summary, verbosity: Verbosity) {
    match verbosity {
        Verbosity::Quiet => return,
        Verbosity::Normal => {}
        Verbosity::Verbose => {
            for phase in &summary.phases {
                let memory = (phase.peak_bytes)
                    .map(|bytes| format!(", peak memory {} MiB", bytes >> 20))
                    .unwrap_or_default();
                status(
                    "Phase",
                    format_args!("{} took {:.2}s{memory}", phase.name, phase.seconds),
                );
            }
            for work in &summary.skipped {
                status("Skipped", work);
            }
        }
    }
    if let Some(report) = &summary.stack {
        stack(report, verbosity);
    }
    let is_firmware = target.split('-').any(|part| part == "none");
    let bytes = summary.loaded_bytes;
    let place = match is_firmware {
        _ if crate::build::is_archive(&summary.artifact) => "of Rust code and data",
        true => "of flash",
        false => "loaded",
    };
    let shared = &summary.shared;
    let mut parts = Vec::new();
    if shared.sites > 0 {
        let functions = count(shared.functions, "shared function");
        parts.push(format!("{} use {functions}", count(shared.sites, "site")));
    }
    if shared.merged_functions > 0 {
        let functions = count(shared.merged_functions, "function");
        parts.push(format!("{functions} merged"));
    }
    if parts.is_empty() {
        parts.push("nothing shared".to_owned());
    }
    let shared = parts.join(", ");
    status(
        "Outlined",
        format_args!("{name}: {bytes} bytes {place}; {shared}"),
    );
}

fn stack(report: &StackReport, verbosity: Verbosity) {
    const FRAMES_SHOWN: usize = 5;
    let tell = |what: &str, growth: &Growth| {
        let Growth {
            function,
            before,
            after,
            ..
        } = growth;
        let more = after - before;
        status(
            "Stack",
            format_args!("+{more} bytes ({before} to {after}) in {what} `{function}`"),
        );
    };
    match &report.depth {
        Some(growth) => tell("the deepest chain of calls from", growth),
        None => status("Stack", "no entry point's deepest chain of calls grew"),
    }
    let shown = if verbosity == Verbosity::Verbose {
        usize::MAX
    } else {
        FRAMES_SHOWN
    };
    report
        .frames
        .iter()
        .take(shown)
        .for_each(|growth| tell("the frame of", growth));
    if let hidden @ 1.. = report.frames.len().saturating_sub(shown) {
        let frames = count(hidden as u64, "more frame");
        status("Stack", format_args!("{frames} grew; `-v` lists all"));
    }
}

/// Draws over cargo's progress bar, and like it leaves the cursor at the start of the line.
/// Does nothing unless standard error is a terminal.
pub fn progress(progress: &Progress) {
    let Some(columns) = columns() else { return };
    let Progress {
        name,
        phase,
        done,
        total,
    } = progress;
    let mut text = format!("{name}: {phase}");
    if *total > 0 {
        text += &format!(" {done}/{total}");
    }
    let room = columns.saturating_sub(VERB_WIDTH + 2);
    print(format_args!(
        "{ONGOING}{:>VERB_WIDTH$}{ONGOING:#} {text:.room$}\r",
        "Outlining"
    ));
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The width of standard error, if it is a terminal that can redraw a line.
fn columns() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(io::stderr()).ok()?;
    let is_dumb = env::var_os("TERM").is_some_and(|name| name == "dumb");
    (size.ws_col > 0 && !is_dumb).then_some(size.ws_col.into())
}

fn print(text: impl Display) {
    // A closed standard error is no reason to fail a build.
    if columns().is_some() {
        _ = io::stderr().write_all(ERASE_LINE.as_bytes());
    }
    _ = anstream::stderr().write_all(text.to_string().as_bytes());
}
