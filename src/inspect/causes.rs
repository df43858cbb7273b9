//! Why bytes are in a program, as far as a function's name tells.

use crate::names::{SPELLS_FILE, fails, is_mangled, plain_path, trait_path, without_suffixes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Cause {
    Panics,
    Formatting,
    Debug,
    Floats,
    WideDivision,
    MemoryRoutines,
    Async,
    DropGlue,
    Logging,
    Paths,
    Text,
    Rest,
}

/// The starts of the paths of the standard library's code for floats.
const FLOAT_MODULES: [&str; 12] = [
    "core::num::flt2dec",
    "core::num::dec2flt",
    "core::num::bignum",
    "core::num::diy_float",
    "core::num::imp::flt2dec",
    "core::num::imp::dec2flt",
    "core::num::imp::bignum",
    "core::num::imp::diy_float",
    "core::fmt::float",
    "core::f32",
    "core::f64",
    "compiler_builtins::float",
];
/// The starts of the names of the routines for floats, such as `__addsf3`.
const FLOAT_OPERATIONS: [&str; 17] = [
    "add", "sub", "mul", "div", "neg", "cmp", "eq", "ne", "lt", "le", "gt", "ge", "unord", "fix",
    "float", "extend", "trunc",
];
const FLOAT_CRATES: [&str; 5] = ["libm", "micromath", "ryu", "zmij", "half"];
const LOG_CRATES: [&str; 6] = [
    "defmt",
    "log",
    "tracing",
    "env_logger",
    "rtt_target",
    "esp_println",
];
const MEMORY_ROUTINES: [&str; 6] = ["memcpy", "memmove", "memset", "memclr", "memcmp", "bcmp"];

impl Cause {
    pub const ALL: [Self; 12] = [
        Self::Panics,
        Self::Formatting,
        Self::Debug,
        Self::Floats,
        Self::WideDivision,
        Self::MemoryRoutines,
        Self::Async,
        Self::DropGlue,
        Self::Logging,
        Self::Paths,
        Self::Text,
        Self::Rest,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Panics => "panics",
            Self::Formatting => "formatting",
            Self::Debug => "Debug",
            Self::Floats => "floats",
            Self::WideDivision => "wide division",
            Self::MemoryRoutines => "memory routines",
            Self::Async => "async state machines",
            Self::DropGlue => "drop glue",
            Self::Logging => "logging",
            Self::Paths => "paths",
            Self::Text => "other text",
            Self::Rest => "the rest",
        }
    }

    /// Whether what only such code uses has this cause too. An `async fn` may call the whole program.
    pub fn spreads(self) -> bool {
        !matches!(self, Self::Async | Self::Paths | Self::Text | Self::Rest)
    }

    /// `own_name` is the one in the debug info, which alone tells an `async` body from a closure.
    pub fn of_function(symbol: &str, own_name: &str) -> Self {
        if !is_mangled(symbol) {
            return Self::of_routine(without_suffixes(symbol));
        }
        let parts = plain_path(symbol);
        let (path, of_trait) = (parts.join("::"), trait_path(symbol).unwrap_or_default());
        let is_under = |start: &&str| {
            path.strip_prefix(start)
                .is_some_and(|it| it.is_empty() || it.starts_with("::"))
        };
        let is_of_family = |crate_name: &&str| {
            let rest = parts.first().and_then(|it| it.strip_prefix(crate_name));
            rest.is_some_and(|it| it.is_empty() || it.starts_with('_') && *crate_name != "log")
        };
        let is_about_float = || {
            let name = crate::names::demangled(symbol);
            ["<f32 as core::", "<f64 as core::"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        let last = parts.last().map_or("", |it| it);
        if is_under(&"core::ptr::drop_in_place") || of_trait == "core::ops::drop::Drop" {
            Self::DropGlue
        } else if FLOAT_MODULES.iter().chain(&FLOAT_CRATES).any(is_under)
            || is_under(&"compiler_builtins::math")
            || is_about_float()
        {
            Self::Floats
        } else if is_under(&"compiler_builtins") {
            Self::of_routine(if is_under(&"compiler_builtins::mem") {
                "memcpy"
            } else {
                last
            })
        } else if fails(symbol)
            || is_of_family(&"panic")
            || ["core::panic", "std::panicking", "std::backtrace_rs"]
                .iter()
                .any(is_under)
        {
            Self::Panics
        } else if LOG_CRATES.iter().any(is_of_family)
            || of_trait.starts_with("defmt::")
            || of_trait == "log::Log"
        {
            Self::Logging
        } else if of_trait == "core::fmt::Debug"
            || is_under(&"core::fmt::builders")
            || is_under(&"core::fmt") && last.starts_with("debug_")
        {
            Self::Debug
        } else if of_trait.starts_with("core::fmt::")
            || ["core::fmt", "alloc::fmt", "ufmt"].iter().any(is_under)
        {
            Self::Formatting
        } else if own_name.starts_with("{async_")
            || of_trait == "core::future::future::Future"
            || path == "embassy_executor::raw::TaskStorage::poll"
        {
            Self::Async
        } else {
            Self::Rest
        }
    }

    /// By the names that the ABIs and `compiler_builtins` give routines, and those of this tool's own.
    fn of_routine(name: &str) -> Self {
        let routine = name.trim_start_matches("__aeabi_").trim_start_matches('_');
        let stem = routine.trim_end_matches(|it: char| it.is_ascii_digit());
        let is_reserved = name.starts_with("__");
        let divides = stem.contains("div") || stem.contains("mod");
        let is_wide = ["di", "ti", "ldivmod"]
            .iter()
            .any(|end| stem.ends_with(end));
        let is_float = match name.strip_prefix("__aeabi_") {
            Some(rest) => {
                ["f", "d", "cf", "cd"].iter().any(|it| rest.starts_with(it))
                    || rest.ends_with("2f")
                    || rest.ends_with("2d")
            }
            None => {
                is_reserved
                    && FLOAT_OPERATIONS.iter().any(|it| stem.starts_with(it))
                    && ["sf", "df", "tf", "hf"].iter().any(|it| stem.contains(it))
            }
        };
        if MEMORY_ROUTINES.contains(&stem) {
            Self::MemoryRoutines
        } else if is_reserved && divides && is_wide
            || ["u64_div_rem", "u128_div_rem"].contains(&name)
        {
            Self::WideDivision
        } else if is_float {
            Self::Floats
        } else if fails(name) || [SPELLS_FILE, "__outline_unpack_location"].contains(&name) {
            Self::Panics
        } else if routine.starts_with("defmt_") {
            Self::Logging
        } else {
            Self::Rest
        }
    }
}

/// Whether `compiler_builtins` has a routine of this name, or this tool one in its place.
pub(super) fn is_builtin(symbol: &str) -> bool {
    let is_routine = [Cause::MemoryRoutines, Cause::WideDivision, Cause::Floats]
        .contains(&Cause::of_routine(symbol));
    let stem = symbol.trim_end_matches(|it: char| it.is_ascii_digit());
    is_routine
        || ["__aeabi_", "__riscv_", "__gnu_thumb1_"]
            .iter()
            .any(|it| symbol.starts_with(it))
        || symbol.starts_with("__")
            && stem != symbol
            && ["si", "di", "ti"].iter().any(|it| stem.ends_with(it))
}

#[cfg(test)]
mod tests {
    use super::Cause;

    fn legacy(parts: &[&str]) -> String {
        let escaped = parts.iter().map(|it| {
            it.replace('<', "$LT$")
                .replace('>', "$GT$")
                .replace(' ', "$u20$")
                .replace("::", "..")
        });
        let parts = escaped.map(|it| {
            if it.starts_with('$') {
                format!("_{it}")
            } else {
                it
            }
        });
        format!(
            "_ZN{}17h0123456789abcdefE",
            String::from_iter(parts.map(|it| format!("{}{it}", it.len())))
        )
    }

    #[test]
    fn a_functions_name_tells_its_cause() {
        for (parts, cause) in [
            (&["core", "option", "unwrap_failed"][..], Cause::Panics),
            (&["app", "motor_failed"], Cause::Rest),
            (&["<app::Mode as core::fmt::Debug>", "fmt"], Cause::Debug),
            (
                &[
                    "core",
                    "fmt",
                    "num",
                    "<impl core::fmt::Debug for u8>",
                    "fmt",
                ],
                Cause::Debug,
            ),
            (
                &["<app::Mode as core::fmt::Display>", "fmt"],
                Cause::Formatting,
            ),
            (&["<heapless::Vec<core::fmt::Error>>", "push"], Cause::Rest),
            (
                &["core", "fmt", "float", "float_to_decimal_common_exact"],
                Cause::Floats,
            ),
            (
                &[
                    "compiler_builtins",
                    "int",
                    "specialized_div_rem",
                    "u64_div_rem",
                ],
                Cause::WideDivision,
            ),
            (
                &[
                    "compiler_builtins",
                    "int",
                    "specialized_div_rem",
                    "u32_div_rem",
                ],
                Cause::Rest,
            ),
            (
                &["core", "ptr", "drop_in_place<app::Port>"],
                Cause::DropGlue,
            ),
            (&["defmt_rtt", "write"], Cause::Logging),
            (&["logic", "step"], Cause::Rest),
            (
                &["<app::Mode as defmt::traits::Format>", "format"],
                Cause::Logging,
            ),
        ] {
            assert_eq!(Cause::of_function(&legacy(parts), ""), cause, "{parts:?}");
        }
        assert_eq!(
            Cause::of_function(&legacy(&["app", "run"]), "{async_fn#0}"),
            Cause::Async
        );
        for (symbol, cause) in [
            ("__aeabi_memmove4", Cause::MemoryRoutines),
            ("__aeabi_uldivmod", Cause::WideDivision),
            ("__udivti3", Cause::WideDivision),
            ("__aeabi_uidivmod", Cause::Rest),
            ("__aeabi_ui2f", Cause::Floats),
            ("__divdf3", Cause::Floats),
            ("__pre_init", Cause::Rest),
            ("__udf", Cause::Rest),
            ("transfer", Cause::Rest),
        ] {
            assert_eq!(Cause::of_function(symbol, ""), cause, "{symbol}");
        }
    }
}
