//! What cannot be built gets a message, and what cannot be outlined is built as stock.

use std::fs;

use crate::support::{Call, Project};

fn program(name: &str) -> Project {
    Project::new(name).file("src/main.rs", "fn main() {}")
}

fn library(name: &str, crate_types: &str) -> Project {
    Project::new(name)
        .manifest(&format!("[lib]\ncrate-type = [{crate_types}]"))
        .file("src/lib.rs", "pub fn f() {}")
}

#[test]
fn an_unsupported_target_is_built_as_stock_with_a_note() {
    // A target needs no libraries of its own for a program without `core`.
    let source = "#![feature(no_core)] #![no_core] #![no_main]";
    let project = Project::new("target").file("src/main.rs", source);
    let build = |call: Call| {
        call.words("--target armv7a-none-eabi")
            .env("RUSTC_BOOTSTRAP", "1")
    };
    let stock = fs::read(build(project.stock("build")).executable()).unwrap();
    assert!(fs::read(build(project.outline("build")).executable()).unwrap() == stock);
    let fresh = build(project.outline("build")).succeeds();
    fresh.says("`app` is built as stock: the target `armv7a-none-eabi` is not supported");
    fresh.says("Stock target/outline/armv7a-none-eabi/release/app: ");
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
    run.says("`app` is built as stock: a `dylib` is not supported")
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
