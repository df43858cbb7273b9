//! A panic reports the same place whether its location is a constant or a number.

use std::fmt::Write;

use crate::board;
use crate::support::{Project, loaded_bytes};

const CASES: usize = 48;

/// `fail(case)` panics at a place of its own: directly, through `#[track_caller]` functions, where
/// the program reads the location too, and at a line and a column that are too large to pack.
fn cases() -> String {
    let mut arms = String::new();
    for case in 0..CASES {
        let kinds = [
            "_ = black_box([0u8; 3][black_box(7)])",
            "black_box(None::<()>).unwrap()",
            "outer(black_box(true))",
            "_ = black_box(&black_box(\"é\")[1..])",
            "_ = black_box(1 / black_box(0))",
            "keeps(black_box(true))",
        ];
        let lines = "\n".repeat(if case == CASES - 2 { 17_000 } else { 9 * case });
        let indent = " ".repeat(case * 3);
        _ = writeln!(
            arms,
            "{lines}{indent}{case} => {},",
            kinds[case % kinds.len()]
        );
    }
    format!(
        "use core::hint::black_box;
         #[track_caller] #[inline(never)] fn outer(fails: bool) {{ inner(black_box(fails)) }}
         #[track_caller] #[inline(never)] fn inner(fails: bool) {{ assert!(!fails) }}
         #[track_caller] #[inline(never)] fn keeps(fails: bool) {{
             assert!(black_box(core::panic::Location::caller()).line() > 1);
             inner(fails)
         }}
         #[inline(never)] pub fn fail(case: usize) {{ match case {{ {arms} _ => {{}} }} }}"
    )
}

/// Builds with and without packing, which must save about three words for most cases.
fn assert_packing_saves(project: &Project, word: u64) {
    let size = |packs: bool| {
        let line = format!("build --preset fast --set pack-locations={packs}");
        loaded_bytes(&project.outline(&line).executable())
    };
    let (plain, packed) = (size(false), size(true));
    assert!(packed + 50 * word < plain, "{packed} against {plain}");
}

/// Each panic starts the next. `each` has the panic's `place`, and `last` runs after them all.
fn firmware(name: &str, target: &str, each: &str, last: &str) -> Project {
    let handler = format!(
        "mod cases;
         static mut NEXT: usize = 0;
         #[allow(dead_code)]
         static mut SEEN: [*const core::panic::Location; {CASES}] = [core::ptr::null(); {CASES}];
         #[panic_handler]
         fn panic(info: &core::panic::PanicInfo) -> ! {{
             let place = info.location().unwrap();
             unsafe {{
                 {each};
                 NEXT += 1;
                 cases::fail(NEXT);
                 {last}
             }}
             exit(0x20026)
         }}"
    );
    let (program, _) = include_str!("board/firmware.rs")
        .split_once("#[panic_handler]")
        .unwrap();
    let program = program.replace("    report();", "    cases::fail(black_box(0));") + &handler;
    board::firmware_for(name, target)
        .file("src/main.rs", &program)
        .file("src/cases.rs", &cases())
}

#[test]
fn firmware_panics_name_their_places() {
    for target in ["thumbv6m-none-eabi", "riscv32imac-unknown-none-elf"] {
        let each = "_ = writeln!(Console, \"{} {place}\", black_box(\"at\"))";
        let project = firmware(&format!("locations-{target}"), target, each, "");
        assert_packing_saves(&project, 4);
        let expected = project.stock("run -q").succeeds().stdout;
        assert_eq!(expected.lines().count(), CASES, "{expected}");
        assert_eq!(project.outline("run -q").succeeds().stdout, expected);
    }
}

#[test]
fn a_location_that_the_handler_keeps_stays_in_flash() {
    let each = "SEEN[NEXT] = (place as *const core::panic::Location).cast()";
    let last = "for place in SEEN { _ = writeln!(Console, \"{}\", place.addr() < 0x2000_0000); }";
    let project = firmware("locations-kept", board::TARGET, each, last);
    let run = project.outline("run -q --preset fast").succeeds();
    assert_eq!(run.stdout, "true\n".repeat(CASES));
}

#[test]
fn hosted_panics_name_their_places() {
    let main = "mod cases; fn main() { cases::fail(std::env::args().count() - 1) }";
    let project = Project::new("locations-hosted")
        // Without LTO a crate of `std` stays native, and calls the functions that take locations.
        .manifest("panic = 'abort'\nlto = 'fat'")
        .file("src/main.rs", main)
        .file("src/cases.rs", &cases());
    assert_packing_saves(&project, 8);
    let stock = project.stock("build").executable();
    let ours = project.outline("build --preset fast").executable();
    for case in 0..CASES {
        let [expected, actual] = [&stock, &ours].map(|program| {
            let run = project.call(program).words(&"a ".repeat(case)).run();
            let (_, report) = run.stderr.split_once("panicked at src/cases.rs").unwrap();
            (report.to_owned(), run.status)
        });
        assert_eq!(actual, expected);
    }
}
