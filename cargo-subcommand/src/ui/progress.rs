//! The line that shows how far a link is.

use outline::Event;
use serde::{Deserialize, Serialize};

use super::terminal;

/// How far the link of the crate `name` is.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    name: String,
    phase: String,
    done: u64,
    total: u64,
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

    pub fn draw(&self) {
        let mut text = format!("{}: {}", self.name, self.phase);
        if self.total > 0 {
            text += &format!(" {}/{}", self.done, self.total);
        }
        terminal::passing_status("Outlining", &text);
    }
}
