//! What a link tells its caller, while it runs and when it is done.

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::ledger::Ledger;
use crate::stack::StackReport;

/// The result of a link.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Summary {
    /// The file that the linker wrote.
    pub artifact: PathBuf,
    /// The bytes of the artifact that are loaded or flashed: code, constants and initial data.
    /// For a static library, those of its Rust code.
    pub loaded_bytes: u64,
    /// In a link that is only to be [measured](crate::Purpose), the bytes by which it overflows.
    #[serde(default)]
    pub overflow_bytes: Option<u64>,
    /// What was shared.
    pub shared: Shared,
    /// The phases, in order.
    pub phases: Vec<PhaseTime>,
    /// Work that was not tried because the program is past a limit, in words for the user.
    #[serde(default)]
    pub skipped: Vec<String>,
    /// What sharing does to the stack, if the options ask.
    #[serde(default)]
    pub stack: Option<StackReport>,
    /// What [`Report::of`](crate::Report::of) needs to tell of sharing.
    #[serde(default)]
    pub ledger: Ledger,
}

/// Counts of shared code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
#[non_exhaustive]
pub struct Shared {
    /// New functions that hold shared code.
    pub functions: u64,
    /// Places that now use one of them.
    pub sites: u64,
    /// Functions that were merged into another.
    pub merged_functions: u64,
}

/// The time and memory that one phase took.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PhaseTime {
    /// The name that [`Event::Phase`] gave.
    pub name: String,
    /// Wall-clock time.
    pub seconds: f64,
    /// The most memory that the link has held by the end of this phase, if the system tells.
    #[serde(default, rename = "peak-bytes")]
    pub peak_bytes: Option<u64>,
}

/// News from a running link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Event {
    /// A phase begins. Its name is one lower-case word, such as `optimise`.
    Phase(String),
    /// The current phase has done `done` of `total` steps.
    Progress { done: u64, total: u64 },
    /// Something that the user should read.
    Warning(String),
}

/// Passes events on, and times the phases.
pub(crate) struct Reporter<'a> {
    listener: &'a dyn Fn(Event),
    phases: RefCell<Vec<PhaseTime>>,
    skipped: RefCell<Vec<String>>,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(listener: &'a dyn Fn(Event)) -> Self {
        Self {
            listener,
            phases: RefCell::default(),
            skipped: RefCell::default(),
        }
    }

    /// Runs `work` as the phase `name`.
    pub(crate) fn phase<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        (self.listener)(Event::Phase(name.to_owned()));
        let start = Instant::now();
        let result = work();
        let seconds = start.elapsed().as_secs_f64();
        self.phases.borrow_mut().push(PhaseTime {
            name: name.to_owned(),
            seconds,
            peak_bytes: peak_bytes(),
        });
        result
    }

    pub(crate) fn progress(&self, done: usize, total: usize) {
        (self.listener)(Event::Progress {
            done: done as u64,
            total: total as u64,
        });
    }

    pub(crate) fn warn(&self, message: impl Into<String>) {
        (self.listener)(Event::Warning(message.into()));
    }

    pub(crate) fn skip(&self, work: String) {
        let mut skipped = self.skipped.borrow_mut();
        if !skipped.contains(&work) {
            skipped.push(work);
        }
    }

    /// Adds the phases, and the skipped work.
    pub(crate) fn complete(self, summary: Summary) -> Summary {
        Summary {
            phases: self.phases.into_inner(),
            skipped: self.skipped.into_inner(),
            ..summary
        }
    }
}

fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}
