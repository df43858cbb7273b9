//! Tests of the binding, and the set-up that other modules' tests need.

use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use object::{Object, ObjectSection};

use super::{Context, Llvm, OptLevel, RelocMode, TargetSettings};

/// Loads the LLVM of the `rustc` in `PATH`, or the one that `scripts/test-toolchain` names.
fn load_for_tests() -> &'static Llvm {
    static LOADED: OnceLock<Llvm> = OnceLock::new();
    LOADED.get_or_init(|| {
        let rustc = |argument| {
            String::from_utf8(Command::new("rustc").arg(argument).output().unwrap().stdout).unwrap()
        };
        let (sysroot, version) = (rustc("--print=sysroot"), rustc("-vV"));
        let (_, version) = version.split_once("LLVM version: ").unwrap();
        let named = std::env::var_os("CARGO_OUTLINE_LLVM");
        let named = named.as_deref().map(Path::new);
        let llvm = Llvm::locate(Path::new(sysroot.trim()), version, named).unwrap();
        llvm.load().unwrap();
        llvm
    })
}

impl TargetSettings {
    /// Loads LLVM, and gives the settings of opt-level z for one of rustc's targets.
    pub(crate) fn for_tests(target: &str) -> Self {
        load_for_tests();
        let (triple, cpu, features, abi) = match target {
            "x86_64-unknown-linux-gnu" | "x86_64-pc-windows-msvc" => (target, "x86-64", "", ""),
            "aarch64-unknown-linux-gnu" => (target, "generic", "+v8a,+outline-atomics", ""),
            "thumbv6m-none-eabi" => (
                "thumbv6m-unknown-none-eabi",
                "generic",
                "+strict-align,+atomics-32",
                "",
            ),
            "thumbv7m-none-eabi" => ("thumbv7m-unknown-none-eabi", "generic", "", ""),
            "thumbv7em-none-eabihf" => {
                ("thumbv7em-unknown-none-eabihf", "generic", "+vfp4d16sp", "")
            }
            "riscv32imac-unknown-none-elf" => ("riscv32", "generic-rv32", "+m,+a,+c", "ilp32"),
            _ => (target, "", "", ""),
        };
        let hosted = target.contains("linux") || target.contains("windows");
        Self {
            cpu: cpu.to_owned(),
            features: features.to_owned(),
            abi: abi.to_owned(),
            relocation: if hosted {
                RelocMode::PIC
            } else {
                RelocMode::Static
            },
            ..Self::new(crate::target::Target::of(triple).unwrap(), OptLevel::Oz)
        }
    }
}

impl Llvm {
    pub(crate) fn for_tests() -> Self {
        load_for_tests().clone()
    }
}

const ELF_TARGETS: [&str; 6] = [
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "thumbv6m-none-eabi",
    "thumbv7m-none-eabi",
    "thumbv7em-none-eabihf",
    "riscv32imac-unknown-none-elf",
];

const PROGRAM: &str = r#"
@counter = global i32 1
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @count, ptr null }]
define void @count() uwtable !dbg !4 {
  store volatile i32 2, ptr @counter, !dbg !6
  ret void, !dbg !6
}
define void @never() {
  unreachable
}
!llvm.module.flags = !{!0, !1}
!llvm.dbg.cu = !{!2}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = !{i32 7, !"Dwarf Version", i32 4}
!2 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !3, emissionKind: FullDebug)
!3 = !DIFile(filename: "a.rs", directory: "/")
!4 = distinct !DISubprogram(name: "count", file: !3, line: 1, type: !5, spFlags: DISPFlagDefinition, unit: !2)
!5 = !DISubroutineType(types: !{})
!6 = !DILocation(line: 2, scope: !4)
"#;

fn sections(object: &[u8]) -> Vec<(String, Vec<u8>)> {
    let file = object::File::parse(object).unwrap();
    let tables = |name: &str| name.starts_with(".rel") || name.ends_with("tab");
    let sections = file.sections().map(|section| {
        (
            section.name().unwrap().to_owned(),
            section.data().unwrap().to_vec(),
        )
    });
    let mut sections: Vec<_> = sections
        .filter(|(name, data)| !tables(name) && !data.is_empty())
        .collect();
    sections.sort();
    sections
}

