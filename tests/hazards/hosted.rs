//! The cases of `tests/programs/hosted`, with everything legal shared.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use object::{Object, ObjectSymbol};

use crate::support::{Call, Project, Run};

const FOLDER: &str = "tests/programs/hosted";

fn project() -> Project {
    Project::at(FOLDER)
}

/// The stock and the outlined program, for size and with rustc's linker.
static BUILDS: LazyLock<[PathBuf; 2]> = LazyLock::new(|| build(&project(), "default-linker", "z"));

const EXPECTED: &str = include_str!("../programs/hosted/expected.txt");

fn build(project: &Project, program: &str, level: &str) -> [PathBuf; 2] {
    let line = format!("build --locked --bin {program}");
    let at_level = |call: Call| call.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", level);
    [
        at_level(project.stock(&line)).executable(),
        at_level(project.outline(&line)).shared_executable(),
    ]
}

/// Every build, stock or outlined, must print the case's line of `expected.txt`.
fn check(case: &str, programs: &[PathBuf; 2]) {
    let mut lines = EXPECTED.split_inclusive('\n');
    let expected = lines.find(|line| line.starts_with(&format!("{case}: ")));
    for program in programs {
        let run = project().call(program).arg(case).succeeds();
        assert_eq!(Some(&*run.stdout), expected, "{}", program.display());
    }
}

macro_rules! cases {
    ($($test:ident: $case:literal,)*) => {
        const CASES: &[&str] = &[$($case),*];
        $(
            #[test]
            fn $test() {
                check($case, &BUILDS);
            }
        )*
    };
}

cases! {
    a_twin_gains_no_stronger_flags: "flags",
    constants_that_are_not_operands_count: "constants",
    phis_loops_and_endless_regions_hold: "boundaries",
    target_features_stay_with_their_function: "target-features",
    addresses_keep_their_identity: "identity",
    longjmp_passes_through_shared_code: "long-jumps",
    variadic_arguments_arrive: "variadics",
    unwinding_drops_in_order: "unwinding",
    a_backtrace_names_the_right_twin: "backtrace",
    thread_locals_stay_apart: "thread-locals",
    inventory_linkme_and_ctor_lose_nothing: "registration",
    c_calls_rust: "c-calls-rust",
    weak_symbols_resolve_as_before: "weak",
    export_defsym_and_wrap_take_effect: "command-line",
    builtins_can_be_replaced_or_refused: "builtins",
    the_global_allocator_serves_native_code_too: "allocator",
    one_crates_assembly_cannot_upset_anothers: "separate-assembly",
    assembly_shares_macros_and_labels_with_its_module: "entangled-assembly",
    naked_functions_reach_their_targets: "naked",
}

/// A panic's place and message, without the number of its thread.
fn panic_report(run: &Run) -> String {
    run.says(":\non purpose");
    run.stderr.split_once("panicked at ").unwrap().1.to_owned()
}

fn check_uncaught_panic(programs: &[PathBuf; 2]) {
    let [stock, outlined] = programs.each_ref().map(|program| {
        let run = project().call(program).arg("uncaught").run();
        assert_eq!((&*run.stdout, run.status.code()), ("unwound\n", Some(101)));
        panic_report(run.says("src/frames.rs:"))
    });
    assert_eq!(outlined, stock);
}

#[test]
fn an_uncaught_panic_unwinds_and_names_its_place() {
    check_uncaught_panic(&BUILDS);
}

fn is_by_lld(program: &PathBuf) -> bool {
    let bytes = fs::read(program).unwrap();
    bytes.windows(11).any(|text| text == b"Linker: LLD")
}

#[test]
fn the_linker_is_the_one_that_the_project_chose() {
    assert!(BUILDS.iter().all(is_by_lld));
}

#[test]
#[ignore = "one more link of `std`"]
fn all_holds_for_speed_and_with_gnu_ld() {
    let programs = build(
        &Project::built_in(FOLDER, "hosted-for-speed"),
        "gnu-ld",
        "3",
    );
    CASES.iter().for_each(|case| check(case, &programs));
    check_uncaught_panic(&programs);
    assert!(!programs.iter().any(is_by_lld));
}

#[test]
fn a_cdylib_has_the_same_exports_and_versions_and_aborts_as_its_profile_says() {
    let project = project();
    let line = "build --locked -p plugin --message-format=json-render-diagnostics";
    let build = |call: Call| call.env("CARGO_PROFILE_RELEASE_PANIC", "abort").succeeds();
    let stock = build(project.stock(line));
    let outlined = build(project.outline(line).share_everything());
    let [stock, outlined] = [&stock, outlined.shares()].map(|run| {
        let messages = run.messages();
        let mut files = messages
            .iter()
            .filter_map(|message| message["filenames"][0].as_str());
        let library = PathBuf::from(files.next_back().unwrap());
        let host = library.with_file_name("host");
        project
            .call("cc")
            .arg("plugin/host.c")
            .arg(&library)
            .arg("-o")
            .arg(&host)
            .succeeds();
        assert_eq!(project.call(&host).succeeds().stdout, "21 42 3\n");
        let abort = project.call(&host).arg("panic").run();
        assert_eq!(
            (&*abort.stdout, abort.status.signal()),
            ("", Some(libc::SIGABRT))
        );
        (exports(&library), panic_report(&abort))
    });
    assert_eq!(outlined, stock);
    assert!(stock.0.contains("plugin_third"), "{stock:?}");
}

fn exports(library: &Path) -> BTreeSet<String> {
    let bytes = fs::read(library).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let defined = file
        .dynamic_symbols()
        .filter(|symbol| !symbol.is_undefined());
    defined
        .map(|symbol| symbol.name().unwrap().to_owned())
        .collect()
}
