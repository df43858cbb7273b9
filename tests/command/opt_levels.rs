//! A crate keeps the opt-level that the profile gives it.

use std::fs;
use std::path::Path;

use object::{Object, ObjectSymbol};

use crate::board;

/// The bytes of each of the library's three copies of its hot loop.
fn digest_sizes(program: &Path) -> Vec<u64> {
    let bytes = fs::read(program).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let digests = (file.symbols()).filter(|it| it.name().unwrap().contains("6digest17h"));
    let mut sizes: Vec<_> = digests.map(|it| it.size()).collect();
    sizes.sort_unstable();
    sizes
}

#[test]
fn a_library_for_speed_stays_so_in_a_program_at_another_level() {
    for (name, profile) in [
        ("level-0", "opt-level = 0"),
        ("level-z", "opt-level = 'z'"),
        ("level-z-lto", "opt-level = 'z'\nlto = true"),
    ] {
        let project = board::firmware(name)
            .file(
                "Cargo.toml",
                &format!(
                    "[workspace]\n[package]\nname = 'app'\nedition = '2024'\n\
                 [dependencies]\nfast.path = 'fast'\n\
                 [profile.release]\n{profile}\npackage.fast.opt-level = 3"
                ),
            )
            .file(
                "fast/Cargo.toml",
                "[package]\nname = 'fast'\nedition = '2024'",
            )
            .file("fast/src/lib.rs", include_str!("board/library.rs"))
            .file("src/lib.rs", "#![no_std]\npub use fast::*;");
        let stock = digest_sizes(&project.stock("build").executable());
        assert_eq!(stock.len(), 3, "{name}");
        let run = project.outline("run").succeeds();
        run.says("Outlined").prints(board::GREETING);
        let ours = project.outline("build").executable();
        assert_eq!(digest_sizes(&ours), stock, "{name}");
    }
}
