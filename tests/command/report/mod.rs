//! `report` accounts for every byte, and `explain` for one function.

mod advice;
mod memory;
mod page;
mod why;

use std::path::Path;

use outline::{GroupKind, ItemKind, Reason, Report};

use crate::board;
use crate::support::{Call, Project, REPOSITORY, flash_bytes};

const CAUSES: &str = include_str!("causes.rs");
const FORMAT_1: &str = "tests/command/report/format-1.json";

fn parsed(call: Call) -> Report {
    serde_json::from_str(&call.words("--format json --no-measure").succeeds().stdout).unwrap()
}

#[track_caller]
fn assert_adds_up(report: &Report, program: &Path) {
    let sums: [u64; 6] = [
        report.flash_bytes,
        report.causes.iter().map(|it| it.bytes).sum(),
        report.sections.iter().map(|it| it.flash_bytes).sum(),
        report.crates.iter().map(|it| it.bytes).sum(),
        report.items.iter().map(|it| it.bytes).sum(),
        report
            .items
            .iter()
            .flat_map(|it| &it.instances)
            .map(|it| it.bytes)
            .sum(),
    ];
    assert_eq!(sums, [flash_bytes(program); 6]);
    assert_eq!(
        report.statics.iter().map(|it| it.bytes).sum::<u64>(),
        report.ram_bytes
    );
}

/// Firmware with a little of each cause, and a handler.
fn of_each_cause(name: &str) -> Project {
    let main = include_str!("../board/firmware.rs");
    let (start, _) = main.split_once("#[panic_handler]").unwrap();
    let main = start.replace("    report();", "    report();\n    causes::run();") + "mod causes;";
    (board::firmware(name).manifest("debug = 1\nlto = 'fat'\ncodegen-units = 1"))
        .file("src/main.rs", &main)
        .file("src/causes.rs", CAUSES)
}

/// The place of the one line of that firmware that holds `text`.
fn place_of(text: &str) -> String {
    let line = CAUSES.lines().position(|it| it.contains(text)).unwrap();
    format!("src/causes.rs:{}", line + 1)
}

#[test]
fn the_example_adds_up_and_its_groups_have_lines() {
    let project = Project::at("examples/firmware");
    let build = project.outline("build --locked --bin netstack");
    let program = build.env("CARGO_PROFILE_RELEASE_DEBUG", "2").executable();
    let report = parsed(project.outline("report netstack"));
    assert_adds_up(&report, &program);
    assert!(report.notes.len() == 1 && report.notes[0].contains("estimated"));
    let homeless = report.crates.iter().filter(|it| it.name.starts_with('['));
    assert!(homeless.map(|it| it.bytes).sum::<u64>() * 50 <= report.flash_bytes);
    let json = serde_json::to_string(&report).unwrap();
    assert!(json.contains("\"smoltcp-") && json.contains("\"core/src/"));
    for folder in ["registry/src", "/rustc/", REPOSITORY] {
        assert!(!json.contains(folder), "{folder}");
    }
    let instances: Vec<_> = report.items.iter().flat_map(|it| &it.instances).collect();
    for group in &report.groups {
        assert!(group.sites.len() > 1, "{group:?}");
        assert!(
            instances
                .iter()
                .any(|it| (&it.name, it.bytes) == (&group.name, group.bytes)),
            "{group:?}"
        );
        assert_eq!(
            report
                .groups
                .iter()
                .filter(|it| it.name == group.name)
                .count(),
            1
        );
    }
    let machine = report
        .groups
        .iter()
        .filter(|it| it.kind == GroupKind::MachineCode);
    assert!(
        machine
            .flat_map(|it| &it.sites)
            .any(|it| it.inlined.is_some())
    );
    // Whatever is in the program is there because something uses it.
    let functions = report
        .items
        .iter()
        .filter(|it| it.kind == Some(ItemKind::Function));
    let mut ids = functions
        .filter(|it| it.crate_name != "compiler_builtins")
        .flat_map(|it| &it.instances);
    assert_eq!(
        ids.find(|it| report.entry_points[1..].contains(&it.id.unwrap())),
        None
    );
    assert!(report.crates.iter().any(|it| it.name == "smoltcp"));
    assert!(report.items.iter().any(|it| it.instances.len() > 2));
    assert!(report.ram_bytes > 0 && !report.repeats.is_empty());
    for kind in [
        GroupKind::Functions,
        GroupKind::Regions,
        GroupKind::MachineCode,
    ] {
        let has_lines =
            |group: &&outline::SharedGroup| group.sites.iter().all(|site| site.line.is_some());
        let mut groups = report.groups.iter().filter(has_lines);
        assert!(
            groups.any(|it| it.kind == kind && it.saved_bytes > 0 && it.bytes > 0),
            "{kind:?}"
        );
    }

    let text = project
        .outline("report netstack -n 2 --no-measure")
        .succeeds()
        .stdout;
    let crates = text
        .split("\n\n")
        .find(|table| table.contains("  Crate\n"))
        .unwrap();
    let first = |line: &str| line.split_whitespace().next()?.parse::<u64>().ok();
    assert_eq!(
        (
            crates.lines().count(),
            crates.lines().filter_map(first).sum()
        ),
        (4, report.flash_bytes)
    );
    let function = &report.groups[0].sites[0].function;
    project
        .outline("explain")
        .arg(function)
        .arg("netstack")
        .succeeds()
        .prints(&report.groups[0].name);
}

