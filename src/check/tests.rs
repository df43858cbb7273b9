//! Pairs of functions, each with edits that must make the checker refuse it.

use super::{Fault, Rewrite, equivalent};
use crate::ir::{Module, Text, text};
use crate::llvm::{Context, TargetSettings};
use crate::share;
use crate::synthetic::{self, Host};

pub(super) const DECLARATIONS: &str = "
    @g = global [8 x i32] zeroinitializer
    declare void @use(ptr)
    declare void @quiet(ptr) nounwind
    declare i32 @f(i32)
    declare i32 @h(i32)
    declare i32 @personality(...)
    declare i32 @__CxxFrameHandler3(...)
";

/// Compares `@before` with `@after`, expanding the functions whose names start with `@shared`.
fn verdict(ir: &str) -> Result<(), Fault> {
    TargetSettings::for_tests("x86_64-unknown-linux-gnu");
    let ir = (ir.replace("START ", "call void @llvm.lifetime.start.p0(ptr "))
        .replace("END ", "call void @llvm.lifetime.end.p0(ptr ");
    let context = Context::new();
    let parsed = context
        .parse(&format!(
            "target triple = \"x86_64-unknown-linux-gnu\"{DECLARATIONS}{ir}"
        ))
        .unwrap();
    parsed.verify().unwrap();
    let module = Module::parse(parsed.print()).unwrap();
    let function = |name| module.function(text(name)).unwrap();
    let inlined = |name: Text| {
        module
            .function(name)
            .filter(|_| name.starts_with("@shared"))
    };
    equivalent(&module, function("@before"), function("@after"), &inlined)
}

/// The pair is accepted, and refused after any one edit to the last place that holds its text.
#[track_caller]
pub(super) fn check(ir: &str, faults: &[(&str, &str)]) {
    verdict(ir).unwrap();
    for (right, wrong) in faults {
        let (head, tail) = ir.rsplit_once(right).expect(right);
        let verdict = verdict(&format!("{head}{wrong}{tail}"));
        assert!(verdict.is_err(), "`{right}` as `{wrong}` was accepted");
    }
}

#[test]
fn straight_code_with_arguments_and_results() {
    check(
        "define i32 @before(i32 %x, i32 %y, ptr %p) {
           %q = getelementptr inbounds i8, ptr %p, i64 8
           %a = sub nuw i32 %x, %y
           %l = load i32, ptr %q, align 4
           %b = add i32 %a, 7
           %c = call i32 @f(i32 %b)
           %r = getelementptr i8, ptr %p, i64 4
           store i32 %l, ptr %r, align 4
           %d = sub i32 %c, %a
           ret i32 %d
         }
         define i32 @after(i32 %x, i32 %y, ptr %p) {
           %q = getelementptr i8, ptr %p, i64 8
           %s = call fastcc { i32, i32 } @shared(i32 %x, i32 %y, ptr %q, i32 7, ptr @f, i64 -4)
           %c = extractvalue { i32, i32 } %s, 0
           %a = extractvalue { i32, i32 } %s, 1
           %d = sub i32 %c, %a
           ret i32 %d
         }
         define fastcc { i32, i32 } @shared(i32 %x, i32 %y, ptr %q, i32 %k, ptr %f, i64 %o) noinline {
           %l = load i32, ptr %q, align 4
           %a = sub nuw i32 %x, %y
           %b = add i32 %k, %a
           %c = call i32 %f(i32 %b)
           %r = getelementptr i8, ptr %q, i64 %o
           store i32 %l, ptr %r, align 4
           %s = insertvalue { i32, i32 } poison, i32 %c, 0
           %t = insertvalue { i32, i32 } %s, i32 %a, 1
           ret { i32, i32 } %t
         }",
        &[
            ("(i32 %x, i32 %y, ptr %q, i32 7", "(i32 %y, i32 %x, ptr %q, i32 7"),
            ("i32 7, ptr", "i32 8, ptr"),
            ("ptr @f,", "ptr @h,"),
            ("i64 -4", "i64 4"),
            ("store i32 %l, ptr %r, align 4", ""),
            ("%r, align 4", "%r, align 8"),
            ("add i32 %k", "add nsw i32 %k"),
            ("%r = getelementptr i8", "%r = getelementptr nuw i8"),
            ("%q = getelementptr i8", "%q = getelementptr inbounds i8"),
            ("load i32, ptr %q, align 4", "load i32, ptr %q, align 4, !noundef !{}"),
            ("store i32 %l,", "%m = load i32, ptr %q, align 4\n store i32 %m,"),
            ("{ i32, i32 } %s, 1\n           %d", "{ i32, i32 } %s, 0\n %d"),
            ("call fastcc", "call"),
            ("noinline", "nounwind"),
            ("noinline", "noreturn"),
            ("noinline", "memory(argmem: readwrite)"),
            ("noinline", "\"target-features\"=\"+avx\""),
            ("ptr %q, i32 %k", "ptr noalias %q, i32 %k"),
            ("%f(i32 %b)", "%f(i32 %b) nounwind"),
            ("%f(i32 %b)", "%f(i32 signext %b)"),
        ],
    );
}

