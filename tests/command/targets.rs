//! Each supported kind of target behaves as its stock build.

use crate::board::{self, GREETING};
use crate::support::Project;

fn check_firmware(target: &str) {
    board::firmware_for(target, target)
        .runs_as_stock("")
        .prints(GREETING);
}

#[test]
fn thumbv6m() {
    check_firmware("thumbv6m-none-eabi");
}

#[test]
fn thumbv7m() {
    check_firmware("thumbv7m-none-eabi");
}

#[test]
fn thumbv7em_with_hard_float() {
    check_firmware("thumbv7em-none-eabihf");
}

#[test]
fn riscv32imac() {
    check_firmware("riscv32imac-unknown-none-elf");
}

#[test]
#[ignore = "slow: shares all of `std` twice; `tests/hazards/hosted.rs` has both kinds of panic"]
fn the_host_unwinds_or_aborts_as_the_profile_says() {
    let program = r#"
        struct Guard;
        impl Drop for Guard {
            fn drop(&mut self) { println!("unwound") }
        }
        fn main() {
            let _guard = Guard;
            panic!("on purpose")
        }"#;
    for (strategy, output) in [("unwind", "unwound\n"), ("abort", "")] {
        let project = Project::new(strategy)
            .manifest(&format!("panic = '{strategy}'"))
            .file("src/main.rs", program);
        let run = project.runs_as_stock("");
        run.says("src/main.rs:8:13:\non purpose");
        assert_eq!(run.stdout, output);
    }
}

#[test]
fn a_cdylib_is_linked_and_summed_up() {
    let project = Project::new("cdylib")
        .manifest("[lib]\ncrate-type = ['cdylib', 'rlib']")
        .file(
            "src/lib.rs",
            "#[unsafe(no_mangle)] extern \"C\" fn answer() -> i32 { 42 }",
        );
    let run = project
        .outline("build --preset fast --no-sharing")
        .succeeds();
    let summary = run.stderr.split_once("Outlined ").unwrap().1;
    let library = summary.split_once(':').unwrap().0;
    let script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).answer())";
    project
        .call("python3")
        .arg("-c")
        .arg(script)
        .arg(library)
        .succeeds()
        .prints("42");
}
