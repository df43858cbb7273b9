//! What is rebuilt, and when.

use std::fs;

use crate::board;
use crate::support::{self, Call};

/// The kinds of the crates that a build compiled.
fn rebuilt(build: Call) -> Vec<String> {
    build.arg("--message-format=json").succeeds().rebuilt()
}

const NOTHING: [&str; 0] = [];

#[test]
fn a_changed_option_relinks_and_rebuilds_nothing_else() {
    let project = board::firmware("options");
    let build = || project.outline("build");
    assert_eq!(rebuilt(build()), ["lib", "bin"]);
    assert_eq!(rebuilt(build()), NOTHING);
    assert_eq!(rebuilt(build().arg("--no-sharing")), ["bin"]);

    // The same options are the same build, wherever they come from.
    assert_eq!(
        rebuilt(build().env("CARGO_OUTLINE_SHARING", "false")),
        NOTHING
    );
    project.write("outline.toml", "sharing = false");
    assert_eq!(rebuilt(build()), NOTHING);

    let over_file = || build().env("CARGO_OUTLINE_SHARING", "true");
    assert_eq!(rebuilt(over_file().words("--set sharing=false")), NOTHING);
    assert_eq!(rebuilt(over_file()), ["bin"]);
}

#[test]
fn another_build_of_the_tool_relinks() {
    let project = board::firmware("tool");
    project.outline("build").succeeds();
    // By a child process: a file that a thread here holds open for writing cannot be run.
    project
        .call("cp")
        .arg(support::tool())
        .arg("new tool")
        .succeeds();
    let new_tool = project.call(project.root.join("new tool"));
    assert_eq!(rebuilt(new_tool.words("outline build")), ["bin"]);
}

#[test]
fn the_stock_builds_cache_is_not_disturbed() {
    let project = board::firmware("stock");
    let stock = project.stock("build").executable();
    let before = fs::read(&stock).unwrap();
    assert_eq!(rebuilt(project.outline("build")), ["lib", "bin"]);
    assert_eq!(rebuilt(project.stock("build")), NOTHING);
    assert_eq!(rebuilt(project.outline("build")), NOTHING);
    assert!(fs::read(&stock).unwrap() == before);
}
