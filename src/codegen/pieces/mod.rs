//! Generates the assembly text of a large program on several threads.
//!
//! Each thread compiles the whole module, in which the other threads' functions are stubs.
//! So every symbol looks as it does in one compilation, and the joined pieces hold the same code.

mod data;
mod join;
#[cfg(test)]
mod tests;

use indexmap::IndexSet;

use crate::asm::Isa;
use crate::error::Result;
use crate::ir::pieces::{self, Pieces};
use crate::llvm::TargetSettings;
use crate::measure::Compiled;
use crate::request::Reporter;
use crate::{cores, ir, measure};

const MOST_PIECES: usize = 8;

/// It shapes the debug info, so it does not depend on the machine. A power of two keeps most
/// machines' cores equally busy.
pub(super) fn count(ir: &str, isa: Isa) -> usize {
    // A piece with fewer does not repay printing the module, which x86-64 does in any case.
    let least_instructions = if isa == Isa::X86 { 10_000 } else { 20_000 };
    let most = pieces::instructions(ir) / least_instructions;
    1 << most.clamp(1, MOST_PIECES).ilog2()
}

/// The assembly text of a module. Any number of pieces starts from printed IR, since the order of a
/// value's uses shapes code, and printing loses it.
pub(super) fn generate(
    ir: String,
    settings: &TargetSettings,
    count: usize,
    reporter: &Reporter<'_>,
) -> Result<Compiled<String>> {
    if count == 1 {
        return whole(&ir, settings);
    }
    let module = ir::Module::parse_headers(ir)?;
    if let Some(joined) = in_pieces(&module, settings, count)? {
        return Ok(joined);
    }
    reporter.skip(
        "generating code in parallel partitions, because functions depend on each other".into(),
    );
    whole(&module.print(), settings)
}

fn in_pieces(
    module: &ir::Module,
    settings: &TargetSettings,
    count: usize,
) -> Result<Option<Compiled<String>>> {
    let Some(pieces) = Pieces::of(module, count) else {
        return Ok(None);
    };
    let (mut texts, mut warnings) = (Vec::new(), IndexSet::new());
    for compiled in cores::map(&pieces.numbers(), |&it| whole(&pieces.print(it), settings)) {
        let compiled = compiled?;
        texts.push(compiled.output);
        warnings.extend(compiled.warnings);
    }
    Ok(join::join(&texts).map(|output| Compiled {
        output,
        warnings: warnings.into_iter().collect(),
    }))
}

fn whole(ir: &str, settings: &TargetSettings) -> Result<Compiled<String>> {
    measure::compile(ir, settings, |module, machine| {
        module.emit_assembly(machine)
    })
}
