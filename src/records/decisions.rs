//! What a link shared and what it left, for a [`Report`](crate::Report).

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Handler, Protection, Reason, Region};

/// One link's record of its decisions. Its form may change in any release: save a
/// [`Report`](crate::Report) instead.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Decisions {
    /// In the order in which they ran.
    pub(crate) passes: Vec<PassCredit>,
    pub(crate) groups: Vec<Group>,
    /// The largest first.
    pub(crate) repeats: Vec<Repeat>,
    /// By symbol.
    pub(crate) left_alone: Vec<(String, Reason)>,
    /// By symbol.
    pub(crate) protections: Vec<(String, Protection)>,
    /// The crate of each symbol that does not tell it.
    pub(crate) crates: BTreeMap<String, String>,
    pub(crate) regions: Vec<Region>,
    pub(crate) handlers: Vec<Handler>,
    pub(crate) settings: Option<Settings>,
    pub(crate) kept: Option<Kept>,
}

/// How the program was built, as far as advice depends on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settings {
    /// As LLVM names it.
    pub target: String,
    /// The compiler's working directory, which is the workspace's root.
    pub root: PathBuf,
    pub opt_level: String,
    pub has_fat_lto: bool,
    pub has_one_unit: bool,
    pub has_debug_assertions: bool,
    pub has_overflow_checks: bool,
    pub unwinds: bool,
    pub has_frame_pointers: bool,
    pub has_max_preset: bool,
}

/// A folder with the link's inputs, and its image with symbols and relocations.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub folder: PathBuf,
    /// A later link of the same crate replaces the folder.
    pub image_hash: u64,
}

impl Kept {
    pub fn image_in(folder: &Path) -> PathBuf {
        folder.join("image")
    }

    pub fn hash(image: &[u8]) -> u64 {
        xxhash_rust::xxh3::xxh3_64(image)
    }

    pub fn image(&self) -> Option<Vec<u8>> {
        let image = std::fs::read(Self::image_in(&self.folder)).ok()?;
        (Self::hash(&image) == self.image_hash).then_some(image)
    }
}

impl Decisions {
    /// The folder from which [`LinkRequest::restore`](crate::LinkRequest::restore) repeats the link,
    /// and the working directory for that.
    pub fn kept_link(&self) -> Option<(&Path, &Path)> {
        let kept = self.kept.as_ref().filter(|it| it.image().is_some())?;
        Some((&kept.folder, &self.settings.as_ref()?.root))
    }
}

/// What one pass changed in the program's IR.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct PassCredit {
    /// Its name in `skip-passes`.
    pub name: String,
    /// Below zero if it added some.
    pub removed_instructions: i64,
    /// Of constants and variables.
    pub removed_data_bytes: i64,
}

/// What the sites of a group were.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GroupKind {
    /// Whole functions that differed in operands, or in a few instructions.
    Functions,
    /// Parts of functions.
    Regions,
    /// Runs of machine instructions.
    MachineCode,
    /// Functions with the same machine code.
    EqualFunctions,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Group {
    pub symbol: String,
    pub kind: GroupKind,
    pub saved_bytes: i64,
    pub sites: Vec<Place>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Repeat {
    /// Of all copies but one.
    pub bytes: u64,
    pub reason: Reason,
    pub sites: Vec<Place>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Place {
    pub symbol: String,
    /// A file and a line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<(String, u32)>,
    /// The symbol of the inlined function that has the line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inlined: Option<String>,
}

impl Place {
    pub fn new(symbol: impl Into<String>, line: Option<(String, u32)>) -> Self {
        Self {
            symbol: symbol.into(),
            line,
            inlined: None,
        }
    }
}
