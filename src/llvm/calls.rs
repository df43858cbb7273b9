//! How a module's functions are called, and by which.

use inkwell::llvm_sys::LLVMCallConv::{
    LLVMARMAAPCSCallConv, LLVMARMAAPCSVFPCallConv, LLVMCCallConv, LLVMFastCallConv,
    LLVMX8664SysVCallConv,
};
use inkwell::llvm_sys::LLVMUnnamedAddr::LLVMGlobalUnnamedAddr;
use inkwell::llvm_sys::core::{
    LLVMGetCalledFunctionType, LLVMGetFunctionCallConv, LLVMGetInstructionCallConv,
    LLVMGetUnnamedAddress, LLVMGlobalGetValueType, LLVMHasPrefixData, LLVMHasPrologueData,
};
use rustc_hash::FxHashMap;

use super::{Global, Module, Operation, Value};
use crate::graph::{CallGraph, Edge, Place, Use};

/// The conventions under which a function saves the same registers as C's do.
const USUAL_CONVENTIONS: [u32; 5] = [
    LLVMCCallConv as u32,
    LLVMFastCallConv as u32,
    LLVMARMAAPCSCallConv as u32,
    LLVMARMAAPCSVFPCallConv as u32,
    LLVMX8664SysVCallConv as u32,
];

impl Module<'_> {
    /// The functions, and the uses that their instructions make of each other.
    pub(crate) fn call_graph(&self) -> (Vec<Global<'_>>, CallGraph) {
        let functions: Vec<_> = self.functions().collect();
        let nodes: FxHashMap<_, usize> = functions.iter().copied().zip(0..).collect();
        let mut uses = vec![Vec::new(); functions.len()];
        for (to, &function) in functions.iter().enumerate() {
            for inst in function.value().users() {
                let Some(user) = inst.function() else {
                    continue;
                };
                let how = match inst.callee() == Some(function) {
                    true => Use::Call,
                    false => Use::Address,
                };
                uses[nodes[&user]].push(Edge {
                    to,
                    how,
                    place: Place::Anywhere,
                });
            }
        }
        (functions, CallGraph::new(uses))
    }
}

impl Global<'_> {
    /// Whether a function and all its calls have a usual convention, and nothing stands before its code.
    pub(crate) fn has_usual_calls(self) -> bool {
        assert!(self.is_function());
        // SAFETY: this is a function, and `calls` gives only calls and invokes.
        unsafe {
            let of_calls = self
                .calls()
                .map(|call| LLVMGetInstructionCallConv(call.raw));
            let mut conventions = of_calls.chain([LLVMGetFunctionCallConv(self.raw)]);
            conventions.all(|convention| USUAL_CONVENTIONS.contains(&convention))
                && LLVMHasPrefixData(self.raw) == 0
                && LLVMHasPrologueData(self.raw) == 0
        }
    }

    /// A number that only functions of this one's type have, within its context.
    pub(crate) fn signature(self) -> u64 {
        // SAFETY: the global is live.
        unsafe { LLVMGlobalGetValueType(self.raw) }.addr() as u64
    }

    /// The [signature](Self::signature) of each call that a function makes through a pointer.
    pub(crate) fn signatures_of_pointer_calls(self) -> impl Iterator<Item = u64> {
        let calls = self.calls().filter(|call| call.is_indirect_call());
        calls.map(Value::call_signature)
    }

    /// Whether a function's address has no meaning anywhere.
    pub(crate) fn is_anonymous(self) -> bool {
        // SAFETY: the global is live.
        unsafe { LLVMGetUnnamedAddress(self.raw) == LLVMGlobalUnnamedAddr }
    }
}

impl Value<'_> {
    /// The [signature](Global::signature) that a call gives its callee.
    pub(crate) fn call_signature(self) -> u64 {
        assert!(self.operation() == Some(Operation::Call));
        // SAFETY: it is a call.
        unsafe { LLVMGetCalledFunctionType(self.raw) }.addr() as u64
    }
}
