use super::choose::{Choice, Item, Tally};
use crate::llvm::{Context, Machine, Module, TargetSettings};
use crate::optimise::{cold_paths, equal_functions, held, llvm_pipelines};

pub(super) const TARGETS: [&str; 3] = [
    "thumbv7m-none-eabi",
    "riscv32imac-unknown-none-elf",
    "x86_64-unknown-linux-gnu",
];

/// The module's text after `step`. `#0` asks for size.
pub(super) fn after(target: &str, ir: &str, step: impl Fn(&mut Module<'_>, &Machine)) -> String {
    let machine = TargetSettings::for_tests(target).machine().unwrap();
    let context = Context::new();
    let ir = format!("{ir}\nattributes #0 = {{ minsize optsize nounwind }}");
    let mut module = context.parse(&ir).unwrap();
    module.run_passes("verify", &machine).unwrap();
    step(&mut module, &machine);
    module.verify().unwrap();
    module.print()
}

pub(super) fn inlined(target: &str, ir: &str) -> String {
    after(target, ir, |module, machine| {
        super::run(module, machine, &Default::default(), 20).unwrap()
    })
}

/// Two callers of a function that returns through memory, which costs more than its work.
fn pair(callee: &str, caller: &str) -> String {
    let user = |name: &str| {
        format!(
            "define i32 @{name}(i32 %x) #0 {caller} {{
               %slot = alloca [8 x i8], align 4
               call void @pair(ptr %slot, i32 %x)
               %a = load i32, ptr %slot
               %second = getelementptr i8, ptr %slot, i32 4
               %b = load i32, ptr %second
               %sum = xor i32 %a, %b
               ret i32 %sum
             }}\n"
        )
    };
    format!(
        "define internal void @pair(ptr %out, i32 %x) #0 {callee} {{
           store i32 %x, ptr %out
           %second = getelementptr i8, ptr %out, i32 4
           %y = add i32 %x, 1
           store i32 %y, ptr %second
           ret void
         }}\n{}{}",
        user("one"),
        user("two")
    )
}

#[test]
fn a_callee_that_simplifies_its_callers_is_inlined() {
    for target in TARGETS {
        assert!(
            !inlined(target, &pair("", "")).contains("@pair"),
            "{target}"
        );
    }
}

/// `@check` is worth inlining only because that frees `@fail` and `@report`, which call each other.
#[test]
fn functions_that_only_call_each_other_count_as_saved() {
    let calls = |count: usize| "call void @outside(i32 %x, i32 77777)\n".repeat(count);
    let user = |n: usize| {
        format!(
            "define void @user{n}(i32 %x) #0 {{ call void @check(i32 %x, i32 {n}) ret void }}\n"
        )
    };
    let ir = format!(
        "declare void @outside(i32, i32)
         define internal void @fail(i32 %x) #0 noinline {{ call void @report(i32 %x) ret void }}
         define internal void @report(i32 %x) #0 noinline {{ {} call void @fail(i32 %x) ret void }}
         define internal void @check(i32 %x, i32 %n) #0 {{
           {} %bad = icmp ugt i32 %n, 9
           br i1 %bad, label %failing, label %done
         failing:
           call void @fail(i32 %x)
           br label %done
         done:
           ret void
         }}\n{}",
        calls(80),
        calls(6),
        (0..4).map(user).collect::<String>()
    );
    for target in TARGETS {
        assert!(!inlined(target, &ir).contains("@report"), "{target}");
        let kept = format!("{ir}@kept = constant ptr @report");
        assert!(inlined(target, &kept).contains("@check"), "{target}");
    }
}

#[test]
fn what_pins_a_function_is_respected() {
    let pinned = [
        pair("noinline", ""),
        pair("section \".data\"", ""),
        pair("", "section \".data\""),
        pair("\"target-features\"=\"+dsp\"", ""),
        pair("", "").replace("define internal", "define weak"),
        pair("", "").replace(
            "ret void",
            "call void asm sideeffect \"nop\", \"\"()\nret void",
        ),
        pair("", "").replace("(ptr %slot, i32 %x)", "(ptr %slot, i32 %x) noinline"),
    ];
    for ir in pinned {
        let calls = inlined(TARGETS[0], &ir).matches("call void @pair").count();
        assert_eq!(calls, 2, "{ir}");
    }
}