#[test]
fn explain_names_the_other_sites_and_what_was_refused() {
    let library = include_str!("../board/traced.rs");
    let project = board::firmware("explain")
        .manifest("debug = 1")
        .file("src/lib.rs", library);
    let explain = |name: &str| project.outline("explain").arg(name);
    explain("left").fails_with("nothing has been built");
    project.outline("build").shared_executable();
    let first = library
        .lines()
        .position(|line| line.contains("fn $name"))
        .unwrap()
        + 1;
    explain("left")
        .succeeds()
        .prints(&format!("app::right at src/lib.rs:{first}\n"));
    explain("app::").fails_with("name one, such as:\n  app::");
    explain("absent").fails_with("has no function `absent`");

    project
        .outline("build --set exclude.functions=['app::digest']")
        .succeeds();
    explain("app::digest")
        .succeeds()
        .prints("in 2 instances")
        .prints("Left alone")
        .prints("because `exclude` picks it")
        .prints("repeated, in 2 copies. It is not shared, because `exclude` picks it.");
}

#[test]
fn a_repeat_has_the_reason_that_a_change_of_settings_removes() {
    let project = board::firmware("reasons").file("src/lib.rs", include_str!("../board/traced.rs"));
    let has = |flags: &str, reason| {
        project.outline("build").words(flags).succeeds();
        parsed(project.outline("report"))
            .repeats
            .iter()
            .any(|it| it.reason == reason)
    };
    assert!(has(
        "--config profile.release.opt-level=3",
        Reason::SpeedProfile
    ));
    assert!(has("--set time-price=1000000", Reason::Hot));
    assert!(
        !has("--set time-price=1", Reason::Hot) && !has("--set time-price=1", Reason::SpeedProfile)
    );
}

#[test]
fn a_report_says_what_it_lacks() {
    let project = board::firmware_for("report-lacks", "riscv32imac-unknown-none-elf");
    let stock = project.stock("build").executable();
    let report = parsed(project.outline("report").arg(&stock));
    assert_adds_up(&report, &stock);
    assert!(report.groups.is_empty() && report.notes[0].contains("no record"));

    let program = project
        .outline("build --config profile.release.strip=true")
        .shared_executable();
    let copy = project.root.join("copy");
    std::fs::copy(&program, &copy).unwrap();
    let report = parsed(project.outline("report copy"));
    assert_adds_up(&report, &program);
    // The link has kept the symbols that the program lacks.
    assert!(report.items.iter().any(|it| it.name == "app::scale"));
    assert!(report.notes[0].contains("`debug = 1`"));
    std::fs::remove_dir_all(project.target_dir.join("outline/links")).unwrap();
    let report = parsed(project.outline("report copy"));
    assert_adds_up(&report, &program);
    assert!(report.notes[0].contains("no symbols"));
    project
        .outline("why scale copy")
        .fails_with("what uses each function of `copy` is unknown");
    project
        .outline("report Cargo.toml")
        .fails_with("cannot use `Cargo.toml`");
    project
        .outline("report absent")
        .fails_with("neither a file nor a program");
    project
        .outline("report --color always --no-measure")
        .succeeds()
        .prints("\x1b[1m");
}

#[test]
fn a_saved_report_of_format_1_opens_whole() {
    let (project, path) = (
        Project::new("saved-report"),
        Path::new(REPOSITORY).join(FORMAT_1),
    );
    let text = std::fs::read_to_string(&path).unwrap();
    let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    let open = |text: &str| {
        project
            .outline("report --format json")
            .arg(project.write("saved.json", text))
    };
    for form in [
        text.clone(),
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    ] {
        assert_eq!(json(&open(&form).succeeds().stdout), json(&text));
    }
    let markdown = project
        .outline("report saved.json --format markdown")
        .succeeds();
    markdown
        .prints("| `app::step (2 instances)` | 750 | 75.0% |")
        .prints("`app::turn at src/motor.rs:12, inlined in app::step::<u8>`");
    open("{\"format\": 2}").fails_with("needs a later cargo-outline");
    open(&text[..text.len() / 2]).fails_with("it is not a saved report");
}
