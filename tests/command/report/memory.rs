//! RAM, regions and handlers in a report, and the budgets that hold them.

use super::{of_each_cause, parsed};

#[test]
fn a_handler_has_its_stack_and_can_be_kept_out_of_sharing() {
    let project = of_each_cause("handlers");
    let tick = |flags: &str| {
        project.outline("build").words(flags).shared_executable();
        let report = parsed(project.outline("report"));
        let names = report
            .handlers
            .iter()
            .map(|it| (&*it.name, it.is_entry_point));
        assert_eq!(
            Vec::from_iter(names),
            [
                ("start", true),
                ("Tick", false),
                ("app::causes::idle", false)
            ]
        );
        assert_eq!(
            (&*report.statics[0].name, report.statics[0].bytes),
            ("app::causes::SAMPLES", 1200)
        );
        let regions = report
            .regions
            .iter()
            .map(|it| (&*it.name, it.used_bytes, it.size_bytes));
        let expected = [
            ("FLASH", report.flash_bytes, 64 << 10),
            ("RAM", report.ram_bytes, 64 << 10),
        ];
        assert_eq!(Vec::from_iter(regions), expected);
        report.handlers[1].clone()
    };
    let shared = tick("");
    for cost in [shared.outlined, shared.stock.unwrap()] {
        assert!((208..400).contains(&cost.stack_bytes), "{shared:?}");
    }
    assert!(shared.outlined.shared_calls > 0);
    assert_eq!(tick("--set exclude.handlers=true").outlined.shared_calls, 0);
    (project.outline("explain digest").succeeds())
        .prints("because `Tick` is a handler and `exclude.handlers` is set");
}

#[test]
fn each_budget_holds_for_its_own_program() {
    let project = of_each_cause("budgets").file("outline.toml", "preset = 'fast'");
    project.outline("build").succeeds();
    let report = parsed(project.outline("report"));
    // The processor pushes eight registers, and may align them.
    let worst = |it: &outline::Handler| it.stack_through_pointer.unwrap_or(it.outlined.stack_bytes);
    let stack = worst(&report.handlers[0]) + worst(&report.handlers[1]) + 36;
    let (flash, ram) = (report.flash_bytes, report.ram_bytes);
    let build = |flags: &str| project.outline("build").words(flags);
    (build(&format!(
        "--budget {flash} --ram-budget {ram} --stack-budget {stack}"
    ))
    .succeeds())
    .never_says("Compiling");
    build(&format!(
        "--ram-budget {} --stack-budget {}",
        ram - 1,
        stack - 2
    ))
    .fails_with(&format!("is 1 byte over its RAM budget: it takes {ram} of"))
    .says(&format!(
        "is 2 bytes over its stack budget: it takes {stack} of"
    ));

    let with_file = |text: &str| project.write("outline.toml", &format!("preset = 'fast'\n{text}"));
    with_file("budget = 1\n[program.app]\nbudget = '1MiB'");
    build("").succeeds();
    build("--budget 2").fails_with("over its budget");
    with_file("ram-budget = '1MiB'\n[program.app]\nram-budget = '1K'");
    build("").fails_with("over its RAM budget");
    with_file("[program.ap]\nbudget = 1");
    build("").fails_with("`[program.ap]` in outline.toml names no program");
}

#[test]
fn start_up_code_that_jumps_by_a_register_leads_to_the_entry_point() {
    let target = "riscv32imac-unknown-none-elf";
    let project = crate::board::firmware_for("handlers-rv", target).manifest("debug = 1");
    let start = r#""_reset:", "la t0, _trap", "csrw mtvec, t0", "la sp, _stack_start", "_go_on:", "la t0, start", "jr t0", ".section .text.trap", ".globl _trap", "_trap:", "addi sp, sp, -64", "addi sp, sp, 64", "mret", ".globl _reset""#;
    let main = project
        .read("src/main.rs")
        .replace(r#""la sp, _stack_start", "tail start""#, start);
    project.write(
        "src/main.rs",
        &main.replace(r#""li t0, 0x2000", "csrs mstatus, t0", "#, ""),
    );
    let script = project.read("link.x").replace(
        "ENTRY(start)",
        "ENTRY(_reset)\nREGION_ALIAS(\"CODE\", FLASH);",
    );
    project.write("link.x", &script);
    project.outline("build --preset fast").succeeds();
    let report = parsed(project.outline("report"));
    let rows = report
        .handlers
        .iter()
        .map(|it| (&*it.name, it.is_entry_point));
    assert_eq!(Vec::from_iter(rows), [("start", true), ("_trap", false)]);
    assert_eq!(
        Vec::from_iter(report.regions.iter().map(|it| &it.name)),
        ["FLASH", "RAM"]
    );
    assert!(
        report
            .items
            .iter()
            .any(|it| it.name == "_trap" && it.crate_name == "app")
    );
}
