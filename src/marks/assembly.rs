//! The marks of what the program's own assembly counts on.
//!
//! An `asm!` block that reads a register that no operand gives it counts on what its function's caller
//! left there: a handler reads its return address, the stack pointer or an argument. Rust does not
//! promise that, but it holds in a stock build for as long as the compiler puts nothing in front.

use crate::llvm::{Global, Module};
use crate::statements::{statements, words};
use crate::target::Arch;

/// No allow-list has this attribute, so nothing is shared with such a function, or inlined on trial.
const READS_ENTRY: &str = "outline-reads-entry";
const UNTYPED: &str = "outline-untyped";

/// Mnemonics whose first operand is read, however many follow.
const READ_FIRST: [&str; 9] = [
    "st", "vst", "push", "beq", "bne", "blt", "bge", "bgt", "ble",
];
/// Mnemonics that overwrite the first of two operands.
const WRITE_FIRST: [&str; 8] = ["mov", "mv", "l", "adr", "auipc", "mrs", "csrr", "pop"];

/// For the declaration of a symbol that is not marked as a function, and so lacks the Thumb bit.
pub fn mark_untyped(function: Global<'_>) {
    function.set_string_attribute(UNTYPED, "");
}

pub fn is_untyped(function: Global<'_>) -> bool {
    function.string_attribute(UNTYPED).is_some()
}

/// Marks each function that reads such a register, and returns them.
pub fn mark_readers_of_entry<'m>(module: &'m Module<'_>, arch: Arch) -> Vec<Global<'m>> {
    let reads = |function: &Global<'_>| {
        function.assembly_blocks().any(|block| {
            let is_reversed = arch == Arch::X86_64 && !block.has_intel_syntax();
            reads_other_register(arch, &block.text(), &block.constraints(), is_reversed)
        })
    };
    let readers: Vec<_> = module.functions().filter(reads).collect();
    for function in &readers {
        // With its name as the value it equals no other function, so it becomes no thunk.
        function.set_string_attribute(READS_ENTRY, &function.name());
        function.set_string_attribute("nooutline", "");
        // Its calls stay in their callers.
        function.add_attribute("nomerge");
    }
    readers
}

pub fn reads_entry(function: Global<'_>) -> bool {
    function.string_attribute(READS_ENTRY).is_some()
}

/// With `is_reversed`, an instruction's destination is its last operand.
fn reads_other_register(arch: Arch, text: &str, constraints: &str, is_reversed: bool) -> bool {
    // Any word of an unknown processor's assembly may be a register.
    if arch == Arch::Other {
        return statements(text).any(|(_, operands)| !operands.is_empty());
    }
    let constraints: Vec<_> = constraints.split(',').collect();
    let inputs = constraints.iter().filter(|it| !it.starts_with(['=', '~']));
    // A number stands for the register of that output.
    let inputs = inputs.map(|it| {
        it.parse()
            .ok()
            .and_then(|at: usize| constraints.get(at))
            .unwrap_or(it)
    });
    let named = |text: &str| {
        words(text)
            .filter_map(|it| register(arch, it))
            .fold(0, |all, bit| all | bit)
    };
    let mut known = inputs
        .filter(|it| it.contains('{'))
        .fold(0u64, |all, it| all | named(it));
    statements(text).any(|(mnemonic, operands)| {
        let mnemonic = mnemonic.to_lowercase();
        let is_one_of = |starts: &[&str]| starts.iter().any(|start| mnemonic.starts_with(start));
        let (first, rest) = match is_reversed {
            true => operands
                .rsplit_once(',')
                .map_or((operands, ""), |(rest, last)| (last, rest)),
            false => operands.split_once(',').unwrap_or((operands, "")),
        };
        let (written, read) = match mnemonic.as_str() {
            _ if mnemonic.starts_with('.') => ("", ""),
            _ if is_one_of(&["ldm"]) => (rest, first),
            _ if is_one_of(&["pop"]) => (operands, ""),
            _ if is_one_of(&READ_FIRST) || first.contains(['[', '(']) => ("", operands),
            _ if is_one_of(&WRITE_FIRST) || rest.contains(',') => (first, rest),
            // It only sets the stack pointer.
            "msr" => ("", rest),
            _ => ("", operands),
        };
        let is_unknown = named(read) & !known != 0;
        known |= named(written);
        is_unknown
    })
}

