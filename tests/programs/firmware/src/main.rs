//! Firmware that link-time tools are known to break. Each case prints one line.
#![no_std]
#![no_main]

#[cfg_attr(target_arch = "arm", path = "arm.rs")]
#[cfg_attr(target_arch = "riscv32", path = "riscv.rs")]
mod arch;

use core::hint::black_box;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use semihosting::println;

#[arch::entry]
fn main() -> ! {
    println!(
        "formatting: {:?}",
        black_box([None, Some(Some(7u8)), Some(None)])
    );
    let results =
        [in_ram, in_flash, also_in_flash].map(|function| black_box(function)(black_box(3)));
    println!(
        "ram: {}",
        results == [scramble(3) + 1, scramble(3) + 2, scramble(3) + 3]
    );
    println!("own memcpy: {}", copies_with_own_routine());
    println!(
        "floats: {}",
        (scale(black_box(1.5), black_box(4.0)) + offset(black_box(1.0), black_box(2.0))) as u32
    );
    println!("division: {}", black_box(10_000_000_000u64) / black_box(7));
    println!("log indices differ: {}", log_twice());
    arch::run()
}

/// The sequence that everything here repeats.
#[inline(always)]
fn scramble(mut x: u32) -> u32 {
    x = x.wrapping_mul(0x9e37_79b9).rotate_left(5) ^ (x >> 3);
    x = x.wrapping_mul(0x85eb_ca6b).rotate_left(7) ^ (x >> 5);
    x = x.wrapping_mul(0xc2b2_ae35).rotate_left(9) ^ (x >> 7);
    x >> 8
}

/// Runs while flash is off, so it may refer to nothing there.
#[unsafe(link_section = ".data.in_ram")]
#[unsafe(no_mangle)]
#[inline(never)]
fn in_ram(x: u32) -> u32 {
    helper_in_ram(scramble(x)) + 1
}

#[unsafe(link_section = ".data.helper_in_ram")]
#[inline(never)]
fn helper_in_ram(x: u32) -> u32 {
    black_box(scramble(x));
    x
}

#[inline(never)]
fn in_flash(x: u32) -> u32 {
    scramble(x) + 2
}

#[inline(never)]
fn also_in_flash(x: u32) -> u32 {
    scramble(x) + 3
}

static COPIED: AtomicU32 = AtomicU32::new(0);

/// Only code generation makes calls to this.
#[cfg_attr(target_arch = "arm", unsafe(export_name = "__aeabi_memcpy"))]
#[cfg_attr(target_arch = "riscv32", unsafe(export_name = "memcpy"))]
unsafe extern "C" fn copy(to: *mut u8, from: *const u8, length: usize) -> *mut u8 {
    COPIED.store(length as u32, Relaxed);
    for index in 0..length {
        unsafe {
            to.add(index)
                .write_volatile(from.add(index).read_volatile())
        };
    }
    to
}

fn copies_with_own_routine() -> u32 {
    let (from, mut to) = ([9u8; 301], [0u8; 301]);
    *black_box(&mut to) = *black_box(&from);
    COPIED.load(Relaxed) + u32::from(black_box(&to)[300])
}

#[inline(never)]
fn scale(a: f32, b: f32) -> f32 {
    arch::add_natively(a * b, b) * 2.0
}

#[inline(never)]
fn offset(a: f32, b: f32) -> f32 {
    arch::add_natively(a * b, b) * 3.0
}

/// defmt's index for a message is the address of a symbol.
fn log_twice() -> bool {
    defmt::info!("the same text");
    let first = LAST_INDEX.load(Relaxed);
    defmt::info!("the same text");
    first != LAST_INDEX.load(Relaxed)
}

static LAST_INDEX: AtomicU32 = AtomicU32::new(0);

#[defmt::global_logger]
struct Logger;

unsafe impl defmt::Logger for Logger {
    fn acquire() {}
    unsafe fn flush() {}
    unsafe fn release() {}
    unsafe fn write(bytes: &[u8]) {
        if let [low, high] = *bytes {
            LAST_INDEX.store(u16::from_le_bytes([low, high]).into(), Relaxed);
        }
    }
}
