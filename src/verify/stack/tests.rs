//! Links a small program for each processor, and holds mutants of it against it.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use super::{Comparison, Stacks};
use crate::image::Image;
use crate::llvm::{Context, TargetSettings};
use crate::measure;
use crate::verify::tests::LLD;
use crate::verify::{Difference, Kind};

const TARGETS: [&str; 5] = [
    "thumbv6m-none-eabi",
    "thumbv7m-none-eabi",
    "riscv32imac-unknown-none-elf",
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
];

/// `FRAME n` stands for a stack slot of so many bytes. No two slots have one size.
const PROGRAM: &str = r#"
@vectors = constant [8 x ptr] [ptr @direct, ptr @panicking, ptr @outer, ptr @recurring, ptr @ping,
  ptr @passing, ptr @huge, ptr @step], section ".vectors"
@first = internal global ptr @middle
@second = internal global ptr @inner
@steps = internal global ptr @step
@flag = global i1 false
define void @use(ptr %a) #0 { store volatile i8 0, ptr %a
  ret void }
define internal void @leaf() #0 { FRAME 1000 ret void }
define internal void @direct() #0 { call void @leaf() FRAME 100 ret void }

define internal void @rust_begin_unwind() noreturn #0 { FRAME 200 br label %stop
stop: br label %stop }
define internal void @panicking(i1 %fails) #0 { FRAME 104 br i1 %fails, label %fail, label %work
fail: call void @rust_begin_unwind()
  unreachable
work: call void @beside_panic() call void @use(ptr %a) ret void }
define internal void @beside_panic() #0 { FRAME 16 ret void }

define internal void @outer() #0 { %f = load volatile ptr, ptr @first
  call void %f() FRAME 112 ret void }
define internal void @middle() #0 { %f = load volatile ptr, ptr @second
  call void %f() FRAME 128 ret void }
define internal void @inner() #0 { FRAME 144 ret void }

define internal void @recurring() #0 { FRAME 32 %more = load volatile i1, ptr @flag
  br i1 %more, label %again, label %end
again: call void @recurring() call void @use(ptr %a) br label %end
end: ret void }
define internal void @ping() #0 { call void @use(ptr null) tail call void @pong() ret void }
define internal void @pong() #0 { call void @use(ptr null) tail call void @ping() ret void }
define internal void @step() #0 { %f = load volatile ptr, ptr @steps
  tail call void %f() ret void }

define internal void @a.shared.0(ptr %callee) #0 { FRAME 160 call void %callee()
  call void @use(ptr %a) ret void }
define internal void @passed() #0 { FRAME 300 ret void }
define internal void @passing() #0 { call void @a.shared.0(ptr @passed) FRAME 176 ret void }
define internal void @huge(i32 %case) #1 { FRAME 70000
  switch i32 %case, label %end [ i32 0, label %c0 i32 1, label %c1 i32 2, label %c2
    i32 3, label %c3 i32 4, label %c4 ]
c0: call void @inner() br label %end
c1: call void @leaf() br label %end
c2: call void @beside_panic() br label %end
c3: call void @use(ptr null) br label %end
c4: call void @use(ptr @flag) br label %end
end: call void @use(ptr %a) ret void }
attributes #0 = { noinline nounwind }
attributes #1 = { noinline nounwind "probe-stack"="inline-asm" }
"#;

const SCRIPT: &str = "SECTIONS { . = 0x10000; .vectors : { KEEP(*(.vectors)) } }";

type Edits<'a> = &'a [(&'a str, &'a str)];

