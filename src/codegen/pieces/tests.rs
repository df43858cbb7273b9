use std::collections::BTreeMap;
use std::fmt::Write;

use object::{Object, ObjectSection};

use super::*;
use crate::llvm::Context;
use crate::synthetic;

/// Landing pads and `1:` take temporary labels. The macro crosses from the first piece to the last.
const ODDITIES: [&str; 2] = [
    r#"define void @early() { call void asm sideeffect ".macro twice\0Anop\0Anop\0A.endm\0A1: jmp 1b", ""() ret void }"#,
    r#"define void @late() { call void asm sideeffect "twice\0A1: jmp 1b\0A.ascii \22\5C\22 .Ltmp0\22", ""() ret void }"#,
];

/// The object of the whole, and then those of several numbers of pieces.
fn objects(ir: String, target: &TargetSettings) -> (Vec<u8>, [Vec<u8>; 3]) {
    let assemble = |text: Compiled<String>| target.machine()?.assemble(&text.output);
    let expected = assemble(whole(&ir, target).unwrap()).unwrap();
    let parsed = ir::Module::parse_headers(ir).unwrap();
    let joined = |count| {
        in_pieces(&parsed, target, count)
            .unwrap()
            .expect("they join")
    };
    (expected, [2, 3, 8].map(|it| assemble(joined(it)).unwrap()))
}

#[test]
fn any_number_of_pieces_gives_the_same_object() {
    let target = TargetSettings::for_tests("x86_64-unknown-linux-gnu");
    let context = Context::new();
    let machine = target.machine().unwrap();
    let mut module = context.parse(ODDITIES[0]).unwrap();
    for seed in 0..12 {
        module.link(synthetic::generate(&context, seed)).unwrap();
    }
    module.link(context.parse(ODDITIES[1]).unwrap()).unwrap();
    module.run_passes("no-op-module", &machine).unwrap();
    let ir = module.print();
    assert!(ir.matches(" landingpad ").count() > 4);
    let (expected, cut) = objects(ir, &target);
    assert!(cut.iter().all(|it| *it == expected));
}

/// Each function has a source file and a constant of its own, and shares a constant and statics.
fn firmware() -> String {
    let mut ir = String::from(
        "@common = private unnamed_addr constant [4 x i8] c\"both\", align 4
        declare void @show(ptr, ptr)
        !llvm.dbg.cu = !{!0, !1}
        !llvm.module.flags = !{!2}
        !0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !100, emissionKind: FullDebug)
        !1 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !101, emissionKind: FullDebug)
        !2 = !{i32 2, !\"Debug Info Version\", i32 3}
        !3 = !DISubroutineType(types: !{})\n",
    );
    for n in 0..8 {
        let (other, unit) = (n * 3 % 4, n % 2);
        _ = writeln!(
            ir,
            "@static{n} = internal global [2 x i32] zeroinitializer, align 4
            @own{n} = private unnamed_addr constant [4 x i8] c\"own{n}\", align 4
            define void @f{n}(i32 %x) minsize optsize nounwind !dbg !20{n} {{
              store volatile i32 %x, ptr getelementptr inbounds (i8, ptr @static{n}, i32 4)
              store volatile i32 %x, ptr @static{other}
              call void @show(ptr @own{n}, ptr @common), !dbg !DILocation(line: 7, scope: !20{n})
              ret void
            }}
            !10{n} = !DIFile(filename: \"f{n}.rs\", directory: \"/src\")
            !20{n} = distinct !DISubprogram(name: \"f{n}\", file: !10{n}, line: 5, type: !3, spFlags: DISPFlagDefinition, unit: !{unit})"
        );
    }
    ir
}

#[test]
fn pieces_of_firmware_merge_statics_and_place_constants_as_the_whole_does() {
    for name in [
        "thumbv6m-none-eabi",
        "thumbv7m-none-eabi",
        "riscv32imac-unknown-none-elf",
    ] {
        let (target, context) = (TargetSettings::for_tests(name), Context::new());
        let mut module = context.parse(&firmware()).unwrap();
        (module.run_passes("no-op-module", &target.machine().unwrap())).unwrap();
        let (expected, cut) = objects(module.print(), &target);
        let code_and_statics = |object: &[u8]| {
            let file = object::File::parse(object).unwrap();
            let named = |it: object::Section<'_, '_>| {
                (
                    it.name().unwrap().to_owned(),
                    (it.size(), it.data().unwrap().to_vec()),
                )
            };
            let mut all = BTreeMap::from_iter(file.sections().map(named));
            all.retain(|name, _| name.starts_with(".text.") || name.starts_with(".bss."));
            all
        };
        let expected = code_and_statics(&expected);
        assert!(
            expected.keys().any(|it| it.contains("MergedGlobals")),
            "{name}"
        );
        let has_constant = expected[".text.f7"].1.windows(4).any(|it| it == b"own7");
        assert!(has_constant || name.starts_with("riscv"), "{name}");
        for object in cut {
            assert_eq!(code_and_statics(&object), expected, "{name}");
        }
    }
}

#[test]
fn a_variable_is_as_aligned_as_any_piece_takes_it_to_be() {
    let (target, context) = (
        TargetSettings::for_tests("thumbv6m-none-eabi"),
        Context::new(),
    );
    let copier =
        "@bytes = private constant [40 x i8] c\"0123456789012345678901234567890123456789\", align 1
        define void @copy(ptr %to) nounwind {
          call void @llvm.memcpy.p0.p0.i32(ptr align 4 %to, ptr align 1 @bytes, i32 40, i1 false)
          ret void
        }";
    let ir = firmware() + copier;
    let mut module = context.parse(&ir).unwrap();
    (module.run_passes("no-op-module", &target.machine().unwrap())).unwrap();
    let (expected, cut) = objects(module.print(), &target);
    for object in cut.iter().chain([&expected]) {
        let file = object::File::parse(&**object).unwrap();
        assert_eq!(file.section_by_name(".rodata..Lbytes").unwrap().align(), 4);
    }
}

#[test]
fn debug_records_do_not_change_the_number_of_pieces() {
    let body = |line: &str| format!("define void @f() {{\n{}}}\n", line.repeat(25_000));
    assert_eq!(count(&body("  call void @f()\n"), Isa::X86), 2);
    assert_eq!(
        count(&body("    #dbg_value()\n  call void @f()\n"), Isa::X86),
        2
    );
}
