//! A module of IR, and what can be done with a whole one.

use std::borrow::Cow;
use std::ffi::CStr;
use std::mem::ManuallyDrop;
use std::ptr;

use inkwell::llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use inkwell::llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer;
use inkwell::llvm_sys::core::{
    LLVMCloneModule, LLVMDisposeMemoryBuffer, LLVMDisposeModule, LLVMGetBufferSize,
    LLVMGetBufferStart, LLVMGetDataLayoutStr, LLVMGetFirstNamedMetadata, LLVMGetModuleInlineAsm,
    LLVMGetNamedFunctionWithLength, LLVMGetNamedMetadata, LLVMGetNamedMetadataName,
    LLVMGetNextNamedMetadata, LLVMGetTarget, LLVMPrintModuleToString, LLVMSetModuleInlineAsm2,
    LLVMSetTarget,
};
use inkwell::llvm_sys::debuginfo::LLVMStripModuleDebugInfo;
use inkwell::llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use inkwell::llvm_sys::linker::LLVMLinkModules2;
use inkwell::llvm_sys::prelude::LLVMModuleRef;
use inkwell::llvm_sys::target::{
    LLVMGetModuleDataLayout, LLVMPointerSize, LLVMSetModuleDataLayout,
};
use inkwell::llvm_sys::target_machine::{LLVMCodeGenFileType, LLVMTargetMachineEmitToMemoryBuffer};
use inkwell::llvm_sys::transforms::pass_builder::{LLVMRunPasses, LLVMRunPassesOnFunction};

use super::{Context, Global, Machine, bytes, c_string, global, take_message};
use crate::error::{Error, Result};

/// A module with all its code in memory.
pub(crate) struct Module<'a> {
    context: &'a Context,
    pub(super) raw: LLVMModuleRef,
}

impl<'a> Module<'a> {
    /// # Safety
    /// `raw` is a module of `context` that nothing else owns.
    pub(super) unsafe fn new(context: &'a Context, raw: LLVMModuleRef) -> Self {
        Self { context, raw }
    }

    /// The module as IR text.
    pub(crate) fn print(&self) -> String {
        // SAFETY: the module is live, and the text is ours to free.
        unsafe { take_message(LLVMPrintModuleToString(self.raw)) }
    }

    /// The module as IR text, as if it had been built without debug info.
    pub(crate) fn print_without_debug_info(&self) -> String {
        self.without_debug_info(Self::print)
    }

    /// What `look` makes of the module, as if it had been built without debug info.
    pub(crate) fn without_debug_info<T>(&self, look: impl FnOnce(&Self) -> T) -> T {
        const UNITS: &str = "llvm.dbg.cu";
        // SAFETY: the module is live, and LLVM only reads the name.
        if unsafe { LLVMGetNamedMetadata(self.raw, UNITS.as_ptr().cast(), UNITS.len()) }.is_null() {
            return look(self);
        }
        let mut copy = self.copy();
        copy.strip_debug_info();
        look(&copy)
    }

