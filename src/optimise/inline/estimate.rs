//! Guesses what inlining an edge adds to its caller, so that trials go to the close decisions.
//!
//! The shares are a robust fit to trials on Thumb and x86-64.

use super::program::{Edge, Program};
use crate::analysis::CostModel;
use crate::ir::{Function, Inst, Kind, Operand, Value};

#[derive(Clone, Copy)]
pub struct Estimate {
    pub growth: f32,
    /// How far off it typically is.
    pub error: f32,
}

pub fn estimate(program: &Program, cost: &CostModel, edge: &Edge) -> Estimate {
    let (caller, callee) = (program.function(edge.caller), program.function(edge.callee));
    let (mut growth, mut copied) = (0.0, 0.0);
    for call in edge.sites.iter().map(|&site| &caller[site]) {
        growth -= 0.3 * cost.inst(caller, call) + 0.8 * cost.target.call;
        // Such a result is usually tested at once, and the test folds into the callee's branches.
        if call.ty.starts_with('{') || call.ty == "i1" {
            growth -= 0.5 * cost.target.call;
        }
        for inst in callee.live_insts() {
            let bytes = cost.inst(callee, inst);
            copied += bytes;
            growth += bytes * share_left(cost, inst, caller, call);
        }
    }
    Estimate {
        growth,
        error: 6.0 + 0.3 * copied,
    }
}

/// How much of a callee's instruction is left at this call. Below zero, more folds with it.
fn share_left(cost: &CostModel, inst: &Inst, caller: &Function, call: &Inst) -> f32 {
    let argument = |operand: &Operand| match operand.value {
        Value::Param(index) => call.arguments().get(index as usize),
        _ => None,
    };
    let is_slot = |operand: &Operand| {
        let source = argument(operand).and_then(Operand::inst);
        source.is_some_and(|id| caller[id].kind == Kind::Alloca)
    };
    let is_constant = |operand| argument(operand).and_then(Operand::literal).is_some();
    match inst.kind {
        Kind::Load if is_slot(&inst.operands[0]) => 0.3,
        Kind::Store if is_slot(&inst.operands[1]) => 0.5,
        Kind::Call | Kind::Invoke if cost.makes_call(inst) => 0.9,
        Kind::Store | Kind::Call | Kind::Invoke => 0.7,
        Kind::Phi => 0.9,
        _ if inst.operands.iter().any(is_constant) => -0.5,
        Kind::Br | Kind::Switch => 0.9,
        _ => 0.65,
    }
}
