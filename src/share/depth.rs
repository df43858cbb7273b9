//! Takes back the rewrites for which the stack has no room.

use std::collections::{BTreeMap, BTreeSet};

use super::Session;
use super::rewrite::MergedDraft;
use crate::error::Result;
use crate::ir::Function;
use crate::stack::{Proposal, Refusal};

impl Session<'_> {
    /// `gains` has the bytes that a changed function saves by calling the added one with that position.
    pub(super) fn too_deep(
        &self,
        changed: &[(usize, &Function)],
        added: &[&Function],
        gains: BTreeMap<(usize, usize), f32>,
    ) -> Result<BTreeSet<Refusal>> {
        self.stack.refusals(&Proposal {
            module: &self.module,
            changed,
            added,
            gains,
            keeps_frame: &|function| self.frames.keeps(function),
        })
    }

    /// The members that were to blame join no later class of twins, so the others may still merge.
    pub(super) fn retain_shallow_merges(
        &mut self,
        merges: &mut Vec<(MergedDraft, f32)>,
    ) -> Result<()> {
        loop {
            let (mut changed, mut gains) = (Vec::new(), BTreeMap::new());
            for (number, (draft, gain)) in merges.iter().enumerate() {
                let members = draft.shared.owners.iter().copied();
                changed.extend(members.clone().zip(&draft.thunks));
                let share = gain / (members.len() - 1) as f32;
                gains.extend(members.map(|member| ((member, number), share)));
            }
            let added: Vec<_> = merges.iter().map(|it| &it.0.shared.function).collect();
            let refusals = self.too_deep(&changed, &added, gains)?;
            if refusals.is_empty() {
                return Ok(());
            }
            let blamed: BTreeSet<usize> = refusals.iter().map(|it| it.function).collect();
            merges.retain(|(draft, _)| {
                let members = &draft.shared.owners;
                let is_refused = members.iter().any(|it| blamed.contains(it));
                if is_refused {
                    self.refused_merges.insert(members.clone());
                }
                !is_refused
            });
            self.too_deep_to_merge.extend(blamed);
        }
    }
}
