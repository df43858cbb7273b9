//! Seeds faults in what the stage made. The checker must find each.

use super::{Goal, Isa, Sample, check, is_instruction, lines, riscv, thumb, x86};
use crate::asm::with_checker;

fn samples() -> [Sample; 4] {
    [
        x86::of_every_kind(),
        thumb::of_every_kind(Isa::Thumb1),
        thumb::of_every_kind(Isa::Thumb2),
        riscv::of_every_kind(),
    ]
}

/// Replaces each line in turn by what `mutate` makes of it, and returns how many it changed.
fn each_is_caught(sample: &Sample, mutate: impl Fn(&str) -> Option<String>) -> usize {
    let text = sample.outcome().text;
    let lines: Vec<&str> = text.lines().collect();
    let mutants = lines
        .iter()
        .enumerate()
        .filter_map(|(at, line)| Some((at, mutate(line)?)));
    let check = |(at, new): &(usize, String)| {
        let mutant = [&lines[..*at], &[new], &lines[at + 1..]]
            .concat()
            .join("\n");
        assert!(
            !sample.faults(&mutant).is_empty(),
            "line {at}, `{}` to `{new}`\n{text}",
            lines[*at]
        );
    };
    mutants.inspect(check).count()
}

#[test]
fn every_lost_or_added_instruction_is_caught() {
    for sample in samples() {
        assert!(each_is_caught(&sample, |line| is_instruction(line).then(String::new)) > 20);
        each_is_caught(&sample, |line| {
            is_instruction(line).then(|| format!("\tnop\n{line}"))
        });
    }
}

#[test]
fn every_changed_number_in_an_instruction_or_a_literal_is_caught() {
    for sample in samples() {
        let changed = each_is_caught(&sample, |line| {
            let at = line.rfind(|c: char| c.is_ascii_digit())?;
            let other = if &line[at..=at] == "0" { 1 } else { 0 };
            (is_instruction(line) || line.starts_with("\t.long"))
                .then(|| format!("{}{other}{}", &line[..at], &line[at + 1..]))
        });
        assert!(changed > 15);
    }
}

#[test]
fn every_wrong_unwind_rule_is_caught() {
    for sample in [x86::of_every_kind(), riscv::of_every_kind()] {
        let changed = each_is_caught(&sample, |line| {
            // A rule that follows the jump to a tail describes no instruction.
            let is_idle = line == "\t.cfi_def_cfa_offset 0";
            (line.contains("offset ") && !is_idle).then(|| format!("{line}0"))
        });
        assert!(changed > 5);
    }
    assert_eq!(
        each_is_caught(&riscv::of_every_kind(), |line| line
            .contains("return_column")
            .then(String::new)),
        2
    );
}

/// Why the checker refuses to have `site` stand for `moved`, between `before` and `after`.
fn refusal(isa: Isa, [before, moved, after]: [&str; 3], site: &str, leave: &str) -> String {
    let function = |middle| Sample::new(isa).function("a", &format!("{before}; {middle}; {after}"));
    let stub = lines(&format!(
        ".cfi_startproc; __outlined_code_0:; {moved}; {leave}; .cfi_endproc"
    ));
    let site = format!("{site} __outlined_code_0");
    function(moved)
        .faults(&(function(&site).text() + &stub))
        .concat()
}

#[test]
fn a_detour_that_does_harm_is_caught() {
    let thumb = |parts| refusal(Isa::Thumb2, parts, "bl", "bx lr");
    let x86 = |parts| refusal(Isa::X86, parts, "callq", "retq");
    assert_eq!(thumb(["push {lr}", "rev r0, r0", "pop {pc}"]), "");
    assert_eq!(x86(["", "incq %rax", "retq"]), "");
    for (reason, expected) in [
        (thumb(["", "rev r0, r0", "bx lr"]), "`lr` is in use"),
        (
            thumb([
                "",
                "rev r0, r0",
                "cbz r0, .LBB0_1; udf #0; .LBB0_1:; mov r0, r12",
            ]),
            "`r12` is in use",
        ),
        (thumb(["", "mov lr, r0", "udf #0"]), "uses `lr`"),
        (
            thumb(["", "bl x; rev r0, r0", "udf #0"]),
            "only where it stood",
        ),
        (thumb(["", "add r0, pc", "udf #0"]), "only where it stood"),
        (
            thumb(["", "it eq", "moveq r0, r1; udf #0"]),
            "conditional block",
        ),
        (
            thumb(["itt eq; moveq r0, r1", "moveq r2, r1", "udf #0"]),
            "conditional block",
        ),
        (
            x86(["movq %rax, -8(%rsp)", "incq %rax", "retq"]),
            "red zone",
        ),
        (x86(["", "movq %rax, (%rsp)", "retq"]), "misuses the stack"),
        (
            x86(["", "jne .LBB0_1", ".LBB0_1:; retq"]),
            "only where it stood",
        ),
        (
            refusal(Isa::RiscV32, ["", "li a0, 1", "ret"], "call", "ret"),
            "`ra` is in use",
        ),
    ] {
        assert!(reason.contains(expected), "`{reason}` for `{expected}`");
    }
}

