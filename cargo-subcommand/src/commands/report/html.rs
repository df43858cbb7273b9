//! A report as one page that needs no other file.

use std::collections::BTreeMap;

use anyhow::Result;
use outline::Report;
use serde_json::json;

const STYLE: &str = concat!(
    include_str!("page/page.css"),
    include_str!("page/table.css"),
    include_str!("page/treemap.css"),
);

/// The files are one script, in which each may use those before it.
const SCRIPT: &str = concat!(
    include_str!("page/words.js"),
    include_str!("page/elements.js"),
    include_str!("page/model.js"),
    include_str!("page/why.js"),
    include_str!("page/links.js"),
    include_str!("page/table.js"),
    include_str!("page/rows.js"),
    include_str!("page/layout.js"),
    include_str!("page/labels.js"),
    include_str!("page/tiles.js"),
    include_str!("page/treemap.js"),
    include_str!("page/advice.js"),
    include_str!("page/memory.js"),
    include_str!("page/sharing.js"),
    include_str!("page/overview.js"),
    include_str!("page/search.js"),
    include_str!("page/chains.js"),
    include_str!("page/detail.js"),
    include_str!("page/navigation.js"),
    include_str!("page/page.js"),
);

pub(super) fn of(report: &Report) -> Result<String> {
    let key = |name: serde_json::Value| name.as_str().unwrap_or_default().to_owned();
    let reasons: BTreeMap<_, _> = (report.repeats.iter().map(|it| it.reason))
        .map(|it| {
            let words = json!({ "explanation": it.explanation(), "advice": it.advice() });
            (key(json!(it)), words)
        })
        .collect();
    let kinds: BTreeMap<_, _> = (report.groups.iter())
        .map(|it| (key(json!(it.kind)), super::sharing::kind(it.kind)))
        .collect();
    // Without `<`, no name can end the element that holds the data.
    let data = serde_json::to_string(&(report, reasons, kinds))?.replace('<', "\\u003c");
    Ok(format!(
        include_str!("page/page.html"),
        style = STYLE,
        script = SCRIPT,
        data = data,
    ))
}
