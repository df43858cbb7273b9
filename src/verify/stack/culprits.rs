//! Finds the few functions whose stock frames would bring the chains of calls within the limit.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use super::{Chain, Comparison};

impl Comparison<'_> {
    /// The functions on our chain that account for its excess. One that the stock image lacks
    /// counts to its caller, which has inlined it there or has shared it here.
    pub(super) fn culprits(&self, chain: &Chain, limit: u64) -> Vec<usize> {
        let mut grown: Vec<(i64, usize)> = Vec::new();
        for new in self.functions_on(chain, 1) {
            let function = &self.ours.functions[new];
            let frame = function.frame as i64;
            match (self.stock.counterpart(function), grown.last_mut()) {
                (Some(old), _) => grown.push((frame - self.stock.functions[old].frame as i64, new)),
                (None, Some(caller)) => caller.0 += frame,
                (None, None) => {}
            }
        }
        grown.sort_by_key(|it| -it.0);
        let mut excess = (chain.growth() - limit) as i64;
        let needed = grown.into_iter().take_while(|&(bytes, _)| {
            let is_needed = excess > 0 && bytes > 0;
            excess -= bytes;
            is_needed
        });
        needed.map(|it| it.1).collect()
    }

    /// The stock functions on chains that end like this one, and lack less than its growth to be as
    /// deep. With only the culprits protected, the next attempt would find one of these too deep.
    pub(super) fn nearly_as_deep(&self, chain: &Chain) -> BTreeSet<usize> {
        let functions = &self.stock.functions;
        let depth = |it: usize| functions[it].depths.get(chain.with_panics).direct;
        let start = self.starts(chain, 0).pop();
        let mut pending = BinaryHeap::from_iter(start.map(|it| (Reverse(0), it)));
        let mut found = BTreeSet::new();
        while let Some((Reverse(lacking), caller)) = pending.pop() {
            if lacking < chain.growth() && found.insert(caller) {
                let calls = functions[caller].calls.iter();
                let calls = calls.filter(|it| chain.with_panics || !functions[it.callee].is_panic);
                pending.extend(calls.map(|call| {
                    let more = depth(caller).saturating_sub(call.held + depth(call.callee));
                    (Reverse(lacking + more), call.callee)
                }));
            }
        }
        found
    }
}
