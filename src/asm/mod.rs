//! Tidies LLVM's assembly text, and shares the repeats that exist only in machine code.
//!
//! `docs/how-it-works/machine-code.md` says what is done and what is left alone. [`shrink`] lists the passes;
//! [`check`] compares their result with the original, and shares no code with them.

mod check;
mod isa;
mod listing;
mod print;
mod share;
mod shrink;
#[cfg(test)]
mod tests;
mod tidy;

use std::borrow::Cow;

use rustc_hash::FxHashSet;

pub(crate) use isa::Isa;
pub(crate) use listing::facts::Facts;
pub(crate) use listing::parse::{file_number, inline_marker};
pub(crate) use listing::quoted;
pub(crate) use tidy::{continue_lines, relax_calls, separate_return_columns};

use crate::error::{Error, Result};
use crate::names::demangled;
use crate::records::SourceMap;
use crate::request::Budget;
use crate::target::TimePrices;

/// What to do with a program's assembly text.
pub(crate) struct Job<'a> {
    pub isa: Isa,
    pub facts: &'a Facts,
    pub goal: Goal,
    /// Without it, the text is only tidied.
    pub shares: bool,
    pub time: TimePrices,
    pub budget: Budget,
    /// No function is folded, and none leaves through shared code.
    pub exact_backtraces: bool,
    /// A later link drops what it does not use, so each function keeps its section.
    pub is_library: bool,
    /// The marks of the earlier stages.
    pub source_map: &'a SourceMap,
    pub assemble: Assemble<'a>,
}

/// Turns assembly text into an object file.
pub(crate) type Assemble<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>>;

/// What sharing is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Goal {
    /// Fewer bytes, for few more instructions run.
    Size,
    /// Fewer bytes in cold code only.
    Speed,
    /// For testing: all that is legal.
    Everything,
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub text: String,
    pub statistics: Statistics,
    pub source_map: SourceMap,
    pub groups: Vec<crate::records::decisions::Group>,
    /// Why the checker had some functions kept as they were.
    pub refusals: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Statistics {
    /// Pieces of shared code.
    pub stubs: u64,
    /// Calls and jumps to them.
    pub sites: u64,
    /// Functions that were folded into another.
    pub folded: u64,
}

/// Rewrites `text`, and checks the result.
pub(crate) fn rewrite(text: &str, job: &Job) -> Result<Outcome> {
    // Only x86-64's functions have anything to tidy.
    if !job.shares && job.isa != Isa::X86 {
        return Ok(Outcome {
            text: text.to_owned(),
            ..Outcome::default()
        });
    }
    let Cow::Owned(plain) = quoted::hide(text) else {
        return with_checker(text, job, check::faults);
    };
    let mut outcome = with_checker(&plain, job, check::faults)?;
    outcome.text = quoted::reveal(&outcome.text).into_owned();
    Ok(outcome)
}

fn with_checker(
    text: &str,
    job: &Job,
    faults: impl Fn(Isa, &str, &str) -> Vec<check::Fault>,
) -> Result<Outcome> {
    const ATTEMPTS: usize = 3;
    let (mut refused, mut refusals) = (FxHashSet::default(), Vec::new());
    for _ in 0..ATTEMPTS {
        let outcome = shrink::shrink(text, job, &refused)?;
        let faults = faults(job.isa, text, &outcome.text);
        if faults.is_empty() {
            return Ok(Outcome {
                refusals,
                ..outcome
            });
        }
        for check::Fault { function, reason } in faults {
            refusals.push(format!(
                "`{}`: {}",
                demangled(&quoted::reveal(&function)),
                quoted::reveal(&reason)
            ));
            refused.insert(function);
        }
        if job.goal == Goal::Everything {
            break;
        }
    }
    Err(Error::Internal(format!(
        "the machine code checker refused {}",
        refusals.join("; ")
    )))
}

impl Goal {
    /// What a site is worth if it saves `bytes` and adds `detour` instructions, if anything.
    fn worth(self, bytes: f32, detour: f32, heat: f32) -> Option<f32> {
        let worth = match self {
            Self::Everything => bytes.max(1.0),
            Self::Speed if heat > 0.0 => return None,
            Self::Size | Self::Speed => bytes - detour * heat,
        };
        (worth > 0.0).then_some(worth)
    }
}
