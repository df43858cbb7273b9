use super::{
    field_addresses, frame_pointers, funclets, landing_pads, literal_pools, panic_locations,
    save_restore,
};
use crate::llvm::{Context, Module, TargetSettings};

/// The module's text after `edit` and dead code elimination. `#0` asks for size.
fn after(target: &str, ir: &str, edit: impl Fn(&Module<'_>)) -> String {
    after_change(target, ir, |module| edit(module))
}

fn after_change(target: &str, ir: &str, edit: impl Fn(&mut Module<'_>)) -> String {
    let machine = TargetSettings::for_tests(target).machine().unwrap();
    let context = Context::new();
    let ir = format!("{ir}\ndeclare void @take(ptr)\nattributes #0 = {{ optsize uwtable }}");
    let mut module = context.parse(&ir).unwrap();
    module.run_passes("verify", &machine).unwrap();
    edit(&mut module);
    module.run_passes("function(adce)", &machine).unwrap();
    module.verify().unwrap();
    module.print()
}

const THUMB: &str = "thumbv7m-none-eabi";

#[test]
fn a_phi_goes_only_if_it_has_one_address() {
    let ir = |second: u32, step: u32| {
        format!(
            "define void @f(ptr %base, i1 %c) #0 {{
             entry:
               %near = getelementptr i8, ptr %base, i32 4
               %a = getelementptr i8, ptr %near, i32 4
               br i1 %c, label %loop, label %other
             other:
               %b = getelementptr i8, ptr %base, i32 {second}
               br label %loop
             loop:
               %p = phi ptr [%a, %entry], [%b, %other], [%next, %loop]
               call void @take(ptr %p)
               %next = getelementptr i8, ptr %p, i32 {step}
               br label %loop
             }}"
        )
    };
    let text = after(THUMB, &ir(8, 0), field_addresses::compute_at_uses);
    assert!(
        !text.contains("phi") && text.contains("ptr %base, i32 8\n  call"),
        "{text}"
    );
    for varying in [ir(12, 0), ir(8, 1)] {
        let text = after(THUMB, &varying, field_addresses::compute_at_uses);
        assert!(text.contains("@take(ptr %p)"), "{text}");
    }
}

#[test]
fn only_constants_that_are_handed_on_may_enter_a_pool() {
    let names = ["passed", "twice", "indexed", "in_ram", "in_data"];
    let constants = names.map(|name| format!("@{name} = private unnamed_addr constant i32 1\n"));
    let code = "
        @holder = global ptr @in_data
        define void @f(i32 %n) {
          call void @take(ptr @passed)
          call void @take(ptr @twice)
          call void @take(ptr @twice)
          %end = getelementptr i8, ptr @indexed, i32 %n
          call void @take(ptr %end)
          ret void
        }
        define void @g() section \".data\" { call void @take(ptr @in_ram)\nret void }";
    for lie_with_code in [true, false] {
        let text = after(THUMB, &(constants.concat() + code), |module| {
            literal_pools::restrict(module, lie_with_code)
        });
        let may_move = names.map(|name| text.contains(&format!("@{name} = private unnamed_addr")));
        assert_eq!(may_move, [lie_with_code, false, false, false, false]);
    }
}

#[test]
fn only_the_librarys_calls_are_assumed_not_to_unwind() {
    for (name, attributes, assumed) in [
        ("_ZN3std1f17h0123456789abcdefE", "", true),
        ("_ZN3own1f17h0123456789abcdefE", "nounwind", false),
        ("_ZN3cpp1fEv", "", false),
    ] {
        let ir = format!("define void @{name}(ptr %f) {attributes} {{ call void %f()\nret void }}");
        let text = after(THUMB, &ir, landing_pads::assume_none);
        assert_eq!(text.contains("call void %f() #"), assumed, "{name}");
    }
}

fn caller(name: &str, calls: usize, placement: &str) -> String {
    let calls = "call void @take(ptr %p)\n".repeat(calls);
    format!("define void @{name}(ptr %p) #0 {placement} {{ {calls} ret void }}\n")
}

#[test]
fn frame_pointers_go_to_functions_with_many_calls() {
    for (calls, expected) in [(1, false), (9, true)] {
        let text = after(
            "x86_64-unknown-linux-gnu",
            &caller("f", calls, ""),
            |module| frame_pointers::add_frame_pointers(module, &Default::default()),
        );
        assert_eq!(text.contains("frame-pointer"), expected);
    }
}

#[test]
fn assembly_keeps_every_register() {
    let ir = caller("f", 9, "").replace(
        "ret void",
        "call void asm sideeffect \"\", \"\"()\nret void",
    );
    let text = after("x86_64-unknown-linux-gnu", &ir, |module| {
        frame_pointers::add_frame_pointers(module, &Default::default())
    });
    assert!(!text.contains("frame-pointer"), "{text}");
}

