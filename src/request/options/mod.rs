//! What the user can choose, as plain data.

mod budgets;
mod file;
mod image;
mod layers;
mod record;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::target::Target;
pub use budgets::{Budgets, parse_bytes};
pub use image::ImageFormat;
pub use layers::OptionsError;

const DEFAULTS: &str = include_str!("../../../config/default.toml");

/// The settings of one link.
///
/// Within [`Options::layered`], lay each source over the preset, weakest first:
/// [`apply_file`](Self::apply_file), [`apply_environment`](Self::apply_environment),
/// [`set`](Self::set).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// The preset that gives each key that is not set. See [`Options::layered`].
    pub preset: Preset,
    /// Merge and outline similar code. When false, the rest of the pipeline still runs.
    pub sharing: bool,
    /// The most rounds of sharing.
    pub rounds: usize,
    /// What run time is worth against bytes when sharing, in percent of the usual.
    pub time_price: NonZeroU32,
    /// How many times over the program may be compiled to choose what to inline; 0 leaves it to LLVM.
    pub inlining_effort: usize,
    /// Sharing runs no trials in a program of more IR instructions than this, unless it is firmware.
    pub trial_limit: usize,
    /// Fold equal functions before the link-time passes. At opt-level `s` or `z`, also optimise for
    /// size again after them.
    pub simplify: bool,
    /// Compile each function in several equal forms, and keep the smallest.
    #[serde(default)]
    pub variants: bool,
    /// Where panics abort, pass a panic's location as a number, and rebuild it only in a panic.
    pub pack_locations: bool,
    /// Passes that do not run, by the names that `cargo outline report` lists.
    #[serde(default)]
    pub skip_passes: Vec<String>,
    /// Keep a frame and a name for each function that was called, at some cost in bytes and stack.
    #[serde(default)]
    pub exact_backtraces: bool,
    /// Crates that rustc compiles to machine code as in a stock build, and that are left alone.
    pub native_crates: Vec<String>,
    /// Fail where a build would ship the stock image as its last resort, or lose a stage.
    #[serde(default)]
    pub strict: bool,
    /// For testing: share all that is legal, whether or not it pays and whatever it does to the
    /// size and the stack, and fail on any fallback or on a rewrite that the checker refuses.
    pub share_everything: bool,
    /// Stop after this many rewrites, to bisect a fault down to one. A pass counts as one.
    pub rewrite_limit: Option<usize>,
    /// The LLVM library to load instead of the toolchain's.
    pub llvm: Option<PathBuf>,
    /// The build fails if a program takes more bytes of flash than this.
    #[serde(default, deserialize_with = "budgets::bytes")]
    #[cfg_attr(test, schemars(with = "Option<budgets::Bytes>"))]
    pub budget: Option<u64>,
    /// The build fails if a program's statics take more bytes of RAM than this.
    #[serde(default, deserialize_with = "budgets::bytes")]
    #[cfg_attr(test, schemars(with = "Option<budgets::Bytes>"))]
    pub ram_budget: Option<u64>,
    /// The build fails if a firmware's entry point and one handler can take more stack than this.
    #[serde(default, deserialize_with = "budgets::bytes")]
    #[cfg_attr(test, schemars(with = "Option<budgets::Bytes>"))]
    pub stack_budget: Option<u64>,
    /// The budgets of single programs, by their names. They replace the three keys above.
    #[serde(default)]
    pub program: BTreeMap<String, Budgets>,
    /// The images for a flasher that a build writes beside each ELF program.
    #[serde(default, deserialize_with = "image::formats")]
    #[cfg_attr(test, schemars(with = "image::Formats"))]
    pub image: Vec<ImageFormat>,
    /// The chip that a UF2 image is for. That of an RP2040 or an RP2350 is found by itself.
    #[serde(default, deserialize_with = "image::family")]
    #[cfg_attr(test, schemars(with = "Option<image::Family>"))]
    pub uf2_family: Option<u32>,
    /// What plain cargo outlines after `cargo outline enable`.
    #[serde(default)]
    pub enable: Coverage,
    /// Which techniques may be used.
    pub techniques: Techniques,
    /// Savings that have a price, and that no preset turns on.
    pub trade_offs: TradeOffs,
    /// Code that is not shared.
    #[serde(default)]
    pub exclude: Exclude,
    /// The stack that a program may take beyond the stock build's.
    #[serde(default)]
    pub stack: StackOptions,
}

/// The builds that plain cargo outlines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Coverage {
    /// Their profiles. When absent, each whose opt-level is not 0.
    pub profiles: Option<Vec<String>>,
    /// Their targets. When absent, those of cargo's `build.target`, or else the host.
    pub targets: Option<Vec<String>>,
}

/// Functions that keep the instructions of a build without sharing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Exclude {
    /// Those whose path starts with one of these crates.
    pub crates: Vec<String>,
    /// Those whose path or symbol matches one of these patterns, in which `*` stands for anything.
    pub functions: Vec<String>,
    /// Those whose section matches one of these patterns, as in a linker script.
    pub sections: Vec<String>,
    /// Also all that they call by name, but for the start of a panic.
    pub callees: bool,
    /// The handlers of interrupts and exceptions, and all that they call by name.
    #[serde(default)]
    pub handlers: bool,
}

/// Whether to report how the stack differs from the stock build's, and by how much it may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct StackOptions {
    /// Put a [`StackReport`](crate::StackReport) in the summary.
    pub report: bool,
    /// The most bytes by which an entry point's deepest chain of calls may exceed the stock build's.
    /// It is 64 when absent, or 512 on a hosted or 64-bit target.
    pub limit: Option<u64>,
}

impl StackOptions {
    pub(crate) fn limit_for(self, target: Target) -> u64 {
        (self.limit).unwrap_or(if target.has_large_stack() { 512 } else { 64 })
    }
}

/// A balance of size and build time. Each has a file in `config/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Preset {
    /// The quickest build.
    Fast,
    /// Most of the saving.
    Default,
    /// The smallest program.
    Max,
}

/// A switch for each technique, to measure its worth or to avoid it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Techniques {
    /// Merge whole functions that differ only in operands.
    pub functions: bool,
    /// Merge functions that differ in some instructions, by aligning their bodies.
    pub alignment: bool,
    /// Outline repeated regions of functions.
    pub regions: bool,
    /// Let a region span several basic blocks.
    pub branches: bool,
    /// Match regions whose independent instructions stand in another order.
    pub reordering: bool,
    /// Compile alternatives, and keep the one with the fewest bytes.
    pub trials: bool,
    /// Share repeats that appear only in machine code.
    pub machine: bool,
}

/// Savings that give something up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct TradeOffs {
    /// Drop frame pointers on Arm and RISC-V. A backtrace then needs unwind info.
    pub omit_frame_pointers: bool,
    /// On Linux, have the linker pack relative relocations. The program then needs glibc 2.36 or
    /// musl 1.2.4.
    pub pack_relocations: bool,
}

impl Options {
    /// Firmware is compiled at each step for its stack, so its trials take next to no time.
    pub(crate) fn allows_trials(&self, target: Target, instructions: usize) -> bool {
        target.is_firmware() || instructions <= self.trial_limit
    }

    pub(crate) fn time_weight(&self) -> f32 {
        self.time_price.get() as f32 / 100.0
    }
}

impl Default for Options {
    fn default() -> Self {
        toml::from_str(DEFAULTS).expect("the default preset sets every required key")
    }
}
