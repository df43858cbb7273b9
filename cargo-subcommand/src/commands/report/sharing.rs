//! Groups, repeats and their sites, as entries of a page.

use std::collections::HashMap;

use outline::{GroupKind, Repeat, Report, SharedGroup, SourceSite};

use crate::ui::page::{Detail, Page};
use crate::ui::terminal::count;

pub fn group(page: &mut Page, group: &SharedGroup, most_sites: usize) {
    let what = count(group.sites.len() as u64, kind(group.kind));
    let words = format!("saved by `{}`, for {what}", page.name(&group.name));
    page.entry(
        Some(group.saved_bytes),
        &words,
        &sites(page, &group.sites, most_sites),
    );
}

pub fn repeat(page: &mut Page, repeat: &Repeat, most_sites: usize) {
    let words = format!(
        "repeated, in {} copies. {}",
        repeat.sites.len(),
        repeat.explanation()
    );
    let mut details = vec![Detail::Words(repeat.reason.advice().to_owned())];
    details.extend(sites(page, &repeat.sites, most_sites));
    page.entry(Some(repeat.bytes as i64), &words, &details);
}

pub fn kind(kind: GroupKind) -> &'static str {
    match kind {
        GroupKind::Functions => "similar function",
        GroupKind::EqualFunctions => "equal function",
        GroupKind::MachineCode => "machine code site",
        _ => "region",
    }
}

/// Sites that read the same stand once, with their number.
pub fn sites(page: &Page, sites: &[SourceSite], most: usize) -> Vec<Detail> {
    let (mut lines, mut counts) = (Vec::new(), HashMap::<String, usize>::new());
    for site in sites {
        let (function, place) = (page.name(&site.function), at(&site.file, site.line));
        let text = match &site.inlined {
            Some(inlined) => format!("{}{place}, inlined in {function}", page.name(inlined)),
            None => function + &place,
        };
        let count = counts.entry(text.clone()).or_default();
        *count += 1;
        lines.extend((*count == 1).then_some(text));
    }
    let hidden = lines.split_off(most.min(lines.len()));
    let hidden: usize = hidden.iter().map(|it| counts[it]).sum();
    let counted = lines.into_iter().map(|line| match counts[&line] {
        1 => line,
        times => format!("{line} ({times} times)"),
    });
    let more = (hidden > 0).then(|| format!("and {hidden} more"));
    counted.chain(more).map(Detail::Place).collect()
}

/// What follows a name to tell its place, if that is known.
pub fn at(file: &Option<String>, line: Option<u32>) -> String {
    (file.as_ref().zip(line)).map_or_else(String::new, |(file, line)| format!(" at {file}:{line}"))
}

pub fn notes(page: &mut Page, report: &Report) {
    (report.notes.iter()).for_each(|note| page.paragraph(&format!("note: {note}")));
}