/// A bit for each register that a call or a prologue may change, under any of its names.
fn register(arch: Arch, name: &str) -> Option<u64> {
    const RISC_V: &str = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 \
                          s7 s8 s9 s10 s11 t3 t4 t5 t6";
    let name = name.to_lowercase();
    let numbered = |prefixes: &[char], count| {
        let number = name.strip_prefix(prefixes)?.parse::<usize>().ok();
        number.filter(|&number| number < count)
    };
    let number = match (arch, name.as_str()) {
        (Arch::Thumb1 | Arch::Thumb2 | Arch::Arm, "ip") => 12,
        (Arch::Thumb1 | Arch::Thumb2 | Arch::Arm, "sp" | "msp") => 13,
        (Arch::Thumb1 | Arch::Thumb2 | Arch::Arm, "lr") => 14,
        (Arch::Thumb1 | Arch::Thumb2 | Arch::Arm, _) => numbered(&['r'], 15)?,
        (Arch::RiscV32 | Arch::RiscV64, "fp") => 8,
        (Arch::RiscV32 | Arch::RiscV64, _) => numbered(&['x'], 32)
            .or_else(|| RISC_V.split(' ').position(|it| it == name))
            .filter(|number| ![0, 3, 4].contains(number))?,
        (Arch::AArch64, "fp") => 29,
        (Arch::AArch64, "lr") => 30,
        (Arch::AArch64, "sp") => 31,
        (Arch::AArch64, _) => numbered(&['x', 'w'], 31)?,
        (Arch::X86_64, _) => {
            let stem = name
                .strip_prefix(['r', 'e'])
                .unwrap_or(&name)
                .trim_end_matches('d');
            let is_number = stem == name && !name.starts_with(char::is_alphabetic);
            let stems = ["di", "si", "dx", "cx", "8", "9", "sp", "bp"];
            stems.iter().position(|it| *it == stem && !is_number)?
        }
        (Arch::Wasm | Arch::Other, _) => return None,
    };
    Some(1 << number)
}

#[cfg(test)]
mod tests {
    use super::{Arch::*, reads_other_register};

    #[test]
    fn only_a_register_that_nothing_has_set_counts() {
        for (arch, text, constraints, reads) in [
            (Thumb2, "mov ${0}, lr", "=&r", true),
            (Thumb2, "tst LR, #4\nite eq", "~{lr}", true),
            (Thumb2, "mrs ${0}, MSP", "=r", true),
            (Thumb1, "str r1, [${0}]", "r", true),
            (Thumb2, "stmdb ${0}!, {r4-r11}", "r", true),
            (Thumb1, "adds r0, #1", "=&{r0},0", false),
            (Thumb1, "ldr r2, =1; adds r0, r1, r2", "=&{r0},{r1}", false),
            (Thumb2, "msr msp, ${0}\nmrs ${1}, PRIMASK", "r,=r", false),
            (RiscV32, "mv ${0}, ra", "=r", true),
            (RiscV32, "sw a1, 0(a0)", "{x10}", true),
            (RiscV32, "slli x0, x0, 0x1f\nadd a0, a1, gp", "{x11}", false),
            (AArch64, "mov ${0}, x30", "=r", true),
            (X86_64, "mov ${0}, [rsp + 8]", "=r", true),
            (
                X86_64,
                "mov ${0}, rbx\nmov ecx, 8\nadd ecx, edi",
                "=r,{di}",
                false,
            ),
        ] {
            assert_eq!(
                reads_other_register(arch, text, constraints, false),
                reads,
                "{text}"
            );
        }
    }
}