#[test]
fn a_change_of_order_that_matters_is_caught() {
    let is_accepted = |isa, first: &str, second: &str, then: &str| {
        let function = |a, b| Sample::new(isa).function("a", &format!("{a}; {b}; {then}"));
        function(first, second)
            .faults(&function(second, first).text())
            .is_empty()
    };
    assert!(is_accepted(
        Isa::X86,
        "movq %rbx, %rdi",
        "xorl %esi, %esi",
        "callq x"
    ));
    for (isa, first, second, then) in [
        (Isa::X86, "movq %rbx, %rdi", "xorl %ebx, %ebx", "callq x"),
        (Isa::X86, "movzbl %sil, %edi", "movq %rax, %rsi", "callq x"),
        (
            Isa::X86,
            "movq (%rbx), %rdi",
            "movq (%r14), %rsi",
            "callq x",
        ),
        (
            Isa::X86,
            "movq %rax, (%rbx)",
            "movq (%r14), %rsi",
            "callq x",
        ),
        (Isa::Thumb2, "movs r0, #0", "movs r1, #1", "beq x"),
        (Isa::Thumb2, "ldr r0, [r1], #4", "mov r2, r1", "bl x"),
        (Isa::RiscV32, "li a0, 1", "lw a1, 0(a0)", "call x"),
    ] {
        assert!(!is_accepted(isa, first, second, then), "{first}; {second}");
    }
}

#[test]
fn folding_functions_that_differ_is_caught() {
    let folded = Sample::pair(Isa::X86, "incq %rax; ud2").outcome().text;
    let different = Sample::new(Isa::X86)
        .function("a", "incq %rax; ud2")
        .function("b", "decq %rax; ud2");
    assert_eq!(
        different.faults(&folded),
        ["`decq %rax` became `incq %rax`"]
    );
}

#[test]
fn a_refused_function_is_kept_and_reported_or_fails_the_build() {
    let body = "movabsq $81985529216486895, %rcx; imulq %rcx, %rdi; xorq $123456, %rdi; addq $?, %rdi; ud2";
    let refuse_b = |_, _: &str, new: &str| {
        let fault = check::Fault {
            function: "b".to_owned(),
            reason: "a reason".to_owned(),
        };
        new.contains("__outlined")
            .then_some(fault)
            .into_iter()
            .collect()
    };
    let run = |sample: Sample| sample.with_job(|job| with_checker(&sample.text(), job, refuse_b));
    let outcome = run(Sample::pair(Isa::X86, body).goal(Goal::Size)).unwrap();
    assert_eq!(
        (outcome.statistics.sites, outcome.refusals),
        (0, vec!["`b`: a reason".to_owned()])
    );
    assert!(run(Sample::pair(Isa::X86, body)).is_err());
}

#[test]
fn a_tail_may_fall_into_a_function_that_has_no_unwind_rules() {
    let text = |jump: &str, stub: &str| {
        let callee = lines(".type b,%function; b:; li a0, 1; ret; .size b, .-b");
        let caller = Sample::new(Isa::RiscV32).function("a", jump);
        format!(
            "{}\t.section\t.text.b\n{}{callee}",
            caller.text(),
            lines(stub)
        )
    };
    let old = text("li a1, 2; tail b", ".p2align 1");
    let faults = |stub: &str| {
        let new = text("tail __outlined_tail_0", stub);
        crate::asm::check::faults(Isa::RiscV32, &old, &new).len()
    };
    assert_eq!(
        faults(".cfi_startproc; __outlined_tail_0:; li a1, 2; .cfi_endproc"),
        0
    );
    assert_eq!(faults("__outlined_tail_0:; li a1, 2"), 1);
}
