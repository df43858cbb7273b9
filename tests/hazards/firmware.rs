//! `tests/programs/firmware`, with everything legal shared, run in QEMU and inspected.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use object::read::elf::ElfFile32;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::support::image::code_in;
use crate::support::{Project, loaded_bytes};

const TARGETS: [&str; 4] = [
    "thumbv6m-none-eabi",
    "thumbv7m-none-eabi",
    "thumbv7em-none-eabihf",
    "riscv32imac-unknown-none-elf",
];

const OUTPUT: &str = include_str!("../programs/firmware/expected.txt");

fn project() -> Project {
    Project::at("tests/programs/firmware")
}

struct Build {
    target: &'static str,
    stock: PathBuf,
    outlined: PathBuf,
    unshared_bytes: u64,
    output: String,
}

static BUILDS: LazyLock<[Build; 4]> = LazyLock::new(|| {
    TARGETS.map(|target| {
        let (project, arguments) = (project(), format!("--locked --target {target}"));
        let line = format!("build {arguments}");
        let unshared_bytes = loaded_bytes(&project.outline(&line).arg("--no-sharing").executable());
        let output = project.runs_as_stock(&arguments).stdout;
        let outlined = project.outline(&line).shared_executable();
        Build {
            target,
            stock: project.stock(&line).executable(),
            outlined,
            unshared_bytes,
            output,
        }
    })
});

/// Asserts that `inspect` sees the same in both builds for each target, and returns what it saw.
fn same_as_stock<T: PartialEq + std::fmt::Debug>(inspect: impl Fn(&ElfFile32<'_>) -> T) -> [T; 4] {
    BUILDS.each_ref().map(|build| {
        let [stock, outlined] = [&build.stock, &build.outlined]
            .map(|path| inspect(&ElfFile32::parse(&*fs::read(path).unwrap()).unwrap()));
        assert_eq!(outlined, stock, "{}", build.target);
        outlined
    })
}

#[test]
fn handlers_builtins_floats_and_assembly_work() {
    for build in &*BUILDS {
        assert_eq!(build.output, OUTPUT, "{}", build.target);
    }
}

#[test]
fn without_sharing_it_is_no_larger_than_fat_lto() {
    for build in &*BUILDS {
        let stock = loaded_bytes(&build.stock);
        assert!(
            build.unshared_bytes <= stock,
            "{}: {} > {stock}",
            build.target,
            build.unshared_bytes
        );
    }
}

#[test]
fn the_abi_in_the_header_and_attributes_is_the_same() {
    let flags = same_as_stock(|file| file.flags());
    assert_ne!(flags[1], flags[2], "hard float shows in the header");
    for build in &*BUILDS {
        let [stock, outlined] = [&build.stock, &build.outlined].map(|program| {
            let dump = project()
                .call("readelf")
                .arg("-A")
                .arg(program)
                .succeeds()
                .stdout;
            // The C API cannot set this one. It tells how a program treats floats, and no more.
            let tags = dump
                .lines()
                .filter(|line| line.contains("Tag_") && !line.contains("FP_exceptions"));
            tags.map(str::to_owned).collect::<Vec<_>>()
        });
        assert!(!stock.is_empty());
        assert_eq!(outlined, stock, "{}", build.target);
    }
}

#[test]
fn the_vector_table_holds_the_same_handlers() {
    let seen = same_as_stock(|file| {
        let slots = file
            .section_by_name(".vector_table")?
            .data()
            .unwrap()
            .chunks(4);
        let handler = |slot: &[u8]| {
            let address: u64 = u32::from_le_bytes(slot.try_into().unwrap()).into();
            let is_at = |name: &&str| {
                file.symbol_by_name(name)
                    .is_some_and(|symbol| symbol.address() | 1 == address)
            };
            ["DefaultHandler", "Reset", "HardFault", "PendSV", "SysTick"]
                .into_iter()
                .find(is_at)
        };
        Some(slots.map(handler).collect::<Vec<_>>())
    });
    let slots = seen[0].as_ref().unwrap();
    assert_eq!(
        [2, 3, 14, 15].map(|slot| slots[slot].unwrap()),
        ["DefaultHandler", "HardFault", "PendSV", "SysTick"]
    );
}

#[test]
fn code_in_ram_refers_to_nothing_outside_ram() {
    for (functions, outside) in same_as_stock(|file| code_in(file, ".data")) {
        assert!(functions.contains("in_ram") && functions.contains("firmware::helper_in_ram"));
        assert_eq!(outside, [].into());
    }
}

#[test]
fn the_output_sections_are_the_same() {
    same_as_stock(|file| {
        let sections = file
            .sections()
            .filter(|section| section.size() > 0)
            .map(|section| section.name().unwrap().to_owned());
        sections
            .filter(|name| !name.starts_with(".rel") && !name.starts_with(".debug"))
            .filter(|name| name != ".comment.outline")
            .collect::<BTreeSet<_>>()
    });
}

#[test]
fn defmt_keeps_its_symbols_and_their_lines() {
    let seen = same_as_stock(|file| {
        let messages = file.symbols().filter(|symbol| {
            symbol.kind() == SymbolKind::Data && symbol.name().unwrap().contains("the same text")
        });
        messages
            .map(|symbol| (symbol.address(), symbol.size()))
            .collect::<BTreeMap<_, _>>()
            .len()
    });
    assert_eq!(seen, [2; 4]);

    // The decoder takes each message's line from a variable at the message's address.
    let [stock, outlined] = [&BUILDS[1].stock, &BUILDS[1].outlined].map(|program| {
        let dump = project()
            .call("readelf")
            .arg("--debug-dump=info")
            .arg(program)
            .succeeds()
            .stdout;
        let entries = dump
            .split("Abbrev Number")
            .filter(|entry| entry.contains("): DEFMT_LOG_STATEMENT\n"));
        let line = |entry: &str| {
            Some(
                entry
                    .split_once("DW_AT_decl_line")?
                    .1
                    .lines()
                    .next()?
                    .to_owned(),
            )
        };
        entries
            .filter(|entry| entry.contains("DW_OP_addr"))
            .filter_map(line)
            .collect::<BTreeSet<_>>()
    });
    assert_eq!(outlined, stock);
    assert_eq!(stock.len(), 2);
}
