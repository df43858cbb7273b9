//! When no other image will do, the stock one ships.

use std::fs;

use crate::linking::FIRMWARE;
use crate::support::{Project, loaded_bytes};

const BUILD: &str = "build --target thumbv7m-none-eabi";

fn project(name: &str) -> Project {
    Project::new(name)
        .manifest("lto = 'fat'\ncodegen-units = 1")
        .file("src/main.rs", FIRMWARE)
        .file("link.x", "")
        .file(
            ".cargo/config.toml",
            "[build]\nrustflags = ['-Clink-arg=-Tlink.x']",
        )
}

fn text_bytes(program: &std::path::Path) -> Vec<u8> {
    use object::{Object, ObjectSection};
    let bytes = fs::read(program).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    file.section_by_name(".text")
        .unwrap()
        .data()
        .unwrap()
        .to_vec()
}

#[test]
fn if_only_the_stock_link_succeeds_it_ships_with_the_reason_and_strict_refuses() {
    let project = project("only-stock");
    let stock = text_bytes(&project.stock(BUILD).executable());
    let script = format!(
        "ASSERT(SIZEOF(.text) == {}, \"a patch needs this size\")",
        stock.len()
    );
    project.write("link.x", &script);
    (project.outline(BUILD).fails_with("with `strict`")).says("a patch needs this size");

    let lenient = || project.outline(BUILD).without_env("CARGO_OUTLINE_STRICT");
    (lenient().succeeds())
        .says("because outlining failed")
        .says("a patch needs this size");
    assert_eq!(text_bytes(&lenient().executable()), stock);
}

#[test]
fn a_stock_image_that_is_merely_smaller_is_no_failure() {
    let project = project("stock-smaller");
    let stock = project.stock(BUILD).executable();
    // Whatever code is saved, more padding takes its place.
    let padding = format!("({} - SIZEOF(.text)) * 2 + 4", text_bytes(&stock).len());
    let script = format!(
        "SECTIONS {{ .text : {{ *(.text .text.*) }} .pad : {{ BYTE(0); . += {padding}; }} }}"
    );
    project.write("link.x", &script);
    project.write("src/main.rs", &format!("{FIRMWARE}\n"));
    let stock = project.stock(BUILD).executable();
    project.outline(BUILD).succeeds().never_says("warning");
    assert_eq!(
        text_bytes(&project.outline(BUILD).executable()),
        text_bytes(&stock)
    );
}

#[test]
fn an_overflow_is_measured_in_both_builds_whatever_the_script_asserts() {
    let project = project("overflows");
    let memory = |length: u64| {
        let script = format!(
            "MEMORY {{ FLASH : ORIGIN = 0, /* all of it */ LENGTH = {length}\n\
                       RAM : ORIGIN = ORIGIN(FLASH) + LENGTH(FLASH), LENGTH = 1K }}\n\
             ASSERT(ORIGIN(RAM) < 1K, \"off the chip\");\n\
             SECTIONS {{ .text : {{ *(.text .text.* .rodata .rodata.* .data .data.*) }} > FLASH\n\
                         .bss : {{ *(.bss .bss.*) }} > RAM /DISCARD/ : {{ *(.ARM.exidx*) }} }}"
        );
        project.write("link.x", &script);
        project.write("src/main.rs", &format!("{FIRMWARE}// {length}"));
    };
    memory(1000);
    let [stock, ours] =
        [project.stock(BUILD), project.outline(BUILD)].map(|it| loaded_bytes(&it.executable()));
    assert!(ours < stock);

    memory(16);
    let message = format!(
        "by {} bytes; without this tool it overflows by {}",
        ours - 16,
        stock - 16
    );
    (project.outline(BUILD).fails_with(&message)).never_says("off the chip");
    memory(ours);
    assert_eq!(loaded_bytes(&project.outline(BUILD).executable()), ours);
}
