//! The initial values of variables.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::llvm_sys::target::{
    LLVMABISizeOfType, LLVMGetModuleDataLayout, LLVMOffsetOfElement, LLVMTargetDataRef,
};
use inkwell::llvm_sys::{LLVMOpcode, LLVMTypeKind};

use super::{Global, Value, bytes};

/// A part of an initial value. What is zero or undefined is in no part.
pub(crate) enum Content<'m> {
    Bytes(Vec<u8>),
    /// An address, or a number that is no plain integer.
    Other(Value<'m>),
}

impl<'m> Global<'m> {
    /// Whether this is a variable that nothing writes.
    pub(crate) fn is_constant(self) -> bool {
        // SAFETY: it is a variable.
        self.is_variable() && unsafe { LLVMIsGlobalConstant(self.raw) != 0 }
    }

    /// The parts of a defined variable's initial value, by offset.
    pub(crate) fn contents(self) -> Vec<(u64, Content<'m>)> {
        assert!(self.variable_bytes().is_some());
        let mut parts = Vec::new();
        // SAFETY: it is a defined variable, and its module owns the layout.
        unsafe {
            let layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(self.raw));
            flatten(LLVMGetInitializer(self.raw), 0, layout, &mut parts);
        }
        parts
    }

    /// The value of a local constant that holds no address.
    pub(crate) fn constant_bytes(self) -> Option<Vec<u8>> {
        let length = (self.variable_bytes()).filter(|_| self.is_constant() && self.is_local())?;
        let mut all = vec![0; length as usize];
        for (offset, content) in self.contents() {
            let Content::Bytes(bytes) = content else {
                return None;
            };
            all[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        Some(all)
    }

    /// Makes a defined variable start as zeroes.
    pub(crate) fn clear(self) {
        assert!(self.variable_bytes().is_some());
        // SAFETY: it is a variable, and the value has its type.
        unsafe { LLVMSetInitializer(self.raw, LLVMConstNull(LLVMGlobalGetValueType(self.raw))) };
    }

    /// Makes all that refers to this global hold `number` in place of its address.
    /// No `Value` may be kept across this call.
    pub(crate) fn replace_uses_by_number(self, number: u32) {
        // SAFETY: both are live pointers of one type.
        unsafe { LLVMReplaceAllUsesWith(self.raw, self.number_as_address(number).raw) };
    }

    /// This global's address, as a pointer or an integer like `model`.
    pub(crate) fn address_like(self, model: Value<'m>) -> Value<'m> {
        match model.is_pointer() {
            true => self.value(),
            false => {
                assert!(model.bits().is_some());
                // SAFETY: a global is a pointer, and the type is an integer's.
                Value::new(unsafe { LLVMConstPtrToInt(self.raw, LLVMTypeOf(model.raw)) })
            }
        }
    }
}

impl<'m> Value<'m> {
    pub(crate) fn as_global(self) -> Option<Global<'m>> {
        self.is(LLVMIsAGlobalValue).then(|| Global::new(self.raw))
    }

    /// The global whose address this is, as a pointer or as an integer.
    pub(crate) fn as_address(self) -> Option<Global<'m>> {
        // SAFETY: only an expression is asked, and this one has an operand. The opcodes that an
        // expression can have are all old.
        let inner = unsafe {
            (self.is_expression() && LLVMGetConstOpcode(self.raw) == LLVMOpcode::LLVMPtrToInt)
                .then(|| Value::new(LLVMGetOperand(self.raw, 0)))
        };
        inner.unwrap_or(self).as_global()
    }

    pub(crate) fn is_undefined(self) -> bool {
        self.is(LLVMIsAUndefValue)
    }

    /// The bytes that storing this value writes.
    pub(crate) fn bytes_in(self, near: Global<'m>) -> u64 {
        // SAFETY: both are live, and a type without a size is not asked.
        unsafe {
            let ty = LLVMTypeOf(self.raw);
            assert!(LLVMTypeIsSized(ty) != 0);
            LLVMABISizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(near.raw)), ty)
        }
    }
}

/// # Safety
/// `constant` is a live constant of a type with a size, and `layout` is its module's.
unsafe fn flatten<'m>(
    constant: LLVMValueRef,
    offset: u64,
    layout: LLVMTargetDataRef,
    parts: &mut Vec<(u64, Content<'m>)>,
) {
    let value = Value::new(constant);
    // SAFETY: the caller's promise. Each kind of constant is checked before it is taken apart.
    unsafe {
        let ty = LLVMTypeOf(constant);
        if value.is_undefined() || LLVMIsNull(constant) != 0 {
        } else if value.is(LLVMIsAConstantDataArray) && LLVMIsConstantString(constant) != 0 {
            let mut length = 0;
            let start = LLVMGetAsString(constant, &mut length);
            parts.push((offset, Content::Bytes(bytes(start, length).to_vec())));
        } else if value.is(LLVMIsAConstantInt) && matches!(value.bits(), Some(8 | 16 | 32 | 64)) {
            let all = LLVMConstIntGetZExtValue(constant).to_le_bytes();
            let length = LLVMABISizeOfType(layout, ty) as usize;
            parts.push((offset, Content::Bytes(all[..length].to_vec())));
        } else if LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMStructTypeKind {
            for index in 0..LLVMCountStructElementTypes(ty) {
                let at = offset + LLVMOffsetOfElement(layout, ty, index);
                flatten(LLVMGetAggregateElement(constant, index), at, layout, parts);
            }
        } else if LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMArrayTypeKind {
            let step = LLVMABISizeOfType(layout, LLVMGetElementType(ty));
            for index in 0..LLVMGetArrayLength2(ty) {
                let element = LLVMGetAggregateElement(constant, index as u32);
                flatten(element, offset + index * step, layout, parts);
            }
        } else {
            parts.push((offset, Content::Other(value)));
        }
    }
}
