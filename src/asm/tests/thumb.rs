//! Thumb.

use super::{Goal, Isa, Sample};

const REPEAT: &str = "eors r0, r1; muls r0, r2, r0; rev r0, r0; ands r0, r3";

fn framed(isa: Isa, middle: &str) -> Sample {
    Sample::pair(
        isa,
        &format!("push {{r4, lr}}; {middle}; adds r0, #?; pop {{r4, pc}}"),
    )
}

/// A repeat, arguments with a literal, and an epilogue.
pub(super) fn of_every_kind(isa: Isa) -> Sample {
    let body = format!(
        "push {{r4, lr}}; sub sp, #8; {REPEAT}; rsbs r?, r0, #0; ldr r2, .LCPI?_0; movs r3, #?; bl callee; \
         adds r0, #?; add sp, #8; pop {{r4, pc}}; .p2align 2; .LCPI?_0:; .long 305419896"
    );
    Sample::pair(isa, &body).function("callee", "bx lr")
}

#[test]
fn repeats_literals_arguments_and_epilogues_are_shared() {
    for (isa, jump) in [(Isa::Thumb1, "bl"), (Isa::Thumb2, "b.w")] {
        let sample = of_every_kind(isa);
        sample.keeps(&format!(
            "bl code; rsbs r2, r0, #0; movs r3, #2; bl code; adds r0, #2; {jump} tail"
        ));
        assert_eq!(sample.outcome().text.matches("305419896").count(), 1);
    }
}

#[test]
fn nothing_is_called_while_the_return_address_is_only_in_its_register() {
    for end in ["bx lr", "udf #0"] {
        Sample::pair(Isa::Thumb1, &format!("{REPEAT}; adds r0, #?; {end}")).keeps(REPEAT);
    }
}

#[test]
fn nothing_is_called_while_lr_or_r12_holds_a_value() {
    for register in ["lr", "r12"] {
        let middle = format!(
            "mov.w {register}, #?; {REPEAT}; cbz r0, .LBB?_1; add.w r0, {register}, #?; .LBB?_1:"
        );
        framed(Isa::Thumb2, &middle).keeps(REPEAT);
    }
}

#[test]
fn a_conditional_block_moves_whole_or_not_at_all() {
    let block = |last| format!("cmp r0, r1; itt eq; addeq r0, r2; moveq r1, #{last}");
    framed(Isa::Thumb2, &block("?")).keeps("itt eq; addeq r0, r2; moveq r1, #2");
    framed(Isa::Thumb2, &block("7")).keeps("lr}; bl code; adds");
}

#[test]
fn nothing_comes_between_an_exclusive_load_and_its_store() {
    let exclusive = format!("ldrex r0, [r4]; {REPEAT}; strex r1, r0, [r4]");
    framed(Isa::Thumb2, &exclusive).keeps(&exclusive);
}

#[test]
fn floating_point_code_is_shared() {
    let middle = "vmul.f32 s0, s0, s1; vadd.f32 s0, s0, s2; vstr s0, [r0]";
    framed(Isa::Thumb2, middle).keeps("lr}; bl code; adds");
}

#[test]
fn a_compare_and_branch_never_comes_to_point_backwards() {
    let body = format!("push {{r4, lr}}; adds r0, #?; cbz r0, .LBB?_1; {REPEAT}; .LBB?_1:; udf #0");
    Sample::pair(Isa::Thumb2, &body).keeps("cbz r0, .LBB2_1; bl code; udf");
}

#[test]
fn a_site_that_would_put_a_target_out_of_reach_stays() {
    // Sharing everything replaces the two bytes of `rev` by four.
    let body = |padding| {
        format!(
            "cbz r0, .LBB?_1; rev r0, r0; {} .LBB?_1:",
            ".short 0;".repeat(padding)
        )
    };
    framed(Isa::Thumb2, &body(62)).keeps(".LBB2_1; bl code");
    framed(Isa::Thumb2, &body(63)).keeps(".LBB2_1; rev r0, r0");
}

#[test]
fn thumb1_leaves_for_another_object_only_through_a_register_that_is_free() {
    let calling = |callee| framed(Isa::Thumb1, &format!("{REPEAT}; bl {callee}"));
    calling("__aeabi_memcpy").keeps("lr}; bl code; adds");
    calling("__aeabi_lmul").keeps("bl code; bl __aeabi_lmul");
}

#[test]
fn a_function_with_handlers_is_left_alone() {
    let mut sample = framed(Isa::Thumb2, REPEAT);
    sample.functions = sample
        .functions
        .replace("\t.cantunwind\n", "\t.personality p\n\t.handlerdata\n");
    sample.shares_nothing();
}

#[test]
fn a_table_of_jumps_stays_and_leads_to_its_cases() {
    let switch = |before: &str, case: &str| {
        let middle = format!(
            "{before}; adr r2, .LJTI?_0; adds r1, r2, r1; mov pc, r1; .p2align 2; .LJTI?_0:; \
             b.w .LBB?_1; b.w .LBB?_2; .LBB?_1:; {case}; .LBB?_2:"
        );
        framed(Isa::Thumb2, &middle)
    };
    switch("", REPEAT).keeps("mov pc, r1; b.w .LBB2_1; b.w .LBB2_2; bl code");
    switch(&format!("mov.w r12, #?; {REPEAT}"), "add.w r0, r12, #?").keeps(REPEAT);
    let fast = switch("", &[REPEAT; 4].join("; ")).goal(Goal::Speed);
    fast.keeps(REPEAT);
}

#[test]
fn a_function_whose_table_is_not_found_is_left_alone() {
    framed(Isa::Thumb2, &format!("{REPEAT}; mov pc, r1")).shares_nothing();
}

#[test]
fn a_quoted_symbol_is_no_literal() {
    let symbol = r#""{\"data\":\"x={=u8}, pc, lr [sp], #4\"}""#;
    let middle = format!("movw r0, :lower16:{symbol}; movt r0, :upper16:{symbol}; {REPEAT}");
    let sample = framed(Isa::Thumb2, &middle);
    sample.keeps("lr}; bl code; adds");
    let text = sample.outcome().text;
    assert_eq!(text.matches(&format!("16:{symbol}\n")).count(), 2);
    assert!(!text.contains(".long"), "{text}");
}

#[test]
fn a_call_to_a_weak_symbol_never_becomes_a_jump() {
    let body = format!("push {{r4, lr}}; {REPEAT}; bl hook; adds r0, #?; pop {{r4, pc}}");
    let mut sample = Sample::pair(Isa::Thumb2, &body);
    assert!(!sample.code_of("b").contains("bl hook"));
    sample.ir += "declare extern_weak void @hook()\n";
    sample.keeps("bl code; bl hook");
}

#[test]
fn a_veneer_does_not_ask_for_the_thumb_bit() {
    let body =
        format!("push {{r4, lr}}; {REPEAT}; bl __aeabi_memclr4; adds r0, #?; pop {{r4, pc}}");
    let text = Sample::pair(Isa::Thumb1, &body).outcome().text;
    assert!(
        text.contains("\tmov\tpc, r3\n") && !text.contains("\tbx\tr3"),
        "{text}"
    );
}
