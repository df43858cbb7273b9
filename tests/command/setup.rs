//! `init`, `doctor`, budgets, options by target and profile, the schema and completions.

use crate::board;
use crate::support::{Project, flash_bytes};

#[test]
fn init_writes_a_file_that_changes_nothing_and_never_replaces_one() {
    let project = board::firmware("init");
    project
        .outline("build --preset fast --set sharing=true")
        .succeeds();
    project
        .outline("init")
        .succeeds()
        .says("Created outline.toml");
    assert!(project.read("outline.toml").contains("# rounds = 3"));
    project
        .outline("build --preset fast --set sharing=true")
        .succeeds()
        .never_says("Compiling");
    project.write("outline.toml", "rounds = 1");
    project.outline("init").fails_with("already exists");
    assert_eq!(project.read("outline.toml"), "rounds = 1");
}

#[test]
fn doctor_passes_the_example_and_names_each_fault() {
    let example = Project::at("examples/firmware")
        .outline("doctor")
        .succeeds();
    example
        .says("libLLVM")
        .says("Target thumbv7m-none-eabi")
        .says("/rust-lld");

    let project = board::firmware("doctor");
    let doctor = || project.outline("doctor");
    assert_eq!(doctor().arg("-q").succeeds().stderr, "");
    doctor()
        .words("--target thumbv8m.base-none-eabi")
        .fails_with("rustup target add thumbv8m.base-none-eabi");
    doctor()
        .words("--target aarch64-apple-darwin")
        .succeeds()
        .says("uses the Mach-O format");
    doctor().env("RUSTFLAGS", "-C lto").succeeds();
    doctor()
        .words("--set llvm=Cargo.toml")
        .fails_with("Cargo.toml")
        .says("Target");
    for setting in [
        "linker = 'absent-ld'",
        "rustflags = ['-C', 'linker=absent-ld']",
    ] {
        project.write(
            ".cargo/config.toml",
            &board::config(board::TARGET, "", setting),
        );
        doctor().fails_with("the linker `absent-ld` is not found");
    }
    project.write("outline.toml", "runds = 1");
    doctor().fails_with("unknown field `runds`");
}

#[test]
fn a_budget_fails_the_build_by_the_byte_and_leaves_the_program() {
    let project = board::firmware("budget").file("outline.toml", "preset = 'fast'\nsharing = true");
    let program = project.outline("build --budget 64KiB").executable();
    let bytes = flash_bytes(&program);
    project
        .outline(&format!("build --budget {bytes}"))
        .succeeds();
    let over = project.outline(&format!("build -q --budget={}", bytes - 1));
    over.fails_with("is 1 byte over its budget");
    project.write(
        "outline.toml",
        "preset = 'fast'\nsharing = true\nbudget = '1K'",
    );
    let over = project
        .outline("build")
        .fails_with(&format!("is {} bytes over", bytes - 1024));
    over.never_says("Compiling");
    assert_eq!(flash_bytes(&program), bytes);
    project
        .outline("report --no-measure")
        .succeeds()
        .never_says("warning");
    project.write("outline.toml", "[profile.debug]\nbudget = 1");
    project.write("src/main.rs", "no Rust");
    project
        .outline("build")
        .fails_with("`[profile.debug]` in outline.toml is ignored");
    project
        .outline("report --no-measure")
        .succeeds()
        .says("the last build failed");
    project
        .outline("build --budget lots")
        .fails_with("such as 65536 or \"64KiB\"");
}

#[test]
fn each_target_and_profile_has_its_options() {
    let options = "preset = 'fast'\nsharing = true\n[target.thumbv6m-none-eabi]\nsharing = false\n[profile.small]\nbudget = 1";
    let project = board::firmware("layers")
        .manifest("[profile.small]\ninherits = 'release'")
        .file("outline.toml", options);
    let build = |line| {
        project
            .outline(line)
            .env("RUSTFLAGS", "-Clink-arg=-Tlink.x")
            .share_everything()
    };
    let both = build("build --target thumbv6m-none-eabi --target thumbv7m-none-eabi").succeeds();
    let summaries = both.stderr.lines().filter(|line| line.contains("Outlined"));
    let unshared: Vec<_> = summaries
        .map(|it| (it.contains("v6m"), it.contains("nothing shared")))
        .collect();
    assert_eq!(unshared, [(true, true), (false, false)]);
    project
        .outline("report --no-measure")
        .fails_with("name one of them");
    build("build --profile small").fails_with("over its budget");
    build("build --profile small")
        .env("CARGO_OUTLINE_BUDGET", "1MiB")
        .succeeds();
}

#[test]
fn the_schema_is_json_and_bash_completes_after_cargo() {
    let project = Project::new("completions");
    let schema: serde_json::Value =
        serde_json::from_str(&project.outline("schema").succeeds().stdout).unwrap();
    assert_eq!(
        schema["definitions"]["layer"]["properties"]["rounds"]["default"],
        3
    );

    let script = project.outline("completions bash").succeeds().stdout;
    let complete = |words: &str, last: &str| {
        let ask = format!(
            "COMP_WORDS=(cargo {words} {last}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _cargo_or_outline cargo {last} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[*]}}"
        );
        let file = project.write(
            "complete.sh",
            &format!("_cargo() {{ COMPREPLY=(cargos); }}\n{script}{ask}"),
        );
        project.call("bash").arg(file).succeeds().stdout
    };
    assert_eq!(complete("outline", "doc"), "doctor\n");
    assert_eq!(complete("outline build", "--b"), "--budget --bin\n");
    assert_eq!(complete("build", "--b"), "cargos\n");
    project
        .outline("completions zsh")
        .succeeds()
        .prints("#compdef cargo-outline");
    project
        .outline("completions fish")
        .succeeds()
        .prints("complete -c cargo ");
}
