//! RISC-V.

use object::{Object, ObjectSection};

use super::{Isa, Sample};
use crate::asm::relax_calls;

const REPEAT: &str = "xor a0, a0, a1; mul a0, a0, a2; srli a0, a0, 3";

fn leaves(middle: &str) -> Sample {
    Sample::pair(Isa::RiscV32, &format!("{middle}; addi a0, a0, ?; unimp"))
}

/// Saves, a repeat, arguments in two orders, and an epilogue.
pub(super) fn of_every_kind() -> Sample {
    let body = format!(
        "addi sp, sp, -16; .cfi_def_cfa_offset 16; sw ra, 12(sp); sw s0, 8(sp); .cfi_offset ra, -4; \
         .cfi_offset s0, -8; {REPEAT}; seqz a?, a0; addi a3, sp, 4; li a4, ?; call callee; addi a0, a0, ?; \
         lw ra, 12(sp); lw s0, 8(sp); .cfi_restore ra; .cfi_restore s0; addi sp, sp, 16; \
         .cfi_def_cfa_offset 0; ret"
    );
    Sample::pair(Isa::RiscV32, &body).function("callee", "unimp")
}

#[test]
fn saves_repeats_arguments_and_epilogues_are_shared() {
    assert_eq!(
        of_every_kind().code_of("b"),
        "addi sp, sp, -16; call t0, code; call t0, code; call code; seqz a2, a0; li a4, 2; call code; addi a0, a0, 2; tail tail"
    );
}

#[test]
fn a_leaf_calls_through_t0_if_that_is_free() {
    let leaf = leaves(REPEAT);
    leaf.keeps("call t0, code");
    assert!(leaf.outcome().text.contains(".cfi_return_column t0"));
    leaves(&format!("li t0, ?; {REPEAT}; addi a1, t0, ?")).keeps(REPEAT);
}

#[test]
fn no_tail_is_shared_that_needs_t1() {
    let body = |register| format!("li t0, ?; li {register}, ?; add a0, t0, {register}; ret");
    Sample::pair(Isa::RiscV32, &body("t2")).keeps("li t2, 2; tail tail");
    Sample::pair(Isa::RiscV32, &body("t1")).keeps("li t1, 2; add a0, t0, t1");
}

#[test]
fn reservations_and_relative_addresses_stay() {
    let reserved = format!("lr.w a0, (a5); {REPEAT}; sc.w a1, a0, (a5)");
    leaves(&reserved).keeps(&reserved);
    leaves(".Lpcrel_hi?:; auipc a0, %pcrel_hi(x); addi a0, a0, %pcrel_lo(.Lpcrel_hi?)")
        .shares_nothing();
}

/// For each function in the order of the object: its section, and how many relocations may relax.
fn relaxed(sample: &Sample) -> Vec<(String, usize)> {
    let object = sample.with_job(|job| (job.assemble)(&relax_calls(&sample.text())).unwrap());
    let file = object::File::parse(&*object).unwrap();
    let relax = object::RelocationFlags::Elf {
        r_type: object::elf::R_RISCV_RELAX,
    };
    file.sections()
        .filter_map(|section| {
            let name = section.name().unwrap().strip_prefix(".text.")?;
            let count = section
                .relocations()
                .filter(|(_, it)| it.flags() == relax)
                .count();
            Some((name.to_owned(), count))
        })
        .collect()
}

#[test]
fn only_the_compilers_own_calls_may_be_relaxed() {
    let count = |body| {
        let sections = relaxed(&Sample::new(Isa::RiscV32).function("a", body));
        sections
            .into_iter()
            .find(|(name, _)| name == "a")
            .unwrap()
            .1
    };
    assert_eq!(count("call x; call t0, y; tail z"), 3);
    assert_eq!(count("lui a0, %hi(x); addi a0, a0, %lo(x); call x"), 1);
    assert_eq!(count("#APP; call x; #NO_APP"), 0);
    assert_eq!(count("call x; #APP; .p2align 2; #NO_APP; ret"), 0);
}

#[test]
fn a_callee_moves_next_to_its_caller() {
    let sample = Sample::new(Isa::RiscV32)
        .function("caller", &"call callee;".repeat(8))
        .function("large", &"mul a0, a0, a0;".repeat(1000))
        .function("callee", "ret");
    let order = relaxed(&sample);
    let place = |wanted| order.iter().position(|(name, _)| name == wanted).unwrap();
    assert!(
        !(place("caller").min(place("callee"))..place("caller").max(place("callee")))
            .contains(&place("large")),
        "{order:?}"
    );
}

#[test]
fn a_function_with_its_own_features_is_left_alone() {
    let mut sample = leaves(REPEAT);
    sample.calls += "call c";
    sample.ir += "define internal void @c() #0 { ret void }\n";
    let counting = sample.text_of("c", &format!("cpop a0, a0; {REPEAT}; unimp"), "");
    sample.data = format!("\t.option\tpush\n\t.option\tarch, +zbb\n{counting}\t.option\tpop\n");
    sample.keeps("call t0, code");
    // Nor does shared code land where it would be assembled with those features.
    assert!(sample.outcome().text.contains(&sample.data));

    sample
        .functions
        .insert_str(0, &std::mem::take(&mut sample.data));
    sample.keeps("call t0, code");
}
