//! Linux and macOS.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::SIGTERM;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// The string of `bytes`, which were cut from [`OsStr::as_encoded_bytes`] at ASCII characters.
pub fn os_string(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

/// Returns a path like `alias` that starts `program`, which then gets that as its own name.
pub fn alias_program(program: &Path, alias: &Path) -> io::Result<PathBuf> {
    symlink(program, alias).map(|()| alias.to_owned())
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

/// Runs `work` with the stack that LLVM needs, as the main thread has.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    work()
}

/// The width of standard error, if it is a terminal that knows it and obeys escape sequences.
pub fn terminal_columns() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(io::stderr()).ok()?;
    (size.ws_col > 0).then_some(size.ws_col.into())
}

pub(super) struct Relay(SignalsInfo<WithRawSiginfo>);

impl Relay {
    pub(super) fn new() -> io::Result<Self> {
        SignalsInfo::new(super::WATCHED).map(Self)
    }

    pub(super) fn start(mut self, child: &Child) {
        let child = Pid::from_child(child);
        thread::spawn(move || {
            // Only Linux tells a process's SIGINT from a terminal's.
            let from_processes = self.0.forever().filter(|info| {
                info.si_signo == SIGTERM || cfg!(target_os = "linux") && info.si_code <= 0
            });
            for signal in from_processes.filter_map(|info| Signal::from_named_raw(info.si_signo)) {
                // The child may have ended already.
                _ = kill_process(child, signal);
            }
        });
    }
}