    pub(crate) fn bitcode(&self) -> Vec<u8> {
        // SAFETY: the module is live, and the buffer is copied before it is freed.
        unsafe {
            let buffer = LLVMWriteBitcodeToMemoryBuffer(self.raw);
            let bitcode = bytes(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            bitcode
        }
    }

    fn copy(&self) -> Self {
        // SAFETY: the module is live, and its copy is ours alone.
        unsafe { Self::new(self.context, LLVMCloneModule(self.raw)) }
    }

    /// Fails on broken IR or broken debug info.
    pub(crate) fn verify(&self) -> Result<()> {
        let mut message = ptr::null_mut();
        // SAFETY: the module is live, and the message is ours to free.
        self.context.attempt("verify the program", || unsafe {
            let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
            let failed = LLVMVerifyModule(self.raw, action, &mut message);
            let message = take_message(message);
            if failed == 0 {
                Ok(())
            } else {
                Err(message.lines().take(40).collect::<Vec<_>>().join("\n"))
            }
        })
    }

    /// Runs a pipeline in the syntax of `opt -passes`.
    pub(crate) fn run_passes(&mut self, pipeline: &str, machine: &Machine) -> Result<()> {
        self.adopt_target(machine)?;
        let (pipeline, options) = (c_string(pipeline)?, machine.pass_options());
        // SAFETY: all four arguments are live, and no `Global` outlasts the mutable borrow.
        self.context.attempt("optimise", || unsafe {
            take_error(LLVMRunPasses(
                self.raw,
                pipeline.as_ptr(),
                machine.raw(),
                options.as_mut_ptr(),
            ))
        })
    }

    /// Runs function passes on some definitions, given by their places among the module's functions.
    pub(crate) fn run_passes_on(
        &mut self,
        places: &[usize],
        pipeline: &str,
        machine: &Machine,
    ) -> Result<()> {
        let (pipeline, options) = (c_string(pipeline)?, machine.pass_options());
        let functions: Vec<_> = self.functions().collect();
        places.iter().try_for_each(|&place| {
            assert!(functions[place].is_definition());
            // SAFETY: all four arguments are live, and a function pass erases no definition.
            self.context.attempt("optimise", || unsafe {
                take_error(LLVMRunPassesOnFunction(
                    functions[place].raw,
                    pipeline.as_ptr(),
                    machine.raw(),
                    options.as_mut_ptr(),
                ))
            })
        })
    }

    /// Generates an object file. Code generation changes the IR, so it uses the module up.
    pub(crate) fn emit_object(self, machine: &Machine) -> Result<Vec<u8>> {
        self.emit(machine, LLVMCodeGenFileType::LLVMObjectFile)
    }

    /// Generates assembly text without comments, for [`Machine::assemble`].
    pub(crate) fn emit_assembly(self, machine: &Machine) -> Result<String> {
        let text = self.emit(machine, LLVMCodeGenFileType::LLVMAssemblyFile)?;
        String::from_utf8(text).map_err(|error| Error::llvm("generate assembly", error))
    }

    fn emit(self, machine: &Machine, kind: LLVMCodeGenFileType) -> Result<Vec<u8>> {
        self.adopt_target(machine)?;
        let (mut buffer, mut message) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: module and machine are live. LLVM always makes the buffer, which is ours to free.
        self.context.attempt("generate code", || unsafe {
            let failed = LLVMTargetMachineEmitToMemoryBuffer(
                machine.raw(),
                self.raw,
                kind,
                &mut message,
                &mut buffer,
            );
            let output = bytes(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            if failed == 0 {
                Ok(output)
            } else {
                Err(take_message(message))
            }
        })
    }

    /// Gives the machine's triple and data layout to a module that states none.
    fn adopt_target(&self, machine: &Machine) -> Result<()> {
        let target = self.target();
        if target.triple.is_empty() {
            let triple = c_string(&machine.settings().target.to_string())?;
            // SAFETY: the module is live, and copies the string.
            unsafe { LLVMSetTarget(self.raw, triple.as_ptr()) };
        }
        if target.data_layout.is_empty() {
            // SAFETY: the module is live, and copies the layout.
            unsafe { LLVMSetModuleDataLayout(self.raw, machine.target_data().as_mut_ptr()) };
        }
        Ok(())
    }

    /// Moves into this module what `other` defines. Its `linkonce` definitions come only if needed.
    pub(crate) fn link(&mut self, other: impl Into<LazyModule<'a>>) -> Result<()> {
        let other = other.into().0;
        assert!(
            ptr::eq(self.context, other.context),
            "only modules of one context can be linked"
        );
        let other = ManuallyDrop::new(other);
        // SAFETY: both are of one context, and LLVM frees `other` whatever the result.
        self.context.attempt("link bitcode", || {
            match unsafe { LLVMLinkModules2(self.raw, other.raw) } {
                0 => Ok(()),
                _ => Err(String::new()),
            }
        })
    }

    pub(crate) fn target(&self) -> ModuleTarget {
        // SAFETY: the module is live, and both strings are copied at once.
        unsafe {
            ModuleTarget {
                triple: CStr::from_ptr(LLVMGetTarget(self.raw))
                    .to_string_lossy()
                    .into_owned(),
                data_layout: CStr::from_ptr(LLVMGetDataLayoutStr(self.raw))
                    .to_string_lossy()
                    .into_owned(),
            }
        }
    }

    pub(crate) fn pointer_bytes(&self) -> usize {
        // SAFETY: the module is live, and owns its layout.
        unsafe { LLVMPointerSize(LLVMGetModuleDataLayout(self.raw)) as usize }
    }

    pub(crate) fn context(&self) -> &'a Context {
        self.context
    }

    /// Functions, variables and aliases.
    pub(crate) fn globals(&self) -> impl Iterator<Item = Global<'_>> {
        global::all(self)
    }

