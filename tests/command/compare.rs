//! `cargo outline compare` sets builds, or reports, side by side.

use crate::board;
use crate::support::{Project, Run, flash_bytes, loaded_bytes};

/// The flash in the text's row with this label.
fn flash(run: &Run, label: &str) -> u64 {
    let row = run
        .stdout
        .lines()
        .find(|line| line.ends_with(&format!("  {label}")));
    row.expect(&run.stdout)
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
fn a_hosted_program_has_its_stock_size_and_a_smaller_one() {
    let project = Project::at("tests/programs/no-std-host");
    let run = project
        .outline("compare --locked --preset fast --set sharing=true --no-profiles")
        .succeeds();
    let stock = project.stock("build --locked").executable();
    assert_eq!(flash(&run, "stock"), loaded_bytes(&stock));
    assert!(flash(&run, "outlined") < flash(&run, "stock"));
}

#[test]
fn after_a_build_nothing_is_compiled_again() {
    let profile = "lto = true\ncodegen-units = 1";
    let project = (board::firmware("compare-fresh").manifest(profile))
        .file("outline.toml", "preset = 'fast'\nsharing = true");
    let outlined = flash_bytes(&project.outline("build").executable());
    let run = project.outline("compare").succeeds();
    run.never_says("Compiling");
    assert_eq!(flash(&run, "outlined"), outlined);
    assert_eq!(
        flash(&run, "stock"),
        flash_bytes(&project.stock("build").executable())
    );
    project.outline("build").succeeds().never_says("Compiling");
}

#[test]
fn a_stock_build_that_overflows_is_measured_and_a_profiles_saving_stands_apart() {
    let project =
        board::firmware("compare").file("outline.toml", "preset = 'fast'\nsharing = true");
    let speed = |call: crate::support::Call| call.words("--config profile.release.opt-level=3");
    let stock = flash_bytes(&speed(project.stock("build")).executable());
    let outlined = flash_bytes(&speed(project.outline("build")).executable());
    let smallest = project
        .stock("build --config profile.release.lto='fat' --config profile.release.codegen-units=1");
    let smallest = flash_bytes(&smallest.executable());

    project.write(
        "memory.x",
        &board::memory(0, &(stock - 40).to_string(), 0x2000_0000),
    );
    project.call(env!("CARGO")).arg("clean").succeeds();
    let refusal = speed(project.stock("build")).fails_with("overflowed by ");
    let overflow = refusal
        .stderr
        .rsplit("overflowed by ")
        .next()
        .unwrap()
        .split(' ')
        .next()
        .unwrap();
    for _fresh in [false, true] {
        let run = speed(project.outline("compare")).succeeds();
        assert_eq!(
            flash(&run, &format!("stock: overflows by {overflow} bytes")),
            stock
        );
        assert_eq!(flash(&run, "outlined"), outlined);
        assert_eq!(flash(&run, "stock, with opt-level z and fat LTO"), smallest);
        assert!(flash(&run, "outlined, with that profile") < smallest);
        run.prints(&format!(
            "The other profile would change it by -{} ",
            stock - smallest
        ));
    }
    project.write("memory.x", &board::memory(0, "1K", 0x2000_0000));
    let flipped = speed(project.outline("compare --no-profiles"))
        .env("CARGO_TARGET_THUMBV7M_NONE_EABI_LINKER", "flip-link");
    flipped
        .succeeds()
        .prints("stock: overflows by ")
        .prints("outlined: overflows by ");
    // What was only measured is never taken for built.
    speed(project.outline("build"))
        .env("CARGO_TARGET_THUMBV7M_NONE_EABI_LINKER", "flip-link")
        .fails_with("overflows its memory");
    project.write("src/main.rs", "no Rust");
    project
        .outline("compare")
        .fails_with("expected one of")
        .says("the build failed");
}

#[test]
fn two_reports_differ_where_the_code_did() {
    let project =
        board::firmware("compare-reports").file("outline.toml", "preset = 'fast'\nsharing = true");
    let save = |name: &str| {
        let bytes = flash_bytes(&project.outline("build").executable());
        project
            .outline("report --no-measure --format json -o")
            .arg(name)
            .succeeds();
        bytes
    };
    let old = save("old.json");
    let more = "pub static TABLE: [u8; 900] = [1; 900];
                pub extern \"C\" fn scale(value: f32, factor: f32) -> f32 { core::hint::black_box(&TABLE); value * factor }";
    project.write(
        "src/lib.rs",
        &(include_str!("board/library.rs").replace("fn scale", "fn _scale") + more),
    );
    let new = save("new.json");
    let run = project
        .outline("compare old.json new.json --format markdown")
        .succeeds();
    run.prints(&format!("| `flash` | {old} | {new} | +{} (", new - old))
        .prints("| `app::TABLE` | 0 | 900 | +900 (new) |");
    assert!(!run.stdout.contains("core::fmt::write"), "{run}");
    run.prints("| Cause |");
    let limited = |limit: String| {
        project
            .outline("compare old.json new.json --max-ram-growth 0 --max-growth")
            .arg(limit)
    };
    limited((new - old).to_string()).succeeds();
    limited("100%".to_owned()).succeeds();
    limited("1%".to_owned()).fails_with(&format!("and the limit is {}", old / 100));
    limited((new - old - 1).to_string())
        .fails_with(&format!("the flash has grown by {} bytes", new - old))
        .prints("app::TABLE");
    limited("much".to_owned()).fails_with("expected a size or a percentage");
    project
        .outline("compare new.json old.json --max-growth 0")
        .succeeds();
    project
        .outline("compare --max-growth 0")
        .fails_with("need two saved reports");
    project.outline("compare old.json").fails_with("takes two");
    project
        .outline("compare old.json absent.json")
        .fails_with("absent.json");
}
