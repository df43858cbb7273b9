use super::{floats, keep_linker_symbols_opaque, keep_statics, order};
use crate::llvm::{Context, Module, TargetSettings};
use crate::reference::{StockCalls, StockFunction};

/// The text of `@main` after `edit` and LLVM's link-time passes.
fn optimised(ir: &str, edit: impl Fn(&Module<'_>)) -> String {
    let machine = TargetSettings::for_tests("thumbv7em-none-eabihf")
        .machine()
        .unwrap();
    let context = Context::new();
    let mut module = context.parse(&ir.replace("; ", "\n")).unwrap();
    edit(&module);
    module.verify().unwrap();
    module.run_passes("lto<O2>", &machine).unwrap();
    let text = module.print();
    let main = &text[text.find("@main(").unwrap()..];
    main[..main.find("\n}").unwrap()].to_owned()
}

/// LLVM alone must lose `needed`, or the case shows nothing.
fn assert_keeps(ir: &str, needed: &str, edit: impl Fn(&Module<'_>)) {
    let (plain, kept) = (optimised(ir, |_| {}), optimised(ir, edit));
    assert!(!plain.contains(needed), "{plain}");
    assert!(kept.contains(needed), "{kept}");
}

#[test]
fn a_static_that_only_the_outside_reads_is_still_written() {
    let ir = "@reason = internal externally_initialized global i32 0
              define void @main() { store i32 7, ptr @reason; ret void }";
    assert_keeps(ir, "store i32 7", keep_statics);
}

#[test]
fn a_loop_between_linker_symbols_still_ends() {
    let ir = "@from = external global i32; @to = external global i32
              define internal i1 @is_done(ptr %a, ptr %b) { %same = icmp eq ptr %a, %b; ret i1 %same }
              define i1 @main() { %r = call i1 @is_done(ptr @from, ptr @to); ret i1 %r }";
    assert_keeps(ir, "@is_done(", keep_linker_symbols_opaque);
}

#[test]
fn a_polled_flag_is_read_on_each_turn() {
    for flag in ["@flag", "%p"] {
        let ir = format!(
            "@flag = global i8 0
             define internal i1 @is_set(ptr %p) {{ %v = load i8, ptr {flag}; %r = icmp ne i8 %v, 0; ret i1 %r }}
             define void @main(ptr %p) {{
               br label %wait
             wait:
               %r = call i1 @is_set(ptr %p); br i1 %r, label %done, label %wait
             done:
               ret void
             }}"
        );
        let is_read_in_loop = |text: String| {
            text.split_once(":  ")
                .is_some_and(|(_, rest)| rest.contains("load"))
        };
        assert!(!is_read_in_loop(optimised(&ir, |_| {})));
        assert!(is_read_in_loop(optimised(&ir, order::keep)));
    }
}

#[test]
fn a_buffer_is_filled_before_a_device_gets_it() {
    let ir = "define internal void @send(ptr %buffer) {
                store volatile ptr %buffer, ptr inttoptr (i32 1073741824 to ptr); ret void }
              define void @main() { %b = alloca i32; store i32 7, ptr %b; call void @send(ptr %b); ret void }";
    assert_keeps(ir, "store i32 7", order::keep);
}

#[test]
fn a_last_call_can_still_be_a_jump() {
    let ir = "declare void @next()
              define void @main(ptr %p) { store volatile i32 1, ptr %p; tail call void @next(); ret void }";
    let text = optimised(ir, order::keep);
    assert!(
        text.contains("seq_cst\n  tail call void @next()\n  ret"),
        "{text}"
    );
}

#[test]
fn floats_stay_out_of_code_that_may_run_before_the_fpu_is_on() {
    const LIBRARY: &str = "
        define internal void @on() { store volatile i32 15728640, ptr inttoptr (i32 -536810104 to ptr); ret void }
        define internal void @scale(ptr %p) { store volatile float 1.0, ptr %p; ret void }
        define internal void @count(ptr %p) { store volatile i32 1, ptr %p; ret void }";
    const OWN: &str = "store volatile float 2.0, ptr %p";
    let main = |body: &str| format!("define void @main(ptr %p) {{ {body}; ret void }}{LIBRARY}");
    let keep = |module: &Module<'_>| floats::keep_in_their_functions(module, &Default::default());
    assert_keeps(&main("call void @scale(ptr %p)"), "@scale", keep);
    let both = main(&format!("call void @on(); call void @scale(ptr %p); {OWN}"));
    assert_keeps(&both, "@scale", keep);
    assert_keeps(&both, "@on", keep);
    let harmless = main(&format!(
        "call void @scale(ptr %p); call void @count(ptr %p); {OWN}"
    ));
    assert!(!optimised(&harmless, keep).contains("call "));
}

#[test]
fn what_the_stock_build_inlined_beside_the_switch_is_still_inlined() {
    let ir = "define void @main(ptr %p) {
                store volatile i32 15728640, ptr inttoptr (i32 -536810104 to ptr); call void @inlined(ptr %p); ret void }
              define internal void @inlined(ptr %p) { call void @called(ptr %p); ret void }
              define internal void @called(ptr %p) { store volatile i32 1, ptr %p; ret void }";
    let stock = stock_with(&["main", "called"]);
    let text = optimised(ir, |module| floats::keep_in_their_functions(module, &stock));
    assert!(
        text.contains("@called(") && !text.contains("@inlined("),
        "{text}"
    );
}

#[test]
fn a_function_that_the_stock_build_folded_is_not_taken_for_inlined() {
    const SWITCH: &str = "store volatile i32 15728640, ptr inttoptr (i32 -536810104 to ptr)";
    const FLOAT: &str = "store volatile float 1.0, ptr %p";
    let stock = stock_with(&["main"]);
    for (own, folded) in [(SWITCH, FLOAT), (FLOAT, SWITCH)] {
        let ir = format!(
            "define void @main(ptr %p) {{ {own}; call void @folded(ptr %p); {own}; ret void }}
             define internal void @folded(ptr %p) {{ {folded}; ret void }}"
        );
        assert_keeps(&ir, "@folded(", |module| {
            floats::keep_in_their_functions(module, &stock)
        });
    }
}

fn stock_with(symbols: &[&str]) -> StockCalls {
    let mut stock = StockCalls::default();
    let function = StockFunction {
        frame: 0,
        is_recursive: false,
        callees: Default::default(),
    };
    stock.add(
        &Vec::from_iter(symbols.iter().map(|&it| it.into())),
        function,
    );
    stock
}
