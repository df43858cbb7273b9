//! A small firmware project for QEMU. Most tests use it, because its link is the quickest.

use crate::support::Project;

pub const TARGET: &str = "thumbv7m-none-eabi";

/// A target for each instruction set.
pub const ONE_OF_EACH: [&str; 3] = ["thumbv6m-none-eabi", TARGET, "riscv32imac-unknown-none-elf"];

/// Part of what the firmware prints.
pub const GREETING: &str = "scaled=42";

pub const RUSTFLAGS: &str = "rustflags = ['-Clink-arg=-Tlink.x']";

pub const QEMU_FLAGS: &str = "-nographic -monitor none -serial none -chardev stdio,id=console \
                          -semihosting-config enable=on,chardev=console -kernel";

const LINKER_SCRIPT: &str = "
INCLUDE memory.x
ENTRY(start)
PROVIDE(_stack_start = ORIGIN(RAM) + LENGTH(RAM));
SECTIONS {
  .text : { KEEP(*(.start)) *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > FLASH
  .bss : { *(.bss .bss.*) } > RAM
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .eh_frame) }
}
";

pub fn firmware(name: &str) -> Project {
    firmware_for(name, TARGET)
}

pub fn firmware_for(name: &str, target: &str) -> Project {
    let (flash, ram) = match target.get(..5) {
        Some("riscv") => (0x8000_0000, 0x8040_0000),
        Some("armv7" | "aarch") => (0x4010_0000, 0x4040_0000),
        _ => (0, 0x2000_0000),
    };
    let flags = match target.get(..5) {
        Some("armv7") => {
            "rustflags = ['-Clink-arg=-Tlink.x', '-Clink-arg=-ereset', '--cfg=arm_code']"
        }
        Some("aarch") => "rustflags = ['-Clink-arg=-Tlink.x', '-Clink-arg=-ereset']",
        _ => RUSTFLAGS,
    };
    Project::new(name)
        .file("src/main.rs", include_str!("firmware.rs"))
        .file("src/lib.rs", include_str!("library.rs"))
        .file("link.x", LINKER_SCRIPT)
        .file("memory.x", &memory(flash, "64K", ram))
        .file(".cargo/config.toml", &config(target, "", flags))
}

/// Firmware that calls the function `run` of the module `cases`, and ends.
pub fn running(name: &str, target: &str, cases: &str) -> Project {
    let main = include_str!("firmware.rs")
        .replace("    report();", "    cases::run();")
        .replace("use core::hint::black_box;", "");
    let (start, rest) = main.split_once("#[inline(never)]").unwrap();
    let (_, rest) = rest.split_once("\n}\n").unwrap();
    (firmware_for(name, target).file("src/cases.rs", cases))
        .file("src/main.rs", &format!("{start}mod cases;{rest}"))
}

pub fn memory(flash: u32, flash_length: &str, ram: u32) -> String {
    format!(
        "MEMORY\n{{\n  FLASH : ORIGIN = {flash:#x}, LENGTH = {flash_length}\n  \
         RAM : ORIGIN = {ram:#x}, LENGTH = 64K\n}}\n"
    )
}

pub fn qemu(target: &str) -> &'static str {
    match target.get(..7) {
        Some("riscv32") => "qemu-system-riscv32 -machine virt -bios none",
        Some("riscv64") => "qemu-system-riscv64 -machine virt -bios none",
        Some("aarch64") => "qemu-system-aarch64 -machine virt -cpu cortex-a53 -nic none",
        Some("armv7a-") => "qemu-system-arm -machine virt -cpu cortex-a15 -nic none",
        // It has the R profile's divider too. QEMU has no such simple board for a Cortex-R.
        Some("armv7r-") => "qemu-system-arm -machine virt -cpu max -nic none",
        _ => "qemu-system-arm -machine mps2-an386",
    }
}

/// Cargo's configuration, with more lines for its `[build]` and `[target]` tables.
pub fn config(target: &str, build: &str, of_target: &str) -> String {
    let qemu = qemu(target);
    format!(
        "[build]\ntarget = '{target}'\n{build}\n\
         [target.{target}]\nrunner = '{qemu} {QEMU_FLAGS}'\n{of_target}\n"
    )
}

/// Makes the project's linker a script that runs `prelude` and then `rust-lld`.
#[cfg(unix)]
pub fn link_through_script(project: &Project, prelude: &str) {
    project.script("tools/lld", &format!("{prelude}\nexec rust-lld \"$@\""));
    let linker = format!("{RUSTFLAGS}\nlinker = 'tools/lld'");
    project.write(".cargo/config.toml", &config(TARGET, "", &linker));
}
