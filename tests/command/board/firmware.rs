//! Firmware with no dependency but its own library, so that a link takes a moment.
#![no_std]
#![no_main]
#![allow(unexpected_cfgs)]

use core::arch::{asm, global_asm};
use core::fmt::{self, Write};
use core::hint::black_box;

#[cfg(all(target_arch = "arm", not(arm_code)))]
global_asm!(".section .start, \"a\"", ".word _stack_start, start", ".text");
#[cfg(arm_code)]
global_asm!(".section .start, \"ax\"", ".globl reset", "reset: ldr sp, =_stack_start", "b start", ".text");
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
global_asm!(".section .start, \"ax\"", "li t0, 0x2000", "csrs mstatus, t0", "la sp, _stack_start", "tail start", ".text");
#[cfg(target_arch = "aarch64")]
global_asm!(
    ".section .start, \"ax\"", ".globl reset", "reset: mov x0, 3 << 20", "msr cpacr_el1, x0", "isb",
    "ldr x0, =_stack_start", "mov sp, x0", "b start", ".text",
);

#[unsafe(no_mangle)]
extern "C" fn start() -> ! {
    #[cfg(target_abi = "eabihf")]
    // SAFETY: CPACR switches the FPU on.
    unsafe {
        (0xe000_ed88 as *mut u32).write_volatile(0xf << 20);
        asm!("dsb", "isb");
    }
    report();
    exit(0x20026)
}

#[inline(never)]
fn report() {
    let [a, b, c] = app::digests(black_box(b"the same code, three times"));
    let scaled = black_box(app::scale as extern "C" fn(f32, f32) -> f32)(1.5, 28.0) as u32;
    let flagged = cfg!(flagged);
    writeln!(Console, "{a:x} {b:x} {c:x} scaled={scaled} flagged={flagged}").unwrap();
}

struct Console;

impl Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.as_bytes() {
            semihost(3, byte as *const u8 as usize);
        }
        Ok(())
    }
}

fn exit(reason: usize) -> ! {
    #[cfg(target_pointer_width = "64")]
    let block = [reason, 0];
    #[cfg(target_pointer_width = "64")]
    let reason = block.as_ptr() as usize;
    loop {
        semihost(0x18, reason);
    }
}

fn semihost(operation: usize, argument: usize) {
    // SAFETY: the emulator only reads what `argument` points to.
    unsafe {
        #[cfg(arm_code)]
        asm!("svc 0x123456", inout("r0") operation => _, in("r1") argument);
        #[cfg(target_arch = "aarch64")]
        asm!("hlt 0xf000", inout("x0") operation => _, in("x1") argument);
        #[cfg(all(target_arch = "arm", not(arm_code)))]
        asm!("bkpt 0xab", inout("r0") operation => _, in("r1") argument);
        #[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
        asm!(
            ".balign 16", ".option push", ".option norvc",
            "slli x0, x0, 0x1f", "ebreak", "srai x0, x0, 7",
            ".option pop",
            inout("a0") operation => _, in("a1") argument,
        );
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    exit(0x20023)
}
