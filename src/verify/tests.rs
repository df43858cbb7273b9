//! Shows that each check can fail. A small program is linked twice: as it is, and with one edit.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use super::{Allowance, Difference, Kind, Move, compare, compare_libraries};
use crate::image::{Image, wasm};
use crate::llvm::{Context, TargetSettings};

/// IR, then after a line `---` the linker's options, then after another its script.
struct Program {
    target: &'static str,
    text: &'static str,
}

type Edits<'a> = &'a [(&'a str, &'a str)];

const FIRMWARE: Program = Program {
    target: "thumbv7m-none-eabi",
    text: r#"
@vectors = constant [3 x ptr] [ptr @tick, ptr @uart, ptr @timer], section ".vectors"
@header = constant i32 77, section ".vectors.header"
@first = constant { ptr, ptr } { ptr @text, ptr @uart }, section ".commands"
@second = constant { ptr, ptr } { ptr null, ptr @tick }, section ".commands"
@text = private constant [6 x i8] c"status"
@count = global i32 5
@buffer = global [8 x i32] zeroinitializer
@table = constant [2 x i32] [i32 1, i32 2]
@info = constant i8 0, section ".log.info"
@error = constant i8 0, section ".log.error"
@spare = constant [64 x i8] zeroinitializer
@commands_start = external global i8
@commands_end = external global i8
declare void @timer()
declare extern_weak void @hook()
define void @reset() { call void @erase()
  call void asm "", "r,r,r,r,r,r,r"(ptr @commands_start, ptr @commands_end, ptr @count, ptr @buffer, ptr @table, ptr @info, ptr @error)
  call void asm "", "r,r,r,r,r"(ptr @hook, ptr @work, ptr @memcpy, ptr @wait, ptr @spare)
  ret void }
define void @tick() { store volatile i32 1, ptr @count
  ret void }
define void @uart() { store volatile i32 2, ptr @count
  ret void }
define void @fallback() { store volatile i32 3, ptr @count
  ret void }
define void @work() { ret void }
define void @memcpy() { ret void }
define void @_ZN4core9panicking5panic17h0000000000000000E() { ret void }
define void @erase() section ".fast.erase" { call void @wait() ; erase
  ret void }
define void @wait() section ".fast.wait" { store volatile i32 4, ptr @buffer ; wait
  ret void }
---
--gc-sections -e reset
---
MEMORY { FLASH : ORIGIN = 0x1000, LENGTH = 64K  RAM : ORIGIN = 0x20000000, LENGTH = 4K }
PROVIDE(tick = fallback); PROVIDE(timer = fallback); EXTERN(fallback);
SECTIONS {
  .vectors : { LONG(reset | 1) KEEP(*(.vectors)) KEEP(*(.vectors.header)) } > FLASH
  .text : { *(.text .text.*) } > FLASH
  .rodata : ALIGN(4) { *(.rodata .rodata.*) . = ALIGN(4); commands_start = .; KEEP(*(.commands)) commands_end = .; } > FLASH
  .fast : { *(.fast.*) } > RAM AT> FLASH
  .data : { *(.data .data.*) } > RAM AT> FLASH
  .bss (NOLOAD) : { *(.bss .bss.*) } > RAM
  .stack (NOLOAD) : { . = ORIGIN(RAM) + LENGTH(RAM); } > RAM
  .log 1 (INFO) : { *(.log.info) errors_start = .; *(.log.error) }
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.*) }
}"#,
};

/// Makes room, so that an edit which adds bytes shows only its own fault.
const SMALLER: Edits<'static> = &[("[64 x i8]", "[4 x i8]"), ("[8 x i32]", "[1 x i32]")];

const SHARED_LIBRARY: Program = Program {
    target: "x86_64-unknown-linux-gnu",
    text: r#"
declare void @log()
declare void @memset()
declare void @other()
declare extern_weak void @hook()
define void @open() { call void @log()
  call void @hook()
  ret void }
define void @close() { ret void }
---
-shared -soname one
---
VERSION { V1 { global: open; close; add*; local: *; }; }"#,
};

const MODULE: Program = Program {
    target: "wasm32-unknown-unknown",
    text: r#"
declare void @tell(i32)
declare void @other(i32)
define void @run(i32 %a) "target-cpu"="mvp" { %b = trunc i32 %a to i8
  %c = sext i8 %b to i32
  call void @tell(i32 %c)
  ret void }
define void @stop() "target-cpu"="mvp" { ret void }
!wasm.custom_sections = !{!0}
!0 = !{!"marks", !"aa"}
---
--no-entry --allow-undefined --export=run --export=stop -z stack-size=1024 --strip-all
---
"#,
};

