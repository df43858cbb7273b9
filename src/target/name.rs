//! What a target's name says, as rustc or as LLVM spells it.

use super::{Arch, Data, System, Target};

impl Target {
    /// The target that `--target` names so, if [`link`](crate::link) can build for it.
    pub fn supported(name: &str) -> Option<Self> {
        Self::of(name).filter(|_| Self::obstacle(name).is_none())
    }

    /// Why programs for a target cannot be linked, as a clause that follows its name.
    pub(crate) fn obstacle(name: &str) -> Option<&'static str> {
        let has = |words: &[&str]| name.split('-').any(|part| words.contains(&part));
        let processor = name.split('-').next().unwrap_or_default();
        if has(&["apple"]) {
            Some(
                "uses the Mach-O format, which cargo-outline does not link. On a Mac, use \
                 `--target` to build firmware or WebAssembly",
            )
        } else if has(&["windows", "cygwin", "uefi"]) {
            (processor != "x86_64" || !has(&["windows"]) || !has(&["msvc"]))
                .then_some("uses the PE format, which cargo-outline links only for MSVC on x86-64")
        } else if has(&["emscripten"]) {
            Some(
                "is linked by Emscripten, whose output cannot be checked against the stock build's",
            )
        } else if has(&["aix", "zos", "nvptx64", "amdgcn", "bpfel", "bpfeb", "spirv"]) {
            Some("has no linker that takes ELF or WebAssembly objects")
        } else {
            None
        }
    }

    /// Until [`Target::with_layout`], its data are those that are usual for its processor.
    pub(crate) fn of(name: &str) -> Option<Self> {
        let processor = name.split('-').next().filter(|it| !it.is_empty())?;
        let starts = |start| processor.starts_with(start);
        let arch = match processor {
            "x86_64" => Arch::X86_64,
            "thumbv6m" | "thumbv8m.base" => Arch::Thumb1,
            "thumbv7m" | "thumbv7em" | "thumbv8m.main" => Arch::Thumb2,
            _ if starts("aarch64") => Arch::AArch64,
            _ if starts("arm") || starts("thumb") => Arch::Arm,
            _ if starts("riscv32") => Arch::RiscV32,
            _ if starts("riscv64") => Arch::RiscV64,
            _ if starts("wasm") => Arch::Wasm,
            _ => Arch::Other,
        };
        // LLVM's name for a bare target may have no system at all.
        let mut rest = name.split('-').skip(1);
        let is_bare = rest.all(|it| ["unknown", "elf", "eabi", "eabihf"].contains(&it));
        let mut systems = name.split('-');
        let system = systems.find(|it| ["none", "linux", "windows"].contains(it));
        let target = Self {
            name: name.into(),
            arch,
            system: System::Other,
            data: Data {
                pointer_bits: if processor.contains("64") { 64 } else { 32 },
                is_little_endian: true,
                aligns_naturally: true,
            },
        };
        Some(target.on(system.unwrap_or(if is_bare { "none" } else { "" })))
    }

    /// On the system that a specification calls `os`.
    pub(crate) fn on(self, os: &str) -> Self {
        let system = match os {
            "none" if !self.is_wasm() => System::Bare,
            "linux" => System::Linux,
            "windows" => System::Windows,
            _ => System::Other,
        };
        Self { system, ..self }
    }

    /// Whether the target that LLVM calls `name` has this processor, in the same version.
    pub(crate) fn has_processor_of(self, name: &str) -> bool {
        Self::of(name).is_some_and(|other| other.processor() == self.processor())
    }

    /// For Thumb, its version as `.arch` takes it.
    pub(crate) fn arm_architecture(self) -> String {
        self.processor().replace("thumb", "arm")
    }

    /// Whether its assembler starts with Thumb's instructions.
    pub(crate) fn starts_in_thumb(self) -> bool {
        self.processor().starts_with("thumb")
    }

    pub(super) fn processor(self) -> &'static str {
        self.name.as_str().split('-').next().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::{Arch, Target};

    #[test]
    fn rustcs_name_and_llvms_give_the_same_machine() {
        #[rustfmt::skip]
        let all = [
            ("thumbv8m.base-none-eabi", "thumbv8m.base-unknown-none-eabi", Arch::Thumb1, true),
            ("thumbv7em-none-eabihf", "thumbv7em-unknown-none-eabihf", Arch::Thumb2, true),
            ("armv7r-none-eabi", "armv7r-unknown-none-eabi", Arch::Arm, true),
            ("riscv32imc-unknown-none-elf", "riscv32", Arch::RiscV32, true),
            ("riscv64gc-unknown-linux-gnu", "riscv64-unknown-linux-gnu", Arch::RiscV64, false),
            ("aarch64-unknown-none", "aarch64-unknown-none", Arch::AArch64, true),
            ("avr-none", "avr-unknown-unknown", Arch::Other, true),
            ("wasm32v1-none", "wasm32-unknown-unknown", Arch::Wasm, false),
        ];
        for (rustc, llvm, arch, is_firmware) in all {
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
    fn machine_code_is_rewritten_only_on_the_systems_that_the_stage_was_written_for() {
        let is_tuned = |rustc, llvm, abi| {
            let target = Target::of(llvm).unwrap();
            target
                .as_in(Target::supported(rustc).unwrap(), abi)
                .is_tuned()
        };
        assert!(is_tuned("riscv32imc-unknown-none-elf", "riscv32", "ilp32"));
        assert!(!is_tuned("riscv32imc-esp-espidf", "riscv32", "ilp32"));
        assert!(!is_tuned("riscv32e-unknown-none-elf", "riscv32", "ilp32e"));
        assert!(!is_tuned(
            "thumbv7m-nuttx-eabi",
            "thumbv7m-unknown-none-eabi",
            ""
        ));
        assert!(!is_tuned(
            "x86_64-unknown-none",
            "x86_64-unknown-none-elf",
            ""
        ));
    }

    #[test]
    fn the_layout_tells_pointers_and_unusual_data() {
        for (layout, bits, is_usual) in [
            (
                "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
                32,
                true,
            ),
            (
                "e-m:e-p270:32:32-p272:64:64-i64:64-i128:128-n8:16:32:64-S128",
                64,
                true,
            ),
            ("E-m:e-p:32:32-Fn32-i64:64-n32", 32, false),
            (
                "e-m:e-p:32:32-i128:128-f64:32:64-f80:32-n8:16:32-S128",
                32,
                false,
            ),
            ("e-P1-p:16:8-i8:8-i16:8-i32:8-i64:8-n8:16-a:8", 16, false),
        ] {
            let target = Target::of("any").unwrap().with_layout(layout);
            assert_eq!(
                (target.pointer_bits(), target.has_usual_data()),
                (bits, is_usual)
            );
        }
    }

    #[test]
    fn other_formats_are_not_supported() {
        assert!(Target::supported("x86_64-pc-windows-msvc").is_some());
        for name in [
            "",
            "aarch64-apple-darwin",
            "x86_64-pc-windows-gnu",
            "aarch64-pc-windows-msvc",
            "x86_64-unknown-uefi",
            "nvptx64-nvidia-cuda",
            "wasm32-unknown-emscripten",
        ] {
            assert_eq!(Target::supported(name), None, "{name}");
        }
    }
}