#[test]
fn loops_exits_and_phis() {
    check(
        "define i32 @before(i32 %n) {
         entry:
           br label %head
         head:
           %i = phi i32 [ 0, %entry ], [ %j, %again ], [ %i, %head ]
           %j = add i32 %i, 1
           %v = call i32 @f(i32 %j)
           switch i32 %v, label %again [ i32 1, label %join  i32 2, label %join
                                         i32 3, label %early  i32 4, label %head ]
         again:
           %more = icmp ult i32 %j, %n
           br i1 %more, label %head, label %join
         early:
           store i32 %j, ptr @g
           ret i32 9
         join:
           %r = phi i32 [ %v, %head ], [ %v, %head ], [ %i, %again ]
           %t = call i32 @h(i32 %r)
           ret i32 %t
         }
         define i32 @after(i32 %n) {
         entry:
           br label %head
         head:
           %i = phi i32 [ 0, %entry ], [ %out, %back ]
           %s = call { i8, i32 } @shared(i32 %i, i32 %n)
           %exit = extractvalue { i8, i32 } %s, 0
           %out = extractvalue { i8, i32 } %s, 1
           switch i8 %exit, label %back [ i8 1, label %join  i8 2, label %early ]
         back:
           br label %head
         early:
           ret i32 %out
         join:
           %t = call i32 @h(i32 %out)
           ret i32 %t
         }
         define { i8, i32 } @shared(i32 %i, i32 %n) {
         head:
           %j = add i32 %i, 1
           %v = call i32 @f(i32 %j)
           switch i32 %v, label %again [ i32 1, label %done  i32 2, label %done
                                         i32 3, label %early  i32 4, label %same ]
         again:
           %more = icmp ugt i32 %n, %j
           br i1 %more, label %back, label %last
         back:
           br label %done
         last:
           br label %done
         same:
           br label %done
         early:
           store i32 %j, ptr @g
           br label %done
         done:
           %e = phi i8 [ 1, %head ], [ 1, %head ], [ 0, %back ], [ 1, %last ], [ 0, %same ], [ 2, %early ]
           %o = phi i32 [ %v, %head ], [ %v, %head ], [ %j, %back ], [ %i, %last ], [ %i, %same ], [ 9, %early ]
           %a = insertvalue { i8, i32 } poison, i8 %e, 0
           %b = insertvalue { i8, i32 } %a, i32 %o, 1
           ret { i8, i32 } %b
         }",
        &[
            ("[ 1, %last ]", "[ 0, %last ]"),
            ("[ 1, %last ]", "[ 2, %last ]"),
            ("[ 2, %early ]", "[ poison, %early ]"),
            ("[ %j, %back ]", "[ %i, %back ]"),
            ("[ %i, %same ]", "[ %j, %same ]"),
            ("[ %i, %last ]", "[ poison, %last ]"),
            ("[ 0, %entry ]", "[ 1, %entry ]"),
            ("icmp ugt", "icmp ult"),
            ("i32 4, label %same", "i32 5, label %same"),
            ("label %back, label %last", "label %last, label %back"),
        ],
    );
}

/// LLVM's verifier would see this too, but could only fail the whole build.
#[test]
fn a_phi_must_cover_its_edges() {
    TargetSettings::for_tests("x86_64-unknown-linux-gnu");
    let context = Context::new();
    let module = Module::parse(synthetic::generate_long(&context, 10).print()).unwrap();
    let before = module.function(text("@f0_0")).unwrap();
    let mut after = before.clone();
    let phi = after
        .inst_ids()
        .find(|&id| after[id].opcode == "phi")
        .unwrap();
    after[phi].operands.pop();
    after[phi].blocks.pop();
    let fault = equivalent(&module, before, &after, &|_| None).unwrap_err();
    assert!(fault.to_string().contains("one value for each edge"));
}

#[test]
fn accesses_change_places_only_if_apart() {
    let (load, first) = ("%l = load i32, ptr %p\n", "store i32 1, ptr %p4\n");
    let (second, third) = ("store i32 2, ptr %p8\n", "store i64 3, ptr %p\n");
    let function = |name, body: &[&str]| {
        format!(
            "define i32 {name}(ptr %p, ptr %q) {{
               %p4 = getelementptr i8, ptr %p, i64 4
               %p8 = getelementptr i8, ptr %p, i64 8
               {} ret i32 %l
             }}",
            body.concat()
        )
    };
    let unknown = "store i32 4, ptr %q\n";
    let before = function("@before", &[load, first, second, third, unknown]);
    let accepts = |body: &[&str]| verdict(&(before.clone() + &function("@after", body))).is_ok();
    assert!(accepts(&[second, first, load, third, unknown]));
    assert!(accepts(&[load, first, third, second, unknown]));
    assert!(!accepts(&[load, third, first, second, unknown]));
    assert!(!accepts(&[first, second, third, load, unknown]));
    assert!(!accepts(&[load, first, second, unknown, third]));
}

