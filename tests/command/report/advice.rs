//! A piece of advice saves what it says.

use outline::{AdviceKind, Basis, Report};

use super::{CAUSES, of_each_cause, place_of};
use crate::board;
use crate::support::flash_bytes;

#[test]
fn each_step_saves_what_it_says() {
    let project = of_each_cause("advice");
    let manifest = project.read("Cargo.toml");
    let for_speed =
        (manifest.replace("opt-level = 'z'", "opt-level = 3")).replace("lto = 'fat'", "");
    assert_ne!(manifest, for_speed);
    project.write("Cargo.toml", &for_speed);
    let flags = "rustflags = ['-Clink-arg=-Tlink.x', '-Clink-arg=-Map=app.map']";
    project.write(
        ".cargo/config.toml",
        &board::config("thumbv6m-none-eabi", "", flags),
    );
    let before = flash_bytes(&project.outline("build").executable());
    let report = |flags: &str| {
        project
            .outline("report --format json")
            .words(flags)
            .succeeds()
    };
    let (map, first) = (project.read("app.map"), report(""));
    assert!(project.read("app.map") == map);
    first.says("Measuring").never_says("warning");
    // It is measured once, and leaves the build as it was.
    assert_eq!(report("").never_says("Measuring").stdout, first.stdout);
    project.outline("build").succeeds().never_says("Compiling");

    let advice = serde_json::from_str::<Report>(&first.stdout)
        .unwrap()
        .advice;
    assert!(advice.is_sorted_by_key(|it| std::cmp::Reverse(it.bytes)));
    let check = |kind, basis, flags: &str| {
        let step = advice
            .iter()
            .find(|it| it.kind == kind)
            .unwrap_or_else(|| panic!("{kind:?}: {advice:?}"));
        // A measured figure is off only by the chance of other symbol names.
        let parts = if basis == Basis::Measured { 100 } else { 5 };
        let saved = before - flash_bytes(&project.outline("build").words(flags).executable());
        assert!(
            step.basis == basis && step.bytes.abs_diff(saved) * parts <= step.bytes,
            "{saved}: {step:?}"
        );
        step
    };
    check(
        AdviceKind::OptLevel,
        Basis::Measured,
        "--config profile.release.opt-level='z' --config profile.release.lto='fat'",
    );
    check(
        AdviceKind::FramePointers,
        Basis::Measured,
        "--set trade-offs.omit-frame-pointers=true",
    );
    project.write(
        "src/causes.rs",
        &CAUSES.replace(
            "_ = writeln!(Console, \"{info}\");\n    exit(0x20023)",
            "loop {}",
        ),
    );
    check(AdviceKind::SilentPanics, Basis::Measured, "");
    project.write(
        "src/causes.rs",
        &CAUSES.replace("ticks / black_box(32_767)", "ticks >> 15"),
    );
    let site = &check(AdviceKind::WideDivision, Basis::Counted, "").sites[0];
    assert_eq!(
        format!("{}:{}", site.file.as_ref().unwrap(), site.line.unwrap()),
        place_of("ticks / ")
    );

    // A step that cannot be measured stays an estimate, and that is said.
    project.write("src/causes.rs", CAUSES);
    let run = report("");
    run.says("\"Optimise for size\" is only an estimate: cargo now builds another program");
    let advice = serde_json::from_str::<Report>(&run.stdout).unwrap().advice;
    assert!(
        advice
            .iter()
            .any(|it| (it.kind, it.basis) == (AdviceKind::OptLevel, Basis::Estimated))
    );
}

#[test]
fn the_flag_that_shortens_paths_saves_what_is_counted() {
    let store = "somebody/with/a/long/name/.cargo/registry/src/index-0123456789abcdef/";
    let dependency = format!("[dependencies]\nsensor = {{ path = '{store}sensor-1.0.0' }}");
    let manifest = "[package]\nname = 'sensor'\nedition = '2024'";
    let library = "#![no_std] pub fn read(raw: &[u32]) -> u32 { raw[7] }";
    let causes = CAUSES.replace(
        "    greet();",
        "    black_box(sensor::read(black_box(&[])));",
    );
    let project = (of_each_cause("advice-paths").manifest(&dependency))
        .file(&format!("{store}sensor-1.0.0/Cargo.toml"), manifest)
        .file(&format!("{store}sensor-1.0.0/src/lib.rs"), library)
        .file("src/causes.rs", &causes)
        .file("outline.toml", "preset = 'fast'\npack-locations = false");
    let before = flash_bytes(&project.outline("build").executable());
    let report = super::parsed(project.outline("report"));
    let step = report
        .advice
        .iter()
        .find(|it| it.kind == AdviceKind::RemapPaths)
        .unwrap();
    assert!(
        step.how
            .contains("=$HOME/.cargo/registry/src/index-0123456789abcdef/=`")
    );
    let json = serde_json::to_string(&report).unwrap();
    assert!(json.contains("sensor-1.0.0/src/lib.rs") && !json.contains("somebody"));

    // Where the toolchain has the standard library's sources, their folder is named too.
    let sysroot = project
        .call("rustc")
        .words("--print sysroot")
        .succeeds()
        .stdout;
    let flags = step.how.split('`').filter(|it| it.starts_with("--remap"));
    let flags = (Vec::from_iter(flags).join(" "))
        .replace("$HOME", "somebody/with/a/long/name")
        .replace("$(rustc --print sysroot)", sysroot.trim())
        + " -Clink-arg=-Tlink.x";
    let saved = before
        - flash_bytes(
            &project
                .outline("build")
                .env("RUSTFLAGS", flags)
                .executable(),
        );
    assert!(
        step.bytes.abs_diff(saved) * 5 <= step.bytes,
        "{saved}: {step:?}"
    );
}
