//! Switches for which a jump table is larger than comparisons.

use core::fmt::Write;
use core::hint::black_box;

#[inline(never)]
fn act<const N: u32>() {
    write!(crate::Console, "{N} ").unwrap();
}

#[inline(never)]
fn few(number: u32) {
    match number {
        1 => act::<1>(),
        4 => act::<2>(),
        6 => act::<3>(),
        9 => act::<4>(),
        _ => {}
    }
}

#[inline(never)]
fn sparse(number: u32) {
    match number {
        0..=3 => act::<5>(),
        12 => act::<6>(),
        20..=22 => act::<7>(),
        31 => act::<8>(),
        40..=49 => act::<9>(),
        55 => act::<10>(),
        60..=70 => act::<11>(),
        80..=90 => act::<12>(),
        _ => {}
    }
}

pub fn run() {
    for number in (0..100).map(black_box) {
        few(number);
        sparse(number);
    }
    writeln!(crate::Console, "done").unwrap();
}
