//! Puts new instructions in the place of others, which are left with no effect.

use std::ffi::c_char;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use inkwell::llvm_sys::prelude::LLVMBuilderRef;

use super::{Global, Value};

pub(super) const NAMELESS: *const c_char = c"".as_ptr();

/// Inserts before one instruction, at its source location.
pub(super) struct Builder(pub(super) LLVMBuilderRef);

impl Builder {
    pub(super) fn before(inst: Value<'_>) -> Self {
        assert!(inst.operation().is_some());
        // SAFETY: it is an instruction, and the builder is made in its context.
        unsafe {
            let builder = LLVMCreateBuilderInContext(LLVMGetTypeContext(LLVMTypeOf(inst.raw)));
            LLVMPositionBuilderBefore(builder, inst.raw);
            LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(inst.raw));
            Self(builder)
        }
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        // SAFETY: the builder is ours.
        unsafe { LLVMDisposeBuilder(self.0) }
    }
}

impl<'m> Value<'m> {
    /// Has an instruction's users take `function(argument)` in its place.
    pub(crate) fn replace_by_call(self, function: Global<'m>, argument: Self) {
        let parameters = Vec::from_iter(function.parameters().map(|it| it.value().raw));
        let builder = Builder::before(self);
        // SAFETY: the argument's type and the result's are checked.
        unsafe {
            let ty = LLVMGlobalGetValueType(function.raw);
            assert!(parameters.len() == 1 && LLVMTypeOf(parameters[0]) == LLVMTypeOf(argument.raw));
            assert!(LLVMGetReturnType(ty) == LLVMTypeOf(self.raw));
            let mut argument = argument.raw;
            let call = LLVMBuildCall2(builder.0, ty, function.raw, &mut argument, 1, NAMELESS);
            LLVMReplaceAllUsesWith(self.raw, call);
        }
    }

    /// The alignment that a call promises of an argument.
    pub(crate) fn argument_alignment(self, place: u32) -> u64 {
        assert!(self.is(LLVMIsACallInst));
        let kind = super::global::attribute_kind("align");
        // SAFETY: it is a call, and this attribute holds a number.
        unsafe {
            let attribute = LLVMGetCallSiteEnumAttribute(self.raw, place + 1, kind);
            match attribute.is_null() {
                true => 1,
                false => LLVMGetEnumAttributeValue(attribute),
            }
        }
    }

    /// Has a `memcpy` clear its destination, and store each of `constants` at its offset there.
    pub(crate) fn replace_copy(self, constants: &[(u64, Self)]) {
        assert!(self.bulk_bytes().is_some() && constants.iter().all(|it| it.1.is(LLVMIsAConstant)));
        let (operands, align) = (Vec::from_iter(self.operands()), self.argument_alignment(0));
        let (to, length, builder) = (operands[0].raw, operands[2].raw, Builder::before(self));
        // SAFETY: such a call takes two pointers and a length, which keep their types.
        unsafe {
            let byte = LLVMInt8TypeInContext(LLVMGetTypeContext(LLVMTypeOf(to)));
            LLVMBuildMemSet(builder.0, to, LLVMConstNull(byte), length, align as u32);
            for &(offset, value) in constants {
                let mut index = LLVMConstInt(LLVMTypeOf(length), offset, 0);
                let address = LLVMBuildInBoundsGEP2(builder.0, byte, to, &mut index, 1, NAMELESS);
                let store = LLVMBuildStore(builder.0, value.raw, address);
                LLVMSetAlignment(store, 1 << (align | offset).trailing_zeros());
            }
            LLVMSetOperand(self.raw, 2, LLVMConstNull(LLVMTypeOf(length)));
        }
    }
}
