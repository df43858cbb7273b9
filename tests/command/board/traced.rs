//! A library with the board's interface, whose twins and repeats all end in stores to `WATCHED`.
#![no_std]

use core::hint::black_box;

#[unsafe(no_mangle)]
pub static mut WATCHED: u32 = 0;

#[inline(always)]
fn publish(value: u32) {
    // SAFETY: there is one thread.
    unsafe { (&raw mut WATCHED).write_volatile(value) }
}

#[inline(never)]
fn note(value: u32) -> u32 {
    publish(value);
    black_box(value) + 1
}

#[inline(never)]
fn digest<const SEED: u32>(bytes: &[u8]) -> u32 {
    let length = bytes.len() as u32;
    let mixed = note(length ^ SEED).wrapping_mul(0x0100_0193);
    let turned = note(mixed.rotate_left(13));
    publish(turned ^ SEED);
    turned + mixed
}

macro_rules! relay {
    ($name:ident, $seed:literal) => {
        fn $name(value: u32) -> u32 {
            let mut total = value;
            for round in 0..(value & 1) + 1 {
                total = note(total.wrapping_mul($seed) ^ round) ^ note(total >> 3);
                total = note(total ^ 0x55) + note(total ^ $seed) + note(total + 9);
                publish(total + $seed);
            }
            total
        }
    };
}
relay!(left, 0x7771);
relay!(right, 0x9993);

#[inline(never)]
fn first(value: u32) -> u32 {
    let value = note(value.wrapping_mul(0x85eb_ca6b) ^ (value >> 16));
    publish(value.rotate_left(5) ^ 0x1234);
    note(value.wrapping_mul(0xc2b2_ae35)) / black_box(3)
}

#[inline(never)]
fn second(value: u32, other: u32) -> u32 {
    let value = black_box([value, other])[1];
    let value = note(value.wrapping_mul(0x85eb_ca6b) ^ (value >> 16));
    publish(value.rotate_left(5) ^ 0x4321);
    note(value.wrapping_mul(0xc2b2_ae35)) + other
}

#[inline(never)]
pub fn digests(bytes: &[u8]) -> [u32; 3] {
    let one = digest::<0x1111>(bytes);
    let two = digest::<0x2222>(&bytes[1..]);
    let three = left(one) + right(two);
    let four = left(three) + right(three + 1);
    [first(one), second(two, three), left(four) + right(four)]
}

pub extern "C" fn scale(value: f32, factor: f32) -> f32 {
    value * factor
}
