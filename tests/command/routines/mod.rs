//! The small routines for memory and division do what the stock ones do, and give way to others.

use crate::board;
use crate::support::image::symbols;

const COPIES: &str = r#"
    use core::{fmt::Write, hint::black_box};
    pub fn run() {
        let mut text = *b"abcdefgh";
        text.copy_within(..black_box(5), 2);
        let quotient = black_box(1u64 << 40) / black_box(1000);
        writeln!(crate::Console, "{} {quotient}", text[3] as char).unwrap();
    }"#;

fn has(program: &std::path::Path, name: &str) -> bool {
    symbols(program).iter().any(|it| it.contains(name))
}

#[test]
fn every_length_alignment_and_quotient_is_right() {
    for target in board::ONE_OF_EACH {
        let name = format!("routines-{target}");
        let project = board::running(&name, target, include_str!("cases.rs"));
        let expected = project.stock("run -q").succeeds().stdout;
        assert!(expected.starts_with("7680 cases"), "{expected}");
        let run = project
            .outline("run -q --preset fast --set sharing=true")
            .succeeds();
        assert_eq!(run.stdout, expected, "{target}");
        let program = project
            .outline("build --preset fast --set sharing=true")
            .executable();
        assert!(has(&program, "__outline_move") && has(&program, "__outline_divide_long_signed"));
        assert!(
            !has(&program, "builtins3mem") && !has(&program, "div_rem"),
            "{target}"
        );
    }
}

#[test]
fn at_opt_level_3_memory_is_about_as_quick_as_in_stock_or_quicker() {
    for target in board::ONE_OF_EACH {
        let project = board::running(
            &format!("counts-{target}"),
            target,
            include_str!("counts.rs"),
        );
        project.write(
            "Cargo.toml",
            &project.read("Cargo.toml").replace("'z'", "3\nlto = 'fat'"),
        );
        let config = project.read(".cargo/config.toml");
        let counting = config.replace("-nographic", "-icount shift=0,sleep=off -nographic");
        project.write(".cargo/config.toml", &counting);
        let stock = project.stock("run -q").succeeds().stdout;
        let ours = project.outline("run -q").succeeds().stdout;
        assert!(has(
            &project.outline("build").executable(),
            "__outline_move"
        ));
        assert_eq!((stock.lines().count(), ours.lines().count()), (400, 400));
        let count = |line: &str| line.rsplit_once(' ').unwrap().1.parse::<usize>().unwrap();
        // The counter's error and the tests that choose a path, or the stock loop for a few bytes.
        let slack = |line: &str| match line.starts_with("fill") && count(line) < 75 {
            true => 12,
            false => 5,
        };
        for (stock, ours) in stock.lines().zip(ours.lines()) {
            assert!(
                count(stock) > 10 && count(ours) <= count(stock) + slack(stock),
                "{target}: {stock}, {ours}"
            );
        }
    }
}

#[test]
fn a_routine_of_the_program_or_of_a_rom_stays() {
    let own = r#"
        #[unsafe(no_mangle)]
        unsafe extern "C" fn NAME(to: *mut u8, _: *const u8, _: usize) {
            unsafe { to.add(1).write_volatile(b'!') }
        }
        #[used] static KEPT: unsafe extern "C" fn(*mut u8, *const u8, usize) = NAME;"#;
    for (name, script) in [
        ("__aeabi_memmove", ""),
        ("in_rom", "__aeabi_memmove = in_rom;"),
    ] {
        let cases = format!("{COPIES}{}", own.replace("NAME", name));
        let project = board::running(&format!("routines-{name}"), board::TARGET, &cases);
        project.write("link.x", &(project.read("link.x") + script));
        let run = project
            .outline("run -v --preset fast --set sharing=true")
            .succeeds();
        run.prints("! 1099511627")
            .never_says("image that was rejected");
        let program = project
            .outline("build --preset fast --set sharing=true")
            .executable();
        assert!(!has(&program, "__outline_move") && has(&program, "__outline_divide_long"));
    }
}

#[test]
fn division_for_speed_and_routines_that_a_script_places_stay_as_they_are() {
    let project = board::running("routines-left", board::TARGET, COPIES);
    let has_ours = || {
        has(
            &project
                .outline("build --preset fast --set sharing=true")
                .executable(),
            "__outline_divide_long",
        )
    };
    assert!(has_ours());
    let manifest = project.read("Cargo.toml");
    project.write("Cargo.toml", &manifest.replace("'z'", "3"));
    assert!(!has_ours());
    project.write("Cargo.toml", &manifest);
    let fast = ".text : { KEEP(*(.start)) }  > FLASH\n  .fast : { *(.text.*compiler_builtins*) } > FLASH\n  .rest :";
    let script = project.read("link.x").replace(".text :", fast);
    project.write("link.x", &script);
    project.write("src/cases.rs", &format!("{COPIES}\n"));
    assert!(!has_ours());
}

#[test]
fn a_divider_that_the_stock_routines_call_stays() {
    let own = r#"#[unsafe(no_mangle)]
        extern "C" fn __udivmoddi4(_: u64, _: u64, _: *mut u64) -> u64 { black_box(77) }"#;
    let project = board::running("routines-divider", board::TARGET, &format!("{COPIES}{own}"));
    let expected = project.stock("run -q").succeeds().stdout;
    assert_eq!(expected, "b 77\n");
    assert_eq!(
        project
            .outline("run -q --preset fast --set sharing=true")
            .succeeds()
            .stdout,
        expected
    );
}
