//! Sends the callers of a thunk straight to its target.

use crate::ir::{Flags, Function, Inst, Kind, Operand, Text, Value};

/// A function that only calls another with its parameters and constants, and returns the result.
#[derive(Clone, Copy)]
pub struct Thunk<'a> {
    pub call: &'a Inst,
}

impl<'a> Thunk<'a> {
    pub fn of(function: &'a Function) -> Option<Self> {
        let mut ids = function.inst_ids();
        let (call, last) = (ids.next()?, &function[ids.next()?]);
        let passes_result = match last.operands.first() {
            Some(returned) => returned.value == Value::Inst(call) && returned.offset == 0,
            None => !function[call].has_result(),
        };
        let call = &function[call];
        let copies = function.copies_an_argument();
        let extends = call.call.as_ref()?.result_abi != function.header.result.abi;
        (call.kind == Kind::Call && last.kind == Kind::Ret && passes_result && !copies && !extends)
            .then_some(Self { call })
    }

    /// The arguments that a caller does not have in hand already.
    pub fn extra(&self) -> Vec<Operand> {
        self.call
            .arguments()
            .iter()
            .copied()
            .filter(|argument| argument.literal().is_some() || argument.offset != 0)
            .collect()
    }
}

pub fn forward_calls<'a>(
    caller: &Function,
    thunk_of: impl Fn(Text) -> Option<Thunk<'a>>,
) -> Function {
    let mut function = Function {
        source: None,
        ..caller.clone()
    };
    for id in caller.inst_ids() {
        let old = &caller[id];
        let (Some(thunk), Some(call)) = (old.callee().and_then(&thunk_of), old.call.as_deref())
        else {
            continue;
        };
        let bind = |mut operand: Operand| {
            if let Value::Param(index) = operand.value {
                operand.rebase(old.arguments()[index as usize]);
            }
            operand
        };
        let new = &mut function[id];
        new.operands = thunk
            .call
            .operands
            .iter()
            .copied()
            .map(bind)
            .chain(old.operands.last().copied().filter(|_| call.in_funclet))
            .collect();
        let inner = thunk.call.call.as_deref().expect("a thunk makes a call");
        new.call = Some(Box::new(crate::ir::Call {
            convention: inner.convention,
            result_abi: inner.result_abi,
            ..*call
        }));
        new.flags &= Flags::TAIL;
    }
    function.remove_dead();
    function
}
