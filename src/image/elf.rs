//! Reads an [`Image`] from an ELF file.

use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::{
    Architecture, Endianness, FileKind, Object, ObjectSection, ObjectSegment, ObjectSymbol,
    RelocationFlags, RelocationTarget, SectionFlags, SectionIndex, SymbolIndex, elf,
};
use rustc_hash::FxHashMap;

use super::{Image, Reference, Section, Symbol, SymbolKind, Unloaded, dynamic};

/// Sections that are further apart than this lie in different regions.
const WIDEST_GAP: u64 = 4096;

/// All but [`Image::file`].
pub(super) fn read(bytes: &[u8]) -> object::Result<Image> {
    match FileKind::parse(bytes)? {
        FileKind::Elf32 => read_as::<elf::FileHeader32<Endianness>>(bytes),
        _ => read_as::<elf::FileHeader64<Endianness>>(bytes),
    }
}

fn read_as<Header: FileHeader>(bytes: &[u8]) -> object::Result<Image> {
    let file = ElfFile::<Header>::parse(bytes)?;
    let (indices, mut sections): (Vec<_>, Vec<_>) = sections(&file)?.into_iter().unzip();
    let is_hosted = file.section_by_name(".dynamic").is_some()
        || (file.is_64() && file.segments().any(|it| it.file_range().0 == 0));
    // A loader puts all of a program in one memory.
    if !is_hosted {
        number_regions(&mut sections);
    }
    let section_at: FxHashMap<_, _> = indices.iter().copied().zip(0..).collect();
    let is_arm = file.architecture() == Architecture::Arm;

    let (mut symbols, mut symbol_at) = (Vec::new(), FxHashMap::default());
    for symbol in file.symbols() {
        let name = String::from_utf8_lossy(symbol.name_bytes()?);
        let kind = match symbol.kind() {
            object::SymbolKind::File => continue,
            object::SymbolKind::Text => SymbolKind::Function,
            object::SymbolKind::Data | object::SymbolKind::Tls => SymbolKind::Datum,
            object::SymbolKind::Section => SymbolKind::Section,
            _ if name.starts_with('$') => continue,
            _ => SymbolKind::Label,
        };
        symbol_at.insert(symbol.index(), symbols.len());
        symbols.push(Symbol {
            name: name.into_owned(),
            address: symbol.address() & !u64::from(is_arm && kind == SymbolKind::Function),
            size: symbol.size(),
            kind,
            section: (symbol.section_index()).and_then(|index| section_at.get(&index).copied()),
            is_defined: !symbol.is_undefined(),
            is_global: symbol.is_global(),
            is_weak: symbol.is_weak(),
        });
    }

    let mut references = Vec::new();
    for (section, &index) in indices.iter().enumerate() {
        let contents = &bytes[sections[section].contents.clone().unwrap_or_default()];
        for (at, relocation) in file.section_by_index(index)?.relocations() {
            let (RelocationTarget::Symbol(named), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                continue;
            };
            let Some(&symbol) = symbol_at.get(&named) else {
                continue;
            };
            let offset = at.wrapping_sub(sections[section].address) as usize;
            let word = contents.get(offset..).and_then(<[u8]>::first_chunk);
            let (start, kind) = (symbols[symbol].address, symbols[symbol].kind);
            // Arm's addends stood in the bytes that the linker has filled in.
            let word = word.filter(|_| is_arm && kind != SymbolKind::Function);
            let target = match (word.copied().map(u32::from_le_bytes), r_type) {
                (Some(word), elf::R_ARM_ABS32 | elf::R_ARM_TARGET1) => word.into(),
                _ => start.wrapping_add_signed(relocation.addend()),
            };
            references.push(Reference {
                at,
                section,
                kind: r_type.0,
                symbol,
                target,
            });
        }
    }
    references.sort_by_key(|reference| reference.at);
    Ok(Image {
        sections,
        symbols,
        references,
        unloaded: unloaded(&file, &symbol_at)?,
        dynamic: dynamic::read(&file)?,
        entry: file.entry() & !u64::from(is_arm),
        is_hosted,
        ..Image::default()
    })
}

fn unloaded<Header: FileHeader>(
    file: &ElfFile<'_, Header>,
    symbol_at: &FxHashMap<SymbolIndex, usize>,
) -> object::Result<Vec<Unloaded>> {
    let mut all = Vec::new();
    for section in file.sections() {
        let SectionFlags::Elf { sh_type, sh_flags } = section.flags() else {
            continue;
        };
        let name = String::from_utf8_lossy(section.name_bytes()?);
        let is_plain = [elf::SHT_PROGBITS, elf::SHT_NOBITS, elf::SHT_NOTE].contains(&sh_type);
        if !is_plain || sh_flags.contains(elf::SHF_ALLOC) || name.starts_with(".debug") {
            continue;
        }
        let own = (file.symbols()).filter(|it| it.section_index() == Some(section.index()));
        let is_constant = section.relocations().next().is_none();
        let length = section.data()?.len();
        all.push(Unloaded {
            name: name.into_owned(),
            address: section.address(),
            constant_contents: (section.file_range().filter(|_| is_constant))
                .map(|(at, _)| at as usize..at as usize + length),
            symbols: Vec::from_iter(own.filter_map(|it| symbol_at.get(&it.index()).copied())),
        });
    }
    Ok(all)
}

fn sections<Header: FileHeader>(
    file: &ElfFile<'_, Header>,
) -> object::Result<Vec<(SectionIndex, Section)>> {
    let endian = file.endian();
    let load_address = |offset: u64| {
        let segments = file.elf_program_headers().iter();
        let mut loaded = segments.filter(|it| it.p_type(endian) == elf::PT_LOAD);
        loaded.find_map(|segment| {
            let (start, size) = segment.file_range(endian);
            let within = offset.checked_sub(start).filter(|&within| within < size)?;
            Some(segment.p_paddr(endian).into() + within)
        })
    };
    let mut sections = Vec::new();
    for section in file.sections() {
        let SectionFlags::Elf { sh_flags, .. } = section.flags() else {
            continue;
        };
        if !sh_flags.contains(elf::SHF_ALLOC) {
            continue;
        }
        let length = section.data()?.len();
        let offset = section.file_range().map(|(offset, _)| offset);
        let read = Section {
            name: String::from_utf8_lossy(section.name_bytes()?).into_owned(),
            address: section.address(),
            load_address: offset.and_then(load_address).unwrap_or(section.address()),
            size: section.size(),
            is_code: sh_flags.contains(elf::SHF_EXECINSTR),
            is_writable: sh_flags.contains(elf::SHF_WRITE),
            region: 0,
            contents: (offset.filter(|_| length > 0)).map(|at| at as usize..at as usize + length),
        };
        sections.push((section.index(), read));
    }
    sections.sort_by_key(|(_, section)| section.address);
    Ok(sections)
}

/// A region also ends where sections that run in place give way to those that are copied.
fn number_regions(sections: &mut [Section]) {
    let (mut region, mut end, mut was_copied) = (0, None, None);
    for section in sections {
        let is_copied =
            (section.contents.as_ref()).map(|_| section.address != section.load_address);
        let is_far = end.is_some_and(|end| section.address.saturating_sub(end) > WIDEST_GAP);
        if is_far || was_copied.zip(is_copied).is_some_and(|(was, is)| was != is) {
            (region, was_copied) = (region + 1, None);
        }
        section.region = region;
        end = end.max(Some(section.address.saturating_add(section.size)));
        was_copied = is_copied.or(was_copied);
    }
}
