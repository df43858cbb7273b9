//! What a symbol's name says.

use crate::image::{Symbol, SymbolKind};

/// The name that the symbol has in every build: without a version, or the numbers that keep local
/// symbols apart.
pub(super) fn stem(symbol: &Symbol) -> &str {
    let mut name = symbol.name.split('@').next().unwrap_or_default();
    let is_added = |end: &str| end == "llvm" || end.bytes().all(|it| it.is_ascii_digit());
    while let Some((start, _)) = name.rsplit_once('.').filter(|(_, end)| is_added(end)) {
        name = start;
    }
    name
}

/// Whether the compiler or the linker made the name up, so that it may mean something else in
/// another build.
pub(super) fn is_made_up(symbol: &Symbol) -> bool {
    const STARTS: &[&str] = &[
        ".L",
        "anon.",
        "alloc_",
        "str.",
        "vtable.",
        "switch.table.",
        "GCC_except_table",
        "OUTLINED_FUNCTION_",
        "_MergedGlobals",
    ];
    let name = &symbol.name;
    let is_veneer =
        name.starts_with("__") && (name.contains("Thunk_") || name.ends_with("_veneer"));
    symbol.kind == SymbolKind::Section
        || name.is_empty()
        || is_veneer
        || STARTS.iter().any(|start| name.starts_with(start))
}

pub(super) fn is_rust(symbol: &Symbol) -> bool {
    rustc_demangle::try_demangle(&symbol.name).is_ok()
}

/// Whether it names only an address: a bound, or a static of no size.
pub(super) fn is_mark(symbol: &Symbol) -> bool {
    symbol.size == 0 && symbol.kind != SymbolKind::Function && !is_made_up(symbol)
}

/// Whether code generation may call it where the source does not, or the reverse.
pub(super) fn is_runtime(name: &str) -> bool {
    const LIBC: &str = "bcmp memchr memcmp memcpy memmove memset strchr strcmp strcpy stpcpy \
        strlen strncmp wcslen calloc fputc fputs fwrite putchar puts \
        _Unwind_Resume __stack_chk_fail __stack_chk_guard __tls_get_addr _GLOBAL_OFFSET_TABLE_";
    const LIBM: &str = "cbrt ceil copysign cos exp exp2 exp10 fabs floor fma fmax fmin fmod ldexp \
        log log2 log10 nearbyint pow rint round roundeven sin sincos sqrt tan trunc";
    const STARTS: &[&str] = &["__aeabi_", "__aarch64_", "__gnu_", "__riscv_", "__atomic_"];
    const MODES: &[&str] = &["si", "di", "ti", "hf", "sf", "df", "tf"];
    // As in `__udivdi3` and `__floatsisf`.
    let is_arithmetic = name.strip_prefix("__").is_some_and(|rest| {
        let rest = rest.trim_end_matches(['2', '3', '4']);
        !rest.contains('_') && MODES.iter().any(|mode| rest.ends_with(mode))
    });
    let is_mathematical = |it| matches!(name.strip_prefix(it), Some("" | "f" | "l"));
    is_arithmetic
        || LIBC.split(' ').any(|it| it == name)
        || LIBM.split(' ').any(is_mathematical)
        || STARTS.iter().any(|start| name.starts_with(start))
}

/// For a message.
pub(super) fn shown(name: &str) -> String {
    format!("`{:#}`", rustc_demangle::demangle(name))
}
