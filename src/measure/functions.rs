//! What each function of an object costs, in bytes and in stack.

use gimli::{EndianSlice, LittleEndian, leb128};
use object::{
    BinaryFormat, Endian, Object, ObjectComdat, ObjectSection, ObjectSymbol, Relocation,
    RelocationTarget, SectionIndex, SectionKind,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::size;
use crate::error::{Error, Result};
use crate::target::Target;
use crate::unwind;

/// A frame description's entry in `.eh_frame_hdr`.
const SEARCH_ENTRY: u64 = 8;
/// A WebAssembly function's length and type.
const WASM_ENTRY: u64 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// Of code, jump tables and unwind info, where the function has a section of its own.
    pub bytes: u64,
    /// The bytes of its stack frame, or of the largest in its section. WebAssembly tells none.
    pub frame: u64,
}

/// The cost of each of `symbols`, in an object that was compiled with [measurable](super::measurable) settings.
pub fn costs(object: &[u8], symbols: &[String], target: Target) -> Result<Vec<Cost>> {
    read(object, symbols, target)
        .map_err(|error| Error::Internal(format!("unreadable object: {error}")))
}

/// The section that a relocation points into.
pub fn section_of(file: &object::File<'_>, relocation: &Relocation) -> Option<SectionIndex> {
    let RelocationTarget::Symbol(symbol) = relocation.target() else {
        return None;
    };
    file.symbol_by_index(symbol).ok()?.section_index()
}

fn read(
    object: &[u8],
    symbols: &[String],
    target: Target,
) -> Result<Vec<Cost>, Box<dyn std::error::Error>> {
    let file = object::File::parse(object)?;
    let numbers: FxHashMap<&str, usize> = symbols.iter().map(String::as_str).zip(0..).collect();
    if file.format() == BinaryFormat::Coff {
        return Ok(read_coff(&file, &numbers, target)?);
    }
    // A section's name ends with its function's.
    let owner = |name: &str| {
        let mut endings = std::iter::successors(Some(name), |rest| Some(rest.split_once('.')?.1));
        endings.find_map(|ending| numbers.get(ending).copied())
    };
    let mut residents: FxHashMap<SectionIndex, Vec<usize>> = FxHashMap::default();
    for symbol in file.symbols() {
        if let Some((section, &number)) = symbol.section_index().zip(numbers.get(symbol.name()?)) {
            residents.entry(section).or_default().push(number);
        }
    }
    let mut costs = vec![Cost::default(); symbols.len()];
    for section in file.sections() {
        let name = section.name()?;
        if name == ".eh_frame" {
            for (offset, relocation) in section.relocations() {
                let Some(code) = section_of(&file, &relocation) else {
                    continue;
                };
                let code = file.section_by_index(code)?.name()?;
                // The start address follows the entry's length and its link to the common part.
                let length = section
                    .data_range(offset.wrapping_sub(8), 4)?
                    .and_then(|length| length.try_into().ok());
                if let (Some(number), Some(length)) =
                    (owner(code).filter(|_| code.starts_with(".text")), length)
                {
                    let length = file.endianness().read_u32(length).into();
                    let entry = section.data_range(offset - 4, length)?;
                    costs[number].bytes += unpadded(entry.unwrap_or_default()) + 4 + SEARCH_ENTRY;
                }
            }
        } else if name == ".stack_sizes" {
            for (offset, relocation) in section.relocations() {
                let at = offset as usize + target.pointer_bits() as usize / 8;
                let frame = leb128::read::unsigned(&mut EndianSlice::new(
                    &section.data()?[at..],
                    LittleEndian,
                ))?;
                for &number in section_of(&file, &relocation)
                    .and_then(|it| residents.get(&it))
                    .into_iter()
                    .flatten()
                {
                    costs[number].frame = costs[number]
                        .frame
                        .max(frame + target.costs().return_address);
                }
            }
        } else if let Some(number) = owner(name).filter(|_| size::is_linked(&section)) {
            // Padding takes half an alignment on average.
            costs[number].bytes +=
                size::relaxed_size(&file, &section) + section.align().saturating_sub(2) / 2;
        } else if file.format() == BinaryFormat::Wasm && section.kind() == SectionKind::Text {
            let mut relocated: Vec<u64> = section.relocations().map(|(at, _)| at).collect();
            relocated.sort_unstable();
            let before = |offset: u64| relocated.partition_point(|&at| at < offset) as u64;
            for symbol in file
                .symbols()
                .filter(|it| it.section_index() == Some(section.index()))
            {
                if let Some(number) = owner(symbol.name()?) {
                    let padded =
                        before(symbol.address() + symbol.size()) - before(symbol.address());
                    costs[number].bytes += symbol.size() - size::WASM_PADDING * padded + WASM_ENTRY;
                }
            }
        }
    }
    Ok(costs)
}

/// The bytes of a frame description, without the further padding that the last of an object has.
fn unpadded(entry: &[u8]) -> u64 {
    // The link, the start and the length, and how much more data follows.
    const HEADER: usize = 13;
    let end = entry
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(0, |it| it + 1);
    end.max(HEADER).next_multiple_of(4) as u64
}

/// A function's sections are those of its group, which has its name.
fn read_coff(
    file: &object::File<'_>,
    numbers: &FxHashMap<&str, usize>,
    target: Target,
) -> object::Result<Vec<Cost>> {
    let mut costs = vec![Cost::default(); numbers.len()];
    for group in file.comdats() {
        let Some(&number) = numbers.get(group.name()?) else {
            continue;
        };
        let (mut entries, mut descriptions) = (&[][..], &[][..]);
        for index in group.sections() {
            let section = file.section_by_index(index)?;
            match section.name()? {
                ".pdata" => entries = section.data()?,
                ".xdata" => descriptions = section.data()?,
                _ => {}
            }
            if size::is_linked(&section) {
                costs[number].bytes += section.size() + section.align().saturating_sub(2) / 2;
            }
        }
        // The function's own entry comes before those of its funclets.
        let own = unwind::entries(entries).next();
        let description = own.and_then(|it| descriptions.get(it.description as usize..));
        costs[number].frame =
            description.map_or(0, unwind::frame_bytes) + target.costs().return_address;
    }
    Ok(costs)
}
