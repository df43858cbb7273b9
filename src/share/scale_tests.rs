//! Inputs that would show work that grows faster than they do.

use std::env;
use std::fmt::Write;
use std::time::Instant;

use crate::link::Shared;
use crate::llvm::{Context, TargetSettings};
use crate::options::Options;
use crate::synthetic::generate_long;

/// `OUTLINE_SCALE=100` gives the sizes that the docs state.
fn scale() -> usize {
    env::var("OUTLINE_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

fn share(make: impl FnOnce(&Context) -> String) -> Shared {
    let target = TargetSettings::for_tests("x86_64-unknown-linux-gnu");
    let context = Context::new();
    let ir = make(&context);
    let (lines, start) = (ir.lines().count(), Instant::now());
    // Merging whole functions would spare the search for regions.
    let mut options = Options::default();
    (options.techniques.functions, options.techniques.alignment) = (false, false);
    let outcome = super::run(ir, &options, &target).unwrap();
    println!(
        "{lines} lines in {:.1?}: {:?}",
        start.elapsed(),
        outcome.shared
    );
    assert_eq!(outcome.warnings, [""; 0]);
    context.parse(&outcome.ir).unwrap().verify().unwrap();
    outcome.shared
}

#[test]
fn very_long_functions() {
    assert!(share(|context| generate_long(context, 37 * scale()).print()).sites > 0);
}

/// Each copy stands in a function that has no twin.
#[test]
fn very_many_copies_of_one_pattern() {
    let copies = 100 * scale();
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
    let shared = share(|context| context.parse(&ir).unwrap().print());
    assert!(shared.sites + shared.merged_functions >= copies as u64);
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
        super::run(ir, &options, &target).unwrap().skipped
    };
    assert_eq!(skipped(1500), None);
    assert_eq!(
        skipped(1501).unwrap(),
        "alignment of functions over 1500 instructions (1 found)"
    );
}
