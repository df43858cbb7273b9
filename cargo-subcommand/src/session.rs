//! What one `cargo outline` command tells the copies of this binary that cargo starts.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use outline::Options;
use serde::{Deserialize, Serialize};

use crate::notice::Linked;
use crate::toolchain::Toolchain;

/// Holds the [`Session`] as JSON. Names that start with `CARGO_OUTLINE_` are the user's options.
pub const SESSION_VARIABLE: &str = "__CARGO_OUTLINE_SESSION";

/// Holds [`Session::fingerprint`]. Each linked crate tells cargo that it depends on this variable.
pub const FINGERPRINT_VARIABLE: &str = "__CARGO_OUTLINE_FINGERPRINT";

/// Holds [`Session::native_crates`], on which each library depends in the same way.
pub const NATIVE_CRATES_VARIABLE: &str = "__CARGO_OUTLINE_NATIVE_CRATES";

#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub options: Options,
    pub toolchain: Toolchain,
    pub targets: BTreeSet<String>,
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
    /// A command of the user's starts cargo, and may send its output elsewhere.
    pub is_exec: bool,
    /// Changes whenever the same crates would link to something else.
    pub fingerprint: String,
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
        digest(&self.options.native_crates)
    }

    /// The link to this binary that cargo runs as `rustdoc`.
    pub fn rustdoc_stand_in(&self) -> PathBuf {
        self.scratch_dir.join("rustdoc")
    }

    /// Where links send their [`Notice`](crate::notice::Notice)s.
    pub fn socket(&self) -> PathBuf {
        self.scratch_dir.join("notices")
    }

    /// Keeps a link's summary for later builds, in which the artifact is fresh.
    pub fn remember(&self, linked: &Linked) -> Result<()> {
        let path = self.summary_path(&linked.summary.artifact)?;
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(&path, serde_json::to_vec(linked)?))
            .with_context(|| format!("cannot write `{}`", path.display()))
    }

    /// The link that made `artifact`.
    pub fn recall(&self, artifact: &Path) -> Result<Linked> {
        let json = fs::read(self.summary_path(artifact)?)
            .with_context(|| format!("`{}` has changed since its link", artifact.display()))?;
        Ok(serde_json::from_slice(&json)?)
    }

    /// Named by content, because cargo reports an artifact under another name than it is linked.
    fn summary_path(&self, artifact: &Path) -> Result<PathBuf> {
        let bytes =
            fs::read(artifact).with_context(|| format!("cannot read `{}`", artifact.display()))?;
        let name = format!("{}.json", digest(bytes));
        Ok(self.build_dir.join(".summaries").join(name))
    }
}

/// A short name for `value`, stable for one build of this binary.
pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
