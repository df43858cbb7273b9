//! Counts rewrites against `rewrite-limit`, in the order of the pipeline.

use super::Options;

/// How many more rewrites may be made.
#[derive(Clone, Copy)]
pub(crate) struct Budget(pub usize);

impl Budget {
    pub(crate) fn of(options: &Options) -> Self {
        Self(options.rewrite_limit.unwrap_or(usize::MAX))
    }

    /// Whether one more may, which is then counted.
    pub(crate) fn take(&mut self) -> bool {
        self.0.checked_sub(1).map(|rest| self.0 = rest).is_some()
    }
}
