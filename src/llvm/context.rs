//! The owner of modules, and the collector of LLVM's diagnostics.

use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;

use inkwell::llvm_sys::LLVMDiagnosticSeverity as Severity;
use inkwell::llvm_sys::bit_reader::{LLVMGetBitcodeModuleInContext2, LLVMParseBitcodeInContext2};
use inkwell::llvm_sys::core::{
    LLVMContextSetDiagnosticHandler, LLVMCreateMemoryBufferWithMemoryRange,
    LLVMCreateMemoryBufferWithMemoryRangeCopy, LLVMDisposeMemoryBuffer, LLVMGetDiagInfoDescription,
    LLVMGetDiagInfoSeverity,
};
use inkwell::llvm_sys::ir_reader;
use inkwell::llvm_sys::prelude::LLVMDiagnosticInfoRef;

use super::module::{LazyModule, Module};
use super::{c_string, crash, library, stubs, take_message};
use crate::error::{Error, Result};

/// One thread's share of LLVM.
pub(crate) struct Context {
    inner: inkwell::context::Context,
    /// LLVM holds this address.
    diagnostics: Rc<RefCell<Diagnostics>>,
}

#[derive(Default)]
struct Diagnostics {
    errors: Vec<String>,
    warnings: Vec<String>,
}

impl Context {
    /// # Panics
    /// If no library is loaded.
    pub(crate) fn new() -> Self {
        library::major_version();
        let inner = inkwell::context::Context::create();
        let diagnostics = Rc::new(RefCell::default());
        let address = Rc::as_ptr(&diagnostics).cast_mut().cast();
        // SAFETY: `diagnostics` is dropped after `inner`, which alone calls the handler.
        unsafe { LLVMContextSetDiagnosticHandler(inner.raw(), Some(collect), address) };
        Self { inner, diagnostics }
    }

    /// Reads IR text. The module is not verified.
    pub(crate) fn parse(&self, text: &str) -> Result<Module<'_>> {
        let (mut module, mut message) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the buffer is a copy. The older function frees it; the newer leaves that to us.
        self.attempt("parse IR", || unsafe {
            let (context, start) = (self.inner.raw(), text.as_ptr().cast());
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRangeCopy(start, text.len(), c"ir".as_ptr());
            let failed = if stubs::has("LLVMParseIRInContext2") {
                let failed =
                    ir_reader::LLVMParseIRInContext2(context, buffer, &mut module, &mut message);
                LLVMDisposeMemoryBuffer(buffer);
                failed
            } else {
                #[allow(deprecated)]
                ir_reader::LLVMParseIRInContext(context, buffer, &mut module, &mut message)
            };
            if failed == 0 {
                Ok(Module::new(self, module))
            } else {
                Err(take_message(message))
            }
        })
    }

    /// Reads a module's symbols, and leaves each function's body until a link needs it.
    pub(crate) fn read<'a>(&'a self, name: &str, bitcode: &'a [u8]) -> Result<LazyModule<'a>> {
        let name = c_string(name)?;
        let mut module = ptr::null_mut();
        // SAFETY: `bitcode` outlives the module, which owns the buffer if it was made.
        self.attempt("read bitcode", || unsafe {
            let start = bitcode.as_ptr().cast();
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRange(start, bitcode.len(), name.as_ptr(), 0);
            if LLVMGetBitcodeModuleInContext2(self.inner.raw(), buffer, &mut module) == 0 {
                return Ok(LazyModule::new(Module::new(self, module)));
            }
            LLVMDisposeMemoryBuffer(buffer);
            Err(String::new())
        })
    }

    /// Reads a module with all its code.
    pub(crate) fn read_whole(&self, bitcode: &[u8]) -> Result<Module<'_>> {
        let mut module = ptr::null_mut();
        // SAFETY: the buffer is ours to free, and the module keeps nothing of it.
        self.attempt("read bitcode", || unsafe {
            let start = bitcode.as_ptr().cast();
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRange(start, bitcode.len(), c"".as_ptr(), 0);
            let failed = LLVMParseBitcodeInContext2(self.inner.raw(), buffer, &mut module);
            LLVMDisposeMemoryBuffer(buffer);
            (failed == 0)
                .then(|| Module::new(self, module))
                .ok_or_else(String::new)
        })
    }

    /// The warnings since the last call.
    pub(crate) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.diagnostics.borrow_mut().warnings)
    }

    /// Runs a call into LLVM. It has failed if it says so, or if it left an error diagnostic.
    pub(super) fn attempt<T>(
        &self,
        action: &'static str,
        call: impl FnOnce() -> Result<T, String>,
    ) -> Result<T> {
        let result = crash::attempting(action, call);
        let mut errors = std::mem::take(&mut self.diagnostics.borrow_mut().errors);
        match result {
            Ok(value) if errors.is_empty() => return Ok(value),
            Ok(_) => {}
            Err(message) => errors.push(message),
        }
        Err(Error::llvm(action, errors.join("\n")))
    }
}

extern "C" fn collect(info: LLVMDiagnosticInfoRef, address: *mut c_void) {
    // SAFETY: `address` is the one that `Context::new` registered, and `info` is live.
    unsafe {
        let mut diagnostics = (*address.cast::<RefCell<Diagnostics>>()).borrow_mut();
        let list = match LLVMGetDiagInfoSeverity(info) {
            Severity::LLVMDSError => &mut diagnostics.errors,
            Severity::LLVMDSWarning => &mut diagnostics.warnings,
            Severity::LLVMDSRemark | Severity::LLVMDSNote => return,
        };
        list.push(
            take_message(LLVMGetDiagInfoDescription(info))
                .trim_end()
                .to_owned(),
        );
    }
}
