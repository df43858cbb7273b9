//! `asm!` blocks.

use std::borrow::Cow;

use inkwell::llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectIntel;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMValueRef;

use super::{Global, Module, Value, bytes};

/// An instruction that runs inline assembly.
#[derive(Clone, Copy)]
pub(crate) struct AssemblyBlock<'m>(Value<'m>);

impl<'m> Global<'m> {
    pub(crate) fn assembly_blocks(self) -> impl Iterator<Item = AssemblyBlock<'m>> {
        let is_block = |inst: &Value<'_>| {
            // SAFETY: a checked cast takes any live value.
            (inst.operands().last())
                .is_some_and(|it| unsafe { !LLVMIsAInlineAsm(it.raw).is_null() })
        };
        self.blocks().flatten().filter(is_block).map(AssemblyBlock)
    }
}

impl Module<'_> {
    pub(crate) fn assembly_blocks(&self) -> impl Iterator<Item = AssemblyBlock<'_>> {
        self.functions().flat_map(Global::assembly_blocks)
    }
}

impl<'m> AssemblyBlock<'m> {
    pub(crate) fn instruction(self) -> Value<'m> {
        self.0
    }

    /// With `$0` or `${0}` for an operand, and `$$` for a dollar sign.
    pub(crate) fn text(self) -> Cow<'m, str> {
        let mut length = 0;
        // SAFETY: it is inline assembly, which its context keeps.
        unsafe {
            let start = LLVMGetInlineAsmAsmString(self.callee(), &mut length);
            String::from_utf8_lossy(bytes(start, length))
        }
    }

    /// As in `=&r,{r1},~{memory}`.
    pub(crate) fn constraints(self) -> Cow<'m, str> {
        let mut length = 0;
        // SAFETY: it is inline assembly, which its context keeps.
        unsafe {
            let start = LLVMGetInlineAsmConstraintString(self.callee(), &mut length);
            String::from_utf8_lossy(bytes(start, length))
        }
    }

    pub(crate) fn has_intel_syntax(self) -> bool {
        // SAFETY: it is inline assembly.
        unsafe { LLVMGetInlineAsmDialect(self.callee()) == LLVMInlineAsmDialectIntel }
    }

    pub(crate) fn set_text(self, text: &str) {
        let (old, constraints) = (self.callee(), self.constraints());
        // SAFETY: it is inline assembly, and LLVM copies both strings.
        let new = unsafe {
            LLVMGetInlineAsm(
                LLVMGetInlineAsmFunctionType(old),
                text.as_ptr().cast(),
                text.len(),
                constraints.as_ptr().cast(),
                constraints.len(),
                LLVMGetInlineAsmHasSideEffects(old),
                LLVMGetInlineAsmNeedsAlignedStack(old),
                LLVMGetInlineAsmDialect(old),
                LLVMGetInlineAsmCanUnwind(old),
            )
        };
        (self.0).set_operand(self.0.operands().count() - 1, Value::new(new));
    }

    /// It is the last operand of every kind of call.
    fn callee(self) -> LLVMValueRef {
        self.0.operands().last().expect("a call has a callee").raw
    }
}
