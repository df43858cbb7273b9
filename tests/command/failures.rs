//! A build that goes wrong names the cause, and leaves nothing that cargo takes as fresh.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::thread::sleep;
use std::time::Duration;

use crate::board::{self, GREETING};
use crate::support::{Project, Run};

/// Firmware with one good build behind it, whose linker then runs `trouble` while a file of that
/// name exists. The next link must have other options: `--no-sharing`.
fn troubled(name: &str, trouble: &str) -> Project {
    let project = board::firmware(name);
    board::link_through_script(&project, &format!("if [ -e trouble ]; then {trouble}; fi"));
    project.outline("build").succeeds();
    project.write("trouble", "");
    project
}

/// Holds the link until the trouble is over, or for a minute.
const STALL: &str = "touch stalled; for i in $(seq 600); do [ -e trouble ] && sleep 0.1; done";

fn wait_for_stall(project: &Project) {
    let has_stalled = (0..6000).any(|_| {
        sleep(Duration::from_millis(20));
        project.root.join("stalled").exists()
    });
    assert!(has_stalled, "the linker was not reached");
}

fn end_trouble(project: &Project) {
    fs::remove_file(project.root.join("trouble")).unwrap();
}

#[track_caller]
fn assert_links_again(project: &Project, line: &str) {
    end_trouble(project);
    project
        .outline(line)
        .succeeds()
        .says("Compiling app")
        .prints(GREETING);
}

#[test]
fn a_flash_overflow_is_told_for_both_builds_and_can_be_reported_on() {
    let project =
        board::firmware("overflow").file("memory.x", &board::memory(0, "64", 0x2000_0000));
    for _ in 0..2 {
        let run = project
            .outline("build")
            .fails_with("will not fit in region 'FLASH'");
        run.never_says("crashed").never_says("Outlined");
        let report = project
            .outline("report --no-measure app --format json")
            .succeeds();
        let report: serde_json::Value = serde_json::from_str(&report.stdout).unwrap();
        let excess = report["flash-bytes"].as_u64().unwrap() - 64;
        run.says(&format!(
            "overflows its memory by {excess} bytes; without this tool it overflows by "
        ));
        let flash = &report["regions"][0];
        assert_eq!(
            [&flash["used-bytes"], &flash["size-bytes"]],
            [excess + 64, 64]
        );
        assert_ne!(report["groups"], serde_json::json!([]));
    }
    assert!(
        !project
            .target_dir
            .join("outline/thumbv7m-none-eabi/release/app")
            .exists()
    );
}

#[test]
fn a_missing_linker_is_named() {
    let build = board::firmware("no-linker").outline("build");
    build
        .env("RUSTFLAGS", "-Clinker=absent-linker")
        .fails_with("`absent-linker`");
}

#[test]
fn a_crash_after_the_artifact_is_written_does_not_leave_it_fresh() {
    let project = troubled("crash", "rust-lld \"$@\"; kill -KILL $PPID; exit");
    let run = project
        .outline("build --no-sharing")
        .fails_with("crashed or was killed in its `");
    run.says("SIGKILL");
    // Even the options of the last good build must link again.
    assert_links_again(&project, "run");
}

#[test]
fn after_a_crash_the_stock_image_is_the_last_resort() {
    let project = troubled("survived", "rm trouble; kill -KILL $PPID; exit");
    let run = project.outline("run --no-sharing");
    (run.without_env("CARGO_OUTLINE_STRICT").succeeds())
        .says("because outlining failed: cargo-outline crashed or was killed in its `stock` phase")
        .prints(GREETING);
}

#[test]
fn ctrl_c_ends_the_build_and_cleans_up() {
    let project = troubled("ctrl-c", STALL);
    let temporary = project
        .root
        .join("longer than a socket's address ".repeat(4));
    fs::create_dir(&temporary).unwrap();
    let mut build = project
        .outline("build --no-sharing")
        .env("TMPDIR", &temporary);
    build.command.process_group(0);
    let child = build.spawn();
    wait_for_stall(&project);
    let interrupt = format!("kill -INT -{}", child.id());
    project.call("sh").arg("-c").arg(interrupt).succeeds();

    let run = Run::of(child);
    run.says("interrupted by SIGINT");
    assert_eq!(run.status.signal(), Some(2));
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
    assert_links_again(&project, "run --no-sharing");
}

#[test]
fn a_signal_to_the_tool_alone_reaches_the_program_that_it_runs() {
    let project = board::firmware("terminate").file("trouble", "");
    project.script("runner", STALL);
    let runner = format!("target.{}.runner='./runner'", board::TARGET);
    let child = project.outline("run --config").arg(runner).spawn();
    wait_for_stall(&project);
    let terminate = format!("kill -TERM {}", child.id());
    project.call("sh").arg("-c").arg(terminate).succeeds();
    assert_eq!(Run::of(child).status.signal(), Some(15));
}

#[test]
fn a_second_build_waits_for_the_first_and_links_with_its_own_options() {
    let project = troubled("two", STALL);
    let first = project.outline("build --no-sharing").spawn();
    wait_for_stall(&project);

    let mut second = project.outline("run").spawn();
    let mut lines = BufReader::new(second.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let waits =
        lines.any(|line| line.contains("waiting for file lock") && line.ends_with("directory"));
    end_trouble(&project);
    assert!(waits);
    assert!(lines.any(|line| line.contains("Compiling app")));
    lines.for_each(drop);

    let (first, second) = (Run::of(first), Run::of(second));
    assert!(first.status.success(), "{first}");
    second.prints(GREETING);
}