#[test]
fn unwinding() {
    let function = |name, body| {
        format!(
            "define void {name}(ptr %p) personality ptr @personality {{
               {body}
             done:
               ret void
             pad:
               %e = landingpad {{ ptr, i32 }} cleanup
               call void @quiet(ptr %p)
               resume {{ ptr, i32 }} %e
             }}\n"
        )
    };
    let before = "invoke void @use(ptr %p) to label %next unwind label %pad
                next:
                  call void @quiet(ptr null)
                  invoke void @use(ptr @g) to label %done unwind label %pad";
    let site = "invoke void @shared(ptr %p) to label %done unwind label %pad";
    let shared = "define void @shared(ptr %p) noinline {
                    call void @use(ptr %p)
                    call void @quiet(ptr null)
                    call void @use(ptr @g)
                    ret void
                  }";
    let ir = function("@before", before) + &function("@after", site) + shared;
    let plain = "call void @shared(ptr %p)\n br label %done";
    check(&ir, &[(site, plain), ("noinline", "nounwind")]);
    assert!(verdict(&ir.replace("@quiet(ptr null)", "@use(ptr null)")).is_err());
}

#[test]
fn funclets() {
    let function = |name, body| {
        format!(
            "define void {name}(ptr %p) personality ptr @__CxxFrameHandler3 {{
               invoke void @use(ptr %p) to label %done unwind label %pad
             done:
               ret void
             pad:
               %t = cleanuppad within none []
               {body} [ \"funclet\"(token %t) ]
               cleanupret from %t unwind to caller
             }}\n"
        )
    };
    let ir = function("@before", "call void @use(ptr @g)")
        + &function("@after", "call void @shared()")
        + "define void @shared() {\n call void @use(ptr @g)\n ret void }";
    check(&ir, &[("[ \"funclet\"(token %t) ]", "")]);
}

#[test]
fn slots_and_lifetimes() {
    check(
        "define void @before() {
           %kept = alloca [8 x i8], align 4
           %sunk = alloca [8 x i8], align 4
           START %sunk)
           call void @use(ptr null)
           START %kept)
           store ptr %kept, ptr %sunk
           call void @use(ptr %sunk)
           END %sunk)
           call void @use(ptr @g)
           END %kept)
           ret void
         }
         define void @after() {
           %kept = alloca [8 x i8], align 4
           call void @use(ptr null)
           START %kept)
           call void @shared(ptr %kept)
           call void @use(ptr @g)
           END %kept)
           ret void
         }
         define void @shared(ptr %kept) {
           %sunk = alloca [16 x i8], align 8
           store ptr %kept, ptr %sunk
           call void @use(ptr %sunk)
           ret void
         }",
        &[
            ("[16 x i8], align 8", "[4 x i8], align 8"),
            ("[16 x i8], align 8", "[16 x i8], align 2"),
            (
                "call void @use(ptr @g)",
                "END %kept)\n call void @use(ptr @g)",
            ),
            (
                "call void @use(ptr @g)",
                "START %kept)\n call void @use(ptr @g)",
            ),
            (
                "START %kept)\n           call void @shared(ptr %kept)",
                "call void @shared(ptr %kept)\n START %kept)",
            ),
            ("call void @shared", "tail call void @shared"),
            (
                "call void @use(ptr %sunk)",
                "tail call void @use(ptr %sunk)",
            ),
            ("call void @use(ptr %sunk)", "call void @use(ptr %kept)"),
            // The sunk slot's address has escaped, so the next call could read it.
            ("END %sunk)", ""),
        ],
    );
}

#[test]
fn merged_functions_with_a_selector() {
    check(
        "define i32 @before(i32 noundef %x, ptr %p) {
           %a = call i32 @f(i32 %x)
           %b = udiv i32 %a, %x
           ret i32 %b
         }
         define i32 @after(i32 noundef %x, ptr %p) {
           %r = tail call i32 @shared(ptr poison, i32 %x, i1 false)
           ret i32 %r
         }
         define i32 @shared(ptr %p, i32 noundef %x, i1 %other) {
         entry:
           %a = call i32 @f(i32 %x)
           br i1 %other, label %extra, label %join
         extra:
           %l = load i32, ptr %p
           br label %join
         join:
           %m = phi i32 [ %l, %extra ], [ poison, %entry ]
           %d = select i1 %other, i32 %m, i32 %x
           %b = udiv i32 %a, %d
           ret i32 %b
         }",
        &[
            ("i1 false", "i1 true"),
            ("(ptr %p, i32 noundef", "(ptr noundef %p, i32 noundef"),
            (
                "%d = select i1 %other, i32 %m",
                "%n = load i32, ptr %p\n %d = select i1 %other, i32 %n",
            ),
            (
                "%d = select i1 %other, i32 %m",
                "%n = udiv i32 1, %a\n %d = select i1 %other, i32 %n",
            ),
        ],
    );
}

