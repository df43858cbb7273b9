//! What each function of an object calls.

use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, elf};
use rustc_hash::FxHashMap;

use crate::graph::Use;
use crate::target::Arch;

/// For each of `symbols`, the undefined symbols that its code calls or jumps to.
pub(super) fn calls(
    object: &[u8],
    symbols: &[String],
    arch: Arch,
) -> object::Result<Vec<Vec<(String, Use)>>> {
    let (file, mut calls) = (
        object::File::parse(object)?,
        vec![Vec::new(); symbols.len()],
    );
    let numbers: FxHashMap<&str, usize> = symbols.iter().map(String::as_str).zip(0..).collect();
    for symbol in file.symbols().filter(|_| arch != Arch::Wasm) {
        let Some((section, &number)) = symbol.section_index().zip(numbers.get(symbol.name()?))
        else {
            continue;
        };
        let section = file.section_by_index(section)?;
        for (at, relocation) in section.relocations() {
            let how = kind_of_use(arch, &relocation, section.data()?, at as usize);
            if let RelocationTarget::Symbol(used) = relocation.target()
                && let used = file.symbol_by_index(used)?
                && used.is_undefined()
                // Thumb calls a routine of the runtime from a register if it does so often.
                && (how != Use::Address || used.name()?.starts_with("__aeabi_"))
            {
                calls[number].push((used.name()?.to_owned(), how));
            }
        }
    }
    Ok(calls)
}

fn kind_of_use(arch: Arch, relocation: &object::Relocation, code: &[u8], at: usize) -> Use {
    let RelocationFlags::Elf { r_type } = relocation.flags() else {
        return kind_of_x86_use(&code[..at]);
    };
    match (arch, r_type) {
        (Arch::Thumb1 | Arch::Thumb2 | Arch::Arm, elf::R_ARM_THM_PC22 | elf::R_ARM_CALL) => {
            Use::Call
        }
        (
            Arch::Thumb1 | Arch::Thumb2 | Arch::Arm,
            elf::R_ARM_JUMP24 | elf::R_ARM_THM_JUMP24 | elf::R_ARM_THM_JUMP19,
        ) => Use::Jump,
        (Arch::AArch64, elf::R_AARCH64_CALL26) => Use::Call,
        (Arch::AArch64, elf::R_AARCH64_JUMP26) => Use::Jump,
        // A jump's `auipc` sets `t1`.
        (Arch::RiscV32 | Arch::RiscV64, elf::R_RISCV_CALL_PLT) => match code[at..] {
            [0x17, second, ..] if second & 0xf == 3 => Use::Jump,
            _ => Use::Call,
        },
        (Arch::X86_64, _) => kind_of_x86_use(&code[..at]),
        _ => Use::Address,
    }
}

fn kind_of_x86_use(code_before: &[u8]) -> Use {
    match code_before {
        [.., 0xe8] | [.., 0xff, 0x15] => Use::Call,
        [.., 0xe9] | [.., 0x0f, 0x80..=0x8f] | [.., 0xff, 0x25] => Use::Jump,
        _ => Use::Address,
    }
}
