//! Formatting prints the same where it is specialised on the options that reach it.

use std::fmt::Write;
use std::ops::Range;

use fastrand::Rng;

use crate::board;
use crate::support::Project;
use crate::support::image::symbols;

/// Each value, and the traits that it has.
const VALUES: &[(&str, &[&str])] = &[
    ("201u8", INTEGER),
    ("-1234i32", INTEGER),
    ("0u16", INTEGER),
    ("u64::MAX", INTEGER),
    ("1.5f32", FLOAT),
    ("-0.000123456f64", FLOAT),
    ("f32::NAN", FLOAT),
    ("\"naïve \\\"text\\\"\"", TEXT),
    ("'é'", TEXT),
    ("true", TEXT),
    ("core::net::Ipv4Addr::new(10, 0, 0, 27)", TEXT),
    ("&-7i8 as &dyn Display", &[""]),
    ("Probe", &[""]),
    ("0x1234 as *const u8", &["p", "?"]),
    ("Duration::from_micros(1_500_250)", DEBUG),
    ("READING", DEBUG),
    ("[Event::Quiet, Event::Seen(READING, [9, 255])]", DEBUG),
    ("&Event::Lost { after: 77 } as &dyn Debug", DEBUG),
    ("(Handed::<WAY, _>((26u8, 2.5f32)), 11u8)", DEBUG),
    ("Handed::<WAY, _>(Some(-300i16))", DEBUG),
];
const INTEGER: &[&str] = &["", "?", "x", "X", "b", "o", "e", "x?"];
const FLOAT: &[&str] = &["", "?", "e"];
const TEXT: &[&str] = &["", "?"];
const DEBUG: &[&str] = &["?", "?", "x?", "X?"];

const PRINTS: [&str; 4] = [
    "print(format_args!(ONE));",
    "print_later(black_box(&(1, format_args!(ONE))));",
    "if black_box(true) { print(format_args!(ONE)) } else { print(format_args!(OTHER)) }",
    "if black_box(false) { print(format_args!(OTHER)) } else { print(format_args!(ONE)) }",
];

/// The parts of a placeholder, in order.
const OPTIONS: [&[&str]; 6] = [
    &["<", "^", ">", "*<", "é^", "0>"],
    &["+", "-"],
    &["#"],
    &["0"],
    &["1", "9", "14", "width$"],
    &[".0", ".2", ".5", ".precision$"],
];

/// A few values and rare options, so that most of what reaches one function is known.
fn program(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let values = Vec::from_iter((0..5).map(|_| VALUES[rng.usize(..VALUES.len())]));
    let rarities = OPTIONS.map(|_| [1, 3, 8, 1000][rng.usize(..4)]);
    let arguments = |rng: &mut Rng| {
        let (mut template, mut list) = (String::new(), String::new());
        for index in 0..rng.usize(1..4) {
            let (value, traits) = values[rng.usize(..values.len())];
            for _ in 0..rng.usize(1..3) {
                _ = write!(template, "{{{index}:");
                for (choices, rarity) in OPTIONS.iter().zip(rarities) {
                    if rng.usize(..rarity) == 0 {
                        template += choices[rng.usize(..choices.len())];
                    }
                }
                _ = write!(template, "{}}}|", traits[rng.usize(..traits.len())]);
            }
            let way = rng.u8(..7).to_string();
            _ = write!(list, ", black_box({})", value.replace("WAY", &way));
        }
        format!("\"{template}\"{list}")
    };
    let mut lines = String::new();
    for _ in 0..6 {
        let print = PRINTS[rng.usize(..PRINTS.len())];
        let (one, other) = (arguments(rng), arguments(rng));
        lines += &print.replace("OTHER", &other).replace("ONE", &one);
    }
    with_cases(&lines)
}

fn with_cases(lines: &str) -> String {
    format!(
        "{}#[allow(unused_variables)]
         pub fn run() {{ let (width, precision) = black_box((11usize, 3usize)); {lines} }}",
        include_str!("cases.rs")
    )
}