/// `@checked` is longer than a call, and its failure is the only user of a table of `bytes`.
fn checked(bytes: usize) -> String {
    let stores: String = (0..10)
        .map(|n| format!("store volatile i32 {n}, ptr %p\n"))
        .collect();
    let user = |name: &str| {
        format!(
            "define void @{name}(ptr %p) #0 {{ call void @checked(ptr %p, i1 true)\nret void }}\n"
        )
    };
    format!(
        "@table = private constant [{bytes} x i8] zeroinitializer
         declare void @fail(ptr)
         define internal void @checked(ptr %p, i1 %fine) #0 {{
           {stores}
           br i1 %fine, label %done, label %bad
         bad:
           call void @fail(ptr @table)
           br label %done
         done:
           ret void
         }}\n{}",
        ["a", "b", "c", "d"].map(user).concat()
    )
}

#[test]
fn data_that_dies_counts() {
    for target in TARGETS {
        assert!(
            inlined(target, &checked(1)).contains("@checked"),
            "{target}"
        );
        assert!(
            !inlined(target, &checked(2000)).contains("@table"),
            "{target}"
        );
    }
}

#[test]
fn mutual_recursion_ends_and_leaves_no_mark() {
    let half = |name: &str, other: &str| {
        format!(
            "define internal void @{name}(ptr %p) #0 {{
               %more = load volatile i1, ptr %p
               br i1 %more, label %again, label %done
             again:
               call void @{other}(ptr %p)
               br label %done
             done:
               ret void
             }}\n"
        )
    };
    let ir = half("even", "odd") + &half("odd", "even") + "@entry = global ptr @even";
    let text = inlined(TARGETS[0], &ir);
    assert!(
        text.contains("@even(") && !text.contains("alwaysinline"),
        "{text}"
    );
}

#[test]
fn edges_that_cost_bytes_are_taken_only_if_their_callee_pays_for_all() {
    for (callee_bytes, is_root, taken) in [
        (21.0, false, true),
        (19.0, false, false),
        (99.0, true, false),
    ] {
        let item = |bytes, is_root, mentions| Item {
            bytes,
            is_root,
            mentions,
        };
        let items = [
            item(0.0, true, &[2][..]),
            item(0.0, true, &[2]),
            item(callee_bytes, is_root, &[]),
        ];
        let choices = [0, 1].map(|caller| Choice {
            caller,
            callees: vec![2],
            growth: 10.0,
            mentions: vec![(2, -1)],
        });
        assert_eq!(Tally::solve(&items, &choices, false).taken, [taken; 2]);
    }
}

#[test]
fn only_wholly_equal_functions_are_twins() {
    let function = |name: &str, address: &str, flag: &str, scope: u32| {
        format!(
            "define internal i32 @{name}(ptr %p) {address} #0 {{
               %x = load i32, ptr %p, !alias.scope !{scope}
               store i32 0, ptr %p, !noalias !{scope}
               %y = add {flag} i32 %x, 1
               ret i32 %y
             }}
             define internal i32 @calls_{name}(ptr %p) unnamed_addr #0 {{
               %y = call i32 @{name}(ptr %p)
               ret i32 %y
             }}
             @keeps_{name} = global ptr @calls_{name}\n"
        )
    };
    let ir = [
        function("first", "unnamed_addr", "", 0),
        function("twin", "unnamed_addr", "", 3),
        function("flagged", "unnamed_addr", "nsw", 0),
        function("compared", "", "", 0),
        function("scoped", "unnamed_addr", "", 0).replace("!noalias !0", "!noalias !3"),
    ];
    let scopes = r#"
        !0 = !{!1}
        !1 = distinct !{!1, !2, !"first: argument 0"}
        !2 = distinct !{!2, !"first"}
        !3 = !{!4}
        !4 = distinct !{!4, !5, !"twin: argument 0"}
        !5 = distinct !{!5, !"twin"}"#;
    let text = after(TARGETS[0], &(ir.concat() + scopes), |module, machine| {
        equal_functions::fold(module, machine).unwrap()
    });
    assert!(
        text.contains("@keeps_twin = global ptr @calls_first"),
        "{text}"
    );
    for kept in ["@first(", "@flagged(", "@compared(", "@scoped("] {
        assert!(text.contains(kept), "{kept}");
    }
}

#[test]
fn only_what_panics_alone_reach_is_cold() {
    let leaves = ["message", "cleanup", "both", "work", "last_work"];
    let ir = leaves
        .map(|name| format!("define internal void @{name}() {{ ret void }}\n"))
        .concat()
        + "@vtable = private constant [2 x ptr] [ptr @message, ptr @both]
           declare void @panic(ptr) cold noreturn
           declare i32 @personality(...)
           define void @checked(i1 %fine) personality ptr @personality {
             invoke void @work() to label %test unwind label %pad
           test:
             br i1 %fine, label %done, label %fail
           fail:
             call void @panic(ptr @vtable)
             unreachable
           pad:
             %error = landingpad { ptr, i32 } cleanup
             call void @cleanup()
             resume { ptr, i32 } %error
           done:
             call void @both()
             ret void
           }
           define void @endless() {
             call void @last_work()
             call void @panic(ptr null)
             unreachable
           }";
    let text = after(TARGETS[2], &ir, |module, _| {
        cold_paths::ask_for_size(module, |_| false).unwrap()
    });
    let is_cold = leaves.map(|name| text.contains(&format!("@{name}() #")));
    assert_eq!(is_cold, [true, true, false, false, false]);
}

