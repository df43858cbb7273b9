//! What changed from one report to another.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use outline::Report;

use super::Page;
use crate::ui::table::{Table, change};

const FEW: usize = 15;

pub(super) fn compare(old: &Report, new: &Report, in_full: bool, page: &mut Page) {
    page.heading(&new.program);
    let mut totals = Table::new(["Before", "After", "Change", "Total"]);
    totals.row(cells([old.flash_bytes, new.flash_bytes]), "flash");
    totals.row(cells([old.ram_bytes, new.ram_bytes]), "static RAM");
    page.table(&totals);

    let mut list = |title, sizes: fn(&Report) -> Vec<(&str, u64)>| {
        let most = if in_full { usize::MAX } else { FEW };
        page.table(&changes(title, [old, new].map(sizes), most));
    };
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
