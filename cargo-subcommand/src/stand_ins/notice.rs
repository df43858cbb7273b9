//! The line from a running link to the terminal. Cargo and rustc both hold back what a linker prints.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use outline::Summary;
use serde::{Deserialize, Serialize};

use crate::host;
use crate::ui::progress::Progress;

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
}

/// Calls `handle` with each notice that arrives at `socket`, from now until the process ends.
pub fn listen(socket: &Path, handle: impl Fn(Notice) + Send + 'static) -> Result<()> {
    let receive = move |message: &[u8]| {
        if let Ok(notice) = serde_json::from_slice(message) {
            handle(notice);
        }
    };
    host::receive_messages(socket, receive)
        .with_context(|| format!("cannot create the socket `{}`", socket.display()))
}

impl Notice {
    /// Returns once the notice is handled, so that it is shown before whatever cargo does next.
    pub fn send(&self, socket: &Path) -> io::Result<()> {
        host::send_message(socket, &serde_json::to_vec(self)?)
    }
}
