//! Has LLVM describe frames as it does with debug info, which an empty compile unit is enough for.
//! Block layout counts those directives as code, so debug info would otherwise change it.

use super::{Pass, Program, Switch};
use crate::error::Result;
use crate::llvm::Global;
use crate::target::Format;

pub const PASS: Pass = Pass {
    name: "describe-frames",
    applies: |link| link.target().format() == Format::Elf,
    switch: Switch::None,
    run: describe,
};

const UNIT: &str = r#"!llvm.dbg.cu = !{!1000}
    !1000 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !1001, emissionKind: LineTablesOnly, nameTableKind: None)
    !1001 = !DIFile(filename: "outline", directory: "")"#;

fn describe(Program { module, link, .. }: &mut Program<'_, '_>) -> Result<()> {
    // But for Arm, one function with an unwind table would have all frames described in flash.
    let has_table =
        |function: Global<'_>| function.is_definition() && function.has_attribute("uwtable");
    if !link.target().is_arm() && module.functions().any(has_table) {
        return Ok(());
    }
    let ir = format!("{}\n{UNIT}", link.profile.empty_module);
    module.link(module.context().parse(&ir)?)
}
