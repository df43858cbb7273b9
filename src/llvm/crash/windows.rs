//! Catches faults as structured exceptions, before Windows would offer to debug them.

use std::ptr;

use windows_sys::Win32::Foundation::{
    EXCEPTION_ACCESS_VIOLATION, EXCEPTION_ILLEGAL_INSTRUCTION, EXCEPTION_INT_DIVIDE_BY_ZERO,
    EXCEPTION_STACK_OVERFLOW, NTSTATUS,
};
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

const FAULTS: [(NTSTATUS, &str); 4] = [
    (EXCEPTION_ACCESS_VIOLATION, "access violation"),
    (EXCEPTION_ILLEGAL_INSTRUCTION, "illegal instruction"),
    (EXCEPTION_INT_DIVIDE_BY_ZERO, "division by zero"),
    (EXCEPTION_STACK_OVERFLOW, "stack overflow"),
];

pub(super) fn watch_for_faults() {
    // SAFETY: the handler has the type that Windows expects.
    unsafe { AddVectoredExceptionHandler(1, Some(on_exception)) };
}

unsafe extern "system" fn on_exception(pointers: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: Windows passes a live record.
    let code = unsafe { (*(*pointers).ExceptionRecord).ExceptionCode };
    if let Some((_, name)) = FAULTS.iter().find(|it| it.0 == code) {
        super::exit_if_in_llvm(name);
    }
    EXCEPTION_CONTINUE_SEARCH
}

/// Takes no lock and runs no destructor, not even a DLL's: other threads may still be inside LLVM.
pub(super) fn exit_with(message: &[&str]) -> ! {
    // SAFETY: each pointer is valid for its length, and the handles are the process's own.
    unsafe {
        for part in message {
            let (handle, mut written) = (GetStdHandle(STD_ERROR_HANDLE), 0);
            WriteFile(
                handle,
                part.as_ptr(),
                part.len() as u32,
                &mut written,
                ptr::null_mut(),
            );
        }
        TerminateProcess(GetCurrentProcess(), 1);
    }
    std::process::abort()
}
