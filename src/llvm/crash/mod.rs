//! Names the cause when LLVM ends the process, which no caller can prevent or catch.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use inkwell::llvm_sys::error_handling::LLVMInstallFatalErrorHandler;

thread_local! {
    static ACTION: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// Runs a call into LLVM. `action` completes the sentence "LLVM failed to ...".
pub(super) fn attempting<T>(action: &'static str, call: impl FnOnce() -> T) -> T {
    let outer = ACTION.replace(Some(action));
    let result = call();
    ACTION.set(outer);
    result
}

pub(super) fn install_handlers() {
    // SAFETY: the handler has the type that LLVM expects, and never returns.
    unsafe { LLVMInstallFatalErrorHandler(Some(on_fatal_error)) };
    system::watch_for_faults();
}

extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a string that ends with a zero.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    let action = ACTION.get().unwrap_or("go on");
    system::exit_with(&[
        "error: LLVM failed to ",
        action,
        ": ",
        reason.trim_end(),
        "\n",
    ]);
}

/// Returns only if this thread is not inside LLVM.
fn exit_if_in_llvm(fault: &str) {
    if let Some(action) = ACTION.get() {
        system::exit_with(&[
            "error: LLVM crashed (",
            fault,
            ") as it tried to ",
            action,
            "\n",
        ]);
    }
}
