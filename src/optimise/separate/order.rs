//! Puts a compiler fence where a call to unknown code was one, and a device or an interrupt can tell.
//!
//! A fence is no instruction, and the function that holds it can still be inlined.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::{defined_callee, mentions_of_linker_symbols};
use crate::llvm::{Global, Module, Operation, Value};

pub fn keep(module: &Module<'_>) {
    let with_statics: FxHashSet<_> = (module.globals())
        .filter(|global| global.is_mutable_static())
        .flat_map(Global::mentions)
        .filter_map(Value::function)
        .collect();
    let filling_memory: FxHashSet<_> = mentions_of_linker_symbols(module)
        .filter_map(Value::function)
        .collect();
    let definitions =
        || (module.functions()).filter(|it| it.is_definition() && !it.has_attribute("naked"));
    let readers: FxHashSet<_> = definitions().filter(|&it| only_reads(it)).collect();
    for function in definitions() {
        let mut places = IndexSet::new();
        let fills_memory = filling_memory.contains(&function);
        if fills_memory {
            places.extend((function.calls()).filter(|&call| defined_callee(call).is_some()));
        }
        if fills_memory || with_statics.contains(&function) || drives_hardware(function) {
            places.extend(entry_and_exits(function));
        }
        places.extend(polls(function, &readers));
        places.into_iter().for_each(Value::insert_barrier_before);
    }
}

fn drives_hardware(function: Global<'_>) -> bool {
    (function.blocks().flatten()).any(Value::is_volatile_access) || function.has_assembly()
}

fn only_reads(function: Global<'_>) -> bool {
    let has = |operation| (function.blocks().flatten()).any(|it| it.operation() == Some(operation));
    has(Operation::Load) && !has(Operation::Store)
}

/// A function that ends in a call has its fence before that call, which may then stay a jump.
fn entry_and_exits(function: Global<'_>) -> Vec<Value<'_>> {
    let blocks: Vec<_> = function.blocks().collect();
    let (successors, _) = function.control_flow();
    let work = |block: usize| {
        let is_marker = |inst: Value<'_>| {
            (inst.callee()).is_some_and(|it| it.name().starts_with("llvm.lifetime."))
        };
        let insts = blocks[block].iter().copied();
        insts.filter(move |&inst| inst.operation() != Some(Operation::Phi) && !is_marker(inst))
    };
    let only_returns = |block: usize| work(block).next().is_some_and(Value::is_return);
    let mut places = Vec::from_iter(blocks[0].iter().copied().find(|it| !it.is_stack_slot()));
    for block in (0..blocks.len()).filter(|&block| !only_returns(block)) {
        let mut last = work(block).rev();
        let Some(end) = last.next() else { continue };
        if end.is_return() || successors[block].iter().any(|&next| only_returns(next)) {
            let is_call = |inst: &Value<'_>| match inst.callee() {
                Some(callee) => !callee.name().starts_with("llvm."),
                None => inst.is_indirect_call(),
            };
            let is_own_work = |inst: &Value<'_>| is_call(inst) && !is_call(&end);
            places.push(last.next().filter(is_own_work).unwrap_or(end));
        }
    }
    places
}

/// The calls that ask a function that only reads the same question on each turn of a loop.
fn polls<'m>(function: Global<'m>, readers: &FxHashSet<Global<'m>>) -> Vec<Value<'m>> {
    let asks = |call: &Value<'m>| call.callee().is_some_and(|it| readers.contains(&it));
    if !function.calls().any(|call| asks(&call)) {
        return Vec::new();
    }
    let (blocks, (_, flow)) = (Vec::from_iter(function.blocks()), function.control_flow());
    let mut found = Vec::new();
    for (_, body) in flow.loops() {
        let insts = || body.iter().flat_map(|&block| &blocks[block]).copied();
        let inside: FxHashSet<_> = insts().collect();
        let is_same = |call: &Value<'m>| call.operands().all(|it| !inside.contains(&it));
        found.extend(insts().filter(asks).filter(is_same));
    }
    found
}
