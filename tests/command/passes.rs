//! Each pass can be switched off, and is timed and credited. A build without sharing has them all.

use object::{Object, ObjectSection, ObjectSymbol};
use outline::Report;

use crate::board;
use crate::support::{Project, loaded_bytes};

fn report(project: &Project) -> Report {
    let run = project
        .outline("report --no-measure --format json")
        .succeeds();
    serde_json::from_str(&run.stdout).unwrap()
}

#[test]
fn a_pass_is_timed_and_credited_unless_it_is_skipped() {
    let project = board::firmware("passes");
    let credit = |name: &str| {
        report(&project)
            .passes
            .into_iter()
            .find(|it| it.name == name)
    };
    let run = project.outline("build -v").succeeds();
    run.says("Phase inline took")
        .says("Phase field-addresses took");
    assert!(credit("simplify").unwrap().removed_instructions != 0);
    assert!(credit("inline").is_some() && credit("save-restore").is_none());
    project
        .outline("report --no-measure")
        .succeeds()
        .prints("field-addresses");
    let with_all = report(&project).flash_bytes;

    let skipping = r#"build -v --set skip-passes=["inline","simplify"]"#;
    let run = project.outline(skipping).succeeds();
    run.never_says("Phase inline").never_says("Phase simplify");
    assert!(credit("inline").is_none() && credit("field-addresses").is_some());
    assert_ne!(report(&project).flash_bytes, with_all);
}

#[test]
fn a_pass_that_is_unknown_or_needed_cannot_be_skipped() {
    let project = board::firmware("unknown-pass");
    for name in ["inlining", "literal-pools"] {
        let run = project.outline(&format!(r#"build --set skip-passes=["{name}"]"#));
        run.fails_with(&format!("`{name}` in `skip-passes`"))
            .says("equal-functions, cold-paths");
    }
}

#[test]
fn without_sharing_x86_64_keeps_its_direct_calls_and_packed_unwind_entries() {
    let project = Project::built_in("tests/programs/no-std-host", "unshared-host");
    let sections = |flags: &str| {
        let line = format!("--locked --preset fast --no-sharing {flags}");
        let output = project.outline("run").words(&line).succeeds().stdout;
        let program = std::fs::read(project.outline("build").words(&line).executable()).unwrap();
        let file = object::File::parse(&*program).unwrap();
        assert!(
            file.symbols()
                .all(|it| !it.name().unwrap().contains("__outlined"))
        );
        let bytes = |name| file.section_by_name(name).unwrap().size();
        (output, bytes(".text"), bytes(".eh_frame"))
    };
    let (tidied, plain) = (sections(""), sections("--set techniques.machine=false"));
    assert_eq!(tidied.0, plain.0);
    assert!(
        tidied.1 + tidied.2 < plain.1 + plain.2 && tidied.2 < plain.2,
        "{tidied:?} {plain:?}"
    );
}

#[test]
fn without_sharing_risc_v_keeps_llvms_outliner_and_its_short_calls() {
    let project = board::firmware_for("unshared-risc-v", "riscv32imac-unknown-none-elf");
    let expected = project.stock("run").succeeds().stdout;
    assert_eq!(
        project.outline("run --no-sharing").succeeds().stdout,
        expected
    );
    let program = project.outline("build --no-sharing").executable();
    let bytes = std::fs::read(&program).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    assert!(
        file.symbols()
            .any(|it| it.name().unwrap().starts_with("OUTLINED_FUNCTION"))
    );
    let with_short_calls = loaded_bytes(&program);
    let plain = project.outline("build --no-sharing --set techniques.machine=false");
    assert!(with_short_calls < loaded_bytes(&plain.executable()));
}
