//! What the terminal says of a finished link.

use std::fmt::Display;

use outline::{Growth, StackReport, Stock, StockShipped, Summary, Target};

use super::table::percent;
use super::terminal::{Verbosity, count, status};
use crate::artifact;

/// The closing line about the artifact `name`.
pub fn show(name: impl Display, triple: &str, summary: &Summary, verbosity: Verbosity) {
    match verbosity {
        Verbosity::Quiet => return,
        Verbosity::Normal => {}
        Verbosity::Verbose => {
            for phase in &summary.phases {
                let memory = (phase.peak_bytes)
                    .map(|bytes| format!(", peak memory {} MiB", bytes >> 20))
                    .unwrap_or_default();
                let beside = if phase.early { " beside rustc" } else { "" };
                let (name, seconds) = (&phase.name, phase.seconds);
                status(
                    "Phase",
                    format_args!("{name} took {seconds:.2}s{beside}{memory}"),
                );
            }
            let (found, compiled) = (summary.cache.found, summary.cache.compiled);
            status("Cache", format_args!("{found} found, {compiled} compiled"));
            for work in &summary.skipped {
                status("Skipped", work);
            }
        }
    }
    if let Some(report) = &summary.stack {
        show_stack(report, verbosity);
    }
    let bytes = summary.loaded_bytes;
    let place = match Target::find(triple).is_some_and(Target::is_firmware) {
        _ if artifact::is_static_library(&summary.artifact) => "of Rust code and data",
        true => "of flash",
        false => "loaded",
    };
    if let Some(shipped) = summary.stock.as_ref().and_then(|it| it.shipped.as_ref()) {
        let reason = match shipped {
            StockShipped::Unsupported(reason) | StockShipped::LastResort(reason) => reason,
            _ => "nothing smaller was found",
        };
        return status(
            "Stock",
            format_args!("{name}: {bytes} bytes {place}; {reason}"),
        );
    }
    let saving = (summary.stock.as_ref())
        .map(|stock| saving(stock, bytes))
        .unwrap_or_default();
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
        format_args!("{name}: {bytes} bytes {place}{saving}; {shared}"),
    );
}

fn saving(stock: &Stock, bytes: u64) -> String {
    let before = stock.loaded_bytes;
    let mut text = match before.checked_sub(bytes) {
        Some(saved) => format!(
            ", {saved} ({}) less than stock's {before}",
            percent(saved, before)
        ),
        None => format!(", against stock's {before}"),
    };
    if let Some(overflow) = stock.overflow_bytes {
        text += &format!(", which overflows by {}", count(overflow, "byte"));
    }
    text
}

fn show_stack(report: &StackReport, verbosity: Verbosity) {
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
