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
    /// The preset that supplies every key that you do not set.
    pub preset: Preset,
    /// Merge and outline similar code. When false, every other optimisation still runs.
    pub sharing: bool,
    /// The maximum number of rounds of sharing. Each round looks for repeats in the result of the
    /// one before.
    pub rounds: usize,
    /// How much run time counts against size in sharing, as a percentage of the normal price. At
    /// 200, sharing in a loop must save twice as many bytes.
    pub time_price: NonZeroU32,
    /// How much work may go into choosing what to inline, roughly in compilations of the whole
    /// program. With 0, LLVM's own rules decide.
    pub inlining_effort: usize,
    /// In a program with more LLVM IR instructions than this, sharing does without
    /// `techniques.trials` and `techniques.alignment`. The limit does not apply to firmware.
    pub trial_limit: usize,
    /// Fold identical functions before LLVM's link-time passes. At opt-level `s` or `z`, also
    /// optimise for size again after those passes.
    pub simplify: bool,
    /// Compile each function in several equivalent forms, and keep the smallest.
    #[serde(default)]
    pub variants: bool,
    /// If panics abort, pass each panic's file, line and column as one number, which is unpacked
    /// only when the program panics.
    pub pack_locations: bool,
    /// The optimisation passes to skip, by the names that `cargo outline report` lists.
    #[serde(default)]
    pub skip_passes: Vec<String>,
    /// Lose no frame or function name from a backtrace: fold no identical functions, and never jump
    /// into or out of shared code. This costs some flash and stack.
    #[serde(default)]
    pub exact_backtraces: bool,
    /// Crates whose machine code is taken from rustc as it is, and neither optimised nor shared.
    /// Their generic and `#[inline]` code is still optimised in the crates that use it.
    pub native_crates: Vec<String>,
    /// Fail instead of warning when outlining fails and leaves the stock build (what cargo makes
    /// without this tool), or when the tool has to drop part of its work.
    #[serde(default)]
    pub strict: bool,
    /// For testing this tool: share everything that can be shared, even if that costs flash or
    /// stack. Any fallback, or any rewrite that cannot be proved correct, is an error.
    pub share_everything: bool,
    /// Stop after this many rewrites of the code, to find the one that causes a fault by bisection.
    /// Each optimisation pass counts as one rewrite.
    pub rewrite_limit: Option<usize>,
    /// The path of the LLVM library to load instead of the toolchain's.
    pub llvm: Option<PathBuf>,
    /// The build fails if a program takes more bytes of flash than this.
    #[serde(default, deserialize_with = "budgets::bytes")]
    #[cfg_attr(test, schemars(with = "Option<budgets::Bytes>"))]
    pub budget: Option<u64>,
    /// The build fails if a program's statics take more bytes of RAM than this.
    #[serde(default, deserialize_with = "budgets::bytes")]
    #[cfg_attr(test, schemars(with = "Option<budgets::Bytes>"))]
    pub ram_budget: Option<u64>,
    /// The build fails if firmware can take more bytes of stack than this, counting its deepest
    /// interrupt handler.
    #[serde(default, deserialize_with = "budgets::bytes")]
    #[cfg_attr(test, schemars(with = "Option<budgets::Bytes>"))]
    pub stack_budget: Option<u64>,
    /// Budgets for individual programs, by name. They override `budget`, `ram-budget` and
    /// `stack-budget`.
    #[serde(default)]
    pub program: BTreeMap<String, Budgets>,
    /// The files for flashing that a build writes beside each ELF program.
    #[serde(default, deserialize_with = "image::formats")]
    #[cfg_attr(test, schemars(with = "image::Formats"))]
    pub image: Vec<ImageFormat>,
    /// The chip family that a UF2 file is for. An RP2040 or RP2350 is detected automatically.
    #[serde(default, deserialize_with = "image::family")]
    #[cfg_attr(test, schemars(with = "Option<image::Family>"))]
    pub uf2_family: Option<u32>,
    /// The profiles and targets that plain `cargo build` outlines after `cargo outline enable`.
    #[serde(default)]
    pub enable: Coverage,
    /// A switch for each technique of sharing, so that you can measure it or avoid it.
    pub techniques: Techniques,
    /// Options that save bytes by giving something up. No preset turns them on.
    pub trade_offs: TradeOffs,
    /// Functions to keep out of sharing, such as timing-critical code.
    #[serde(default)]
    pub exclude: Exclude,
    /// How much more stack a program may take than it does without this tool.
    #[serde(default)]
    pub stack: StackOptions,
}

/// The builds that plain cargo outlines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Coverage {
    /// The profiles to outline. By default, every profile whose opt-level is not 0.
    pub profiles: Option<Vec<String>>,
    /// The targets to outline. By default, those of cargo's `build.target`, or else the host.
    pub targets: Option<Vec<String>>,
}

/// Functions to keep out of sharing. They get the instructions of a `--no-sharing` build.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Exclude {
    /// Exclude the functions of these crates.
    pub crates: Vec<String>,
    /// Exclude functions whose path or symbol matches one of these patterns, in which `*` matches
    /// anything.
    pub functions: Vec<String>,
    /// Exclude functions whose input section matches one of these patterns, as in a linker script.
    pub sections: Vec<String>,
    /// Also exclude everything that excluded functions call by name, except the start of a panic.
    pub callees: bool,
    /// Exclude every interrupt and exception handler, and everything that they call by name, except
    /// the start of a panic.
    #[serde(default)]
    pub handlers: bool,
}

/// Whether to report how the stack differs from the stock build's, and by how much it may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct StackOptions {
    /// Report the stack frames that are larger than without this tool, and the most that a chain of
    /// calls grew.
    pub report: bool,
    /// How many more bytes of stack the deepest chain of calls from an entry point, such as `main` or
    /// a handler, may take than without this tool. The default is 64, or 512 on a 64-bit target or
    /// one with an operating system.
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
    /// Merge functions that differ only in operands, such as constants and callees.
    pub functions: bool,
    /// Merge functions that differ in some instructions, by lining them up as `diff` does. This
    /// needs `trials`.
    pub alignment: bool,
    /// Move repeated stretches of code (regions) into shared functions.
    pub regions: bool,
    /// Let a region span several basic blocks.
    pub branches: bool,
    /// Match regions whose independent instructions are in a different order.
    pub reordering: bool,
    /// Compile the alternatives to measure their real size, and keep the smallest.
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
    /// Omit frame pointers on Arm and RISC-V. Backtraces that follow them no longer work.
    pub omit_frame_pointers: bool,
    /// On Linux, have the linker pack relative relocations. The program then needs at least
    /// glibc 2.36 or musl 1.2.4.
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
