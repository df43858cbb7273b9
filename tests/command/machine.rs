//! Shared machine code can be stepped through, and is the same with and without debug info.

use object::{Object, ObjectSection};

use crate::board;
use crate::support::Project;

const PROGRAM: &str = r#"use std::hint::black_box;
#[inline(never)]
fn work() -> String {
    let mut words: Vec<String> = black_box("b a").split(' ').map(str::to_uppercase).collect();
    words.sort();
    format!("{words:?}")
}
fn main() {
    println!("{}", work());
}
"#;

/// Prints the innermost frame at each instruction, and whether the backtrace gets to `main`.
const STEPS: &str = "break app::work
run
set print frame-arguments none
set $step = 0
while $step < 600
  stepi
  info symbol $pc
  print $_any_caller_is(\"app::main\", 60)
  set $step = $step + 1
end
";

#[test]
fn every_instruction_unwinds_and_debug_info_leaves_the_code_alone() {
    let project = Project::new("machine")
        .manifest("debug = 1")
        .file("src/main.rs", PROGRAM)
        .file("steps.gdb", &format!("set language c\n{STEPS}"));
    let build = |strip: &str| {
        let build = project
            .outline("build --preset fast --set sharing=true --set rounds=0")
            .share_everything();
        build.env("CARGO_PROFILE_RELEASE_STRIP", strip).executable()
    };
    let code_size = |program: &std::path::Path| {
        let bytes = std::fs::read(program).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        file.section_by_name(".text").unwrap().size()
    };
    let stripped = code_size(&build("debuginfo"));
    let program = build("none");
    assert_eq!(code_size(&program), stripped);

    let gdb = project.call("gdb").words("-batch -nx -x steps.gdb");
    let session = gdb.without_env("DEBUGINFOD_URLS").arg(&program).succeeds();
    for kind in ["saves", "code", "tail"] {
        session.prints(&format!("__outlined_{kind}_"));
    }
    let unwound = session.stdout.lines().filter(|line| line.starts_with('$'));
    assert_eq!(
        unwound.filter(|line| line.ends_with("= 1")).count(),
        600,
        "{session}"
    );
}

#[test]
fn every_risc_v_instruction_unwinds() {
    // Enough functions with calls for the shared routines that save registers.
    let chain = |n: usize| {
        let next = if n < 30 {
            format!("link{}(black_box(x ^ {n}))", n + 1)
        } else {
            "x".to_owned()
        };
        format!("#[inline(never)] fn link{n}(x: u32) -> u32 {{ black_box({next}) / (x | {n}) }}\n")
    };
    let program = include_str!("board/firmware.rs")
        .replace(
            "    let flagged",
            "    black_box(link1(black_box(7)));\n    let flagged",
        )
        .replace(
            "app::digests(black_box(b\"the same code, three times\"))",
            "app::digests(black_box(b\"a\"))",
        );
    let connect = "target remote | qemu-system-riscv32 -machine virt -bios none -display none \
                   -monitor none -serial none -gdb stdio -S -kernel program";
    let steps = STEPS
        .replace("app::work\nrun", "app::report\ncontinue")
        .replace("app::main", "app::start");
    let project = board::firmware_for("machine-riscv", "riscv32imac-unknown-none-elf")
        .manifest("debug = 1")
        .file(
            "src/main.rs",
            &(program + &(1..=30).map(chain).collect::<String>()),
        )
        .file(
            "steps.gdb",
            &format!("{connect}\nset language c\n{steps}kill\n"),
        );
    let build = project.outline("build --preset fast --set sharing=true --set rounds=0");
    std::fs::copy(
        build.share_everything().executable(),
        project.root.join("program"),
    )
    .unwrap();

    let gdb = project
        .call("gdb-multiarch")
        .words("-batch -nx -x steps.gdb program");
    // QEMU may be gone before it has answered `kill`, which gdb counts as an error.
    let session = gdb.without_env("DEBUGINFOD_URLS").run();
    for name in ["__outlined_code_", "__riscv_save_", "__riscv_restore_"] {
        session.prints(name);
    }
    let unwound = session.stdout.lines().filter(|line| line.starts_with('$'));
    assert_eq!(
        unwound.filter(|line| line.ends_with("= 1")).count(),
        600,
        "{session}"
    );
}
