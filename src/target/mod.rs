//! The machine that a program is for. Nothing else reads a target's name.

mod costs;
mod name;
mod weights;

use std::fmt;

use ustr::Ustr;

pub(crate) use costs::{Costs, TimePrices};
#[cfg(test)]
pub(crate) use weights::CHARGES;
pub(crate) use weights::Charge;

/// A target that programs can be linked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    name: Ustr,
    pub(crate) arch: Arch,
    system: System,
    data: Data,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arch {
    X86_64,
    AArch64,
    /// Armv6-M and the baseline of Armv8-M.
    Thumb1,
    Thumb2,
    /// Any other 32-bit Arm. Its programs may mix Arm and Thumb code.
    Arm,
    RiscV32,
    RiscV64,
    Wasm,
    /// Nothing is known of its instructions.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum System {
    Bare,
    Linux,
    Windows,
    Other,
}

/// How values lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Data {
    pointer_bits: u32,
    is_little_endian: bool,
    /// Each integer of up to 64 bits is aligned to its size.
    aligns_naturally: bool,
}

/// The kind of file that its linker reads and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Elf,
    Wasm,
    Coff,
}

impl Target {
    /// With what a module's `target datalayout` says.
    pub(crate) fn with_layout(self, layout: &str) -> Self {
        let parts = || layout.split('-');
        let pointer = parts().find_map(|it| it.strip_prefix("p:")?.split(':').next()?.parse().ok());
        let data = Data {
            pointer_bits: pointer.unwrap_or(64),
            is_little_endian: !parts().any(|it| it == "E"),
            aligns_naturally: parts().any(|it| it.starts_with("i64:64")),
        };
        Self { data, ..self }
    }

    /// With what LLVM's name does not tell: the system, which only rustc's does, and the ABI.
    pub(crate) fn as_in(self, requested: Self, abi: &str) -> Self {
        // RISC-V's embedded ABIs have half the registers.
        let has_few_registers = ["ilp32e", "lp64e"].contains(&abi);
        Self {
            arch: if has_few_registers {
                Arch::Other
            } else {
                self.arch
            },
            system: requested.system,
            ..self
        }
    }

    /// Whether its programs run from flash, with no operating system.
    pub fn is_firmware(self) -> bool {
        self.system == System::Bare
    }

    /// Whether an operating system loads its programs.
    pub fn is_hosted(self) -> bool {
        !self.is_firmware() && !self.is_wasm()
    }

    /// Whether its programs run on Linux.
    pub fn is_linux(self) -> bool {
        self.system == System::Linux
    }

    /// Whether its programs run on Windows.
    pub fn is_windows(self) -> bool {
        self.system == System::Windows
    }

    /// Whether the stages that rewrite machine code, or bring their own, were written for it.
    pub(crate) fn is_tuned(self) -> bool {
        match self.arch {
            Arch::X86_64 => self.is_linux() && self.pointer_bits() == 64,
            Arch::Thumb1 | Arch::Thumb2 | Arch::RiscV32 => self.is_firmware(),
            _ => false,
        }
    }

    /// Whether a pass may take constants apart into bytes, and count on the fields of `core`'s types.
    pub(crate) fn has_usual_data(self) -> bool {
        self.data.is_little_endian && self.aligns_naturally()
    }

    pub(crate) fn aligns_naturally(self) -> bool {
        self.data.aligns_naturally && self.pointer_bits() >= 32
    }

    /// Whether its programs have much stack, and large frames.
    pub(crate) fn has_large_stack(self) -> bool {
        self.is_hosted() || self.pointer_bits() == 64
    }

    /// The M profile.
    pub(crate) fn is_thumb(self) -> bool {
        matches!(self.arch, Arch::Thumb1 | Arch::Thumb2)
    }

    /// Any 32-bit Arm.
    pub(crate) fn is_arm(self) -> bool {
        self.is_thumb() || self.arch == Arch::Arm
    }

    /// What the processor itself pushes when it takes an interrupt, with its padding.
    pub(crate) fn exception_frame_bytes(self) -> u64 {
        match self.is_thumb() {
            true if self.name.ends_with("hf") => 108,
            true => 36,
            false => 0,
        }
    }

    pub(crate) fn is_riscv(self) -> bool {
        self.processor().starts_with("riscv")
    }

    pub(crate) fn is_wasm(self) -> bool {
        self.arch == Arch::Wasm
    }

    pub(crate) fn format(self) -> Format {
        match self.system {
            _ if self.is_wasm() => Format::Wasm,
            System::Windows => Format::Coff,
            _ => Format::Elf,
        }
    }

    pub(crate) fn pointer_bits(self) -> u32 {
        self.data.pointer_bits
    }

    pub(crate) fn costs(self) -> &'static Costs {
        Costs::of(self)
    }
}

/// The name that it was read from.
impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}
