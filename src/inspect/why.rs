//! Finds what keeps a function or a constant in a program, from the uses that a report lists.

use super::report::Report;
use super::rows::Use;
use crate::graph::{self, CallGraph, Edge, Place};

/// Why some instances are in a program, and what they keep there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Why<'r> {
    /// For each of their users, the shortest chain of uses from an entry point. The shortest come first.
    pub chains: Vec<Vec<&'r Use>>,
    /// The `id` of each other instance or static that only they keep.
    pub kept: Vec<usize>,
}

impl Report {
    /// For the instances or statics with these `id`s.
    pub fn why(&self, ids: &[usize]) -> Why<'_> {
        // A saved report may hold any numbers.
        let mut nodes = indexmap::IndexSet::new();
        let mut node = |id: usize| nodes.insert_full(id).0;
        let roots: Vec<usize> = self.entry_points.iter().map(|&it| node(it)).collect();
        let ends: Vec<_> = self
            .uses
            .iter()
            .map(|it| (node(it.user), node(it.used)))
            .collect();
        let is_asked: Vec<bool> = nodes.iter().map(|id| ids.contains(id)).collect();
        let mut uses = vec![Vec::new(); nodes.len()];
        for (step, &(user, to)) in ends.iter().enumerate() {
            let (how, place) = (graph::Use::Address, Place::Code { block: 0, step });
            uses[user].extend((!is_asked[user]).then_some(Edge { to, how, place }));
        }
        let mut reached_by = vec![None; nodes.len()];
        for (node, edge) in CallGraph::new(uses).nearest_first(roots) {
            reached_by[node] = Some(edge.and_then(|it| match it.1.place {
                Place::Code { step, .. } => Some(step),
                _ => None,
            }));
        }

        let chain = |last: usize| {
            let steps =
                std::iter::successors(Some(last), |&step| reached_by[ends[step].0].flatten());
            let mut chain: Vec<&Use> = steps.map(|step| &self.uses[step]).collect();
            chain.reverse();
            chain
        };
        let enters = |&step: &usize| {
            let (user, used) = ends[step];
            is_asked[used] && !is_asked[user] && reached_by[user].is_some()
        };
        let mut chains: Vec<_> = (0..ends.len()).filter(enters).map(chain).collect();
        chains.sort_by_key(Vec::len);
        let kept = (0..nodes.len()).filter(|&it| reached_by[it].is_none() && !is_asked[it]);
        Why {
            chains,
            kept: kept.map(|it| nodes[it]).collect(),
        }
    }
}
