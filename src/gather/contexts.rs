//! Finds the functions that call one that returns twice, or that change stacks.
//!
//! rustc marks none of them. Such a function comes back to a frame, so that frame must be the one
//! that the source gave it.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::llvm::{Global, Module, Value};

/// Without leading underscores. Any name with `setjmp` in it counts too.
const OF_C: [&str; 4] = ["getcontext", "swapcontext", "savectx", "vfork"];

const STACK_POINTERS: [&str; 7] = ["sp", "rsp", "msp", "psp", "msp_ns", "psp_ns", "control"];

/// The labels of all module assembly that saves or replaces the stack pointer.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Contexts(FxHashSet<String>);

impl Contexts {
    pub(super) fn note(&mut self, assembly: &str) {
        if statements(assembly).any(|words| saves_stack(&words) || replaces_stack(&words)) {
            let labels = assembly
                .split(['\n', ';'])
                .filter_map(|it| it.split_once(':'));
            (self.0).extend(labels.map(|(label, _)| label.trim().trim_matches('"').to_owned()));
        }
    }

    /// Keeps such functions from being inlined, and their callees out of them. Returns them.
    pub(super) fn keep_frames<'m>(&self, module: &'m Module<'_>) -> Vec<Global<'m>> {
        let mut pending: Vec<_> = module.functions().filter(|&it| self.saves(it)).collect();
        let mut savers = FxHashSet::from_iter(pending.iter().copied());
        let (mut tied, mut is_in_a_pointer) = (FxHashSet::default(), false);
        while let Some(saver) = pending.pop() {
            for user in saver.value().users() {
                let Some(caller) = user.function() else {
                    is_in_a_pointer |= !saver.is_definition() && is_of_c(&saver.name());
                    continue;
                };
                tied.insert(caller);
                if user.callee() != Some(saver) {
                    is_in_a_pointer |= user.assembly().is_none() && is_of_c(&saver.name());
                } else if is_last_act(user, caller) && savers.insert(caller) {
                    // A wrapper that jumps to the function saves its own caller's frame.
                    pending.push(caller);
                }
            }
        }
        let is_tied = |function: &Global<'m>| {
            tied.contains(function)
                || function.blocks().flatten().any(|inst| {
                    (is_in_a_pointer && inst.is_indirect_call())
                        || (inst.assembly()).is_some_and(|text| changes_context(&text))
                })
        };
        let functions: Vec<_> = module.functions().filter(is_tied).collect();
        for &function in &functions {
            let may_stay_apart =
                |it: Global<'_>| it.is_function() && !it.has_attribute("alwaysinline");
            if may_stay_apart(function) {
                function.add_attribute("noinline");
            }
            (function.calls())
                .filter(|call| {
                    call.callee()
                        .is_some_and(|it| it.is_definition() && may_stay_apart(it))
                })
                .for_each(|call| call.add_call_attribute("noinline"));
        }
        functions
    }

    fn saves(&self, function: Global<'_>) -> bool {
        let name = function.name();
        function.has_attribute("returns_twice")
            || (!function.has_attribute("noreturn")
                && !function.is_definition()
                && (is_of_c(&name) || self.0.contains(&*name)))
    }
}

fn is_of_c(name: &str) -> bool {
    name.contains("setjmp") || OF_C.contains(&name.trim_start_matches('_'))
}

fn is_last_act(call: Value<'_>, caller: Global<'_>) -> bool {
    (caller.blocks())
        .any(|block| matches!(block[..], [.., last, end] if last == call && end.is_return()))
}

fn changes_context(assembly: &str) -> bool {
    assembly.contains("setjmp") || statements(assembly).any(|words| replaces_stack(&words))
}

/// Each instruction's mnemonic and operands, in lower case and without the labels before it.
fn statements(assembly: &str) -> impl Iterator<Item = Vec<String>> {
    assembly.split(['\n', ';']).map(|statement| {
        let statement = statement.rsplit(": ").next().unwrap_or_default().trim();
        let (mnemonic, operands) = statement.split_once([' ', '\t']).unwrap_or_default();
        let words = [mnemonic].into_iter().chain(operands.split(','));
        (words.map(|word| word.trim().trim_start_matches('%').to_lowercase())).collect()
    })
}

