//! One large constant that is only copied, and one that is read in place too.

use core::fmt::Write;
use core::hint::black_box;

#[derive(Clone, Copy)]
#[repr(C)]
struct Queue<const N: usize> {
    first: u8,
    slots: [u32; N],
    name: &'static str,
    last: u16,
}

const COPIED: Queue<500> = Queue { first: 3, slots: [0; 500], name: "copied", last: 0x1234 };
static SEEN: Queue<700> = Queue { first: 4, slots: [0; 700], name: "seen", last: 0x4321 };

#[inline(never)]
fn print<const N: usize>(queue: &Queue<N>) {
    let Queue { first, slots, name, last } = black_box(queue);
    let sum = slots.iter().fold(0, |sum, it| sum | it);
    writeln!(crate::Console, "{first} {sum} {name} {last:x}").unwrap();
}

#[inline(never)]
fn reset<const N: usize>(queue: &mut Queue<N>, value: &Queue<N>) {
    *queue = *value;
}

fn used<const N: usize>() -> Queue<N> {
    Queue { first: !0, slots: [black_box(!0); N], name: black_box("used"), last: !0 }
}

pub fn run() {
    let (mut copied, mut seen) = (used(), used());
    reset(black_box(&mut copied), &COPIED);
    reset(black_box(&mut seen), &SEEN);
    print(&copied);
    print(&seen);
    print(&SEEN);
    writeln!(crate::Console, "done").unwrap();
}
