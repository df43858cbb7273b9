//! Results of many layouts, with padding, pointers and floats, and some that must stay in memory.

use core::fmt::{Debug, Write};
use core::hint::black_box;

#[derive(Debug, Clone, Copy)]
enum Error {
    Empty,
    Short(u8),
    Wrong { at: u16, found: u8 },
}

#[inline(never)]
fn byte(bytes: &[u8], at: usize) -> Result<u32, Error> {
    match bytes.get(at) {
        _ if bytes.is_empty() => Err(Error::Empty),
        None => Err(Error::Short(bytes.len() as u8)),
        Some(&found) if found > b'9' => Err(Error::Wrong { at: at as u16, found }),
        Some(&digit) => Ok(u32::from(digit) << 20 | 7),
    }
}

#[inline(never)]
fn sum(bytes: &[u8]) -> Result<u32, Error> {
    Ok(byte(bytes, 0)? + byte(bytes, 1)? + byte(bytes, 2)?)
}

#[inline(never)]
fn forwarded(bytes: &[u8]) -> Result<u32, Error> {
    sum(bytes.get(1..).unwrap_or_default())
}

#[inline(never)]
fn split(bytes: &[u8]) -> Option<(u8, &[u8])> {
    bytes.split_first().map(|(first, rest)| (*first, rest))
}

#[inline(never)]
fn mixed(number: u8) -> (u8, f32, u16) {
    (number, f32::from(number) * 1.5, u16::from(number) << 7)
}

#[inline(never)]
fn wide(number: u8) -> Option<u64> {
    (number > 1).then(|| u64::from(number) << 33 | 5)
}

#[inline(never)]
fn odd(number: u8) -> [u8; 7] {
    let mut all = [number; 7];
    all[3] = 1;
    all
}

#[inline(never)]
fn indexed(number: u8) -> [u16; 5] {
    let mut all = [0; 5];
    all[usize::from(number) % 5] = 9;
    all
}

#[inline(never)]
fn through_pointer(number: u8) -> (u32, u8, u32) {
    (1, number, 3)
}

#[inline(never)]
fn recursive(number: u8) -> (u32, u32, u8) {
    let Some(less) = number.checked_sub(1) else { return (0, 1, 0) };
    let (a, b, depth) = black_box(recursive(less));
    (b, a + b, depth + 1)
}

fn print(value: impl Debug) {
    writeln!(crate::Console, "{value:?}").unwrap();
}

pub fn run() {
    for bytes in [&b""[..], b"1", b"12x4", b"1234"].map(black_box) {
        let number = bytes.len() as u8;
        print(sum(bytes).and_then(|it| Ok(it ^ forwarded(bytes)?)));
        print(split(bytes).and_then(|it| split(it.1)).map(|it| it.1.len() + usize::from(it.0)));
        let (a, b, c) = mixed(number);
        print([a.into(), b.to_bits(), c.into(), wide(number).map_or(0, |it| (it >> 31) as u32)]);
        print((odd(number), indexed(number), recursive(number)));
        print(black_box(through_pointer as fn(u8) -> _)(number));
    }
    writeln!(crate::Console, "done").unwrap();
}