pub(super) static LLD: LazyLock<PathBuf> = LazyLock::new(|| {
    let output = Command::new("rustc").arg("--print=target-libdir").output();
    let folder = String::from_utf8(output.unwrap().stdout).unwrap();
    PathBuf::from(folder.trim()).with_file_name("bin/rust-lld")
});

impl Program {
    fn settings(&self) -> TargetSettings {
        let mut settings = TargetSettings::for_tests(self.target);
        if settings.target.is_wasm() {
            settings.cpu = "mvp".to_owned();
        }
        settings
    }

    /// The object, the options and the script.
    fn compile(&self, edits: Edits<'_>) -> (Vec<u8>, String, String) {
        let mut text = self.text.to_owned();
        for (old, new) in edits {
            assert!(text.contains(old), "{old}");
            text = text.replace(old, new);
        }
        let parts = Vec::from_iter(text.split("\n---\n"));
        let (machine, context) = (self.settings().machine().unwrap(), Context::new());
        let object = context.parse(parts[0]).unwrap().emit_object(&machine);
        (object.unwrap(), parts[1].to_owned(), parts[2].to_owned())
    }

    fn link(&self, edits: Edits<'_>) -> Image {
        let ((object, options, script), folder) =
            (self.compile(edits), tempfile::tempdir().unwrap());
        fs::write(folder.path().join("a.o"), object).unwrap();
        fs::write(folder.path().join("a.x"), script).unwrap();
        let flavour = match self.settings().target {
            target if target.is_wasm() => "wasm",
            target if target.is_firmware() => "gnu --emit-relocs -Ta.x",
            _ => "gnu --emit-relocs a.x",
        };
        let line = format!("-flavor {flavour} {options} a.o -o a");
        let output = Command::new(&*LLD)
            .args(line.split(' '))
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Image::read(fs::read(folder.path().join("a")).unwrap()).unwrap()
    }

    fn allowance(&self) -> Allowance {
        Allowance {
            fixed: Vec::new(),
            target: self.settings().target,
            stack_bytes: 64,
            moves: Vec::new(),
            weakened: Vec::new(),
            wasm_features: Vec::new(),
        }
    }

    /// Each case has edits, and the start of a difference's symbols and a part of its message.
    #[track_caller]
    fn refuses(&self, stock: Edits<'_>, kind: Kind, cases: &[(Edits<'_>, &str, &str)]) {
        let before = self.link(stock);
        for (edits, symbols, message) in cases {
            let found = compare(
                &before,
                &self.link(&[stock, edits].concat()),
                &self.allowance(),
            );
            let is_expected = |it: &Difference| {
                it.kind == kind
                    && it.symbols.join(" ").starts_with(symbols)
                    && it.message.contains(message)
            };
            assert!(found.iter().any(is_expected), "{edits:?}: {found:#?}");
        }
    }

    #[track_caller]
    fn accepts(&self, stock: Edits<'_>, edits: Edits<'_>, allowance: &Allowance) {
        let ours = self.link(&[stock, edits].concat());
        assert_eq!(compare(&self.link(stock), &ours, allowance), []);
    }
}

#[test]
fn a_smaller_image_passes_with_its_registry_in_another_order_and_equal_handlers_folded() {
    let equal = [
        ("store volatile i32 2", "store volatile i32 1"),
        ("ptr @uart, ptr @timer", "ptr @uart , ptr @timer"),
    ];
    let swapped = [
        ("@first =", "@was ="),
        ("@second =", "@first ="),
        ("@was =", "@second ="),
    ];
    let contents = [
        ("{ ptr @text, ptr @uart }", "{ was }"),
        ("{ ptr null, ptr @tick }", "{ ptr @text, ptr @uart }"),
        ("{ was }", "{ ptr null, ptr @tick }"),
    ];
    let edits = [
        SMALLER,
        &swapped,
        &contents,
        &[("ptr @uart ", "ptr @tick ")],
    ]
    .concat();
    FIRMWARE.accepts(&equal, &edits, &FIRMWARE.allowance());
}