/// The object, and its image.
fn link(settings: &TargetSettings, edits: Edits) -> (Vec<u8>, Image) {
    let edit = |text: String, (old, new): &(&str, &str)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    };
    let text = edits.iter().fold(PROGRAM.to_owned(), edit);
    let mut parts = text.split("FRAME ");
    let mut ir = parts.next().unwrap().to_owned();
    for part in parts {
        let (bytes, rest) = part.split_once([' ', '\n']).unwrap();
        ir += &format!("%a = alloca [{bytes} x i8]\ncall void @use(ptr %a)\n{rest}");
    }
    let machine = measure::measurable(settings).machine().unwrap();
    let object = Context::new()
        .parse(&ir)
        .unwrap()
        .emit_object(&machine)
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.o"), &object).unwrap();
    fs::write(folder.path().join("link.x"), SCRIPT).unwrap();
    let arguments = "-flavor gnu a.o -Tlink.x -e use --emit-relocs --gc-sections".split(' ');
    let linked = Command::new(&*LLD)
        .args(arguments)
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(linked.status.success(), "{linked:?}");
    (
        object,
        Image::read(fs::read(folder.path().join("a.out")).unwrap()).unwrap(),
    )
}

#[test]
fn frames_are_those_that_llvm_states_and_chains_add_them_up() {
    for name in TARGETS {
        let settings = TargetSettings::for_tests(name);
        let (object, image) = link(&settings, &[]);
        let stacks = Stacks::of(&image, settings.target);
        let function = |symbol: &str| stacks.get(symbol).unwrap();
        let symbols =
            ["leaf", "direct", "middle", "recurring", "passing", "huge"].map(String::from);
        let costs = measure::costs(&object, &symbols, settings.target).unwrap();
        for (symbol, cost) in symbols.iter().zip(costs) {
            assert_eq!(function(symbol).frame, cost.frame, "{name}: {symbol}");
        }
        for chain in [
            &["direct", "leaf", "use"][..],
            &["outer", "middle", "inner", "use"],
            &["passing", "a.shared.0", "passed", "use"],
            &["huge", "leaf", "use"],
            &["panicking", "beside_panic", "use"],
        ] {
            let sum: u64 = chain.iter().map(|it| function(it).frame).sum();
            assert_eq!(
                function(chain[0]).depths.calm.whole,
                sum,
                "{name}: {chain:?}"
            );
        }
        assert_eq!(function("passing").depths.calm.at_pointer, None, "{name}");
        assert!(
            function("middle").is_entry && !function("leaf").is_entry,
            "{name}"
        );
    }
}

#[test]
fn shared_machine_code_counts_as_a_part_of_its_user() {
    let assembly = [
        ".section .text.by_hand,\\22ax\\22; .syntax unified; .globl user; .thumb_func",
        "user: push {r4, lr}; sub sp, #16; bl __outlined_code_0; b __outlined_tail_0",
        ".thumb_func; __outlined_tail_0: add sp, #16; pop {r4, lr}; b direct",
        ".p2align 2; .thumb_func; __outlined_code_0: movs r0, #0; .size __outlined_code_0, 2",
        "nop; .thumb_func; callee: push {r4, r5, r6, lr}; pop {r4, r5, r6, pc}",
    ];
    let lines = assembly
        .map(|line| format!("module asm \"{line}\"\n"))
        .concat();
    let start = lines + "declare void @user()\n@vectors = constant [9 x ptr] [ptr @user,";
    let settings = TargetSettings::for_tests(TARGETS[1]);
    let (_, image) = link(&settings, &[("@vectors = constant [8 x ptr] [", &start)]);
    let stacks = Stacks::of(&image, settings.target);
    let calls = stacks.get("user").unwrap().calls.iter();
    let mut calls: Vec<_> = calls
        .map(|it| (&*stacks.functions[it.callee].symbols[0], it.held))
        .collect();
    calls.sort_unstable();
    assert_eq!(calls, [("callee", 24), ("direct", 0)]);
}

