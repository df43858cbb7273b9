//! What code costs on each processor, in bytes and in time.

use super::weights::{self, Weights};
use super::{Arch, Target};

pub struct Costs {
    pub weights: Weights,
    pub argument_registers: u32,
    pub result_registers: u32,
    /// A direct call, after the linker has relaxed it.
    pub call: f32,
    /// A copy from one register to another.
    pub copy: f32,
    /// A store to the stack, or a load from it.
    pub spill: f32,
    /// The unwind tables' share for one more function.
    pub unwind_entry: f32,
    /// Offsets and numbers below these fit in the short encodings.
    pub near_offset: i64,
    pub small_number: i128,
    /// What a call itself puts on the stack.
    pub return_address: u64,
    /// The bytes by which one rewrite may grow a stack frame.
    pub frame_allowance: u64,
    pub time: TimePrices,
}

/// What run time is worth, in IR and in machine code alike.
#[derive(Clone, Copy)]
pub struct TimePrices {
    /// The bytes that are worth making one loop 1% slower.
    pub bytes_per_percent: f32,
    /// The most instructions that a call adds to its caller's trip.
    pub longest_call: f32,
    /// How many trips each loop of a callee is taken to make.
    pub trips: f32,
}

/// Where size is scarce, a byte is a far larger part of the program. With no bound on a call, more
/// than one trip would multiply down a chain of calls and hide the hot loops.
const SMALL_PROGRAMS: TimePrices = TimePrices {
    bytes_per_percent: 8.0,
    longest_call: f32::INFINITY,
    trips: 1.0,
};

/// Much of `std` has a long path that seldom runs, such as flushing a buffer. Counted in full, that
/// would make a tight loop look slow.
const HOSTED: TimePrices = TimePrices {
    bytes_per_percent: 60.0,
    longest_call: 400.0,
    trips: 8.0,
};

const THUMB2: Costs = Costs {
    weights: weights::THUMB2,
    argument_registers: 4,
    result_registers: 4,
    call: 4.0,
    copy: 2.0,
    spill: 2.0,
    unwind_entry: 0.0,
    near_offset: 124,
    small_number: 256,
    return_address: 0,
    frame_allowance: 128,
    time: SMALL_PROGRAMS,
};

const THUMB1: Costs = Costs {
    weights: weights::THUMB1,
    ..THUMB2
};

const RISCV32: Costs = Costs {
    weights: weights::RISCV32,
    argument_registers: 8,
    result_registers: 2,
    small_number: 2048,
    ..THUMB2
};

const WASM32: Costs = Costs {
    weights: weights::WASM32,
    argument_registers: 1000,
    result_registers: 1,
    call: 3.0,
    spill: 7.0,
    near_offset: 128,
    small_number: 64,
    ..THUMB2
};

const AARCH64: Costs = Costs {
    weights: weights::AARCH64,
    argument_registers: 8,
    result_registers: 8,
    call: 4.0,
    copy: 4.0,
    spill: 4.0,
    unwind_entry: 36.0,
    near_offset: 4096,
    small_number: 4096,
    return_address: 0,
    frame_allowance: 256,
    time: HOSTED,
};

const X86_64: Costs = Costs {
    weights: weights::X86_64,
    argument_registers: 6,
    result_registers: 3,
    call: 5.0,
    copy: 3.0,
    spill: 5.0,
    unwind_entry: 28.0,
    near_offset: 128,
    small_number: 128,
    return_address: 8,
    frame_allowance: 256,
    time: HOSTED,
};

/// Also the guess for an unknown processor. Trials correct it.
const ARM: Costs = Costs {
    weights: weights::AARCH64,
    result_registers: 2,
    copy: 4.0,
    spill: 4.0,
    near_offset: 4096,
    ..THUMB2
};

impl Costs {
    pub(super) fn of(target: Target) -> &'static Self {
        match (target.arch, target.is_firmware()) {
            (Arch::X86_64, false) => &X86_64,
            (Arch::X86_64, true) => &const { X86_64.bare() },
            (Arch::AArch64, false) => &AARCH64,
            (Arch::AArch64, true) => &const { AARCH64.bare() },
            (Arch::Thumb1, _) => &THUMB1,
            (Arch::Thumb2, _) => &THUMB2,
            (Arch::RiscV32 | Arch::RiscV64, true) => &RISCV32,
            (Arch::RiscV32 | Arch::RiscV64, false) => &const { RISCV32.hosted(28.0) },
            (Arch::Arm | Arch::Other, true) => &ARM,
            (Arch::Arm, false) => &const { ARM.hosted(8.0) },
            (Arch::Other, false) => &const { ARM.hosted(28.0) },
            (Arch::Wasm, _) => &WASM32,
        }
    }

    const fn bare(self) -> Self {
        Self {
            unwind_entry: 0.0,
            time: SMALL_PROGRAMS,
            ..self
        }
    }

    const fn hosted(self, unwind_entry: f32) -> Self {
        Self {
            unwind_entry,
            time: HOSTED,
            ..self
        }
    }
}

impl TimePrices {
    /// With run time worth `weight` times as much.
    pub fn weighted(self, weight: f32) -> Self {
        Self {
            bytes_per_percent: self.bytes_per_percent * weight,
            ..self
        }
    }

    /// The bytes that one more instruction is worth, if it adds this fraction to a loop's trip.
    pub fn of_instruction(self, heat: f32) -> f32 {
        self.bytes_per_percent * 100.0 * heat
    }
}
