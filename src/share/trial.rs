//! Compiles functions apart from the program, to learn their real sizes.

use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, SectionFlags, elf};
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::llvm::{Context, TargetSettings};
use crate::snapshot::{Function, Module, Text};

/// Instructions for each LLVM context: enough to make light of setting it up.
const BATCH: usize = 4000;
/// Less work is cut into this many batches, down to this share of the usual size.
const FEWEST_BATCHES: usize = 8;
/// A frame description's entry in `.eh_frame_hdr`.
const SEARCH_ENTRY: u64 = 8;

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
        let loaded = matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(elf::SHF_ALLOC));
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
        } else if let Some(number) =
            owner(name).filter(|_| loaded && !name.starts_with(".ARM.exidx"))
        {
            // The linker shortens most RISC-V calls by half. Padding takes half an alignment on average.
            let is_call = |flags| {
                matches!(
                    flags,
                    RelocationFlags::Elf {
                        r_type: elf::R_RISCV_CALL_PLT
                    }
                )
            };
            let riscv = file.architecture() == object::Architecture::Riscv32;
            let relaxed = section
                .relocations()
                .filter(|(_, relocation)| riscv && is_call(relocation.flags()))
                .count();
            bytes[number] +=
                section.size() - 4 * relaxed as u64 + section.align().saturating_sub(2) / 2;
        }
    }
    Ok(bytes.into_iter().map(|bytes| bytes as f32).collect())
}
