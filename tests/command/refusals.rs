//! What cannot be built gets a message, and no artifact.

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
fn an_unsupported_target_is_refused_before_anything_compiles() {
    for target in ["x86_64-pc-windows-msvc", "thumbv4t-none-eabi"] {
        let build = program("target").outline("build --target").arg(target);
        let run = build.fails_with(&format!("the target `{target}` is not supported"));
        run.never_says("Compiling");
    }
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
fn a_library_that_would_hold_bitcode_is_refused() {
    let project = library("dylib", "'dylib', 'rlib'");
    let message = "`app` is a `dylib`, which cargo outline does not support";
    project.outline("build").fails_with(message);
    let found = project.call("find").words("target -name libapp.so");
    assert_eq!(found.succeeds().stdout, "");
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
        project.outline("build").fails_with("links no program");
    }
}
