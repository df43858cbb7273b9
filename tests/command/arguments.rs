//! `build`, `run` and `test` take cargo's own arguments.

use crate::board::{self, GREETING};
use crate::support::Project;

#[test]
fn cargo_selects_the_program_and_run_passes_on_its_arguments_and_status() {
    let echo = r#"
        fn main() {
            let args: Vec<_> = std::env::args().skip(1).collect();
            println!("loud={} {args:?}", cfg!(feature = "loud"));
            std::process::exit(7)
        }"#;
    let member = "[package]\nname = 'member'\nedition = '2024'\n[features]\nloud = []";
    let project = Project::new("a workspace's \"path\" with spaces")
        .manifest("[dependencies]\nmember = { path = 'the member' }")
        .file("src/main.rs", "compile_error!(\"not selected\");")
        .file("the member/Cargo.toml", member)
        .file("the member/src/lib.rs", "")
        .file("outline.toml", "preset = 'fast'\nsharing = false")
        .file("the member/examples/echo.rs", echo);
    project
        .call(env!("CARGO"))
        .arg("generate-lockfile")
        .succeeds();

    let mut call = project
        .outline("run -qj1 -p member --example echo --features loud --locked --release")
        .arg("--manifest-path")
        .arg(project.root.join("Cargo.toml"))
        .words("-- --no-sharing")
        .arg("two words");
    call.command.current_dir(project.root.join(".."));
    let run = call.run();
    assert_eq!(
        run.stdout, "loud=true [\"--no-sharing\", \"two words\"]\n",
        "{run}"
    );
    assert_eq!((run.status.code(), run.stderr.as_str()), (Some(7), ""));
}

#[test]
fn output_goes_under_outline_in_the_release_profile_unless_told_otherwise() {
    let project = board::firmware("folders").manifest("[profile.small]\ninherits = 'release'");
    let built = |line: &str| {
        let path = project.outline(line).executable();
        path.strip_prefix(&project.root).unwrap().to_owned()
    };
    assert_eq!(
        built("build --bin app"),
        *"target/outline/thumbv7m-none-eabi/release/app"
    );
    assert_eq!(
        built("build --profile dev"),
        *"target/outline/thumbv7m-none-eabi/debug/app"
    );
    assert_eq!(
        built("build --profile=small --target-dir elsewhere --config build.build-dir='between'"),
        *"elsewhere/outline/thumbv7m-none-eabi/small/app"
    );
    for folders in [
        "--target-dir src/../target",
        "--config build.build-dir='target'",
    ] {
        let build = project.outline("build --no-sharing").words(folders);
        build.succeeds().says("Outlined");
    }
    let stray = project
        .call("find")
        .words("between elsewhere target -type f -not -path */outline/*");
    assert_eq!(
        stray.succeeds().stdout,
        "between/CACHEDIR.TAG\nelsewhere/CACHEDIR.TAG\ntarget/CACHEDIR.TAG\n"
    );
}

#[test]
fn a_target_comes_from_a_flag_before_the_configuration() {
    let project = board::firmware("target-flag");
    let flags = "--config build.rustflags=['-Clink-arg=-Tlink.x']";
    let by_config = "--config build.target='thumbv6m-none-eabi'";
    let by_flags = "--target thumbv6m-none-eabi --target thumbv7em-none-eabihf";
    let build = |choice| {
        project
            .outline("build")
            .words(flags)
            .words(choice)
            .succeeds()
    };
    build(by_config)
        .says("thumbv6m-none-eabi/release/app")
        .never_says(board::TARGET);
    build(by_flags)
        .says("thumbv6m-none-eabi/release/app")
        .says("thumbv7em-none-eabihf/release/app")
        .never_says(board::TARGET);
}

#[test]
fn run_uses_the_projects_runner() {
    let run = board::firmware("runner").outline("run").succeeds();
    run.prints(GREETING)
        .says("Running `qemu-system-arm")
        .says("Outlined app: ");
}

#[test]
fn test_runs_unit_tests_and_doctests_through_the_runner() {
    let library = r#"
        /// ```
        /// assert_eq!(app::double(2), 4);
        /// ```
        pub fn double(n: u32) -> u32 { n * 2 }
        #[test] fn passes() { assert_eq!(double(1), 2) }
        #[test] #[should_panic] fn unwinds() { panic!() }
        #[test] fn fails() { assert_eq!(double(1), 3) }"#;
    let project = Project::new("tests")
        .file("src/lib.rs", library)
        .file("outline.toml", "preset = 'fast'\nsharing = true");
    project.script("runner", "echo \"through the runner\"; exec \"$@\"");
    project.write(
        ".cargo/config.toml",
        "[target.'cfg(unix)']\nrunner = './runner'\nlinker = 'gcc'",
    );

    let run = project
        .outline("test --no-fail-fast")
        .fails_with("1 target failed");
    run.shares()
        .prints("through the runner")
        .prints("test passes ... ok")
        .prints("test unwinds - should panic ... ok")
        .prints("test fails ... FAILED")
        .prints("double (line 2) ... ok");
    let filtered = project.outline("test --lib passes -- --exact").succeeds();
    filtered.prints("1 passed; 0 failed");
}

#[test]
fn help_names_the_tools_own_flags() {
    let project = Project::new("help");
    project.outline("--help").succeeds().prints("build");
    project
        .outline("build -p a --help")
        .succeeds()
        .prints("--no-sharing");
    project
        .outline("--version")
        .succeeds()
        .prints(env!("CARGO_PKG_VERSION"));
}
