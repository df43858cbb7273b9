//! A linked program as plain data: what lies where, and what refers to what.

mod dynamic;
mod elf;
pub(crate) mod pe;
mod size;
pub(crate) mod wasm;

use std::collections::BTreeMap;
use std::ops::Range;

use crate::error::{Error, Result};
use crate::records::Region;

pub(crate) use dynamic::{Dynamic, DynamicSymbol};

/// A linked program. Only an ELF file has symbols and references here.
#[derive(Default)]
pub(crate) struct Image {
    /// The whole file.
    pub(crate) file: Vec<u8>,
    /// Those that take memory, by address.
    pub(crate) sections: Vec<Section>,
    /// Without the names of files, or the marks that tell code from data.
    pub(crate) symbols: Vec<Symbol>,
    /// What the linker has filled in, if it ran with `--emit-relocs`. By address.
    pub(crate) references: Vec<Reference>,
    /// The sections that only tools read, without debug info and the tables of ELF itself.
    pub(crate) unloaded: Vec<Unloaded>,
    pub(crate) dynamic: Dynamic,
    pub(crate) windows: Option<pe::Program>,
    /// Of a WebAssembly module or a Windows program, by index.
    pub(crate) function_names: BTreeMap<usize, String>,
    /// Where it starts, without Thumb's bit.
    pub(crate) entry: u64,
    /// Whether an operating system loads it.
    pub(crate) is_hosted: bool,
    /// How full they are, if the linker has told.
    pub(crate) regions: Vec<Region>,
}

pub(crate) struct Unloaded {
    pub(crate) name: String,
    pub(crate) address: u64,
    /// Its bytes in [`Image::file`], unless the linker has filled in some of them.
    pub(crate) constant_contents: Option<Range<usize>>,
    /// Indices into [`Image::symbols`].
    pub(crate) symbols: Vec<usize>,
}

pub(crate) struct Section {
    pub(crate) name: String,
    pub(crate) address: u64,
    /// Where a flasher puts it.
    pub(crate) load_address: u64,
    pub(crate) size: u64,
    pub(crate) is_code: bool,
    pub(crate) is_writable: bool,
    /// Equal for sections that lie side by side in one memory.
    pub(crate) region: usize,
    /// Its bytes in [`Image::file`], unless it only reserves memory.
    pub(crate) contents: Option<Range<usize>>,
}

pub(crate) struct Symbol {
    /// Empty for one that stands for its whole section.
    pub(crate) name: String,
    /// Without Thumb's bit.
    pub(crate) address: u64,
    pub(crate) size: u64,
    pub(crate) kind: SymbolKind,
    /// An index into [`Image::sections`].
    pub(crate) section: Option<usize>,
    pub(crate) is_defined: bool,
    pub(crate) is_global: bool,
    pub(crate) is_weak: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SymbolKind {
    Function,
    Datum,
    /// An address with no type, as a linker script or assembly defines it.
    Label,
    Section,
}

pub(crate) struct Reference {
    /// The address of the bytes that refer.
    pub(crate) at: u64,
    /// Their index into [`Image::sections`].
    pub(crate) section: usize,
    /// The relocation's type.
    pub(crate) kind: u32,
    /// An index into [`Image::symbols`].
    pub(crate) symbol: usize,
    /// The symbol's address, with the addend where the file still tells that.
    pub(crate) target: u64,
}

impl Image {
    pub(crate) fn read(file: Vec<u8>) -> Result<Self> {
        let mut image = Self::default();
        let damaged = |error| Error::input("the linked program", error);
        if file.starts_with(&object::elf::ELFMAG) {
            image = elf::read(&file).map_err(damaged)?;
        } else if matches!(object::FileKind::parse(&*file), Ok(object::FileKind::Pe64)) {
            image = pe::read(&file).map_err(damaged)?;
        }
        image.function_names = wasm::function_names(&file)
            .map_err(|error| Error::input("the linked program", error))?;
        Ok(Self { file, ..image })
    }

    /// The section's bytes; none if it only reserves memory.
    pub(crate) fn contents(&self, section: &Section) -> &[u8] {
        &self.file[section.contents.clone().unwrap_or_default()]
    }

    /// From an address to the end of its section.
    pub(crate) fn bytes_from(&self, address: u64) -> &[u8] {
        let section = self.sections.iter().rfind(|it| it.address <= address);
        let rest = section.and_then(|it| self.contents(it).get((address - it.address) as usize..));
        rest.unwrap_or_default()
    }

    pub(crate) fn section_of(&self, symbol: &Symbol) -> Option<&Section> {
        Some(&self.sections[symbol.section?])
    }
}
