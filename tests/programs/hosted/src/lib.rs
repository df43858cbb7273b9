//! Code that link-time tools are known to break. Each case prints one line.
//!
//! Near-copies come from macros and are never inlined, so that they are there to be shared.

mod assembly;
mod frames;
mod near_copies;
mod symbols;
#[cfg(windows)]
mod windows;

type Case = (&'static str, fn() -> String);

const CASES: &[Case] = &[
    ("flags", near_copies::flags),
    ("constants", near_copies::constants),
    ("boundaries", near_copies::boundaries),
    ("target-features", near_copies::target_features),
    ("identity", near_copies::identity),
    ("long-jumps", frames::long_jumps),
    ("variadics", frames::variadics),
    ("unwinding", frames::unwinding),
    ("backtrace", frames::backtrace),
    ("thread-locals", frames::thread_locals),
    ("registration", symbols::registration),
    ("c-calls-rust", symbols::c_calls_rust),
    #[cfg(unix)]
    ("weak", symbols::weak),
    #[cfg(unix)]
    ("command-line", symbols::command_line),
    #[cfg(windows)]
    ("command-line", windows::command_line),
    #[cfg(windows)]
    ("thread-ends", windows::thread_ends),
    ("builtins", symbols::builtins),
    ("allocator", symbols::allocator),
    ("separate-assembly", assembly::separate),
    ("entangled-assembly", assembly::entangled),
    ("naked", assembly::naked),
];

/// Runs the case that the first argument names, or all of them. With `uncaught` it panics instead.
pub fn main() {
    let wanted = std::env::args().nth(1);
    if wanted.as_deref() == Some("uncaught") {
        frames::uncaught_panic();
    }
    std::panic::set_hook(Box::new(|_| {}));
    for (name, case) in CASES {
        if wanted.as_deref().is_none_or(|wanted| wanted == *name) {
            println!("{name}: {}", case());
        }
    }
}
