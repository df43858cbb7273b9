//! The machine that a program is for. Nothing else reads a target's name.

mod costs;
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arch {
    X86_64,
    AArch64,
    /// Armv6-M and the baseline of Armv8-M.
    Thumb1,
    Thumb2,
    RiscV32,
    Wasm32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum System {
    Bare,
    Linux,
    Other,
}

impl Target {
    /// The target that `--target` names so, if [`link`](crate::link) can build for it.
    pub fn supported(name: &str) -> Option<Self> {
        let target = Self::of(name)?;
        let systems: &[&str] = match target.arch {
            Arch::X86_64 | Arch::AArch64 => &["unknown-linux-gnu", "unknown-linux-musl"],
            Arch::Thumb1 | Arch::Thumb2 => &["none-eabi", "none-eabihf"],
            Arch::RiscV32 if target.processor() == "riscv32" => &[],
            Arch::RiscV32 => &["unknown-none-elf"],
            Arch::Wasm32 => &["unknown-unknown"],
        };
        systems.contains(&name.split_once('-')?.1).then_some(target)
    }

    /// Reads rustc's name for a target, or LLVM's. `None` if its processor is unknown.
    pub(crate) fn of(name: &str) -> Option<Self> {
        let mut parts = name.split('-');
        let arch = match parts.next()? {
            "x86_64" => Arch::X86_64,
            "aarch64" => Arch::AArch64,
            "thumbv6m" | "thumbv8m.base" => Arch::Thumb1,
            "thumbv7m" | "thumbv7em" | "thumbv8m.main" => Arch::Thumb2,
            "wasm32" => Arch::Wasm32,
            other if other == "riscv32" || other.starts_with("riscv32i") => Arch::RiscV32,
            _ => return None,
        };
        let system = match arch {
            _ if parts.any(|part| part == "linux") => System::Linux,
            Arch::Thumb1 | Arch::Thumb2 | Arch::RiscV32 => System::Bare,
            Arch::X86_64 | Arch::AArch64 | Arch::Wasm32 => System::Other,
        };
        let name = name.into();
        Some(Self { name, arch, system })
    }

    /// Whether its programs run from flash, with no operating system.
    pub fn is_firmware(self) -> bool {
        self.system == System::Bare
    }

    /// Whether its programs run on Linux.
    pub fn is_linux(self) -> bool {
        self.system == System::Linux
    }

    pub(crate) fn is_thumb(self) -> bool {
        matches!(self.arch, Arch::Thumb1 | Arch::Thumb2)
    }

    pub(crate) fn is_wasm(self) -> bool {
        self.arch == Arch::Wasm32
    }

    /// Whether the target that LLVM calls `name` has this processor, in the same version.
    pub(crate) fn has_processor_of(self, name: &str) -> bool {
        Self::of(name).is_some_and(|other| other.processor() == self.processor())
    }

    pub(crate) fn pointer_bits(self) -> u32 {
        match self.arch {
            Arch::X86_64 | Arch::AArch64 => 64,
            Arch::Thumb1 | Arch::Thumb2 | Arch::RiscV32 | Arch::Wasm32 => 32,
        }
    }

    pub(crate) fn costs(self) -> &'static Costs {
        Costs::of(self.arch)
    }

    /// For Thumb, its version as `.arch` takes it.
    pub(crate) fn arm_architecture(self) -> String {
        self.processor().replace("thumb", "arm")
    }

    fn processor(self) -> &'static str {
        self.name.as_str().split('-').next().unwrap_or_default()
    }
}

/// The name that it was read from.
impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::{Arch, Target};

    #[test]
    fn rustcs_name_and_llvms_give_the_same_machine() {
        for (rustc, llvm, arch, is_firmware) in [
            (
                "thumbv8m.base-none-eabi",
                "thumbv8m.base-unknown-none-eabi",
                Arch::Thumb1,
                true,
            ),
            (
                "thumbv7em-none-eabihf",
                "thumbv7em-unknown-none-eabihf",
                Arch::Thumb2,
                true,
            ),
            (
                "riscv32imc-unknown-none-elf",
                "riscv32",
                Arch::RiscV32,
                true,
            ),
            (
                "aarch64-unknown-linux-musl",
                "aarch64-unknown-linux-musl",
                Arch::AArch64,
                false,
            ),
            (
                "wasm32-unknown-unknown",
                "wasm32-unknown-unknown",
                Arch::Wasm32,
                false,
            ),
        ] {
            for target in [Target::supported(rustc).unwrap(), Target::of(llvm).unwrap()] {
                assert_eq!(
                    (target.arch, target.is_firmware()),
                    (arch, is_firmware),
                    "{target}"
                );
            }
        }
    }

    #[test]
    fn an_unknown_processor_or_system_is_not_supported() {
        for name in [
            "",
            "avr-none",
            "x86_64-pc-windows-msvc",
            "x86_64-unknown-linux-gnux32",
            "aarch64-unknown-none",
            "riscv32e-unknown-none-elf",
            "riscv32-unknown-none-elf",
            "wasm32-wasip1",
        ] {
            assert_eq!(Target::supported(name), None, "{name}");
        }
    }
}
