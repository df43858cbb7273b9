//! Builds the one body of a group of twins, and a thunk for each of them.

use super::combine::{Draft, combine, common_words, whole_slot_marker};
use super::debug::{Original, location_of_moved};
use crate::ir::{BlockId, Flags, Function, Inst, Kind, Module, Operand, Param, Text, Value};
use crate::share::plan::{Merge, Survey};

/// A body for several functions, and what each of them becomes.
pub struct MergedDraft {
    pub shared: Draft,
    /// For each of `shared.owners`.
    pub thunks: Vec<Function>,
}

pub fn merged_function(survey: &Survey, merge: &Merge, name: Text) -> MergedDraft {
    let module = survey.module;
    let first = survey.view(merge.members[0]);
    let own = first.function.header.params.len() as u32;
    let common = |index: usize| {
        let param = |&member: &usize| module.functions[member].header.params[index];
        common_param(merge.members.iter().map(param))
    };
    let extra = merge.columns.iter().map(|column| Param::plain(column.ty));
    let params = (0..own as usize).map(common).chain(extra).collect();
    let mut draft = merged_header(survey, name, &merge.members, params);
    let columns: Vec<Operand> = (merge.columns.iter().zip(own..))
        .map(|(column, param)| Operand {
            offset: -column.lowest,
            ..Operand::new(column.ty, Value::Param(param))
        })
        .collect();
    // The first member's ids are kept, so inner values and blocks need no map.
    draft.function.blocks = vec![Default::default(); first.function.blocks.len()];
    draft.function.insts = vec![Inst::unreachable(); first.function.insts.len()];
    let mut phis = Vec::new();
    for ((item, sources), position) in first.items.iter().zip(&merge.sources).zip(0..) {
        for &marker in first.markers_before(position) {
            let inst = whole_slot_marker(module, &first.function[marker]);
            draft.function.push(item.block, inst);
        }
        let Some(id) = item.inst else { continue };
        let insts: Vec<&Inst> = merge
            .members
            .iter()
            .filter_map(|&member| survey.view(member).inst(position))
            .collect();
        let mut inst = combine(module, &insts);
        if inst.kind == Kind::Phi {
            phis.push((id, sources));
        } else {
            for (operand, &source) in inst.operands.iter_mut().zip(sources) {
                *operand = Operand {
                    abi: operand.abi,
                    ..draft.operand(item.block, operand.ty, source, |value| value, &columns)
                };
            }
        }
        draft.function[id] = inst;
        draft.function[item.block].insts.push(id);
        let original = |(site, &member): (usize, &usize)| {
            let view = survey.view(member);
            let in_shared = |operand: Operand| match operand.inst() {
                Some(id) => Some(Operand {
                    value: Value::Inst(first.items.get(view.position(id) as usize)?.inst?),
                    ..operand
                }),
                None => Some(operand),
            };
            Some(Original::of(
                site,
                view,
                view.items[position as usize].inst?,
                in_shared,
            ))
        };
        let originals = merge.members.iter().enumerate().filter_map(original);
        draft.originals.push((id, originals.collect()));
    }
    phis.into_iter()
        .for_each(|(phi, sources)| draft.feed_phi(phi, sources, |value| value, &columns));

    let thunk = |(place, &member): (usize, &usize)| {
        let function = &module.functions[member];
        let passed = function
            .header
            .params
            .iter()
            .zip(0..)
            .map(|(param, index)| Operand::new(param.ty, Value::Param(index)));
        thunk(
            module,
            function,
            &draft.function,
            passed.chain(merge.arguments(place)),
        )
    };
    MergedDraft {
        thunks: merge.members.iter().enumerate().map(thunk).collect(),
        shared: draft,
    }
}

/// The first parameter, with the hints that all have.
pub(super) fn common_param(params: impl Iterator<Item = Param> + Clone) -> Param {
    Param {
        hints: common_words(params.clone().map(|param| param.hints)),
        ..params.into_iter().next().unwrap_or_default()
    }
}

/// An empty body that returns what the members return.
pub(super) fn merged_header(
    survey: &Survey,
    name: Text,
    members: &[usize],
    params: Vec<Param>,
) -> Draft {
    let module = survey.module;
    let places: Vec<_> = members
        .iter()
        .map(|&member| (member, BlockId::ENTRY))
        .collect();
    let headers = || {
        members
            .iter()
            .map(|&member| &module.functions[member].header)
    };
    let first = &module.functions[members[0]].header;
    let result = common_param(headers().map(|header| header.result));
    let mut draft = Draft::new(survey, name, &places, result, params);
    for word in ["nounwind", "noreturn", "cold"] {
        if members
            .iter()
            .all(|&member| module.functions[member].has_attribute(word))
        {
            draft.add_attribute(word);
        }
    }
    // With its members' convention, a thunk can be a jump.
    draft.function.header.convention = first.convention;
    draft.function.header.personality = headers().find_map(|header| header.personality);
    draft
}

/// The function with nothing in it but a call to `target`.
pub(super) fn thunk(
    module: &Module,
    function: &Function,
    target: &Function,
    arguments: impl IntoIterator<Item = Operand>,
) -> Function {
    let mut thunk = function.emptied();
    thunk.header.personality = None;
    let entry = thunk.add_block();
    let moved: Vec<&Inst> = function.live_insts().collect();
    let location = location_of_moved(module, moved.into_iter());
    let mut call = Inst::call_to(target, arguments).at(location);
    // A parameter that is passed by value lives in this frame.
    call.flags.set(Flags::TAIL, !function.copies_an_argument());
    let result = thunk.push(entry, call);
    thunk.push(
        entry,
        Inst::ret((!function.returns_void()).then_some(result)),
    );
    thunk
}
