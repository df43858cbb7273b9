//! Keeps a function in the backtraces of the calls that moved out of it.
//!
//! If the code generator made a jump of a call to shared code, the caller's frame would be gone.
//! That is still allowed where a recursion may count on jumps to keep its stack flat.

use rustc_hash::FxHashMap;

use crate::graph::{CallGraph, Edge, Place, Use};
use crate::ir::{Function, Inst, Kind, Module};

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
            let last = function.real_calls().filter(|&(_, is_last)| is_last);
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

    /// Whether its calls of shared code stay calls, where that code makes any.
    pub fn keeps(&self, function: usize) -> bool {
        self.is_kept.get(function).copied().unwrap_or(self.is_exact)
    }

    /// Marks with `notail` each call to shared code whose caller must keep its frame.
    pub fn keep(&self, module: &mut Module) {
        let (mut known, mut marked) = (FxHashMap::default(), Vec::new());
        let is_shared = |index: usize| index >= self.is_kept.len();
        for index in (0..module.functions.len()).filter(|&index| self.keeps(index)) {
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
        let each = module.functions[shared]
            .real_calls()
            .map(|(inner, is_last)| match self.calls(module, inner, known) {
                Calls::OnlyJumps if !is_last => Calls::Ordinary,
                calls => calls,
            });
        let most = each.max().unwrap_or(Calls::None);
        known.insert(shared, most);
        most
    }
}

fn callee(module: &Module, call: &Inst) -> Option<usize> {
    module.index_of(call.callee()?)
}
