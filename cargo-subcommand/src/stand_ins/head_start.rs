//! Runs the first stages of a link while rustc still compiles the stock build.
//!
//! They run in a copy of the linker's stand-in. The wrapper puts its output into a file that it keeps
//! locked until then, so the link waits for just as long as that is worth it.

use std::io::{self, Write};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::Mutex;
use std::thread;

use anyhow::Result;
use outline::LinkRequest;

use super::promise::Promise;
use crate::host;

/// The stand-in's only argument, when it is to start early.
pub const ARGUMENT: &str = "--outline-head-start";

/// It ends early once its input is closed. Killed, it would take its tokens of the jobserver with it.
pub fn run(request: &LinkRequest) -> Result<ExitCode> {
    thread::spawn(|| {
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        outline::leave_jobserver();
        host::exit_at_once(1)
    });
    io::stdout().write_all(&outline::start_early(request)?)?;
    io::stdout().flush()?;
    Ok(ExitCode::SUCCESS)
}

/// The process that has started early, if there is one.
#[derive(Default)]
pub struct HeadStart(Mutex<Option<Child>>);

impl HeadStart {
    /// Whatever fails here fails again in the link, which tells of it.
    pub fn fill(&self, result: Promise, mut stand_in: Command, is_moot: impl Fn() -> bool) {
        let mut running = self.0.lock().expect("no holder panics");
        if is_moot() {
            return;
        }
        stand_in.arg(ARGUMENT).stdin(Stdio::piped());
        *running = (stand_in
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn())
        .ok();
        let output = running.as_mut().and_then(|child| child.stdout.take());
        drop(running);
        _ = output.map(|output| result.keep(output));
    }

    /// Once the compiler has ended, nothing needs it.
    pub fn end(&self) {
        if let Some(mut child) = self.0.lock().expect("no holder panics").take() {
            // This closes its input first.
            _ = child.wait();
        }
    }
}
