//! What one `cargo outline` command tells the copies of this binary that cargo starts.

use std::collections::BTreeMap;
use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use anyhow::{Context, Result};
use outline::Options;
use serde::{Deserialize, Serialize};

use crate::cargo::toolchain::Toolchain;

/// Holds the [`Session`] as JSON. Names that start with `CARGO_OUTLINE_` are the user's options.
pub const SESSION_VARIABLE: &str = "__CARGO_OUTLINE_SESSION";

/// Holds [`Session::fingerprint`]. Each linked crate tells cargo that it depends on this variable.
pub const FINGERPRINT_VARIABLE: &str = "__CARGO_OUTLINE_FINGERPRINT";

/// Holds [`Session::native_crates`], on which each library depends in the same way.
pub const LIBRARIES_VARIABLE: &str = "__CARGO_OUTLINE_LIBRARIES";

#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    /// By target.
    pub options: BTreeMap<String, Options>,
    pub toolchain: Toolchain,
    /// This binary.
    pub tool: PathBuf,
    /// The user's own `RUSTC_WRAPPER`.
    pub user_wrapper: Option<PathBuf>,
    pub rustdoc: PathBuf,
    /// Where to save each link.
    pub save_dir: Option<PathBuf>,
    /// Where cargo keeps intermediate files.
    pub build_dir: PathBuf,
    /// A private folder that lasts as long as the command.
    pub scratch_dir: PathBuf,
    /// Cargo's `-j`, which also bounds the threads of a link.
    pub jobs: Option<usize>,
    pub mode: Mode,
    /// Changes whenever the same crates would link to something else.
    pub fingerprint: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    Build,
    /// A command of the user's starts cargo, and may send its output elsewhere.
    Exec,
    /// The programs are only measured, so one that overflows its memory is linked all the same.
    Measure,
    /// Likewise, and they are not outlined.
    MeasureStock,
}

impl Session {
    /// The session of the `cargo outline` command above this process, if there is one.
    pub fn inherited() -> Result<Option<Self>> {
        let json = env::var(SESSION_VARIABLE).ok();
        json.map(|json| serde_json::from_str(&json))
            .transpose()
            .context("cargo-outline was replaced while it was building: run the command again")
    }

    /// Changes whenever other crates are to be compiled to machine code.
    pub fn native_crates(&self) -> String {
        let lists = self.options.values().map(|options| &options.native_crates);
        digest(Vec::from_iter(lists))
    }

    /// The alias of this binary that cargo runs as `rustdoc`.
    pub fn rustdoc_stand_in(&self) -> PathBuf {
        self.scratch_dir
            .join(format!("rustdoc{}", env::consts::EXE_SUFFIX))
    }

    /// Where links send their [`Notice`](super::notice::Notice)s.
    pub fn socket(&self) -> PathBuf {
        self.scratch_dir.join("notices")
    }
}

/// A short name for `value`, stable for one build of this binary.
pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