/// The stacks of a Thumb-1 program, with the assembly of a function `user` whose address is taken.
fn with_thumb1(assembly: &[&str]) -> Stacks {
    let start = ".section .text.by_hand,\\22ax\\22; .syntax unified; .globl user";
    let lines = std::iter::once(&start).chain(assembly);
    let lines: String = lines.map(|it| format!("module asm \"{it}\"\n")).collect();
    let start = lines + "declare void @user()\n@vectors = constant [9 x ptr] [ptr @user,";
    let settings = TargetSettings::for_tests(TARGETS[0]);
    let (_, image) = link(&settings, &[("@vectors = constant [8 x ptr] [", &start)]);
    Stacks::of(&image, settings.target)
}

#[test]
fn a_function_that_ends_in_a_shared_tail_returns_to_its_caller() {
    let stacks = with_thumb1(&[
        ".thumb_func; user: push {r4, lr}; ldr r4, =callee; blx r4; blx r4; pop {r4, pc}; .ltorg",
        ".thumb_func; callee: push {r4, r5, r6, lr}; bl __outlined_tail_0",
        ".thumb_func; __outlined_tail_0: pop {r4, r5, r6, pc}",
    ]);
    let user = stacks.get("user").unwrap();
    assert_eq!(
        (user.depths.calm.direct, &*user.pointer_calls),
        (24, &[][..])
    );
    let stacks = with_thumb1(&[
        ".thumb_func; user: push {r4, lr}; cmp r0, #0; beq 1f; bl __outlined_tail_0",
        "1: bl callee; pop {r4, pc}",
        ".thumb_func; callee: push {r4, r5, r6, lr}; pop {r4, r5, r6, pc}",
        ".thumb_func; __outlined_tail_0: pop {r4, pc}",
    ]);
    assert_eq!(stacks.get("user").unwrap().depths.calm.direct, 24);
}

#[test]
fn a_way_to_a_panic_is_one_though_the_handler_may_take_it_too() {
    let start = "_ZN4core9panicking9panic_fmt17h0000000000000000E";
    let stacks = with_thumb1(&[
        &format!(".thumb_func; {start}: push {{r7, lr}}; bl handler"),
        ".thumb_func; handler: push {r7, lr}; cmp r0, #0; beq 1f; bl fail; 1: b 1b",
        &format!(".thumb_func; fail: push {{r7, lr}}; bl {start}"),
        ".thumb_func; user: push {r4, lr}; cmp r0, #0; beq 1f; bl fail; 1: pop {r4, pc}",
    ]);
    assert!(stacks.get("fail").unwrap().is_panic);
    assert_eq!(stacks.get("user").unwrap().depths.calm.direct, 8);
}

