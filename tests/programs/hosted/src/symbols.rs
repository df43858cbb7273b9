//! Symbols that only something outside the bitcode needs.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
#[cfg(unix)]
use std::ffi::{c_char, c_void};
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

unsafe extern "C" {
    safe fn c_calls_back(x: c_int) -> c_int;
}

#[cfg(unix)]
unsafe extern "C" {
    safe fn c_asks_weak_functions() -> c_int;
    safe fn c_wrapped() -> c_int;
    safe fn __real_c_wrapped() -> c_int;
    safe fn other_name() -> c_int;
    fn dlsym(handle: *mut c_void, name: *const c_char) -> Option<extern "C" fn() -> c_int>;
}

pub fn registration() -> String {
    format!("{:?}", support::registered())
}

#[unsafe(no_mangle)]
static RUST_VALUE: c_int = 100;

#[unsafe(no_mangle)]
extern "C" fn rust_callback(x: c_int) -> c_int {
    x * 3
}

pub fn c_calls_rust() -> String {
    c_calls_back(7).to_string()
}

#[unsafe(no_mangle)]
extern "C" fn weak_and_replaced() -> c_int {
    20
}

#[cfg(unix)]
pub fn weak() -> String {
    c_asks_weak_functions().to_string()
}

#[unsafe(no_mangle)]
extern "C" fn found_by_name() -> c_int {
    1
}

#[unsafe(no_mangle)]
extern "C" fn named_on_the_command_line() -> c_int {
    2
}

#[cfg(unix)]
#[unsafe(no_mangle)]
extern "C" fn __wrap_c_wrapped() -> c_int {
    __real_c_wrapped() + 30
}

/// See build.rs.
#[cfg(unix)]
pub fn command_line() -> String {
    let found = unsafe { dlsym(std::ptr::null_mut(), c"found_by_name".as_ptr()) };
    format!(
        "{:?} {} {}",
        found.map(|function| function()),
        other_name(),
        c_wrapped()
    )
}

/// Only code generation makes calls to this.
#[unsafe(no_mangle)]
extern "C" fn __powidf2(base: f64, exponent: c_int) -> f64 {
    base + f64::from(exponent)
}

pub fn builtins() -> String {
    format!(
        "{} {}",
        black_box(2f64).powi(black_box(5)),
        no_builtins::describe(black_box(3))
    )
}

struct Counting(AtomicUsize);

#[global_allocator]
static ALLOCATOR: Counting = Counting(AtomicUsize::new(0));

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

pub fn allocator() -> String {
    let before = ALLOCATOR.0.load(Relaxed);
    black_box(Vec::<u8>::with_capacity(123));
    black_box(no_builtins::allocate(black_box(1000)));
    (ALLOCATOR.0.load(Relaxed) - before).to_string()
}
