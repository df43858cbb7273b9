//! The passes for calls, data and generic code: each saves bytes where it applies, and changes nothing
//! that the program prints.

use std::path::PathBuf;

use crate::board;
use crate::support::image::symbols;
use crate::support::{Project, loaded_bytes};

const THUMB1: &str = "thumbv6m-none-eabi";

fn project(name: &str, target: &str, cases: &str) -> Project {
    let project = board::running(&format!("{name}-{target}"), target, cases);
    let profile = "lto = 'fat'\ncodegen-units = 1\ndebug = true\n";
    project.write("Cargo.toml", &(project.read("Cargo.toml") + profile));
    project
}

/// Runs the program both ways, and returns the outlined one, which needed one attempt.
#[track_caller]
fn checked(project: &Project, flags: &str) -> PathBuf {
    let expected = project.stock("run -q").succeeds().stdout;
    assert!(expected.ends_with("done\n"), "{expected}");
    let run = project.outline("run -v").words(flags).succeeds();
    assert_eq!(run.never_says("image that was rejected").stdout, expected);
    project.outline("build").words(flags).executable()
}

/// The bytes that a pass saves.
#[track_caller]
fn saving(project: &Project, pass: &str, flags: &str) -> i64 {
    let with = loaded_bytes(&checked(project, flags));
    let skipping = format!(r#"build {flags} --set skip-passes=["{pass}"]"#);
    loaded_bytes(&project.outline(&skipping).executable()) as i64 - with as i64
}

#[test]
fn small_results_come_back_in_registers() {
    for target in board::ONE_OF_EACH {
        let project = project("results", target, include_str!("results.rs"));
        let saved = saving(&project, "small-results", "--no-sharing");
        // Few of these fit in RISC-V's two registers.
        assert!(
            saved > 0 || target.starts_with("riscv"),
            "{target}: {saved}"
        );
    }
}

#[test]
fn a_mostly_zero_constant_goes_unless_its_address_is_seen() {
    let project = project("constants", THUMB1, include_str!("constants.rs"));
    let saved = saving(&project, "sparse-constants", "");
    assert!((1500..2100).contains(&saved), "{saved}");

    let own = r#"#[unsafe(no_mangle)]
        unsafe extern "C" fn __aeabi_memclr4(to: *mut u8, length: usize) {
            (0..length).for_each(|it| unsafe { to.add(it).write_volatile(0) });
        }"#;
    project.write("src/cases.rs", &(project.read("src/cases.rs") + own));
    assert_eq!(saving(&project, "sparse-constants", ""), 0);
}

#[test]
fn the_tables_for_text_become_runs_and_no_other_does() {
    for target in board::ONE_OF_EACH {
        let project = project("tables", target, include_str!("tables.rs"));
        let names = symbols(&checked(&project, ""));
        let count = |part| names.iter().filter(|it| it.contains(part)).count();
        let found = ["__outline_look_up", "WHITESPACE_MAP", "SECRET"].map(count);
        assert_eq!(found, [2, 0, 1], "{target}");
    }
}

#[test]
fn the_code_generator_is_set_for_size_unless_the_user_sets_it() {
    let project = project("settings", THUMB1, include_str!("switches.rs"));
    assert!(saving(&project, "code-settings", "--no-sharing") > 0);
    let flags = board::RUSTFLAGS.replace(']', ", '-Cllvm-args=-min-jump-table-entries=3']");
    project.write(".cargo/config.toml", &board::config(THUMB1, "", &flags));
    assert_eq!(saving(&project, "code-settings", "--no-sharing"), 0);
}

#[test]
fn the_smallest_variant_of_a_function_is_kept() {
    let project = project("variants", THUMB1, include_str!("switches.rs"));
    assert!(saving(&project, "variants", "--no-sharing --set variants=true") > 0);
}

#[test]
fn instances_of_a_future_are_shared_whole_but_not_out_of_placed_code() {
    let cases = include_str!("instances.rs");
    let project = project("instances", board::TARGET, cases);
    let saved = saving(&project, "instances", "");
    assert!(saved > 200, "{saved}");

    let built = std::fs::read(project.outline("build --save-link links").executable()).unwrap();
    project.outline("replay links -o again").succeeds();
    assert!(std::fs::read(project.root.join("again")).unwrap() == built);

    let placed = "#[inline(never)] #[unsafe(link_section = \".text.placed\")] fn drive";
    project.write("src/cases.rs", &cases.replace("fn drive", placed));
    assert_eq!(saving(&project, "instances", ""), 0);
}

#[test]
fn instances_are_inlined_after_all_if_the_link_needs_that() {
    let project = project("proof", board::TARGET, include_str!("proof.rs"));
    let expected = project.stock("run -q").succeeds().stdout;
    let run = project.outline("run -v").succeeds();
    assert_eq!(run.says("Outlined").stdout, expected);
    assert_eq!(
        run.stderr.matches("image that was rejected").count(),
        1,
        "{run}"
    );
}