#[test]
fn an_unlikely_path_makes_its_callees_cold_but_not_what_they_point_to_or_the_work_before_it() {
    let leaves = ["seldom", "stored", "work", "inner_work", "step"];
    let ir = leaves
        .map(|name| format!("define internal void @{name}() {{ ret void }}\n"))
        .concat()
        + "@hook = global ptr null
           declare void @flush() cold
           define internal void @set_up() cold {
             store ptr @stored, ptr @hook
             call void @seldom()
             call void @fill(i1 poison)
             ret void
           }
           define internal void @fill(i1 %more) {
             br label %again
           again:
             call void @step()
             br i1 %more, label %again, label %done
           done:
             ret void
           }
           define internal void @cold_by_its_end() cold {
             call void @inner_work()
             call void @flush()
             ret void
           }
           define void @main(i8 %mode) {
             switch i8 %mode, label %done [ i8 0, label %first i8 1, label %run i8 2, label %other ]
           first:
             call void @set_up()
             br label %done
           run:
             call void @work()
             br label %end
           end:
             call void @flush()
             br label %done
           other:
             call void @cold_by_its_end()
             br label %done
           done:
             ret void
           }";
    let text = after(TARGETS[2], &ir, |module, _| {
        cold_paths::ask_for_size(module, |_| false).unwrap()
    });
    let is_cold = leaves.map(|name| text.contains(&format!("@{name}() #")));
    assert_eq!(is_cold, [true, false, false, false, false]);
}

#[test]
fn a_call_that_becomes_direct_to_an_always_inlined_function_disturbs_nothing() {
    let ir = "declare void @work(i32)
        define internal void @forced(i32 %x) alwaysinline { call void @work(i32 %x)\nret void }
        define internal void @small(i32 %x) { call void @work(i32 1)\nret void }
        define void @first() { call void @forced(i32 2)\nret void }
        define void @second() { call void @small(i32 3)\nret void }";
    let text = after(TARGETS[0], ir, |module, machine| {
        assert_eq!(
            super::apply::apply(module, machine, &[(4, 2)]).unwrap(),
            [4]
        );
    });
    assert!(
        !text.contains("@small") && text.contains("alwaysinline"),
        "{text}"
    );
}

#[test]
fn the_programs_names_do_not_meet_those_of_trials() {
    let ir = pair("", "").replace("ret void", "call void @trial0()\nret void");
    let text = inlined(TARGETS[0], &(ir + "declare void @trial0() #0"));
    assert!(text.contains("call void @trial0()"), "{text}");
}

#[test]
fn excluded_code_takes_in_a_large_callee_as_in_a_stock_build() {
    let body = "store volatile i32 1, ptr %p\n".repeat(300);
    let ir = format!(
        "define internal void @usual(ptr %p) #0 {{ {body} ret void }}
         define internal void @excluded(ptr %p) #0 \"outline-excluded\" {{ {body} ret void }}
         define void @f(ptr %p) #0 {{ call void @usual(ptr %p) call void @excluded(ptr %p) ret void }}"
    );
    after(TARGETS[0], &ir, |module, _| {
        assert_eq!(Vec::from_iter(held::large(module)), ["usual"]);
    });
}

#[test]
fn a_loop_in_ram_becomes_no_library_call() {
    for (placement, calls) in [("", true), ("section \".data\"", false)] {
        let ir = format!(
            "define void @fill(ptr %p, i32 %n) optsize {placement} {{
             entry:
               br label %loop
             loop:
               %i = phi i32 [0, %entry], [%next, %loop]
               %at = getelementptr inbounds i8, ptr %p, i32 %i
               store i8 -1, ptr %at
               %next = add nuw i32 %i, 1
               %more = icmp ult i32 %next, %n
               br i1 %more, label %loop, label %done
             done:
               ret void
             }}"
        );
        let text = after(TARGETS[0], &ir, |module, machine| {
            llvm_pipelines::simplify(module, machine, false).unwrap()
        });
        assert_eq!(text.contains("memset"), calls, "{text}");
    }
}
