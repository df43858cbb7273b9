//! `cargo outline exec` outlines what another tool builds.

use std::fs;

use crate::board;
use crate::support::{Project, loaded_bytes};

#[test]
fn cargo_binutils_gets_the_outlined_program() {
    let project = board::firmware("exec");
    let bytes = loaded_bytes(
        &project
            .outline("build --preset fast --set sharing=true")
            .executable(),
    );
    assert!(bytes < loaded_bytes(&project.stock("build").executable()));
    let exec = || {
        project
            .outline("exec --preset fast --set sharing=true --")
            .arg(env!("CARGO"))
    };

    let table = exec().words("size --release --bin app").succeeds().stdout;
    let text = table
        .lines()
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap();
    assert_eq!(text, bytes.to_string(), "{table}");

    project.write("outline.toml", "techniques.machine = false");
    exec()
        .words("objcopy --release --bin app -- -O binary app.bin")
        .succeeds()
        .shares();
    let qemu = format!(
        "60 {} {} app.bin",
        board::qemu(board::TARGET),
        board::QEMU_FLAGS
    );
    project
        .call("timeout")
        .words(&qemu)
        .succeeds()
        .prints(board::GREETING);
}

#[test]
fn the_commands_status_is_passed_on_and_mistakes_are_told() {
    let project = board::firmware("exec-mistakes");
    let run = project.outline("exec -- sh -c").arg("exit 7").run();
    assert_eq!(run.status.code(), Some(7));
    project.outline("exec").fails_with("needs a command");
    project
        .outline("exec --release -- true")
        .fails_with("does not take `--release`");
    project
        .outline("exec -- no-such-program")
        .fails_with("cannot start `no-such-program`");
    let exec = || project.outline("exec --").arg(env!("CARGO"));
    exec().arg("check").succeeds().never_says("Outlined");
    exec()
        .words("build --release --target-dir elsewhere")
        .succeeds()
        .shares();
    project
        .outline("exec -- true")
        .succeeds()
        .says("did not run cargo");
}

#[test]
fn a_makefile_gets_the_program_of_whichever_build_ran_last() {
    let program = format!("target/{}/release/app", board::TARGET);
    let rules = format!(
        "image: {program}\n\tcp $< $@\n{program}: always\n\t{} build --release\nalways:\n",
        env!("CARGO")
    );
    let project = board::firmware("exec-make")
        .file("Makefile", &rules)
        .file("outline.toml", "preset = 'fast'\nsharing = true");
    let image = || fs::read(project.root.join("image")).unwrap();
    project.call("make").succeeds();
    let stock = image();
    let outlined = fs::read(project.outline("build").executable()).unwrap();
    assert!(stock != outlined);
    for _ in 0..2 {
        project.outline("exec -- make").succeeds().shares();
        project
            .outline("exec -- make")
            .succeeds()
            .never_says("Compiling");
        assert!(image() == outlined);
        project.call("make").succeeds();
        assert!(image() == stock);
    }

    // The link has replaced the stock build's file by the time that the budget stops it.
    project
        .outline("exec --set budget=1 -- make")
        .fails_with("over its budget");
    assert!(image() == stock);
    project.call("make").succeeds().says("Compiling app");
    assert!(image() == stock);
}

#[test]
fn nothing_over_its_budget_is_run_even_if_it_is_fresh() {
    let project = board::firmware("run-budget");
    let exec = format!("exec -- {} run --release", env!("CARGO"));
    for line in ["run", &exec] {
        project.write(
            "outline.toml",
            "preset = 'fast'\nsharing = true\nbudget = '64K'",
        );
        project.outline(line).succeeds().prints(board::GREETING);
        project.write(
            "outline.toml",
            "preset = 'fast'\nsharing = true\nbudget = 100",
        );
        for _ in 0..2 {
            assert_eq!(
                project.outline(line).fails_with("over its budget").stdout,
                ""
            );
        }
        project
            .outline("report --no-measure")
            .succeeds()
            .prints("bytes of flash");
    }
    let heedless = format!("{} build --release; true", env!("CARGO"));
    project
        .outline("exec -- sh -c")
        .arg(heedless)
        .fails_with("a program is over its budget");
}

#[test]
fn a_host_program_lies_where_cargo_puts_it_without_a_target() {
    let project = Project::built_in("tests/programs/no-std-host", "exec-host");
    let build = format!(
        "exec --preset fast --set sharing=true -- {} build --release --locked",
        env!("CARGO")
    );
    let program = project.outline(&build).executable();
    assert_eq!(program, project.target_dir.join("release/words"));
    let bytes = loaded_bytes(&program);
    assert!(bytes < loaded_bytes(&project.stock("build --locked").executable()));
}
