//! Values that get at their formatter in every way. The test adds `run`.
#![allow(dead_code, unused_imports)]

use core::fmt::{self, Debug, Display, Formatter, Write};
use core::hint::black_box;
use core::time::Duration;

use crate::Console;

#[derive(Debug)]
struct Reading {
    place: (u8, i16),
    level: Option<f32>,
    name: &'static str,
}

#[derive(Debug)]
enum Event {
    Quiet,
    Seen(Reading, [u32; 2]),
    Lost { after: u64 },
}

const READING: Reading = Reading { place: (200, -31), level: Some(0.375), name: "tank\t2" };

/// It tells what it was asked for.
struct Probe;

impl Display for Probe {
    #[inline(never)]
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let flags = [f.alternate(), f.sign_plus(), f.sign_minus(), f.sign_aware_zero_pad()];
        let numbers = [f.width(), f.precision(), f.align().map(|it| it as usize)];
        flags.into_iter().try_for_each(|it| f.write_char(if it { 'y' } else { 'n' }))?;
        numbers.into_iter().try_for_each(|it| f.write_char(it.map_or(b'-', |it| b'a' + it as u8) as char))?;
        f.write_char(f.fill())
    }
}

/// It hands its formatter on through a closure, a vtable, a pointer to a function, and memory.
struct Handed<const WAY: u8, T>(T);

impl<const WAY: u8, T: Debug> Debug for Handed<WAY, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match WAY {
            0 => black_box(&mut |it: &T| it.fmt(f) as fmt::Result)(&self.0),
            1 => black_box(&self.0 as &dyn Debug).fmt(f),
            2 => black_box(T::fmt as fn(&T, &mut Formatter<'_>) -> fmt::Result)(&self.0, f),
            3 => self.0.fmt(black_box([f])[0]),
            4 => f.debug_map().entry(&1u8, &self.0).finish(),
            5 => f.debug_struct("Some").field("of", &self.0).finish_non_exhaustive(),
            // The options of a pointer change, and come back.
            _ => (0x40 as *const u8).fmt(f).and_then(|()| self.0.fmt(f)),
        }
    }
}

#[inline(never)]
fn print(line: fmt::Arguments<'_>) {
    writeln!(Console, "[{line}]").unwrap();
}

#[inline(never)]
fn print_later(record: &(u8, fmt::Arguments<'_>)) {
    print(record.1);
}
