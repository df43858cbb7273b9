//! Measures the stack that sharing adds, and finds the functions that take it past a limit.

mod calls;
mod graph;
mod limit;

use std::collections::BTreeSet;

use calls::Calls;
use graph::Graph;
pub(crate) use limit::share_within_limit;

use crate::names::demangled;
use crate::records::{Growth, StackReport};

struct Comparison<'g> {
    pub before: &'g Graph,
    pub after: &'g Graph,
}

impl Comparison<'_> {
    fn report(&self) -> StackReport {
        let grown = |sizes: [&[u64]; 2], only_entries: bool| {
            let pairs = self
                .pairs()
                .filter(|&(old, _)| !only_entries || self.before.is_entry[old]);
            let pairs = pairs.filter(|&(old, new)| sizes[1][new] > sizes[0][old]);
            let mut all = Vec::from_iter(pairs.map(|(old, new)| Growth {
                function: demangled(&self.after.names[new]),
                before: sizes[0][old],
                after: sizes[1][new],
            }));
            all.sort_by_key(|growth| std::cmp::Reverse(growth.after - growth.before));
            all
        };
        StackReport {
            depth: grown([&self.before.depths, &self.after.depths], true)
                .into_iter()
                .next(),
            frames: grown([&self.before.frames, &self.after.frames], false),
        }
    }

    /// The symbols of the functions on each chain that takes an entry point more than `limit` deeper.
    fn too_deep(&self, limit: u64) -> BTreeSet<&str> {
        let entries = self.pairs().filter(|&(old, _)| self.before.is_entry[old]);
        let allowed =
            entries.map(|(old, new)| (new, self.before.depths[old].saturating_add(limit)));
        let deep = self.after.deeper_than(allowed);
        let mut symbols = BTreeSet::new();
        for old in deep.filter_map(|new| self.before.index_of(&self.after.names[new])) {
            // A callee that is gone has been merged, and its shared body is on the chain.
            let callees = self
                .before
                .callees(old)
                .map(|callee| &*self.before.names[callee]);
            symbols.extend(callees.filter(|name| self.after.index_of(name).is_none()));
            symbols.insert(&*self.before.names[old]);
        }
        symbols
    }

    /// The functions that both builds have.
    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        let names = self.before.names.iter().enumerate();
        names.filter_map(|(old, name)| Some((old, self.after.index_of(name)?)))
    }
}
