//! Makes a function return in registers what it wrote through its first parameter.

use std::ptr;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::target::{
    LLVMGetModuleDataLayout, LLVMIntPtrTypeInContext, LLVMStoreSizeOfType,
};
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMTypeKind};

use super::builder::{Builder, NAMELESS};
use super::global::list;
use super::{Global, Module, Value};

/// The bytes of a result that one register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    pub(crate) offset: u64,
    pub(crate) bytes: u64,
    pub(crate) form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Pointer,
    /// The rest of its register may hold anything.
    Integer,
    /// An integer with zeroes in the rest of its register, which a caller can compare at once.
    Extended,
}

impl Global<'_> {
    /// Whether a local function returns nothing, and is used only by plain calls of its own type.
    pub(crate) fn may_change_result(self) -> bool {
        if !self.is_function() || !self.is_definition() || !self.is_local() || self.has_comdat() {
            return false;
        }
        // SAFETY: it is a function, and only a call is asked for its type.
        unsafe {
            let ty = LLVMGlobalGetValueType(self.raw);
            let is_plain = |(user, place): (Value<'_>, usize)| {
                user.is(LLVMIsACallInst)
                    && place + 1 == user.operands().count()
                    && LLVMGetCalledFunctionType(user.raw) == ty
                    && LLVMGetNumOperandBundles(user.raw) == 0
            };
            let uses = self.value().uses();
            LLVMGetTypeKind(LLVMGetReturnType(ty)) == LLVMTypeKind::LLVMVoidTypeKind
                && LLVMIsFunctionVarArg(ty) == 0
                && uses.len() == self.value().users().len()
                && uses.into_iter().all(is_plain)
        }
    }
}

impl<'m> Value<'m> {
    /// Whether a call must become a jump.
    pub(crate) fn must_jump(self) -> bool {
        use inkwell::llvm_sys::LLVMTailCallKind::LLVMTailCallKindMustTail;
        // SAFETY: it is a call.
        self.is(LLVMIsACallInst)
            && unsafe { LLVMGetTailCallKind(self.raw) } == LLVMTailCallKindMustTail
    }

    /// Whether a load or a store is neither volatile nor atomic.
    pub(crate) fn is_simple_access(self) -> bool {
        use inkwell::llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic;
        // SAFETY: it is a load or a store.
        (self.is(LLVMIsALoadInst) || self.is(LLVMIsAStoreInst))
            && !self.is_volatile_access()
            && unsafe { LLVMGetOrdering(self.raw) } == LLVMAtomicOrderingNotAtomic
    }

    /// How many bytes a store of this value writes, in the module of `near`.
    pub(crate) fn stored_bytes(self, near: Global<'m>) -> u64 {
        // SAFETY: both are live, and a type without a size is not asked.
        unsafe {
            let ty = LLVMTypeOf(self.raw);
            assert!(LLVMTypeIsSized(ty) != 0);
            LLVMStoreSizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(near.raw)), ty)
        }
    }

    /// The length of a `memcpy`, `memmove` or `memset`, if it is constant and they are not volatile.
    pub(crate) fn bulk_bytes(self) -> Option<u64> {
        let name = self.callee()?.name();
        let kinds = ["llvm.memcpy.p", "llvm.memmove.p", "llvm.memset.p"];
        let number = |place| self.operands().nth(place).filter(|it| !it.is_expression());
        (self.is(LLVMIsACallInst)
            && kinds.iter().any(|it| name.starts_with(it))
            && number(3)?.as_number()? == 0)
            .then(|| number(2)?.as_number())?
    }

    /// Has a store write some value in the place of poison, which would spread over a wider load.
    pub(crate) fn freeze_stored(self) {
        let (value, _) = self.as_store().expect("a store");
        let builder = Builder::before(self);
        // SAFETY: what is stored is a first-class value, and keeps its type.
        unsafe { LLVMSetOperand(self.raw, 0, LLVMBuildFreeze(builder.0, value.raw, NAMELESS)) }
    }
}

