//! What cannot be built gets a message, and what cannot be outlined is built without outlining.

use std::fs;

use crate::board;
use crate::support::Project;

fn program(name: &str) -> Project {
    Project::new(name).file("src/main.rs", "fn main() {}")
}

fn library(name: &str, crate_types: &str) -> Project {
    Project::new(name)
        .manifest(&format!("[lib]\ncrate-type = [{crate_types}]"))
        .file("src/lib.rs", "pub fn f() {}")
}

#[test]
fn a_mac_s_own_program_is_built_as_stock_with_the_reason_and_needs_no_llvm() {
    // A target needs no libraries of its own for a program without `core`.
    let source = "#![feature(no_core)] #![no_core] #![no_main]";
    let project = Project::new("target").file("src/main.rs", source);
    let linker = project.script(
        "cc",
        r#"until [ "$1" = -o ]; do shift; done; echo stock >"$2""#,
    );
    let build = || {
        let call = project.outline("build --target x86_64-apple-darwin --set llvm=absent");
        call.env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_TARGET_X86_64_APPLE_DARWIN_LINKER", &linker)
    };
    assert_eq!(fs::read(build().executable()).unwrap(), b"stock\n");
    let fresh = build().succeeds();
    fresh.says(
        "`app` is built without outlining: the target `x86_64-apple-darwin` uses the Mach-O format",
    );
    fresh.says("Stock target/outline/x86_64-apple-darwin/release/app: ");
}

#[test]
fn a_table_for_a_misspelt_target_is_an_error() {
    let project = program("table").file("outline.toml", "[target.thumbv7m-none-eabih]");
    project
        .outline("build")
        .fails_with("`[target.thumbv7m-none-eabih]` in outline.toml names no target");
}

#[test]
fn a_missing_llvm_is_reported_before_anything_compiles() {
    let project = program("llvm").file("outline.toml", "llvm = 'absent/libLLVM.so'");
    let run = project.outline("build").fails_with("absent/libLLVM.so");
    run.never_says("Compiling");
}

#[test]
fn a_misspelt_key_is_an_error_with_its_line() {
    let project = program("key").file("outline.toml", "rounds = 2\nshareing = false");
    let run = project
        .outline("build")
        .fails_with("unknown field `shareing`");
    run.says("outline.toml").says("line 2");
    project.write("outline.toml", "");
    project
        .outline("build --set rounds=x")
        .fails_with("`rounds=x`");
}

#[test]
fn a_broken_manifest_gets_cargos_own_message() {
    let project = program("manifest").manifest("lto = ");
    project.outline("build").fails_with("Cargo.toml:8");
}

#[test]
fn a_dylib_is_built_as_stock_with_a_note() {
    let project = library("dylib", "'dylib', 'rlib'");
    let run = project
        .outline("build")
        .env("RUSTFLAGS", "-Cprefer-dynamic")
        .succeeds();
    run.says("`app` is built without outlining: a `dylib` is not supported")
        .says("libapp.so: ");
}

#[test]
fn a_dependency_may_offer_a_staticlib_beside_its_rlib() {
    let both =
        "[package]\nname = 'both'\nedition = '2024'\n[lib]\ncrate-type = ['rlib', 'staticlib']";
    let project = Project::new("both")
        .manifest("[dependencies]\nboth = { path = 'both' }")
        .file("both/Cargo.toml", both)
        .file("both/src/lib.rs", "pub fn greet() { println!(\"hello\") }")
        .file("src/main.rs", "fn main() { both::greet() }");
    project
        .outline("run --preset fast --no-sharing")
        .succeeds()
        .prints("hello");
    let selected = project.outline("build -p both --preset fast --no-sharing");
    selected
        .succeeds()
        .says("libboth.a: ")
        .never_says("warning");
}

#[test]
fn a_build_that_links_nothing_says_so_every_time() {
    let project = library("rlib", "'rlib'");
    for _ in 0..2 {
        project.outline("build").succeeds().says("links no program");
    }
}

#[test]
fn wrap_reaches_the_calls_that_it_does_in_the_stock_build() {
    let cases = r#"unsafe extern "C" { safe fn answer() -> u32; safe fn __real_answer() -> u32; }
        #[unsafe(no_mangle)] extern "C" fn __wrap_answer() -> u32 { __real_answer() + 100 }
        pub fn run() {
            core::hint::black_box(app::scale as extern "C" fn(_, _) -> _);
            _ = core::fmt::Write::write_fmt(&mut crate::Console, format_args!("{}", answer()));
        }"#;
    let answer = "#[unsafe(no_mangle)] extern \"C\" fn answer() -> u32 { 42 }";
    let flags = board::RUSTFLAGS.replace(']', ", '-Clink-arg=--wrap=answer']");
    for (lto, printed, said) in [
        ("false", "142", "Outlined"),
        ("'fat'", "42", "`--wrap` redirects"),
    ] {
        let project = board::running("wrapped", board::TARGET, cases)
            .manifest(&format!("lto = {lto}"))
            .file(
                ".cargo/config.toml",
                &board::config(board::TARGET, "", &flags),
            );
        project.write("src/lib.rs", &(project.read("src/lib.rs") + answer));
        assert_eq!(project.stock("run").succeeds().stdout, printed);
        assert_eq!(project.outline("run").succeeds().says(said).stdout, printed);
    }
}
