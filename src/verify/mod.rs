//! Holds a linked image against the stock build's. It sees only the two files, and so shares nothing
//! with the stages that made one of them.

pub(crate) mod constants;
mod exports;
mod kept;
mod layout;
mod library;
mod placement;
mod references;
mod resolution;
mod sameness;
mod sections;
mod size;
pub(crate) mod stack;
mod symbols;
#[cfg(test)]
mod tests;
mod unloaded;
mod wasm;
mod windows;

use indexmap::IndexSet;

use self::layout::Layout;
pub(crate) use self::library::compare_libraries;
use crate::image::Image;
use crate::target::Target;

/// One way in which an image is worse than the stock build's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Difference {
    pub(crate) kind: Kind,
    /// The symbols that the next attempt should protect.
    pub(crate) symbols: Vec<String>,
    /// Of a chain of calls, the few whose frames have grown most. To protect those may do.
    pub(crate) culprits: Vec<String>,
    /// For the user, as a clause without a full stop.
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// A chain of calls is deeper.
    Stack,
    /// A recursion takes more stack for each turn.
    Recursion,
}

/// The differences that the options and the passes have declared.
pub(crate) struct Allowance {
    pub(crate) target: Target,
    /// The bytes by which an entry point's deepest chain of calls may grow.
    pub(crate) stack_bytes: u64,
    pub(crate) moves: Vec<Move>,
    /// The symbols that the linker may redirect. They are weak, so that their calls stay for the linker.
    pub(crate) weakened: Vec<String>,
    /// The symbols whose addresses the code holds as plain numbers, so that they may not move.
    pub(crate) fixed: Vec<String>,
    /// Those that the build's flags enable, by LLVM's names.
    pub(crate) wasm_features: Vec<String>,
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
/// WebAssembly modules and Windows programs are as they would ship.
pub(crate) fn compare(stock: &Image, ours: &Image, allowance: &Allowance) -> Vec<Difference> {
    let mut all = Vec::new();
    if allowance.target.is_wasm() {
        all.extend(wasm::compare(
            &stock.file,
            &ours.file,
            &allowance.wasm_features,
        ));
    } else if let Some((stock, ours)) = stock.windows.as_ref().zip(ours.windows.as_ref()) {
        all.extend(windows::compare(stock, ours));
    } else {
        let stock = &Layout::of_stock(stock, allowance.target);
        let ours = &Layout::beside(stock, ours);
        all.extend(resolution::compare(stock, ours, &allowance.weakened));
        all.extend(exports::compare(&stock.image.dynamic, &ours.image.dynamic));
        all.extend(placement::compare(stock, ours, &allowance.moves));
        all.extend(constants::compare(stock, ours));
        all.extend(references::compare(stock, ours));
        all.extend(kept::compare(stock, ours));
        all.extend(unloaded::compare(stock, ours));
        all.extend(unloaded::compare_fixed(stock, ours, &allowance.fixed));
        all.extend(size::compare_ram(stock, ours));
    }
    all.extend(size::compare_flash(stock, ours));
    all.extend(stack::compare(stock, ours, allowance));
    // An entry may be in several tables.
    IndexSet::<_>::from_iter(all).into_iter().collect()
}

impl Kind {
    fn of(self, symbols: impl IntoIterator<Item = String>, message: String) -> Difference {
        Difference {
            kind: self,
            symbols: IndexSet::<_>::from_iter(symbols).into_iter().collect(),
            culprits: Vec::new(),
            message,
        }
    }
}
