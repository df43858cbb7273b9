use object::{File, Object, ObjectSection, ObjectSymbol};

use super::{Assembler, Assemblies, Lto, Unit};
use crate::llvm::{Context, TargetSettings};

struct Placed {
    ir: String,
    program: Vec<u8>,
    objects: Vec<Vec<u8>>,
}

/// Gathers the modules for Armv6-M, and compiles the result after LLVM's link-time passes.
fn gather(modules: &[&str], has_fat_lto: bool) -> Placed {
    let machine = TargetSettings::for_tests("thumbv6m-none-eabi")
        .machine()
        .unwrap();
    let bitcode = |ir: &&str| Context::new().parse(ir).unwrap().bitcode();
    let bitcode: Vec<_> = modules.iter().map(bitcode).collect();
    let context = Context::new();
    let units = bitcode.iter().enumerate().map(|(index, bitcode)| Unit {
        name: format!("lib.rlib({index}.o)"),
        module: context.read("", bitcode).unwrap(),
        bitcode,
        is_standard: false,
    });
    let mut units: Vec<_> = units.collect();
    let assembler = Assembler {
        machine: &machine,
        empty_module: "",
        unwind_tables: false,
        is_library: false,
    };
    let assemblies = match has_fat_lto {
        true => Assemblies::of_program(&mut units, &assembler),
        false => Assemblies::of_each_unit(&mut units, &assembler, Lto::None).unwrap(),
    };
    let mut module = context.parse("").unwrap();
    units
        .into_iter()
        .for_each(|unit| module.link(unit.module).unwrap());
    let objects = assemblies.place(&mut module, &Default::default(), &machine);
    module.run_passes("lto<O2>", &machine).unwrap();
    Placed {
        ir: module.print(),
        program: module.emit_object(&machine).unwrap(),
        objects,
    }
}

/// Whether the object defines the symbol, and whether it is weak.
fn symbol(object: &[u8], name: &str) -> Option<(bool, bool)> {
    let file = File::parse(object).unwrap();
    let symbol = file.symbol_by_name(name)?;
    Some((!symbol.is_undefined(), symbol.is_weak()))
}

#[test]
fn directives_about_compiled_code_keep_their_effect() {
    let library = r#"module asm ".macro fallback name; .weak \5Cname; .thumb_set \5Cname, ignore; .endm"
        module asm "fallback on_edge"
        module asm ".weak trace"
        @llvm.compiler.used = appending global [1 x ptr] [ptr @ignore], section "llvm.metadata"
        define internal void @ignore() { ret void }
        declare void @trace()
        define void @run() { call void @trace()  ret void }"#;
    for has_fat_lto in [false, true] {
        let placed = gather(&[library], has_fat_lto);
        assert_eq!(symbol(&placed.program, "on_edge"), Some((true, true)));
        assert_eq!(symbol(&placed.program, "trace"), Some((false, true)));
        assert!(placed.ir.contains("declare extern_weak void @trace"));
    }

    // Another unit's definition wins at the link, as it could not in one object.
    let placed = gather(&[library, "define void @on_edge() { ret void }"], false);
    assert_eq!(symbol(&placed.program, "on_edge"), Some((true, false)));
    assert_eq!(symbol(&placed.objects[0], "on_edge"), Some((true, true)));
}

#[test]
fn only_a_unit_whose_names_would_clash_is_compiled_by_itself() {
    let unit = |function: &str, label: &str| {
        format!(
            "module asm \".thumb_func; {label}: bx lr\"
             declare void @{label}()
             define void @{function}() {{ call void @{label}()  ret void }}"
        )
    };
    let alone =
        "module asm \".globl start; start: step: bl third\"\ndefine void @fourth() { ret void }";
    let units = [
        &*unit("first", "step"),
        &unit("second", "step"),
        &unit("third", "other"),
        alone,
    ];
    let placed = gather(&units, false);
    let is_in_program = |name| symbol(&placed.program, name).is_some();
    assert_eq!(
        ["first", "second", "third", "fourth", "start"].map(is_in_program),
        [false, false, true, true, false]
    );
    assert_eq!(placed.objects.len(), 3);
}

#[test]
fn the_target_of_a_short_branch_lies_next() {
    let ir = r#"module asm ".section .text.entry,\22ax\22; b near"
        define void @far() { ret void }
        define void @near() { ret void }"#;
    let program = gather(&[ir], false).program;
    let file = File::parse(&*program).unwrap();
    let code = file
        .sections()
        .filter(|it| it.size() > 0)
        .map(|it| it.name().unwrap());
    let code = code.filter(|name| name.starts_with(".text."));
    assert!(code.eq([".text.entry", ".text.near", ".text.far"]));
}

#[test]
fn a_blocks_constants_and_labels_outlast_inlining() {
    let block = |function: &str, text: &str| {
        format!(
            "define void @{function}() {{ call void asm sideeffect \"{text}\", \"~{{r0}}\"()  ret void }}"
        )
    };
    let long = "store volatile i32 0, ptr %p\n".repeat(600);
    let caller = format!(
        "declare void @load()\ndeclare void @spin()\ndeclare void @twin()
         define void @main(ptr %p) {{
           call void @load()\ncall void @spin()\ncall void @spin()\ncall void @twin()\n{long}ret void
         }}"
    );
    let (load, spin) = ("ldr r0, =0x12345678", "again: bne again");
    let placed = gather(
        &[
            &block("load", load),
            &block("spin", spin),
            &block("twin", spin),
            &caller,
        ],
        false,
    );
    assert!(!placed.ir.contains("call void @load"), "{}", placed.ir);
    assert_eq!(symbol(&placed.program, "again"), Some((true, false)));
}

#[test]
fn without_fat_lto_a_reader_of_registers_keeps_its_frame_and_arguments() {
    let ir = r#"define internal void @reader(i32 %unused) { call void asm sideeffect "str r0, [sp]", ""()  ret void }
        define void @main() { call void @reader(i32 7)  ret void }"#;
    assert!(gather(&[ir], false).ir.contains("call void @reader(i32 7)"));
    assert!(!gather(&[ir], true).ir.contains("@reader"));
}

#[test]
fn a_relative_path_ties_assembly_to_its_folder() {
    assert!(super::reads_own_folder("font: .incbin \"data/font.bin\""));
    assert!(!super::reads_own_folder(
        ".include \"/tmp/out/table.s\" // .incbin \"a\""
    ));
}
