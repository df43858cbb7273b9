//! What a chip's support crates do, in miniature: one crate lists the interrupts, and another defines
//! some of their handlers, a boot loader and a flash driver that runs from RAM.

use object::{Object, ObjectSection};

use crate::support::Project;
use crate::support::image::{assert_interrupts, code_in, inspect};

const PERIPHERALS: &str = r#"#![no_std]
unsafe extern "C" { fn Reset(); fn DefaultHandler(); fn TIMER(); fn UART(); fn GPIO(); }
type Handler = unsafe extern "C" fn();
#[unsafe(no_mangle)] #[unsafe(link_section = ".vector_table.reset")]
static RESET: Handler = Reset;
#[unsafe(no_mangle)] #[unsafe(link_section = ".vector_table.exceptions")]
static EXCEPTIONS: [Handler; 14] = [DefaultHandler; 14];
#[unsafe(no_mangle)] #[unsafe(link_section = ".vector_table.interrupts")]
static INTERRUPTS: [Handler; 3] = [TIMER, UART, GPIO];
"#;

/// The driver and the handlers all repeat `command`, which must not be shared from RAM.
const HAL: &str = r#"#![no_std]
use peripherals as _;
#[used] #[unsafe(link_section = ".boot2")]
static BOOT: [u8; 12] = *b"second stage";

#[inline(always)]
fn command(port: *mut u32, word: u32) {
    unsafe {
        port.write_volatile(port.add(1).read_volatile() ^ word);
        port.add(2).write_volatile(port.add(3).read_volatile() + word);
        while port.add(4).read_volatile() & 1 == 0 {}
    }
}
#[unsafe(no_mangle)] extern "C" fn TIMER() { command(0x4000_0000 as _, 3) }
#[unsafe(no_mangle)] extern "C" fn GPIO() { command(0x4000_1000 as _, 5) }

#[inline(never)] #[unsafe(link_section = ".data.ram_func")]
fn write_flash(word: u32) { command(0x1800_0000 as _, word) }
pub fn store(word: u32) { command(0x4000_2000 as _, word); write_flash(word) }
"#;

const MAIN: &str = r#"#![no_std]
#![no_main]
#[unsafe(no_mangle)] extern "C" fn Reset() -> ! { loop { app::store(core::hint::black_box(7)) } }
#[unsafe(no_mangle)] extern "C" fn DefaultHandler() { loop {} }
#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
"#;

const SCRIPT: &str = "
MEMORY {
  BOOT : ORIGIN = 0x10000000, LENGTH = 0x100
  FLASH : ORIGIN = 0x10000100, LENGTH = 64K
  RAM : ORIGIN = 0x20000000, LENGTH = 64K
}
ENTRY(Reset);
EXTERN(RESET EXCEPTIONS INTERRUPTS);
PROVIDE(TIMER = DefaultHandler);
PROVIDE(UART = DefaultHandler);
PROVIDE(GPIO = DefaultHandler);
SECTIONS {
  .boot2 : { KEEP(*(.boot2)) } > BOOT
  .vector_table : {
    LONG(ORIGIN(RAM) + LENGTH(RAM));
    KEEP(*(.vector_table.reset)) KEEP(*(.vector_table.exceptions)) KEEP(*(.vector_table.interrupts))
  } > FLASH
  .text : { *(.text .text.*) } > FLASH
  .data : { *(.data .data.*) } > RAM AT > FLASH
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.*) }
}";

#[test]
fn a_librarys_handlers_boot_loader_and_driver_in_ram_stay_in_place() {
    let project = Project::new("hal")
        .manifest(
            "lto = 'fat'\ncodegen-units = 1\n[dependencies]\nperipherals.path = 'peripherals'",
        )
        .file(
            "peripherals/Cargo.toml",
            "[package]\nname = 'peripherals'\nedition = '2024'",
        )
        .file("peripherals/src/lib.rs", PERIPHERALS)
        .file("src/lib.rs", HAL)
        .file("src/main.rs", MAIN)
        .file("link.x", SCRIPT);
    for target in ["thumbv6m-none-eabi", "thumbv7em-none-eabihf"] {
        let program = project
            .outline(&format!("build --target {target}"))
            .env("RUSTFLAGS", "-Clink-arg=-Tlink.x -Clink-arg=--emit-relocs")
            .shared_executable();
        assert_interrupts(&program, 0x1000_0100, &[(0, "TIMER"), (2, "GPIO")]);
        inspect(&program, |file| {
            let boot = file.section_by_name(".boot2").unwrap();
            assert_eq!(
                (boot.address(), boot.data().unwrap()),
                (0x1000_0000, &b"second stage"[..])
            );
            let (functions, outside) = code_in(file, ".data");
            assert!(functions.contains("app::write_flash"), "{functions:?}");
            assert_eq!(outside, [].into());
        });
    }
}
