//! Colours blocks by the funclet that runs them, for Windows exception handling.

use crate::ir::{BlockId, Function, Inst, InstId, Kind};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Funclet {
    /// The function itself.
    Root,
    /// That of this `cleanuppad` or `catchpad`. Every call in it must name it.
    Pad(InstId),
    /// Code generation will copy the block, so no call in it can name one pad.
    Several,
}

/// `None` for an unreachable block.
pub fn colour(function: &Function) -> Vec<Option<Funclet>> {
    let mut colours = vec![None; function.blocks.len()];
    let mut pending = vec![(BlockId::ENTRY, Funclet::Root)];
    while let Some((block, arriving)) = pending.pop() {
        let insts = &function[block].insts;
        let first = insts
            .iter()
            .copied()
            .find(|&id| function[id].kind != Kind::Phi);
        let pad = first.filter(|&id| {
            matches!(
                function[id].opcode.as_str(),
                "cleanuppad" | "catchpad" | "catchswitch"
            )
        });
        let own = pad.map_or(arriving, Funclet::Pad);
        let known = colours[block.index()];
        let own = if known.is_none_or(|known| known == own) {
            own
        } else {
            Funclet::Several
        };
        if colours[block.index()].replace(own) == Some(own) {
            continue;
        }
        let last = &function[*insts.last().expect("a block has a terminator")];
        let leaving = if last.opcode == "catchret" {
            around_catch(function, last)
        } else {
            own
        };
        pending.extend(last.blocks.iter().map(|&next| (next, leaving)));
    }
    colours
}

/// A `catchret` names its pad, that names its `catchswitch`, and that names its parent, if any.
fn around_catch(function: &Function, catchret: &Inst) -> Funclet {
    let parent = |inst: &Inst| inst.operands.first()?.inst();
    let switch = parent(catchret).and_then(|pad| parent(&function[pad]));
    switch
        .and_then(|switch| parent(&function[switch]))
        .map_or(Funclet::Root, Funclet::Pad)
}
