//! Parameters, and the constants that are passed to them.

use inkwell::llvm_sys::LLVMUnnamedAddr;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::target::{LLVMGetModuleDataLayout, LLVMIntPtrTypeInContext};

use super::global::attribute_kind;
use super::{Global, Operation, Value, bytes};

/// One parameter of a function with a body.
#[derive(Clone, Copy)]
pub(crate) struct Parameter<'m> {
    pub(crate) function: Global<'m>,
    place: u32,
}

impl<'m> Global<'m> {
    /// There are none, unless this is a function with a body.
    pub(crate) fn parameters(self) -> impl Iterator<Item = Parameter<'m>> {
        let has_body = self.is_function() && self.is_definition();
        // SAFETY: it is a function.
        let count = has_body.then(|| unsafe { LLVMCountParams(self.raw) });
        (0..count.unwrap_or(0)).map(move |place| Parameter {
            function: self,
            place,
        })
    }

    /// For a constant that holds one global's address and then plain bytes, those two.
    /// Its own address must have no meaning.
    pub(crate) fn as_address_and_bytes(self) -> Option<(Self, &'m [u8])> {
        self.variable_bytes()?;
        // SAFETY: it is a defined variable, each cast is checked, and the context keeps the bytes.
        unsafe {
            let value = LLVMGetInitializer(self.raw);
            if LLVMIsGlobalConstant(self.raw) == 0
                || LLVMGetUnnamedAddress(self.raw) != LLVMUnnamedAddr::LLVMGlobalUnnamedAddr
                || LLVMIsAConstantStruct(value).is_null()
                || LLVMGetNumOperands(value) != 2
            {
                return None;
            }
            let address = LLVMIsAGlobalVariable(LLVMGetOperand(value, 0));
            let rest = LLVMIsAConstantDataArray(LLVMGetOperand(value, 1));
            (!address.is_null() && !rest.is_null() && LLVMIsConstantString(rest) != 0).then(|| {
                let mut length = 0;
                let start = LLVMGetAsString(rest, &mut length);
                (Self::new(address), bytes(start, length))
            })
        }
    }

    /// A constant of this global's type that holds `number` in place of an address.
    pub(crate) fn number_as_address(self, number: u32) -> Value<'m> {
        // SAFETY: a global is a pointer, and the integer is made in its context.
        unsafe {
            let module = LLVMGetGlobalParent(self.raw);
            let layout = LLVMGetModuleDataLayout(module);
            let word = LLVMIntPtrTypeInContext(LLVMGetModuleContext(module), layout);
            let number = LLVMConstInt(word, number.into(), 0);
            Value::new(LLVMConstIntToPtr(number, LLVMTypeOf(self.raw)))
        }
    }
}

impl<'m> Parameter<'m> {
    pub(crate) fn place(self) -> usize {
        self.place as usize
    }

    pub(crate) fn value(self) -> Value<'m> {
        // SAFETY: the function has this parameter.
        Value::new(unsafe { LLVMGetParam(self.function.raw, self.place) })
    }

    /// The number that one of LLVM's own attributes holds, such as `align`.
    pub(crate) fn attribute_number(self, name: &str) -> Option<u64> {
        let (function, kind) = (self.function.raw, attribute_kind(name));
        // SAFETY: the function has this parameter, and only such an attribute is asked.
        unsafe {
            let attribute = LLVMGetEnumAttributeAtIndex(function, self.place + 1, kind);
            (!attribute.is_null() && LLVMIsEnumAttribute(attribute) != 0)
                .then(|| LLVMGetEnumAttributeValue(attribute))
        }
    }

    pub(crate) fn has_attribute(self, name: &str) -> bool {
        let (function, kind) = (self.function.raw, attribute_kind(name));
        // SAFETY: the function has this parameter.
        unsafe { !LLVMGetEnumAttributeAtIndex(function, self.place + 1, kind).is_null() }
    }

    pub(crate) fn remove_attribute(self, name: &str) {
        let (function, kind) = (self.function.raw, attribute_kind(name));
        // SAFETY: the function has this parameter.
        unsafe { LLVMRemoveEnumAttributeAtIndex(function, self.place + 1, kind) };
    }

    /// Makes the function use `filter(this, slot)` in place of this pointer, where `slot` is
    /// `words` new words of its frame. `filter` takes two pointers and returns one.
    pub(crate) fn pass_through(self, filter: Global<'m>, words: u32) {
        let old = self.value();
        let pointers = filter.parameters().filter(|each| each.value().is_pointer());
        assert!(old.is_pointer() && pointers.count() == 2 && filter.parameters().count() == 2);
        // SAFETY: the builder is ours, the entry block has no phi, and the arguments fit `filter`.
        unsafe {
            // A tail call promises to leave the caller's frame alone.
            for call in self.function.calls() {
                if !LLVMIsACallInst(call.raw).is_null() && LLVMIsTailCall(call.raw) != 0 {
                    LLVMSetTailCall(call.raw, 0);
                }
            }
            let module = LLVMGetGlobalParent(filter.raw);
            let context = LLVMGetModuleContext(module);
            let word = LLVMIntPtrTypeInContext(context, LLVMGetModuleDataLayout(module));
            let builder = LLVMCreateBuilderInContext(context);
            let entry = LLVMGetFirstBasicBlock(self.function.raw);
            LLVMPositionBuilderBeforeInstrAndDbgRecords(builder, LLVMGetFirstInstruction(entry));
            let slot = LLVMBuildAlloca(builder, LLVMArrayType2(word, words.into()), c"".as_ptr());
            let (ty, mut arguments) = (LLVMGlobalGetValueType(filter.raw), [slot, slot]);
            let start = arguments.as_mut_ptr();
            let new = LLVMBuildCall2(builder, ty, filter.raw, start, 2, c"".as_ptr());
            LLVMDisposeBuilder(builder);
            assert!(Value::new(new).is_pointer());
            LLVMReplaceAllUsesWith(old.raw, new);
            LLVMSetOperand(new, 0, old.raw);
        }
    }
}

impl<'m> Value<'m> {
    pub(crate) fn as_parameter(self) -> Option<Parameter<'m>> {
        // SAFETY: it is a parameter.
        let function =
            (self.is(LLVMIsAArgument)).then(|| unsafe { LLVMGetParamParent(self.raw) })?;
        (Global::new(function).parameters()).find(|it| it.value() == self)
    }

    /// The parameter that receives a call's operand, if the callee's body is known and fits the call.
    pub(crate) fn receiver(self, operand: usize) -> Option<Parameter<'m>> {
        let callee = self.callee().filter(|callee| callee.is_local())?;
        let parameter = callee.parameters().nth(operand)?;
        // SAFETY: this is a call, and the callee is a function.
        unsafe { LLVMGetCalledFunctionType(self.raw) == LLVMGlobalGetValueType(callee.raw) }
            .then_some(parameter)
    }

    pub(crate) fn remove_argument_attribute(self, operand: usize, name: &str) {
        assert!(self.operation() == Some(Operation::Call));
        // SAFETY: it is a call.
        unsafe {
            LLVMRemoveCallSiteEnumAttribute(self.raw, operand as u32 + 1, attribute_kind(name))
        };
    }
}
