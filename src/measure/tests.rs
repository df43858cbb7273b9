use rayon::prelude::*;

use super::{Measured, Method, Trial, compile};
use crate::cache::Cache;
use crate::ir::{InliningTrial, Module};
use crate::llvm::{Context, TargetSettings};
use crate::synthetic;

const TARGETS: [&str; 4] = [
    "thumbv6m-none-eabi",
    "riscv32imac-unknown-none-elf",
    "x86_64-unknown-linux-gnu",
    "x86_64-pc-windows-msvc",
];

fn parsed(ir: &str, target: &TargetSettings) -> Module {
    let printed = compile(ir, target, |mut module, machine| {
        module.run_passes("verify", machine)?;
        Ok(module.print())
    });
    Module::parse(printed.unwrap().output).unwrap()
}

fn definitions(module: &Module) -> Vec<usize> {
    Vec::from_iter((0..module.functions.len()).filter(|&it| module.functions[it].has_body()))
}

fn measure(
    module: &Module,
    all: &[usize],
    target: &TargetSettings,
    cache: &Cache,
) -> Vec<Measured> {
    let trials = all.par_iter().map(|&function| Trial {
        excerpt: module.inlining_excerpt(&InliningTrial {
            function,
            inlined: Vec::new(),
        }),
        recipe: (),
    });
    let method = Method {
        name: "test",
        lists_mentions: true,
        prepare: &|_, trial, machine| trial.run_passes("function(instsimplify)", machine),
    };
    method.run(module, trials, target, cache).unwrap()
}

fn of_text(ir: &str, target: &TargetSettings, cache: &Cache) -> Vec<Measured> {
    let module = parsed(ir, target);
    measure(&module, &definitions(&module), target, cache)
}

#[test]
fn a_trial_tells_its_bytes_and_its_frame() {
    let ir = "declare void @use(ptr)
        define void @empty() nounwind { ret void }
        define void @deep() nounwind uwtable { %a = alloca [1000 x i8]
          call void @use(ptr %a) call void @use(ptr %a) ret void }";
    for name in TARGETS {
        let target = TargetSettings::for_tests(name);
        let costs = Vec::from_iter(
            of_text(ir, &target, &Cache::default())
                .iter()
                .map(|it| it.cost),
        );
        assert!(
            0 < costs[0].bytes && costs[0].bytes + 12 < costs[1].bytes,
            "{name}: {costs:?}"
        );
        assert_eq!(
            costs[0].frame,
            target.target.costs().return_address,
            "{name}"
        );
        assert!((1000..1072).contains(&costs[1].frame), "{name}: {costs:?}");
    }
}

#[test]
fn a_function_measures_the_same_in_any_batch() {
    for (seed, name) in (0..).zip(&TARGETS[..3]) {
        let target = TargetSettings::for_tests(name);
        let context = Context::new();
        let mut programs = synthetic::generate(&context, seed);
        (1..4)
            .for_each(|it| (programs.link(synthetic::generate(&context, seed + 10 * it))).unwrap());
        let module = parsed(&programs.print(), &target);
        let all = definitions(&module);
        let together = measure(&module, &all, &target, &Cache::default());
        assert!(together.len() > 3);
        for (function, together) in all.into_iter().zip(together) {
            let alone = measure(&module, &[function], &target, &Cache::default()).remove(0);
            assert_eq!(
                (alone.cost, alone.calls, alone.mentions),
                (together.cost, together.calls, together.mentions),
                "{name}"
            );
        }
    }
}

const PROGRAM: &str = r#"%pair = type { i32, i32 }
    @file = private unnamed_addr constant [8 x i8] c"main.rs\00"
    @location = private unnamed_addr constant { ptr, i32 } { ptr @file, i32 17 }
    @setting = private unnamed_addr constant i32 5
    @port = external global i32
    declare void @_ZN3app4fail17h0123456789abcdefE(ptr) cold
    declare i32 @abs(i32)
    define void @subject(ptr %p) #0 {
      call void asm sideeffect "nop", ""(), !srcloc !0
      %field = getelementptr %pair, ptr %p, i32 0, i32 1
      %read = load i32, ptr %field, !range !1
      %size = call i32 @abs(i32 %read)
      %setting = load i32, ptr @setting
      %sum = add i32 %size, %setting
      store i32 %sum, ptr @port
      call void @_ZN3app4fail17h0123456789abcdefE(ptr @location)
      ret void }
    attributes #0 = { nounwind }
    !0 = !{i64 100}
    !1 = !{i32 0, i32 9}"#;

#[test]
fn the_cache_is_hit_unless_an_edit_can_change_the_code() {
    let target = TargetSettings::for_tests(TARGETS[0]);
    for (old, new, is_hit) in [
        ("i32 17", "i32 18", true),
        ("i64 100", "i64 200", true),
        ("h0123", "h3210", true),
        ("@port", "@other", true),
        ("@subject", "@renamed", true),
        (
            "declare i32",
            "declare void @unused() noinline\ndeclare i32",
            true,
        ),
        ("constant i32 5", "constant i32 500", false),
        ("{ i32, i32 }", "{ [999 x i32], i32 }", false),
        ("@abs", "@unknown", false),
        (" cold", " noreturn", false),
        ("{ nounwind }", "{ minsize optsize }", false),
        ("i32 9", "i32 2", false),
        ("external global", "external hidden global", false),
    ] {
        let (cache, edited) = (Cache::default(), PROGRAM.replace(old, new));
        assert_ne!(edited, PROGRAM);
        of_text(PROGRAM, &target, &cache);
        let warm = of_text(&edited, &target, &cache).remove(0);
        assert_eq!(cache.usage().found, u64::from(is_hit), "{new}");
        let cold = of_text(&edited, &target, &Cache::default()).remove(0);
        assert_eq!(
            (warm.cost, warm.calls, warm.mentions),
            (cold.cost, cold.calls, cold.mentions)
        );
    }
    let (cache, mut other) = (Cache::default(), target.clone());
    other.features = "+reserve-r9".to_owned();
    for target in [&target, &other] {
        of_text(PROGRAM, target, &cache);
    }
    assert_eq!(cache.usage().found, 0);
}
