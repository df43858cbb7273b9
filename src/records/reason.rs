//! Why code is not shared, and what its author could do.

use serde::{Deserialize, Serialize};

/// Why code is not shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    Differences,
    Shape,
    DataFlow,
    Unwinding,
    Stack,
    Hot,
    SpeedProfile,
    Trial,
    Rounds,
    Excluded,
    Placed,
    Frame,
    Backtraces,
}

impl Reason {
    /// The reason as a sentence.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Differences => {
                "The copies differ in so many values that passing them would cost more than it saves."
            }
            Self::Shape => {
                "Other code jumps into the middle of it, so it cannot become a function."
            }
            Self::DataFlow => {
                "The copies have the same instructions, but connect their results differently."
            }
            Self::Unwinding => "Its calls need different clean-up code when a panic unwinds.",
            Self::Stack => "Moving it to a function would make a stack frame much larger.",
            Self::Hot => {
                "It may run in a tight loop, where a call costs more time than the bytes are worth."
            }
            Self::SpeedProfile => "The opt-level asks for speed, so only cold code is shared.",
            Self::Trial => "It was compiled both ways, and the shared form was no smaller.",
            Self::Rounds => "It was found in the last round of sharing, too late to be shared.",
            Self::Excluded => "Its function is protected from sharing.",
            Self::Placed => "Its function is placed in a section of its own.",
            Self::Frame => {
                "Its function has a calling convention or a stack frame that a call to shared code could break."
            }
            Self::Backtraces => {
                "Its function ends in a tail call, which `exact-backtraces` must keep as it is."
            }
        }
    }

    /// What the author could change.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Differences => {
                "Loop over a table of those values, or pass them together behind one reference."
            }
            Self::Shape | Self::DataFlow | Self::Stack | Self::Trial => {
                "Move the common part to a function that is neither generic nor inlined."
            }
            Self::Unwinding => "Set `panic = \"abort\"`, or move the common part to a function.",
            Self::Hot => {
                "If this code is not hot, lower `time-price` or mark its function `#[cold]`."
            }
            Self::SpeedProfile => {
                "Use `opt-level = \"s\"` or `\"z\"`, or mark its function `#[cold]`."
            }
            Self::Rounds => "Raise `rounds`, or use `--preset max`.",
            Self::Excluded => "If `exclude` is the reason, narrow it.",
            Self::Placed => {
                "Keep only the code that must be in that section there, and make that code \
                 non-generic."
            }
            Self::Frame => "Move its work to an ordinary function.",
            Self::Backtraces => "Turn `exact-backtraces` off.",
        }
    }
}