#[test]
fn objects_have_rustcs_sections_and_traps() {
    for target in ELF_TARGETS {
        let settings = TargetSettings {
            stack_sizes: true,
            ..TargetSettings::for_tests(target)
        };
        let object = Context::new()
            .parse(PROGRAM)
            .unwrap()
            .emit_object(&settings.machine().unwrap())
            .unwrap();
        let names: Vec<_> = sections(&object)
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        for wanted in [
            ".text.count",
            ".text.never",
            "data.counter",
            ".init_array",
            ".stack_sizes",
            ".debug_aranges",
        ] {
            assert!(
                names.iter().any(|name| name.ends_with(wanted)),
                "{target} lacks {wanted}: {names:?}"
            );
        }
    }
}

#[test]
fn assembled_text_equals_the_direct_object() {
    for target in ELF_TARGETS {
        let machine = TargetSettings::for_tests(target).machine().unwrap();
        let direct = Context::new()
            .parse(PROGRAM)
            .unwrap()
            .emit_object(&machine)
            .unwrap();
        let text = Context::new()
            .parse(PROGRAM)
            .unwrap()
            .emit_assembly(&machine)
            .unwrap();
        let assembled = machine.assemble(&text).unwrap();
        // The two ways encode the same lines differently.
        let comparable = |object| {
            let mut sections = sections(object);
            sections
                .iter_mut()
                .find(|(name, _)| name == ".debug_line")
                .unwrap()
                .1
                .clear();
            (object::File::parse(object).unwrap().flags(), sections)
        };
        assert_eq!(comparable(&direct), comparable(&assembled), "{target}");
    }
}

#[test]
fn code_is_generated_for_windows() {
    let machine = TargetSettings::for_tests("x86_64-pc-windows-msvc")
        .machine()
        .unwrap();
    let object = Context::new()
        .parse(PROGRAM)
        .unwrap()
        .emit_object(&machine)
        .unwrap();
    assert_eq!(
        object::File::parse(&*object).unwrap().format(),
        object::BinaryFormat::Coff
    );
}

#[test]
fn text_survives_printing_and_passes() {
    let machine = TargetSettings::for_tests(ELF_TARGETS[0]).machine().unwrap();
    let context = Context::new();
    let mut module = context
        .parse(&PROGRAM.replace("void @never", "internal void @never"))
        .unwrap();
    module.run_passes("globaldce", &machine).unwrap();
    let text = module.print();
    assert!(text.contains("@count()") && !text.contains("@never"));
    Context::new().parse(&text).unwrap().verify().unwrap();
}

#[test]
fn faults_become_messages() {
    let machine = TargetSettings::for_tests(ELF_TARGETS[0]).machine().unwrap();
    let context = Context::new();
    let check = |error: Option<crate::Error>, wanted: &str| {
        let message = error.unwrap().to_string();
        assert!(message.contains(wanted), "{message}");
    };
    check(context.parse("define nonsense").err(), "expected type");
    let broken = "define i32 @f() {\n %a = add i32 %a, 1\n ret i32 %a\n}";
    check(context.parse(broken).unwrap().verify().err(), "own value");
    let broken_debug_info = PROGRAM.replace("line: 2, scope: !4", "line: 2, scope: !3");
    check(
        context.parse(&broken_debug_info).unwrap().verify().err(),
        "scope",
    );
    check(
        context
            .parse("")
            .unwrap()
            .run_passes("no-such-pass", &machine)
            .err(),
        "no-such-pass",
    );
    check(
        machine.assemble("no_such_instruction").err(),
        "no_such_instruction",
    );
    let unnameable = TargetSettings {
        cpu: "a\0b".to_owned(),
        ..machine.settings().clone()
    };
    check(unnameable.machine().err(), "zero byte");
}

#[test]
fn a_crash_ends_the_process_with_its_cause() {
    const CHILD: &str = "OUTLINE_TEST_CRASH";
    if std::env::var_os(CHILD).is_some() {
        let machine = TargetSettings::for_tests(ELF_TARGETS[0]).machine().unwrap();
        Context::new()
            .parse(PROGRAM)
            .unwrap()
            .run_passes("trigger-crash-module", &machine)
            .unwrap();
    }
    let child = Command::new(std::env::current_exe().unwrap())
        .args([
            "--exact",
            "llvm::tests::a_crash_ends_the_process_with_its_cause",
        ])
        .env(CHILD, "1")
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&child.stderr);
    assert!(
        message.contains("LLVM crashed (") && message.contains("as it tried to optimise"),
        "{message}"
    );
    assert_eq!(child.status.code(), Some(1));
}
