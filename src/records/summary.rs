//! What a link tells its caller, while it runs and when it is done.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::decisions::Decisions;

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
    /// The static RAM, as a [`Report`](crate::Report) counts it.
    #[serde(default)]
    pub ram_bytes: u64,
    /// In firmware, the most stack that the entry point and one handler take together.
    #[serde(default)]
    pub stack_bytes: Option<u64>,
    /// In a link that is only to be [measured](crate::Purpose), the bytes by which it overflows.
    #[serde(default)]
    pub overflow_bytes: Option<u64>,
    /// The stock build of the same program.
    #[serde(default)]
    pub stock: Option<Stock>,
    /// What was shared.
    pub shared: Shared,
    /// The phases, in order.
    pub phases: Vec<PhaseTime>,
    /// What the cache spared.
    #[serde(default)]
    pub cache: CacheUse,
    /// Work that was not tried because the program is past a limit, in words for the user.
    #[serde(default)]
    pub skipped: Vec<String>,
    /// How the stack differs from the stock build's, if the options ask.
    #[serde(default)]
    pub stack: Option<StackReport>,
    /// What [`Report::of`](crate::Report::of) needs to tell of sharing.
    #[serde(default)]
    pub decisions: Decisions,
}

/// The stock build that a link was held against.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Stock {
    /// Counted as [`Summary::loaded_bytes`] is.
    pub loaded_bytes: u64,
    /// Counted as [`Summary::ram_bytes`] is.
    #[serde(default)]
    pub ram_bytes: u64,
    /// The bytes by which it overflows a memory region.
    pub overflow_bytes: Option<u64>,
    /// Why the artifact is the stock image, if it is.
    pub shipped: Option<StockShipped>,
}

/// Why a link shipped the stock image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum StockShipped {
    /// Nothing smaller was found.
    Smallest,
    /// The build asks for this, which cannot be carried over.
    Unsupported(String),
    /// No other image linked and passed its checks, for this reason.
    LastResort(String),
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

/// How the stack differs from the stock build's. A recursion counts for one turn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct StackReport {
    /// The entry point whose deepest chain of calls grew most, if any grew. An entry point is a
    /// function that is exported or whose address is taken, such as `main` or a handler.
    pub depth: Option<Growth>,
    /// The functions whose own frame grew, with the greatest growth first.
    pub frames: Vec<Growth>,
}

/// Bytes of stack in the stock build, and in this one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Growth {
    /// The demangled name.
    pub function: String,
    /// In the stock build.
    pub before: u64,
    /// In this one.
    pub after: u64,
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
    /// It was [started early](crate::start_early), beside the stock build's compiler.
    #[serde(default)]
    pub early: bool,
}

/// How much of what a link measures was in its cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CacheUse {
    /// Functions whose code it knew.
    pub found: u64,
    /// Functions that had to be compiled.
    pub compiled: u64,
}

/// News from a running link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Event {
    /// A phase begins. Its name is in lower case, such as `optimise`.
    Phase(String),
    /// The current phase has done `done` of `total` steps.
    Progress { done: u64, total: u64 },
    /// Something that the user should read.
    Warning(String),
}
