//! LLVM's lists of the globals that must stay though nothing uses them.

use crate::error::Result;
use crate::llvm::Module;

/// Adds globals that are not local to `list`: `llvm.compiler.used`, or `llvm.used`, which binds the
/// linker too. `empty_module` states the target.
pub fn keep(
    module: &mut Module<'_>,
    list: &str,
    names: &[String],
    empty_module: &str,
) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let quoted = |name: &String| {
        let escaped: String = name.bytes().map(|byte| format!("\\{byte:02X}")).collect();
        format!("@\"{escaped}\"")
    };
    let symbols: Vec<String> = names.iter().map(quoted).collect();
    let mut ir = empty_module.to_owned();
    ir.extend(
        symbols
            .iter()
            .map(|it| format!("\n{it} = external global i8")),
    );
    ir += &format!(
        "\n@{list} = appending global [{} x ptr] [ptr {}], section \"llvm.metadata\"",
        symbols.len(),
        symbols.join(", ptr ")
    );
    module.link(module.context().parse(&ir)?)
}
