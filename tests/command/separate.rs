//! What a program may lean on in a profile without LTO, and flags that move its code.

use object::{Object, ObjectSection, Relocation, RelocationFlags, elf};

use crate::board;

const LIBRARY: &str = r#"
    #![no_std]
    use core::hint::black_box;

    #[unsafe(link_section = ".mailbox")]
    pub static mut MAILBOX: u32 = 0;

    /// Its prologue saves floating-point registers.
    pub fn filter(show: fn(u32)) {
        let mut level = black_box(64.0f32);
        for _ in 0..black_box(2) {
            level *= 0.5;
            black_box(show)(level as u32);
        }
    }"#;

const DEFAULTS: &str = r#"
    #![no_std]
    #[unsafe(no_mangle)]
    extern "C" fn board_number() -> u32 { 1 }"#;

const REPORT: &str = r#"
    use defaults as _;

    #[unsafe(no_mangle)]
    #[inline(never)]
    extern "C" fn board_number() -> u32 { black_box(2) }

    fn report() {
        // Stands for a boot loader, which knows only the address.
        unsafe { asm!("str {}, [{}]", in(reg) 7, in(reg) 0x2000_8000) };
        app::filter(|level| _ = write!(Console, "{level} "));
        _ = writeln!(Console, "{} {}", unsafe { app::MAILBOX }, board_number());
    }"#;

/// The board's program, with another `report`.
fn program(report: &str) -> String {
    let (start, rest) = (include_str!("board/firmware.rs").split_once("#[inline(never)]")).unwrap();
    format!(
        "{start}{report}\n{}",
        &rest[rest.find("struct Console").unwrap()..]
    )
}

#[test]
fn crates_stay_as_opaque_to_each_other_as_in_the_stock_build() {
    let project = board::firmware_for("separate", "thumbv7em-none-eabihf")
        .manifest("[dependencies]\ndefaults.path = 'defaults'")
        .file(
            "defaults/Cargo.toml",
            "[package]\nname = 'defaults'\nedition = '2024'",
        )
        .file("defaults/src/lib.rs", DEFAULTS)
        .file("src/lib.rs", LIBRARY)
        .file("src/main.rs", &program(REPORT));
    let mailbox = "SECTIONS { .mailbox 0x20008000 (NOLOAD) : { *(.mailbox) } > RAM }";
    project.write("link.x", &(project.read("link.x") + mailbox));
    assert_eq!(project.stock("run -q").succeeds().stdout, "32 16 7 2\n");
    let run = project.outline("run").succeeds();
    assert_eq!(run.says("Outlined").stdout, "32 16 7 2\n");
}

#[test]
fn code_that_may_move_finds_its_constants_by_their_distance() {
    let report = "#[inline(never)] fn report() {
        black_box(app::digests(black_box(b\"some text\")));
        _ = Console.write_str(black_box(\"a constant that is too long for a literal pool\"));
    }";
    let project = board::firmware("ropi").file("src/main.rs", &program(report));
    let flags = "-Clink-arg=-Tlink.x -Clink-arg=--emit-relocs -Crelocation-model=ropi";
    let build = project.outline("build").env("RUSTFLAGS", flags);
    let bytes = std::fs::read(build.shared_executable()).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let code = file.section_by_name(".text").unwrap();
    let is_absolute = |relocation: &Relocation| {
        let kinds = [elf::R_ARM_ABS32, elf::R_ARM_THM_MOVW_ABS_NC];
        (kinds.iter()).any(|&r_type| relocation.flags() == RelocationFlags::Elf { r_type })
    };
    let absolute = code.relocations().filter(|(_, it)| is_absolute(it));
    // Only the two words of the vector table.
    assert_eq!(Vec::from_iter(absolute.map(|(at, _)| at)), [0, 4]);
}
