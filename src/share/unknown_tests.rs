//! IR of a later LLVM: what is not known is not shared, and is passed on as it was written.

use crate::ir::{Kind, Module, text};
use crate::llvm::TargetSettings;
use crate::request::Options;

/// Two functions that are equal but for a constant, and that have `line` between known work.
fn twins(header: &str, line: &str, attributes: &str) -> String {
    let twin = |name: &str, factor: u32| {
        format!(
            "define {header} @{name}(i32 %x, ptr %p) #0 {{\n  \
               %a = mul i32 %x, {factor}\n  %b = xor i32 %a, %x\n  store i32 %b, ptr %p, align 4\n  \
               {line}\n  \
               %d = mul i32 %c, {factor}\n  store i32 %d, ptr %p, align 4\n  \
               call void @stop()\n  unreachable\n}}\n"
        )
    };
    format!(
        "target triple = \"x86_64-unknown-linux-gnu\"\n\n{}{}\
         declare void @stop()\ndeclare i32 @other(i32)\n\n\
         attributes #0 = {{ nounwind {attributes} }}\nattributes #1 = {{ novel }}\n\n!0 = !{{}}\n",
        twin("first", 3),
        twin("second", 5)
    )
}

fn shared(ir: String) -> String {
    let options = Options {
        share_everything: true,
        ..Options::default()
    };
    let target = TargetSettings::for_tests("x86_64-unknown-linux-gnu");
    super::run(ir, super::Job::new(&options, &target))
        .unwrap()
        .ir
}

const KNOWN: &str = "%c = sub i32 %b, 77";

#[test]
fn known_work_is_shared() {
    assert_eq!(shared(twins("void", KNOWN, "")).matches(" 77").count(), 1);
}

#[test]
fn an_instruction_with_anything_unknown_stays_in_both_functions() {
    for (line, mark) in [
        ("%c = novel i32 %b, 77", "novel i32"),
        ("%c = sub novel i32 %b, 77", "sub novel i32"),
        ("%c = sub i32 %b, novel(77)", "novel(77)"),
        ("%c = sub i32 %b, 77, novel", "77, novel"),
        ("%c = sub i32 %b, 77, !novel !0", "!novel"),
        ("%c = bitcast b32 77 to i32", "b32 77"),
        ("%c = call i32 @other(i32 novel 77)", "novel 77"),
        ("%c = call novel i32 @other(i32 77)", "call novel"),
        ("%c = call i32 @other(i32 77) #1", "(i32 77)"),
        ("%c = call i32 @other(i32 77) [ \"novel\"() ]", "\"novel\""),
        ("%c = call i32 @llvm.novel(i32 77)", "@llvm.novel"),
    ] {
        let ir = shared(twins("void", line, ""));
        let spaced_once = ir.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(spaced_once.matches(mark).count(), 2, "{line}\n{ir}");
    }
}

#[test]
fn a_function_with_anything_unknown_in_its_header_is_left_alone() {
    for ir in [
        twins("void", KNOWN, "novel"),
        twins("void", KNOWN, "novel(1)"),
        twins("void", KNOWN, "\"novel\"=\"1\""),
        twins("novelcc void", KNOWN, ""),
        twins("novel i32", KNOWN, ""),
        twins("b32", KNOWN, ""),
        twins("void", KNOWN, "").replace("(i32 %x", "(i32 novel %x"),
        twins("void", KNOWN, "").replace("#0 {", "#0 novel {"),
    ] {
        assert_eq!(shared(ir.clone()), ir);
    }
}

#[test]
fn the_spellings_of_llvm_23_are_known() {
    let module = Module::parse(
        "target triple = \"riscv32\"\nmodule asm(target_features: \"+c\")\n    \"nop\"\n    \"call named\"\n\n\
         define void @named(double %x, double %y) {\n  %a = fadd double %x, f0x3FB999999999999B\n  \
         %b = fadd double %a, +inf\n  call void @named(double +snan(0x1), double %b)\n  ret void\n}\n"
            .to_owned(),
    )
    .unwrap();
    assert!(module.named_outside.contains(&text("@named")));
    let kinds: Vec<_> = module.functions[0].live_insts().map(|i| i.kind).collect();
    assert_eq!(kinds, [Kind::Binary, Kind::Binary, Kind::Call, Kind::Ret]);
}

#[test]
fn a_vector_of_conditions_crosses_no_call_on_firmware() {
    const TARGET: &str = "thumbv8m.main-none-eabihf";
    let user = |name: &str, test: &str| {
        format!(
            "define void @{name}(<4 x i32> %x, <4 x i32> %y, ptr %p) {{
               %mask = {test}
               %a = select <4 x i1> %mask, <4 x i32> %x, <4 x i32> %y
               %b = mul <4 x i32> %a, %x
               %c = xor <4 x i32> %b, %y
               store <4 x i32> %c, ptr %p
               call void asm sideeffect \"\", \"\"()
               ret void
             }}\n"
        )
    };
    let ir = format!("target triple = \"{TARGET}\"\n")
        + &user("first", "icmp ult <4 x i32> %x, %y")
        + &user("second", "trunc <4 x i32> %x to <4 x i1>");
    let options = Options {
        share_everything: true,
        ..Options::default()
    };
    let target = TargetSettings::for_tests(TARGET);
    let ir = crate::llvm::Context::new().parse(&ir).unwrap().print();
    let shared = super::run(ir, super::Job::new(&options, &target))
        .unwrap()
        .ir;
    let headers: Vec<_> = shared
        .lines()
        .filter(|it| it.starts_with("define"))
        .collect();
    assert!(headers.len() > 2, "{shared}");
    assert!(headers.iter().all(|it| !it.contains("x i1>")), "{shared}");
}
