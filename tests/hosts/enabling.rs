//! After `cargo outline enable`, plain cargo gives the outlined program.

use std::fs;
use std::path::PathBuf;

use crate::board::{self, GREETING, TARGET};
use crate::support::{Call, Project};

const CONFIG: &str = ".cargo/config.toml";

fn firmware(name: &str) -> Project {
    board::firmware(name).file("outline.toml", "preset = 'fast'\nsharing = true")
}

fn enabled(name: &str) -> Project {
    let project = firmware(name);
    project.outline("enable").succeeds().never_says("warning");
    project
}

fn usual_path(project: &Project) -> PathBuf {
    project.target_dir.join(TARGET).join("release/app")
}

/// Whether it has the tool's record.
fn is_outlined(build: Call) -> bool {
    let (program, mark) = (fs::read(build.executable()).unwrap(), b"# cargo-outline ");
    program.windows(mark.len()).any(|it| it == mark)
}

#[test]
fn plain_cargo_gives_the_program_of_the_command_until_it_is_disabled() {
    let project = firmware("round-trip");
    let config = format!(
        "# Ours.\r\n{}# The end",
        project.read(CONFIG).replace('\n', "\r\n")
    );
    project.write(CONFIG, &config);
    let program = || fs::read(usual_path(&project)).unwrap();
    let outlined = fs::read(project.outline("build").executable()).unwrap();
    for _ in 0..2 {
        project.stock("build").succeeds().never_says("Outlined");
        let stock = program();
        // A teammate gets the file, and runs no command.
        project.outline("enable").succeeds();
        let edited = project.read(CONFIG);
        project.outline("enable").succeeds();
        assert_eq!(project.read(CONFIG), edited);

        project.stock("run").succeeds().shares().prints(GREETING);
        assert!(program() == outlined && outlined != stock);
        project.stock("build").succeeds().never_says("Compiling");
        project
            .outline("report --no-measure")
            .succeeds()
            .never_says("warning")
            .prints("bytes of flash");
        project.outline("disable").succeeds();
        assert_eq!(project.read(CONFIG), config);
        project.stock("build").succeeds();
        assert!(program() == stock);
    }
    project.outline("disable").succeeds().says("is not enabled");
}

#[test]
fn a_project_without_configuration_is_left_without() {
    let project = Project::new("bare").file("src/main.rs", "fn main() {}");
    project
        .outline("enable")
        .succeeds()
        .says("Created outline.toml");
    project.outline("doctor").succeeds().says("Enabled ");
    project
        .outline("doctor")
        .env("RUSTC_WRAPPER", "")
        .fails_with("plain `cargo build` outlines nothing");
    project.outline("disable").succeeds();
    assert!(!project.root.join(".cargo").exists() && !project.root.join("outline.toml").exists());
}

#[test]
fn a_changed_option_links_again_and_compiles_no_library() {
    let project = enabled("options");
    let relinks = |build: Call| build.succeeds().rebuilt();
    let build = || project.stock("build --message-format=json");
    assert_eq!(relinks(build()), ["lib", "bin"]);
    project.write("outline.toml", "preset = 'fast'\nsharing = false");
    assert_eq!(relinks(build()), ["bin"]);
    assert_eq!(relinks(build()), [""; 0]);
    assert_eq!(
        relinks(build().env("CARGO_OUTLINE_TECHNIQUES_MACHINE", "false")),
        ["bin"]
    );
    project.write(
        "outline.toml",
        "preset = 'fast'\nsharing = true\nbudget = 100",
    );
    assert_eq!(
        project.stock("run").fails_with("over its budget").stdout,
        ""
    );
    project.write("outline.toml", "runds = 1");
    project.stock("build").fails_with("unknown field `runds`");
    project.stock("check").succeeds();
}

#[test]
fn a_crate_that_becomes_native_under_lto_is_compiled_again() {
    let project = enabled("native").manifest("lto = true");
    project.stock("build").succeeds();
    project.write(
        "outline.toml",
        "preset = 'fast'\nsharing = true\nnative-crates = ['app']",
    );
    project.stock("build").fails_with("build once more");
    project.stock("run").succeeds().prints(GREETING);
}

