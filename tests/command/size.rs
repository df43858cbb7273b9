//! What is promised of the result's size.

use object::{Object, ObjectSection};

use crate::board;
use crate::support::{Project, loaded_bytes};

const RISC_V: &str = "riscv32imac-unknown-none-elf";

#[test]
fn firmware_gets_trials_past_the_limit() {
    let project = board::firmware("past-limit");
    let run = project.outline("build -v --set trial-limit=1").succeeds();
    run.says("Outlined").never_says("trial-limit`");
}

#[test]
fn the_result_is_never_larger_than_without_sharing() {
    // LLVM's machine outliner takes the repeats in these tight loops, which this tool holds too hot.
    let step =
        "x = (x ^ x >> 7).wrapping_mul(y).rotate_left(3) ^ y >> 2; y = y.wrapping_add(x) ^ x << 5;";
    let function = |n: usize| {
        format!(
            "#[inline(never)] fn mix{n}(mut x: u32, mut y: u32) -> u32 {{
                 while x > 9 {{ {step} x /= {}; }} y }}",
            2 * n + 3
        )
    };
    let functions: String = (0..4).map(function).collect();
    let calls = "_ = black_box([mix0, mix1, mix2, mix3]);";
    let program = include_str!("board/firmware.rs").replace("    report();", calls) + &functions;
    let project = board::firmware("never-larger").file("src/main.rs", &program);
    let size = |flags: &str| loaded_bytes(&project.outline(&format!("build {flags}")).executable());
    let unshared = size("--no-sharing");
    // A limit turns the comparison off, so that bisecting sees each rewrite.
    assert!(size("--set rewrite-limit=1000000") > unshared);
    assert_eq!(size(""), unshared);
    // The rival's own object is linked.
    let run = project.outline("build -v --set rounds=4").succeeds();
    run.says("nothing shared");
    assert_eq!(run.stderr.matches("Phase generate took").count(), 1);
}

#[test]
fn frame_pointers_go_only_when_asked() {
    let project = board::firmware("frame-pointers");
    let build = |omits: bool| {
        let flags = format!(
            "--preset fast --set sharing=true --set trade-offs.omit-frame-pointers={omits}"
        );
        let size = loaded_bytes(&project.outline(&format!("build {flags}")).executable());
        project
            .outline(&format!("run {flags}"))
            .succeeds()
            .prints(board::GREETING);
        size
    };
    assert!(build(true) < build(false));
}

#[test]
fn relocations_are_packed_only_when_asked() {
    let project =
        Project::new("relocations").file("src/main.rs", "fn main() { println!(\"hello\") }");
    for packs in [false, true] {
        let line =
            format!("build --preset fast --no-sharing --set trade-offs.pack-relocations={packs}");
        let program = project.outline(&line).executable();
        let bytes = std::fs::read(&program).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let packed = file
            .section_by_name(".relr.dyn")
            .map_or(0, |section| section.size());
        assert_eq!(packed > 0, packs);
        project.call(&program).succeeds().prints("hello");
    }
}

#[test]
fn risc_v_frames_are_described_outside_flash_unless_the_program_reads_them() {
    let project = board::firmware_for("frames-in-flash", RISC_V).manifest("debug = 1");
    let sizes = || {
        let bytes = std::fs::read(
            project
                .outline("build --preset fast --set sharing=true")
                .executable(),
        )
        .unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let size = |name| {
            file.section_by_name(name)
                .map_or(0, |section| section.size())
        };
        [".eh_frame", ".debug_frame"].map(size)
    };
    let script = project.read("link.x").replace(" .eh_frame)", ")");
    let with_rule = |rule: &str| script.replace("  .bss :", &format!("{rule} > FLASH\n  .bss :"));

    project.write("link.x", &with_rule(".eh_frame : { KEEP(*(.eh_frame)) }"));
    let [loaded, for_debuggers] = sizes();
    assert!(for_debuggers > 400, "{for_debuggers}");

    project.write(
        "link.x",
        &with_rule(".eh_frame : { __eh_frame = .; KEEP(*(.eh_frame)) }"),
    );
    project.write("src/main.rs", &project.read("src/main.rs"));
    // Some is always left: that of the native `compiler_builtins`.
    assert!(sizes()[0] > loaded + 400);
}

#[test]
fn a_higher_price_on_time_shares_less() {
    let project = board::firmware("time-price");
    let size = |price: u32| {
        // The limit keeps the unshared build from standing in for either.
        let line = format!(
            "build --preset fast --set sharing=true --set rewrite-limit=1000000 --set time-price={price}"
        );
        loaded_bytes(&project.outline(&line).executable())
    };
    assert!(size(1) < size(1_000_000));
}

/// The settings for size make constants again where LLVM's own keep them, and this code has the registers.
#[test]
fn code_that_grows_in_ram_costs_only_the_settings_that_grew_it() {
    let cases = "#[inline(never)] #[unsafe(link_section = \".fast\")]
        pub fn run() {
            let (status, control) = (0x14 as *mut u32, 0x4000_8000 as *mut u32);
            macro_rules! step { () => { unsafe {
                while status.read_volatile() & 2 == 0 {}
                control.write_volatile(control.read_volatile() ^ 0x300);
            } } }
            step!(); step!(); step!(); step!(); step!(); step!();
        }";
    let project =
        board::running("grows-in-ram", "thumbv6m-none-eabi", cases).manifest("lto = 'fat'");
    let main = project.read("src/main.rs").replace(
        "cases::run();",
        "cases::run(); _ = write!(Console, \"{:5}\", core::hint::black_box(1));",
    );
    project.write("src/main.rs", &main);
    let fast = "  .fast : { *(.fast) } > RAM AT > FLASH\n  .bss :";
    project.write("link.x", &project.read("link.x").replace("  .bss :", fast));
    project
        .outline("build -v")
        .succeeds()
        .says("bytes of static RAM, against ")
        .says(" in the stock build");
    let report = project.outline("report -v --no-measure").succeeds();
    report.prints("  formatting\n").prints("  routines\n");
    assert!(!report.stdout.contains("code-settings"), "{report}");
}
