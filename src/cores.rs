//! Runs heavy work on the cores that the build can spare.
//!
//! The calling thread always works, so nothing waits for a core that may never come. Each further
//! thread first takes a token from cargo's jobserver, and gives it back when the work runs out.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use jobserver::{Acquired, Client, HelperThread};

/// For a thread that calls LLVM, which recurses deeply.
pub(crate) const STACK_BYTES: usize = 64 << 20;

/// How often a thread that waits for a core asks whether it should go on waiting.
const PATIENCE: Duration = Duration::from_millis(10);

static JOBSERVER: OnceLock<Jobserver> = OnceLock::new();

struct Jobserver {
    helper: HelperThread,
    queue: Arc<(Mutex<Queue>, Condvar)>,
    has_idle_core: Box<dyn Fn() -> bool + Send + Sync>,
}

#[derive(Default)]
struct Queue {
    waiting: usize,
    /// Requests that the jobserver has yet to answer. One outlasts the thread that made it.
    requested: usize,
    /// For those that wait.
    tokens: Vec<Acquired>,
    /// One for each [`Core`].
    in_use: Vec<Acquired>,
    is_closed: bool,
}

/// The right to keep one more core busy, until it is dropped.
pub struct Core(Option<Arc<(Mutex<Queue>, Condvar)>>);

impl Drop for Core {
    fn drop(&mut self) {
        self.0.iter().for_each(|it| drop(lock(&it.0).in_use.pop()));
    }
}

/// From now on, links in this process compile on more than one thread only with tokens from `client`.
/// While `has_idle_core`, another process of the same job waits, and its core needs no token.
pub fn use_jobserver(
    client: Client,
    has_idle_core: impl Fn() -> bool + Send + Sync + 'static,
) -> io::Result<()> {
    _ = JOBSERVER.set(Jobserver::new(client, Box::new(has_idle_core))?);
    Ok(())
}

/// Waits for a core, or until `is_moot`.
pub fn wait_for_core(is_moot: impl Fn() -> bool) -> Core {
    JOBSERVER.get().map_or(Core(None), |it| it.wait(is_moot))
}

/// Gives every token back, and takes no more. It is for a process that is to end with its threads at work.
pub fn leave_jobserver() {
    JOBSERVER.get().into_iter().for_each(Jobserver::leave);
}

/// The most threads that [`map`] uses.
pub(crate) fn most() -> usize {
    rayon::current_num_threads()
}

/// The result for each item. Items are begun in their order, so the longest should come first.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    map_on(JOBSERVER.get(), most(), items, work)
}

fn map_on<T: Sync, R: Send>(
    jobserver: Option<&Jobserver>,
    threads: usize,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let is_all_begun = || next.load(Ordering::Relaxed) >= items.len();
    let drain = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for (index, item) in indices.map_while(|index| Some((index, items.get(index)?))) {
            let result = work(item);
            lock(&results).push((index, result));
        }
    };
    let help = |is_first: bool| {
        let _core =
            jobserver.map(|it| it.wait(|| is_all_begun() || is_first && (it.has_idle_core)()));
        drain();
    };
    thread::scope(|scope| {
        for helper in 1..threads.min(items.len()) {
            let thread = thread::Builder::new().stack_size(STACK_BYTES);
            // If the system has no thread to spare, the others do its share.
            _ = thread.spawn_scoped(scope, move || help(helper == 1));
        }
        // After a panic the helpers must still end, though no token may come.
        let _end = End(&next, items.len(), jobserver);
        drain();
    });
    let mut results = std::mem::take(&mut *lock(&results));
    results.sort_unstable_by_key(|it| it.0);
    results.into_iter().map(|it| it.1).collect()
}

/// Tells the helpers that no item is left to begin.
struct End<'a>(&'a AtomicUsize, usize, Option<&'a Jobserver>);

impl Drop for End<'_> {
    fn drop(&mut self) {
        self.0.fetch_max(self.1, Ordering::Relaxed);
        if let Some((queue, changed)) = self.2.map(|it| &*it.queue) {
            // A helper that has looked for work and is about to wait holds the lock.
            drop(lock(queue));
            changed.notify_all();
        }
    }
}

impl Jobserver {
    fn new(client: Client, has_idle_core: Box<dyn Fn() -> bool + Send + Sync>) -> io::Result<Self> {
        let queue = Arc::<(Mutex<Queue>, Condvar)>::default();
        let shared = queue.clone();
        let helper = client.into_helper_thread(move |token| {
            let mut queue = lock(&shared.0);
            queue.requested -= 1;
            if queue.tokens.len() < queue.waiting && !queue.is_closed {
                queue.tokens.extend(token);
                shared.1.notify_all();
            }
        })?;
        Ok(Self {
            helper,
            queue,
            has_idle_core,
        })
    }

    fn wait(&self, is_moot: impl Fn() -> bool) -> Core {
        let (mut queue, changed) = (lock(&self.queue.0), &self.queue.1);
        queue.waiting += 1;
        while queue.tokens.is_empty() && !is_moot() {
            if queue.requested < queue.waiting && !queue.is_closed {
                queue.requested += 1;
                self.helper.request_token();
            }
            let woken = changed.wait_timeout(queue, PATIENCE);
            queue = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        queue.waiting -= 1;
        let Some(token) = queue.tokens.pop() else {
            return Core(None);
        };
        queue.in_use.push(token);
        Core(Some(self.queue.clone()))
    }

    fn leave(&self) {
        let mut queue = lock(&self.queue.0);
        (queue.tokens, queue.in_use, queue.is_closed) = (Vec::new(), Vec::new(), true);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn there_is_a_thread_for_each_token_and_all_tokens_come_back() {
        for (tokens, has_idle_core, expected) in [(0, false, 1), (2, false, 3), (0, true, 2)] {
            let client = Client::new(tokens).unwrap();
            let jobserver =
                Jobserver::new(client.clone(), Box::new(move || has_idle_core)).unwrap();
            // The first items end only once so many threads work at once.
            let (all_at_work, items) = (Barrier::new(expected), Vec::from_iter(0..40));
            let results = map_on(Some(&jobserver), 8, &items, |&item| {
                if item < expected {
                    all_at_work.wait();
                }
                thread::sleep(Duration::from_millis(1));
                (item, thread::current().id())
            });
            let (order, threads): (Vec<_>, HashSet<_>) = results.into_iter().unzip();
            assert_eq!((order, threads.len()), (items, expected));
            drop(jobserver);
            assert_eq!(client.available().unwrap(), tokens);
        }
    }

    #[test]
    fn leaving_gives_back_the_tokens_that_are_in_use() {
        let client = Client::new(2).unwrap();
        let jobserver = Jobserver::new(client.clone(), Box::new(|| false)).unwrap();
        let cores = [jobserver.wait(|| false), jobserver.wait(|| false)];
        assert_eq!(client.available().unwrap(), 0);
        jobserver.leave();
        assert_eq!(client.available().unwrap(), 2);
        drop(cores);
        assert_eq!(client.available().unwrap(), 2);
    }

    #[test]
    fn a_panic_does_not_leave_helpers_waiting() {
        let jobserver = Jobserver::new(Client::new(0).unwrap(), Box::new(|| false)).unwrap();
        let fail = || map_on(Some(&jobserver), 4, &[0, 1, 2], |_| panic!("on purpose"));
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(fail)).is_err());
    }
}
