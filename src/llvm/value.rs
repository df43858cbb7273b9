//! Instructions and their operands, for the few edits that are made in place.

use std::marker::PhantomData;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::llvm_sys::target::{LLVMGetModuleDataLayout, LLVMIntPtrTypeInContext};
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMTypeKind};

use super::Global;
use super::builder::{Builder, NAMELESS};
use super::global::{attribute_kind, list};

/// Anything that can be an operand. It borrows its module, so nothing can erase it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Value<'m> {
    pub(super) raw: LLVMValueRef,
    module: PhantomData<&'m ()>,
}

/// What an instruction does, as far as the edits need to know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    /// A `call` or an `invoke`.
    Call,
    Load,
    Store,
    Phi,
    Select,
    Other,
}

/// One of the C API's `LLVMIsA` functions.
type Cast = unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef;

impl<'m> Global<'m> {
    pub(crate) fn value(self) -> Value<'m> {
        Value::new(self.raw)
    }

    /// The instructions of each block. There are none, unless this is a function with a body.
    pub(crate) fn blocks(self) -> impl Iterator<Item = Vec<Value<'m>>> {
        let function = self.is_function().then_some(self.raw);
        // SAFETY: no edit through a shared borrow changes the list of blocks.
        unsafe {
            (function.into_iter())
                .flat_map(|function| list(LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock))
                .map(|block| list(LLVMGetFirstInstruction(block), LLVMGetNextInstruction))
                .map(|instructions| instructions.map(Value::new).collect())
        }
    }

    pub(crate) fn calls(self) -> impl Iterator<Item = Value<'m>> {
        (self.blocks().flatten()).filter(|inst| inst.operation() == Some(Operation::Call))
    }

    pub(crate) fn has_stack_slots(self) -> bool {
        (self.blocks().flatten()).any(Value::is_stack_slot)
    }

    /// Whether a function holds inline assembly.
    pub(crate) fn has_assembly(self) -> bool {
        self.assembly_blocks().next().is_some()
    }
}

impl<'m> Value<'m> {
    pub(super) fn new(raw: LLVMValueRef) -> Self {
        Self {
            raw,
            module: PhantomData,
        }
    }

    /// `None` unless this is an instruction.
    pub(crate) fn operation(self) -> Option<Operation> {
        // `LLVMGetInstructionOpcode` would not do: a later LLVM returns values that its enum lacks.
        const CASTS: [(Cast, Operation); 7] = [
            (LLVMIsACallInst, Operation::Call),
            (LLVMIsAInvokeInst, Operation::Call),
            (LLVMIsALoadInst, Operation::Load),
            (LLVMIsAStoreInst, Operation::Store),
            (LLVMIsAPHINode, Operation::Phi),
            (LLVMIsASelectInst, Operation::Select),
            (LLVMIsAInstruction, Operation::Other),
        ];
        let found = CASTS.iter().find(|(cast, _)| self.is(*cast));
        found.map(|&(_, operation)| operation)
    }

    pub(super) fn is(self, cast: Cast) -> bool {
        // SAFETY: a checked cast takes any live value.
        unsafe { !cast(self.raw).is_null() }
    }

    /// An instruction's operands. A call has its callee last.
    pub(crate) fn operands(self) -> impl Iterator<Item = Self> {
        // SAFETY: an instruction has as many operands as it says.
        let count = (self.is(LLVMIsAInstruction)).then(|| unsafe { LLVMGetNumOperands(self.raw) });
        // SAFETY: as above.
        (0..count.unwrap_or(0) as u32)
            .map(move |index| Self::new(unsafe { LLVMGetOperand(self.raw, index) }))
    }

    /// The instruction or constant of each use.
    pub(crate) fn users(self) -> Vec<Self> {
        // SAFETY: the list does not change before it is collected.
        unsafe {
            let uses = list(LLVMGetFirstUse(self.raw), LLVMGetNextUse);
            uses.map(|each| Self::new(LLVMGetUser(each))).collect()
        }
    }

