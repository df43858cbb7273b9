//! What one `cargo outline` command tells the copies of this binary that cargo starts.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use anyhow::{Context, Result};
use outline::{Llvm, Options, RustcArguments};
use serde::{Deserialize, Serialize};

use super::dep_info;
use crate::cargo::targets::Targets;
use crate::cargo::toolchain::Toolchain;

/// Holds the [`Session`] as JSON. Names that start with `CARGO_OUTLINE_` are the user's options.
pub const SESSION_VARIABLE: &str = "__CARGO_OUTLINE_SESSION";

/// Holds [`Session::fingerprint`]. Each linked crate tells cargo that it depends on this variable.
pub const FINGERPRINT_VARIABLE: &str = "__CARGO_OUTLINE_FINGERPRINT";

/// Holds [`Session::native_crates`], on which each library depends in the same way.
pub const LIBRARIES_VARIABLE: &str = "__CARGO_OUTLINE_LIBRARIES";

#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub targets: Targets,
    /// Whether cargo may be given no `--target`, so that a program's crates may have none.
    pub builds_for_implicit_host: bool,
    pub toolchain: Toolchain,
    /// Without it, each link looks for one.
    pub llvm: Option<Llvm>,
    /// This binary.
    pub tool: PathBuf,
    /// The user's own `RUSTC_WRAPPER`.
    pub user_wrapper: Option<PathBuf>,
    pub rustdoc: PathBuf,
    /// Where to save each link.
    pub save_dir: Option<PathBuf>,
    /// Where the records of links go, and cargo's intermediate files, unless it [builds in place](Mode::builds_in_place).
    pub build_dir: PathBuf,
    /// A private folder that lasts as long as the command. Links send their notices there.
    pub scratch_dir: PathBuf,
    /// Cargo's `-j`, which also bounds the threads of a link.
    pub jobs: Option<usize>,
    pub mode: Mode,
    /// The user's arguments for cargo that shape a program, and that no compiler's line shows.
    pub typed: Vec<(String, String)>,
    /// Changes whenever the same crates would link to something else.
    pub fingerprint: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    Build,
    /// A program is run as soon as it is built.
    Run,
    /// A command of the user's starts cargo, which builds in the folders of stock builds.
    Exec,
    /// The programs are only measured, so one that overflows its memory is linked all the same.
    Measure,
    /// Likewise, with another profile than the user's. No later build takes such a program as fresh.
    Trial,
    /// Cargo's configuration names the wrapper, which makes a session for each program.
    Enabled,
}

impl Mode {
    /// Whether cargo builds in the folders of stock builds.
    pub fn builds_in_place(self) -> bool {
        matches!(self, Self::Exec | Self::Enabled)
    }
}

impl Session {
    /// The session of the `cargo outline` command above this process, if there is one.
    pub fn inherited() -> Result<Option<Self>> {
        let json = env::var(SESSION_VARIABLE).ok();
        json.map(|json| serde_json::from_str(&json))
            .transpose()
            .context("cargo-outline was replaced while it was building: run the command again")
    }

    /// Changes whenever other crates are to be compiled to machine code, or to be marked in another way.
    pub fn native_crates(&self) -> String {
        let all = self.targets.all_options().into_iter();
        digest((
            dep_info::MARK,
            Vec::from_iter(all.map(|options| options.native_crates)),
        ))
    }

    pub fn target_of<'a>(&'a self, arguments: &'a RustcArguments) -> &'a str {
        arguments.value("--target").unwrap_or(&self.toolchain.host)
    }

    pub fn options(&self, arguments: &RustcArguments) -> &Options {
        self.targets.options(self.target_of(arguments))
    }

    /// The alias of this binary that cargo runs as `rustdoc`.
    pub fn rustdoc_stand_in(&self) -> PathBuf {
        self.scratch_dir
            .join(format!("rustdoc{}", env::consts::EXE_SUFFIX))
    }
}

/// A short name for `value`, stable for one build of this binary.
pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
