//! Where variables lie in RAM.

use object::{Object, ObjectSection};

use crate::board;

const RISC_V: &str = "riscv32imac-unknown-none-elf";

/// They are too large for LLVM to merge, which would order them too.
#[test]
fn statics_leave_no_padding_and_keep_their_values() {
    let types = ["u8", "u64", "u8", "u32", "u16", "u64"];
    let each = |line: &dyn Fn(usize, &str) -> String| -> String {
        (types.iter().enumerate().map(|(n, it)| line(n, it))).collect()
    };
    let library = format!(
        "#![no_std]\nuse core::hint::black_box;\n{}
         pub fn digests(_: &[u8]) -> [u32; 3] {{ unsafe {{ {} [0 {}, 0, 0] }} }}
         pub extern \"C\" fn scale(value: f32, factor: f32) -> f32 {{ value * factor }}",
        each(&|n, it| format!("static mut S{n}: [{it}; 2049] = [0; 2049];\n")),
        each(&|n, _| format!("*black_box(&raw mut S{n}[0]) += {n} + 1;")),
        each(&|n, _| format!("| (*black_box(&raw mut S{n}[0]) as u32) << (4 * {n})")),
    );
    let project = board::firmware_for("statics", RISC_V).file("src/lib.rs", &library);
    project.outline("run").succeeds().prints("654321 0 0");
    let ram = |program| {
        let bytes = std::fs::read(program).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let sections = file.sections();
        let zeroed = sections.filter(|it| it.kind() == object::SectionKind::UninitializedData);
        zeroed.map(|it| it.size()).sum::<u64>()
    };
    assert!(ram(project.stock("build").executable()) > 24 * 2049);
    assert_eq!(ram(project.outline("build").executable()), 24 * 2049);
}

#[test]
fn statics_that_a_script_places_keep_their_addresses() {
    let library = r#"#![no_std]
        #[unsafe(no_mangle)] #[used] static mut MAIL_A: u8 = 0;
        #[unsafe(no_mangle)] #[used] static mut MAIL_B: u16 = 0;
        #[unsafe(no_mangle)] #[used] static mut MAIL_C: u32 = 0;
        #[unsafe(export_name = "0")] #[used] static mut NUMBERED: u32 = 0;
        pub fn digests(_: &[u8]) -> [u32; 3] { unsafe {
            (&raw mut MAIL_A).write_volatile(0x11);
            (&raw mut MAIL_B).write_volatile(0x2222);
            (&raw mut MAIL_C).write_volatile(0x3333_3333);
            let [a, b] = (0x2001_0000 as *const [u32; 2]).read_volatile();
            [a, b, (&raw const NUMBERED).read_volatile()]
        } }
        pub extern "C" fn scale(value: f32, factor: f32) -> f32 { value * factor }"#;
    let project = board::firmware("mailbox").file("src/lib.rs", library);
    let mailbox = ".mailbox (NOLOAD) : { *(.bss.MAIL_*) } > SHARED\n  .bss :";
    let script = project.read("link.x").replace(".bss :", mailbox);
    project.write(
        "link.x",
        &format!("MEMORY {{ SHARED : ORIGIN = 0x20010000, LENGTH = 8 }}{script}"),
    );
    let expected = project.stock("run").succeeds().stdout;
    assert!(expected.starts_with("22220011 33333333 0"), "{expected}");
    let run = project.outline("run -v").succeeds();
    run.says("less than stock")
        .never_says("image that was rejected");
    assert_eq!(run.stdout, expected);
}
