//! LLVM, bound at run time. The only `unsafe` code of the library is in this folder.
//!
//! A [`Context`] and its modules belong to one thread. To work in parallel, give each thread IR
//! text and a reference to the [`TargetSettings`]:
//!
//! ```text
//! let context = Context::new();
//! let mut module = context.parse(text)?;
//! module.verify()?;
//! let machine = settings.machine()?;
//! module.run_passes("globaldce", &machine)?;
//! let object = module.emit_object(&machine)?;
//! ```
//!
//! Unit tests start with `TargetSettings::for_tests(target)`, which also loads LLVM.

mod assembly;
mod builder;
mod calls;
mod constants;
mod context;
mod crash;
mod effects;
mod funclets;
mod global;
mod integers;
mod library;
mod module;
mod parameters;
mod pointers;
mod results;
mod search;
mod stubs;
mod target;
mod target_options;
#[cfg(test)]
mod tests;
mod tuning;
#[cfg(target_env = "msvc")]
mod uncalled;
mod value;
mod wasm_exceptions;

pub(crate) use assembly::AssemblyBlock;
pub(crate) use constants::Content;
pub(crate) use context::Context;
pub(crate) use funclets::{FuncletBlock, FuncletMerge};
pub(crate) use global::{Global, Linkage};
pub(crate) use integers::Masking;
pub use library::Llvm;
pub(crate) use library::set_arguments;
pub(crate) use module::{LazyModule, Module};
pub(crate) use parameters::Parameter;
pub(crate) use results::{Form, Piece};
pub(crate) use target::{CodeModel, Machine, OptLevel, RelocMode, TargetSettings};
pub(crate) use tuning::{Setting, Tuning};
pub(crate) use value::{Operation, Value};

use std::ffi::{CStr, CString, c_char};

use inkwell::llvm_sys::core::LLVMDisposeMessage;

use crate::error::{Error, Result};

/// Copies and frees a message that LLVM allocated.
///
/// # Safety
/// `message` is null, or is for `LLVMDisposeMessage` and is not used again.
unsafe fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise; LLVM ends its messages with a zero.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}

/// # Safety
/// `start` points at `length` bytes that last for `'a`, unless `length` is zero.
unsafe fn bytes<'a>(start: *const c_char, length: usize) -> &'a [u8] {
    if length == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(start.cast(), length) }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::input(text.escape_debug(), "it holds a zero byte"))
}
