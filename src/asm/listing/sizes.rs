//! Asks the assembler how long each distinct instruction is.

use std::fmt::Write;

use object::{Object, ObjectSymbol};

use super::program::{Program, symbols};
use crate::asm::Assemble;
use crate::asm::isa::{Flow, Instruction, Isa, below_return_address};
use crate::error::{Error, Result};

/// Sets the size of the open functions' instructions: others may need features that the target
/// lacks. Returns the size that each has in called shared code.
pub fn measure(program: &mut Program, assemble: Assemble) -> Result<Vec<u8>> {
    let isa = program.isa;
    let mut probe = program.preamble.join("\n") + "\n\t.text\n";
    if isa.is_thumb() {
        probe += "\t.code\t16\n";
    }
    let mut moved = vec![0; program.instructions.all.len()];
    let mut is_wanted = vec![false; moved.len()];
    let open = program.functions.iter().filter(|it| it.is_open());
    for step in open.flat_map(|function| function.steps()) {
        is_wanted[step.id.0 as usize] = true;
        is_wanted[step.key.0 as usize] = true;
    }
    let mut asked = Vec::new();
    for (index, instruction) in program.instructions.all.iter_mut().enumerate() {
        if instruction.size == 0 {
            instruction.size = size_by_spelling(isa, instruction).unwrap_or(0);
        }
        moved[index] = instruction.size;
        if instruction.size != 0 || !is_wanted[index] {
            continue;
        }
        let adjusted = (isa == Isa::X86 && instruction.text.contains("%rsp"))
            .then(|| below_return_address(instruction.text))
            .flatten();
        for (text, is_adjusted) in [(Some(instruction.text), false), (adjusted.as_deref(), true)] {
            let Some(text) = text else { continue };
            if instruction.predicated {
                let mnemonic = text.split(['.', '\t']).next().unwrap_or_default();
                let _ = writeln!(
                    probe,
                    "\tit\t{}",
                    &mnemonic[mnemonic.len().saturating_sub(2)..]
                );
            }
            // An undefined local label would be an error; any other symbol is a relocation.
            let (number, text) = (asked.len(), text.replace(".L", "_L"));
            let _ = writeln!(probe, "from.{number}:\n\t{text}\nto.{number}:");
            asked.push((index, is_adjusted));
        }
    }

    let bytes = assemble(&probe)?;
    let object =
        object::File::parse(&*bytes).map_err(|error| Error::Internal(error.to_string()))?;
    let mut lengths = vec![0u64; asked.len()];
    for symbol in object.symbols() {
        let Some((side, number)) = symbol.name().ok().and_then(|name| name.split_once('.')) else {
            continue;
        };
        match (
            side,
            number
                .parse()
                .ok()
                .and_then(|number: usize| lengths.get_mut(number)),
        ) {
            ("from", Some(length)) => *length = length.wrapping_sub(symbol.address()),
            ("to", Some(length)) => *length = length.wrapping_add(symbol.address()),
            _ => {}
        }
    }
    for ((index, is_adjusted), length) in asked.into_iter().zip(lengths) {
        moved[index] = length as u8;
        if !is_adjusted {
            program.instructions.all[index].size = length as u8;
        }
    }
    Ok(moved)
}

/// The size of an instruction that cannot be assembled alone, or whose size does not matter.
fn size_by_spelling(isa: Isa, instruction: &Instruction) -> Option<u8> {
    let is_local = matches!(instruction.flow, Flow::Jump(_) | Flow::Branch(_));
    if !isa.is_thumb() {
        return (is_local || !instruction.movable).then_some(2);
    }
    let operands = instruction.operands();
    let mnemonic = instruction.mnemonic();
    let is_literal = instruction.literal.is_some()
        || symbols(operands).any(|word| word.starts_with(".LCPI") || word.starts_with(".LJTI"));
    if is_local || is_literal {
        Some(
            if mnemonic.ends_with(".w") || mnemonic.starts_with('v') || mnemonic == "bl" {
                4
            } else {
                2
            },
        )
    } else {
        // These have no short form. A vector instruction may be valid only after a `vpt`.
        let is_wide = ["v", "movw", "movt"]
            .iter()
            .any(|it| mnemonic.starts_with(it));
        (is_wide || instruction.flow.callee().is_some()).then_some(4)
    }
}
