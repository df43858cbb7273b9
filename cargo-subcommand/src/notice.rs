//! The line from a running link to the terminal. Cargo and rustc both hold back what a linker prints.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result};
use outline::{Event, Summary};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Notice {
    Progress(Progress),
    Linked(Box<Linked>),
}

/// A finished link of the crate `name`.
#[derive(Serialize, Deserialize)]
pub struct Linked {
    pub name: String,
    pub target: String,
    pub summary: Summary,
}

/// How far the link of the crate `name` is.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    pub name: String,
    pub phase: String,
    pub done: u64,
    pub total: u64,
}

/// Calls `handle` with each notice that arrives at `socket`, from now until the process ends.
pub fn listen(socket: &Path, handle: impl Fn(Notice) + Send + 'static) -> Result<()> {
    let listener = by_short_name(socket, UnixListener::bind)
        .with_context(|| format!("cannot create the socket `{}`", socket.display()))?;
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut line = String::new();
            if BufReader::new(&stream).read_line(&mut line).is_ok()
                && let Ok(notice) = serde_json::from_str(&line)
            {
                handle(notice);
            }
        }
    });
    Ok(())
}

impl Notice {
    /// Returns once the notice is handled, so that it is shown before whatever cargo does next.
    pub fn send(&self, socket: &Path) -> io::Result<()> {
        let mut stream = by_short_name(socket, UnixStream::connect)?;
        stream.write_all(&serde_json::to_vec(self)?)?;
        stream.shutdown(Shutdown::Write)?;
        stream.read_to_end(&mut Vec::new()).map(drop)
    }
}

impl Progress {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    /// Takes `event` in. Returns whether that is worth drawing: a new phase, or another percent.
    pub fn advance(&mut self, event: &Event) -> bool {
        let percent = |done: u64, total: u64| (done * 100).checked_div(total);
        match *event {
            Event::Phase(ref phase) => {
                (self.phase, self.done, self.total) = (phase.clone(), 0, 0);
                true
            }
            Event::Progress { done, total } => {
                let before = percent(self.done, self.total);
                (self.done, self.total) = (done, total);
                percent(done, total) != before
            }
            _ => false,
        }
    }
}

/// A socket's address holds about 100 bytes, which a temporary folder's path can exceed.
fn by_short_name<T>(socket: &Path, open: fn(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(socket.with_file_name(""))?;
    let alias = PathBuf::from(format!("/proc/self/fd/{}", folder.as_raw_fd()));
    open(alias.join(socket.file_name().unwrap_or_default()))
}
