//! A library for C, whose exports are near-copies of each other.

use std::cell::Cell;

#[unsafe(no_mangle)]
pub static PLUGIN_DATA: u32 = 7;

thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });

macro_rules! export {
    ($name:ident, $factor:literal) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(x: u32) -> u32 {
            CALLS.set(CALLS.get() + 1);
            (x * $factor).to_string().len() as u32 * 10 + CALLS.get()
        }
    };
}
export!(plugin_first, 10);
export!(plugin_second, 1000);

#[unsafe(no_mangle)]
pub extern "C" fn plugin_panic() {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            println!("unwound");
        }
    }
    let _guard = Guard;
    panic!("on purpose")
}

pub extern "C" fn not_exported() -> u32 {
    3
}

#[cfg(windows)]
std::arch::global_asm!(".globl versioned", "versioned: jmp {}", sym not_exported);

#[cfg(unix)]
std::arch::global_asm!(
    ".globl versioned",
    ".type versioned, @function",
    "versioned: jmp {}",
    ".symver versioned, plugin_third@@PLUGIN_1",
    sym not_exported,
);
