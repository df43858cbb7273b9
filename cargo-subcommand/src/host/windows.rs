//! Windows. `unix.rs` says what each function is for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, ExitStatus};
use std::{fs, io, panic, thread};

pub fn os_string(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// A link takes a privilege or the same volume, so this is a copy. A name without `.exe` is
/// returned without, since rustc reads a linker's flavour from its stem, and finds the file anyway.
pub fn alias_program(program: &Path, alias: &Path) -> io::Result<PathBuf> {
    let is_executable = (alias.extension()).is_some_and(|end| {
        ["exe", "bat", "cmd"]
            .iter()
            .any(|it| end.eq_ignore_ascii_case(it))
    });
    match is_executable {
        true => fs::copy(program, alias.with_extension("exe")).map(|_| alias.with_extension("exe")),
        false => fs::copy(program, alias.with_added_extension("exe")).map(|_| alias.to_owned()),
    }
}

pub fn parent_has_variable(_: &str) -> Option<bool> {
    None
}

pub fn replace_process(command: &mut Command) -> io::Error {
    match command.status() {
        Ok(status) => process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// A crash and Ctrl-C are exit codes of 32 bits, which cargo and the shell put into words.
pub fn die_if_killed(status: ExitStatus) -> io::Result<()> {
    match status.code() {
        Some(code) if u8::try_from(code).is_err() => process::exit(code),
        _ => Ok(()),
    }
}

/// The main thread has a megabyte.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .stack_size(64 << 20)
            .spawn_scoped(scope, work);
        let result = thread.expect("a process can start one thread").join();
        result.unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

pub fn terminal_columns() -> Option<usize> {
    let (width, _) = terminal_size::terminal_size_of(io::stderr())?;
    (anstyle_query::windows::enable_ansi_colors() == Some(true)).then_some(width.0.into())
}

/// Ctrl-C reaches each process of the console, and nothing else can be sent.
pub(super) struct Relay;

impl Relay {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) fn start(self, _: &Child) {}
}
