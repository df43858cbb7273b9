//! Module-level assembly and naked functions.

use support::by_arch;

/// `open_section` has a weak label of this name.
#[unsafe(no_mangle)]
extern "C" fn weak_label() -> u32 {
    2
}

pub fn separate() -> String {
    format!(
        "{:?} {}",
        open_section::values(),
        support::assembly::call_private_function()
    )
}

pub use entangled::entangled;

/// One module, so that rustc puts all of it into one object.
mod entangled {
    use std::arch::{asm, global_asm};

    use support::{by_arch, by_format};

    global_asm!(
        ".macro load_nine register",
        "mov \\register, 9",
        ".endm",
        by_format!(
            ".pushsection .text.local_label, \"ax\"",
            ".pushsection .text$local_label, \"xr\""
        ),
        ".balign 4",
        "local_label:",
        by_arch!("mov eax, 8", "mov w0, 8"),
        "ret",
        ".popsection",
    );

    unsafe extern "C" {
        safe fn local_label() -> u32;
    }

    #[inline(never)]
    pub fn entangled() -> String {
        let nine: usize;
        unsafe { asm!("load_nine {}", out(reg) nine) };
        format!("{} {nine}", local_label())
    }
}

pub fn naked() -> String {
    #[unsafe(naked)]
    extern "C" fn forward<const N: u32>() -> u32 {
        std::arch::naked_asm!(by_arch!("jmp {}", "b {}"), sym constant::<N>)
    }
    extern "C" fn constant<const N: u32>() -> u32 {
        N
    }
    format!("{} {}", forward::<4>(), forward::<5>())
}
