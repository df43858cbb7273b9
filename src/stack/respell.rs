//! Finds a form of a recursive function whose frame is no larger than in the stock build.
//!
//! How many slots the register allocator spills to depends on the order of phis and blocks. So equal
//! code may take a few bytes more, which a recursion multiplies.

use rayon::prelude::*;

use crate::cache::Cache;
use crate::error::Result;
use crate::ir::{Function, Module};
use crate::llvm::TargetSettings;
use crate::measure::{FUNCTION_CLEAN_UP, Method, Trial};
use crate::verify::stack::Stacks;

/// Passes that only reorder. The first leaves the function as it is.
const SPELLINGS: [&str; 7] = [
    "no-op-function",
    "reg2mem,mem2reg",
    "sink",
    "reg2mem,mem2reg,reg2mem,mem2reg",
    "sink,reg2mem,mem2reg",
    "loop-simplify,lcssa,reg2mem,mem2reg",
    "break-crit-edges,sink,reg2mem,mem2reg",
];

/// A frame that is larger by more holds other code.
const MOST_BY_CHANCE: u64 = 64;

/// The symbols of the functions that need passes, each with its passes.
pub(super) fn needed(
    module: &Module,
    stock: &Stacks,
    target: &TargetSettings,
    cache: &Cache,
) -> Result<Vec<(String, &'static str)>> {
    let recurring = module.functions.iter().filter_map(|function| {
        let old = stock
            .get(function.symbol())
            .filter(|it| it.recursion.is_some())?;
        let may_change = ["naked", "optnone"]
            .iter()
            .all(|it| !function.has_attribute(it));
        (function.has_body() && may_change).then_some((function, old.frame))
    });
    let mut left: Vec<(&Function, u64)> = recurring.collect();
    let mut needed = Vec::new();
    for passes in SPELLINGS {
        let trials = left.par_iter().map(|it| Trial {
            excerpt: module.excerpt(&module.print_trial_function(it.0), |_| None),
            recipe: passes,
        });
        let pipeline = format!("{FUNCTION_CLEAN_UP},function({passes})");
        let method = Method {
            name: "spelling",
            lists_mentions: false,
            prepare: &|_, trial, machine| trial.run_passes(&pipeline, machine),
        };
        let measured = method.run(module, trials, target, cache)?;
        let mut frames = measured.iter().map(|it| it.cost.frame);
        left.retain(|&(function, most)| {
            let frame = frames.next().expect("each has a cost");
            if frame <= most && passes != SPELLINGS[0] {
                needed.push((function.symbol().to_owned(), passes));
            }
            frame > most && frame <= most + MOST_BY_CHANCE
        });
    }
    Ok(needed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure;
    use crate::verify::stack::{Call, Function as Compiled};

    /// A loop that permutes more values than there are registers.
    fn program(count: usize, step: usize) -> String {
        let each = |line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
        let phis = each(&|it| {
            format!(
                "  %v{it} = phi i32 [ {it}, %entry ], [ %n{}, %again ]\n",
                (it * step + 1) % count
            )
        });
        let work = each(&|it| format!("  %n{it} = xor i32 %v{it}, %v{}\n", (it + step) % count));
        let ends = each(&|it| format!("  store volatile i32 %n{it}, ptr %p\n"));
        format!(
            "define void @f(ptr %p) {{\nentry:\n  br label %turn\nturn:\n{phis}{work}  %more = load volatile i1, ptr %p\n  \
             br i1 %more, label %again, label %end\nagain:\n  call void @f(ptr %p)\n  br label %turn\nend:\n{ends}  ret void\n}}\n"
        )
    }

    fn frame(ir: &str, passes: &str, target: &TargetSettings) -> u64 {
        let object = measure::compile(ir, &measure::measurable(target), |mut module, machine| {
            module.run_passes(&format!("{FUNCTION_CLEAN_UP},function({passes})"), machine)?;
            module.emit_object(machine)
        });
        measure::costs(&object.unwrap().output, &["f".to_owned()], target.target).unwrap()[0].frame
    }

    #[test]
    fn a_frame_that_is_larger_by_chance_is_brought_back() {
        let (target, mut mended) = (TargetSettings::for_tests("thumbv6m-none-eabi"), 0);
        for (count, step) in (6..10).flat_map(|count| (1..4).map(move |step| (count, step))) {
            let ir = measure::compile(&program(count, step), &target, |mut module, machine| {
                module.run_passes("no-op-module", machine)?;
                Ok(module.print())
            });
            let ir = ir.unwrap().output;
            let frames = SPELLINGS.map(|passes| frame(&ir, passes, &target));
            let least = frames.into_iter().min().unwrap();
            let stock = Stacks::new(vec![Compiled {
                symbols: vec!["f".to_owned()],
                frame: least,
                calls: vec![Call {
                    callee: 0,
                    held: least,
                }],
                ..Compiled::default()
            }]);
            let module = Module::parse(ir.clone()).unwrap();
            let found = needed(&module, &stock, &target, &Cache::default()).unwrap();
            assert_eq!(found.is_empty(), frames[0] == least, "{frames:?}");
            for (_, passes) in found {
                assert_eq!(frame(&ir, passes, &target), least);
                mended += 1;
            }
        }
        assert_ne!(mended, 0);
    }
}
