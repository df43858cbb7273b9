//! What the stage takes from the IR, and what it changes there.

use crate::asm::listing::facts::Traits;
use crate::ir::merge_compile_units;
use crate::llvm::{Context, TargetSettings};

const TWO_UNITS: &str = r#"
@x = global i32 0, !dbg !10
@y = global i32 0, !dbg !12
define void @f() #0 !dbg !5 {
  ret void, !dbg !8
}
define void @g() #0 !dbg !6 {
  ret void, !dbg !9
}
attributes #0 = { minsize optsize }
!llvm.dbg.cu = !{!0, !1}
!llvm.module.flags = !{!15}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2, emissionKind: FullDebug, globals: !{!10})
!1 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !4, emissionKind: FullDebug, globals: !{!12})
!2 = !DIFile(filename: "unit", directory: "/own")
!3 = !DIFile(filename: "src/f.rs", directory: "/own")
!4 = !DIFile(filename: "src/g.rs", directory: "/other")
!5 = distinct !DISubprogram(name: "f", file: !3, type: !7, spFlags: DISPFlagDefinition, unit: !0)
!6 = distinct !DISubprogram(name: "g", file: !4, type: !7, spFlags: DISPFlagDefinition, unit: !1)
!7 = !DISubroutineType(types: !{})
!8 = !DILocation(line: 1, scope: !5)
!9 = !DILocation(line: 2, scope: !6)
!10 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
!11 = distinct !DIGlobalVariable(name: "first", type: !14, isDefinition: true)
!12 = !DIGlobalVariableExpression(var: !13, expr: !DIExpression())
!13 = distinct !DIGlobalVariable(name: "second", type: !14, isDefinition: true)
!14 = !DIBasicType(name: "i32", size: 32, encoding: DW_ATE_signed)
!15 = !{i32 2, !"Debug Info Version", i32 3}
"#;

#[test]
fn compile_units_become_one_that_loses_nothing() {
    let machine = TargetSettings::for_tests("thumbv7m-none-eabi")
        .machine()
        .unwrap();
    let context = Context::new();
    let printed = context.parse(TWO_UNITS).unwrap().print();
    let ir = merge_compile_units(&printed);
    let module = context.parse(&ir).unwrap();
    module.verify().unwrap();
    let text = module.emit_assembly(&machine).unwrap();
    assert_eq!(text.matches("\n.Lcu_begin").count(), 1);
    for expected in [
        "\"first\"",
        "\"second\"",
        "1 \"src\" \"f.rs\"",
        "2 \"/other\" \"src/g.rs\"",
    ] {
        assert!(text.contains(expected), "{expected}\n{text}");
    }
}

#[test]
fn a_parameters_attributes_are_not_the_functions() {
    let facts = super::facts(
        "define fastcc { i32, i1 } @\"a (b)\"(ptr dereferenceable(4) align 4 %x) unnamed_addr #0 {\nunreachable\n}\n\
         declare void @c() #0\nattributes #0 = { cold }",
    );
    assert_eq!(
        facts.of("\"a (b)\""),
        Traits::ORDINARY | Traits::ANONYMOUS | Traits::COLD
    );
    assert_eq!(facts.of("c"), Traits::COLD);
}
