//! How many bytes an object or a program takes.

use object::{
    Architecture, BinaryFormat, Object, ObjectSection, RelocationFlags, Section, SectionFlags,
    SectionKind, elf, pe,
};

use crate::error::{Error, Result};

/// A relocated number takes five bytes in a WebAssembly object, and about two once it is known.
pub(crate) const WASM_PADDING: u64 = 3;

/// What an object adds to the artifact if none of it is dropped.
pub(crate) fn linked_bytes(object: &[u8]) -> Result<u64> {
    let file = object::File::parse(object).map_err(|error| Error::Internal(error.to_string()))?;
    let mut total = 0u64;
    for section in file.sections() {
        if file.format() == BinaryFormat::Wasm {
            total += match section.name() {
                _ if section.kind() == SectionKind::Text => {
                    section.size() - WASM_PADDING * section.relocations().count() as u64
                }
                Ok("<data>" | "<type>" | "<function>" | "<element>") => section.size(),
                _ => 0,
            };
        } else if is_linked(&section) {
            total = total.next_multiple_of(section.align().max(1)) + relaxed_size(&file, &section);
        }
    }
    Ok(total)
}

fn is_allocated(section: &Section<'_, '_>) -> bool {
    match section.flags() {
        SectionFlags::Elf { sh_flags, .. } => sh_flags.contains(elf::SHF_ALLOC),
        SectionFlags::Coff { characteristics } => {
            [pe::IMAGE_SCN_MEM_DISCARDABLE, pe::IMAGE_SCN_LNK_REMOVE]
                .iter()
                .all(|&flag| !characteristics.contains(flag))
        }
        _ => false,
    }
}

/// Firmware's linker scripts discard `.ARM.exidx`, and linkers merge equal entries.
pub(crate) fn is_linked(section: &Section<'_, '_>) -> bool {
    is_allocated(section)
        && !section
            .name()
            .is_ok_and(|name| name.starts_with(".ARM.exidx"))
}

/// The linker shortens most RISC-V calls by half.
pub(crate) fn relaxed_size(file: &object::File<'_>, section: &Section<'_, '_>) -> u64 {
    const CALL: RelocationFlags = RelocationFlags::Elf {
        r_type: elf::R_RISCV_CALL_PLT,
    };
    let is_riscv = matches!(
        file.architecture(),
        Architecture::Riscv32 | Architecture::Riscv64
    );
    let calls = section
        .relocations()
        .filter(|(_, it)| is_riscv && it.flags() == CALL);
    section.size() - 4 * calls.count() as u64
}
