//! The linker says where things lie, however its script is written.

use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol};

use crate::linking::FIRMWARE;
use crate::support::image::{code_in, inspect};
use crate::support::{Project, loaded_bytes};

const BUILD: &str = "build --target thumbv7m-none-eabi";

const DRIVER: &str = r#"
    static mut DMA_BUFFER: [u8; 2] = [0; 2];
    fn settle(p: *mut u32, x: u32) {
        macro_rules! each { ($($n:literal)*) => { $(
            if x & 1 << $n != 0 { unsafe { p.add($n * 3).write_volatile(p.add($n).read_volatile() ^ $n * 41) } }
        )* } }
        each!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    }
    #[inline(never)]
    fn erase(p: *mut u32, x: u32) {
        unsafe { p.add(2).write_volatile(p.add(5).read_volatile() + p.add(6).read_volatile() + p.add(9).read_volatile()) };
        settle(p, x);
    }
    #[unsafe(no_mangle)]
    fn caller(p: *mut u32, x: u32) {
        erase(p, x);
        unsafe { DMA_BUFFER[x as usize & 1] += 1; p.write_volatile(DMA_BUFFER[0].into()) }
        core::hint::black_box("go");
    }"#;

fn project(name: &str, script: &str) -> Project {
    // LLVM's outliner would have the stock build call flash from RAM.
    let flags = "[build]\nrustflags = ['-Clink-arg=-ucaller', '-Clink-arg=-Tlink.x', \
                 '-Clink-arg=--emit-relocs', '-Cllvm-args=-enable-machine-outliner=never']";
    Project::new(name)
        .manifest("lto = 'fat'\ncodegen-units = 1")
        .file("src/main.rs", &format!("{FIRMWARE}{DRIVER}"))
        .file("link.x", script)
        .file(".cargo/config.toml", flags)
}

fn section_of(program: &Path, part_of_name: &str) -> String {
    inspect(program, |file| {
        let mut symbols = file.symbols().filter(|it| it.size() > 0);
        let symbol = symbols.find(|it| it.name().unwrap().contains(part_of_name));
        let section = file.section_by_index(symbol.unwrap().section_index().unwrap());
        section.unwrap().name().unwrap().to_owned()
    })
}

#[test]
fn what_an_included_file_places_stays_there_and_explain_says_why() {
    let script = "SEARCH_DIR(chip)\n# not a pattern: src/*.rs\nSECTIONS {\n\
        .dma 0x30000000 (NOLOAD) : { *(.bss.*DMA_*) }\n\
        .data 0x20000000 : { INCLUDE fast.x\n *(.rodata .rodata.* .data .data.*) }\n\
        .bss : { *(.bss .bss.*) }\n\
        .text 0x1000 : { *(.text .text.*) }\n /DISCARD/ : { *(.ARM.exidx*) } }";
    let project = project("included", script).file("chip/fast.x", "*(.text.*erase*)");
    let program = project.outline(BUILD).shared_executable();
    assert_eq!(section_of(&program, "DMA_BUFFER"), ".dma");
    inspect(&program, |file| {
        let (functions, outside) = code_in(file, ".data");
        assert_eq!(Vec::from_iter(functions), ["app::erase"]);
        assert_eq!(Vec::from_iter(outside), [""; 0]);
        let text = file.section_by_name(".text").unwrap().data().unwrap();
        assert!(!text.windows(2).any(|bytes| bytes == b"go"));
    });
    (project.outline("explain erase").succeeds())
        .prints("neither shared nor inlined, because the linker places it in `.data`");
    (project.outline("explain DMA_BUFFER").succeeds()).prints("places it in `.dma`");
}

#[test]
fn what_the_stock_build_inlines_into_a_handler_in_ram_is_inlined() {
    let script = "SECTIONS { .data 0x20000000 : { *(.trap .data .data.*) } .bss : { *(.bss .bss.*) }\n\
                  .text 0x1000 : { *(.text .text.* .rodata .rodata.*) } }";
    let library = DRIVER.split("#[inline(never)]").next().unwrap();
    let handler = "#[unsafe(no_mangle)] #[unsafe(link_section = \".trap\")]
                   fn caller(p: *mut u32, x: u32) { app::settle(p, x) }";
    let project = project("trap", script)
        .file(
            "src/lib.rs",
            &format!("#![no_std]{}", library.replace("fn ", "pub fn ")),
        )
        .file("src/main.rs", &format!("{FIRMWARE}{handler}"));
    let program = project.outline(BUILD).shared_executable();
    assert_eq!(
        Vec::from_iter(inspect(&program, |file| code_in(file, ".data")).1),
        [""; 0]
    );
    (project.outline("explain settle").succeeds())
        .prints("because `caller` has the `link_section` `.trap`. It is called through caller.");
}

#[test]
fn comments_and_the_order_within_ordinary_code_cost_nothing() {
    let size = |rules: &str| {
        let script = format!("SECTIONS {{ .text : {{ {rules} *(.text .text.*) }} }}");
        let build = project("ordinary", &script).outline(BUILD);
        loaded_bytes(&build.executable())
    };
    let rules = "/* *poke* and *start* */ *(.text.unlikely .text.unlikely.*) *(.text.*poke*)";
    assert_eq!(size(rules), size(""));
}

#[test]
fn code_between_a_scripts_symbols_is_kept_whole() {
    let script = "SECTIONS { .text : { begin = .; *(.text.*poke*) end = .; *(.text .text.*) } }";
    let project = project("bracketed", script);
    let length = |program: &Path| {
        inspect(program, |file| {
            let address = |name| file.symbol_by_name(name).unwrap().address();
            address("end") - address("begin")
        })
    };
    let outlined = project.outline(BUILD).share_everything().executable();
    assert_eq!(
        length(&outlined),
        length(&project.stock(BUILD).executable())
    );
}

#[test]
fn a_dead_export_keeps_nothing_alive_and_the_script_sees_it_as_before() {
    let dead = "unsafe extern \"C\" { fn absent(); }
        #[unsafe(no_mangle)] fn unused(p: *mut u32, x: u32) { poke::<13>(p, x); unsafe { absent() } }";
    let project = project(
        "dead",
        "PROVIDE(unused = caller); answer = DEFINED(unused) ? 1 : 2;",
    )
    .file("src/main.rs", &format!("{FIRMWARE}{DRIVER}{dead}"));
    let seen = |program: &Path| {
        inspect(program, |file| {
            ["unused", "answer"].map(|name| file.symbol_by_name(name).map(|it| it.address()))
        })
    };
    let stock = seen(&project.stock(BUILD).executable());
    assert_eq!(stock[0], None);
    assert_eq!(seen(&project.outline(BUILD).shared_executable()), stock);
}