#[test]
fn functions_in_ram_save_their_own_registers() {
    const TARGET: &str = "riscv32imac-unknown-none-elf";
    let flash: String = (0..30).map(|n| caller(&format!("f{n}"), 2, "")).collect();
    let ir = flash + &caller("ram", 2, "section \".data\"");
    let text = after(TARGET, &ir, |module| {
        assert!(save_restore::enable(
            module,
            &TargetSettings::for_tests(TARGET)
        ));
    });
    let (context, machine) = (
        Context::new(),
        TargetSettings::for_tests(TARGET).machine().unwrap(),
    );
    let assembly = context
        .parse(&text)
        .unwrap()
        .emit_assembly(&machine)
        .unwrap();
    let (flash, ram) = assembly.split_once("\nram:").unwrap();
    assert!(
        flash.contains("__riscv_save_1") && !ram.contains("__riscv"),
        "{assembly}"
    );
    for routines in save_restore::routines(false) {
        machine.assemble(&routines).unwrap();
    }
}

/// Twenty locations that reach `panic_fmt` through `@pass`, after one edit to the text.
fn packed_locations(old: &str, new: &str) -> String {
    let site = |n: usize| {
        format!(
            r#"@at{n} = private unnamed_addr constant <{{ ptr, [12 x i8] }}> <{{ ptr @file, [12 x i8] c"\04\00\00\00\{n:02X}\00\00\00\05\00\00\00" }}>
               define void @site{n}() {{ call void @pass(ptr align 4 dereferenceable(16) @at{n}) unreachable }}"#
        )
    };
    let ir = format!(
        r#"@file = private constant [4 x i8] c"a.rs"
           define internal void @_ZN4core9panicking9panic_fmt17h0123456789abcdefE(ptr align 4 dereferenceable(16) %at) noreturn nounwind {{
             tail call void @take(ptr %at)
             unreachable
           }}
           define internal void @pass(ptr align 4 dereferenceable(16) %on) {{
             call void @_ZN4core9panicking9panic_fmt17h0123456789abcdefE(ptr align 4 %on)
             unreachable
           }}
           {}"#,
        (1..=20).map(site).collect::<String>()
    );
    assert!(ir.contains(old));
    after_change(THUMB, &ir.replacen(old, new, 1), |module| {
        let layout = format!("target datalayout = \"{}\"", module.target().data_layout);
        panic_locations::pack(module, None, &layout, false).unwrap();
    })
}

#[test]
fn a_packed_location_carries_no_promise_of_a_pointer() {
    let text = packed_locations("", "");
    // Line 1, column 5, and the low bit.
    assert!(
        text.contains("@pass(ptr inttoptr (i32 267 to ptr))"),
        "{text}"
    );
    for promise in ["dereferenceable", "ptr align", "tail call"] {
        assert!(!text.contains(promise), "{text}");
    }
}

#[test]
fn a_location_stays_if_anything_else_may_read_it_or_it_may_outlive_the_frame() {
    for (old, new) in [
        ("%on) {", "%on) { call void @take(ptr %on)"),
        ("%on) {", "%on) { store ptr %on, ptr @file"),
        ("align 4 dereferenceable(16) %on", "byval([16 x i8]) %on"),
        ("internal void @pass", "weak void @pass"),
        ("noreturn nounwind", "noreturn"),
        ("noreturn nounwind", "nounwind"),
        ("align 4 dereferenceable(16) %at", "%at"),
    ] {
        let text = packed_locations(old, new);
        assert!(!text.contains("inttoptr"), "{new}\n{text}");
    }
    for (old, new) in [
        ("@file = ", "@table = constant ptr @at1 @file = "),
        ("@at1 = private unnamed_addr", "@at1 = private"),
    ] {
        let text = packed_locations(old, new);
        assert!(
            text.contains("inttoptr") && text.contains("@at1)"),
            "{text}"
        );
    }
}

#[test]
fn only_funclets_that_unwind_to_each_other_and_to_the_caller_are_merged() {
    let merged = |last: &str| {
        let ir = format!(
            "declare i32 @__CxxFrameHandler3(...)
             declare ptr @make()
             define void @f() #0 personality ptr @__CxxFrameHandler3 {{
               %a = invoke ptr @make() to label %one unwind label %outer
             one:
               %b = invoke ptr @make() to label %two unwind label %inner
             two:
               invoke void @take(ptr %b) to label %three unwind label %inner
             three:
               ret void
             inner:
               %held = phi ptr [%a, %one], [%b, %two]
               %i = cleanuppad within none []
               call void @take(ptr %held) [\"funclet\"(token %i)]
               call void @take(ptr %a) [\"funclet\"(token %i)]
               cleanupret from %i unwind label %outer
             outer:
               %o = cleanuppad within none []
               cleanupret from %o unwind {last}
             dispatch:
               %d = catchswitch within none [label %handler] unwind to caller
             handler:
               %h = catchpad within %d [ptr null, i32 64, ptr null]
               catchret from %h to label %three
             }}"
        );
        after_change("x86_64-pc-windows-msvc", &ir, |module| {
            module.merge_funclets(|it| {
                (it.is_definition()).then(|| funclets::choose(&it.funclet_blocks()))?
            });
        })
    };
    let text = merged("to caller");
    let counts = ["cleanuppad", "store i8", "store ptr"].map(|it| text.matches(it).count());
    // The third call finds the state that the second left.
    assert_eq!(counts, [1, 2, 3], "{text}");
    assert_eq!(merged("label %dispatch").matches("cleanuppad").count(), 2);
}
