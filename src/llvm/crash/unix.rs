//! Catches faults as signals.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::{mem, ptr};

const SIGNALS: [(c_int, &str); 5] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGABRT, "SIGABRT"),
];

static PREVIOUS: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

pub(super) fn watch_for_faults() {
    PREVIOUS.get_or_init(|| {
        // SAFETY: a zeroed `sigaction` is valid, and the handler is async-signal-safe.
        SIGNALS.map(|(signal, _)| unsafe {
            let (mut action, mut previous): (libc::sigaction, libc::sigaction) = mem::zeroed();
            action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
            action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
            libc::sigaction(signal, &action, &mut previous);
            previous
        })
    });
}

extern "C" fn on_signal(signal: c_int) {
    let Some(index) = SIGNALS.iter().position(|&(other, _)| other == signal) else {
        return;
    };
    super::exit_if_in_llvm(SIGNALS[index].1);
    // Not LLVM's doing. The fault repeats on return, and meets the handler that was there before.
    if let Some(previous) = PREVIOUS.get() {
        // SAFETY: this puts back an action that the system gave out.
        unsafe { libc::sigaction(signal, &previous[index], ptr::null_mut()) };
    }
}

/// Takes no lock and runs no destructor: other threads may still be inside LLVM.
pub(super) fn exit_with(message: &[&str]) -> ! {
    // SAFETY: both calls are async-signal-safe, and each pointer is valid for its length.
    unsafe {
        for part in message {
            libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len());
        }
        libc::_exit(1)
    }
}
