//! The attributes and sections by which stages tell each other, and LLVM, to leave a function alone.

mod assembly;
mod kept;
mod temporary;

pub use assembly::{is_untyped, mark_readers_of_entry, mark_untyped, reads_entry};
pub use kept::keep;
pub use temporary::Marks;

use crate::analysis::EXCLUDED;
use crate::llvm::Global;

const FROZEN: &str = "outline-frozen";

/// Keeps a function from being shared.
pub fn exclude(function: Global<'_>) {
    function.set_string_attribute(EXCLUDED, "");
    // A build without sharing has LLVM's machine outliner.
    function.set_string_attribute("nooutline", "");
}

pub fn is_excluded(function: Global<'_>) -> bool {
    function.string_attribute(EXCLUDED).is_some()
}

/// Leaves a function to the passes that a stock build has, so that it gets the same frame. No other
/// function has this attribute, so trials inline nothing into it either.
pub fn freeze(function: Global<'_>) {
    function.set_string_attribute(FROZEN, "");
}

pub fn is_frozen(function: Global<'_>) -> bool {
    function.string_attribute(FROZEN).is_some()
}

/// Keeps a function from being inlined, unless its source asks for that.
pub fn keep_calls(function: Global<'_>) {
    if !function.has_attribute("alwaysinline") {
        function.add_attribute("noinline");
    }
}

/// Has a function inlined in all its callers, unless its source forbids that.
pub fn inline_calls(function: Global<'_>) {
    if !function.has_attribute("noinline") {
        function.add_attribute("alwaysinline");
    }
}
