//! Finds the mentions that only close a cycle.
//!
//! The tally counts mentions, so functions that call each other would keep each other alive. A
//! mention of a global through which all paths to the mentioner lead can keep nothing alive.

use rustc_hash::FxHashSet;

use super::choose::Choice;
use super::program::{Id, Program};
use crate::graph::ControlFlow;

pub struct Cycles {
    /// Each global's mentions, without those that close a cycle.
    pub mentions: Vec<Vec<Id>>,
    closing: FxHashSet<(Id, Id)>,
    heads: FxHashSet<Id>,
}

impl Cycles {
    pub fn of(program: &Program) -> Self {
        // The entry stands for all that is outside, and each global comes one place later.
        let symbols = &program.symbols;
        let roots: Vec<Id> = (0..symbols.len())
            .filter(|&id| !symbols[id].is_local)
            .collect();
        let flow = ControlFlow::new(symbols.len() + 1, |node: usize| {
            let next = node
                .checked_sub(1)
                .map_or(&roots, |id| &symbols[id].mentions);
            next.iter().map(|id| id + 1)
        });
        let all = (symbols.iter().enumerate())
            .flat_map(|(user, symbol)| symbol.mentions.iter().map(move |&head| (user, head)));
        let closing: FxHashSet<_> = all
            .filter(|&(user, head)| flow.dominates(head + 1, user + 1))
            .collect();
        let mentions = program.symbols.iter().enumerate().map(|(user, symbol)| {
            let all = symbol.mentions.iter().copied();
            all.filter(|&id| !closing.contains(&(user, id))).collect()
        });
        Self {
            mentions: mentions.collect(),
            heads: closing.iter().map(|&(_, head)| head).collect(),
            closing,
        }
    }

    /// Drops the changes to mentions that are not counted. A copy of a cycle's head still leads
    /// into the cycle, so inlining the head never frees it.
    pub fn correct(&self, mut choice: Choice) -> Choice {
        choice.mentions.retain(|&(id, _)| {
            let is_inlined_head = self.heads.contains(&id) && choice.callees.contains(&id);
            !is_inlined_head && !self.closing.contains(&(choice.caller, id))
        });
        choice
    }
}
