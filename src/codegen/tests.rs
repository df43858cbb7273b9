//! What goes through assembly text must come out as LLVM's own object does.

use std::collections::BTreeSet;

use object::{File, Object, ObjectSection, ObjectSymbol};

use super::elf::Elf;
use super::round_trip::RoundTrip;
use crate::asm::{self, Facts, Goal, Isa, Job};
use crate::llvm::{Context, TargetSettings};
use crate::request::Budget;

const THUMB: &str = "thumbv7m-none-eabi";
const RISC_V: &str = "riscv32imac-unknown-none-elf";
const X86: &str = "x86_64-unknown-linux-gnu";

fn directly(ir: &str, settings: &TargetSettings) -> Vec<u8> {
    let machine = settings.machine().unwrap();
    Context::new()
        .parse(ir)
        .unwrap()
        .emit_object(&machine)
        .unwrap()
}

#[track_caller]
fn through_text(ir: &str, settings: &TargetSettings) -> Vec<u8> {
    let (context, isa) = (Context::new(), Isa::of(settings.target).unwrap());
    let mut module = context.parse(ir).unwrap();
    let facts = Facts::new(&module);
    let trip = RoundTrip::prepare(&mut module, isa, settings).unwrap();
    let text = module.emit_assembly(&settings.machine().unwrap()).unwrap();
    let mut text = trip.readable(text).unwrap();
    let job = Job {
        isa,
        facts: &facts,
        goal: Goal::Everything,
        shares: true,
        time: settings.target.costs().time,
        // The stage reads and measures all, and changes nothing.
        budget: Budget(0),
        exact_backtraces: true,
        is_library: true,
        source_map: &Default::default(),
        assemble: &|text| trip.assemble("", text),
    };
    text.code = asm::rewrite(&text.code, &job).unwrap().text;
    if isa == Isa::RiscV32 {
        text.code = asm::relax_calls(&text.code);
    }
    trip.object("", &text).unwrap()
}

fn names(object: &[u8]) -> BTreeSet<String> {
    let file = File::parse(object).unwrap();
    let symbols = file.symbols().map(|it| it.name().unwrap().to_owned());
    symbols
        .chain(file.sections().map(|it| it.name().unwrap().to_owned()))
        .collect()
}

fn section(object: &[u8], name: &str) -> Vec<u8> {
    let file = File::parse(object).unwrap();
    file.section_by_name(name)
        .expect(name)
        .data()
        .unwrap()
        .to_vec()
}

#[test]
fn any_name_comes_back() {
    let odd = [
        "7segment",
        "größe",
        "a\\22b\\5Cc",
        "in@out",
        "$cost",
        "r0",
        "a0",
        "two words",
    ];
    let define = |(number, name)| {
        format!(
            "@\"{name}.datum\" = global ptr @\"{name}\", section \".table.{name}\"
             define i32 @\"{name}\"() {{ ret i32 {number} }}
             define i32 @\"call.{name}\"() {{ %a = tail call i32 @\"{name}\"()\nret i32 %a }}\n"
        )
    };
    let ir: String = odd.into_iter().enumerate().map(define).collect();
    for settings in [THUMB, RISC_V, X86].map(TargetSettings::for_tests) {
        let (expected, found) = (
            names(&directly(&ir, &settings)),
            names(&through_text(&ir, &settings)),
        );
        assert!(expected.contains(".table.a\"b\\c"));
        assert_eq!(Vec::from_iter(expected.difference(&found)), [""; 0]);
    }
}

