//! Inputs that would show work that grows faster than they do.

use std::fmt::Write;

use crate::llvm::{Context, TargetSettings};
use crate::records::Shared;
use crate::request::Options;
use crate::synthetic::generate_long;
use crate::work;

/// What is shared, and the steps that it takes.
fn share(make: impl FnOnce(&Context) -> String) -> (Shared, u64) {
    let target = TargetSettings::for_tests("x86_64-unknown-linux-gnu");
    let context = Context::new();
    let ir = make(&context);
    // Merging whole functions would spare the search for regions.
    let mut options = Options::default();
    (options.techniques.functions, options.techniques.alignment) = (false, false);
    let (outcome, steps) =
        work::counted(|| super::run(ir, super::Job::new(&options, &target)).unwrap());
    assert_eq!(outcome.warnings, [""; 0]);
    context.parse(&outcome.ir).unwrap().verify().unwrap();
    (outcome.shared, steps)
}

#[test]
fn the_work_on_very_long_functions_is_linear() {
    work::assert_linear(25, |copies| {
        let (shared, steps) = share(|context| generate_long(context, copies).print());
        assert!(shared.sites > 0);
        steps
    });
}

#[test]
fn the_work_on_very_many_copies_of_one_pattern_is_linear() {
    work::assert_linear(100, |copies| {
        let (shared, steps) =
            share(|context| context.parse(&copies_of_a_pattern(copies)).unwrap().print());
        assert!(shared.sites + shared.merged_functions >= copies as u64);
        steps
    });
}

/// Each copy stands in a function that has no twin.
fn copies_of_a_pattern(copies: usize) -> String {
    let mut ir =
        "target triple = \"x86_64-unknown-linux-gnu\"\ndeclare i32 @note(i32, i32) nounwind\n"
            .to_owned();
    for copy in 0..copies {
        writeln!(
            ir,
            "define i32 @f{copy}(i32 %x) minsize optsize {{\n%v0 = udiv i32 %x, {}",
            copy + 3
        )
        .unwrap();
        for step in 0..6 {
            let number = 1000 * (step + 3) * (step + 3);
            writeln!(
                ir,
                "%v{} = call i32 @note(i32 %v{step}, i32 {number})",
                step + 1
            )
            .unwrap();
        }
        ir += "ret i32 %v6\n}\n";
    }
    ir
}

#[test]
fn says_when_a_function_is_too_long_to_align() {
    let skipped = |instructions: usize| {
        let target = TargetSettings::for_tests("x86_64-unknown-linux-gnu");
        let body = "store volatile i8 0, ptr %p\n".repeat(instructions - 1);
        let ir = format!(
            "target triple = \"x86_64-unknown-linux-gnu\"\ndefine void @f(ptr %p) {{\n{body}ret void\n}}"
        );
        let ir = Context::new().parse(&ir).unwrap().print();
        let mut options = Options::default();
        options.techniques.regions = false;
        super::run(ir, super::Job::new(&options, &target))
            .unwrap()
            .skipped
    };
    assert_eq!(skipped(1500), None);
    assert_eq!(
        skipped(1501).unwrap(),
        "looking for similar functions to merge with those of over 1500 IR instructions (1 found)"
    );
}