fn is_stack_pointer(word: &str) -> bool {
    STACK_POINTERS.contains(&word)
}

/// Whether an instruction copies the stack pointer to another register or to memory.
fn saves_stack(words: &[String]) -> bool {
    match words {
        [mnemonic, first, ..] if ["str", "sw", "sd"].contains(&mnemonic.as_str()) => {
            is_stack_pointer(first)
        }
        [mnemonic, _, source] if mnemonic.starts_with("lea") => source.contains("rsp"),
        [mnemonic, frame, _] if mnemonic == "mov" && ["r7", "x29", "rbp"].contains(&&**frame) => {
            false
        }
        [mnemonic, _, source] => mnemonic.starts_with('m') && is_stack_pointer(source),
        _ => false,
    }
}

/// Whether an instruction gives the stack pointer a value that does not come from its own.
fn replaces_stack(words: &[String]) -> bool {
    const WRITERS: [&str; 10] = [
        "mov", "mv", "msr", "ldr", "lw", "la", "li", "lui", "csrrw", "xchg",
    ];
    match words {
        // AT&T's syntax has the destination last.
        [mnemonic, _, last] if mnemonic == "movq" => is_stack_pointer(last),
        [mnemonic, first, ..] => {
            is_stack_pointer(first) && WRITERS.contains(&mnemonic.trim_end_matches(".w"))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::Contexts;
    use crate::llvm::{Context, TargetSettings};

    fn tied(assembly: &str, ir: &str) -> Vec<String> {
        TargetSettings::for_tests("thumbv7m-none-eabi");
        let context = Context::new();
        let module = context.parse(ir).unwrap();
        let mut contexts = Contexts::default();
        contexts.note(assembly);
        let functions = contexts.keep_frames(&module);
        assert!(functions.iter().all(|it| it.has_attribute("noinline")));
        functions.iter().map(|it| it.name().into()).collect()
    }

    fn caller_of(name: &str) -> String {
        format!(
            "declare i32 @{name}()
             define i32 @f() {{ %r = call i32 @{name}()\n%s = add i32 %r, 1\nret i32 %s }}
             define i32 @outer(ptr %p) {{ %r = call i32 @f()\ncall void %p()\nret i32 %r }}\n"
        )
    }

    #[test]
    fn a_caller_of_what_returns_twice_keeps_its_frame() {
        for name in ["setjmp", "_setjmp", "__sigsetjmp", "vfork", "getcontext"] {
            assert_eq!(tied("", &caller_of(name)), ["f"], "{name}");
        }
        assert!(tied("", &caller_of("puts")).is_empty());
    }

    #[test]
    fn assembly_that_saves_the_stack_pointer_counts_under_any_name() {
        for (code, saves) in [
            ("mov r2, sp", true),
            ("sw sp, 4(a0)", true),
            ("lea rdx, [rsp + 8]", true),
            ("ldr r0, [sp, #4]", false),
            ("addi sp, sp, -16", false),
        ] {
            let found = tied(&format!("mark:\n  {code}\n"), &caller_of("mark"));
            assert_eq!(found.len(), usize::from(saves), "{code}");
        }
    }

    #[test]
    fn wrappers_and_pointers_are_followed() {
        let wrapped = caller_of("setjmp").replace("%s = add i32 %r, 1\nret i32 %s", "ret i32 %r");
        assert_eq!(tied("", &wrapped), ["f", "outer"]);
        let in_table = caller_of("setjmp") + "@table = constant ptr @setjmp";
        assert_eq!(tied("", &in_table), ["f", "outer"]);
    }

    #[test]
    fn a_function_that_changes_stacks_keeps_its_frame() {
        for (code, changes) in [
            ("msr PSP, r0", true),
            ("mv sp, a0", true),
            ("mrs r0, MSP", false),
        ] {
            let ir = format!("define void @f() {{ call void asm \"{code}\", \"\"()\nret void }}");
            assert_eq!(tied("", &ir).len(), usize::from(changes), "{code}");
        }
    }
}
