//! Finds the mentions that only close a cycle.
//!
//! The ledger counts mentions, so functions that call each other would keep each other alive. A
//! mention of a global through which all paths to the mentioner lead can keep nothing alive.

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::choose::Choice;
use super::program::{Id, Program};

/// The most globals in a cycle that is found.
const LARGEST: usize = 32;

pub struct Cycles {
    /// Each global's mentions, without those that close a cycle.
    pub mentions: Vec<Vec<Id>>,
    closing: FxHashSet<(Id, Id)>,
    heads: FxHashSet<Id>,
}

impl Cycles {
    pub fn of(program: &Program) -> Self {
        let mut users = vec![Vec::new(); program.symbols.len()];
        for (user, symbol) in program.symbols.iter().enumerate() {
            for &id in &symbol.mentions {
                if users[id].last() != Some(&user) {
                    users[id].push(user);
                }
            }
        }
        let is_only_reached_through = |user: Id, head: Id| {
            let (mut behind, mut next) = (IndexSet::<Id>::from([head, user]), 1);
            while let Some(&id) = behind.get_index(next) {
                next += 1;
                if !program.symbols[id].is_local || behind.len() + users[id].len() > LARGEST {
                    return false;
                }
                behind.extend(&users[id]);
            }
            true
        };
        let of_head = |(head, users): (Id, &Vec<Id>)| {
            let is_leaf = program.symbols[head].mentions.is_empty();
            let closing = users
                .iter()
                .filter(|&&user| !is_leaf && is_only_reached_through(user, head));
            closing.map(|&user| (user, head)).collect::<Vec<_>>()
        };
        let closing: FxHashSet<_> = users
            .par_iter()
            .enumerate()
            .flat_map_iter(of_head)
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
