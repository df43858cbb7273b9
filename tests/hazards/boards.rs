//! `tests/programs/boards`: firmware on RTIC, Embassy and its HALs. Most of it is built with
//! everything legal shared.

use std::path::{Path, PathBuf};

use object::{Object, ObjectSection, ObjectSymbol};

use crate::support::image::{assert_interrupts, code_in_ram, inspect};
use crate::support::{Call, Project};

fn project() -> Project {
    Project::at("tests/programs/boards")
}

fn outlined(board: &str, target: &str) -> PathBuf {
    let build = format!("build --locked -p board-{board} --target {target}");
    project().outline(&build).shared_executable()
}

/// What `program` logs in `run`, decoded.
fn defmt_log(program: &Path, mut run: Call) -> String {
    let project = project();
    let build = project.call(env!("CARGO"));
    let decoder = build.words("build --locked -p decode").executable();
    let log = tempfile::NamedTempFile::new().unwrap();
    let status = run.command.stdout(log.reopen().unwrap()).status().unwrap();
    assert!(status.success(), "{status}");
    let mut decode = project.call(decoder).arg(program);
    decode.command.stdin(log.reopen().unwrap());
    decode.succeeds().stdout
}

#[test]
fn rtic_through_flip_link_logs_with_defmt_as_stock_does() {
    let (project, target) = (project(), "thumbv7m-none-eabi");
    let args = format!("--locked -p board-rtic --target {target}");
    let stock = project.stock("build").words(&args).executable();
    let expected = defmt_log(&stock, project.stock("run -q").words(&args));
    let program = outlined("rtic", target);
    let actual = defmt_log(
        &program,
        project.outline("run -q").words(&args).share_everything(),
    );
    assert_eq!(actual, expected);
    let places: Vec<_> = actual
        .lines()
        .filter(|line| line.contains("WARN read"))
        .collect();
    assert_eq!(places.len(), 6, "{actual}");
    assert!(
        places[0].contains("rtic/src/main.rs:69 ") && places[1].contains("rtic/src/main.rs:63 "),
        "{actual}"
    );

    assert_interrupts(&program, 0, &[(5, "UART0"), (6, "UART1"), (7, "SSI0")]);
    inspect(&program, |file| {
        let stack = file.symbol_by_name("_stack_start").unwrap().address();
        assert!(
            stack <= file.section_by_name(".bss").unwrap().address(),
            "it is not flipped"
        );
    });
}

#[test]
#[ignore = "slow: compiles a network stack"]
fn embassy_net_talks_logs_and_panics_as_stock_does_under_default_settings() {
    let project = project();
    let args = "--locked -p board-net --target thumbv7m-none-eabi";
    let stock = project.stock("build").words(args).executable();
    let expected = defmt_log(&stock, project.stock("run -q").words(args));
    let build = project.outline("build --message-format=json-render-diagnostics");
    let program = build.words(args).succeeds().shares().executable();
    let actual = defmt_log(&program, project.outline("run -q").words(args));
    assert_eq!(actual, expected);
    for text in [
        "INFO port 81: Err(ConnectionReset)\n",
        "WARN lost a frame of 300 bytes\n",
        "INFO received Digest { bytes: 5461, sum: 926670784 } in CloseWait\n",
        "INFO sent Digest { bytes: 5461, sum: 926670784 }, agreed: true\n",
        "INFO 10.0.0.2:7 says b\"desserts\"\n",
        "ERROR panicked at net/src/main.rs:156:5:\ndone, with a total of 1025461\n",
    ] {
        assert!(actual.contains(text), "expected `{text}`\n{actual}");
    }
}

#[test]
fn embassy_keeps_its_timers_and_interrupts_on_thumbv8m_with_hard_float() {
    let run =
        project().runs_as_stock("--locked -p board-embassy --target thumbv8m.main-none-eabihf");
    run.prints("urgent at 3: 1500\nurgent at 6: 3750\ncalm at 7: 1750\n");
}

#[test]
#[ignore = "slow: compiles a whole HAL; `hal.rs` has a small one"]
fn embassy_rp_keeps_its_boot_loader_and_its_flash_driver_in_ram() {
    let program = outlined("rp", "thumbv6m-none-eabi");
    assert_interrupts(
        &program,
        0x1000_0100,
        &[
            (0, "TIMER_IRQ_0"),
            (13, "IO_IRQ_BANK0"),
            (16, "SIO_IRQ_PROC1"),
        ],
    );
    inspect(&program, |file| {
        // The boot ROM runs these 256 bytes only if the last four are the CRC of the rest.
        let section = file.section_by_name(".boot2").unwrap();
        let (code, sum) = section.data().unwrap().split_at(252);
        let shift = |crc: u32, _| (crc << 1) ^ ((crc >> 31) * 0x04c1_1db7);
        let crc = code.iter().fold(!0, |crc, &byte| {
            (0..8).fold(crc ^ u32::from(byte) << 24, shift)
        });
        assert_eq!(
            (section.address(), sum),
            (0x1000_0000, &crc.to_le_bytes()[..])
        );

        let (functions, outside) = code_in_ram(file);
        assert!(
            functions
                .iter()
                .any(|name| name.ends_with("write_flash_inner")),
            "{functions:?}"
        );
        assert_eq!(outside, [].into());
    });
}

#[test]
#[ignore = "slow: compiles a whole HAL; `hal.rs` has a small one"]
fn embassy_nrf_keeps_its_vector_table() {
    assert_interrupts(
        &outlined("nrf", "thumbv7em-none-eabihf"),
        0,
        &[(17, "RTC1")],
    );
}

#[test]
#[ignore = "slow: compiles a whole HAL; `hal.rs` has a small one"]
fn embassy_stm32_keeps_its_vector_table() {
    assert_interrupts(
        &outlined("stm32", "thumbv6m-none-eabi"),
        0x0800_0000,
        &[(16, "TIM3")],
    );
}
