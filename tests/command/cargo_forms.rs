//! What cargo and rustc can be asked for, beside a plain program.

use std::fs;

use crate::board::{self, GREETING, TARGET};
use crate::support::{Call, Project};

fn firmware(name: &str) -> Project {
    board::firmware(name).file("outline.toml", "preset = 'fast'\nsharing = true")
}

fn unstable(call: Call) -> Call {
    call.env("RUSTC_BOOTSTRAP", "1")
}

#[test]
fn rustcs_other_outputs_are_those_of_the_stock_build() {
    let project = firmware("emit").manifest("lto = true");
    let flags = "-Clink-arg=-Tlink.x --emit=obj,asm";
    project.stock("build").env("RUSTFLAGS", flags).succeeds();
    let build = project.outline("build").env("RUSTFLAGS", flags);
    build.succeeds().shares();
    let [stock, ours] = ["", "outline"].map(|folder| {
        let deps = project
            .target_dir
            .join(folder)
            .join(TARGET)
            .join("release/deps");
        let files = fs::read_dir(deps).unwrap().map(|it| it.unwrap().path());
        let mut files: Vec<_> = files.collect();
        files.sort();
        let output = |file: &std::path::PathBuf| {
            let is_asked_for = file.extension().is_some_and(|it| it == "o" || it == "s");
            (
                file.file_name().unwrap().to_owned(),
                is_asked_for.then(|| fs::read(file).unwrap()),
            )
        };
        Vec::from_iter(files.iter().map(output))
    });
    assert!(stock.iter().any(|(_, content)| content.is_some()));
    assert!(stock == ours);
}

#[test]
fn a_last_crate_that_cannot_be_bitcode_stays_native_by_itself() {
    let naked = r#"#[unsafe(naked)] #[unsafe(no_mangle)]
                   extern "C" fn switch() { core::arch::naked_asm!("vpush {{s16-s31}}") }"#;
    let source = [include_str!("board/firmware.rs"), naked].concat();
    for lto in ["false", "'fat'"] {
        // With more units, rustc writes bitcode for its own use, and the stock build fails too.
        let project = board::firmware_for("last-native", "thumbv7em-none-eabihf")
            .manifest(&format!("codegen-units = 1\nlto = {lto}"))
            .file("src/main.rs", &source);
        let run = project
            .outline("run --preset fast --set sharing=true")
            .succeeds();
        run.never_says("instruction requires").prints(GREETING);
    }
}

#[test]
fn a_packages_own_target_is_built_with_that_targets_options() {
    let project = firmware("package-target");
    project.write(
        ".cargo/config.toml",
        &format!("[target.{TARGET}]\n{}", board::RUSTFLAGS),
    );
    project.write(
        "outline.toml",
        &format!("preset = 'fast'\nsharing = true\n[target.{TARGET}]\nbudget = 1"),
    );
    for key in ["default-target", "forced-target"] {
        let manifest = format!(
            "cargo-features = ['per-package-target']\n[workspace]\n\
             [package]\nname = 'app'\nedition = '2024'\n{key} = '{TARGET}'\n\
             [profile.release]\nopt-level = 'z'"
        );
        project.write("Cargo.toml", &manifest);
        let run = unstable(project.outline("build")).fails_with("over its budget");
        run.shares()
            .says(&format!("outline/{TARGET}/release/app: "));
    }
}

#[test]
fn a_build_script_may_hand_on_its_variables_in_the_new_layout_of_the_build_directory() {
    let script = r#"fn main() { println!("cargo:rustc-env=CARGO_CFG_TARGET_ARCH=arm") }"#;
    let project = firmware("layout").file("build.rs", script);
    let build = unstable(project.outline("build -Zbuild-dir-new-layout"));
    build.succeeds().shares().never_says("warning");
}

#[test]
#[ignore = "slow: compiles `core`"]
fn a_json_target_is_outlined_with_the_options_of_its_table() {
    let project = firmware("json-target");
    let print = format!("-Zunstable-options --print target-spec-json --target {TARGET}");
    let file = unstable(project.call("rustc"))
        .words(&print)
        .succeeds()
        .stdout;
    project.write("chip.json", &file);
    project.write(
        "outline.toml",
        "preset = 'fast'\nsharing = true\n[target.'chip.json']\nbudget = 1",
    );
    project.write(
        ".cargo/config.toml",
        &format!("[build]\ntarget = 'chip.json'\n{}", board::RUSTFLAGS),
    );
    // rustc's own libraries belong to no file's target, so `core` is compiled too.
    let build = project.outline("build -Zjson-target-spec -Zbuild-std=core");
    let run = unstable(build).fails_with("over its budget");
    run.shares().says("bytes of flash");
}
