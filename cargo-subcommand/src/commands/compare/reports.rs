//! What changed from one report to another.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use outline::Report;

use crate::cli::{CompareFlags, Growth};
use crate::ui::page::Page;
use crate::ui::table::{Table, change};

const FEW: usize = 15;

pub(super) fn compare(old: &Report, new: &Report, page: &mut Page) {
    page.title(&new.program, "");
    let mut totals = Table::new(["Before", "After", "Change", "Total"]);
    totals.row(cells([old.flash_bytes, new.flash_bytes]), "flash");
    totals.row(cells([old.ram_bytes, new.ram_bytes]), "static RAM");
    page.table(&totals);

    let mut list = |title, sizes: fn(&Report) -> Vec<(&str, u64)>| {
        let most = if page.is_full { usize::MAX } else { FEW };
        page.table(&changes(title, [old, new].map(sizes), most));
    };
    // A report from before causes were listed has none.
    if !old.causes.is_empty() && !new.causes.is_empty() {
        list("Cause", |report| {
            report
                .causes
                .iter()
                .map(|it| (&*it.name, it.bytes))
                .collect()
        });
    }
    list("Section", |report| {
        report
            .sections
            .iter()
            .map(|it| (&*it.name, it.flash_bytes))
            .collect()
    });
    list("Crate", |report| {
        report
            .crates
            .iter()
            .map(|it| (&*it.name, it.bytes))
            .collect()
    });
    list("Function or data", |report| {
        report
            .items
            .iter()
            .map(|it| (&*it.name, it.bytes))
            .collect()
    });
}

/// A clause for each limit that the growth is past.
pub(super) fn excesses(old: &Report, new: &Report, flags: &CompareFlags) -> Vec<String> {
    let all = [
        ("flash", flags.max_growth, old.flash_bytes, new.flash_bytes),
        (
            "static RAM",
            flags.max_ram_growth,
            old.ram_bytes,
            new.ram_bytes,
        ),
    ];
    let excess = |(what, limit, before, after): (&str, Option<Growth>, u64, u64)| {
        let most = match limit? {
            Growth::Bytes(bytes) => bytes,
            Growth::Percent(percent) => (before as f64 * percent / 100.0) as u64,
        };
        let grown = after.checked_sub(before).filter(|&it| it > most)?;
        Some(format!(
            "the {what} has grown by {grown} bytes, and the limit is {most}"
        ))
    };
    all.into_iter().filter_map(excess).collect()
}

/// The `most` greatest changes, and a row for the rest.
fn changes(title: &str, sides: [Vec<(&str, u64)>; 2], most: usize) -> Table {
    let mut sizes: BTreeMap<&str, [u64; 2]> = BTreeMap::new();
    for (side, rows) in sides.into_iter().enumerate() {
        for (name, bytes) in rows {
            sizes.entry(name).or_default()[side] += bytes;
        }
    }
    let mut rows: Vec<_> = sizes
        .into_iter()
        .filter(|(_, [old, new])| old != new)
        .collect();
    rows.sort_by_key(|(_, [old, new])| Reverse(old.abs_diff(*new)));
    let rest = rows.split_off(most.min(rows.len()));
    let mut table = Table::new(["Before", "After", "Change", title]);
    rows.into_iter()
        .for_each(|(name, bytes)| table.row(cells(bytes), name));
    if !rest.is_empty() {
        let sums = [0, 1].map(|side| rest.iter().map(|it| it.1[side]).sum());
        table.row(cells(sums), &format!("[{} more]", rest.len()));
    }
    table
}

fn cells([old, new]: [u64; 2]) -> [String; 3] {
    [old.to_string(), new.to_string(), change(old, new)]
}
