//! The checker's work on very long functions.

use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering};

use super::tests::{DECLARATIONS, check};
use super::{Rewrite, refusals};
use crate::llvm::Context;
use crate::synthetic::{self, Host};
use crate::{share, work};

/// The proof has a budget that is linear in the function's size, so this also bounds its work.
#[test]
fn a_hundred_thousand_instructions() {
    let round = |out: &mut String, n: usize, [x, y]: [&str; 2], key: &str| {
        writeln!(out, "%s{n} = add i32 {x}, {y}\n %t{n} = xor i32 %s{n}, {x}").unwrap();
        writeln!(
            out,
            "%u{n} = add i32 %t{n}, {key}\n %v{n} = mul i32 %u{n}, %s{n}"
        )
        .unwrap();
    };
    let start = |name| format!("define i32 {name}(i32 %v0, i32 %t0) {{\n");
    let (mut before, mut after) = (start("@before"), start("@after"));
    const ROUNDS: usize = 25_000;
    for n in 1..=ROUNDS {
        let (v, t) = (format!("%v{}", n - 1), format!("%t{}", n - 1));
        round(&mut before, n, [&v, &t], &n.to_string());
        writeln!(
            after,
            "%r{n} = call {{ i32, i32 }} @shared(i32 {t}, i32 {v}, i32 {n})
             %v{n} = extractvalue {{ i32, i32 }} %r{n}, 0
             %t{n} = extractvalue {{ i32, i32 }} %r{n}, 1"
        )
        .unwrap();
    }
    let shared = "define { i32, i32 } @shared(i32 %t, i32 %v, i32 %k) {
                    %s = add i32 %t, %v
                    %x = xor i32 %v, %s
                    %u = add i32 %k, %x
                    %m = mul i32 %s, %u
                    %a = insertvalue { i32, i32 } poison, i32 %m, 0
                    %b = insertvalue { i32, i32 } %a, i32 %x, 1
                    ret { i32, i32 } %b
                  }";
    let end = format!("ret i32 %v{ROUNDS} }}\n");
    check(
        &format!("{before}{end}{after}{end}{shared}"),
        &[("i32 3)", "i32 4)")],
    );
}

/// Each alignment multiplies phis, and with them the work of the next proof.
#[test]
fn functions_full_of_phis_are_not_aligned() {
    let (host, context) = (Host::new(), Context::new());
    let merged = |phis: usize| {
        let function = |(name, opcode): (&str, &str)| {
            let chain: String = (0..phis)
                .map(|n| format!("%p{} = phi i32 [ %x, %entry ], [ %p{n}, %again ]\n", n + 1))
                .collect();
            format!(
                "define i32 {name}(i32 %x) {{
                 entry:
                   br label %again
                 again:
                   {chain} %a = call i32 @f(i32 %p{phis})
                   %b = call i32 @h(i32 %a)
                   %c = call i32 @f(i32 %b)
                   %p0 = {opcode} i32 %c, %a
                   %more = icmp ult i32 %p0, %x
                   br i1 %more, label %again, label %done
                 done:
                   ret i32 %b
                 }}\n"
            )
        };
        let ir = [("@one", "add"), ("@two", "xor")].map(function).concat();
        let ir = format!(
            "target triple = \"{}\"{DECLARATIONS}{ir}",
            host.target.target
        );
        let mut options = synthetic::options(7);
        options.techniques.regions = false;
        let outcome = share::run(
            context.parse(&ir).unwrap().print(),
            share::Job::new(&options, &host.target),
        );
        outcome.unwrap().shared.merged_functions
    };
    assert_eq!((merged(10), merged(100)), (2, 0));
}

#[test]
fn the_work_on_long_functions_with_branches_loops_and_slots_is_linear() {
    let (host, context) = (Host::new(), Context::new());
    work::assert_linear(25, |copies| {
        let steps = AtomicU64::new(0);
        let checker = |rewrite: &Rewrite| {
            let (faults, taken) = work::counted(|| refusals(rewrite));
            steps.fetch_add(taken, Ordering::Relaxed);
            faults
        };
        let mut options = synthetic::options(1);
        options.rounds = 1;
        let job = share::Job {
            checker: &checker,
            ..share::Job::new(&options, &host.target)
        };
        let outcome = share::run(synthetic::generate_long(&context, copies).print(), job).unwrap();
        assert!(outcome.shared.sites > copies as u64);
        steps.into_inner()
    });
}