#[rustfmt::skip]
#[test]
fn a_symbol_moves_only_as_declared() {
    let constant = [("@count = global", "@count = constant")];
    FIRMWARE.refuses(&[], Kind::Placement, &[
        (&constant, "count", "has moved from .data to .rodata"),
        (&[(".fast.wait", ".text.wait")], "wait", "has moved from .fast to .text"),
        (&[("call void @erase()", "call void @wait()")], "erase", "no longer in .fast"),
    ]);
    let moves = vec![Move::SimplifiedVariable, Move::WithinRegion];
    let allowance = Allowance { moves, ..FIRMWARE.allowance() };
    FIRMWARE.accepts(&[], &[SMALLER, &constant].concat(), &allowance);
    for edit in [(".fast.wait", ".text.wait"), ("@table = constant", "@table = global")] {
        let found = compare(&FIRMWARE.link(&[]), &FIRMWARE.link(&[edit]), &allowance);
        assert!(found.iter().any(|it| it.kind == Kind::Placement), "{edit:?}");
    }
}

#[rustfmt::skip]
#[test]
fn a_mailbox_keeps_its_order() {
    let both = "@buffer = global [8 x i32] zeroinitializer\n@count = global i32 0";
    let mailbox = [
        ("@count = global i32 5\n@buffer = global [8 x i32] zeroinitializer", both),
        (".bss (NOLOAD)", ".mailbox (NOLOAD) : { *(.bss.count .bss.buffer) } > RAM .bss (NOLOAD)"),
    ];
    let swapped = [(both, "@count = global i32 0\n@buffer = global [8 x i32] zeroinitializer")];
    FIRMWARE.refuses(&mailbox, Kind::Placement, &[(&swapped, "buffer count", "a different order")]);
}

#[rustfmt::skip]
#[test]
fn a_nameless_constant_stays_in_ram() {
    let in_ram = [
        ("@count =", "@request = private constant [11 x i8] c\"hello, chip\", section \".data.a\"\n@count ="),
        ("@work() {", "@work() { store volatile ptr @request, ptr @count\n"),
    ];
    FIRMWARE.refuses(&in_ram, Kind::Placement, &[(&[(".data.a", ".rodata.a")], "work", "an anonymous constant has moved from .data")]);
    FIRMWARE.accepts(&in_ram, SMALLER, &FIRMWARE.allowance());
}

#[test]
fn a_static_of_no_size_may_have_another_neighbour() {
    let unit = [
        (
            "@table =",
            "@unit = constant [0 x i8] zeroinitializer, section \".rodata.a\"\n@table =",
        ),
        ("ptr null, ptr @tick", "ptr @unit, ptr @tick"),
    ];
    let last = [(
        "*(.rodata .rodata.*)",
        "*(.rodata.table .rodata.spare) *(.rodata .rodata..L*) *(.rodata.a) LONG(0)",
    )];
    FIRMWARE.accepts(&unit, &[SMALLER, &last].concat(), &FIRMWARE.allowance());
}

#[rustfmt::skip]
#[test]
fn code_in_ram_comes_to_need_nothing_in_flash() {
    FIRMWARE.refuses(&[], Kind::Reference, &[
        (&[("; erase", "\ncall void @work()")], "erase work", "`erase` in .fast now refers to `work`"),
        (&[("; wait", "\ncall void @work()")], "erase wait work", "`work`"),
        (&[("; wait", "\nstore volatile ptr @table, ptr @buffer")], "wait table", "`table`"),
    ]);
    let panics = [("; erase", "\ncall void @_ZN4core9panicking5panic17h0000000000000000E() ; more")];
    FIRMWARE.refuses(&panics, Kind::Reference, &[(&[("; more", "\ncall void @memcpy()")], "erase memcpy", "")]);
    let through_wait = [("; wait", "\ncall void @work()")];
    let directly = [SMALLER, &[("call void @wait() ; erase", "call void @work()")]].concat();
    FIRMWARE.accepts(&through_wait, &directly, &FIRMWARE.allowance());
    // A call of a local function in the same input section leaves no relocation.
    let unseen = [through_wait[0], ("define void @wait() section \".fast.wait", "define internal void @wait() section \".fast.erase")];
    let seen = [SMALLER, &[("@wait() section \".fast.erase", "@wait() section \".fast.wait")]].concat();
    FIRMWARE.accepts(&unseen, &seen, &FIRMWARE.allowance());
}

