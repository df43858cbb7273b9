//! A program that is generated in pieces runs, and keeps the lines of all its functions.

use object::{Object, ObjectSymbol};

use crate::board;
use crate::support::image;

/// Two sections have functions at both ends of the program, and so in both pieces.
fn cases() -> String {
    let function = |(name, section): (&str, &str)| {
        format!(
            "#[unsafe(no_mangle)] #[inline(never)] #[unsafe(link_section = \"{section}\")]
            extern \"C\" fn {name}(x: u32) -> u32 {{ black_box(x).rotate_left({}) + black_box(1) }}\n",
            name.len()
        )
    };
    let run = r#"use core::{fmt::Write, hint::black_box};
        unsafe extern "C" { static _stack_start: u8; static _room: u8; }
        core::arch::global_asm!(".globl _room", "_room = 64");
        #[unsafe(no_mangle)] #[inline(never)]
        fn b_far() -> *const u8 { (&raw const _stack_start).wrapping_add(&raw const _room as usize) }
        #[unsafe(no_mangle)] #[inline(never)]
        pub fn run() {
            let sum = a_fast(1) + a_text_(2) + y_faster(3) + z_fastest(4) + z_text_too(5);
            writeln!(crate::Console, "{sum} {:?} {:?}", b_far(), app::digests(black_box(b"x"))).unwrap();
        }
        "#;
    run.to_owned() + &PLACED.map(function).concat()
}

const PLACED: [(&str, &str); 5] = [
    ("a_fast", ".text.fast"),
    ("a_text_", ".text"),
    ("y_faster", ".text.fast"),
    ("z_fastest", ".text.fast"),
    ("z_text_too", ".text"),
];

#[test]
fn functions_that_share_a_section_have_their_lines_in_each_version_of_dwarf() {
    for (version, target) in [(4, board::TARGET), (5, "riscv32imac-unknown-none-elf")] {
        let project = board::running("pieces", target, &cases()).manifest("debug = 2");
        let flags = format!("-Clink-arg=-Tlink.x -Cdwarf-version={version}");
        let stock = project.stock("run").env("RUSTFLAGS", &flags).succeeds();
        let outline = |command| project.outline(command).env("RUSTFLAGS", &flags);
        let run = outline("run -v").share_everything().succeeds();
        run.prints(&stock.stdout);
        assert!(
            !run.stderr.contains("in parallel partitions"),
            "{}",
            run.stderr
        );

        let program = outline("build").shared_executable();
        for (name, _) in PLACED {
            let address = image::inspect(&program, |file| {
                file.symbol_by_name(name).unwrap().address()
            });
            let question = format!("info line *{}", (address & !1) + 2);
            let gdb = project
                .call("gdb-multiarch")
                .words("-batch -ex")
                .arg(question);
            gdb.arg(&program).succeeds().prints("Line ").prints(name);
        }
    }
}
