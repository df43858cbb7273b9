//! The HTML report, used in headless Chromium.

use std::path::Path;

use serde_json::{Value, json};

use super::FORMAT_1;
use crate::support::{Project, REPOSITORY};

const HOSTILE: &str = "</script><!--<img src=x onerror=\"document.title='run'\">&amp;";

/// Clicks and types, and leaves what it saw as the page's only text.
const VISIT: &str = r##"<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const seen = { title: document.title, images: all("img").length, crates: texts(".label") };
const [map, tile] = ["#map", ".tile"].map((selector) => all(selector)[0].getBoundingClientRect());
seen.share = Math.round((100 * tile.width * tile.height) / (map.width * map.height));
all(".tile")[0].click();
all(".tile")[0].click();
[seen.path, seen.instances] = [texts("#path button"), texts(".label")];
all("#path button")[0].click();
seen.back = texts(".label").length;
const firstRow = () => texts("#groups tbody tr:first-child td").slice(0, 3).join();
[seen.rows, seen.largest] = [all("#groups tbody tr").length, firstRow()];
all("#groups th button")[0].click();
seen.smallest = firstRow();
const search = all("#groups input")[0];
search.value = "MOTOR7777.rs";
search.dispatchEvent(new Event("input"));
[seen.found, seen.count] = [firstRow(), texts("#groups .count")[0]];
const list = all("#groups details")[0];
list.dispatchEvent(new Event("toggle"));
[seen.sites, seen.why] = [[...list.children].map((node) => node.textContent), texts("#repeats td")[1]];
document.documentElement.textContent = JSON.stringify(seen).replace(/[<>&]/g, (mark) => `\\u00${mark.charCodeAt().toString(16)}`);
</script>"##;

#[test]
fn a_large_report_zooms_sorts_and_searches_and_its_names_stay_text() {
    let text = std::fs::read_to_string(Path::new(REPOSITORY).join(FORMAT_1)).unwrap();
    let mut report: Value = serde_json::from_str(&text).unwrap();
    report["program"] = HOSTILE.into();
    let group = |number: usize| {
        let sites = json!([{ "function": "a", "file": format!("motor{number}.rs"), "line": 1 }, { "function": HOSTILE }]);
        json!({ "name": format!("g{number}"), "kind": "regions", "bytes": 4, "saved-bytes": number, "sites": sites })
    };
    report["groups"] = (1..=20_000).map(group).collect();
    let project = Project::new("page").file("saved.json", &report.to_string());
    let html = project
        .outline("report saved.json --format html")
        .succeeds()
        .stdout;
    let page = project.write("page.html", &(html + VISIT));

    let is_root = project.call("id").arg("-u").succeeds().stdout == "0\n";
    let browser = project.call("timeout").words(
        "120 chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --user-data-dir=browser --dump-dom",
    );
    let dump = browser
        .words(if is_root { "--no-sandbox" } else { "" })
        .arg(page)
        .succeeds()
        .stdout;
    let text = dump
        .split(['<', '>'])
        .find(|part| part.starts_with("{\"title"));
    let seen: Value = serde_json::from_str(text.expect("the visit did not end")).unwrap();
    let expected = json!({
        "title": format!("{HOSTILE}: cargo outline report"),
        "images": 0,
        "crates": ["app 750", "[shared] 250"],
        "share": 75,
        "path": [HOSTILE, "app", "app::step"],
        "instances": ["app::step::<u8> 500", "app::step::<u16> 250"],
        "back": 2,
        "rows": 25,
        "largest": "20,000,4,g20000",
        "smallest": "1,4,g1",
        "found": "7,777,4,g7777",
        "count": "1 of 20,000",
        "sites": ["a motor7777.rs:1", HOSTILE],
        "why": outline::Reason::Hot.explanation(),
    });
    assert_eq!(seen, expected);
}
