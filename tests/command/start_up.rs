//! A mostly zero static needs no image in flash, where the start-up code is known.

use crate::board;
use crate::support::{Project, loaded_bytes};

/// Start-up code of the form that `cortex-m-rt` has, with `hook` as its `__pre_init`.
fn firmware(name: &str, hook: &str) -> Project {
    let cases = r#"
        use core::{fmt::Write, hint::black_box};
        core::arch::global_asm!(
            ".section .text.Reset", ".global Reset", ".thumb_func", "Reset:",
            "ldr r0, =__sbss", "ldr r1, =__ebss", "movs r2, #0", "b 1f",
            "0: stm r0!, {{r2}}", "1: cmp r0, r1", "bne 0b",
            "ldr r0, =__sdata", "ldr r1, =__edata", "ldr r2, =__sidata", "b 3f",
            "2: ldm r2!, {{r3}}", "stm r0!, {{r3}}", "3: cmp r0, r1", "bne 2b",
            "bl __pre_init", "bl main", ".ltorg",
        );
        #[repr(C)]
        struct Pool { free: u8, slots: [(u16, [u8; 997]); 4], name: &'static str, scale: f32 }
        static mut POOL: Pool =
            Pool { free: 4, slots: [(0x107, [0; 997]); 4], name: "pool", scale: 2.5 };
        #[unsafe(no_mangle)] extern "C" fn DefaultPreInit() { black_box(()); }
        #[unsafe(no_mangle)] extern "C" fn main() -> ! { black_box(run as extern "C" fn())(); crate::exit(0x20026) }
        #[unsafe(no_mangle)] #[inline(never)]
        pub extern "C" fn run() {
            let pool = unsafe { &mut *black_box(&raw mut POOL) };
            let sum: u32 = pool.slots.iter().flat_map(|it| it.1).map(u32::from).sum();
            let tags = pool.slots.map(|it| it.0);
            _ = writeln!(crate::Console, "{} {tags:?} {sum} {} {}", pool.free, pool.name, pool.scale as u8);
        }"#;
    let project = board::running(name, "thumbv6m-none-eabi", cases);
    let main = project
        .read("src/main.rs")
        .replace("_stack_start, start", "_stack_start, Reset");
    let variables = ".data : ALIGN(4) { __sdata = .; *(.data .data.*) . = ALIGN(4); __edata = .; } > RAM AT > FLASH
        .bss : { __sbss = .; *(.bss .bss.*) . = ALIGN(4); __ebss = .; }";
    let script = (project
        .read("link.x")
        .replace("ENTRY(start)", "ENTRY(Reset)"))
    .replace(".bss : { *(.bss .bss.*) }", variables);
    let script = format!("{script}__sidata = LOADADDR(.data); PROVIDE(__pre_init = {hook});");
    project.file("src/main.rs", &main).file("link.x", &script)
}

const POOL: &str = "4 [263, 263, 263, 263] 0 pool 2\n";

#[test]
fn main_stores_what_is_not_zero() {
    let project = firmware("start-up-known", "DefaultPreInit");
    assert_eq!(project.stock("run -q").succeeds().stdout, POOL);
    assert_eq!(project.outline("run -q").succeeds().stdout, POOL);
    let size = |line: &str| loaded_bytes(&project.outline(line).executable());
    assert!(size("build") + 3800 < size(r#"build --set skip-passes=["sparse-statics"]"#));
}

#[test]
fn code_that_runs_before_main_finds_the_whole_value() {
    let project = firmware("start-up-hook", "run");
    assert_eq!(project.outline("run -q").succeeds().stdout, POOL.repeat(2));
}
