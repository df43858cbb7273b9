//! Time that counts the executor's rounds, so that it does not depend on the speed of the code.

use core::cell::RefCell;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use core::task::Waker;

use critical_section::Mutex;
use embassy_time_queue_utils::Queue;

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

#[embassy_executor::task]
pub async fn run() {
    for now in 1..60_000 {
        CLOCK.ticks.store(now, Relaxed);
        critical_section::with(|token| {
            let mut waiting = CLOCK.waiting.borrow_ref_mut(token);
            waiting.next_expiration(now.into())
        });
        embassy_futures::yield_now().await;
    }
    panic!("the exchange is stuck");
}
