//! Keeps a function in the backtraces of the calls that moved out of it.
//!
//! If the code generator made a jump of a call to shared code, the caller's frame would be gone.
//! That is still allowed where a recursion may count on jumps to keep its stack flat.

use rustc_hash::FxHashMap;

use crate::graph::{CallGraph, Edge, Place, Use};
use crate::ir::{Function, Inst, InstId, Kind, Module};

/// The functions whose frames are kept. It is read before anything is shared.
pub struct Frames {
    /// For each function, whether every chain of jumps from it is known to end.
    is_kept: Vec<bool>,
    /// Shared code keeps its frames too, and so does the caller of any.
    is_exact: bool,
}

/// What calls of the program's own a shared function makes, at any depth.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Calls {
    None,
    OnlyJumps,
    Ordinary,
}

impl Frames {
    pub fn of(module: &Module, is_exact: bool) -> Self {
        // A jump to an unknown function may lead anywhere, so it counts as one to the jumper itself.
        let jumps = |(index, function): (usize, &Function)| {
            let last = real_calls(function).filter(|&(_, is_last)| is_last);
            let jump = |(call, _)| Edge {
                to: callee(module, call).unwrap_or(index),
                how: Use::Jump,
                place: Place::Anywhere,
            };
            last.map(jump).collect()
        };
        let graph = CallGraph::new(module.functions.iter().enumerate().map(jumps).collect());
        let is_cycle = |nodes: &Vec<usize>| {
            graph
                .uses(nodes[0])
                .iter()
                .any(|jump| nodes.contains(&jump.to))
        };
        let cycles = graph.components().into_iter().filter(is_cycle);
        let is_endless = graph.leading_to(cycles.flatten(), |_, _| true);
        Self {
            is_kept: is_endless
                .into_iter()
                .map(|is_endless| !is_endless)
                .collect(),
            is_exact,
        }
    }

    /// Whether exact backtraces rule out sharing this function's code, since it must keep its jumps.
    pub fn forbids(&self, function: usize) -> bool {
        self.is_exact && !self.is_kept[function]
    }

    /// Marks with `notail` each call to shared code whose caller must keep its frame.
    pub fn keep(&self, module: &mut Module) {
        let (mut known, mut marked) = (FxHashMap::default(), Vec::new());
        let is_shared = |index: usize| index >= self.is_kept.len();
        let is_kept = |&index: &usize| self.is_kept.get(index).copied().unwrap_or(self.is_exact);
        for index in (0..module.functions.len()).filter(is_kept) {
            let function = &module.functions[index];
            for id in function
                .inst_ids()
                .filter(|&id| function[id].kind == Kind::Call)
            {
                let call = &function[id];
                let is_marked = match self.is_exact {
                    true if is_shared(index) => call.intrinsic().is_none(),
                    true => callee(module, call).is_some_and(is_shared),
                    false => self.calls(module, call, &mut known) == Calls::Ordinary,
                };
                if is_marked {
                    marked.push((index, id));
                }
            }
        }
        for (index, id) in marked {
            let call = &mut module.functions[index][id].call;
            call.iter_mut().for_each(|call| call.no_tail = true);
        }
    }

    /// What `call` comes to if it is a jump. Shared code that it hands on as a callee counts too.
    fn calls(&self, module: &Module, call: &Inst, known: &mut FxHashMap<usize, Calls>) -> Calls {
        let is_shared = |index: &usize| *index >= self.is_kept.len();
        if callee(module, call).filter(is_shared).is_none() {
            return Calls::OnlyJumps;
        }
        let named = (call.operands.iter()).filter_map(|operand| module.index_of(operand.global()?));
        let each = named.filter(is_shared);
        each.fold(Calls::None, |most, shared| {
            most.max(self.calls_of(module, shared, known))
        })
    }

    fn calls_of(
        &self,
        module: &Module,
        shared: usize,
        known: &mut FxHashMap<usize, Calls>,
    ) -> Calls {
        if let Some(&calls) = known.get(&shared) {
            return calls;
        }
        known.insert(shared, Calls::OnlyJumps);
        let each = real_calls(&module.functions[shared]).map(|(inner, is_last)| {
            match self.calls(module, inner, known) {
                Calls::OnlyJumps if !is_last => Calls::Ordinary,
                calls => calls,
            }
        });
        let most = each.max().unwrap_or(Calls::None);
        known.insert(shared, most);
        most
    }
}

fn callee(module: &Module, call: &Inst) -> Option<usize> {
    module.index_of(call.callee()?)
}

/// Each call that is no intrinsic, and whether it may become a jump.
fn real_calls(function: &Function) -> impl Iterator<Item = (&Inst, bool)> {
    function.block_ids().flat_map(move |block| {
        let insts = &function[block].insts;
        let calls = insts
            .iter()
            .enumerate()
            .filter(|&(_, &id)| function[id].call.is_some() && function[id].intrinsic().is_none());
        calls.map(|(place, &id)| {
            let is_last =
                function[id].kind == Kind::Call && only_returns(function, &insts[place + 1..]);
            (&function[id], is_last)
        })
    })
}

/// Whether nothing is left to do but to return, here or one block on.
fn only_returns(function: &Function, rest: &[InstId]) -> bool {
    let first_deed = |ids: &[InstId]| {
        ids.iter().map(|&id| &function[id]).find(|inst| {
            !matches!(inst.kind, Kind::Phi | Kind::Value | Kind::Cast)
                && inst.lifetime_marker().is_none()
        })
    };
    let next = first_deed(rest).and_then(|next| match next.blocks[..] {
        [only] => first_deed(&function[only].insts),
        _ => Some(next),
    });
    next.is_some_and(|next| next.kind == Kind::Ret)
}
