//! x86-64, and the rules that are the same on every instruction set.

use super::{Goal, Isa, Sample};

const REPEAT: &str = "movabsq $81985529216486895, %rcx; imulq %rcx, %rdi; xorq $123456, %rdi";
const OPEN: &str = "pushq %rbp; .cfi_def_cfa_offset 16; pushq %r14; .cfi_def_cfa_offset 24; \
    pushq %rbx; .cfi_def_cfa_offset 32; .cfi_offset %rbx, -32; .cfi_offset %r14, -24; .cfi_offset %rbp, -16";
const CLOSE: &str = "popq %rbx; .cfi_def_cfa_offset 24; popq %r14; .cfi_def_cfa_offset 16; \
    popq %rbp; .cfi_def_cfa_offset 8; retq";

fn leaves(middle: &str) -> Sample {
    Sample::pair(Isa::X86, &format!("{middle}; addq $?, %rdi; ud2"))
}

/// A prologue, a repeat on the stack, arguments in two orders, and an epilogue.
pub(super) fn of_every_kind() -> Sample {
    let body = |arguments: &str| {
        format!("{OPEN}; {REPEAT}; movq %rdi, 8(%rsp); {arguments}; callq callee; {CLOSE}")
    };
    Sample::new(Isa::X86)
        .function(
            "a",
            &body("incq %r8; leaq 8(%rsp), %rsi; movl $1, %edx")
                .replace("callee", "callee; incq %rax"),
        )
        .function(
            "b",
            &body("decq %r8; leaq 8(%rsp), %rsi; movl $2, %edx")
                .replace("callee", "callee; decq %rax"),
        )
        .function("callee", "retq")
}

#[test]
fn prologues_repeats_arguments_and_epilogues_are_shared() {
    assert_eq!(
        of_every_kind().code_of("b"),
        "callq saves; callq code; decq %r8; movl $2, %edx; callq code; decq %rax; jmp tail"
    );
}

#[test]
fn called_code_finds_the_stack_above_its_return_address() {
    let sample = leaves("movq %rsp, %rsi; movq %rdi, (%rsp); movq 16(%rsp), %rdi");
    assert_eq!(
        sample.code_of("__outlined_code_0"),
        "leaq 8(%rsp), %rsi; movq %rdi, 8(%rsp); movq 24(%rsp), %rdi; retq"
    );
}

#[test]
fn a_shared_call_returns_straight_to_its_site() {
    let sample = leaves(&format!("{REPEAT}; callq *memcpy@GOTPCREL(%rip)"));
    assert!(
        sample
            .code_of("__outlined_code_0")
            .ends_with("jmpq *memcpy@GOTPCREL(%rip)")
    );
}

#[test]
fn arguments_keep_an_order_that_matters() {
    for moves in [
        "movq %rbx, %rdi; movl $?, %ebx",
        "movq %rbx, %rdi; leaq ?(%rdi), %rsi",
        "movq (%rbx), %rdi; movq ?(%r14), %rsi",
        "movq (%rbx), %rdi; movq $?, (%r14)",
    ] {
        let first = moves.split(';').next().unwrap();
        let start = |moves| leaves(&format!("{moves}; callq callee")).code_of("b");
        assert!(start(moves.to_owned()).starts_with("callq code"), "{moves}");
        assert!(start(format!("{first}; movl $?, %edx")).starts_with("movl $2, %edx"));
    }
}

#[test]
fn nothing_is_called_over_a_red_zone() {
    leaves(&format!("movq %rsi, -8(%rsp); {REPEAT}")).shares_nothing();
    leaves(&format!("movq %rsp, %rbp; movq %rsi, -8(%rbp); {REPEAT}")).shares_nothing();
}

#[test]
fn what_a_linker_or_the_processor_ties_together_stays_together() {
    let tls = "data16; leaq x@TLSGD(%rip), %rdi; data16; data16; rex64; callq __tls_get_addr@PLT";
    leaves(tls).keeps(tls);
    leaves("lock; incq (%rdi)").keeps("lock; incq (%rdi)");
    leaves("cpuid; rdtsc; syscall").shares_nothing();
    leaves(&format!("#APP; {REPEAT}; #NO_APP")).keeps(REPEAT);
}

