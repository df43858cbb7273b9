//! `--image`, and the record in the ELF file.

use std::fs;
use std::path::Path;

use object::{Object, ObjectSection, SectionFlags};

use crate::board;
use crate::support::Project;

/// Data that is copied to RAM, and a word far from the rest, across a border of 64 KiB.
const MORE: &str = r#"
    #[used] #[unsafe(link_section = ".boot2")] static BOOT: [u8; 256] = [7; 256];
    #[used] #[unsafe(link_section = ".copied")] static mut COPIED: [u8; 21] = [8; 21];
    #[used] #[unsafe(link_section = ".far")] static FAR: [u8; 40] = [9; 40];"#;

fn firmware(name: &str, flash: u32) -> Project {
    let project = board::firmware(name);
    let sections = "SECTIONS { .copied : { KEEP(*(.copied)) } > RAM AT > FLASH
                               .far ORIGIN(FLASH) + 0x1fef3 : { KEEP(*(.far)) } > FLASH }";
    let script = project.read("link.x").replace(
        "SECTIONS {",
        "SECTIONS { .boot2 : { KEEP(*(.boot2)) } > FLASH",
    );
    (project.file("link.x", &(script + sections)))
        .file("memory.x", &board::memory(flash, "256K", 0x2000_0000))
        .file(
            "src/main.rs",
            &[include_str!("../command/board/firmware.rs"), MORE].concat(),
        )
        .file("outline.toml", "preset = 'fast'")
}

/// By the toolchain's own.
fn objcopy(project: &Project, program: &Path, format: &str) -> Vec<u8> {
    let libraries = project
        .call("rustc")
        .arg("--print=target-libdir")
        .succeeds()
        .stdout;
    let tool = Path::new(libraries.trim())
        .with_file_name("bin")
        .join("llvm-objcopy");
    project
        .call(tool)
        .arg("-O")
        .arg(format)
        .arg(program)
        .arg("copy")
        .succeeds();
    fs::read(project.root.join("copy")).unwrap()
}

fn read(program: &Path, extension: &str) -> Vec<u8> {
    fs::read(program.with_extension(extension)).unwrap()
}

#[test]
fn bin_and_hex_are_objcopy_s_and_need_no_new_link() {
    for flash in [0x100, 0xf_0100, 0x0800_0100] {
        let project = firmware("objcopy", flash);
        let program = project.outline("build").executable();
        let build = project.outline("build --image bin --image hex").succeeds();
        build.never_says("Compiling").says("app.hex");
        assert!(read(&program, "bin") == objcopy(&project, &program, "binary"));
        assert!(
            read(&program, "hex") == objcopy(&project, &program, "ihex"),
            "{flash:#x}"
        );
    }
}

/// Each block's words.
fn blocks(program: &Path) -> Vec<Vec<u32>> {
    let words =
        |block: &[u8]| Vec::from_iter(block.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)));
    read(program, "uf2").chunks(512).map(words).collect()
}

#[test]
fn uf2_holds_the_same_bytes_for_the_chip_that_is_found_or_named() {
    const FLASH: u32 = 0x1000_0000;
    let project = firmware("uf2", FLASH);
    let program = project.outline("build --image uf2,bin").executable();
    let (all, mut expected) = (blocks(&program), read(&program, "bin"));
    expected.resize(expected.len().next_multiple_of(256), 0);
    let mut written = vec![0; expected.len()];
    for (block, number) in all.iter().zip(0..) {
        let header = [
            0x0a32_4655,
            0x9e5d_5157,
            0x2000,
            block[3],
            256,
            number,
            all.len() as u32,
            0xe48b_ff56,
        ];
        assert_eq!((&block[..8], block[127]), (&header[..], 0x0ab1_6f30));
        // The RP2040 erases a sector for each 16 blocks.
        assert_eq!(block[3] % 4096, number % 16 * 256);
        let bytes = Vec::from_iter(block[8..72].iter().flat_map(|it| it.to_le_bytes()));
        written[(block[3] - FLASH) as usize..][..256].copy_from_slice(&bytes);
    }
    assert!(written == expected);

    let project = firmware("uf2", 0x2_7000);
    project
        .outline("build --image uf2")
        .succeeds()
        .says("set `uf2-family`");
    project
        .outline("build --set image=uf2 --set uf2-family=nRF52840")
        .succeeds()
        .never_says("warning");
    assert_eq!(blocks(&program)[0][7], 0xada5_2840);
    project
        .outline("build --set uf2-family=z80")
        .fails_with("`z80` is not one of");
    project
        .outline("build --set image=srec")
        .fails_with(r#"expected "bin", "hex" or "uf2""#);
}

#[test]
fn the_elf_file_records_the_version_and_options_that_build_it_again() {
    let project = board::firmware("record").manifest("strip = true");
    let build = project.outline("build --preset fast --set techniques.machine=false --budget 1M");
    let program = fs::read(build.executable()).unwrap();
    let file = object::File::parse(&*program).unwrap();
    let section = file.section_by_name(".comment.outline").unwrap();
    assert!(matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.0 == 0));
    let record = str::from_utf8(section.data().unwrap()).unwrap();
    let version = env!("CARGO_PKG_VERSION");
    assert_eq!(
        record,
        format!("# cargo-outline {version}\npreset = \"fast\"\n\n[techniques]\nmachine = false\n")
    );
    project.write("outline.toml", record);
    project.outline("build").succeeds().never_says("Compiling");
}
