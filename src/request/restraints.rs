//! What an attempt must leave alone, because an earlier one differed from the stock build.

use std::collections::BTreeMap;

use crate::names::without_suffixes;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Restraints {
    /// Symbols that keep the shape that the stock build gave them, and what differed.
    pub(crate) symbols: BTreeMap<String, String>,
    /// Likewise, for those on chains of calls that were too deep. They are let go if that does not help.
    pub(crate) on_chains: BTreeMap<String, String>,
    /// How many attempts have protected chains.
    pub(crate) chain_attempts: usize,
    /// Symbols whose crates stay native, and what differed.
    pub(crate) native_symbols: BTreeMap<String, String>,
    /// Every recursion is left to the passes of the stock build.
    pub(crate) holds_recursions: bool,
    /// What is dead in the stock image stays for the linker to drop.
    pub(crate) keeps_dead_symbols: bool,
    /// The code generator keeps LLVM's own settings, which no function can be exempt from.
    pub(crate) generates_as_stock: bool,
    /// Only LLVM's link-time passes inline, with nothing held back.
    pub(crate) inlines_as_stock: bool,
    /// No pass runs that can be skipped, and `std` keeps its own opt-level.
    pub(crate) optimises_as_stock: bool,
    pub(crate) shares_nothing: bool,
    /// The bytes of `stack.limit` that are not planned with.
    pub(crate) stack_reserve: u64,
}

impl Restraints {
    /// What differed, if `symbol` must keep its shape.
    pub(crate) fn difference(&self, symbol: &str) -> Option<&String> {
        let symbol = without_suffixes(symbol);
        self.symbols.get(symbol).or(self.on_chains.get(symbol))
    }
}
