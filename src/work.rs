//! Counts steps of work in tests, which then see work that grows too fast without a clock.

#[cfg(test)]
thread_local! {
    static STEPS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}

/// One look at an instruction, in any of its forms. Outside tests it is nothing.
#[inline]
pub fn step() {
    #[cfg(test)]
    STEPS.set(STEPS.get() + 1);
}

/// What `task` gives, and its steps. It runs on one thread, so that they are all counted.
#[cfg(test)]
pub fn counted<T: Send>(task: impl FnOnce() -> T + Send) -> (T, u64) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1);
    let pool = pool.stack_size(64 << 20).build().unwrap();
    pool.install(|| (task(), STEPS.get()))
}

/// Fails unless four times the size takes at most five times the steps. A square would take sixteen.
#[cfg(test)]
#[track_caller]
pub fn assert_linear(size: usize, steps: impl Fn(usize) -> u64) {
    let (small, large) = (steps(size), steps(4 * size));
    assert!(
        2 * small < large && large <= 5 * small,
        "{small} steps at size {size}, and {large} at four times that"
    );
}
