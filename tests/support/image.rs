//! Looks into linked 32-bit firmware.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use object::read::elf::{ElfFile32, Rel, Rela, SectionHeader};
use object::{Object, ObjectSection, ObjectSymbol, SymbolIndex, SymbolKind};

pub fn inspect<T>(program: &Path, look: impl FnOnce(&ElfFile32<'_>) -> T) -> T {
    look(&ElfFile32::parse(&*fs::read(program).unwrap()).unwrap())
}

/// For each slot of the vector table, the names of the function that it points to.
fn handlers(file: &ElfFile32<'_>) -> Vec<BTreeSet<String>> {
    let table = file.section_by_name(".vector_table").unwrap();
    let names = |slot: &[u8; 4]| {
        let address = u64::from(u32::from_le_bytes(*slot));
        let there = file
            .symbols()
            .filter(|it| it.is_global() && it.address() | 1 == address);
        there.map(|it| it.name().unwrap().to_owned()).collect()
    };
    table
        .data()
        .unwrap()
        .as_chunks()
        .0
        .iter()
        .map(names)
        .collect()
}

/// Asserts that these slots of the vector table have their own handlers, and that no later one does.
pub fn assert_interrupts(program: &Path, start: u64, expected: &[(usize, &str)]) {
    inspect(program, |file| {
        assert_eq!(
            file.section_by_name(".vector_table").unwrap().address(),
            start
        );
        let slots = handlers(file);
        assert!(slots[1].contains("Reset"));
        let own = slots[16..].iter().enumerate();
        let own = own.filter(|(_, names)| !names.is_empty() && !names.contains("DefaultHandler"));
        let own: Vec<_> = own
            .map(|(slot, names)| (slot, &**names.first().unwrap()))
            .collect();
        assert_eq!(own, expected);
    });
}

/// The functions in a section of RAM, and the names of all outside RAM that they refer to. The program is
/// linked with `--emit-relocs`.
pub fn code_in(file: &ElfFile32<'_>, own: &str) -> (BTreeSet<String>, BTreeSet<String>) {
    let (endian, data) = (file.endian(), file.data());
    let ram = file.section_by_name(own).unwrap().index();
    let functions = file.symbols().filter(|it| it.kind() == SymbolKind::Text);
    let functions: Vec<_> = functions
        .filter(|it| it.section_index() == Some(ram))
        .collect();
    let mut uses = Vec::new();
    for header in file
        .elf_section_table()
        .iter()
        .filter(|it| it.info_link(endian) == ram)
    {
        let (rel, rela) = (
            header.rel(endian, data).unwrap(),
            header.rela(endian, data).unwrap(),
        );
        let rel = rel.iter().flat_map(|table| table.0);
        uses.extend(rel.map(|it| (it.r_offset(endian), it.r_sym(endian))));
        let rela = rela.iter().flat_map(|table| table.0);
        uses.extend(rela.map(|it| (it.r_offset(endian), it.r_sym(endian))));
    }
    let is_in_code = |place: u32| {
        (functions.iter()).any(|it| u64::from(place).wrapping_sub(it.address() & !1) < it.size())
    };
    let plain = |name| format!("{:#}", rustc_demangle::demangle(name));
    let outside = uses
        .iter()
        .filter(|it| is_in_code(it.0))
        .filter_map(|&(_, symbol)| {
            let symbol = file.symbol_by_index(SymbolIndex(symbol as usize)).ok()?;
            let section = file
                .section_by_index(symbol.section_index()?)
                .unwrap()
                .name()
                .unwrap();
            let name =
                Some(symbol.name().unwrap()).filter(|it| !it.is_empty() && !it.starts_with(".L"));
            (![own, ".data", ".bss"].contains(&section)).then(|| plain(name.unwrap_or(section)))
        });
    (
        functions
            .iter()
            .map(|it| plain(it.name().unwrap()))
            .collect(),
        outside.collect(),
    )
}

pub fn symbols(program: &Path) -> Vec<String> {
    inspect(program, |file| {
        let names = file.symbols().map(|it| it.name().unwrap().to_owned());
        names.collect()
    })
}
