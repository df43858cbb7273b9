//! What instructions and variables mean to the machine, and the barrier that keeps their order.

use std::borrow::Cow;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use inkwell::llvm_sys::{LLVMAtomicOrdering, LLVMTypeKind, LLVMUnnamedAddr};
use rustc_hash::FxHashMap;

use super::global::list;
use super::{Global, Operation, Value, bytes};
use crate::graph::ControlFlow;

impl<'m> Global<'m> {
    /// Whether this is a variable or constant that all threads share, and whose address has a meaning.
    pub(crate) fn is_static(self) -> bool {
        // SAFETY: it is a variable.
        unsafe {
            self.is_variable()
                && LLVMIsThreadLocal(self.raw) == 0
                && (LLVMIsGlobalConstant(self.raw) == 0
                    || LLVMGetUnnamedAddress(self.raw) != LLVMUnnamedAddr::LLVMGlobalUnnamedAddr)
                && !self.name().starts_with("llvm.")
        }
    }

    pub(crate) fn is_mutable_static(self) -> bool {
        // SAFETY: it is a variable.
        self.is_static() && unsafe { LLVMIsGlobalConstant(self.raw) == 0 }
    }

    /// Whether nothing may be concluded from a static's initial value.
    pub(crate) fn is_opaque(self) -> bool {
        // SAFETY: it is a variable.
        self.is_static() && unsafe { LLVMIsExternallyInitialized(self.raw) != 0 }
    }

    pub(crate) fn make_opaque(self) {
        assert!(self.is_static());
        // SAFETY: it is a variable.
        unsafe { LLVMSetExternallyInitialized(self.raw, 1) };
    }

    /// The instructions that name this global, also within a constant expression.
    pub(crate) fn mentions(self) -> Vec<Value<'m>> {
        let (mut pending, mut found) = (self.value().users(), Vec::new());
        while let Some(user) = pending.pop() {
            match user.is_expression() {
                true => pending.extend(user.users()),
                false => found.extend(user.operation().map(|_| user)),
            }
        }
        found
    }

    /// The successors of each of a function's [`blocks`](Self::blocks), and their flow.
    pub(crate) fn control_flow(self) -> (Vec<Vec<usize>>, ControlFlow) {
        assert!(self.is_function() && self.is_definition());
        // SAFETY: it is a function with a body, in which every block has a terminator.
        let successors: Vec<Vec<usize>> = unsafe {
            let blocks = || list(LLVMGetFirstBasicBlock(self.raw), LLVMGetNextBasicBlock);
            let places: FxHashMap<_, usize> = blocks().zip(0..).collect();
            let of_block = |block| {
                let last = LLVMGetBasicBlockTerminator(block);
                let edges = 0..LLVMGetNumSuccessors(last);
                (edges.map(|edge| places[&LLVMGetSuccessor(last, edge)])).collect()
            };
            blocks().map(of_block).collect()
        };
        let flow = ControlFlow::new(successors.len(), |block: usize| successors[block].clone());
        (successors, flow)
    }
}

impl<'m> Value<'m> {
    /// Whether this is a constant that is computed from others.
    pub(crate) fn is_expression(self) -> bool {
        self.is(LLVMIsAConstantExpr)
    }

    pub(crate) fn is_return(self) -> bool {
        self.is(LLVMIsAReturnInst)
    }

    pub(crate) fn is_stack_slot(self) -> bool {
        self.is(LLVMIsAAllocaInst)
    }

    pub(crate) fn is_volatile_access(self) -> bool {
        // SAFETY: only a load or a store is asked.
        matches!(self.operation(), Some(Operation::Load | Operation::Store))
            && unsafe { LLVMGetVolatile(self.raw) != 0 }
    }

    /// Whether this is a floating-point number or a vector, which have registers of their own.
    pub(crate) fn is_float_or_vector(self) -> bool {
        use LLVMTypeKind::*;
        // SAFETY: every value has a type.
        matches!(
            unsafe { LLVMGetTypeKind(LLVMTypeOf(self.raw)) },
            LLVMHalfTypeKind
                | LLVMBFloatTypeKind
                | LLVMFloatTypeKind
                | LLVMDoubleTypeKind
                | LLVMVectorTypeKind
                | LLVMScalableVectorTypeKind
        )
    }

    /// The bits of a constant integer, or of a pointer that is made from one.
    pub(crate) fn as_number(self) -> Option<u64> {
        // SAFETY: an expression has an operand, and an integer is read only if it fits.
        unsafe {
            let number = match self.is_expression() {
                true => LLVMGetOperand(self.raw, 0),
                false => self.raw,
            };
            (!LLVMIsAConstantInt(number).is_null() && LLVMGetIntTypeWidth(LLVMTypeOf(number)) <= 64)
                .then(|| LLVMConstIntGetZExtValue(number))
        }
    }

    /// The text of an instruction that is an `asm!` block.
    pub(crate) fn assembly(self) -> Option<Cow<'m, str>> {
        let callee = (self.operands().last()).filter(|last| last.is(LLVMIsAInlineAsm))?;
        let mut length = 0;
        // SAFETY: it is inline assembly, whose text the context keeps.
        unsafe {
            let start = LLVMGetInlineAsmAsmString(callee.raw, &mut length);
            Some(String::from_utf8_lossy(bytes(start, length)))
        }
    }

    /// Puts a `compiler_fence` before this instruction, which is no phi or pad.
    pub(crate) fn insert_barrier_before(self) {
        assert!(self.operation().is_some_and(|it| it != Operation::Phi));
        let order = LLVMAtomicOrdering::LLVMAtomicOrderingSequentiallyConsistent;
        // SAFETY: the builder is ours, and is given an instruction.
        unsafe {
            let builder = LLVMCreateBuilderInContext(LLVMGetTypeContext(LLVMTypeOf(self.raw)));
            LLVMPositionBuilderBefore(builder, self.raw);
            LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(self.raw));
            LLVMBuildFence(builder, order, 1, c"".as_ptr());
            LLVMDisposeBuilder(builder);
        }
    }
}
