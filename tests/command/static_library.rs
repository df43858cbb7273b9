//! A `staticlib` comes out outlined and native, for a C build to link.

use std::fs;

use object::read::archive::ArchiveFile;

use crate::board;
use crate::support::Project;

const EXPORTS: &str = r#"
#[unsafe(no_mangle)]
extern "C" fn rust_digest(bytes: *const u8, length: usize) -> u32 {
    let [a, b, c] = digests(unsafe { core::slice::from_raw_parts(bytes, length) });
    a ^ b ^ c ^ (core::hint::black_box(u64::from(a) << 20) / u64::from(b | 1)) as u32
}
core::arch::global_asm!(".section .start, \"a\"", ".word _stack_start, start", ".text");
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
"#;

const MAIN: &str = r#"
unsigned rust_digest(const char *bytes, unsigned length);
static void semihost(int operation, const void *argument) {
    register int r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}
void start(void) {
    unsigned digest = rust_digest("from C", 6);
    for (int shift = 28; shift >= 0; shift -= 4) semihost(3, &"0123456789abcdef"[digest >> shift & 15]);
    semihost(0x18, (void *)0x20026);
}
"#;

#[test]
fn it_links_with_gcc_and_runs_as_the_stock_library_does() {
    let project = board::firmware("staticlib")
        .manifest("lto = true\ndebug = 1\n[lib]\ncrate-type = ['staticlib']")
        .file(
            "src/lib.rs",
            &(include_str!("board/library.rs").to_owned() + EXPORTS),
        )
        .file("main.c", MAIN);
    fs::remove_file(project.root.join("src/main.rs")).unwrap();
    let run = |folder: &str| {
        let library = format!("{folder}/{}/release/libapp.a", board::TARGET);
        let gcc = project
            .call("arm-none-eabi-gcc")
            .words("-mcpu=cortex-m3 -mthumb -Os -nostdlib");
        gcc.words("-Tlink.x -Wl,--gc-sections -o program main.c")
            .arg(&library)
            .succeeds();
        let qemu = format!(
            "60 {} {} program",
            board::qemu(board::TARGET),
            board::QEMU_FLAGS
        );
        let output = project.call("timeout").words(&qemu).succeeds().stdout;
        (
            library,
            output,
            crate::support::loaded_bytes(&project.root.join("program")),
        )
    };
    project.stock("build").succeeds();
    let (_, expected, stock_bytes) = run("target");
    for _fresh in [false, true] {
        project
            .outline("build")
            .succeeds()
            .shares()
            .says("libapp.a");
    }
    project
        .outline("build --budget 1MiB")
        .fails_with("cannot be checked");
    let (library, actual, bytes) = run("target/outline");
    assert!(
        actual == expected && actual.len() == 8,
        "{actual} {expected}"
    );
    assert!(bytes < stock_bytes, "{bytes} {stock_bytes}");

    let archive = fs::read(project.root.join(library)).unwrap();
    for member in ArchiveFile::parse(&*archive).unwrap().members() {
        assert!(
            member
                .unwrap()
                .data(&*archive)
                .unwrap()
                .starts_with(b"\x7fELF")
        );
    }
}

#[test]
fn rust_overrides_a_weak_default_in_assembly_whose_other_sections_stay() {
    let project = board::firmware("staticlib-weak")
        .manifest("[lib]\ncrate-type = ['staticlib']\n[dependencies]\nrt = { path = 'rt' }")
        .file("rt/Cargo.toml", "[package]\nname = 'rt'\nedition = '2024'")
        .file(
            "rt/src/lib.rs",
            r#"#![no_std] core::arch::global_asm!(
                ".weak start", "start: b start", ".section .start, \"a\"", "table: .word 7");"#,
        )
        .file(
            "src/lib.rs",
            "#![no_std] use rt as _; #[unsafe(no_mangle)] extern \"C\" fn start() {}
             #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }",
        );
    fs::remove_file(project.root.join("src/main.rs")).unwrap();
    project.outline("build").succeeds();
    let gcc = project
        .call("arm-none-eabi-gcc")
        .words("-nostdlib -Tlink.x -o program");
    gcc.arg(format!("target/outline/{}/release/libapp.a", board::TARGET))
        .succeeds();
    let symbols = project.call("arm-none-eabi-nm").arg("program").succeeds();
    symbols.prints(" T start\n").prints(" table\n");
}

#[test]
fn an_unused_export_needs_none_of_its_callees() {
    let project = Project::new("staticlib-unused")
        .manifest("panic = 'abort'\n[lib]\ncrate-type = ['staticlib']")
        .file(
            "main.c",
            "int used(void); int main(void) { return used(); }",
        )
        .file(
            "src/lib.rs",
            r#"#![no_std] #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
            unsafe extern "C" { safe fn absent() -> i32; }
            #[unsafe(no_mangle)] extern "C" fn used() -> i32 { core::hint::black_box(0) }
            #[unsafe(no_mangle)] extern "C" fn unused() -> i32 { absent() + 1 }"#,
        );
    project.outline("build").share_everything().succeeds();
    let line = "cc main.c target/outline/*/release/libapp.a -Wl,--gc-sections && ./a.out";
    project.call("sh").arg("-c").arg(line).succeeds();
}

#[test]
fn a_link_that_fails_leaves_no_archive() {
    let project = Project::new("staticlib-failure")
        .manifest("panic = 'abort'\n[lib]\ncrate-type = ['staticlib']")
        .file(
            "src/lib.rs",
            "#![no_std] #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
             #[unsafe(no_mangle)] fn f() { unsafe { core::arch::asm!(\"no_such_instruction\") } }",
        );
    project.outline("build").fails_with("no_such_instruction");
    assert_eq!(
        project
            .call("find")
            .words("target -name *.a")
            .succeeds()
            .stdout,
        ""
    );
}
