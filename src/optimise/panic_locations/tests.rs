use super::{escape, hooks};
use crate::ir;
use crate::llvm::{Context, TargetSettings};

/// A formatter like `core`'s, which calls each element's function with that element's value.
const LIBRARY: &str = "
    @kept = internal global ptr null
    @methods = private unnamed_addr constant [2 x ptr] [ptr @keep, ptr @read]
    declare void @native(ptr)
    declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
    define internal void @keep(ptr %p) { store ptr %p, ptr @kept\nret void }
    define internal void @read(ptr %p) { %line = load i32, ptr %p\nstore i32 %line, ptr @kept\nret void }
    define weak void @replaceable(ptr %p) { ret void }
    define internal ptr @same(ptr %p) { ret ptr %p }
    define internal void @recur(ptr %p) { call void @recur(ptr %p)\ncall void @keep(ptr %p)\nret void }
    define internal void @format(ptr %arguments, i32 %n) {
      %bits = ptrtoint ptr %arguments to i32
      %is_length = trunc i32 %bits to i1
      br i1 %is_length, label %text, label %values
    text:
      store i32 %bits, ptr @kept
      ret void
    values:
      %element = getelementptr inbounds [8 x i8], ptr %arguments, i32 %n
      %value = load ptr, ptr %element
      %field = getelementptr i8, ptr %element, i32 4
      %function = load ptr, ptr %field
      call void %function(ptr %value)
      ret void
    }";

fn stays(handler: &str) -> bool {
    TargetSettings::for_tests("thumbv7m-none-eabi");
    let source = format!(
        "target triple = \"thumbv7m-none-eabi\"
         define void @reader(ptr %other, i32 %n, ptr %at) {{
           %a = alloca [16 x i8], align 4
           %b = alloca [16 x i8], align 4
           %a4 = getelementptr i8, ptr %a, i32 4
           %a8 = getelementptr i8, ptr %a, i32 8
           %a12 = getelementptr i8, ptr %a, i32 12
           {}
           unreachable
         }}{LIBRARY}",
        handler.replace("; ", "\n")
    );
    let text = Context::new().parse(&source).unwrap().print();
    escape::stays_in_frame(&ir::Module::parse(text).unwrap(), 0)
}

fn formatted(first: &str, second: &str) -> String {
    format!(
        "store ptr %at, ptr %a; store ptr {first}, ptr %a4; store ptr %other, ptr %a8; \
         store ptr {second}, ptr %a12; call void @format(ptr %a, i32 %n)"
    )
}

#[test]
fn a_handler_may_read_and_format_its_location() {
    for handler in [
        "call void @read(ptr %at); call void @keep(ptr %other)",
        "%file = load ptr, ptr %at; call void @native(ptr %file)",
        "store ptr %other, ptr %a; store ptr %at, ptr %a4; %p = load ptr, ptr %a; call void @keep(ptr %p)",
        "%slot = getelementptr i8, ptr @methods, i32 4; %f = load ptr, ptr %slot; call void %f(ptr %at)",
        "call void asm sideeffect \"\", \"r,~{memory}\"(ptr %at)",
        "call void @llvm.memcpy.p0.p0.i32(ptr @kept, ptr %at, i32 16, i1 false)",
        &formatted("@read", "@keep"),
        &formatted("@read", "%other"),
    ] {
        assert!(stays(handler), "{handler}");
    }
}

#[test]
fn any_way_to_keep_the_pointer_fails_the_proof() {
    for handler in [
        "store ptr %at, ptr @kept",
        "store ptr %at, ptr %other",
        "store volatile ptr %at, ptr inttoptr (i32 1024 to ptr)",
        "%old = atomicrmw xchg ptr @kept, ptr %at monotonic",
        "%line = getelementptr i8, ptr %at, i32 8; call void @keep(ptr %line)",
        "%bits = ptrtoint ptr %at to i32; %mixed = xor i32 %bits, 5; store i32 %mixed, ptr @kept",
        "%p = call ptr @same(ptr %at); call void @keep(ptr %p)",
        "call void @native(ptr %at)",
        "call void @replaceable(ptr %at)",
        "call void @recur(ptr %at)",
        "call void %other(ptr %at)",
        "%f = load ptr, ptr @methods; call void %f(ptr %at)",
        "call void asm sideeffect \"bkpt\", \"r\"(ptr %at)",
        "call void @keep(ptr %a); store ptr %at, ptr %a4",
        "store ptr %at, ptr %a4; store ptr %a, ptr %b; call void @native(ptr %b)",
        "store ptr %at, ptr %a4; %wide = load i64, ptr %a; store i64 %wide, ptr @kept",
        "store ptr %at, ptr %a4; call void @llvm.memcpy.p0.p0.i32(ptr %other, ptr %a, i32 8, i1 false)",
        "store ptr %at, ptr %a8; call void @llvm.memcpy.p0.p0.i32(ptr %b, ptr %a8, i32 4, i1 false); \
         %p = load ptr, ptr %b; call void @keep(ptr %p)",
        "store ptr %at, ptr %a4; %odd = getelementptr i8, ptr %a, i32 1; call void @format(ptr %odd, i32 0)",
        &formatted("@keep", "@read"),
        &formatted("%other", "@read"),
    ] {
        assert!(!stays(handler), "{handler}");
    }
}

#[test]
fn std_is_trusted_only_while_nothing_else_uses_its_hook() {
    const HOOK: &str = "@_ZN3std9panicking4HOOK17h0123456789abcdefE";
    let user = |name: &str| {
        format!(
            "define void @_ZN3std9panicking{}{name}17h0123456789abcdefE() {{
               store ptr null, ptr getelementptr (i8, ptr {HOOK}, i32 8)\nret void }}\n",
            name.len()
        )
    };
    let plain =
        format!("{HOOK} = internal global [24 x i8] zeroinitializer\n") + &user("panic_with_hook");
    TargetSettings::for_tests("x86_64-unknown-linux-gnu");
    for (ir, expected) in [
        (plain.clone(), true),
        (plain.clone() + &user("set_hook"), false),
        (plain.replace("internal", ""), false),
        (String::new(), false),
    ] {
        let context = Context::new();
        let module = context.parse(&ir).unwrap();
        assert_eq!(hooks::only_std_handles_panics(&module), expected, "{ir}");
    }
}
