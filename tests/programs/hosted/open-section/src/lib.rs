//! Assembly that would spoil whatever was appended to it.

use support::{by_arch, by_format};

std::arch::global_asm!(
    by_format!(
        ".pushsection .text.weak_label, \"ax\"",
        ".pushsection .text$weak_label, \"xr\""
    ),
    ".balign 4",
    ".weak weak_label, weak_label_that_stays",
    by_format!(".type weak_label, @function", ""),
    by_format!(".type weak_label_that_stays, @function", ""),
    "weak_label:",
    "weak_label_that_stays:",
    by_arch!("mov eax, 1", "mov w0, 1"),
    "ret",
    ".popsection",
    ".data",
    ".balign 4",
    ".globl left_open",
    "left_open: .long 3",
    ".end",
);

unsafe extern "C" {
    safe fn weak_label() -> u32;
    safe fn weak_label_that_stays() -> u32;
    safe static left_open: u32;
}

#[inline]
pub fn values() -> [u32; 3] {
    [weak_label_that_stays(), weak_label(), left_open]
}
