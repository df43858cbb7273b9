//! What a link shared and what it left, for a [`Report`](crate::Report).

use serde::{Deserialize, Serialize};

use crate::report::{GroupKind, Reason};

/// One link's record of its decisions. Its form may change in any release: save a
/// [`Report`](crate::Report) instead.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub(crate) groups: Vec<Group>,
    /// The largest first.
    pub(crate) repeats: Vec<Repeat>,
    /// By symbol.
    pub(crate) left_alone: Vec<(String, Reason)>,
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

/// A function's symbol, and a file and line if it has debug info.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Place(pub String, pub Option<(String, u32)>);
