//! Strings that are numbered as defmt's are keep their numbers, which the code holds as immediates.

use crate::board;
use crate::support::{Project, loaded_bytes};

/// Each of the two crates logs the numbers of some strings, and the program has one in dead code.
fn firmware(name: &str) -> Project {
    let logs = |krate: &str| {
        let log = |index: usize| {
            format!(
                r#"{{ #[unsafe(link_section = ".defmt.{}.{krate}{index}")]
                   #[unsafe(export_name = "{{\"data\":\"{krate} {index}\"}}")]
                   static STRING: u8 = 0;
                   if {index} != 7 || is_verbose() {{ log(&raw const STRING as u16) }} }}"#,
                ["info", "warn"][index % 2]
            )
        };
        format!(
            "pub fn logs(log: fn(u16)) {{ {} }}",
            String::from_iter((0..30).map(log))
        )
    };
    let library = format!(
        "#![no_std]\npub fn is_verbose() -> bool {{ false }}\n{}",
        logs("library")
    );
    let cases = format!(
        "use app::is_verbose; use core::fmt::Write; {}
         #[inline(never)] fn log(number: u16) {{ _ = write!(crate::Console, \"{{number}} \"); }}
         pub fn run() {{ logs(log); app::logs(log) }}",
        logs("program")
    );
    let project = board::running(name, "thumbv6m-none-eabi", &cases).manifest("lto = 'fat'");
    let table = "SECTIONS { .defmt 1 (INFO) : { *(.defmt.info.*) *(.defmt.warn.*) } }";
    let script = project.read("link.x") + table;
    project.file("src/lib.rs", &library).file("link.x", &script)
}

#[test]
fn each_string_has_its_stock_number_without_a_word_in_flash() {
    let project = firmware("log-numbers");
    let expected = project.stock("run -q").succeeds().stdout;
    assert_eq!(expected.split_whitespace().count(), 58);
    let run = project.outline("run -v").succeeds();
    assert_eq!(run.never_says("image that was rejected").stdout, expected);
    let size = |line: &str| loaded_bytes(&project.outline(line).executable());
    assert!(size("build") + 4 * 50 < size(r#"build --set skip-passes=["defmt-numbers"]"#));
}

#[test]
fn strings_that_a_linker_numbers_otherwise_keep_their_symbols() {
    let project = firmware("log-numbers-moved");
    // The table's start depends on the size of the code.
    let script = project
        .read("link.x")
        .replace("(INFO) : {", "(INFO) : { . += SIZEOF(.text);");
    let run = project.file("link.x", &script).outline("run -v").succeeds();
    run.says("has a different address").says("less than stock");
}
