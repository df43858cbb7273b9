//! What a link shared and what it left, for a [`Report`](crate::Report).

use serde::{Deserialize, Serialize};

use super::{Protection, Reason};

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