#[test]
fn a_call_stays_between_the_labels_of_its_handler() {
    let body = format!(
        ".cfi_lsda 27, .Lexception?; {REPEAT}; .Ltmp?0:; callq callee; .Ltmp?1:; incq %rdi; ud2"
    );
    let table = ".Lexception1:; .uleb128 .Ltmp11-.Ltmp10; .Lexception2:; .uleb128 .Ltmp21-.Ltmp20";
    let text = Sample::pair(Isa::X86, &body)
        .data(".gcc_except_table", table)
        .outcome()
        .text;
    let (_, covered) = text.split_once(".Ltmp20:\n").unwrap();
    let lines: Vec<&str> = covered.lines().take(2).collect();
    assert!(
        lines[0].starts_with("\tcallq") && lines[1] == ".Ltmp21:",
        "{text}"
    );
    assert_eq!(text.matches(".cfi_lsda").count(), 2);
}

#[test]
fn functions_without_handlers_share_one_unwind_entry() {
    let text = of_every_kind().outcome().text;
    assert_eq!(
        text.matches(".cfi_startproc").count(),
        2,
        "main's, and the rest's"
    );
}

#[test]
fn a_function_that_looks_for_itself_in_a_backtrace_keeps_its_unwind_entry() {
    let sample = Sample::new(Isa::X86).function("a", "retq");
    let entries = |callee: &str| {
        let body = format!("leaq b(%rip), %rsi; callq {callee}; ud2");
        let text = sample.clone().function("b", &body).outcome().text;
        text.matches(".cfi_startproc").count()
    };
    assert_eq!([entries("other"), entries("_Unwind_Backtrace")], [2, 3]);
}

#[test]
fn calls_become_direct_and_constants_need_no_unwind_rules() {
    let body = "pushq $4; .cfi_adjust_cfa_offset 8; popq %r8; .cfi_adjust_cfa_offset -8; \
        callq *b@GOTPCREL(%rip); callq *main@GOTPCREL(%rip); ud2";
    assert_eq!(
        Sample::new(Isa::X86).function("b", body).code_of("b"),
        "movl $4, %r8d; callq b; callq *main@GOTPCREL(%rip); ud2"
    );
}

#[test]
fn twins_are_folded_unless_an_address_may_be_compared() {
    let twins = Sample::pair(Isa::X86, ".LBB?_1:; decq %rdi; jne .LBB?_1; ud2");
    let folded = |sample: Sample| sample.outcome().statistics.folded;
    let named = twins.clone().defining_b("void @b() #0");
    assert_eq!(folded(twins.clone().data(".rodata.x", ".quad b")), 1);
    assert_eq!(folded(named.clone()), 1);
    assert_eq!(twins.outcome().text.matches("ud2").count(), 1);
    assert_eq!(folded(named.data(".rodata.x", ".quad b")), 0);
    assert_eq!(
        folded(twins.defining_b("void @b() unnamed_addr #0 align 64")),
        0
    );
    assert_eq!(folded(Sample::pair(Isa::X86, "#APP; nop; #NO_APP; ud2")), 0);
}

#[test]
fn special_functions_are_left_alone() {
    assert_eq!(leaves(REPEAT).outcome().statistics.sites, 2);
    for header in [
        "void @b() unnamed_addr #0 section \".text.b\"",
        "void @b() unnamed_addr #2",
        "x86_intrcc void @b() unnamed_addr #0",
    ] {
        leaves(REPEAT).defining_b(header).shares_nothing();
    }
    let mut calling = leaves(REPEAT).defining_b("void @b() #0");
    let call = "@b() #0 { call preserve_mostcc void @a()";
    calling.ir = calling.ir.replace("@b() #0 {", call);
    calling.shares_nothing();
}

#[test]
fn placed_code_is_left_alone() {
    assert_eq!(leaves(REPEAT).outcome().statistics.sites, 2);
    leaves(REPEAT)
        .defining_b("void @b() #0 section \".ram\"")
        .shares_nothing();
}