#[test]
fn a_caller_may_skip_a_thunk() {
    check(
        "declare i32 @merged(i32, i32)
         define i32 @shared(i32 %x) nounwind {
           %r = tail call i32 @merged(i32 %x, i32 5)
           ret i32 %r
         }
         define i32 @before(i32 %x) {
           %slot = alloca i32
           call void @use(ptr %slot)
           %r = call i32 @shared(i32 %x)
           ret i32 %r
         }
         define i32 @after(i32 %x) {
           %slot = alloca i32
           call void @use(ptr %slot)
           %r = call i32 @merged(i32 %x, i32 5) nounwind
           ret i32 %r
         }",
        &[("i32 5", "i32 6"), ("%r = call", "%r = tail call")],
    );
}

#[test]
fn a_region_without_an_exit() {
    check(
        "define void @before() {
           call void @use(ptr @g)
           br label %spin
         spin:
           br label %spin
         }
         define void @after() {
           call void @shared()
           unreachable
         }
         define void @shared() noreturn {
           call void @use(ptr @g)
           br label %spin
         spin:
           br label %spin
         }",
        &[
            ("br label %spin", "ret void"),
            ("br label %spin", "unreachable"),
        ],
    );
}

#[test]
fn a_refused_rewrite_is_dropped_with_a_warning() {
    let (host, context) = (Host::new(), Context::new());
    let mut counts = (0, 0);
    for seed in 0..240 {
        let ir = synthetic::generate(&context, seed).print();
        let victim = text(&format!("@f0_{seed}"));
        let checker = |rewrite: &Rewrite| {
            let is_victim = rewrite.changed.iter().filter(|(_, new)| new.name == victim);
            Vec::from_iter(is_victim.map(|&(index, _)| (index, Fault("it is unlucky".into()))))
        };
        let mut options = synthetic::options(seed);
        let strict = share::run(
            ir.clone(),
            share::Job {
                checker: &checker,
                ..share::Job::new(&options, &host.target)
            },
        );
        counts.0 += usize::from(strict.is_err_and(|error| error.to_string().contains("unlucky")));

        (options.share_everything, options.techniques.trials) = (false, false);
        let outcome = share::run(
            ir.clone(),
            share::Job {
                checker: &checker,
                ..share::Job::new(&options, &host.target)
            },
        )
        .unwrap();
        context.parse(&outcome.ir).unwrap().verify().unwrap();
        let rest = &ir[ir.find(&format!("{victim}(")).unwrap()..];
        assert!(outcome.ir.contains(&rest[..rest.find("\n}").unwrap()]));
        for warning in &outcome.warnings {
            assert!(warning.contains(&victim[1..]) && warning.ends_with("it is unlucky"));
        }
        counts.1 += outcome.warnings.len();
    }
    assert!(counts.0 > 120 && counts.1 > 5, "{counts:?}");
}

#[test]
fn stores_to_new_slots_are_told_apart_through_a_merged_bodys_phis() {
    check(
        "define void @before(i1 %c, i32 %x, i32 %y) {
         entry:
           %s = alloca [4 x i8]
           %t = alloca [4 x i8]
           %sum = add i32 %x, 1
           br i1 %c, label %side, label %join
         side:
           br label %join
         join:
           %either = phi i32 [ %x, %entry ], [ %y, %side ]
           store i32 %sum, ptr %s
           store i32 %either, ptr %t
           ret void
         }
         define void @after(i1 %c, i32 %x, i32 %y) {
           call void @shared(i1 %c, i32 %x, i32 %y, i1 true)
           ret void
         }
         define void @shared(i1 %c, i32 %x, i32 %y, i1 %first) {
         entry:
           %s = alloca [4 x i8]
           %t = alloca [4 x i8]
           br i1 %first, label %own, label %both
         own:
           %made = add i32 %x, 1
           br label %both
         both:
           %sum = phi i32 [ poison, %entry ], [ %made, %own ]
           br i1 %c, label %side, label %join
         side:
           br label %join
         join:
           %either = phi i32 [ %x, %both ], [ %y, %side ]
           store i32 %sum, ptr %s
           store i32 %either, ptr %t
           ret void
         }",
        &[("i1 true", "i1 false"), ("store i32 %sum", "store i32 %x")],
    );
}
