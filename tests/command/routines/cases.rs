//! Calls each routine for all short lengths and alignments, and divides seeded numbers of every width.

use core::fmt::Write;
use core::hint::black_box;

use crate::Console;

const ROOM: usize = 96;

#[repr(align(8))]
struct Memory([u8; ROOM]);

type Move = unsafe extern "C" fn(*mut u8, *const u8, usize) -> *mut u8;

unsafe extern "C" {
    fn memcpy(to: *mut u8, from: *const u8, length: usize) -> *mut u8;
    fn memmove(to: *mut u8, from: *const u8, length: usize) -> *mut u8;
    fn memset(to: *mut u8, value: i32, length: usize) -> *mut u8;
    fn memcmp(a: *const u8, b: *const u8, length: usize) -> i32;
}

/// Runs `change` on numbered bytes, where an unaligned access traps, and holds each against `expected`.
fn check(change: &dyn Fn(*mut u8), expected: &dyn Fn(usize) -> usize) {
    let mut memory = Memory([0; ROOM]);
    let start = memory.0.as_mut_ptr();
    let trap = |_bits: u32| {
        // Armv6-M. The stock routines for Armv7-M make such accesses.
        #[cfg(not(target_has_atomic = "32"))]
        unsafe {
            (0xe000_ed14 as *mut u32).write_volatile(0x200 | _bits);
            core::arch::asm!("dsb", "isb");
        }
    };
    (0..ROOM).for_each(|at| unsafe { start.add(at).write_volatile(at as u8 + 100) });
    trap(8);
    black_box(change)(start);
    trap(0);
    assert!((0..ROOM).all(|at| unsafe { start.add(at).read_volatile() } == expected(at) as u8 + 100));
}

fn memory() -> u32 {
    let mut cases = 0;
    for (length, to) in (0..40).flat_map(|length| (0..12).map(move |to| (length, to))) {
        let is_written = |at: usize| (to..to + length).contains(&at);
        for from in (0..12).chain(52..56) {
            let expected = |at| if is_written(at) { at - to + from } else { at };
            let named = |routine: Move| {
                let call = |it: *mut u8| unsafe {
                    assert!(routine(it.add(to), it.add(from), length) == it.add(to));
                };
                check(&call, &expected);
            };
            named(black_box(memmove));
            check(&|it| unsafe { it.add(to).copy_from(it.add(from), length) }, &expected);
            if from >= 52 {
                named(black_box(memcpy));
                let copy = |it: *mut u8| unsafe {
                    it.add(to).copy_from_nonoverlapping(it.add(from), length)
                };
                check(&copy, &expected);
            }
            if (to | from | length) % 4 == 0 {
                let words = |it: *mut u8| unsafe {
                    it.add(to).cast::<u32>().copy_from(it.add(from).cast(), length / 4)
                };
                check(&words, &expected);
            }
            let compare = |it: *mut u8| unsafe {
                let order = black_box(memcmp as unsafe extern "C" fn(*const u8, *const u8, _) -> i32);
                let expected = if length == 0 { 0 } else { to as i32 - from as i32 };
                assert!(order(it.add(to), it.add(from), length).signum() == expected.signum());
            };
            check(&compare, &|at| at);
            cases += 1;
        }
        let filled = |at| if is_written(at) { 71 } else { at };
        check(&|it| unsafe { it.add(to).write_bytes(black_box(171), length) }, &filled);
        let set = |it: *mut u8| unsafe {
            let set = black_box(memset as unsafe extern "C" fn(_, _, _) -> _);
            assert!(set(it.add(to), 0x5a00 + 171, length) == it.add(to));
        };
        check(&set, &filled);
        let clear = |it: *mut u8| unsafe { it.add(to).write_bytes(0, length) };
        check(&clear, &|at| if is_written(at) { 156 } else { at });

        let mut other = [200; 40];
        other[length] = 7;
        let order = |length| unsafe { memcmp(black_box([200; 40]).as_ptr(), other.as_ptr(), length) };
        assert!(order(black_box(length)) == 0 && order(black_box(length + 1)) > 0);
    }
    cases
}

/// A digest of the results, for the stock build to confirm.
fn division() -> u64 {
    let (mut state, mut digest) = (0x9e37_79b9_7f4a_7c15_u64, 0u64);
    let mut number = |bits: u32| {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        // Ends of ranges are as likely as the rest.
        let pattern = [state, state.rotate_left(9), !0, 0][(state >> 20) as usize % 4];
        (pattern | 1 << 63) >> (64 - bits)
    };
    for (high, low) in (1..=64).flat_map(|high| (1..=64).map(move |low| (high, low))) {
        for _ in 0..4 {
            let (n, d) = (number(high), number(low));
            let mut add = |it: u64| digest = (digest ^ it).wrapping_mul(0x100_0000_01b3).rotate_left(5);
            macro_rules! divide {
                ($($ty:ty)*) => {$(
                    let (n, d) = (n as $ty, d as $ty);
                    for (n, d) in [(n, d), (!n, d), (n, !d), (!n, !d), (0, d)] {
                        add(black_box(n).checked_div(black_box(d)).unwrap_or(1) as u64);
                        add(black_box(n).checked_rem(black_box(d)).unwrap_or(1) as u64);
                    }
                )*};
            }
            divide!(u64);
            divide!(i64);
            divide!(u32);
            divide!(i32);
        }
    }
    digest
}

pub fn run() {
    writeln!(Console, "{} cases, {:x}", memory(), division()).unwrap();
}
