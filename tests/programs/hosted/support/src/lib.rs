//! A dependency with bundled C, and with items that nothing names.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::{RawWaker, RawWakerVTable, Waker};

#[cfg(target_arch = "x86_64")]
#[macro_export]
macro_rules! by_arch {
    ($x86:literal, $arm:literal) => {
        $x86
    };
}

#[cfg(target_arch = "aarch64")]
#[macro_export]
macro_rules! by_arch {
    ($x86:literal, $arm:literal) => {
        $arm
    };
}

#[cfg(unix)]
#[macro_export]
macro_rules! by_format {
    ($elf:literal, $coff:literal) => {
        $elf
    };
}

#[cfg(windows)]
#[macro_export]
macro_rules! by_format {
    ($elf:literal, $coff:literal) => {
        $coff
    };
}

pub mod assembly {
    // It has no section directive, and names a function that has a twin and no other user.
    std::arch::global_asm!(
        ".balign 4",
        ".globl jump_to_private_function",
        "jump_to_private_function:",
        by_arch!("jmp {}", "b {}"),
        sym private_function,
    );

    extern "C" fn private_function() -> u32 {
        4
    }

    #[inline(never)]
    extern "C" fn twin() -> u32 {
        4
    }

    pub fn call_private_function() -> u32 {
        unsafe extern "C" {
            safe fn jump_to_private_function() -> u32;
        }
        jump_to_private_function() * std::hint::black_box(twin as extern "C" fn() -> u32)()
    }
}

struct Entry(u32);
inventory::collect!(Entry);

#[linkme::distributed_slice]
static SLICE: [u32];

static CONSTRUCTED: AtomicU32 = AtomicU32::new(0);

macro_rules! uncalled_module {
    ($name:ident, $value:literal) => {
        mod $name {
            inventory::submit!(super::Entry($value));

            #[linkme::distributed_slice(super::SLICE)]
            static ELEMENT: u32 = $value;

            ctor::declarative::ctor! {
                #[ctor]
                unsafe fn construct() {
                    super::CONSTRUCTED.fetch_add($value, super::Relaxed);
                }
            }
        }
    };
}
uncalled_module!(first, 1);
uncalled_module!(second, 2);
uncalled_module!(third, 4);

/// What inventory, linkme and ctor collected. None of them promises an order.
pub fn registered() -> (Vec<u32>, Vec<u32>, u32) {
    let mut entries: Vec<_> = inventory::iter::<Entry>().map(|entry| entry.0).collect();
    let mut elements = SLICE.to_vec();
    entries.sort();
    elements.sort();
    (entries, elements, CONSTRUCTED.load(Relaxed))
}

pub static VTABLE: RawWakerVTable =
    RawWakerVTable::new(|data| RawWaker::new(data, &VTABLE), drop, drop, drop);

pub fn waker() -> Waker {
    unsafe { Waker::new(std::ptr::null(), &VTABLE) }
}

#[inline]
pub fn next_on_this_thread() -> u32 {
    thread_local!(static COUNT: Cell<u32> = Cell::new(std::hint::black_box(100)));
    COUNT.replace(COUNT.get() + 1)
}

#[inline(never)]
pub fn only_native_code_calls_this(x: u32) -> u32 {
    x + 1
}
