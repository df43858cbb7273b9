//! A report for a terminal, or as Markdown.

use outline::{Basis, Handler, HandlerCost, ItemKind, Report};

use super::sharing;
use crate::ui::page::{Detail, Page};
use crate::ui::table::{Table, percent};
use crate::ui::terminal::count;

/// Of the groups and the repeats, which the user can do least about.
const FEW: usize = 3;

/// Each list has its largest `lines` entries. A line for the rest keeps its sum.
pub fn of(report: &Report, lines: usize, mut page: Page) -> String {
    let (flash, ram) = (report.flash_bytes, report.ram_bytes);
    page.title(
        &report.program,
        &format!("{flash} bytes of flash, {ram} of static RAM"),
    );
    let causes = report.causes.iter().filter(|it| it.bytes > 0);
    let causes = causes.map(|it| (it.bytes, it.name.clone()));
    page.table(&sizes(["Flash", "Cause"], causes, flash, usize::MAX));
    advice(&mut page, report, lines);
    where_flash_is(&mut page, report, lines);
    memory(&mut page, report, lines);
    work_done(&mut page, report, lines);
    sharing::notes(&mut page, report);
    page.finish()
}

fn sizes(
    [unit, title]: [&str; 2],
    rows: impl Iterator<Item = (u64, String)>,
    whole: u64,
    lines: usize,
) -> Table {
    let mut rows: Vec<_> = rows.collect();
    if rows.len() > lines.saturating_add(1) {
        let rest = rows.split_off(lines);
        let bytes = rest.iter().fold(0, |sum: u64, it| sum.saturating_add(it.0));
        rows.push((bytes, format!("[{} more]", rest.len())));
    }
    let mut table = Table::new([unit, "Share", title]);
    for (bytes, name) in rows {
        table.row([bytes.to_string(), percent(bytes, whole)], &name);
    }
    table
}

fn advice(page: &mut Page, report: &Report, lines: usize) {
    if !report.advice.is_empty() {
        page.heading(
            "What would save the most",
            "each step is reckoned alone, so their savings overlap",
        );
    }
    for advice in report.advice.iter().take(lines) {
        let basis = match advice.basis {
            Basis::Measured => "measured",
            Basis::Counted => "counted",
            _ => "estimated",
        };
        let mut details = vec![Detail::Words(advice.how.clone())];
        details.extend(sharing::sites(page, &advice.sites, usize::MAX));
        details.push(Detail::Words(advice.price.clone()));
        page.entry(
            Some(advice.bytes as i64),
            &format!("{} ({basis})", advice.title),
            &details,
        );
    }
}

fn where_flash_is(page: &mut Page, report: &Report, lines: usize) {
    let whole = report.flash_bytes;
    let crates = report.crates.iter().map(|it| (it.bytes, it.name.clone()));
    page.table(&sizes(["Flash", "Crate"], crates, whole, lines));
    let items = report.items.iter().map(|item| {
        let name = match (&item.instances[..], item.kind) {
            ([one], Some(ItemKind::Function)) => page.name(&one.name),
            ([_], _) => page.name(&item.name),
            (all, Some(ItemKind::Constants | ItemKind::Other)) => {
                format!("{} ({})", page.name(&item.name), all.len())
            }
            (all, _) => format!("{} ({} instances)", page.name(&item.name), all.len()),
        };
        (item.bytes, name)
    });
    page.table(&sizes(["Flash", "Function or data"], items, whole, lines));
    let inlined = report.inlined.iter().map(|it| {
        let holders = count(it.holders.len() as u64, "function");
        (
            it.bytes,
            format!(
                "{}{}, in {holders}",
                page.name(&it.name),
                sharing::at(&it.file, it.line)
            ),
        )
    });
    page.table(&sizes(
        ["Flash", "Inlined in those functions"],
        inlined,
        whole,
        lines,
    ));

    let mut sections = Table::new(["Flash", "Share", "RAM", "Section"]);
    for it in &report.sections {
        let cells = [
            it.flash_bytes.to_string(),
            percent(it.flash_bytes, whole),
            it.ram_bytes.to_string(),
        ];
        sections.row(cells, &it.name);
    }
    page.table(&sections);
}

fn memory(page: &mut Page, report: &Report, lines: usize) {
    let mut regions = Table::new(["Used", "Size", "Full", "Free", "Memory region"]);
    for it in &report.regions {
        let free = i128::from(it.size_bytes) - i128::from(it.used_bytes);
        let [used, size] = [it.used_bytes, it.size_bytes];
        regions.row(
            [
                used.to_string(),
                size.to_string(),
                percent(used, size),
                free.to_string(),
            ],
            &it.name,
        );
    }
    page.table(&regions);
    let statics = report
        .statics
        .iter()
        .map(|it| (it.bytes, page.name(&it.name)));
    page.table(&sizes(["RAM", "Static"], statics, report.ram_bytes, lines));

    let titles = [
        "Stack: stock",
        "outlined",
        "Shared calls: stock",
        "outlined",
        "Entry point or handler",
    ];
    let mut handlers = Table::new(titles);
    for it in report.handlers.iter().take(lines.saturating_add(1)) {
        let both = |field: fn(&HandlerCost) -> u64| {
            [it.stock.as_ref(), Some(&it.outlined)]
                .map(|it| it.map_or("-".to_owned(), |it| field(it).to_string()))
        };
        let cells = both(|it| it.stack_bytes)
            .into_iter()
            .chain(both(|it| it.shared_calls));
        handlers.row(cells, &handler(it));
    }
    page.table(&handlers);
    if let hidden @ 1.. = report
        .handlers
        .len()
        .saturating_sub(lines.saturating_add(1))
    {
        page.paragraph(&format!(
            "`-v` lists {}, with less stack.",
            count(hidden as u64, "more handler")
        ));
    }
}

fn handler(handler: &Handler) -> String {
    let remarks = [
        (handler.is_entry_point).then(|| "the entry point".to_owned()),
        (handler.stack_through_pointer).map(|it| format!("up to {it} through a pointer")),
        (handler.recurses).then(|| "with one level of a recursion".to_owned()),
    ];
    match Vec::from_iter(remarks.into_iter().flatten()).join(", ") {
        remarks if remarks.is_empty() => handler.name.clone(),
        remarks => format!("{} ({remarks})", handler.name),
    }
}

/// What this tool has done, and what it has left.
fn work_done(page: &mut Page, report: &Report, lines: usize) {
    let mut passes = Table::new([
        "Instructions",
        "Data bytes",
        "Pass, and its change to the IR",
    ]);
    for it in &report.passes {
        let removed = [it.removed_instructions, it.removed_data_bytes];
        if page.is_full || removed != [0, 0] {
            passes.row(
                removed.map(|count| format!("{:+}", -i128::from(count))),
                &it.name,
            );
        }
    }
    page.table(&passes);

    let (lines, sites) = if page.is_full {
        (lines, lines)
    } else {
        (lines.min(FEW), FEW)
    };
    if !report.groups.is_empty() {
        let saved: i128 = report
            .groups
            .iter()
            .map(|it| i128::from(it.saved_bytes))
            .sum();
        let groups = count(report.groups.len() as u64, "group");
        page.heading("Shared", &format!("{groups}, saving about {saved} bytes"));
        (report.groups.iter().take(lines)).for_each(|it| sharing::group(page, it, sites));
    }
    if !report.repeats.is_empty() {
        page.heading("Not shared", "the largest repeats");
        (report.repeats.iter().take(lines)).for_each(|it| sharing::repeat(page, it, sites));
    }
}
