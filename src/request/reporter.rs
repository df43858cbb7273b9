//! Tells the caller of a link what it is doing.

use std::cell::RefCell;
use std::time::Instant;

use rustc_hash::FxHashSet;

use crate::records::{Event, PhaseTime, Summary};

/// Passes events on, and times the phases.
pub(crate) struct Reporter<'a> {
    listener: &'a dyn Fn(Event),
    /// The phases that have begun and not ended.
    open: RefCell<Vec<&'static str>>,
    phases: RefCell<Vec<PhaseTime>>,
    skipped: RefCell<Vec<String>>,
    warned: RefCell<FxHashSet<String>>,
    losses: RefCell<Vec<String>>,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(listener: &'a dyn Fn(Event)) -> Self {
        Self {
            listener,
            open: RefCell::default(),
            phases: RefCell::default(),
            skipped: RefCell::default(),
            warned: RefCell::default(),
            losses: RefCell::default(),
        }
    }

    /// Runs `work` as the phase `name`. The time of a phase within it is not its own.
    pub(crate) fn phase<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        (self.listener)(Event::Phase(name.to_owned()));
        self.open.borrow_mut().push(name);
        let (start, earlier) = (Instant::now(), self.phases.borrow().len());
        let result = work();
        let within: f64 = self.phases.borrow()[earlier..]
            .iter()
            .map(|it| it.seconds)
            .sum();
        let seconds = start.elapsed().as_secs_f64() - within;
        self.open.borrow_mut().pop();
        if let Some(&outer) = self.open.borrow().last() {
            (self.listener)(Event::Phase(outer.to_owned()));
        }
        self.phases.borrow_mut().push(PhaseTime {
            name: name.to_owned(),
            seconds,
            peak_bytes: peak_bytes(),
            early: false,
        });
        result
    }

    /// Lists phases that another process ran before the link.
    pub(crate) fn add_early(&self, phases: Vec<PhaseTime>) {
        let early = phases.into_iter().map(|it| PhaseTime { early: true, ..it });
        self.phases.borrow_mut().splice(..0, early);
    }

    pub(crate) fn progress(&self, done: usize, total: usize) {
        (self.listener)(Event::Progress {
            done: done as u64,
            total: total as u64,
        });
    }

    /// Each warning is given once, however many builds of the program meet its cause.
    pub(crate) fn warn(&self, message: impl Into<String>) {
        let message = message.into();
        if self.warned.borrow_mut().insert(message.clone()) {
            (self.listener)(Event::Warning(message));
        }
    }

    /// Warns that a stage, or some of its work, is lost. With `strict`, the link then fails.
    pub(crate) fn lose(&self, message: impl Into<String>) {
        let message = message.into();
        self.warn(&message);
        self.losses.borrow_mut().push(message);
    }

    /// Forgets what an attempt has said, since another follows.
    pub(crate) fn start_again(&self) {
        self.warned.take();
        self.losses.take();
        self.skipped.take();
    }

    pub(crate) fn first_loss(&self) -> Option<String> {
        self.losses.borrow().first().cloned()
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
