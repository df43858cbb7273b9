//! Inlining leaves no program larger or deeper than the stock build's.

use super::Stock;
use super::tests::{TARGETS, after, inlined};
use crate::llvm::{Machine, Module};
use crate::optimise::{held, link_time, llvm_pipelines};
use crate::reference::{StockCalls, StockFunction};

const THUMB: &str = TARGETS[0];

fn run_both_ways(module: &mut Module<'_>, machine: &Machine, names: held::Names, stock: Stock) {
    let (settings, cache) = (machine.settings(), Default::default());
    let names = link_time::worth_holding(module, names, stock, settings, &cache).unwrap();
    link_time::run_holding(module, machine, &names).unwrap();
}

fn linked(ir: &str) -> String {
    after(THUMB, ir, |module, machine| {
        let large = held::large(module);
        assert!(!large.is_empty());
        run_both_ways(module, machine, large, Stock::Inlines);
    })
}

fn stores(count: usize) -> String {
    "store volatile i32 1, ptr @port\n".repeat(count)
}

/// `@main` hands a configuration to `@init`, which hands it on to `@clocks`. Both are large.
fn configured(setting: &str, when_set: &str) -> String {
    format!(
        "@port = external global i32
         declare void @nothing_defines_this()
         define internal void @clocks(ptr noalias %config) #0 {{
           %setting = load i32, ptr %config
           {work} call void asm sideeffect \"nop\", \"\"()
           %is_set = icmp ne i32 %setting, 0
           br i1 %is_set, label %set, label %done
         set:
           {when_set}
           br label %done
         done:
           ret void
         }}
         define internal void @init(ptr noalias %config) #0 {{
           call void @clocks(ptr %config) {work} ret void
         }}
         define internal void @deep() #0 noinline {{
           %a = alloca [400 x i8] store volatile ptr %a, ptr @port ret void }}
         define void @main(i32 %unknown) #0 {{
           %config = alloca i32
           store i32 {setting}, ptr %config
           call void @init(ptr %config)
           call void @deep()
           store volatile i32 1, ptr @port
           ret void
         }}",
        work = stores(1000)
    )
}

#[test]
fn a_large_function_is_inlined_only_where_that_folds_something() {
    let folds = linked(&configured("0", &stores(200)));
    assert!(!folds.contains("@clocks"), "{folds}");
    let stays = linked(&configured("%unknown", &stores(200)));
    assert!(stays.contains("@clocks"), "{stays}");
}

#[test]
fn a_large_function_is_inlined_to_be_rid_of_an_undefined_symbol() {
    let ir = configured("0", "call void @nothing_defines_this()");
    assert!(!linked(&ir).contains("@nothing_defines_this"));
}

#[test]
fn a_large_function_is_inlined_where_its_slots_can_lie_over_its_callers() {
    let with_buffer = "%buffer = alloca [900 x i8]
        call void @llvm.lifetime.start.p0(ptr %buffer)
        call void @fill(ptr %buffer)
        call void @llvm.lifetime.end.p0(ptr %buffer)";
    let ir = format!(
        "@port = external global i32
         declare void @fill(ptr)
         define internal void @second() #0 {{ {with_buffer} {work} ret void }}
         define void @first() #0 {{ {with_buffer} call void @second() {work} ret void }}",
        work = stores(1000)
    );
    assert!(!linked(&ir).contains("@second"));
}

/// `@outer` calls `@buffered`, which has 160 bytes of slots, and then `next`.
fn buffered(next: &str, more: &str) -> String {
    format!(
        "declare void @fill(ptr)
         declare i1 @more()
         define internal void @buffered() #0 {{
           %a = alloca [160 x i8] call void @fill(ptr %a) ret void }}
         define internal void @deep() #0 noinline {{
           %a = alloca [400 x i8] call void @fill(ptr %a) ret void }}
         define internal void @deeper() #0 noinline {{
           %a = alloca [900 x i8] call void @fill(ptr %a) ret void }}
         define internal void @outer(ptr %pointer) #0 noinline {{
           call void @buffered()
           %more = call i1 @more()
           br i1 %more, label %again, label %done
         again:
           call void {next}
           call void @fill(ptr null)
           br label %done
         done:
           ret void
         }}
         define void @entry(ptr %pointer) #0 {{ call void @outer(ptr %pointer) {more} ret void }}"
    )
}

#[test]
fn slots_are_inlined_only_onto_a_chain_that_has_room() {
    for target in TARGETS {
        for (next, more, has_room) in [
            ("@fill(ptr null)", "", true),
            ("@deep()", "", false),
            ("@deep()", "call void @deeper()", true),
            ("@outer(ptr %pointer)", "call void @deeper()", false),
            ("%pointer()", "", false),
        ] {
            let text = inlined(target, &buffered(next, more));
            assert_eq!(
                !text.contains("@buffered"),
                has_room,
                "{target} {next} {more}"
            );
        }
    }
}

#[test]
fn simplifying_inlines_no_slots_and_leaves_code_for_speed_alone() {
    let fast = "define i32 @fast(i32 %x) { %y = add i32 %x, 0 ret i32 %y }";
    let text = after(
        THUMB,
        &(buffered("@deep()", "") + fast),
        |module, machine| llvm_pipelines::simplify(module, machine, false).unwrap(),
    );
    assert!(
        text.contains("@buffered") && text.contains(" i32 %x, 0"),
        "{text}"
    );
}

#[test]
fn without_lto_a_call_of_the_stock_build_goes_only_if_the_stack_has_room() {
    let mut stock = StockCalls::default();
    for (name, frame, callees) in [("outer", 8, &["buffered"][..]), ("buffered", 168, &[])] {
        let function = StockFunction {
            frame,
            is_recursive: false,
            callees: callees.iter().map(|&it| it.to_owned()).collect(),
        };
        stock.add(&[name.to_owned()], function);
    }
    for (next, has_room) in [("@fill(ptr null)", true), ("@deep()", false)] {
        let text = after(THUMB, &buffered(next, ""), |module, machine| {
            let names = held::called_in_stock(module, &stock, false);
            assert_eq!(Vec::from_iter(&names), ["buffered"]);
            run_both_ways(module, machine, names, Stock::Holds);
        });
        assert_eq!(!text.contains("@buffered"), has_room, "{text}");
    }
}