impl Module<'_> {
    /// The function loses its first parameter for a stack slot, from which it returns `pieces`.
    /// Each caller stores them where that parameter pointed.
    pub(crate) fn return_in_registers(&mut self, name: &str, pieces: &[Piece]) {
        let function = self.function(name).expect("it is defined");
        let result = function.parameters().next().expect("it has a parameter");
        assert!(function.may_change_result() && result.value().is_pointer());
        assert!(!function.calls().any(Value::must_jump));
        let (calls, old) = (function.value().users(), function.raw);
        let returns = Vec::from_iter(function.blocks().flatten().filter(|it| it.is_return()));
        let align = result.attribute_number("align").unwrap_or(1);
        let end = pieces.iter().map(|it| it.offset + it.bytes).max();
        // A tail call promises to leave the caller's slots alone.
        let copies = Vec::from_iter(function.calls().filter(|it| it.bulk_bytes().is_some()));
        // SAFETY: the module is borrowed alone, so no one else holds what is erased. The checks above
        // make each user a call whose first argument is a pointer. Each value is built to its type.
        unsafe {
            let layout = Layout::new(LLVMGetGlobalParent(old), pieces, align);
            let new = without_first_parameter(old, layout.result);
            let first = LLVMGetFirstInstruction(LLVMGetFirstBasicBlock(new));
            let entry = Builder::before(Value::new(first));
            LLVMSetCurrentDebugLocation2(entry.0, ptr::null_mut());
            let bytes = LLVMArrayType2(layout.integer(1), end.expect("there is a piece"));
            let slot = LLVMBuildAlloca(entry.0, bytes, NAMELESS);
            LLVMSetAlignment(slot, align as u32);
            LLVMReplaceAllUsesWith(LLVMGetParam(old, 0), slot);
            copies.iter().for_each(|it| LLVMSetTailCall(it.raw, 0));
            for exit in returns {
                let builder = Builder::before(exit);
                LLVMBuildRet(builder.0, layout.load(&builder, slot));
                LLVMInstructionEraseFromParent(exit.raw);
            }
            for call in calls {
                let builder = Builder::before(call);
                let returned = call_without_first_argument(&builder, call, new);
                layout.store(&builder, returned, LLVMGetOperand(call.raw, 0));
                LLVMInstructionEraseFromParent(call.raw);
            }
            LLVMDeleteFunction(old);
            Global::new(new).rename(name);
        }
    }
}

/// A result, in memory and in registers. Its methods need the module to be live.
struct Layout<'p> {
    context: LLVMContextRef,
    word: LLVMTypeRef,
    result: LLVMTypeRef,
    pieces: &'p [Piece],
    align: u64,
}

impl<'p> Layout<'p> {
    unsafe fn new(module: LLVMModuleRef, pieces: &'p [Piece], align: u64) -> Self {
        // SAFETY: the module is live, and all types are made in its context.
        unsafe {
            let context = LLVMGetModuleContext(module);
            let word = LLVMIntPtrTypeInContext(context, LLVMGetModuleDataLayout(module));
            let mut layout = Self {
                context,
                word,
                result: word,
                pieces,
                align,
            };
            let mut types = Vec::from_iter(pieces.iter().map(|it| match it.form {
                Form::Extended => word,
                _ => layout.in_memory(it),
            }));
            layout.result =
                LLVMStructTypeInContext(context, types.as_mut_ptr(), types.len() as u32, 0);
            layout
        }
    }

    unsafe fn integer(&self, bytes: u64) -> LLVMTypeRef {
        // SAFETY: the context is live.
        unsafe { LLVMIntTypeInContext(self.context, 8 * bytes as u32) }
    }

    unsafe fn in_memory(&self, piece: &Piece) -> LLVMTypeRef {
        // SAFETY: the context is live.
        unsafe {
            match piece.form {
                Form::Pointer => LLVMPointerTypeInContext(self.context, 0),
                _ => self.integer(piece.bytes),
            }
        }
    }

    /// The address of a piece, and its alignment.
    unsafe fn place(&self, at: &Builder, base: LLVMValueRef, piece: &Piece) -> (LLVMValueRef, u32) {
        // SAFETY: `base` is a pointer.
        unsafe {
            let mut index = LLVMConstInt(self.word, piece.offset, 0);
            (
                LLVMBuildInBoundsGEP2(at.0, self.integer(1), base, &mut index, 1, NAMELESS),
                1 << (self.align | piece.offset).trailing_zeros(),
            )
        }
    }

    unsafe fn load(&self, at: &Builder, base: LLVMValueRef) -> LLVMValueRef {
        // SAFETY: `base` is a pointer, and each member gets its own type.
        unsafe {
            let mut whole = LLVMGetPoison(self.result);
            for (piece, index) in self.pieces.iter().zip(0..) {
                let (address, align) = self.place(at, base, piece);
                let mut value = LLVMBuildLoad2(at.0, self.in_memory(piece), address, NAMELESS);
                LLVMSetAlignment(value, align);
                if piece.form == Form::Extended {
                    value = LLVMBuildZExt(at.0, value, self.word, NAMELESS);
                }
                whole = LLVMBuildInsertValue(at.0, whole, value, index, NAMELESS);
            }
            whole
        }
    }

