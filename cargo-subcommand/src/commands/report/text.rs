//! A report for a terminal.

use std::fmt::Write;

use outline::{GroupKind, Reason, Repeat, Report, SharedGroup, SourceSite};

use crate::ui::table::{HEADING, Table, percent, plain};
use crate::ui::terminal::count;

/// The sites shown for each entry of a list that is cut short.
pub const FEW_SITES: usize = 3;

/// Each list has its largest `lines` entries. A line for the rest keeps its sum.
pub fn of(report: &Report, lines: usize) -> String {
    let Report {
        flash_bytes: whole,
        ram_bytes,
        ..
    } = *report;
    let name = plain(&report.program);
    let mut out =
        format!("{HEADING}{name}{HEADING:#}: {whole} bytes of flash, {ram_bytes} of static RAM\n");

    let mut sections = Table::new(["Flash", "Share", "RAM", "Section"]);
    for it in &report.sections {
        let cells = [
            it.flash_bytes.to_string(),
            percent(it.flash_bytes, whole),
            it.ram_bytes.to_string(),
        ];
        sections.row(cells, &it.name);
    }
    out += &sections.text();
    let crates = report.crates.iter().map(|it| (it.bytes, it.name.clone()));
    out += &sizes("Crate", crates.collect(), whole, lines);
    let items = report.items.iter().map(|it| match it.instances.len() {
        1 => (it.bytes, it.name.clone()),
        copies => (it.bytes, format!("{} ({copies} instances)", it.name)),
    });
    out += &sizes("Function or data", items.collect(), whole, lines);

    if !report.passes.is_empty() {
        let mut passes = Table::new([
            "Instructions",
            "Data bytes",
            "Pass, and its change to the IR",
        ]);
        for it in &report.passes {
            let removed = [it.removed_instructions, it.removed_data_bytes];
            passes.row(removed.map(|count| format!("{:+}", -count)), &it.name);
        }
        out += &passes.text();
    }

    let sites = if lines == usize::MAX {
        lines
    } else {
        FEW_SITES
    };
    if !report.groups.is_empty() {
        let saved: i64 = report.groups.iter().map(|group| group.saved_bytes).sum();
        let groups = count(report.groups.len() as u64, "group");
        _ = writeln!(
            out,
            "\n{HEADING}Shared{HEADING:#}: {groups}, saving about {saved} bytes"
        );
        report
            .groups
            .iter()
            .take(lines)
            .for_each(|it| group(&mut out, it, sites));
    }
    if !report.repeats.is_empty() {
        _ = writeln!(out, "\n{HEADING}Not shared{HEADING:#}: the largest repeats");
        report
            .repeats
            .iter()
            .take(lines)
            .for_each(|it| repeat(&mut out, it, sites));
    }
    notes(&mut out, report);
    out
}

fn sizes(title: &str, mut rows: Vec<(u64, String)>, whole: u64, lines: usize) -> String {
    if rows.len() > lines.saturating_add(1) {
        let rest = rows.split_off(lines);
        rows.push((
            rest.iter().map(|it| it.0).sum(),
            format!("[{} more]", rest.len()),
        ));
    }
    let mut table = Table::new(["Flash", "Share", title]);
    for (bytes, name) in rows {
        table.row([bytes.to_string(), percent(bytes, whole)], &name);
    }
    table.text()
}

pub fn group(out: &mut String, group: &SharedGroup, most_sites: usize) {
    let what = count(group.sites.len() as u64, kind(group.kind));
    _ = writeln!(
        out,
        "{:>7}  saved by {}, for {what}",
        group.saved_bytes,
        plain(&group.name)
    );
    sites(out, &group.sites, most_sites);
}

pub fn repeat(out: &mut String, repeat: &Repeat, most_sites: usize) {
    let (bytes, copies) = (repeat.bytes, repeat.sites.len());
    _ = writeln!(
        out,
        "{bytes:>7}  repeated, in {copies} copies. {}",
        why(repeat.reason)
    );
    sites(out, &repeat.sites, most_sites);
}

pub fn why(reason: Reason) -> String {
    format!("{}\n         {}", reason.explanation(), reason.advice())
}

pub fn kind(kind: GroupKind) -> &'static str {
    match kind {
        GroupKind::Functions => "similar function",
        GroupKind::EqualFunctions => "equal function",
        GroupKind::MachineCode => "machine code site",
        _ => "region",
    }
}

fn sites(out: &mut String, sites: &[SourceSite], most: usize) {
    for site in sites.iter().take(most) {
        let mut text = site.inlined.as_ref().unwrap_or(&site.function).clone();
        if let (Some(file), Some(line)) = (&site.file, site.line) {
            _ = write!(text, " at {file}:{line}");
        }
        if site.inlined.is_some() {
            _ = write!(text, ", inlined in {}", site.function);
        }
        _ = writeln!(out, "           {}", plain(&text));
    }
    if let hidden @ 1.. = sites.len().saturating_sub(most) {
        _ = writeln!(out, "           and {hidden} more");
    }
}

pub fn notes(out: &mut String, report: &Report) {
    for note in &report.notes {
        _ = writeln!(out, "\nnote: {}", plain(note));
    }
}
