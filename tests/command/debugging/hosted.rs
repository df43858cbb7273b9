//! Debugging on the host, under each form of debug info.

use super::{LIBRARY, TWINS, assert_tour, gdb, line_of, tour};
use crate::support::Project;

/// Without `std`, so that a link takes a moment.
const MAIN: &str = r#"#![no_std]
#![no_main]
#[link(name = "c")]
unsafe extern "C" {
    safe fn abort() -> !;
}
#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    core::hint::black_box(app::digests(core::hint::black_box(&[0; 26])));
    0
}
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}
"#;

fn project(name: &str, profile: &str) -> Project {
    let project = Project::new(name).manifest(&format!("panic = 'abort'\n{profile}"));
    project
        .file("src/main.rs", MAIN)
        .file("src/lib.rs", LIBRARY)
}

#[test]
fn gdb_breaks_steps_and_prints_in_a_merged_function_however_the_debug_info_is_split() {
    // With `packed` the artifact is the stock build.
    for split in ["off", "unpacked"] {
        let project = project(
            "gdb-host",
            &format!("debug = 2\nsplit-debuginfo = '{split}'"),
        );
        let program = project.outline("build").words(TWINS).shared_executable();
        assert_tour(&gdb(&project, "gdb", &tour("run")).arg(program).succeeds());
    }
}

#[test]
fn line_tables_alone_give_lines_and_names() {
    let project = project("line-tables", "debug = 'line-tables-only'");
    let program = project.outline("build").words(TWINS).shared_executable();
    let line = line_of("let turned");
    let script = format!("break lib.rs:{line}\nignore 1 1\nrun\nbacktrace");
    let session = gdb(&project, "gdb", &script).arg(program).succeeds();
    session
        .prints(&format!("src/lib.rs:{line}\n"))
        .prints("digest<8738> (");
}

#[test]
fn a_stripped_program_runs_and_addr2line_says_what_it_lacks() {
    let project = project("stripped", "debug = 2\nstrip = true");
    let program = project.outline("build").shared_executable();
    project.call(&program).succeeds();
    let sections = project
        .call("readelf")
        .arg("-SW")
        .arg(&program)
        .succeeds()
        .stdout;
    assert!(
        sections.contains(".text") && !sections.contains(".debug"),
        "{sections}"
    );
    project
        .outline("addr2line 0x1000 -e")
        .arg(program)
        .fails_with("it has no debug info");
}

const PANICKING: &str = r#"use std::hint::black_box;
macro_rules! twin {
    ($name:ident, $limit:literal) => {
        fn $name(value: u32) -> u32 {
            let text = format!("{value} of {}", $limit + value);
            assert!(value < $limit, "too large: {text}");
            text.len() as u32
        }
    };
}
twin!(lenient, 900);
twin!(strict, 20);
fn main() {
    let small = lenient(black_box(1)) + strict(black_box(2)) + lenient(black_box(3));
    strict(small + lenient(black_box(4)) + strict(black_box(5)));
}
"#;

#[test]
fn a_panics_backtrace_names_the_twin_that_was_called() {
    let project = Project::new("twin-panic")
        .manifest("debug = 1")
        .file("src/main.rs", PANICKING);
    let build =
        project.outline("build --preset fast --set sharing=true --set techniques.machine=false");
    let program = build.words(TWINS).shared_executable();
    let run = project
        .call(&program)
        .env("RUST_BACKTRACE", "1")
        .fails_with("too large");
    let words: Vec<_> = run.stderr.split_whitespace().collect();
    let at = |name: &str| {
        words[words
            .iter()
            .position(|word| word.starts_with(name))
            .expect(&run.stderr)
            + 2]
    };
    assert_eq!(at("app.shared."), "./src/main.rs:6:13");
    assert!(at("app::strict").starts_with("./src/main.rs:"));
    assert_eq!(at("app::main"), "./src/main.rs:15:5");
    run.never_says("lenient");
}