#[rustfmt::skip]
#[test]
fn tables_keep_their_entries() {
    let third = ("@text =", "@third = constant i32 1, section \".commands\"\n@text =");
    FIRMWARE.refuses(&[], Kind::KeptSection, &[
        (&[("[ptr @tick, ptr @uart,", "[ptr @uart, ptr @tick,")], "vectors tick uart", "has different contents"),
        (&[("ptr @uart, ptr @timer", "ptr @fallback, ptr @timer")], "vectors uart", ""),
        (&[("define void @tick()", "declare void @tick()\ndefine void @lost()")], "vectors tick", ""),
        (&[("i32 77", "i32 78")], "header", "has different contents"),
        (&[("@header =", ";")], "header", "is gone"),
        (&[("KEEP(*(.vectors)) KEEP(*(.vectors.header))", "KEEP(*(.vectors.header)) KEEP(*(.vectors))")], "vectors header", "a different order"),
        (&[("LONG(reset | 1)", "LONG(work | 1)")], "reset", "no longer points to"),
        (&[("KEEP(*(.vectors.header))", "KEEP(*(.vectors.header)) LONG(0)")], "", "a different size"),
        (&[("@second =", ";")], "second", "is gone"),
        (&[("section \".commands\"\n@text", "section \".rodata.x\"\n@text"), ("ptr @hook,", "ptr @second,")], "second", "lacks"),
        (&[third], "third", "has gained"),
        (&[("status", "statux")], "first", "has different contents"),
        (&[(".log.error\"", ".log.info\"")], "error", "has moved"),
    ]);
    let nameless = [("@vectors = constant", "@vectors = private constant")];
    let default = [("ptr @uart, ptr @timer", "ptr @fallback, ptr @timer")];
    FIRMWARE.refuses(&nameless, Kind::KeptSection, &[(&default, "uart", "different pointers")]);
}

#[rustfmt::skip]
#[test]
fn each_name_is_bound_as_before() {
    FIRMWARE.refuses(&[], Kind::Interface, &[
        (&[("define void @tick()", "declare void @tick()\ndefine void @lost()")], "tick", "set by the linker script"),
        (&[("declare void @timer()", "define void @timer() { ret void }")], "timer", "a strong definition"),
        (&[("timer = fallback", "timer = uart")], "timer", ""),
        (&[("define void @uart", "define weak void @uart")], "uart", "a weak definition"),
        (&[("declare extern_weak void @hook()", "define void @hook() { ret void }")], "hook", "not undefined"),
        (&[("define void @work() { ret void }", "declare extern_weak void @work()")], "work", "is undefined"),
        (&[("-e reset", "-e work")], "reset", "no longer starts"),
    ]);
}

#[rustfmt::skip]
#[test]
fn flash_and_static_ram_do_not_grow() {
    FIRMWARE.refuses(&[], Kind::Flash, &[
        (&[("[64 x i8]", "[68 x i8]")], "", ""),
        (&[("[64 x i8]", "[4 x i8]"), (".text : {", ".text 0x2000 : {")], "", ""),
    ]);
    FIRMWARE.refuses(&[], Kind::Ram, &[(&[("[8 x i32]", "[9 x i32]")], "buffer", "")]);
    let apart = FIRMWARE.link(&[(".text : {", ".text 0x2000 : {")]);
    let data = apart.sections.iter().find(|it| it.name == ".data").unwrap();
    assert_eq!(apart.flash_bytes(), data.load_address + data.size - 0x1000);
    assert!(apart.loaded_bytes() < 0x200);
}

#[rustfmt::skip]
#[test]
fn a_shared_library_keeps_its_exports_and_imports() {
    SHARED_LIBRARY.refuses(&[], Kind::Interface, &[
        (&[("define void @close", "define hidden void @close")], "close", "no longer exported"),
        (&[("V1", "V2")], "close", "@@V1 is no longer exported"),
        (&[("define void @close", "define protected void @close")], "close", "another binding"),
        (&[("@close() { ret void }", "@close() { ret void }\ndefine void @added() { ret void }")], "added", "new export"),
        (&[("call void @log", "call void @other")], "other", "new import"),
        (&[("extern_weak", "")], "hook", "no longer a weak import"),
        (&[("-soname one", "-soname two")], "", "the soname two"),
        (&[("-shared", "-shared -z execstack")], "", "executable stack"),
    ]);
    for edit in [("call void @log()", ""), ("@log", "@cos")] {
        SHARED_LIBRARY.accepts(&[], &[edit], &SHARED_LIBRARY.allowance());
    }
}

