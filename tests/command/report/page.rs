//! The HTML report, used in headless Chromium. The checks are in `page/checks.mjs`.

use std::path::Path;

use serde_json::{Value, json};

use super::FORMAT_1;
use crate::support::{Project, REPOSITORY};

const FOLDER: &str = "tests/command/report/page";
const HOSTILE: &str = "</script><img src=x onerror=\"document.title='run'\"><!--&amp;#%=+";

fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(REPOSITORY).join(path)).unwrap()
}

/// Every string of the report that is not one of a fixed set starts with markup.
fn make_hostile(value: &mut Value) {
    match value {
        Value::String(text) => text.insert_str(0, HOSTILE),
        Value::Array(values) => values.iter_mut().for_each(make_hostile),
        Value::Object(fields) => (fields.iter_mut())
            .filter(|it| !["kind", "basis", "reason"].contains(&it.0.as_str()))
            .for_each(|it| make_hostile(it.1)),
        _ => {}
    }
}

/// One crate of 20,000 functions, most with two instances: 50,000 rows for the search.
fn large() -> String {
    let item = |number: u64| {
        let (name, bytes) = (format!("app::f{number}"), 2 * number);
        let instances = match number % 4 {
            0 => format!(r#"{{"name":"{name}","bytes":{bytes}}}"#),
            _ => ["u8", "u16"]
                .map(|it| format!(r#"{{"name":"{name}::<{it}>","bytes":{number}}}"#))
                .join(","),
        };
        format!(
            r#"{{"name":"{name}","crate":"app","section":".text","bytes":{bytes},"instances":[{instances}]}}"#
        )
    };
    let mut report: Value = serde_json::from_str(&read(FORMAT_1)).unwrap();
    let bytes = 20_000 * 20_001;
    report["flash-bytes"] = bytes.into();
    report["crates"] = json!([{ "name": "app", "bytes": bytes }]);
    // As text, since so many values are slow to build without optimisation.
    report["items"] = "ITEMS".into();
    let items = Vec::from_iter((1..=20_000).rev().map(item)).join(",");
    (report.to_string()).replace("\"ITEMS\"", &format!("[{items}]"))
}

#[test]
fn it_serves_a_keyboard_and_a_phone_at_three_widths() {
    let small = read(&format!("{FOLDER}/small.json"));
    let mut hostile: Value = serde_json::from_str(&small).unwrap();
    make_hostile(&mut hostile);
    let project = Project::new("page");
    for (name, report) in [
        ("small", small),
        ("old", read(FORMAT_1)),
        ("hostile", hostile.to_string()),
        ("large", large()),
    ] {
        project.write(&format!("{name}.json"), &report);
        let line = format!("report {name}.json --format html -o {name}.html");
        project.outline(&line).succeeds();
    }
    let checks = Path::new(REPOSITORY).join(FOLDER).join("checks.mjs");
    let node = project.call("node").arg(checks).arg(HOSTILE);
    node.succeeds().prints("All checks passed.");
}
