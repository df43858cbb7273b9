//! The kinds of step that make a program smaller.

use serde::{Deserialize, Serialize};

/// What a piece of advice is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AdviceKind {
    /// A profile that optimises for size.
    OptLevel,
    /// No debug assertions or overflow checks.
    Checks,
    /// Panics that abort.
    Abort,
    /// A panic handler that prints nothing.
    SilentPanics,
    RemapPaths,
    /// A WebAssembly module without debug info.
    Strip,
    FramePointers,
    Preset,
    /// The few calls that bring in float routines.
    Floats,
    /// Likewise, the division of 64 or 128 bits.
    WideDivision,
    /// Likewise, `memmove` and its kin.
    MemoryRoutines,
    /// Likewise, `Debug` output.
    Debug,
}
