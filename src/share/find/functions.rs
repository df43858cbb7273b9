//! Whole functions that differ only in constants, offsets, globals, callees and sizes of stack slots.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::legal::{self, Shape};
use super::view::{View, Views};
use crate::ir::{Function, Kind, Module, Text, Value};

/// Classes of two or more functions whose views line up item for item.
pub fn twins(module: &Module, views: &Views) -> Vec<Vec<usize>> {
    let hashes: Vec<_> = (views.par_iter())
        .map(|view| Some(legal::hash(skeleton(module, view.as_ref()?)?)))
        .collect();
    let mut classes: IndexMap<u64, Vec<usize>> = IndexMap::new();
    for (index, hash) in hashes.into_iter().enumerate() {
        hash.into_iter()
            .for_each(|hash| classes.entry(hash).or_default().push(index));
    }
    let of = |index: usize| {
        views[index]
            .as_ref()
            .and_then(|view| skeleton(module, view))
    };
    let classes: Vec<_> = classes
        .into_values()
        .filter(|class| class.len() > 1)
        .collect();
    let confirmed = classes.into_par_iter().map(|mut class| {
        let first = of(class[0]);
        class.retain(|&member| of(member) == first);
        class
    });
    confirmed.filter(|class| class.len() > 1).collect()
}

#[derive(PartialEq, Eq, Hash)]
enum Part {
    Word(Text),
    Shape(Box<Shape>),
    Label,
    /// The position of a value or block.
    Position(u32),
    Param(u32),
    Constant,
}

/// All that twins have in common.
fn skeleton(module: &Module, view: &View) -> Option<Vec<Part>> {
    let function = &view.function;
    if !module.may_become_thunk(function) {
        return None;
    }
    let header = &function.header;
    let signature = [header.result]
        .into_iter()
        .chain(header.params.iter().copied())
        .flat_map(|param| [param.ty, param.abi]);
    let context = [
        legal::environment(header.attributes),
        header.personality.unwrap_or_default(),
    ];
    let mut parts: Vec<Part> = signature.chain(context).map(Part::Word).collect();
    for (item, position) in view.items.iter().zip(0..) {
        for id in view.markers_before(position).iter().chain(&item.inst) {
            let inst = &function[*id];
            if !legal::moves_with_function(module, inst) {
                return None;
            }
            parts.push(match inst.byte_slot() {
                Some(_) => Part::Word(inst.opcode),
                None => Part::Shape(Box::new(Shape::of(module, function, inst))),
            });
            parts.extend(inst.operands.iter().map(|operand| match operand.value {
                Value::Inst(id) => Part::Position(view.position(id)),
                Value::Param(index) => Part::Param(index),
                Value::Const(_) => Part::Constant,
            }));
            if inst.kind == Kind::Other && inst.operands.iter().any(|operand| operand.offset != 0) {
                return None;
            }
            parts.extend(
                inst.blocks
                    .iter()
                    .map(|&block| Part::Position(view.label_position(block))),
            );
        }
        parts.extend(item.inst.is_none().then_some(Part::Label));
    }
    Some(parts)
}

impl Module {
    /// Whether the function's whole body may be replaced by a call that passes its parameters on.
    pub fn may_become_thunk(&self, function: &Function) -> bool {
        let header = &function.header;
        let replaceable = header.linkage.contains("weak") || header.linkage.contains("linkonce");
        !replaceable
            && !self.named_outside.contains(&function.name)
            && header
                .params
                .iter()
                .all(|param| legal::has_known_passing(param.abi))
    }
}
