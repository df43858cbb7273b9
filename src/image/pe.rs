//! Reads an [`Image`] from a Windows program, and from its linker's map, which alone has its symbols.

use std::collections::{BTreeMap, BTreeSet};

use object::read::pe::PeFile64;
use object::{ExportTarget, LittleEndian as LE, NameOrOrdinal, Object, ObjectSection, pe};

use super::{Image, Section};
use crate::unwind;

#[derive(Default)]
pub(crate) struct Program {
    /// With their addresses.
    pub(crate) exports: BTreeMap<String, u64>,
    /// Each library and name.
    pub(crate) imports: BTreeSet<(String, String)>,
    /// What else it tells its loader, in words.
    pub(crate) requests: String,
    /// The address that each relocated word holds, by that word's address.
    pub(crate) pointers: BTreeMap<u64, u64>,
    /// The bytes that the prologue takes, by the start of each function or funclet that has one.
    pub(crate) frames: BTreeMap<u64, u64>,
    /// From the map: the names of each function, by its address.
    pub(crate) functions: BTreeMap<u64, Vec<String>>,
    /// From the map: the names of all else.
    pub(crate) data: BTreeSet<String>,
    /// From the map: the bytes of each group of input sections, such as `.CRT$XCU`.
    pub(crate) groups: BTreeMap<String, u64>,
}

/// All but [`Image::file`].
pub(super) fn read(bytes: &[u8]) -> object::Result<Image> {
    let file = PeFile64::parse(bytes)?;
    let (base, table) = (file.relative_address_base(), file.section_table());
    let from = |relative: u32| table.pe_data_at(bytes, relative).unwrap_or_default();
    let header = &file.nt_headers().optional_header;
    let has = |directory| file.data_directory(directory).is_some();
    let mut program = Program {
        requests: format!(
            "the subsystem {:?}, the flags {:?}, {} bytes of stack{}",
            header.subsystem.get(LE),
            header.dll_characteristics.get(LE),
            header.size_of_stack_reserve.get(LE),
            if has(pe::IMAGE_DIRECTORY_ENTRY_TLS) {
                " and TLS"
            } else {
                ""
            },
        ),
        ..Program::default()
    };
    for export in file.exports()? {
        let export = export?;
        let address = match export.target() {
            ExportTarget::Address { address } => address,
            _ => 0,
        };
        program.exports.insert(text(export.name()), address);
    }
    for import in file.imports()? {
        let import = import?;
        let library = String::from_utf8_lossy(import.library()).to_lowercase();
        program.imports.insert((library, text(import.name())));
    }
    let blocks = file.data_directories().relocation_blocks(bytes, &table)?;
    for block in blocks.into_iter().flatten() {
        for relocation in block?.filter(|it| it.typ == pe::IMAGE_REL_BASED_DIR64) {
            let at = relocation.virtual_address;
            let word = from(at).first_chunk().copied().map(u64::from_le_bytes);
            program
                .pointers
                .extend(word.map(|it| (base + u64::from(at), it)));
        }
    }
    if let Some(directory) = file.data_directory(pe::IMAGE_DIRECTORY_ENTRY_EXCEPTION) {
        for entry in unwind::entries(directory.data(bytes, &table)?) {
            let frame = unwind::frame_bytes(from(entry.description));
            program.frames.insert(base + u64::from(entry.start), frame);
        }
    }

    let mut sections = Vec::new();
    for section in file.sections() {
        let flags = section.pe_section().characteristics.get(LE);
        let (start, stored) = section.file_range().unwrap_or_default();
        let part = |offset, size, is_stored: bool| Section {
            name: section.name().unwrap_or_default().to_owned(),
            address: section.address() + offset,
            load_address: section.address() + offset,
            size,
            is_code: flags.contains(pe::IMAGE_SCN_MEM_EXECUTE),
            is_writable: flags.contains(pe::IMAGE_SCN_MEM_WRITE),
            region: 0,
            contents: is_stored.then_some(start as usize..(start + stored) as usize),
        };
        // This fails if the file is cut short.
        section.data()?;
        // The loader fills the rest with zeroes.
        let parts = [
            part(0, stored, true),
            part(stored, section.size() - stored, false),
        ];
        sections.extend(parts.into_iter().filter(|it| it.size > 0));
    }
    Ok(Image {
        sections,
        entry: file.entry(),
        is_hosted: true,
        windows: Some(program),
        ..Image::default()
    })
}

fn text(name: NameOrOrdinal<&[u8]>) -> String {
    match name {
        NameOrOrdinal::Name(name) => String::from_utf8_lossy(name).into_owned(),
        NameOrOrdinal::Ordinal(number) => format!("#{number}"),
    }
}

impl Image {
    /// With what the file of `/MAP` says. `link.exe` and `lld-link` write the same lines.
    pub(crate) fn with_map(mut self, map: &str) -> Self {
        let Some(program) = &mut self.windows else {
            return self;
        };
        let number = |digits: &str| u64::from_str_radix(digits, 16).ok();
        let is_code = |address: &u64| {
            let mut code = self.sections.iter().filter(|it| it.is_code);
            code.any(|it| (it.address..it.address + it.size).contains(address))
        };
        // Labels and funclets are parts of a function.
        let is_part = |name: &str| {
            ["$", ".", "?dtor$", "?catch$"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        for line in map.lines() {
            match Vec::from_iter(line.split_whitespace())[..] {
                [_, length, name, "CODE" | "DATA"] => {
                    let length = length.strip_suffix('H').and_then(number);
                    *program.groups.entry(name.to_owned()).or_default() += length.unwrap_or(0);
                }
                [place, name, address, ..] if place.contains(':') && !is_part(name) => {
                    if let Some(address) = number(address).filter(is_code) {
                        program
                            .functions
                            .entry(address)
                            .or_default()
                            .push(name.to_owned());
                    } else {
                        program.data.insert(name.to_owned());
                    }
                }
                _ => {}
            }
        }
        let names = program.functions.values().flatten();
        self.function_names = names.cloned().enumerate().collect();
        self
    }
}
