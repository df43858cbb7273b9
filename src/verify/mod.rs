//! Holds a linked image against the stock build's. It sees only the two files, and so shares nothing
//! with the stages that made one of them.

pub(crate) mod stack;

use crate::image::Image;
use crate::target::Target;

/// One way in which an image is worse than the stock build's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Difference {
    pub(crate) kind: Kind,
    /// The symbols that the next attempt should protect.
    pub(crate) symbols: Vec<String>,
    /// For the user, as a clause without a full stop.
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A symbol lies in another region or output section.
    Placement,
    /// Something outside the main region refers to a region that it did not refer to.
    Reference,
    /// A kept section, such as a vector table, has other entries.
    KeptSection,
    /// Exports, imports, weak and undefined symbols, versions, features or custom sections.
    Interface,
    Flash,
    Ram,
    Stack,
}

/// The differences that the options and the passes have declared.
pub(crate) struct Allowance {
    pub(crate) target: Target,
    /// The bytes by which an entry point's deepest chain of calls may grow.
    pub(crate) stack_bytes: u64,
    pub(crate) moves: Vec<Move>,
}

/// A move between the ordinary sections. Nothing may leave or enter any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Move {
    /// A variable becomes a constant since nothing writes it, or is stored in a form that starts
    /// as zeroes.
    SimplifiedVariable,
    /// Code or a constant changes its section within its region, as cold code does.
    WithinRegion,
}

/// ELF images were linked with `--emit-relocs`, and have their symbols but no debug info.
/// WebAssembly modules are as they would ship.
pub(crate) fn compare(stock: &Image, ours: &Image, allowance: &Allowance) -> Vec<Difference> {
    stack::compare(stock, ours, allowance)
}
