//! A report as one page that needs no other file.

use std::collections::BTreeMap;

use anyhow::Result;
use outline::Report;
use serde_json::json;

pub(super) fn of(report: &Report) -> Result<String> {
    let key = |name: serde_json::Value| name.as_str().unwrap_or_default().to_owned();
    let reasons: BTreeMap<_, _> = (report.repeats.iter().map(|it| it.reason))
        .map(|it| (key(json!(it)), [it.explanation(), it.advice()]))
        .collect();
    let kinds: BTreeMap<_, _> = (report.groups.iter())
        .map(|it| (key(json!(it.kind)), super::text::kind(it.kind)))
        .collect();
    // Without `<`, no name can end the element that holds the data.
    let data = serde_json::to_string(&(report, reasons, kinds))?.replace('<', "\\u003c");
    Ok(format!(
        include_str!("page/page.html"),
        style = include_str!("page/page.css"),
        script = concat!(
            include_str!("page/treemap.js"),
            include_str!("page/table.js"),
            include_str!("page/page.js")
        ),
        data = data,
    ))
}
