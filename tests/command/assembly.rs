//! The program's own assembly, with and without LTO, under a script that names every section.

use object::Object;

use crate::board;

const PROGRAM: &str = r#"
// `on_edge` falls back on `ignore`, and nothing defines `trace`. `hop` reaches only 2 KB.
global_asm!(
    ".weak on_edge, trace", ".thumb_set on_edge, {ignore}",
    ".section .text.hop, \"ax\"", ".global hop", ".thumb_func", "hop: b {double}",
    ignore = sym ignore, double = sym double,
);

unsafe extern "C" {
    safe fn on_edge() -> u32;
    safe fn trace(a: u32, b: u32, c: u32);
    safe fn hop(x: u32) -> u32;
}

extern "C" fn ignore() -> u32 { black_box(5) }
extern "C" fn double(x: u32) -> u32 { black_box(x) * 2 }

#[unsafe(export_name = "2nd größe")]
#[inline(never)]
extern "C" fn constant() -> u32 {
    let value;
    unsafe { asm!("2: ldr {}, =0x12345678", "3: .if 3b - 2b > 4", ".err", ".endif", out(reg) value) };
    value
}

/// Whether `lr` still points into the caller, after work that is worth sharing.
#[inline(never)]
extern "C" fn sees_caller<const N: u32>(cell: *mut u32) -> bool {
    let link: usize;
    unsafe {
        cell.write_volatile(cell.read_volatile().rotate_left(3).wrapping_mul(77) ^ 0x5a);
        asm!("mov {}, lr", out(reg) link);
        cell.write_volatile(N);
    }
    link.wrapping_sub(by_hand as *const () as usize) < 256
}

#[inline(never)]
fn traced<const N: u32>() -> u32 {
    trace(0x1234, 0x2345, 0x3456);
    black_box(N)
}

#[inline(never)]
fn by_hand() {
    let seen = [sees_caller::<1>(&mut 0), sees_caller::<2>(&mut 0)];
    let sum = traced::<1>() + traced::<2>() + on_edge() + hop(4);
    writeln!(Console, "{seen:?} {sum} {:x}", constant()).unwrap();
}
"#;

const UNLOADED: &str = ".comment .ARM.attributes .symtab .strtab .shstrtab .debug_abbrev \
    .debug_aranges .debug_frame .debug_info .debug_line .debug_loc .debug_ranges .debug_str";

#[test]
fn assembly_means_what_it_does_in_the_stock_build() {
    let target = "thumbv6m-none-eabi";
    let program =
        include_str!("board/firmware.rs").replace("    report();", "by_hand(); report();");
    let flags = board::RUSTFLAGS.replace("']", "', '-Clink-arg=--orphan-handling=error']");
    let project = board::firmware_for("own-assembly", target)
        .file("src/main.rs", &(program + PROGRAM))
        .file(".cargo/config.toml", &board::config(target, "", &flags));
    let rules = UNLOADED
        .split_whitespace()
        .map(|name| format!("{name} 0 : {{ *({name}) }}\n"));
    let script = project
        .read("link.x")
        .replace(".bss .bss.*", ".data .data.* .bss .bss.*");
    // The stock link needs this order for its short branch.
    let script = script.replace(
        "*(.text .text.*)",
        "*(.text.hop .text.*double*) *(.text .text.*)",
    );
    project.write(
        "link.x",
        &format!("{script}SECTIONS {{ {} }}", String::from_iter(rules)),
    );

    let mut project = project;
    for lto in ["false", "true"] {
        project = project.manifest(&format!("debug = 1\nlto = {lto}"));
        let run = project
            .outline("run --preset fast --set sharing=true")
            .share_everything()
            .succeeds();
        run.shares()
            .prints("[true, true] 16 12345678")
            .prints(board::GREETING);
        let image = project
            .target_dir
            .join(format!("outline/{target}/release/app"));
        let image = std::fs::read(image).unwrap();
        let image = object::File::parse(&*image).unwrap();
        assert!(image.symbol_by_name("2nd größe").is_some());
        assert!(image.section_by_name(".debug_outline").is_some());
    }
}
