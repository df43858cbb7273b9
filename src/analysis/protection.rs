//! What keeps a function from being changed.

use crate::ir::{Function, words};

/// Attributes under which a body must stay as it is, and where it is.
const FIXED: [&str; 6] = [
    "naked",
    "optnone",
    "returns_twice",
    "strictfp",
    "presplitcoroutine",
    "null_pointer_is_valid",
];

/// No allow-list has this attribute, so nothing shares a function that has it.
pub const EXCLUDED: &str = "outline-excluded";

/// Defined, not placed by a `link_section`, and compiled in the usual way.
pub fn is_plain(function: &Function) -> bool {
    function.header.is_definition
        && words(&function.header.placement)
            .all(|word| word == "align" || word.parse::<u32>().is_ok())
        && !words(&function.header.attributes).any(|word| FIXED.contains(&word))
}
