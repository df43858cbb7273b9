//! Timers on two executors, one of which runs in an interrupt, with floats in registers.
#![no_std]
#![no_main]

use core::cell::RefCell;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use core::task::Waker;

use cortex_m::interrupt::InterruptNumber;
use cortex_m::peripheral::syst::SystClkSource;
use cortex_m_rt::exception;
use critical_section::Mutex;
use embassy_executor::{InterruptExecutor, Spawner};
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::channel::Channel;
use embassy_time::{Instant, Timer};
use embassy_time_queue_utils::Queue;
use semihosting::println;

struct Clock {
    ticks: AtomicU32,
    waiting: Mutex<RefCell<Queue>>,
}

embassy_time_driver::time_driver_impl!(static CLOCK: Clock = Clock {
    ticks: AtomicU32::new(0),
    waiting: Mutex::new(RefCell::new(Queue::new())),
});

impl embassy_time_driver::Driver for Clock {
    fn now(&self) -> u64 {
        self.ticks.load(Relaxed).into()
    }

    fn schedule_wake(&self, at: u64, waker: &Waker) {
        critical_section::with(|token| self.waiting.borrow_ref_mut(token).schedule_wake(at, waker));
    }
}

#[exception]
fn SysTick() {
    let now = u64::from(CLOCK.ticks.fetch_add(1, Relaxed) + 1);
    critical_section::with(|token| CLOCK.waiting.borrow_ref_mut(token).next_expiration(now));
}

#[derive(Clone, Copy)]
struct Urgent;

unsafe impl InterruptNumber for Urgent {
    fn number(self) -> u16 {
        5
    }
}

static URGENT: InterruptExecutor = InterruptExecutor::new();
static SAMPLES: Channel<CriticalSectionRawMutex, (&str, u64, f32), 4> = Channel::new();

#[exception]
unsafe fn DefaultHandler(_: i16) {
    unsafe { URGENT.on_interrupt() }
}

#[inline(never)]
fn smooth<const PERCENT: u8>(level: f32, sample: f32) -> f32 {
    let weight = f32::from(PERCENT) / 100.0;
    (level * (1.0 - weight) + sample * weight).clamp(-50.0, 50.0)
}

async fn sample<const PERCENT: u8>(name: &'static str, period: u64) {
    let mut level = 0.0;
    loop {
        Timer::after_millis(period).await;
        let now = Instant::now().as_millis();
        level = smooth::<PERCENT>(level, now as u32 as f32);
        SAMPLES.send((name, now, level)).await;
    }
}

#[embassy_executor::task]
async fn urgent() {
    sample::<50>("urgent", 3).await
}

#[embassy_executor::task]
async fn calm() {
    sample::<25>("calm", 7).await
}

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    let mut timer = cortex_m::Peripherals::take().unwrap().SYST;
    timer.set_clock_source(SystClkSource::Core);
    timer.set_reload(20_000);
    timer.enable_interrupt();
    timer.enable_counter();
    URGENT.start(Urgent).spawn(urgent().unwrap());
    spawner.spawn(calm().unwrap());
    for _ in 0..6 {
        let (name, now, level) = SAMPLES.receive().await;
        println!("{name} at {now}: {}", (level * 1000.0) as u32);
    }
    semihosting::process::exit(0)
}
