//! Edits to a finished ELF file: other names, other contents, and one more section.
//!
//! A table that grows is written anew at the end of the file, so nothing else moves.

use object::elf::{
    ELFCLASS64, ELFDATA2MSB, ELFMAG, SHN_LORESERVE, SHN_XINDEX, SHT_PROGBITS, SHT_SYMTAB,
};
use rustc_hash::FxHashMap;

/// A field's offset and width, in a 32-bit file and in a 64-bit one.
type Field = [(usize, usize); 2];

const SECTION_HEADERS: Field = [(0x20, 4), (0x28, 8)];
const SECTION_COUNT: Field = [(0x30, 2), (0x3c, 2)];
const SECTION_NAMES: Field = [(0x32, 2), (0x3e, 2)];
/// Of a section and of a symbol.
const NAME: Field = [(0, 4), (0, 4)];
const TYPE: Field = [(4, 4), (4, 4)];
const OFFSET: Field = [(16, 4), (24, 8)];
const SIZE: Field = [(20, 4), (32, 8)];
const LINK: Field = [(24, 4), (40, 4)];
const ALIGNMENT: Field = [(32, 4), (48, 8)];
const SYMBOL_INFO: Field = [(12, 1), (4, 1)];
const SECTION_BYTES: [usize; 2] = [40, 64];
const SYMBOL_BYTES: [usize; 2] = [16, 24];

/// What has a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Named {
    /// A local symbol with no type.
    Label,
    Other,
}

/// A file that LLVM or a linker wrote.
pub(super) struct Elf<'f> {
    file: &'f mut Vec<u8>,
    /// An index into a [`Field`].
    class: usize,
    is_big_endian: bool,
}

impl<'f> Elf<'f> {
    pub(super) fn of(file: &'f mut Vec<u8>) -> Option<Self> {
        let is_known = file.starts_with(&ELFMAG);
        let is_big_endian = file.get(5) == Some(&ELFDATA2MSB.0);
        let class = usize::from(file.get(4) == Some(&ELFCLASS64.0));
        Some(Self {
            file,
            class,
            is_big_endian,
        })
        .filter(|elf| is_known && elf.get(0, SECTION_HEADERS) != 0)
    }

    /// Gives each section and symbol the name that `new_name` has for it, if any.
    pub(super) fn rename(&mut self, new_name: impl Fn(&str, Named) -> Option<String>) {
        let sections = self.sections().map(|section| (section, Named::Other));
        self.rename_in(self.section_names(), sections.collect(), &new_name);
        let is_table = |&section: &usize| self.get(section, TYPE) == SHT_SYMTAB.0 as usize;
        let Some(table) = self.sections().find(is_table) else {
            return;
        };
        let start = self.get(table, OFFSET);
        let symbols = (start..start + self.get(table, SIZE)).step_by(SYMBOL_BYTES[self.class]);
        let symbols = symbols.map(|symbol| match self.get(symbol, SYMBOL_INFO) {
            0 => (symbol, Named::Label),
            _ => (symbol, Named::Other),
        });
        self.rename_in(
            self.section(self.get(table, LINK)),
            symbols.collect(),
            &new_name,
        );
    }

    pub(super) fn has_section(&self, name: &str) -> bool {
        self.section_named(name).is_some()
    }

    /// For a section that is not loaded.
    pub(super) fn replace_section(&mut self, name: &str, contents: &[u8]) {
        if let Some(section) = self.section_named(name) {
            self.set_contents(section, contents);
        }
    }

    fn section_named(&self, name: &str) -> Option<usize> {
        let names = self.contents(self.section_names());
        (self.sections()).find(|&section| string_at(names, self.get(section, NAME)) == Some(name))
    }

    /// Adds a section that is not loaded.
    pub(super) fn add_section(&mut self, name: &str, contents: &[u8]) {
        let names = self.contents(self.section_names());
        let (name_offset, names) = (names.len(), [names, name.as_bytes(), &[0]].concat());
        self.set_contents(self.section_names(), &names);

        let (old, count) = (self.section(0), self.sections().len());
        let start = self.file.len().next_multiple_of(8);
        let added = start + count * SECTION_BYTES[self.class];
        self.file.resize(added + SECTION_BYTES[self.class], 0);
        self.file.copy_within(old..old + added - start, start);
        self.set(0, SECTION_HEADERS, start);
        if count + 1 < SHN_LORESERVE.into() {
            self.set(0, SECTION_COUNT, count + 1);
        } else {
            self.set(0, SECTION_COUNT, 0);
            self.set(start, SIZE, count + 1);
        }
        self.set(added, NAME, name_offset);
        self.set(added, TYPE, SHT_PROGBITS.0 as usize);
        self.set(added, ALIGNMENT, 1);
        self.set_contents(added, contents);
    }

    fn rename_in(
        &mut self,
        table: usize,
        entries: Vec<(usize, Named)>,
        new_name: impl Fn(&str, Named) -> Option<String>,
    ) {
        let (mut strings, mut added) = (self.contents(table).to_vec(), FxHashMap::default());
        for (entry, kind) in entries {
            let old = string_at(&strings, self.get(entry, NAME));
            if let Some(name) = old.and_then(|old| new_name(old, kind)) {
                let offset = *added.entry(name).or_insert_with_key(|name| {
                    strings.extend(name.bytes().chain([0]));
                    strings.len() - name.len() - 1
                });
                self.set(entry, NAME, offset);
            }
        }
        if !added.is_empty() {
            self.set_contents(table, &strings);
        }
    }

    /// Where each section's header lies. The first header holds the numbers that are too large for
    /// the file's own.
    fn sections(&self) -> impl ExactSizeIterator<Item = usize> {
        let count = match self.get(0, SECTION_COUNT) {
            0 => self.get(self.section(0), SIZE),
            count => count,
        };
        (0..count).map(|index| self.section(index))
    }

    fn section_names(&self) -> usize {
        self.section(match self.get(0, SECTION_NAMES) {
            index if index == usize::from(SHN_XINDEX.0) => self.get(self.section(0), LINK),
            index => index,
        })
    }

    fn section(&self, index: usize) -> usize {
        self.get(0, SECTION_HEADERS) + index * SECTION_BYTES[self.class]
    }

    fn contents(&self, section: usize) -> &[u8] {
        &self.file[self.get(section, OFFSET)..][..self.get(section, SIZE)]
    }

    fn set_contents(&mut self, section: usize, contents: &[u8]) {
        self.set(section, OFFSET, self.file.len());
        self.set(section, SIZE, contents.len());
        self.file.extend(contents);
    }

    fn get(&self, base: usize, field: Field) -> usize {
        let (offset, width) = field[self.class];
        let bytes = self.file[base + offset..][..width].iter();
        let push = |value, &byte| value << 8 | usize::from(byte);
        match self.is_big_endian {
            true => bytes.fold(0, push),
            false => bytes.rfold(0, push),
        }
    }

    fn set(&mut self, base: usize, field: Field, value: usize) {
        let (offset, width) = field[self.class];
        let bytes = &mut self.file[base + offset..][..width];
        bytes.copy_from_slice(&value.to_le_bytes()[..width]);
        if self.is_big_endian {
            bytes.reverse();
        }
    }
}

fn string_at(table: &[u8], offset: usize) -> Option<&str> {
    let string = std::ffi::CStr::from_bytes_until_nul(table.get(offset..)?).ok()?;
    string.to_str().ok()
}
