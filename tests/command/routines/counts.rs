//! Prints the instructions that each routine takes for some lengths and alignments, under `-icount`.

use core::fmt::Write;
use core::hint::black_box;
use core::ptr::{copy, copy_nonoverlapping, write_bytes};

/// The board's counter ticks once in so many instructions.
const CALLS: usize = 40;

fn instructions_over_calls() -> usize {
    #[cfg(target_arch = "arm")]
    return unsafe { (0x4002_8018 as *const usize).read_volatile() };
    #[cfg(target_arch = "riscv32")]
    unsafe {
        let count: usize;
        core::arch::asm!("csrr {}, minstret", out(reg) count);
        count / CALLS
    }
}

type Routine = fn(*mut u8, *mut u8, usize);

pub fn run() {
    let routines: [(&str, Routine); 5] = [
        ("copy", |low, high, n| unsafe { copy_nonoverlapping(high.add(1024), low, n) }),
        ("down", |low, high, n| unsafe { copy(high.add(4), low, n) }),
        ("up", |low, high, n| unsafe { copy(low, high.add(4), n) }),
        ("fill", |low, _, n| unsafe { write_bytes(low, black_box(0), n) }),
        ("compare", |low, high, n| unsafe {
            black_box(core::slice::from_raw_parts(low, n) == core::slice::from_raw_parts(high, n));
        }),
    ];
    let mut words = [0u32; 520];
    let base = black_box(words.as_mut_ptr().cast::<u8>());
    for (name, routine) in routines {
        for (low, high) in [(0, 0), (1, 1), (0, 1), (1, 0), (3, 2)] {
            for length in [0, 1, 2, 3, 4, 6, 8, 12, 15, 16, 20, 24, 33, 64, 255, 1000] {
                let start = instructions_over_calls();
                for _ in 0..CALLS {
                    black_box(routine)(base.wrapping_add(low), base.wrapping_add(high), length);
                }
                let count = instructions_over_calls() - start;
                writeln!(crate::Console, "{name} {low} {high} {length} {count}").unwrap();
            }
        }
    }
}
