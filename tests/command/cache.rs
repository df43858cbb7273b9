//! Neither the cache nor a head start changes a byte of the program.

use std::fs;
use std::path::PathBuf;

use crate::board;
use crate::support::image::symbols;
use crate::support::{Call, Project};

const INSTANCES: &str = include_str!("levers/instances.rs");

fn project(name: &str) -> Project {
    board::running(name, board::TARGET, INSTANCES)
        .manifest("lto = 'fat'\ncodegen-units = 1\ndebug = true\n")
}

struct Linked {
    bytes: Vec<u8>,
    symbols: Vec<String>,
    found: u64,
    compiled: u64,
    said: String,
}

/// Links again, whether or not anything has changed.
fn link(project: &Project, build: Call) -> Linked {
    project.write("src/main.rs", &project.read("src/main.rs"));
    let run = (build.words("-v --message-format=json-render-diagnostics")).succeeds();
    let (_, line) = run.stderr.split_once(" Cache ").unwrap();
    let count = |word| line.split(' ').nth(word).unwrap().parse().unwrap();
    let program = run.says("Outlined").executable();
    Linked {
        bytes: fs::read(&program).unwrap(),
        symbols: symbols(&program),
        found: count(0),
        compiled: count(2),
        said: run.stderr,
    }
}

fn packs(project: &Project) -> Vec<PathBuf> {
    let files = fs::read_dir(project.target_dir.join("outline/cache")).unwrap();
    files.map(|file| file.unwrap().path()).collect()
}

#[test]
fn a_cold_a_warm_and_a_damaged_cache_give_the_same_bytes() {
    let project = project("cache");
    let folder = project.target_dir.join("outline/cache");
    let build = || link(&project, project.outline("build --bin app"));
    let (cold, warm) = (build(), build());
    assert!(cold.compiled > 10 && warm.found > 10 && warm.compiled == 0);
    assert!(warm.bytes == cold.bytes);

    let [pack] = &packs(&project)[..] else {
        panic!("one program has one pack")
    };
    let mut flipped = fs::read(pack).unwrap();
    let digit = flipped.windows(2).position(|it| it == b"\":").unwrap() + 2;
    flipped[digit] ^= 1;
    fs::write(pack, flipped).unwrap();
    let damaged = build();
    assert!(damaged.bytes == cold.bytes && damaged.compiled == cold.compiled);

    // Another program of the project finds the first one's trials.
    let twin =
        (project.read("src/main.rs")).replace("mod cases;", "#[path = \"../cases.rs\"] mod cases;");
    project.write("src/bin/twin.rs", &twin);
    let build_twin = || link(&project, project.outline("build --bin twin"));
    let shared = build_twin();
    assert_eq!(packs(&project).len(), 2);

    project.write("src/cases.rs", &INSTANCES.replace("polls: 0", "polls: 1"));
    let edited = build();
    assert_eq!(
        edited.symbols, cold.symbols,
        "a patch would hold more than the edit"
    );
    assert!(edited.bytes != cold.bytes && (1..cold.compiled).contains(&edited.compiled));

    // As on a full disk, nothing can be written there.
    fs::remove_dir_all(&folder).unwrap();
    fs::write(&folder, "").unwrap();
    let uncached = build();
    assert!(uncached.bytes == edited.bytes);
    assert!(uncached.said.contains("cannot write the cache"));
    project.write("src/cases.rs", INSTANCES);
    let alone = build_twin();
    assert!(alone.bytes == shared.bytes && alone.compiled > 2 * shared.compiled);
}

/// Holds the stock build's compiler back until the head start has ended, and then runs `$THEN` on it.
const PATIENT_WRAPPER: &str = r#"
for word; do case $word in -Clinker=*) file=$(dirname "${word#*=}")/outline-head-start;; esac; done
if [ -n "$THEN" ] && [ -e "$file" ]; then flock "$file" $THEN "$file"; fi
exec "$@""#;

#[test]
fn a_head_start_changes_no_byte() {
    let project = project("head-start");
    let wrapper = project.script("wrapper", PATIENT_WRAPPER);
    let build = |jobs: &str, then: &str| {
        let call = project.outline("build").arg(jobs).env("THEN", then);
        let linked = link(&project, call.env("RUSTC_WRAPPER", &wrapper));
        (linked.said.contains("beside rustc"), linked)
    };
    // With one job, the jobserver has no core for it.
    let (has_started_early, plain) = build("-j1", "");
    assert!(!has_started_early);
    let (has_started_early, early) = build("-j2", "true");
    assert!(has_started_early && early.bytes == plain.bytes);
    assert_eq!(early.said.matches("Phase gather").count(), 1);
    let (has_started_early, cut_short) = build("-j2", "truncate -s -100");
    assert!(!has_started_early && cut_short.bytes == plain.bytes);

    // Only the stock link shows that the script places a caller of the instances.
    let placed = "#[inline(never)] #[unsafe(no_mangle)] fn drive";
    project.write("src/cases.rs", &INSTANCES.replace("fn drive", placed));
    let apart =
        "SECTIONS {\n  .boot : { KEEP(*(.start)) } > FLASH\n  .fast : { *(.text.drive) } > RAM";
    project.write(
        "link.x",
        &project.read("link.x").replace("SECTIONS {", apart),
    );
    let (plain, early) = (build("-j1", "").1, build("-j2", "true").1);
    assert!(early.bytes == plain.bytes);
    assert_eq!(early.said.matches("Phase gather").count(), 2);
}
