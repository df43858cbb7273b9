//! What a build prints.

use crate::board;
use crate::support::{self, flash_bytes};

#[test]
fn a_build_ends_with_its_summary_even_when_fresh() {
    let project = board::firmware("summary");
    let name = "target/outline/thumbv7m-none-eabi/release/app";
    let stock = flash_bytes(&project.stock("build").executable());
    for _ in 0..2 {
        let run = project.outline("build --no-sharing").succeeds();
        let bytes = flash_bytes(&project.root.join(name));
        let saved = stock - bytes;
        run.says(&format!(
            "    Outlined {name}: {bytes} bytes of flash, {saved} ("
        ));
        let end = format!("%) less than stock's {stock}; nothing shared\n");
        assert!(run.stderr.ends_with(&end), "{run}");
        assert_eq!(run.stdout, "");
    }
    let quiet = project
        .outline("build --no-sharing")
        .env("CARGO_TERM_QUIET", "true");
    assert_eq!(quiet.succeeds().stderr, "");
    let coloured = project
        .outline("build --no-sharing --color always")
        .succeeds();
    coloured.says("    Outlined\x1b[0m");
}

#[test]
fn padding_counts_as_flash_and_a_stock_build_that_overflows_is_told_of() {
    let project =
        board::firmware("padding").file("outline.toml", "preset = 'fast'\nsharing = true");
    let script = project.read("link.x");
    project.write(
        "link.x",
        &script.replace(
            ".rodata :",
            ".rodata (ADDR(.text) + SIZEOF(.text) + 1000) :",
        ),
    );
    let stock = flash_bytes(&project.stock("build").executable());
    project.write(
        "memory.x",
        &board::memory(0, &(stock - 8).to_string(), 0x2000_0000),
    );
    let bytes = flash_bytes(&project.outline("build").executable());
    let over = project.outline(&format!("build --budget {}", bytes - 1));
    over.fails_with("is 1 byte over")
        .says(&format!("stock's {stock}, which overflows by 8 bytes"));
    let report = project.outline("report --no-measure").succeeds();
    report
        .prints(&format!("{bytes} bytes of flash"))
        .prints("<padding>");
}

#[test]
fn json_messages_pass_through_and_other_formats_are_kept() {
    let library = format!("{}fn unused() {{}}", include_str!("board/library.rs"));
    let project = board::firmware("json").file("src/lib.rs", &library);

    let json = project.outline("build --message-format=json").succeeds();
    json.never_says("never used");
    let messages = json.messages();
    assert_eq!(messages[0]["message"]["code"]["code"], "dead_code");
    assert_eq!(messages.last().unwrap()["reason"], "build-finished");
    assert!(
        json.executable()
            .starts_with(project.target_dir.join("outline"))
    );

    // Cargo repeats a fresh crate's warnings in the form that they first had.
    project.write("src/lib.rs", &library);
    let short = project.outline("build --message-format short").succeeds();
    short.says(": warning: function `unused` is never used");
    assert_eq!(short.stdout, "");
}

#[test]
fn a_terminal_shows_the_links_progress() {
    let project = board::firmware("terminal");
    let in_terminal = project
        .call("script")
        .arg("-qec")
        .arg("stty cols 80; \"$TOOL\" outline build --color never")
        .arg("/dev/null")
        .env("TERM", "xterm")
        .env("TOOL", support::tool());
    in_terminal.succeeds().prints("Outlining app: optimise\r");
    project
        .outline("build --no-sharing")
        .succeeds()
        .never_says("Outlining");
}

#[test]
fn an_options_file_in_a_member_is_not_ignored_silently() {
    let project = board::firmware("stray")
        .manifest("[dependencies]\nmember = { path = 'member' }")
        .file(
            "member/Cargo.toml",
            "[package]\nname = 'member'\nedition = '2024'",
        )
        .file("member/src/lib.rs", "#![no_std]")
        .file("member/outline.toml", "");
    project
        .outline("build")
        .succeeds()
        .says("member/outline.toml` is ignored");
}
