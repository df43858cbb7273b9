//! What a link learns of a firmware's memories and stack.

use serde::{Deserialize, Serialize};

/// A region of the linker script's `MEMORY`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Region {
    pub name: String,
    /// Above `size_bytes` if the program does not fit.
    pub used_bytes: u64,
    pub size_bytes: u64,
}

/// The program's entry point, or a handler of an interrupt or exception.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Handler {
    pub name: String,
    /// The program starts here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_entry_point: bool,
    pub outlined: HandlerCost,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stock: Option<HandlerCost>,
    /// Its stack if a pointer that it calls leads to the deepest function whose address is taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack_through_pointer: Option<u64>,
    /// It reaches a recursion, of which its depth includes one turn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recurses: bool,
}

/// What a [`Handler`] takes in one build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct HandlerCost {
    /// On its deepest chain of calls, which may end in a panic.
    pub stack_bytes: u64,
    /// The calls and jumps to shared code in it and in its callees, apart from panics.
    pub shared_calls: u64,
}
