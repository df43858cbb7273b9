//! Reads an instruction as what it does to the stack, to the flow, and to addresses in registers.
//!
//! Arithmetic that can give neither a stack address nor a function's is left out.

mod aarch64;
mod arm;
mod riscv;
mod thumb;
mod x86;

use std::ops::Range;

use smallvec::SmallVec;

pub(super) use self::thumb::nearby_address;
use crate::target::{Arch, Target};

pub(super) type Register = usize;

/// Holds an address on its way from memory to the program counter.
pub(super) const SCRATCH: Register = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Set(Register, u64),
    /// Replaces bits 16 to 31.
    SetHigh(Register, u64),
    /// The word at this address.
    Literal(Register, u64),
    Forget(Register),
    /// The second register and a constant, into the first.
    Add(Register, Register, i64),
    /// The second register and so many times the third, into the first.
    Sum(Register, Register, Register, i64),
    ShiftLeft(Register, Register, u32),
    /// Rounds down to a multiple.
    Align(Register, Register, u64),
    /// The value, the base and the offset.
    Load(Register, Register, i64),
    Store(Register, Register, i64),
    /// Compares the stack pointer with the register, as the loop that probes a large frame does.
    Probe(Register),
    Call(Destination),
    Jump(Destination),
    /// May jump, and may go on.
    Branch(u64),
    /// Jumps within the function, by a table.
    Switch,
    Return,
    Trap,
    Padding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Destination {
    At(u64),
    In(Register),
}

pub(super) type Effects = SmallVec<[Effect; 4]>;

/// From the bytes at an address: the instruction's length, and its effects in order.
type Decode = fn(&[u8], u64) -> Option<(u64, Effects)>;

pub(super) struct Machine {
    pub(super) decode: Decode,
    pub(super) stack_pointer: Register,
    pub(super) arguments: &'static [Register],
    /// Those that a call may overwrite.
    pub(super) scratch: &'static [Range<Register>],
    /// What a call itself puts on the stack.
    pub(super) return_address: i64,
    pub(super) stack_alignment: u64,
    pub(super) word: usize,
    /// The bits that a pointer to code has besides the address.
    pub(super) code_tag: u64,
    /// For code that is marked as Thumb, where other code is not. Only pointers to it have the tag.
    pub(super) decode_thumb: Option<Decode>,
}

impl Machine {
    pub(super) fn of(target: Target) -> Option<&'static Self> {
        let machine = match target.arch {
            Arch::Thumb1 | Arch::Thumb2 => &thumb::MACHINE,
            Arch::Arm => &arm::MACHINE,
            Arch::RiscV32 if target.is_tuned() => &riscv::MACHINE,
            Arch::RiscV64 => &riscv::MACHINE_64,
            Arch::X86_64 => &x86::MACHINE,
            Arch::AArch64 => &aarch64::MACHINE,
            Arch::RiscV32 | Arch::Wasm | Arch::Other => return None,
        };
        let has_its_words = target.pointer_bits() as usize == 8 * machine.word;
        (has_its_words && target.has_usual_data()).then_some(machine)
    }
}

/// Bits `high` down to `low`.
fn bits(word: u32, high: u32, low: u32) -> u32 {
    (word >> low) & (u32::MAX >> (31 - high + low))
}

fn signed(value: u32, width: u32) -> i64 {
    i64::from((value << (32 - width)) as i32 >> (32 - width))
}

fn halfword(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?).into())
}
