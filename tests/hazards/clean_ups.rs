//! Panics at each step of each case in turn, and prints what was dropped, in order.

use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Waker};

static STEPS_LEFT: AtomicU64 = AtomicU64::new(0);

#[inline(never)]
fn step() -> u64 {
    let left = STEPS_LEFT.fetch_sub(1, Relaxed);
    assert!(left != 1);
    black_box(left.wrapping_mul(0x9e37_79b9) >> 7)
}

#[inline(never)]
fn log(value: u64) {
    print!(" {value:x}");
}

/// Inlined, so that its value is in a register when the clean-up starts.
struct Guard<T: Copy + Into<f64>>(T);

impl<T: Copy + Into<f64>> Drop for Guard<T> {
    #[inline(always)]
    fn drop(&mut self) {
        log(self.0.into().to_bits());
    }
}

fn guard() -> Guard<u32> {
    Guard(step() as u32)
}

/// Its destructor has a clean-up and a handler of its own.
struct Catcher(u32);

impl Drop for Catcher {
    #[inline(always)]
    fn drop(&mut self) {
        let value = self.0;
        let caught = panic::catch_unwind(|| {
            let _inner = Guard(value);
            assert!(black_box(false));
        });
        log(caught.is_err().into());
    }
}

#[inline(never)]
fn values_that_change_in_a_loop() {
    let (mut a, mut b, mut last) = (guard(), guard(), Guard(0.0));
    for turn in 0..black_box(4) {
        let _each = Guard(step() as f32);
        std::mem::swap(&mut a, &mut b);
        last.0 = step() as f64;
        if turn == 1 {
            continue;
        }
        let _late = guard();
        step();
    }
}

#[inline(never)]
fn drop_flags() {
    let (first, second) = (guard(), vec![guard(), guard()]);
    let _third;
    if step() & 1 == 0 {
        drop(first);
        _third = guard();
    }
    if step() & 2 == 0 {
        drop(black_box(second));
    }
    let _last = guard();
    step();
}

#[inline(never)]
fn handlers_among_clean_ups() {
    let (_a, _b, _c) = (guard(), guard(), guard());
    let mut held = guard();
    let _ = panic::catch_unwind(AssertUnwindSafe(|| {
        let _inner = (guard(), guard());
        held.0 = step() as u32;
    }));
    let (_d, _catcher, _e) = (guard(), Catcher(step() as u32), guard());
    step();
}

#[inline(never)]
fn a_future() {
    let _outer = (guard(), guard());
    let mut future = pin!(async {
        let _kept = (guard(), Box::new(guard()));
        std::future::ready(guard()).await;
        let _later = guard();
        std::future::pending::<()>().await;
    });
    let _ = (future.as_mut()).poll(&mut Context::from_waker(Waker::noop()));
    step();
}

fn main() {
    panic::set_hook(Box::new(|_| print!(" panic")));
    let cases: [fn(); 4] = [
        values_that_change_in_a_loop,
        drop_flags,
        handlers_among_clean_ups,
        a_future,
    ];
    for case in cases {
        for steps in 1..20 {
            STEPS_LEFT.store(steps, Relaxed);
            println!(" {}", panic::catch_unwind(case).is_ok());
        }
    }
}
