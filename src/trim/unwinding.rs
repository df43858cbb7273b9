//! Removes what the standard library keeps for unwinding from a program that never unwinds.

use crate::error::Result;
use crate::gather::is_mangled;
use crate::llvm::Module;

/// Removes landing pads. The library is compiled to unwind, and LLVM cannot see that a call through
/// a pointer never does. Unwind tables stay, for backtraces.
///
/// Comes before any inlining. The program's own functions are already `nounwind`, and keep the pads
/// that stop a foreign exception. So no exception can reach the library.
pub(crate) fn assume_none(module: &Module<'_>) {
    for function in module.globals().filter(|global| global.is_function()) {
        if function.is_definition()
            && !function.has_attribute("nounwind")
            && is_mangled(&function.name())
        {
            function.add_attribute("nounwind");
            (function.calls().filter(|call| call.is_indirect_call()))
                .for_each(|call| call.add_call_attribute("nounwind"));
        }
    }
}

/// For bare RISC-V built without unwind tables. `core` asks for them all the same, and one such
/// function makes LLVM write every frame's debug info to `.eh_frame`, which is flashed. Without any
/// it goes to `.debug_frame`.
///
/// The tables stay if the program may read them: it has an unwinder, or a linker script gives their
/// place a symbol.
pub(crate) fn keep_tables_out_of_flash<'s>(
    module: &Module<'_>,
    scripts: impl Iterator<Item = &'s str>,
) {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "._".contains(c);
    let mut words = scripts.flat_map(|script| script.split(move |c| !is_in_name(c)));
    let is_read = words
        .any(|word| !word.starts_with('.') && word.to_lowercase().contains("eh_frame"))
        || module
            .globals()
            .any(|global| global.name().starts_with("_Unwind_"));
    if !is_read {
        let functions = module
            .functions()
            .filter(|function| function.has_attribute("nounwind"));
        functions.for_each(|function| function.remove_attribute("uwtable"));
    }
}

/// Has LLVM describe frames as it does with debug info, which an empty compile unit is enough for.
/// Block layout counts those directives as code, so debug info would otherwise change it.
pub(crate) fn describe_frames(module: &mut Module<'_>, empty_module: &str) -> Result<()> {
    const UNIT: &str = r#"!llvm.dbg.cu = !{!1000}
        !1000 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !1001, emissionKind: LineTablesOnly)
        !1001 = !DIFile(filename: "outline", directory: "")"#;
    module.link(module.context().parse(&format!("{empty_module}\n{UNIT}"))?)
}
