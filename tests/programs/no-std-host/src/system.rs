//! Output, memory and panics, from the C library.

use core::alloc::{GlobalAlloc, Layout};
use core::fmt;

#[link(name = "c")]
unsafe extern "C" {
    safe fn abort() -> !;
    safe fn putchar(byte: i32) -> i32;
    fn aligned_alloc(alignment: usize, size: usize) -> *mut u8;
    fn free(pointer: *mut u8);
}

// The prebuilt `alloc` can unwind, so it needs the unwinder and a personality, though nothing calls them.
#[link(name = "gcc_s")]
unsafe extern "C" {}

#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() {}

pub struct Output;

impl fmt::Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let is_written = text.bytes().all(|byte| putchar(byte.into()) >= 0);
        is_written.then_some(()).ok_or(fmt::Error)
    }
}

#[global_allocator]
static HEAP: Heap = Heap;

struct Heap;

unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { aligned_alloc(layout.align(), layout.pad_to_align().size()) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, _: Layout) {
        unsafe { free(pointer) }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}
