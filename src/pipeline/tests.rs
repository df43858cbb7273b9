//! Whole programs that stable Rust cannot express, as C's bitcode can.

use std::cell::RefCell;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::llvm::{Context, Llvm, TargetSettings};
use crate::{Event, LinkRequest, link};

const TARGET: &str = "x86_64-unknown-linux-gnu";

const HEADER: &str = "target triple = \"x86_64-unknown-linux-gnu\"\n";

fn output(program: &Path) -> String {
    let run = Command::new(program).output().unwrap();
    assert!(run.status.success(), "{run:?}");
    String::from_utf8(run.stdout).unwrap()
}

/// Links `ir` with everything legal shared. Returns what it prints, and the link's warnings.
fn link_and_run(ir: &str) -> (String, Vec<String>) {
    link_with(&[ir], &[], true)
}

/// With `share_everything`, a fallback is an error.
fn link_with(modules: &[&str], flags: &[&str], share_everything: bool) -> (String, Vec<String>) {
    let machine = TargetSettings::for_tests(TARGET).machine().unwrap();
    let context = Context::new();
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    let mut request = LinkRequest::new("cc", TARGET, "rustc", "", Llvm::for_tests());
    for (number, ir) in modules.iter().enumerate() {
        let mut module = context.parse(&format!("{HEADER}{ir}")).unwrap();
        module.run_passes("no-op-module", &machine).unwrap();
        let input = folder.path().join(format!("{number}.o"));
        fs::write(&input, module.bitcode()).unwrap();
        request.linker_args.push(input.display().to_string());
    }
    let rest = ["-o", program.to_str().unwrap()];
    (request.linker_args).extend(flags.iter().chain(&rest).map(|&flag| flag.to_owned()));
    request.rustc_args = vec!["-Copt-level=z".to_owned()];
    request.options.share_everything = share_everything;
    let warnings = RefCell::new(Vec::new());
    let listener = |event| {
        if let Event::Warning(text) = event {
            warnings.borrow_mut().push(text);
        }
    };
    link(&request, &listener).unwrap();
    (output(&program), warnings.into_inner())
}

#[test]
fn code_that_is_tied_to_its_frame_behaves_as_when_compiled_plainly() {
    let ir = include_str!("../../tests/programs/frames.ll");
    let machine = TargetSettings::for_tests(TARGET).machine().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let object = Context::new()
        .parse(ir)
        .unwrap()
        .emit_object(&machine)
        .unwrap();
    fs::write(folder.path().join("a.o"), object).unwrap();
    assert!(
        Command::new("cc")
            .arg("a.o")
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    let plain = output(&folder.path().join("a.out"));
    assert_eq!(plain, "1 2 7 8 31 52 5000003 5000004 100000 200000 ");
    assert_eq!(link_and_run(ir), (plain, Vec::new()));
}

#[test]
fn broken_debug_info_is_dropped_with_a_warning() {
    let (_, warnings) = link_and_run(
        r#"
        define i32 @main() !dbg !3 { ret i32 0 }
        !llvm.module.flags = !{!0}
        !llvm.dbg.cu = !{!1}
        !0 = !{i32 2, !"Debug Info Version", i32 3}
        !1 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2, emissionKind: FullDebug)
        !2 = !DIFile(filename: "a.rs", directory: "/")
        !3 = distinct !DISubprogram(name: "main", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition)
        "#,
    );
    assert!(
        warnings[0].contains("no debug info") && warnings[0].contains("compile unit"),
        "{warnings:?}"
    );
}

#[test]
fn assembly_that_measures_itself_loses_no_stage() {
    let ir = r#"
        define i32 @main() {
          call void asm sideeffect "4: nop\0A5:\0A.if 5b - 4b != 1\0A.err\0A.endif", ""()
          ret i32 0
        }
        "#;
    let (_, warnings) = link_with(&[ir], &[], false);
    assert_eq!(warnings, [""; 0]);
}

const PRINTS_ANSWER: &str = "declare i32 @answer()\ndeclare i32 @putchar(i32)
    define i32 @main() { %a = call i32 @answer()\ncall i32 @putchar(i32 %a)\nret i32 0 }";
const ANSWER: &str = "define i32 @answer() { ret i32 65 }";

#[test]
fn wrap_reaches_a_function_that_other_bitcode_defines() {
    let modules = [
        PRINTS_ANSWER,
        ANSWER,
        "declare i32 @__real_answer()
         define i32 @__wrap_answer() { %a = call i32 @__real_answer()\n%b = add i32 %a, 1\nret i32 %b }",
    ];
    let (printed, _) = link_with(&modules, &["-Wl,--wrap=answer", "-fuse-ld=bfd"], true);
    assert_eq!(printed, "B");
}

#[test]
fn a_script_for_gnu_ld_can_redirect_a_function_that_bitcode_defines() {
    let modules = [
        PRINTS_ANSWER,
        ANSWER,
        "@letter = global i32 66
         define i32 @patched() { %a = load volatile i32, ptr @letter\nret i32 %a }",
    ];
    let script = tempfile::NamedTempFile::new().unwrap();
    fs::write(&script, "answer = patched;").unwrap();
    let flags = [script.path().to_str().unwrap(), "-fuse-ld=bfd"];
    assert_eq!(
        link_with(&modules, &flags, true),
        ("B".to_owned(), Vec::new())
    );
}