    unsafe fn store(&self, at: &Builder, whole: LLVMValueRef, base: LLVMValueRef) {
        // SAFETY: `whole` is a call of the result's type, and `base` is a pointer.
        unsafe {
            for (piece, index) in self.pieces.iter().zip(0..) {
                let mut value = LLVMBuildExtractValue(at.0, whole, index, NAMELESS);
                if piece.form == Form::Extended {
                    value = LLVMBuildTrunc(at.0, value, self.in_memory(piece), NAMELESS);
                    LLVMSetNUW(value, 1);
                }
                let (address, align) = self.place(at, base, piece);
                LLVMSetAlignment(LLVMBuildStore(at.0, value, address), align);
            }
        }
    }
}

/// A nameless function like `old`, which takes over its body. Only the first parameter stays behind.
///
/// # Safety
/// `old` is a definition with a parameter. The new function's returns are still to be replaced.
unsafe fn without_first_parameter(old: LLVMValueRef, result: LLVMTypeRef) -> LLVMValueRef {
    // SAFETY: the caller's promise. Each list is as long as LLVM has just said.
    unsafe {
        let params = Vec::from_iter((1..LLVMCountParams(old)).map(|it| LLVMGetParam(old, it)));
        let mut types = Vec::from_iter(params.iter().map(|&it| LLVMTypeOf(it)));
        let ty = LLVMFunctionType(result, types.as_mut_ptr(), types.len() as u32, 0);
        let new = LLVMAddFunction(LLVMGetGlobalParent(old), NAMELESS, ty);
        LLVMSetLinkage(new, LLVMGetLinkage(old));
        LLVMSetUnnamedAddress(new, LLVMGetUnnamedAddress(old));
        LLVMSetFunctionCallConv(new, LLVMGetFunctionCallConv(old));
        LLVMSetAlignment(new, LLVMGetAlignment(old));
        if LLVMHasPersonalityFn(old) != 0 {
            LLVMSetPersonalityFn(new, LLVMGetPersonalityFn(old));
        }
        for (from, to) in moved_places(params.len()) {
            let mut all = vec![ptr::null_mut(); LLVMGetAttributeCountAtIndex(old, from) as usize];
            LLVMGetAttributesAtIndex(old, from, all.as_mut_ptr());
            (all.into_iter()).for_each(|it| LLVMAddAttributeAtIndex(new, to, it));
        }
        let mut count = 0;
        let entries = LLVMGlobalCopyAllMetadata(old, &mut count);
        for index in 0..count as u32 {
            let kind = LLVMValueMetadataEntriesGetKind(entries, index);
            let node = LLVMValueMetadataEntriesGetMetadata(entries, index);
            LLVMGlobalSetMetadata(new, kind, node);
        }
        LLVMDisposeValueMetadataEntries(entries);
        for block in Vec::from_iter(list(LLVMGetFirstBasicBlock(old), LLVMGetNextBasicBlock)) {
            LLVMRemoveBasicBlockFromParent(block);
            LLVMAppendExistingBasicBlock(new, block);
        }
        for (param, place) in params.into_iter().zip(0..) {
            LLVMReplaceAllUsesWith(param, LLVMGetParam(new, place));
        }
        new
    }
}

/// # Safety
/// `callee` takes all of `call`'s arguments but the first.
unsafe fn call_without_first_argument(
    at: &Builder,
    call: Value<'_>,
    callee: LLVMValueRef,
) -> LLVMValueRef {
    let mut arguments = Vec::from_iter(call.operands().skip(1).map(|it| it.raw));
    arguments.pop();
    // SAFETY: the caller's promise. Each list is as long as LLVM has just said.
    unsafe {
        let (ty, count) = (LLVMGlobalGetValueType(callee), arguments.len());
        let start = arguments.as_mut_ptr();
        let new = LLVMBuildCall2(at.0, ty, callee, start, count as u32, NAMELESS);
        LLVMSetInstructionCallConv(new, LLVMGetInstructionCallConv(call.raw));
        LLVMSetTailCallKind(new, LLVMGetTailCallKind(call.raw));
        for (from, to) in moved_places(count) {
            let count = LLVMGetCallSiteAttributeCount(call.raw, from);
            let mut all = vec![ptr::null_mut(); count as usize];
            LLVMGetCallSiteAttributes(call.raw, from, all.as_mut_ptr());
            (all.into_iter()).for_each(|it| LLVMAddCallSiteAttribute(new, to, it));
        }
        new
    }
}

/// Where attributes were and where they go, when so many parameters follow the one that is dropped.
fn moved_places(parameters: usize) -> impl Iterator<Item = (u32, u32)> {
    let of_function = (LLVMAttributeFunctionIndex, LLVMAttributeFunctionIndex);
    ((1..=parameters as u32).map(|to| (to + 1, to))).chain([of_function])
}