#[test]
fn a_function_that_the_linker_may_drop_is_left_alone() {
    let calls = "callq a".to_owned();
    Sample {
        calls,
        ..leaves(REPEAT)
    }
    .shares_nothing();
}

#[test]
fn the_goal_decides_how_hot_shared_code_may_be() {
    let repeat = [REPEAT; 2].join("; notq %rdi; ");
    let sites = |goal, body: String| {
        Sample::pair(Isa::X86, &body)
            .goal(goal)
            .outcome()
            .statistics
            .sites
    };
    let in_loop = || format!(".LBB?_1:; {REPEAT}; subq $?, %rsi; jne .LBB?_1; retq");
    let once = || format!("{repeat}; subq $?, %rsi; retq");
    let failing = || format!("cmpq $?, %rsi; je .LBB?_1; retq; .LBB?_1:; {repeat}; callq panic");
    assert_eq!(sites(Goal::Size, in_loop()), 0);
    assert_ne!(sites(Goal::Size, once()), 0);
    assert_eq!(sites(Goal::Speed, once()), 0);
    assert_ne!(sites(Goal::Speed, failing()), 0);

    let mut mixed = Sample::pair(Isa::X86, &once()).goal(Goal::Size);
    mixed = mixed.function("c", "retq");
    mixed.ir = mixed
        .ir
        .replace("@c() unnamed_addr #0", "@c() unnamed_addr optsize");
    assert_eq!(mixed.outcome().statistics.sites, 0);

    for (attributes, is_shared) in [("{ cold }", false), ("{ cold optsize }", true)] {
        let mut seldom = Sample::pair(Isa::X86, &in_loop()).goal(Goal::Speed);
        seldom.ir = seldom.ir.replace("{ nounwind }", attributes);
        assert_eq!(seldom.outcome().statistics.sites > 0, is_shared);
    }
}

#[test]
fn the_limit_counts_every_rewrite() {
    let with = |limit| Sample {
        limit: Some(limit),
        ..of_every_kind()
    };
    assert!(with(0).outcome().text.starts_with(&with(0).text()));
    let sites: Vec<u64> = (0..16)
        .map(|limit| with(limit).outcome().statistics.sites)
        .collect();
    assert!(
        sites
            .windows(2)
            .all(|pair| pair[1] == pair[0] || pair[1] == pair[0] + 1),
        "{sites:?}"
    );
    assert_eq!(sites[15], of_every_kind().outcome().statistics.sites);
}

#[test]
fn debug_info_does_not_change_the_code_and_a_shared_call_keeps_its_line() {
    let plain =
        format!("{REPEAT}; leaq 8(%rsp), %rsi; movl $7, %edx; callq callee; addq $?, %rdi; ud2");
    let described = plain
        .split("; ")
        .enumerate()
        .map(|(line, instruction)| format!(".Ltmp?{line}:; .loc 1 ?{line} 0; {instruction};"));
    let mut sample = Sample::pair(Isa::X86, &described.collect::<String>());
    sample.functions.insert_str(0, "\t.file\t1 \"x.rs\"\n");
    assert_eq!(
        sample.code_of("b"),
        Sample::pair(Isa::X86, &plain).code_of("b")
    );
    let text = sample.outcome().text;
    let mut lines = text.lines().zip(text.lines().skip(1));
    assert!(lines.any(|(location, call)| {
        location.starts_with("\t.loc\t1 25 0 ") && call.starts_with("\tcallq\t__outlined_code")
    }));
}

#[test]
fn a_tail_may_hold_pops_that_llvm_describes_late_or_never() {
    for body in [
        "pushq $?; .cfi_adjust_cfa_offset 8; pushq $?; .cfi_adjust_cfa_offset 8; callq callee; \
         popq %rax; popq %rcx; .cfi_adjust_cfa_offset -16; retq",
        "pushq $?; popq %rax; retq",
    ] {
        let code = Sample::pair(Isa::X86, body).code_of("b");
        assert!(
            code.ends_with("jmp tail") && !code.contains("popq"),
            "{code}"
        );
    }
}
