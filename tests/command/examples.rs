//! The examples behave as their stock builds, are smaller, and come out the same every time.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::board;
use crate::support::{Call, Project, loaded_bytes};

/// Links with this many threads, and asserts that the program is smaller than stock and does the same.
fn link_and_compare(project: &Project, args: &str, threads: &str) -> PathBuf {
    let stock = project.stock("build").words(args).executable();
    let expected = project.stock("run").words(args).succeeds();

    let build = project.outline("build").words(args);
    let build = build.arg("--message-format=json-render-diagnostics");
    let run = build.env("RAYON_NUM_THREADS", threads).succeeds();
    let outlined = run.shares().never_says("warning").executable();
    assert!(loaded_bytes(&outlined) < loaded_bytes(&stock));
    let actual = project.outline("run").words(args).succeeds();
    assert_eq!(actual.stdout, expected.stdout);
    outlined
}

fn assert_reproducible(project: &Project, args: &str) {
    let link = |threads: &str| {
        let outlined = link_and_compare(project, args, threads);
        let bytes = fs::read(&outlined).unwrap();
        remove_with_its_original(&outlined);
        bytes
    };
    let first = link("2");
    assert!(link("8") == first, "eight threads gave other bytes");
    assert!(link("1") == first, "one thread gave other bytes");
}

/// Makes the next build link again: the program is a hard link to the file that cargo watches.
fn remove_with_its_original(program: &Path) {
    let inode = |path: &Path| fs::metadata(path).unwrap().ino();
    let files = fs::read_dir(program.with_file_name("deps")).unwrap();
    let mut paths = files.map(|file| file.unwrap().path());
    let original = paths.find(|path| inode(path) == inode(program)).unwrap();
    fs::remove_file(original).unwrap();
    fs::remove_file(program).unwrap();
}

#[test]
#[ignore = "links `std` with the default preset"]
fn hosted() {
    link_and_compare(&Project::at("examples/hosted"), "--locked", "2");
}

#[test]
#[ignore = "slow: links `std` three times; the next test has a program without it"]
fn hosted_with_any_number_of_threads() {
    let project = Project::built_in("examples/hosted", "reproducible-hosted");
    assert_reproducible(&project, "--locked");
}

#[test]
fn hosted_without_std_with_any_number_of_threads() {
    let project = Project::built_in("tests/programs/no-std-host", "reproducible-no-std");
    assert_reproducible(&project, "--locked");
}

#[test]
fn small_firmware_with_any_number_of_threads() {
    assert_reproducible(&board::firmware("reproducible"), "");
}

#[test]
fn firmware_that_overflows_its_flash_in_a_stock_build_fits() {
    let (project, args) = (Project::at("examples/firmware"), "--locked --bin display");
    // The other tests of this example have debug info, so they need the same dependencies.
    let usual = |call: Call| call.words(args).env("CARGO_PROFILE_RELEASE_DEBUG", "2");
    let small = |call: Call| usual(call).words("--features small-flash");
    small(project.stock("build")).fails_with("will not fit in region 'FLASH'");
    let expected = usual(project.stock("run")).succeeds();
    let actual = small(project.outline("run")).succeeds();
    assert_eq!(
        actual.shares().never_says("warning").stdout,
        expected.stdout
    );
}
