//! What earlier links leave for later commands, beside cargo's intermediate files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use outline::{AdviceKind, Decisions};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::notice::FinishedLink;
use super::session::digest;

const FOLDER: &str = ".summaries";
const DECISIONS: &str = "decisions-";
const SAVINGS: &str = "savings-";
const LAST_BUILD: &str = "last-build";

pub struct Records(PathBuf);

/// The flash that each piece of advice was measured to save.
pub type Savings = BTreeMap<AdviceKind, u64>;

#[derive(Default, Serialize, Deserialize)]
pub struct LastBuild {
    /// Those of the last build that succeeded.
    pub programs: Vec<PathBuf>,
    pub has_failed: bool,
    /// Plain cargo made it, in a project that is enabled.
    #[serde(default)]
    pub is_plain: bool,
    /// The programs of that failure that do not fit their memory, each after its crate's name.
    #[serde(default)]
    pub oversized: Vec<(String, PathBuf)>,
}

impl Records {
    pub fn of(build_dir: &Path) -> Self {
        Self(build_dir.join(FOLDER))
    }

    /// Those of the build directory that holds `program`, if one does.
    pub fn around(program: &Path) -> Option<Self> {
        let program = program.canonicalize().ok()?;
        let mut all = program.ancestors().map(Self::of);
        all.find(|records| records.0.is_dir())
    }

    /// Keeps a link for later builds, in which the artifact is fresh. Its decisions are large, so
    /// they replace those of the same crate's last link.
    pub fn remember(&self, linked: &FinishedLink, decisions: &Decisions) -> Result<()> {
        let content = content_of(&linked.summary.artifact)?;
        self.write(&name_by_crate(DECISIONS, linked), &(&content, decisions))?;
        self.write(&content, linked)
    }

    /// The link that made `artifact`.
    pub fn recall(&self, artifact: &Path) -> Result<FinishedLink> {
        self.read(&content_of(artifact)?).with_context(|| {
            format!(
                "`{}` has changed since cargo-outline linked it",
                artifact.display()
            )
        })
    }

    /// The links whose artifacts are still where they were written, among those that `is_wanted`.
    pub fn current(&self, is_wanted: impl Fn(&FinishedLink) -> bool) -> Vec<FinishedLink> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let names = files.filter_map(|file| Some(file.path().file_stem()?.to_str()?.to_owned()));
        let current = |name: String| {
            let linked = self.read(&name).ok().filter(&is_wanted)?;
            (content_of(&linked.summary.artifact).ok()? == name).then_some(linked)
        };
        names
            .filter(|name| !name.starts_with(DECISIONS))
            .filter_map(current)
            .collect()
    }

    pub fn decisions(&self, artifact: &Path) -> Option<Decisions> {
        self.read_about(DECISIONS, artifact)
    }

    pub fn savings(&self, artifact: &Path) -> Savings {
        self.read_about(SAVINGS, artifact).unwrap_or_default()
    }

    pub fn set_savings(&self, artifact: &Path, savings: &Savings) -> Result<()> {
        let name = name_by_crate(SAVINGS, &self.recall(artifact)?);
        self.write(&name, &(content_of(artifact)?, savings))
    }

    /// What is kept for the last link of a crate, if that made `artifact`.
    fn read_about<T: DeserializeOwned>(&self, kind: &str, artifact: &Path) -> Option<T> {
        let content = content_of(artifact).ok()?;
        let name = name_by_crate(kind, &self.read(&content).ok()?);
        let (described, record): (String, T) = self.read(&name).ok()?;
        (described == content).then_some(record)
    }

    pub fn set_last_build(&self, programs: &[PathBuf]) -> Result<()> {
        self.write(
            LAST_BUILD,
            &LastBuild {
                programs: programs.to_vec(),
                ..LastBuild::default()
            },
        )
    }

    /// Plain cargo has no end that this tool could see, so each link counts as a build.
    pub fn set_last_plain(&self, program: &Path) -> Result<()> {
        let last = LastBuild {
            programs: vec![program.to_owned()],
            is_plain: true,
            ..LastBuild::default()
        };
        self.write(LAST_BUILD, &last)
    }

    pub fn set_last_failed(&self, oversized: Vec<(String, PathBuf)>) -> Result<()> {
        self.write(
            LAST_BUILD,
            &LastBuild {
                has_failed: true,
                oversized,
                ..self.last_build()
            },
        )
    }

    pub fn last_build(&self) -> LastBuild {
        self.read(LAST_BUILD).unwrap_or_default()
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let path = self.0.join(name).with_extension("json");
        fs::create_dir_all(&self.0)
            .and_then(|()| fs::write(&path, serde_json::to_vec(value)?))
            .with_context(|| format!("cannot write `{}`", path.display()))
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let json = fs::read(self.0.join(name).with_extension("json"))?;
        Ok(serde_json::from_slice(&json)?)
    }
}

/// A link goes by its content, because cargo reports an artifact under another name than it is linked.
fn content_of(artifact: &Path) -> Result<String> {
    let bytes =
        fs::read(artifact).with_context(|| format!("cannot read `{}`", artifact.display()))?;
    Ok(digest(bytes))
}

fn name_by_crate(kind: &str, linked: &FinishedLink) -> String {
    format!("{kind}{}", digest(&linked.summary.artifact))
}