#[test]
fn it_covers_optimised_profiles_for_the_configured_target_unless_told_others() {
    const OTHER: &str = "thumbv6m-none-eabi";
    let project = enabled("coverage").manifest("[profile.dev]\nopt-level = 0");
    let other = || {
        project
            .stock(&format!("build --target {OTHER}"))
            .env("RUSTFLAGS", "-Clink-arg=-Tlink.x")
    };
    let dev = || project.call(env!("CARGO")).arg("build");
    assert!(!is_outlined(other()) && !is_outlined(dev()));
    assert!(is_outlined(
        dev().words("--config profile.dev.opt-level='s'")
    ));
    project.write(
        "outline.toml",
        &format!("preset = 'fast'\nsharing = true\nenable.targets = ['{OTHER}']"),
    );
    assert!(is_outlined(other()) && !is_outlined(project.stock("build")));
    project.write(
        "outline.toml",
        "preset = 'fast'\nsharing = true\nenable.profiles = ['small']",
    );
    assert!(!is_outlined(project.stock("build")));
}

#[test]
fn checks_build_scripts_and_an_xtask_are_as_without_it() {
    let project = firmware("others")
        .file("build.rs", "fn main() {}")
        .file(
            "xtask/Cargo.toml",
            "[workspace]\n[package]\nname = 'xtask'\nedition = '2024'",
        )
        .file("xtask/src/main.rs", r#"fn main() { println!("task") }"#);
    let cargo = |line| project.call(env!("CARGO")).words(line);
    for line in ["check", "clippy"] {
        cargo(line).succeeds();
        project.outline("enable").succeeds();
        cargo(line)
            .succeeds()
            .never_says("Checking")
            .never_says("Compiling");
        // As rust-analyzer does.
        cargo(line)
            .env("RUSTC_WRAPPER", "")
            .succeeds()
            .never_says("Compiling");
        cargo(line)
            .succeeds()
            .never_says("Checking")
            .never_says("Compiling");
        project.outline("disable").succeeds();
    }
    project.outline("enable").succeeds();
    project.write("outline.toml", "enable.targets = ['host-tuple']");
    let xtask = project.stock("run --manifest-path xtask/Cargo.toml --target host-tuple");
    xtask
        .succeeds()
        .never_says("Outlined")
        .never_says("Stock")
        .prints("task");
}

#[test]
#[cfg(unix)]
fn the_wrapper_that_was_there_still_runs() {
    let project = firmware("wrapper");
    let log = project.root.join("log");
    project.script(
        "tools/wrap",
        &format!("echo \"$*\" >>'{}'\nexec \"$@\"", log.display()),
    );
    let config = board::config(
        TARGET,
        "rustc-wrapper = 'tools/wrap' # logs",
        board::RUSTFLAGS,
    );
    project.write(CONFIG, &config);
    project.outline("enable").succeeds();
    for build in [project.stock("build"), project.outline("build")] {
        project.write("log", "");
        build.succeeds().shares();
        assert!(project.read("log").contains("--crate-type lib"));
    }
    project.outline("disable").succeeds();
    assert_eq!(project.read(CONFIG), config);
}

#[test]
fn compare_takes_what_plain_cargo_built_and_clean_leaves_the_stock_builds() {
    let project = enabled("clean");
    project.write(
        "outline.toml",
        "preset = 'fast'\nsharing = true\nimage = 'hex'",
    );
    let dev = || project.call(env!("CARGO")).arg("build");
    dev().succeeds();
    project.stock("build").succeeds();
    assert!(usual_path(&project).with_extension("hex").is_file());
    let compared = project.outline("compare --no-profiles").succeeds();
    compared
        .never_says("Compiling")
        .prints("This tool changes the flash by -");

    project.outline("clean").succeeds().says("Removed ");
    assert!(!project.target_dir.join("outline").exists());
    dev().succeeds().never_says("Compiling");
    let again = project.stock("build --message-format=json").succeeds();
    assert_eq!(again.rebuilt(), ["bin"]);
}