    /// The function that holds an instruction.
    pub(crate) fn function(self) -> Option<Global<'m>> {
        // SAFETY: it is an instruction, and each one that can be reached is in a function.
        self.is(LLVMIsAInstruction).then(|| unsafe {
            Global::new(LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.raw)))
        })
    }

    /// The global that a direct call names.
    pub(crate) fn callee(self) -> Option<Global<'m>> {
        // SAFETY: the cast is checked.
        let global = unsafe { LLVMIsAGlobalValue(self.called()?) };
        (!global.is_null()).then(|| Global::new(global))
    }

    /// Whether this is a call through a pointer that is known only at run time.
    pub(crate) fn is_indirect_call(self) -> bool {
        // SAFETY: the value is live.
        self.called().is_some_and(|called| unsafe {
            LLVMIsAConstant(called).is_null() && LLVMIsAInlineAsm(called).is_null()
        })
    }

    fn called(self) -> Option<LLVMValueRef> {
        // SAFETY: it is a call.
        (self.operation()? == Operation::Call).then(|| unsafe { LLVMGetCalledValue(self.raw) })
    }

    /// Gives a call one of LLVM's own function attributes that takes no value.
    pub(crate) fn add_call_attribute(self, name: &str) {
        let is_call = self.called().is_some() || self.is(LLVMIsACallBrInst);
        assert!(is_call, "only a call has attributes");
        // SAFETY: it is a call, and the attribute is made in its context.
        unsafe {
            let context = LLVMGetTypeContext(LLVMTypeOf(self.raw));
            let attribute = LLVMCreateEnumAttribute(context, attribute_kind(name), 0);
            LLVMAddCallSiteAttribute(self.raw, LLVMAttributeFunctionIndex, attribute);
        }
    }

    /// Whether this is a pointer in the ordinary address space.
    pub(crate) fn is_pointer(self) -> bool {
        // SAFETY: every value has a type, and its kind is checked.
        unsafe {
            let ty = LLVMTypeOf(self.raw);
            LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMPointerTypeKind
                && LLVMGetPointerAddressSpace(ty) == 0
        }
    }

    /// For an instruction that adds a constant number of bytes to a pointer, those two.
    pub(crate) fn as_offset(self) -> Option<(Self, i64)> {
        let (base, index) = self.as_byte_index()?;
        // SAFETY: it is an integer that fits.
        (index.is(LLVMIsAConstantInt) && index.bits()? <= 64)
            .then(|| (base, unsafe { LLVMConstIntGetSExtValue(index.raw) }))
    }

    /// For an instruction that adds any number of bytes to a pointer, those two.
    pub(crate) fn as_byte_index(self) -> Option<(Self, Self)> {
        if !self.is(LLVMIsAGetElementPtrInst) || !self.is_pointer() {
            return None;
        }
        let mut operands = self.operands();
        let (base, index, None) = (operands.next()?, operands.next()?, operands.next()) else {
            return None;
        };
        // SAFETY: it is a `getelementptr`.
        unsafe {
            let element = LLVMGetGEPSourceElementType(self.raw);
            (element == LLVMInt8TypeInContext(LLVMGetTypeContext(element))).then_some((base, index))
        }
    }

    /// Computes `base` plus `bytes` just before this instruction, at its source location.
    pub(crate) fn insert_offset_before(self, base: Self, bytes: i64) -> Self {
        let function = self.function().expect("only an instruction has a place");
        assert!(base.is_pointer());
        // SAFETY: the builder is ours, and is given an instruction, a pointer and one integer.
        unsafe {
            let module = LLVMGetGlobalParent(function.raw);
            let context = LLVMGetModuleContext(module);
            let index_type = LLVMIntPtrTypeInContext(context, LLVMGetModuleDataLayout(module));
            let mut index = LLVMConstInt(index_type, bytes as u64, 1);
            let builder = Builder::before(self);
            let byte = LLVMInt8TypeInContext(context);
            let sum = LLVMBuildGEP2(builder.0, byte, base.raw, &mut index, 1, NAMELESS);
            Self::new(sum)
        }
    }

    pub(crate) fn set_operand(self, index: usize, value: Self) {
        let old = self.operands().nth(index).expect("the operand exists");
        // SAFETY: the instruction has that operand, and keeps its type.
        unsafe {
            assert!(LLVMTypeOf(old.raw) == LLVMTypeOf(value.raw));
            LLVMSetOperand(self.raw, index as u32, value.raw);
        }
    }
}
