//! An outlined program can be debugged, and its debug info names the code that really runs.

mod addresses;
mod coverage;
mod hosted;
mod pieces;

use std::net::TcpListener;
use std::path::Path;

use crate::board;
use crate::support::{Call, Project, Run};

const LIBRARY: &str = include_str!("../board/traced.rs");

fn traced(name: &str, target: &str) -> Project {
    let project = board::firmware_for(name, target).manifest("debug = 2");
    project.file("src/lib.rs", LIBRARY)
}

/// The number of the library's first line that has this text.
fn line_of(text: &str) -> usize {
    LIBRARY
        .lines()
        .position(|line| line.contains(text))
        .unwrap()
        + 1
}

fn gdb(project: &Project, debugger: &str, script: &str) -> Call {
    let call = project.call(debugger).without_env("DEBUGINFOD_URLS");
    call.words("-batch -nx -x")
        .arg(project.write("script.gdb", script))
}

/// Runs a script against QEMU's stub, with the board stopped at its first instruction.
fn on_board(project: &Project, target: &str, program: &Path, script: &str) -> Run {
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let line = format!(
        "60 {} -display none -monitor none -serial none -S -gdb tcp:{address}",
        board::qemu(target)
    );
    let qemu = project
        .call("timeout")
        .words(&line)
        .arg("-kernel")
        .arg(program)
        .spawn();
    let script = format!("target remote {address}\n{script}\ndisconnect");
    let session = gdb(project, "gdb-multiarch", &script).arg(program).run();
    project.call("kill").arg(qemu.id().to_string()).run();
    Run::of(qemu);
    assert!(session.status.success(), "{session}");
    session
}

/// Stops in the second call of a generic function, steps, and looks around. `start` runs the program.
fn tour(start: &str) -> String {
    let line = line_of("let turned");
    format!("break lib.rs:{line}\nignore 1 1\n{start}\nbacktrace\nnext\nprint turned\n")
}

#[track_caller]
fn assert_tour(session: &Run) {
    let mixed = ((25 ^ 0x2222) + 1u32).wrapping_mul(0x0100_0193);
    session
        .prints("app.digest.shared.")
        .prints("app::digest<8738> (")
        .prints(&format!("src/lib.rs:{}\n", line_of("let two")))
        .prints(&format!("$1 = {}\n", mixed.rotate_left(13) + 1));
    assert!(!session.stdout.contains("digest<4369>"), "{session}");
}

/// Merges `digest`, and takes nothing further apart.
const TWINS: &str = "--set techniques.regions=false --set techniques.alignment=false";

#[test]
fn gdb_breaks_steps_and_prints_in_a_merged_function_on_a_board() {
    let project = traced("gdb-board", board::TARGET);
    let program = project.outline("build").words(TWINS).shared_executable();
    assert_tour(&on_board(
        &project,
        board::TARGET,
        &program,
        &tour("continue"),
    ));
}

#[test]
fn debug_info_changes_no_byte_of_flash() {
    for target in ["thumbv6m-none-eabi", "riscv32imac-unknown-none-elf"] {
        let project = traced("same-code", target);
        // Another profile would give the symbols other hashes.
        let flash = |strip: &str| {
            let flags = format!("-Clink-arg=-Tlink.x -Cstrip={strip}");
            let build = project.outline("build").env("RUSTFLAGS", flags);
            crate::support::image::inspect(&build.shared_executable(), |file| {
                use object::{Object, ObjectSection};
                let has_map = file.section_by_name(".debug_outline").is_some();
                assert_eq!(has_map, strip == "none");
                file.section_by_name(".text")
                    .unwrap()
                    .data()
                    .unwrap()
                    .to_vec()
            })
        };
        assert!(flash("none") == flash("debuginfo"), "{target}");
    }
}
