//! Excluded functions have the instructions of the build without sharing.

use std::path::{Path, PathBuf};

use crate::board;
use crate::support::Project;

/// The instructions of the functions whose symbol has `name`, without addresses.
fn instructions(project: &Project, program: &Path, name: &str) -> Vec<String> {
    let dump = project
        .call("arm-none-eabi-objdump")
        .words("-d --no-addresses --no-show-raw-insn");
    let dump = dump.arg(program).succeeds().stdout;
    let functions = dump
        .split("\n\n")
        .filter(|it| it.lines().next().unwrap_or("").contains(name));
    let functions = functions.filter(|it| !it.lines().next().unwrap_or("").contains(".shared."));
    // A literal may be an address.
    let lines = functions
        .flat_map(str::lines)
        .filter(|line| !line.contains(".word"));
    let lines: Vec<_> = lines
        .map(|line| line.split('@').next().unwrap().to_owned())
        .collect();
    assert!(lines.len() > 1, "no function is named `{name}`");
    lines
}

#[test]
fn each_key_keeps_its_functions_and_no_others() {
    let project = board::firmware("exclude").file("src/lib.rs", include_str!("board/traced.rs"));
    let cases: [(&str, &[&str], &[&str]); 5] = [
        ("", &[], &["5first", "6second", "6digest", "4note"]),
        (
            "functions = ['app::fir*', 'app::digest']",
            &["5first", "6digest"],
            &["6second", "4note"],
        ),
        (
            "functions = ['app::first']\ncallees = true",
            &["5first", "4note"],
            &["6second"],
        ),
        ("sections = ['.text.*second*']", &["6second"], &["5first"]),
        (
            "crates = ['app']",
            &["5first", "6second", "6digest", "4note"],
            &["4core3fmt"],
        ),
    ];
    for (keys, kept, changed) in cases {
        project.write("outline.toml", &format!("[exclude]\n{keys}"));
        let look = |program: &Path| -> Vec<_> {
            (kept.iter().chain(changed))
                .map(|name| instructions(&project, program, name))
                .collect()
        };
        let unshared = look(&project.outline("build --no-sharing").executable());
        let shared = look(&project.outline("build").shared_executable());
        for ((name, before), after) in kept.iter().chain(changed).zip(unshared).zip(shared) {
            assert_eq!(
                before == after,
                kept.contains(name),
                "{name} with {keys}\n{before:#?}\n{after:#?}"
            );
        }
    }
    project
        .outline("run")
        .share_everything()
        .succeeds()
        .prints(board::GREETING);
}

#[test]
fn a_crate_has_its_unmangled_functions_too() {
    let library =
        include_str!("board/traced.rs").replace("fn first", "#[unsafe(no_mangle)] fn first");
    let project = board::firmware("exclude-unmangled")
        .file("src/lib.rs", &library)
        .file("outline.toml", "exclude.crates = ['app']");
    let look = |program: PathBuf| instructions(&project, &program, "<first>");
    let unshared = look(project.outline("build --no-sharing").executable());
    assert_eq!(look(project.outline("build").shared_executable()), unshared);
}

#[test]
fn an_excluded_function_is_not_inlined_away_and_a_useless_entry_is_told() {
    let library = include_str!("board/library.rs")
        .replace("#[inline(never)]\n", "")
        .replace("pub fn digests", "#[inline(never)]\npub fn digests");
    let project = board::firmware("exclude-inlined")
        .file("src/lib.rs", &library)
        .file(
            "outline.toml",
            "exclude.functions = ['core::fmt::write', 'app::digets']",
        );
    let run = project
        .outline("build --message-format=json-render-diagnostics")
        .succeeds();
    run.says("`app::digets` in `exclude.functions` matches no function")
        .never_says("`core::fmt::write`");
    instructions(&project, &run.executable(), "3fmt5write");
}
