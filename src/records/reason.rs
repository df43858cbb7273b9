//! Why code is not shared, and what its author could do.

use serde::{Deserialize, Serialize};

/// Why code is not shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    Differences,
    Shape,
    Hot,
    SpeedProfile,
    Trial,
    Rounds,
    Excluded,
    Placed,
    Frame,
}

impl Reason {
    /// The reason as a sentence.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Differences => {
                "Passing the values that differ would cost more than the copies do."
            }
            Self::Shape => "Other code jumps into it, or it would make a stack frame much larger.",
            Self::Hot => {
                "It may run in a tight loop, where a call costs more time than the bytes are worth."
            }
            Self::SpeedProfile => "The profile asks for speed, so only cold code is shared.",
            Self::Trial => "A trial compilation came out no smaller.",
            Self::Rounds => "It might pay, but no round of sharing was left for it.",
            Self::Excluded => {
                "It is protected, for a reason that `explain` gives, or wasm-bindgen has to read it."
            }
            Self::Placed => {
                "It has a `link_section`, or the linker places it apart from other code."
            }
            Self::Frame => "It needs its own frame or calling convention.",
        }
    }

    /// What the author could change.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Differences => {
                "Loop over a table of those values, or pass them together behind one reference."
            }
            Self::Shape | Self::Trial => {
                "Move the common part to a function that is neither generic nor inlined."
            }
            Self::Hot => {
                "If this code is not hot, lower `time-price` or mark its function `#[cold]`."
            }
            Self::SpeedProfile => {
                "Use `opt-level = \"s\"` or `\"z\"`, or mark its function `#[cold]`."
            }
            Self::Rounds => "Raise `rounds`, or use `--preset max`.",
            Self::Excluded => "If `exclude` is the reason, narrow it.",
            Self::Placed => {
                "Keep only what must be there in that section, and make it not generic."
            }
            Self::Frame => "Move its work to an ordinary function.",
        }
    }
}
