//! Runs heavy work on the cores that the build can spare.
//!
//! The calling thread always works, so nothing waits for a core that may never come. Each further
//! thread first takes a token from cargo's jobserver, and gives it back when the work runs out.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use jobserver::{Acquired, Client, HelperThread};

/// For a thread that calls LLVM, which recurses deeply.
pub(crate) const STACK_BYTES: usize = 64 << 20;

/// How often a thread that waits for a core asks whether it should go on waiting.
const PATIENCE: Duration = Duration::from_millis(10);

static JOBSERVER: OnceLock<Jobserver> = OnceLock::new();
static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    waiting: 0,
    requested: 0,
    tokens: Vec::new(),
});
static QUEUE_CHANGED: Condvar = Condvar::new();

struct Jobserver {
    helper: HelperThread,
    has_idle_core: Box<dyn Fn() -> bool + Send + Sync>,
}

struct Queue {
    waiting: usize,
    /// Requests that the jobserver has yet to answer. One outlasts the thread that made it.
    requested: usize,
    tokens: Vec<Acquired>,
}

/// The right to keep one more core busy, until it is dropped.
pub struct Core {
    _token: Option<Acquired>,
}

/// From now on, links in this process compile on more than one thread only with tokens from `client`.
/// While `has_idle_core`, another process of the same job waits, and its core needs no token.
pub fn use_jobserver(
    client: Client,
    has_idle_core: impl Fn() -> bool + Send + Sync + 'static,
) -> io::Result<()> {
    let helper = client.into_helper_thread(|token| {
        let mut queue = queue();
        queue.requested -= 1;
        if queue.tokens.len() < queue.waiting {
            queue.tokens.extend(token);
            QUEUE_CHANGED.notify_all();
        }
    })?;
    let has_idle_core = Box::new(has_idle_core);
    _ = JOBSERVER.set(Jobserver {
        helper,
        has_idle_core,
    });
    Ok(())
}

/// Waits for a core, or until `is_moot`.
pub fn wait_for_core(is_moot: impl Fn() -> bool) -> Option<Core> {
    let Some(jobserver) = JOBSERVER.get() else {
        return Some(Core { _token: None });
    };
    let mut queue = queue();
    queue.waiting += 1;
    while queue.tokens.is_empty() && !is_moot() {
        if queue.requested < queue.waiting {
            queue.requested += 1;
            jobserver.helper.request_token();
        }
        let woken = QUEUE_CHANGED.wait_timeout(queue, PATIENCE);
        queue = woken.unwrap_or_else(PoisonError::into_inner).0;
    }
    queue.waiting -= 1;
    (queue.tokens.pop()).map(|token| Core {
        _token: Some(token),
    })
}

/// The most threads that [`map`] uses.
pub(crate) fn most() -> usize {
    rayon::current_num_threads()
}

/// The result for each item. Items are begun in their order, so the longest should come first.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let is_all_begun = || next.load(Ordering::Relaxed) >= items.len();
    let drain = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for (index, item) in indices.map_while(|index| Some((index, items.get(index)?))) {
            let result = work(item);
            (results.lock().expect("no holder panics")).push((index, result));
        }
    };
    let help = |is_first: bool| {
        let may_borrow = || is_first && JOBSERVER.get().is_some_and(|it| (it.has_idle_core)());
        let _core = wait_for_core(|| is_all_begun() || may_borrow());
        drain();
    };
    thread::scope(|scope| {
        for helper in 1..most().min(items.len()) {
            let thread = thread::Builder::new().stack_size(STACK_BYTES);
            // If the system has no thread to spare, the others do its share.
            _ = thread.spawn_scoped(scope, move || help(helper == 1));
        }
        drain();
        // A helper that has looked for work and is about to wait holds the lock.
        drop(queue());
        QUEUE_CHANGED.notify_all();
    });
    let mut results = results.into_inner().expect("no holder panics");
    results.sort_unstable_by_key(|it| it.0);
    results.into_iter().map(|it| it.1).collect()
}

fn queue() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}
