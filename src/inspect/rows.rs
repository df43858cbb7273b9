//! The rows of a [`Report`](crate::Report). A field that a first report lacked may be absent.

use serde::{Deserialize, Serialize};

use crate::records::{AdviceKind, GroupKind, Reason};

/// An output section.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct SectionSize {
    pub name: String,
    pub flash_bytes: u64,
    pub ram_bytes: u64,
}

/// A crate or a cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NamedSize {
    pub name: String,
    pub bytes: u64,
}

/// A function with all its generic instances, a static, or the constants of one function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Item {
    /// Its path, without generic arguments.
    pub name: String,
    /// Or words in brackets, if it has none.
    #[serde(rename = "crate")]
    pub crate_name: String,
    pub section: String,
    pub bytes: u64,
    /// Those of `bytes` that count to the functions which are [inlined](Inlined) in it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub inlined_bytes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<ItemKind>,
    /// That of most of its bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub instances: Vec<Instance>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ItemKind {
    Function,
    /// A datum with a name.
    Static,
    /// Strings, tables and vtables without one.
    Constants,
    /// Padding, headers, and the tables that describe other items.
    Other,
}

/// One instance of a function, or one constant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Instance {
    pub name: String,
    pub bytes: u64,
    /// The starts of the strings that lie in a function's own bytes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub strings: Vec<String>,
    /// What a [`Use`] or a [`Holder`] knows it by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<usize>,
}

/// The code that one function has within others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Inlined {
    pub name: String,
    #[serde(rename = "crate")]
    pub crate_name: String,
    /// Without those of the functions that are inlined in it in turn.
    pub bytes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub holders: Vec<Holder>,
}

/// An instance with [`Inlined`] code in it. The line is that of the first inlined call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Holder {
    pub id: usize,
    pub bytes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// A variable in RAM.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Static {
    pub name: String,
    #[serde(rename = "crate")]
    pub crate_name: String,
    pub section: String,
    pub bytes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<usize>,
}

/// One function or constant calls another, or holds its address. The line is that of the first place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Use {
    pub user: usize,
    pub used: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_call: bool,
    /// The function that the line is in, if that is one inlined in the user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inlined: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// A step that would make the program smaller. The savings of two steps may overlap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Advice {
    pub kind: AdviceKind,
    /// The flash that it saves.
    pub bytes: u64,
    pub basis: Basis,
    pub title: String,
    /// What to change.
    pub how: String,
    /// What is given up.
    pub price: String,
    /// The keys of cargo's profile that it sets, such as `opt-level = "z"`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profile: Vec<String>,
    /// The lines to change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<SourceSite>,
}

/// How a saving is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Basis {
    /// The program was linked with the change.
    Measured,
    /// It is the sum of the bytes that would no longer be used.
    Counted,
    /// It is what such a step saves in other programs, or a part of what it frees is unknown.
    Estimated,
}

/// Sites that use one copy of their code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct SharedGroup {
    /// The name of that copy.
    pub name: String,
    pub kind: GroupKind,
    /// The copy's bytes in the program.
    pub bytes: u64,
    /// As the link reckoned when it decided, for the sites that are in the program.
    pub saved_bytes: i64,
    pub sites: Vec<SourceSite>,
}

/// Similar code that is not shared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Repeat {
    /// The estimated bytes of all copies but one.
    pub bytes: u64,
    pub reason: Reason,
    /// What protects its functions, as a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protection: Option<String>,
    pub sites: Vec<SourceSite>,
}

/// A place in a function. It has a file and a line only if the program has debug info.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceSite {
    pub function: String,
    /// The function that the line is in, if that is one inlined there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inlined: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl Repeat {
    /// Why it is not shared, as a sentence.
    pub fn explanation(&self) -> &str {
        self.protection
            .as_deref()
            .unwrap_or(self.reason.explanation())
    }
}

fn is_zero(bytes: &u64) -> bool {
    *bytes == 0
}
