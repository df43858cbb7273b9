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
        let line = format!("build --preset fast --set sharing=true --set pack-locations={packs}");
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
    let run = project
        .outline("run -q --preset fast --set sharing=true")
        .succeeds();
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
    let ours = project
        .outline("build --preset fast --set sharing=true")
        .executable();
    for case in 0..CASES {
        let [expected, actual] = [&stock, &ours].map(|program| {
            let run = project.call(program).words(&"a ".repeat(case)).run();
            let (_, report) = run.stderr.split_once("panicked at src/cases.rs").unwrap();
            (report.to_owned(), run.status)
        });
        assert_eq!(actual, expected);
    }
}

const FOLDER: &str = "drivers/of/some/length";

/// It is formatted by a function with the name of the one for `&str`.
const END_OF_NAME: &str = "
    #[repr(transparent)] struct End(str);
    impl fmt::Display for End {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { f.pad(&self.0[self.0.len() - 5..]) }
    }
    let end = &*(place.file() as *const str as *const End);";

/// Panics in many files with much in common, and `each` has the panic's `place`.
fn in_many_files(name: &str, target: &str, each: &str) -> Project {
    let (mut project, mut cases) = (firmware(name, target, each, ""), String::new());
    for file in 0..CASES / 4 {
        let path = format!("{FOLDER}/{}{file}.rs", ["uart", "übung/timer"][file % 2]);
        let arms = (0..4).map(|it| format!("{it} => core::hint::black_box(None).unwrap(),\n"));
        let arms = String::from_iter(arms);
        let text = format!("pub fn fail(case: usize) {{ match case {{ {arms} _ => {{}} }} }}");
        project = project.file(&format!("src/{path}"), &text);
        _ = writeln!(cases, "#[path = \"{path}\"] mod file{file};");
    }
    let calls = (0..CASES / 4).map(|it| format!("file{it}::fail(case.wrapping_sub(4 * {it}));"));
    let calls = String::from_iter(calls);
    project.file(
        "src/cases.rs",
        &format!("{cases}pub fn fail(case: usize) {{ {calls} }}"),
    )
}

#[test]
fn the_names_of_files_are_listed_unless_the_handler_reads_them() {
    let print = |arguments: &str| format!("_ = writeln!(Console, {arguments})");
    for (index, (each, copies)) in [
        (print(r#""{info}""#), 1),
        (print(r#""{:>60} {}", place.file(), place.line()"#), 1),
        (print(r#""{}", place.line()"#), 0),
        (format!("{END_OF_NAME}{}", print(r#""{}", end"#)), 1),
        (print(r#""{}", &place.file()[1..]"#), CASES / 4),
        (
            print(r#""{} {}", place.file(), place.file().len()"#),
            CASES / 4,
        ),
        ("_ = Console.write_str(place.file())".to_owned(), CASES / 4),
    ]
    .into_iter()
    .enumerate()
    {
        let project = in_many_files(
            &format!("file-names-{index}"),
            board::ONE_OF_EACH[index % 3],
            &each,
        );
        let expected = project.stock("run -q").succeeds().stdout;
        assert!(expected.len() > CASES, "{expected}");
        let line = "--preset fast --no-sharing --set stack.limit=200";
        let run = project.outline("run -q").words(line).succeeds();
        assert_eq!(run.stdout, expected, "{each}");
        let program = std::fs::read(project.outline("build").words(line).executable()).unwrap();
        let found = program
            .windows(FOLDER.len())
            .filter(|it| *it == FOLDER.as_bytes());
        assert_eq!(found.count(), copies, "{each}");
    }
}

#[test]
fn a_name_that_the_stack_has_no_room_for_costs_only_the_list() {
    let each = "_ = writeln!(Console, \"{place}\")";
    let project = in_many_files("file-names-long", board::TARGET, each);
    let long = format!("{FOLDER}/{}.rs", "n".repeat(220));
    project.write(
        &format!("src/{long}"),
        &project.read(&format!("src/{FOLDER}/uart0.rs")),
    );
    let cases = project.read("src/cases.rs");
    project.write(
        "src/cases.rs",
        &cases.replace(&format!("{FOLDER}/uart0.rs"), &long),
    );
    let expected = project.stock("run -q").succeeds().stdout;
    let run = project
        .outline("run -v --preset fast --set sharing=true")
        .succeeds();
    assert_eq!(run.stdout, expected);
    assert_eq!(
        run.stderr.matches("image that was rejected").count(),
        1,
        "{}",
        run.stderr
    );
    assert_packing_saves(&project, 4);
}
