//! What a hosted program tells its loader.

use object::read::elf::{Dyn, ElfFile, FileHeader, ProgramHeader, Sym};
use object::{Object, ObjectSymbol, elf};

#[derive(Default)]
pub(crate) struct Dynamic {
    pub(crate) symbols: Vec<DynamicSymbol>,
    /// The libraries that it needs, in order.
    pub(crate) libraries: Vec<String>,
    /// Its own name, where it seeks libraries, and what it needs to be writable or executable.
    pub(crate) requests: Vec<String>,
}

pub(crate) struct DynamicSymbol {
    pub(crate) name: String,
    /// Empty, or as in `@@V1` for a default version and `@V1` for any other.
    pub(crate) version: String,
    /// A variable that the loader copies from a library is an import too.
    pub(crate) is_import: bool,
    pub(crate) is_weak: bool,
    /// Its type and visibility, and its size if it is a variable.
    pub(crate) shape: String,
}

pub(super) fn read<Header: FileHeader>(file: &ElfFile<'_, Header>) -> object::Result<Dynamic> {
    let (endian, data, table) = (file.endian(), file.data(), file.elf_section_table());
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let mut dynamic = Dynamic::default();

    let versions = table.versions(endian, data)?.unwrap_or_default();
    for symbol in file.dynamic_symbols().filter(|it| it.is_global()) {
        let index = versions.version_index(endian, symbol.index());
        let version = versions.version(index.index())?;
        let is_import = symbol.is_undefined() || version.is_some_and(|it| it.file().is_some());
        let at = if is_import || index.is_hidden() {
            "@"
        } else {
            "@@"
        };
        let (kind, visibility) = (symbol.kind(), symbol.elf_symbol().st_visibility());
        dynamic.symbols.push(DynamicSymbol {
            name: text(symbol.name_bytes()?),
            version: version.map_or(String::new(), |it| format!("{at}{}", text(it.name()))),
            is_import,
            is_weak: symbol.is_weak(),
            shape: match kind {
                object::SymbolKind::Text => format!("{kind:?} {visibility:?}"),
                _ => format!("{kind:?} {visibility:?} {}", symbol.size()),
            },
        });
    }

    if let Some((entries, link)) = table.dynamic(endian, data)? {
        let strings = table.strings(endian, data, link)?;
        for entry in entries {
            let string = || entry.string(endian, strings).map(text);
            match entry.d_tag(endian) {
                elf::DT_NEEDED => dynamic.libraries.push(string()?),
                elf::DT_SONAME => dynamic.requests.push(format!("the soname {}", string()?)),
                elf::DT_RPATH | elf::DT_RUNPATH => {
                    dynamic.requests.push(format!("the run path {}", string()?));
                }
                elf::DT_TEXTREL => dynamic.requests.push("text relocations".to_owned()),
                _ => {}
            }
        }
    }
    let mut segments = file.elf_program_headers().iter();
    let stack = segments.find(|it| it.p_type(endian) == elf::PT_GNU_STACK);
    if stack.is_some_and(|it| it.p_flags(endian).contains(elf::PF_X)) {
        dynamic.requests.push("an executable stack".to_owned());
    }
    Ok(dynamic)
}
