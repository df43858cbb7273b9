//! What the linker is given, on programs small enough to link many times.

use std::fs;
use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol};
use outline::LinkRequest;

use crate::failure::Bench;
use crate::support::Project;

const BUILD: &str = "build --target thumbv7m-none-eabi";

/// Bare firmware with repeats for LLVM's machine outliner, and with each kind of data.
pub const FIRMWARE: &str = r#"
#![no_std]
#![no_main]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }

static TABLE: [u32; 9] = [3, 1, 4, 1, 5, 9, 2, 6, 5];
static mut ZEROED: [u32; 40] = [0; 40];
static mut SET: u32 = 7;

#[inline(never)]
fn poke<const N: usize>(p: *mut u32, x: u32) {
    for i in [0, 3, 1, 7] {
        unsafe { p.add(i).write_volatile(p.add(i + 1).read_volatile() ^ x) };
    }
    unsafe { p.add(2).write_volatile(p.add(5).read_volatile() + p.add(6).read_volatile() + p.add(9).read_volatile()) };
    unsafe { p.add(N).write_volatile(x) };
}

#[unsafe(no_mangle)]
extern "C" fn _start(p: *mut u32, x: u32) {
    poke::<10>(p, x);
    poke::<11>(p, x);
    poke::<12>(p, x);
    core::hint::black_box((&TABLE, &raw mut ZEROED, &raw mut SET));
}
"#;

fn firmware(name: &str) -> Project {
    Project::new(name)
        .manifest("lto = 'fat'\ncodegen-units = 1")
        .file("src/main.rs", FIRMWARE)
}

