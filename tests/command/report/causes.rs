//! A little of each cause that a report knows.

use core::fmt::Write;
use core::hint::black_box;
use core::pin::pin;
use core::task::{Context, Poll, Waker};

use crate::{Console, exit};

static mut SAMPLES: [u32; 300] = [0; 300];

#[used]
#[unsafe(link_section = ".start")]
static VECTORS: [extern "C" fn(); 2] = [Tick, idle];

extern "C" fn idle() {
    black_box(0);
}

#[unsafe(no_mangle)]
#[allow(non_snake_case)]
extern "C" fn Tick() {
    let mut buffer = [0u8; 200];
    black_box(&mut buffer);
    black_box(app::digests(&buffer));
}

#[derive(Debug)]
#[allow(dead_code)]
enum Fault {
    Overheated { degrees: u8 },
}

struct Guard;

impl Drop for Guard {
    #[inline(never)]
    fn drop(&mut self) {
        black_box(7);
    }
}

#[inline(never)]
fn largest<T: Ord + Copy>(values: &[T]) -> T {
    values[black_box(1)].max(values[0])
}

#[inline(always)]
fn stir(value: u32) -> u32 {
    (value.wrapping_mul(0x9e37_79b9) ^ (value >> 7)).wrapping_mul(0x85eb_ca6b)
}

#[inline(never)]
fn voltage(raw: u32) -> u32 {
    (f64::from(raw) / 4095.0) as u32
}

#[inline(never)]
fn seconds(ticks: u64) -> u64 {
    ticks / black_box(32_767)
}

#[inline(never)]
fn greet() {
    _ = Console.write_str(black_box("hello from the boot loader"));
}

async fn blink() {
    black_box(1);
    core::future::poll_fn(|_| black_box(Poll::Ready(()))).await;
    black_box(2);
}

#[inline(never)]
pub fn run() {
    let _guard = Guard;
    greet();
    black_box(voltage(stir(black_box(3))));
    black_box(seconds(black_box(5)));
    black_box((largest(black_box(&[1u8, 2])), largest(black_box(&[1u64, 2]))));
    // SAFETY: there is one thread.
    unsafe { black_box(&mut *&raw mut SAMPLES)[..].copy_within(1..black_box(9), 0) };
    _ = write!(Console, "{:?}", black_box(Fault::Overheated { degrees: 90 }));
    _ = black_box(pin!(blink())).poll(&mut Context::from_waker(Waker::noop()));
    assert!(black_box(true), "the reactor is about to melt down");
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    _ = writeln!(Console, "{info}");
    exit(0x20023)
}
