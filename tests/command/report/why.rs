//! Each byte has a cause and a user, and `why` follows the users from an entry point.

use outline::Report;

use super::{assert_adds_up, of_each_cause, parsed, place_of};

fn cause_of<'r>(report: &'r Report, instance: &str) -> (&'r str, &'r str) {
    let mut items = report.items.iter();
    let item = items.find(|item| {
        item.instances
            .iter()
            .any(|it| it.name.contains(instance) || it.strings.concat().contains(instance))
    });
    let item = item.unwrap_or_else(|| panic!("there is no {instance}"));
    (&item.name, item.cause.as_deref().unwrap())
}

#[test]
fn bytes_have_their_causes_and_chains() {
    let project = of_each_cause("why");
    let program = project
        .outline("build --set pack-locations=false")
        .executable();
    let report = parsed(project.outline("report"));
    assert_adds_up(&report, &program);
    let absent = report.causes.iter().filter(|it| it.bytes == 0);
    assert_eq!(Vec::from_iter(absent.map(|it| &it.name)), ["logging"]);
    assert_eq!(
        cause_of(&report, "hello from"),
        ("app::causes::greet::{text}", "other text")
    );
    assert_eq!(cause_of(&report, "melt down").1, "panics");
    assert_eq!(cause_of(&report, "Overheated").1, "Debug");
    assert_eq!(cause_of(&report, "uldivmod").1, "wide division");
    assert_eq!(
        cause_of(&report, "app::causes::largest::<u64>"),
        ("app::causes::largest", "the rest")
    );
    let stir = report
        .inlined
        .iter()
        .find(|it| it.name == "app::causes::stir")
        .unwrap();
    assert_eq!(
        format!("{}:{}", stir.file.as_ref().unwrap(), stir.line.unwrap()),
        place_of("fn stir")
    );
    let text = project.outline("report --no-measure").succeeds().stdout;
    assert!(text.lines().nth(2).unwrap().ends_with("Cause"), "{text}");

    project
        .outline("report --no-measure --format json -o saved.json")
        .succeeds();
    let why = |item: &str| project.outline("why").arg(item).arg("saved.json");
    let division = why("uldivmod").succeeds().stdout;
    let chain: Vec<_> = division.lines().skip(2).take(4).collect();
    assert_eq!(chain[0], "start");
    assert_eq!(
        chain[2],
        format!(
            "  -> app::causes::seconds, called at {}",
            place_of("black_box(seconds(")
        )
    );
    assert!(
        chain[3].ends_with(&format!("uldivmod, called at {}", place_of("ticks / "))),
        "{division}"
    );
    why("hello from")
        .succeeds()
        .prints("-> app::causes::greet, called at ");
    why("stir")
        .succeeds()
        .prints(&format!("bytes inlined at {}", place_of("voltage(stir(")));
    why("SAMPLES")
        .succeeds()
        .prints("1200 bytes of RAM")
        .prints("-> app::causes::run, called at ");
    why("app::causes::largest::<u64>")
        .succeeds()
        .prints(" in 1 instance");
    why("causes")
        .fails_with("name one, such as:")
        .says("\n  app::causes::greet\n");
    why("absent").fails_with("has no function, static or string `absent`");

    // What would go with a function does go.
    let answer = project.outline("why voltage").succeeds().stdout;
    let claimed = answer
        .split("would lose ")
        .nth(1)
        .unwrap()
        .split(' ')
        .next()
        .unwrap();
    let claimed: u64 = claimed.parse().unwrap();
    project.write(
        "src/causes.rs",
        &super::CAUSES.replace("voltage(stir(", "(stir("),
    );
    let smaller = project
        .outline("build --set pack-locations=false")
        .executable();
    let lost = report.flash_bytes - crate::support::flash_bytes(&smaller);
    assert!(
        claimed > 500 && claimed.abs_diff(lost) * 10 < claimed,
        "{claimed} {lost}"
    );
}

#[test]
fn a_hosted_programs_uses_have_their_lines() {
    let project = crate::support::Project::built_in("tests/programs/no-std-host", "why-hosted");
    let build = project.outline("build --locked --preset fast --set sharing=true");
    let program = build.executable();
    let report = parsed(project.outline("report").arg(&program));
    for section in [".rela.dyn", ".eh_frame"] {
        let mut tables = report.items.iter().filter(|it| it.section == section);
        assert!(
            tables.any(|it| !it.crate_name.starts_with('[')),
            "{section}"
        );
    }
    let files = report
        .uses
        .iter()
        .filter(|it| it.is_call)
        .filter_map(|it| it.file.as_deref());
    assert!(files.into_iter().any(|it| it == "src/main.rs"));
}