#[test]
fn each_way_to_take_more_stack_is_found_and_blamed_on_its_functions() {
    // The edits, the words of one message, and a function that it names.
    let mutants: &[(Edits, &str, &str)] = &[
        (
            &[("FRAME 1000 ", "FRAME 1100 ")],
            "from `direct` takes",
            "leaf",
        ),
        (
            &[("FRAME 200 ", "FRAME 300 ")],
            "`panicking`, counting calls that panic",
            "rust_begin_unwind",
        ),
        // The panic is still the deeper.
        (
            &[("FRAME 16 ", "FRAME 116 ")],
            "from `panicking` takes",
            "beside_panic",
        ),
        // No one of them is past the limit.
        (
            &[
                ("FRAME 144 ", "FRAME 192 "),
                ("FRAME 128 ", "FRAME 144 "),
                ("FRAME 112 ", "FRAME 128 "),
            ],
            "from `outer` takes",
            "inner",
        ),
        (
            &[("FRAME 300 ", "FRAME 400 ")],
            "from `passing` takes",
            "passed",
        ),
        (
            &[("FRAME 70000", "FRAME 70100")],
            "from `huge` takes",
            "huge",
        ),
        (
            &[("FRAME 32 ", "FRAME 48 ")],
            "recursion through `recurring`",
            "recurring",
        ),
        (
            &[("tail call void @pong", "notail call void @pong")],
            "recursion through `p",
            "ping",
        ),
        (
            &[("tail call void %f", "notail call void %f")],
            "recursion through `step`",
            "step",
        ),
    ];
    for name in TARGETS {
        let settings = TargetSettings::for_tests(name);
        let stock = Stacks::of(&link(&settings, &[]).1, settings.target);
        let compare = |edits| -> Vec<Difference> {
            let ours = Stacks::beside(&link(&settings, edits).1, settings.target, Some(&stock));
            Comparison::new(&stock, &ours).differences(settings.target, 64)
        };
        let harmless = [("FRAME 1000 ", "FRAME 1048 "), ("@inner", "@renamed")];
        assert_eq!(compare(&harmless), [], "{name}");
        let found = compare(&[("FRAME 1000 ", "FRAME 1100 "), ("FRAME 100 ", "FRAME 116 ")]);
        let culprits = BTreeSet::from_iter(found[0].culprits.iter().map(String::as_str));
        let expected = match settings.target.is_firmware() {
            true => &["leaf"][..],
            false => &["direct", "leaf", "use"],
        };
        assert_eq!(Vec::from_iter(culprits), expected, "{name}");
        // Armv6-M has no tail calls to lose.
        let applies = |it: &&(Edits, &str, &str)| name != TARGETS[0] || !it.0[0].0.contains("tail");
        for &(edits, words, symbol) in mutants.iter().filter(applies) {
            let found = compare(edits);
            let tells = |it: &Difference| {
                it.message.contains(words) && it.symbols.iter().any(|it| it == symbol)
            };
            assert!(found.iter().any(tells), "{name}: {words}: {found:#?}");
        }
    }
}

#[test]
fn only_a_hosted_turn_may_take_a_tenth_more_and_so_may_its_chain() {
    for name in TARGETS {
        let settings = TargetSettings::for_tests(name);
        let image = |frame| link(&settings, &[("FRAME 32 ", frame)]).1;
        let stock = Stacks::of(&image("FRAME 2000 "), settings.target);
        let kinds = |frame| -> Vec<Kind> {
            let ours = Stacks::beside(&image(frame), settings.target, Some(&stock));
            let found = Comparison::new(&stock, &ours).differences(settings.target, 64);
            found.iter().map(|it| it.kind).collect()
        };
        let both = [Kind::Stack, Kind::Recursion];
        let slightly = if settings.target.is_firmware() {
            &both[..]
        } else {
            &[]
        };
        assert_eq!(kinds("FRAME 2096 "), slightly, "{name}");
        assert_eq!(kinds("FRAME 2400 "), both, "{name}");
    }
}

/// As when a `Debug` method's field is called directly, and writes to an adapter that the method made.
#[test]
fn a_pointer_that_became_a_direct_call_is_no_growth() {
    let takes_both =
        "@outer() #0 { %g = load volatile ptr, ptr @second\nstore volatile ptr %g, ptr @given";
    let stock_edits = [
        ("@flag = ", "@given = global ptr null\n@flag = "),
        (
            "%f = load volatile ptr, ptr @second",
            "%f = load volatile ptr, ptr @given",
        ),
        ("@outer() #0 {", takes_both),
    ];
    let resolved = (
        "%f = load volatile ptr, ptr @first\n  call void %f()",
        "call void @middle()",
    );
    for name in TARGETS {
        let settings = TargetSettings::for_tests(name);
        let stock = Stacks::of(&link(&settings, &stock_edits).1, settings.target);
        let compare = |edits: Edits| {
            let image = link(&settings, &[&stock_edits, edits].concat()).1;
            let ours = Stacks::beside(&image, settings.target, Some(&stock));
            Comparison::new(&stock, &ours).differences(settings.target, 64)
        };
        assert_eq!(compare(&[resolved]), [], "{name}");
        assert_ne!(
            compare(&[resolved, ("FRAME 128 ", "FRAME 228 ")]),
            [],
            "{name}"
        );
    }
}
