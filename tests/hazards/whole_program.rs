//! What a build without LTO allows, and one object for the whole program would lose.

use std::fs;
use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol};

use crate::linking::FIRMWARE;
use crate::support::Project;

const BUILD: &str = "build --target thumbv7em-none-eabihf";

/// The firmware with `library`, and a function `caller` that the linker keeps.
fn project(name: &str, library: &str, caller: &str, script: &str) -> Project {
    let flags = "[build]\nrustflags = ['-Clink-arg=-ucaller', '-Clink-arg=-Tlink.x']";
    Project::new(name)
        .manifest("codegen-units = 1")
        .file("src/lib.rs", &format!("#![no_std]\n{library}"))
        .file(
            "src/main.rs",
            &format!("{FIRMWARE}#[unsafe(no_mangle)] fn caller(p: *mut u32) {{ {caller} }}"),
        )
        .file("link.x", script)
        .file(".cargo/config.toml", flags)
}

fn section_size(program: &Path, name: &str) -> u64 {
    let bytes = fs::read(program).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    file.section_by_name(name).map_or(0, |found| found.size())
}

const ERASE: &str =
    "pub fn erase(p: *mut u32) { (0..9).for_each(|i| unsafe { p.write_volatile(i) }) }";

#[test]
fn a_function_that_a_script_picks_stays_in_its_section() {
    for (attribute, pattern) in [("", ".text.*erase*"), ("#[cold]", ".text.unlikely.*erase*")] {
        let script = format!("SECTIONS {{ .ram : {{ *({pattern}) }} }}");
        let library = format!("{attribute} {ERASE}");
        let project = project("picked", &library, "app::erase(p)", &script);
        for build in [project.stock(BUILD), project.outline(BUILD)] {
            assert_ne!(section_size(&build.executable(), ".ram"), 0, "{pattern}");
        }
    }
}

#[test]
fn a_crate_that_a_script_picks_by_file_stays_native() {
    let library =
        format!("{ERASE} pub fn greeting() -> &'static str {{ core::hint::black_box(\"hello\") }}");
    let caller = "app::erase(p); core::hint::black_box(app::greeting());";
    for rule in [
        "*libapp*.rlib:*(.text .text.*)",
        // No symbol shows where these lie.
        "*libapp*.rlib:*(.rodata .rodata.*)",
        // No probe has this name, so only the check of the image tells.
        "*libapp*.rlib:*(.text.*erase*)",
        "*/deps/app-*.rcgu.o(.text.caller)",
    ] {
        let script = format!("SECTIONS {{ .ram : {{ {rule} }} .text : {{ *(.text .text.*) }} }}");
        let project = project("by-file", &library, caller, &script);
        let stock = section_size(&project.stock(BUILD).executable(), ".ram");
        let build = project.outline(BUILD).share_everything();
        assert_eq!(section_size(&build.executable(), ".ram"), stock, "{rule}");
        assert_ne!(stock, 0, "{rule}");
    }
}

#[test]
fn assembly_that_needs_the_targets_features_keeps_its_crate_native() {
    let library = r#"#[unsafe(naked)] pub extern "C" fn switch() { core::arch::naked_asm!("vpush {{s16-s31}}") }"#;
    let project = project("fpu", library, "_ = p; app::switch()", "");
    project.stock(BUILD).succeeds();
    project
        .outline(BUILD)
        .succeeds()
        .never_says("instruction requires");
}

#[test]
fn a_dependencys_assembly_reads_the_file_in_its_own_folder() {
    let library = r#"#![no_std] #[inline(never)] pub fn banner() {
        unsafe { core::arch::asm!("b 2f", ".incbin \"text\"", "2:") } }"#;
    let folder = tempfile::tempdir().unwrap();
    let manifest = "[package]\nname = 'far'\nedition = '2024'\n[lib]\npath = 'lib.rs'";
    for (name, text) in [
        ("Cargo.toml", manifest),
        ("lib.rs", library),
        ("text", "RIGHT!"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let project = project("incbin", ERASE, "app::erase(p); far::banner()", "")
        .manifest(&format!("[dependencies]\nfar.path = {:?}", folder.path()))
        .file("text", "WRONG!");
    for build in [project.stock(BUILD), project.outline(BUILD)] {
        let bytes = fs::read(build.executable()).unwrap();
        assert!(bytes.windows(6).any(|it| it == b"RIGHT!"));
    }
}

#[test]
fn a_static_that_a_script_keeps_needs_no_used_attribute() {
    let library =
        format!("{ERASE} #[unsafe(link_section = \".boot2\")] pub static BOOT: [u8; 8] = [1; 8];");
    let script = "SECTIONS { .boot2 : { KEEP(*(.boot2)) } }";
    let project = project("kept", &library, "app::erase(p)", script);
    for build in [project.stock(BUILD), project.outline(BUILD)] {
        assert_eq!(section_size(&build.executable(), ".boot2"), 8);
    }
}

#[test]
fn a_script_can_redirect_a_function_that_rust_defines() {
    let library = format!(
        "#[unsafe(no_mangle)] {ERASE}
         #[unsafe(no_mangle)] pub fn in_rom(p: *mut u32) {{ unsafe {{ p.write_volatile(1) }} }}"
    );
    let project = project("assigned", &library, "app::erase(p)", "erase = in_rom;");
    for build in [project.stock(BUILD), project.outline(BUILD)] {
        let bytes = fs::read(build.executable()).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let size = |name| file.symbol_by_name(name).unwrap().size();
        // No more than a call to the replacement.
        assert!(size("caller") <= 12 && size("in_rom") > 0);
    }
}

#[test]
fn a_static_that_a_script_picks_is_not_merged_with_its_neighbours() {
    let library = "pub static mut DMA: [u32; 4] = [0; 4]; pub static mut COUNT: u32 = 0;";
    let caller =
        "unsafe { app::COUNT += 1; app::DMA[app::COUNT as usize & 3] += *p; *p = app::DMA[1] }";
    let script = "SECTIONS { .bss : { first = .; *(.bss.*DMA*) last = .; *(.bss .bss.*) } }";
    let project = project("unmerged", library, caller, script);
    let bytes = fs::read(project.outline(BUILD).shared_executable()).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let address = |name| file.symbol_by_name(name).unwrap().address();
    assert_eq!(address("last") - address("first"), 16);
}

#[test]
fn a_pattern_for_the_last_crates_objects_picks_no_other_constants() {
    let library =
        "#[inline(never)] pub fn text() -> &'static str { \"this lies with the library\" }";
    let script = "SECTIONS { .own : { *deps/app-*.o(.rodata .rodata.*) } .rodata : { *(.rodata .rodata.*) } }";
    let project = project(
        "own",
        library,
        "_ = p; core::hint::black_box(app::text());",
        script,
    );
    let [stock, ours] = [
        project.stock(BUILD),
        project.outline(BUILD).share_everything(),
    ]
    .map(|build| section_size(&build.executable(), ".own"));
    assert_eq!(ours, stock);
}

#[test]
fn a_placement_that_cannot_be_kept_or_checked_gives_the_stock_build() {
    for (lto, script, note) in [
        (
            "'thin'",
            "SECTIONS { .own : { *core*(.rodata .rodata.*) } }",
            "with thin LTO",
        ),
        ("false", "OUTPUT_FORMAT(\"binary\")", "other than ELF"),
    ] {
        let project =
            project("unchecked", ERASE, "app::erase(p)", script).manifest(&format!("lto = {lto}"));
        project.outline(BUILD).succeeds().says(note);
    }
}
