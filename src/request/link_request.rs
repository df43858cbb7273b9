//! The description of one link.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Options;
use super::saved::Surroundings;
use crate::llvm::Llvm;

/// Everything that one link needs. Relative paths start at the process's working directory.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct LinkRequest {
    /// The linker that rustc would have run: a path, or a name to find in `PATH`.
    pub linker: PathBuf,
    /// The arguments that rustc gave the linker, without the program. `@file` is expanded.
    /// Linked as they are, they make the stock image.
    pub linker_args: Vec<String>,
    /// Where the program's bitcode is.
    #[serde(default)]
    pub bitcode: Bitcode,
    /// The target's name, as given to `--target`.
    pub target: String,
    /// The compiler of the build.
    pub rustc: PathBuf,
    /// Its arguments for the crate being linked, without the program. They decide how code is
    /// optimised and generated. `@file` is expanded.
    pub rustc_args: Vec<String>,
    /// The opt-level of each library that has another than the crate being linked, by the
    /// library's name and hash, as in `driver-0123456789abcdef`.
    #[serde(default)]
    pub other_opt_levels: BTreeMap<String, String>,
    /// The compiler's sysroot.
    pub sysroot: PathBuf,
    /// The compiler's LLVM.
    pub llvm: Llvm,
    /// The user's settings.
    pub options: Options,
    /// Write a static library, and run no linker. The arguments are then `-o`, the output, and the
    /// archive that rustc made of a `staticlib`.
    #[serde(default)]
    pub static_library: bool,
    /// What the program is for.
    #[serde(default)]
    pub purpose: Purpose,
    /// A folder in which links remember what they have compiled. It makes them quicker, and changes
    /// none of their bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache: Option<PathBuf>,
    /// A file with what [`start_early`](crate::start_early) gave. The link waits while another process
    /// holds a lock on it. If it is empty or of other inputs, the link does that work itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head_start: Option<PathBuf>,
    /// A folder in which a link keeps its inputs and its relocations, for a [`Report`](crate::Report).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep_in: Option<PathBuf>,
    /// See [`LinkRequest::what_if`].
    #[serde(skip)]
    pub(crate) silences_panics: bool,
    /// Present in a saved link.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) surroundings: Option<Surroundings>,
}

/// Where a link finds the program's bitcode.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Bitcode {
    /// The inputs of the stock link are bitcode, or hold it as `-C embed-bitcode` puts it.
    #[default]
    InInputs,
    /// These are the linker's arguments from a second compilation, with `-C linker-plugin-lto`.
    /// Their `-o` is ignored. rustc's own LTO uses the bitcode up, and without LTO rustc embeds it
    /// only in rlibs: the last crate's machine code is then in the stock link's objects alone.
    /// With `-C save-temps` in that compilation, more of the crate's generic code can be shared.
    Elsewhere(Vec<String>),
    /// It could not be made, for this reason. The stock image is then the last resort.
    Unavailable(String),
}

/// What a link is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Purpose {
    /// To run.
    #[default]
    Use,
    /// Only to be measured: if it overflows a memory region, it is linked for longer regions.
    Measure,
    /// To be measured beside the real program. The linker then writes no map file or the like either.
    Trial,
}

/// Where `-C save-temps` leaves the bitcode from which rustc's passes made one of its objects.
pub(crate) fn unoptimised(object: &Path) -> Option<PathBuf> {
    Some(object.with_extension("no-opt.bc")).filter(|it| it.is_file())
}

impl LinkRequest {
    /// A request with no arguments and default options: set those fields next.
    pub fn new(
        linker: impl Into<PathBuf>,
        target: impl Into<String>,
        rustc: impl Into<PathBuf>,
        sysroot: impl Into<PathBuf>,
        llvm: Llvm,
    ) -> Self {
        Self {
            linker: linker.into(),
            linker_args: Vec::new(),
            bitcode: Bitcode::InInputs,
            target: target.into(),
            rustc: rustc.into(),
            rustc_args: Vec::new(),
            other_opt_levels: BTreeMap::new(),
            sysroot: sysroot.into(),
            llvm,
            options: Options::default(),
            static_library: false,
            purpose: Purpose::Use,
            cache: None,
            head_start: None,
            keep_in: None,
            silences_panics: false,
            surroundings: None,
        }
    }
}
