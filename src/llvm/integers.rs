//! Integers, as they are computed, loaded and stored.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use inkwell::llvm_sys::{LLVMOpcode, LLVMTypeKind};

use super::{Global, Operation, Value};

/// An instruction that keeps some of its first operand's bits where they are.
pub(crate) enum Masking {
    Truncation,
    And(u64),
    Or(u64),
}

impl<'m> Value<'m> {
    /// The width of an integer.
    pub(crate) fn bits(self) -> Option<u32> {
        // SAFETY: every value has a type, and its kind is checked.
        unsafe {
            let ty = LLVMTypeOf(self.raw);
            (LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMIntegerTypeKind)
                .then(|| LLVMGetIntTypeWidth(ty))
        }
    }

    pub(crate) fn as_masking(self) -> Option<Masking> {
        if self.is(LLVMIsATruncInst) {
            return Some(Masking::Truncation);
        }
        let mask = self.operands().nth(1).filter(|it| !it.is_expression())?;
        // SAFETY: it is a binary operator, whose opcodes are all old.
        let opcode = (self.is(LLVMIsABinaryOperator))
            .then(|| unsafe { LLVMGetInstructionOpcode(self.raw) })?;
        match opcode {
            LLVMOpcode::LLVMAnd => Some(Masking::And(mask.as_number()?)),
            LLVMOpcode::LLVMOr => Some(Masking::Or(mask.as_number()?)),
            _ => None,
        }
    }

    /// Makes the users of an integer that is loaded see the bits of `known` as they are in `value`.
    pub(crate) fn assume_bits(self, known: u64, value: u64) {
        let bits = self.bits().filter(|&bits| bits <= 64).expect("an integer");
        assert!(self.operation() == Some(Operation::Load));
        let all = u64::MAX >> (64 - bits);
        // SAFETY: the builder is ours, a load is never last in its block, and all has the load's type.
        unsafe {
            let ty = LLVMTypeOf(self.raw);
            let builder = LLVMCreateBuilderInContext(LLVMGetTypeContext(ty));
            LLVMPositionBuilderBeforeInstrAndDbgRecords(builder, LLVMGetNextInstruction(self.raw));
            LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(self.raw));
            let number = |number: u64| LLVMConstInt(ty, number & all, 0);
            let rest = LLVMBuildAnd(builder, self.raw, number(!known), c"".as_ptr());
            let whole = LLVMBuildOr(builder, rest, number(known & value), c"".as_ptr());
            LLVMDisposeBuilder(builder);
            assert!(Value::new(rest).operation().is_some() && rest != self.raw);
            LLVMReplaceAllUsesWith(self.raw, whole);
            LLVMSetOperand(rest, 0, self.raw);
        }
    }
}

impl<'m> Global<'m> {
    /// A constant integer of up to eight bytes, the lowest first.
    pub(crate) fn integer(self, bytes: &[u8]) -> Value<'m> {
        assert!((1..=8).contains(&bytes.len()));
        let number = (bytes.iter().rev()).fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        // SAFETY: the integer is made in this global's context, and fits its type.
        unsafe {
            let context = LLVMGetModuleContext(LLVMGetGlobalParent(self.raw));
            let ty = LLVMIntTypeInContext(context, 8 * bytes.len() as u32);
            Value::new(LLVMConstInt(ty, number, 0))
        }
    }

    /// Has a function start by storing the constant `value` so many bytes into `variable`.
    pub(crate) fn store_on_entry(self, value: Value<'m>, variable: Global<'m>, offset: u64) {
        assert!(self.is_function() && self.is_definition() && value.is(LLVMIsAConstant));
        let align = 1 << (variable.alignment().max(1) | offset).trailing_zeros();
        // SAFETY: the builder is ours, the entry block has no phi, and both operands are constants.
        unsafe {
            let context = LLVMGetModuleContext(LLVMGetGlobalParent(self.raw));
            let builder = LLVMCreateBuilderInContext(context);
            let first = LLVMGetFirstInstruction(LLVMGetFirstBasicBlock(self.raw));
            LLVMPositionBuilderBeforeInstrAndDbgRecords(builder, first);
            let mut index = LLVMConstInt(LLVMInt32TypeInContext(context), offset, 0);
            let byte = LLVMInt8TypeInContext(context);
            let address = LLVMConstInBoundsGEP2(byte, variable.raw, &mut index, 1);
            LLVMSetAlignment(LLVMBuildStore(builder, value.raw, address), align);
            LLVMDisposeBuilder(builder);
        }
    }
}