    /// Definitions and declarations, in the order in which they are printed.
    pub(crate) fn functions(&self) -> impl Iterator<Item = Global<'_>> {
        self.globals().take_while(|global| global.is_function())
    }

    /// Those of the chosen functions, for [`Module::run_passes_on`].
    pub(crate) fn places<'m>(&'m self, is_chosen: impl Fn(Global<'m>) -> bool) -> Vec<usize> {
        let functions = self.functions().enumerate();
        (functions.filter_map(|(place, it)| is_chosen(it).then_some(place))).collect()
    }

    pub(crate) fn function(&self, name: &str) -> Option<Global<'_>> {
        // SAFETY: the module is live, and the name is as long as is said.
        let raw =
            unsafe { LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len()) };
        (!raw.is_null()).then(|| Global::new(raw))
    }

    /// The names that `llvm.used` and `llvm.compiler.used` list.
    pub(crate) fn used(&self) -> Vec<Cow<'_, str>> {
        global::used(self).map(Global::name).collect()
    }

    /// The module-level assembly.
    pub(crate) fn assembly(&self) -> String {
        let mut length = 0;
        // SAFETY: the module is live, and the text is copied at once.
        unsafe {
            let start = LLVMGetModuleInlineAsm(self.raw, &mut length);
            String::from_utf8_lossy(bytes(start, length)).into_owned()
        }
    }

    /// Replaces the module-level assembly, and returns what was there.
    pub(crate) fn replace_assembly(&mut self, text: &str) -> String {
        let old = self.assembly();
        // SAFETY: the module is live, and copies the text.
        unsafe { LLVMSetModuleInlineAsm2(self.raw, text.as_ptr().cast(), text.len()) };
        old
    }

    pub(crate) fn strip_debug_info(&mut self) {
        // SAFETY: the module is live, and no `Global` outlasts the mutable borrow.
        unsafe { LLVMStripModuleDebugInfo(self.raw) };
    }
}

/// # Safety
/// `error` is null, or is not used again.
unsafe fn take_error(error: LLVMErrorRef) -> Result<(), String> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the caller's promise; the message is copied before it is freed.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(text)
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and the context is still live.
        unsafe { LLVMDisposeModule(self.raw) };
    }
}

/// The target that a module states.
pub(crate) struct ModuleTarget {
    pub(crate) triple: String,
    pub(crate) data_layout: String,
}

/// A module whose function bodies may be unread, so that it can only be inspected and linked.
pub(crate) struct LazyModule<'a>(Module<'a>);

impl<'a> LazyModule<'a> {
    pub(super) fn new(module: Module<'a>) -> Self {
        Self(module)
    }

    pub(crate) fn target(&self) -> ModuleTarget {
        self.0.target()
    }

    pub(crate) fn globals(&self) -> impl Iterator<Item = Global<'_>> {
        self.0.globals()
    }

    pub(crate) fn used(&self) -> Vec<Cow<'_, str>> {
        self.0.used()
    }

    pub(crate) fn assembly(&self) -> String {
        self.0.assembly()
    }

    /// Whether it has metadata that reaches the object though none of its code does, such as a
    /// WebAssembly custom section.
    pub(crate) fn has_notes_for_linker(&self) -> bool {
        const HARMLESS: [&[u8]; 3] = [b"llvm.module.flags", b"llvm.ident", b"llvm.dbg.cu"];
        // SAFETY: the module is live, and owns each node and its name.
        unsafe {
            let mut node = LLVMGetFirstNamedMetadata(self.0.raw);
            while !node.is_null() {
                let mut length = 0;
                let name = LLVMGetNamedMetadataName(node, &mut length);
                if !HARMLESS.contains(&bytes(name, length)) {
                    return true;
                }
                node = LLVMGetNextNamedMetadata(node);
            }
        }
        false
    }

    pub(crate) fn take_assembly(&mut self) -> String {
        self.0.replace_assembly("")
    }

    /// Also covers the bodies that are read later.
    pub(crate) fn strip_debug_info(&mut self) {
        self.0.strip_debug_info();
    }
}

impl<'a> From<Module<'a>> for LazyModule<'a> {
    fn from(module: Module<'a>) -> Self {
        Self(module)
    }
}