#[test]
fn any_processors_instructions_are_read() {
    let vectors = "define void @main(ptr noalias %p, i32 %n, <4 x i32> %k) optsize {
        entry:
          %none = icmp eq i32 %n, 0
          br i1 %none, label %done, label %turn
        turn:
          %i = phi i32 [ 0, %entry ], [ %next, %turn ]
          store volatile i32 1, ptr %p
          %next = add nuw i32 %i, 1
          %more = icmp ne i32 %next, %n
          br i1 %more, label %turn, label %done
        done:
          ret void
        }
        @table = global ptr @masked, section \".vectors\"
        define void @masked(ptr %p, <4 x i32> %k) {
          %mask = icmp sgt <4 x i32> %k, zeroinitializer
          call void @llvm.masked.store.v4i32.p0(<4 x i32> %k, ptr %p, i32 4, <4 x i1> %mask)
          ret void
        }";
    let own_features = |features: &str| {
        format!(
            "define i32 @main(i32 %a, i32 %b) \"target-features\"=\"{features}\" {{
               %low = and i32 %b, 255\n%sum = add i32 %a, %low
               %bits = call i32 @llvm.ctlz.i32(i32 %sum, i1 false)\nret i32 %bits
             }}"
        )
    };
    for (target, cpu, features, ir) in [
        (
            "thumbv8m.main-none-eabihf",
            "cortex-m55",
            "",
            vectors.to_owned(),
        ),
        (THUMB, "cortex-m3", "", own_features("+dsp")),
        (THUMB, "cortex-m3", "+dsp", own_features("+dsp")),
        (
            RISC_V,
            "generic-rv32",
            "+m,+c,+zba,+zbb,+zbs",
            own_features("+m,+c"),
        ),
        (RISC_V, "generic-rv32", "+m,+c,+d", own_features("+m,+zbb")),
    ] {
        let settings = TargetSettings {
            cpu: cpu.to_owned(),
            features: features.to_owned(),
            ..TargetSettings::for_tests(target)
        };
        let code = |object: Vec<u8>| section(&object, ".text.main");
        assert_eq!(
            code(through_text(&ir, &settings)),
            code(directly(&ir, &settings)),
            "{cpu} {features}"
        );
    }
}

#[test]
fn written_assembly_is_evaluated_as_in_an_object_and_sets_nothing_for_compiled_code() {
    for (target, narrowing, dialect) in [
        (THUMB, ".cpu cortex-m0", ""),
        (RISC_V, ".option norvc", ""),
        (X86, ".code32", "inteldialect"),
    ] {
        let ir = format!(
            r#"module asm ".macro pause count; .rept \5Ccount; nop; .endr; .endm"
            module asm "1: .byte 0; 2: .if 2b - 1b != 1; .err; .endif"
            module asm "{narrowing}"
            define i32 @main(i32 %a, i32 %b) {{
              call void asm sideeffect {dialect} "3: pause 2\0A4:\0A.if 4b - 3b > 8\0A.error \22long\22\0A.endif", ""()
              %c = udiv i32 %a, %b
              ret i32 %c
            }}"#
        );
        let settings = TargetSettings::for_tests(target);
        let code = |object: Vec<u8>| section(&object, ".text.main");
        assert_eq!(
            code(through_text(&ir, &settings)),
            code(directly(&ir, &settings)),
            "{target}"
        );
    }
}

#[test]
fn labels_that_only_relocations_need_have_no_name() {
    let ir = "declare i1 @more()
        define void @main() {
          br label %turn
        turn:
          %more = call i1 @more()
          br i1 %more, label %turn, label %done
        done:
          ret void
        }";
    let names = names(&through_text(ir, &TargetSettings::for_tests(RISC_V)));
    assert!(
        names
            .iter()
            .filter(|name| name.starts_with(".L"))
            .eq([".L0 "]),
        "{names:?}"
    );
}

#[test]
fn a_section_is_added_to_a_finished_file() {
    for settings in [THUMB, X86].map(TargetSettings::for_tests) {
        let old = directly("define void @main() { ret void }", &settings);
        let mut new = old.clone();
        Elf::of(&mut new).unwrap().add_section(".added", b"abc");
        assert_eq!(section(&new, ".added"), b"abc");
        assert_eq!(section(&new, ".text.main"), section(&old, ".text.main"));
        assert!(names(&new).difference(&names(&old)).eq([".added"]));
    }
}