fn inspect<T>(path: &Path, inspect: impl Fn(&object::File<'_>) -> T) -> T {
    inspect(&object::File::parse(&*fs::read(path).unwrap()).unwrap())
}

#[test]
fn input_sections_have_rustcs_names() {
    let project = firmware("sections").file(
        "names.x",
        "SECTIONS { .poke : { *(.text.*poke*) } .table : { *(.rodata.*TABLE*) } .set : { *(.data.*SET*) } .zeroed : { *(.bss.*ZEROED*) } }",
    );
    let [stock, outlined] = [
        project.stock(BUILD),
        project.outline(BUILD).arg("--no-sharing"),
    ]
    .map(|call| {
        // In the stock build, LLVM's outliner would move code out of `.poke`.
        let flags = "-Clink-arg=-Tnames.x -Cllvm-args=-enable-machine-outliner=never";
        let program = call.env("RUSTFLAGS", flags).executable();
        inspect(&program, |file| {
            [".poke", ".table", ".set", ".zeroed"]
                .map(|name| file.section_by_name(name).unwrap().size())
        })
    });
    assert_eq!(outlined, stock);
}

#[test]
fn llvm_args_can_switch_the_machine_outliner_off() {
    let project = firmware("llvm-args");
    let outlines = |flags: &str| {
        let program = project
            .outline(BUILD)
            .arg("--no-sharing")
            .env("RUSTFLAGS", flags)
            .executable();
        inspect(&program, |file| {
            file.symbols()
                .any(|symbol| symbol.name().unwrap().starts_with("OUTLINED_FUNCTION"))
        })
    };
    assert!(outlines(""));
    assert!(!outlines("-Cllvm-args=-enable-machine-outliner=never"));
}

#[test]
fn an_llvm_argument_that_cannot_act_is_not_dropped_in_silence() {
    let flags = "-Cllvm-args=--fp-contract=fast -Cllvm-args=-inline-threshold=9";
    let build = firmware("llc-args").outline(BUILD).env("RUSTFLAGS", flags);
    build
        .succeeds()
        .says("`-Cllvm-args=--fp-contract=fast` cannot be passed")
        .never_says("inline-threshold");
}

#[test]
fn a_librarys_function_in_ram_is_not_inlined_into_flash() {
    let library = r#"
        #![no_std]
        #[unsafe(link_section = ".data.ram_func")]
        pub fn erase(p: *mut u32) { (0..9).for_each(|i| unsafe { p.write_volatile(i) }) }"#;
    let caller = "#[unsafe(no_mangle)] fn caller(p: *mut u32) { app::erase(p) }";
    let project = Project::new("ram")
        .file("src/lib.rs", library)
        .file("src/main.rs", &format!("{FIRMWARE}{caller}"));
    let calls = [
        project.stock(BUILD),
        project.outline(BUILD).share_everything(),
    ];
    let sections = calls.map(|call| {
        let program = call.env("RUSTFLAGS", "-Clink-arg=-ucaller").executable();
        inspect(&program, |file| {
            let mut symbols = file.symbols();
            let erase = symbols.find(|symbol| symbol.name().unwrap().contains("3app5erase"))?;
            let section = file.section_by_index(erase.section_index()?).unwrap();
            Some(section.name().unwrap().to_owned())
        })
    });
    assert_eq!(
        sections.each_ref().map(Option::as_deref),
        [Some(".data"); 2]
    );
}

#[test]
fn a_flash_overflow_is_told_in_the_linkers_words() {
    let project = firmware("overflow")
        .file("small.x", "MEMORY { FLASH : ORIGIN = 0, LENGTH = 16 } SECTIONS { .text : { *(.text .text.*) } > FLASH }");
    for _ in 0..2 {
        let build = project
            .outline(BUILD)
            .env("RUSTFLAGS", "-Clink-arg=-Tsmall.x");
        build.fails_with("section '.text' will not fit in region 'FLASH': overflowed by");
    }
}

#[test]
fn an_error_in_assembly_is_shown_with_its_text() {
    let source = format!(
        "{FIRMWARE}#[unsafe(no_mangle)] fn f() {{ unsafe {{ core::arch::asm!(\"frobnicate r0\") }} }}"
    );
    firmware("bad-assembly")
        .file("src/main.rs", &source)
        .outline(BUILD)
        .fails_with("frobnicate r0");
}

#[test]
fn a_fatal_error_in_llvm_names_its_cause_every_time() {
    // Code generation cannot select another architecture's intrinsic.
    let source = format!(
        "#![feature(link_llvm_intrinsics)]{FIRMWARE}
        unsafe extern \"C\" {{ #[link_name = \"llvm.x86.sse2.pause\"] safe fn pause(); }}
        #[unsafe(no_mangle)] fn f() {{ pause() }}"
    );
    let source = source.replace("poke::<10>(p, x);", "f();");
    let project = Project::new("fatal").file("src/main.rs", &source);
    for _ in 0..2 {
        project
            .outline(BUILD)
            .env("RUSTC_BOOTSTRAP", "1")
            // Or rustc would meet the error first.
            .env("RUSTFLAGS", "-Clinker-plugin-lto")
            .fails_with("LLVM failed to generate code: Cannot select");
    }
}

#[test]
fn response_files_are_read_and_written() {
    let mut bench = Bench::new("response file\\ with 'quotes'");
    bench.link().unwrap();
    let expected = fs::read(bench.artifact()).unwrap();

    // More than the system lets a command line hold.
    let padding = format!("-L{}\n", "x/".repeat(100_000));
    let escape = |argument: &String| {
        argument
            .replace('\\', "\\\\")
            .replace(' ', "\\ ")
            .replace('\'', "\\'")
            + "\r\n"
    };
    let arguments: String = bench
        .request
        .linker_args
        .drain(2..)
        .map(|argument| escape(&argument))
        .collect();
    let file = bench
        .project
        .write("arguments", &format!("\u{feff}{arguments}{padding}"));
    bench
        .request
        .linker_args
        .push(format!("@{}", file.display()));
    bench.link().unwrap();
    assert!(fs::read(bench.artifact()).unwrap() == expected);
}

#[test]
fn a_saved_link_repeats_without_its_sources_and_from_another_folder() {
    let mut bench = Bench::new("saved");
    let scripts = bench.project.write(
        "scripts/link.x",
        "INCLUDE memory.x\nSECTIONS { .text : { *(.text*) } > FLASH }",
    );
    bench.project.write(
        "scripts/memory.x",
        "MEMORY { FLASH : ORIGIN = 0x4000, LENGTH = 4K }",
    );
    let extra = bench.project.write("extra.x", "marker = 5;");
    let arguments = [
        format!("-L{}", scripts.parent().unwrap().display()),
        "-Tlink.x".to_owned(),
        format!("--script={}", extra.display()),
    ];
    bench.request.linker_args.extend(arguments);
    let summary = bench.link().unwrap();
    let report = outline::Report::of(&bench.artifact(), None).unwrap();
    assert_eq!(summary.loaded_bytes, report.flash_bytes);
    let expected = fs::read(bench.artifact()).unwrap();

    let elsewhere = tempfile::tempdir().unwrap();
    let [first, moved, output] =
        ["first", "moved", "output"].map(|name| elsewhere.path().join(name));
    bench.request.save(&first).unwrap();
    fs::rename(&first, &moved).unwrap();
    fs::remove_dir_all(&bench.project.root).unwrap();
    let mut request = LinkRequest::restore(&moved, &output).unwrap();
    request.rustc = "absent".into();
    outline::link(&request, &drop).unwrap();
    assert!(fs::read(output).unwrap() == expected);
}