#[rustfmt::skip]
#[test]
fn a_module_keeps_its_interface_and_needs_no_newer_engine() {
    let newer = [("\"mvp\"", "\"generic\"")];
    MODULE.refuses(&[], Kind::Interface, &[
        (&newer, "", "sign_extension"),
        (&[("!\"aa\"", "!\"a\"")], "", "`marks`"),
        (&[("call void @tell", "call void @other")], "other", "new import"),
        (&[(" --export=stop", "")], "stop", "not exported"),
        (&[("@stop()", "@stop(i32 %a)")], "stop", "not exported"),
        (&[("--no-entry", "--no-entry --max-memory=655360")], "", "different limits"),
    ]);
    MODULE.refuses(&[(" --strip-all", "")], Kind::Interface, &[(&newer, "", "`target_features`")]);
    MODULE.refuses(&[], Kind::Ram, &[(&[("size=1024", "size=102400")], "", "pages")]);
    let wasm_features = wasm::features(&MODULE.compile(&newer).0).unwrap();
    MODULE.accepts(&[], &newer, &Allowance { wasm_features, ..MODULE.allowance() });
}

#[rustfmt::skip]
#[test]
fn a_module_takes_no_more_of_the_stack_in_its_memory() {
    let program = Program { target: MODULE.target, text: r#"
declare void @use(ptr)
@slot = global ptr @pointee
define void @run() { %a = alloca [16 x i8]
  call void @use(ptr %a) call void @inner() call void @again() ret void }
define void @inner() { %a = alloca [160 x i8]
  call void @use(ptr %a) ret void }
define void @again() { %a = alloca [32 x i8]
  call void @again() call void @use(ptr %a) ret void }
define void @dispatch() { %a = alloca [48 x i8]
  %f = load volatile ptr, ptr @slot
  call void %f(ptr %a) ret void }
define void @pointee(ptr %p) { %a = alloca [320 x i8]
  call void @use(ptr %a) ret void }
define void @walk() { %a = alloca [64 x i8]
  store volatile ptr @walk, ptr @slot
  %f = load volatile ptr, ptr @slot
  call void %f() call void @use(ptr %a) ret void }
define void @a.shared.0() { %a = alloca [80 x i8]
  call void @inner() call void @use(ptr %a) ret void }
---
--no-entry --allow-undefined --export=run --export=dispatch --export=walk
---
"# };
    program.refuses(&[], Kind::Stack, &[
        (&[("[160 x", "[240 x")], "inner run", "from `run` takes 256 bytes of stack instead of 176"),
        (&[("[320 x", "[368 x"), ("[48 x", "[96 x")], "dispatch", "from `dispatch` takes 464"),
        (&[("@inner() call void @again", "@a.shared.0() call void @again")], "a.shared.0 inner run", "takes 256"),
    ]);
    program.refuses(&[("[160 x i8]", "[160 x i8], align 32")], Kind::Stack, &[
        (&[("[160 x", "[256 x")], "inner run", "takes 288 bytes of stack instead of 192"),
    ]);
    program.refuses(&[], Kind::Recursion, &[
        (&[("[32 x", "[48 x")], "again", "48 bytes of stack"),
        (&[("[64 x", "[96 x")], "walk", "96 bytes of stack"),
    ]);
    program.accepts(&[], &[("[160 x", "[208 x")], &program.allowance());
}

#[test]
fn a_static_library_offers_and_needs_the_same() {
    let archive = |edits: Edits<'_>| {
        let object = SHARED_LIBRARY.compile(edits).0;
        crate::emit::archive::of([("a.o".to_owned(), &*object)].into_iter()).unwrap()
    };
    for (edit, expected) in [
        (("call void @log", "call void @memset"), ""),
        (
            ("define void @close", "define internal void @close"),
            "`close` is no longer defined",
        ),
        (
            ("define void @close", "define weak void @close"),
            "`close` has a different symbol binding",
        ),
        (
            ("declare void @other()", "define void @other() { ret void }"),
            "`other` is a new export",
        ),
        (
            ("call void @log", "call void @other"),
            "`other` is undefined",
        ),
        (("extern_weak", ""), "`hook` is no longer a weak import"),
    ] {
        let found = compare_libraries(&archive(&[]), &archive(&[edit]));
        assert_eq!(
            String::from_iter(found.into_iter().map(|it| it.message)),
            expected
        );
    }
}