#[track_caller]
fn assert_prints_as_stock(project: &Project, why: &str) {
    let expected = project.stock("run -q").succeeds().stdout;
    assert!(expected.starts_with('['), "{expected}");
    let run = project.outline("run -q --preset fast --no-sharing");
    assert_eq!(run.succeeds().stdout, expected, "{why}");
}

fn run_seeds(seeds: Range<u64>) {
    for seed in seeds {
        let target = board::ONE_OF_EACH[seed as usize % 3];
        let project = board::running(&format!("formatting-{seed}"), target, &program(seed));
        let profile = [
            "'z'\nlto = 'fat'",
            "'s'\ndebug = true",
            "3",
            "3\nlto = 'fat'",
        ];
        let manifest = project.read("Cargo.toml");
        project.write(
            "Cargo.toml",
            &manifest.replace("'z'", profile[seed as usize % 4]),
        );
        project.write("memory.x", &project.read("memory.x").replace("64K", "512K"));
        assert_prints_as_stock(&project, &format!("seed {seed}"));
    }
}

#[test]
fn seeded_types_options_and_values_print_as_stock() {
    run_seeds(0..4);
}

#[test]
#[ignore = "slow: sixty more programs"]
fn many_seeded_types_options_and_values_print_as_stock() {
    run_seeds(4..64);
}

#[test]
fn what_no_placeholder_asks_of_a_function_goes() {
    let plain = r#"print(format_args!("{:?} {:#06x} {:.2}", black_box(Some((1u8, [2u16]))),
                   black_box(5u8), black_box(0.5f64)));"#;
    let project = board::running("formatting-unused", board::TARGET, "");
    let parts = ["PadAdapter", "shortest"];
    for (more, kept) in [
        ("", [false, false]),
        (
            r#"print(format_args!("{:#?}", black_box(Some(4u8))));"#,
            [true, false],
        ),
        (
            r#"print(format_args!("{}", black_box(0.1f64)));"#,
            [false, true],
        ),
        // This formatter cannot be traced.
        (
            r#"print(format_args!("{:?}", Handed::<3, _>(Some(4u8))));"#,
            [true, false],
        ),
    ] {
        project.write("src/cases.rs", &with_cases(&format!("{plain}{more}")));
        assert_prints_as_stock(&project, more);
        let names = symbols(
            &project
                .outline("build --preset fast --no-sharing")
                .executable(),
        );
        let found = parts.map(|part| names.iter().any(|it| it.contains(part)));
        assert_eq!(found, kept, "{more}");
    }
}

#[test]
fn a_struct_like_a_formatter_and_a_function_in_a_returned_pair_are_left_alone() {
    let lines = r#"
        #[repr(C)] struct Log<'a> { out: &'a mut dyn Write, lines: u32, errors: u32 }
        #[inline(never)] fn bump(count: &mut u32) { *black_box(count) += 1 }
        #[inline(never)] fn fail(log: &mut Log<'_>) { bump(&mut log.errors) }
        #[inline(never)] fn tell(log: &mut Log<'_>) {
            _ = log.out.write_char((b'[' + log.errors as u8 - 1) as char);
        }
        let mut console = Console;
        let mut log = Log { out: &mut console, lines: 0, errors: 0 };
        fail(&mut log);
        tell(&mut log);

        struct With(fn(&Probe, &mut Formatter<'_>) -> fmt::Result, u8);
        impl Display for With {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { self.0(black_box(&Probe), f) }
        }
        #[inline(never)] fn with(number: u8) -> With { With(Probe::fmt, number + 1) }
        print(format_args!("{}", Probe));
        print(format_args!("{:#}", black_box(black_box(with as fn(u8) -> With)(1))));"#;
    let project = board::running("formatting-alike", board::TARGET, &with_cases(lines));
    assert_prints_as_stock(&project, "");
}
