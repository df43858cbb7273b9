//! The recipes of `docs/guide/recipes.md`, as they stand there.

use std::{env, fs};

use crate::board::{self, GREETING, QEMU_FLAGS, RUSTFLAGS, TARGET};
use crate::support::{Project, tool};

const CONFIG: &str = ".cargo/config.toml";

/// The blocks of code under a heading.
fn recipe<const N: usize>(heading: &str) -> [&'static str; N] {
    let mut sections = include_str!("../../docs/guide/recipes.md").split("\n## ");
    let section = sections.find(|it| it.starts_with(heading)).unwrap();
    let blocks = section.split("```").skip(1).step_by(2);
    let blocks = blocks.map(|it| it.split_once('\n').unwrap().1);
    Vec::from_iter(blocks).try_into().unwrap()
}

fn enable(project: Project, options: &str) -> Project {
    let project = project.file(
        "outline.toml",
        &format!("preset = 'fast'\nsharing = true\n{options}"),
    );
    let [command] = recipe("# Recipes");
    project.call("sh").arg("-c").arg(command).succeeds();
    project
}

/// What the command itself writes beside the program, with this extension.
fn expected(project: &Project, extension: &str) -> Vec<u8> {
    let program = project
        .outline("build --bin app --image bin,hex")
        .executable();
    fs::read(program.with_extension(extension)).unwrap()
}

#[test]
fn probe_rs() {
    let [runner, command] = recipe("probe-rs");
    let config = format!("[build]\ntarget = '{TARGET}'\n{RUSTFLAGS}\n{runner}");
    let project = enable(board::firmware("probe-rs").file(CONFIG, &config), "");
    let qemu = board::qemu(TARGET);
    let body = format!(r#"cp "$4" flashed; exec {qemu} {QEMU_FLAGS} "$4""#);
    let folders = [project.script("bin/probe-rs", &body), tool().to_owned()];
    let folders = folders.map(|it| it.with_file_name("").display().to_string());
    let path = format!("{}:{}", folders.join(":"), env::var("PATH").unwrap());
    let run = project.call("sh").arg("-c").arg(command).env("PATH", path);
    run.succeeds().prints(GREETING);
    assert!(fs::read(project.root.join("flashed")).unwrap() == expected(&project, ""));
}

#[test]
fn a_makefile() {
    let [options, makefile] = recipe("A Makefile");
    let project = enable(board::firmware("make").file("Makefile", makefile), options);
    project.call("make").succeeds().says("Outlined");
    project.call("make").succeeds().never_says("Compiling");
    assert!(fs::read(project.root.join("app.bin")).unwrap() == expected(&project, "bin"));
}

#[test]
fn an_xtask() {
    let [alias, source] = recipe("An xtask");
    let project = board::firmware("xtask-recipe");
    let members = "[workspace]\nmembers = ['xtask']";
    let manifest = project.read("Cargo.toml").replace("[workspace]", members);
    let config = project.read(CONFIG) + alias;
    let package = "[package]\nname = 'xtask'\nedition = '2024'";
    let project = (project.file("Cargo.toml", &manifest).file(CONFIG, &config))
        .file("xtask/Cargo.toml", package)
        .file("xtask/src/main.rs", source);
    let project = enable(project, "");
    let run = project.call(env!("CARGO")).arg("xtask").succeeds();
    assert_eq!(run.stderr.matches("Outlined").count(), 1, "{}", run.stderr);
    assert!(fs::read(project.root.join("app.hex")).unwrap() == expected(&project, "hex"));
}

#[test]
fn vs_code() {
    let [tasks, launch] = recipe("VS Code").map(|it| it.parse::<serde_json::Value>().unwrap());
    let (task, launch) = (&tasks["tasks"][0], &launch["configurations"][0]);
    assert_eq!(task["label"], launch["preLaunchTask"]);
    let project = enable(board::firmware("vs-code"), "");
    let command = task["command"].as_str().unwrap();
    project.call("sh").arg("-c").arg(command).succeeds();
    let program = launch["coreConfigs"][0]["programBinary"].as_str().unwrap();
    let sections = project.call("readelf").arg("-SW").arg(program).succeeds();
    sections.prints(".comment.outline").prints(".debug_line");
}

#[test]
fn a_pull_request_s_size_check() {
    let [workflow] = recipe("A pull request's size check");
    let (_, script) = workflow.split_once("- run: |\n").unwrap();
    let project = board::firmware("pull-request")
        .file("outline.toml", "preset = 'fast'\nsharing = true")
        .file(".gitignore", "target\n*.json\nsummary")
        .file("memory.x", &board::memory(0, "256K", 0x2000_0000));
    let git = |line: &str| {
        let identity = "-c user.name=test -c user.email=test -c commit.gpgsign=false";
        project.call("git").words(identity).words(line).succeeds();
    };
    git("init --quiet");
    project
        .call(env!("CARGO"))
        .arg("generate-lockfile")
        .succeeds();
    let before = project.read("src/main.rs");
    let commit = |source: &str| {
        project.write("src/main.rs", source);
        git("add --all");
        git("commit --quiet -m change");
    };
    commit(&before);
    let with_table = |bytes: u32| {
        let table = format!("static TABLE: [u8; {bytes}] = [7; {bytes}];");
        commit(&before.replace(
            "    report();",
            &format!("report(); {table} black_box(&TABLE);"),
        ));
        (project.call("bash").arg("-ec").arg(script))
            .env("RUNNER_TEMP", &project.root)
            .env("GITHUB_STEP_SUMMARY", project.root.join("summary"))
    };
    with_table(1000).succeeds();
    assert!(project.read("summary").contains("TABLE"));
    with_table(70_000).fails_with("budget");
    assert!(project.read("summary").contains("+69000"));
}
