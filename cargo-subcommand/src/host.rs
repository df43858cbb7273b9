//! All that depends on the system on which the command runs. A port to another one edits this file.

#[cfg(not(unix))]
compile_error!("cargo-outline runs on Linux hosts only");

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// The string of `bytes`, which were cut from [`OsStr::as_encoded_bytes`] at ASCII characters.
pub fn os_string(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

/// The file that would run if `path` were started, if there is one.
pub fn executable_at(path: PathBuf) -> Option<PathBuf> {
    let file = path.metadata().ok()?;
    (file.is_file() && file.mode() & 0o111 != 0).then_some(path)
}

/// Makes `alias` start `program`, which then gets `alias` as its own name.
pub fn alias_program(program: &Path, alias: &Path) -> io::Result<()> {
    symlink(program, alias)
}

/// Whether the process that started this one has the variable, if the system tells.
pub fn parent_has_variable(name: &str) -> Option<bool> {
    let all = fs::read(format!("/proc/{}/environ", parent_id())).ok()?;
    let start = format!("{name}=");
    Some((all.split(|&byte| byte == 0)).any(|entry| entry.starts_with(start.as_bytes())))
}

/// Replaces this process with `command`. Returns only on failure.
pub fn replace_process(command: &mut Command) -> io::Error {
    command.exec()
}

/// If a signal killed the child that ended with `status`, dies of the same one.
pub fn die_if_killed(status: ExitStatus) -> io::Result<()> {
    (status.signal()).map_or(Ok(()), signal_hook::low_level::emulate_default_handler)
}

/// LLVM makes and frees many small objects. rustc brings an allocator of its own for that; the link
/// has glibc's, which with these settings takes about a tenth off its time.
pub fn tune_allocator(command: &mut Command) {
    const VARIABLE: &str = "GLIBC_TUNABLES";
    let mut tunables = OsString::from("glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=4000");
    // A later setting wins, so the user's own come last.
    if let Some(own) = env::var_os(VARIABLE).filter(|own| !own.is_empty()) {
        tunables.extend([":".into(), own]);
    }
    command.env(VARIABLE, tunables);
}

/// The width of standard error, if it is a terminal that knows it.
pub fn terminal_columns() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(io::stderr()).ok()?;
    (size.ws_col > 0).then_some(size.ws_col.into())
}

/// Calls `handle` with each message that is sent to `address`, from now until the process ends.
pub fn receive_messages(address: &Path, handle: impl Fn(&[u8]) + Send + 'static) -> io::Result<()> {
    let listener = by_short_name(address, UnixListener::bind)?;
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut message = Vec::new();
            if stream.read_to_end(&mut message).is_ok() {
                handle(&message);
            }
        }
    });
    Ok(())
}

/// Returns once the receiver at `address` has handled `message`.
pub fn send_message(address: &Path, message: &[u8]) -> io::Result<()> {
    let mut stream = by_short_name(address, UnixStream::connect)?;
    stream.write_all(message)?;
    stream.shutdown(Shutdown::Write)?;
    stream.read_to_end(&mut Vec::new()).map(drop)
}

/// A socket's address holds about 100 bytes, which a temporary folder's path can exceed.
fn by_short_name<T>(socket: &Path, open: fn(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(socket.with_file_name(""))?;
    let alias = PathBuf::from(format!("/proc/self/fd/{}", folder.as_raw_fd()));
    open(alias.join(socket.file_name().unwrap_or_default()))
}

/// Outlives Ctrl-C, to wait for cargo and clean up after it.
pub struct SignalWatch {
    last: Arc<AtomicUsize>,
    to_forward: Option<SignalsInfo<WithRawSiginfo>>,
}

impl SignalWatch {
    pub fn new() -> io::Result<Self> {
        const WATCHED: [i32; 2] = [SIGINT, SIGTERM];
        let last = Arc::default();
        for signal in WATCHED {
            signal_hook::flag::register_usize(signal, Arc::clone(&last), signal as usize)?;
        }
        let to_forward = Some(SignalsInfo::new(WATCHED)?);
        Ok(Self { last, to_forward })
    }

    /// Passes on what another process sends. A terminal's Ctrl-C reaches the child by itself.
    pub fn forward_to(&mut self, child: &Child) {
        let child = Pid::from_child(child);
        let Some(mut signals) = self.to_forward.take() else {
            return;
        };
        thread::spawn(move || {
            let from_processes = signals.forever().filter(|info| info.si_code <= 0);
            for signal in from_processes.filter_map(|info| Signal::from_named_raw(info.si_signo)) {
                // The child may have ended already.
                _ = kill_process(child, signal);
            }
        });
    }

    /// The name of the last signal.
    pub fn received(&self) -> Option<&'static str> {
        signal_hook::low_level::signal_name(self.last.load(Ordering::SeqCst) as i32)
    }
}
