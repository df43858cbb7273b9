//! All that depends on the system on which the command runs.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io;
use std::process::Child;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use jobserver::Client;
use signal_hook::consts::{SIGINT, SIGTERM};
/// Runs none of LLVM's destructors, so other threads may still be in it.
pub use signal_hook::low_level::exit as exit_at_once;

pub use self::system::{
    alias_program, die_if_killed, on_large_stack, os_string, parent_has_variable, replace_process,
    terminal_columns,
};

const WATCHED: [i32; 2] = [SIGINT, SIGTERM];

/// LLVM makes and frees many small objects. This takes the place of `malloc` for it too, which spares
/// a link an eighth of its time and a fifth of its memory.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

static JOBSERVER: OnceLock<Client> = OnceLock::new();

/// Connects to the jobserver of the cargo or make above this process. It must come before any file
/// is opened.
pub fn find_jobserver() {
    // SAFETY: the process has opened nothing yet, so a descriptor that the variable names is inherited
    // and has no other owner.
    if let Ok(client) = unsafe { Client::from_env_ext(true) }.client {
        _ = JOBSERVER.set(client);
    }
}

pub fn jobserver() -> Option<&'static Client> {
    JOBSERVER.get()
}

/// Outlives Ctrl-C, to wait for cargo and clean up after it.
pub struct SignalWatch {
    last: Arc<AtomicUsize>,
    relay: Option<system::Relay>,
}

impl SignalWatch {
    pub fn new() -> io::Result<Self> {
        let last = Arc::default();
        for signal in WATCHED {
            signal_hook::flag::register_usize(signal, Arc::clone(&last), signal as usize)?;
        }
        let relay = Some(system::Relay::new()?);
        Ok(Self { last, relay })
    }

    /// Passes on what another process sends. A terminal's Ctrl-C reaches the child by itself.
    pub fn forward_to(&mut self, child: &Child) {
        if let Some(relay) = self.relay.take() {
            relay.start(child);
        }
    }

    /// The name of the last signal.
    pub fn received(&self) -> Option<&'static str> {
        match self.last.load(Ordering::SeqCst) as i32 {
            SIGINT if cfg!(windows) => Some("Ctrl-C"),
            signal => signal_hook::low_level::signal_name(signal),
        }
    }
}
