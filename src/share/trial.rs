//! Compiles functions apart from the program, to learn their real sizes.

use object::{BinaryFormat, Object, ObjectSection, ObjectSymbol, SectionKind};
use rayon::prelude::*;

use crate::emit::size;
use crate::error::{Error, Result};
use crate::llvm::{Context, TargetSettings};
use crate::snapshot::{Function, Module, Text};

/// Instructions for each LLVM context: enough to make light of setting it up.
const BATCH: usize = 4000;
/// Less work is cut into this many batches, down to this share of the usual size.
const FEWEST_BATCHES: usize = 8;
/// A frame description's entry in `.eh_frame_hdr`.
const SEARCH_ENTRY: u64 = 8;
/// A WebAssembly function's length and type.
const WASM_ENTRY: u64 = 3;

/// The bytes of code, tables and unwind info that each function becomes. `unlisted` finds the
/// functions that they call and that are not in the module yet.
pub fn measure<'a>(
    module: &'a Module,
    target: &TargetSettings,
    functions: &[&Function],
    unlisted: impl Fn(Text) -> Option<&'a Function> + Sync,
) -> Result<Vec<f32>> {
    let batches = batches(functions, BATCH, |function| function.inst_ids().count());
    let target = TargetSettings {
        separate_sections: true,
        ..target.clone()
    };
    let compile = |batch: &&[&Function]| {
        let (context, machine) = (Context::new(), target.machine()?);
        let mut trial = context.parse(&module.print_trial(batch, &unlisted))?;
        trial.verify()?;
        trial.run_passes(super::FUNCTION_CLEAN_UP, &machine)?;
        sizes(&trial.emit_object(&machine)?, batch.len())
            .map_err(|error| Error::Internal(format!("unreadable trial: {error}")))
    };
    Ok(batches
        .par_iter()
        .with_max_len(1)
        .map(compile)
        .collect::<Result<Vec<_>>>()?
        .concat())
}

/// Cuts `items` into runs of about `usual` weight, or less if that would leave cores idle.
pub fn batches<T>(items: &[T], usual: usize, weight: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let whole: usize = items.iter().map(&weight).sum();
    let full = (whole / FEWEST_BATCHES).clamp(usual / FEWEST_BATCHES, usual);
    let mut filled = 0;
    let ends_batch = |item: &T| {
        filled += weight(item);
        filled >= full && std::mem::take(&mut filled) > 0
    };
    items.split_inclusive(ends_batch).collect()
}

pub fn sizes(object: &[u8], count: usize) -> object::Result<Vec<f32>> {
    let file = object::File::parse(object)?;
    let owner = |name: &str| {
        name.rsplit_once("trial")?
            .1
            .parse::<usize>()
            .ok()
            .filter(|&number| number < count)
    };
    let mut bytes = vec![0u64; count];
    for section in file.sections() {
        let name = section.name()?;
        if name == ".eh_frame" {
            for (offset, relocation) in section.relocations() {
                let object::RelocationTarget::Symbol(symbol) = relocation.target() else {
                    continue;
                };
                let Some(code) = file.symbol_by_index(symbol)?.section_index() else {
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
                    bytes[number] += u64::from(u32::from_le_bytes(length)) + 4 + SEARCH_ENTRY;
                }
            }
        } else if let Some(number) = owner(name).filter(|_| size::is_linked(&section)) {
            // Padding takes half an alignment on average.
            bytes[number] +=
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
                    bytes[number] += symbol.size() - size::WASM_PADDING * padded + WASM_ENTRY;
                }
            }
        }
    }
    Ok(bytes.into_iter().map(|bytes| bytes as f32).collect())
}
