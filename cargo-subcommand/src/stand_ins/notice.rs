//! The line from a running link to the terminal. Cargo and rustc both hold back what a linker prints.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::time::Duration;
use std::{mem, thread};

use anyhow::{Context, Result};
use outline::Summary;
use serde::{Deserialize, Serialize};

use crate::ui::progress::Progress;

/// A notice on each line.
const QUEUE: &str = "notices";
/// As long as the part of the queue that is handled, and locked while the listener lives.
const RECEIPT: &str = "notices-handled";
const PAUSE: Duration = Duration::from_millis(10);

#[derive(Serialize, Deserialize)]
pub enum Notice {
    Progress(Progress),
    Linked(Box<FinishedLink>),
    /// The link failed, but left the program linked for longer regions.
    Oversized(Box<FinishedLink>),
    OverBudget,
    /// The command of `exec` has started a cargo that uses the wrapper.
    CargoStarted,
}

/// A finished link of the crate `name`.
#[derive(Serialize, Deserialize)]
pub struct FinishedLink {
    pub name: String,
    pub target: String,
    pub summary: Summary,
    /// Its profile has opt-level z, fat LTO and one unit of code generation.
    #[serde(default)]
    pub has_size_profile: bool,
    #[serde(default)]
    pub panics_abort: bool,
    /// Cargo's arguments that build this program alone, if it is a binary or an example.
    #[serde(default)]
    pub cargo_args: Vec<(String, String)>,
}

/// Calls `handle` with each notice that is sent to `folder`, from now until the process ends.
pub fn listen(folder: &Path, handle: impl Fn(Notice) + Send + 'static) -> Result<()> {
    let open = || {
        let receipt = File::create(folder.join(RECEIPT))?;
        receipt.lock()?;
        File::create(folder.join(QUEUE))?;
        io::Result::Ok((BufReader::new(File::open(folder.join(QUEUE))?), receipt))
    };
    let (mut queue, receipt) =
        open().with_context(|| format!("cannot write to `{}`", folder.display()))?;
    thread::spawn(move || -> io::Result<()> {
        let (mut line, mut handled) = (Vec::new(), 0);
        loop {
            handled += queue.read_until(b'\n', &mut line)? as u64;
            if !line.ends_with(b"\n") {
                thread::sleep(PAUSE);
                continue;
            }
            serde_json::from_slice(&mem::take(&mut line))
                .into_iter()
                .for_each(&handle);
            receipt.set_len(handled)?;
        }
    });
    Ok(())
}

impl Notice {
    /// All but progress is handled on return, so that it is shown before whatever cargo does next.
    pub fn send(&self, folder: &Path) -> io::Result<()> {
        let mut queue = File::options().append(true).open(folder.join(QUEUE))?;
        queue.write_all((serde_json::to_string(self)? + "\n").as_bytes())?;
        let (sent, receipt) = (queue.metadata()?.len(), File::open(folder.join(RECEIPT))?);
        while !matches!(self, Self::Progress(_))
            && receipt.metadata()?.len() < sent
            && matches!(receipt.try_lock_shared(), Err(TryLockError::WouldBlock))
        {
            thread::sleep(PAUSE);
        }
        Ok(())
    }
}
