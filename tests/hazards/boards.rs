//! `tests/programs/boards`: firmware on RTIC, Embassy and its HALs. Most of it is built with
//! everything legal shared.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::support::image::{assert_interrupts, code_in, inspect};
use crate::support::{Call, Project, loaded_bytes};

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

        let (functions, outside) = code_in(file, ".data");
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

/// The section of each function, by its plain name.
fn sections_of_functions(program: &Path) -> BTreeMap<String, String> {
    inspect(program, |file| {
        let functions = file.symbols().filter(|it| it.kind() == SymbolKind::Text);
        let placed = functions.filter_map(|it| {
            let section = file.section_by_index(it.section_index()?).unwrap();
            let name = format!("{:#}", rustc_demangle::demangle(it.name().unwrap()));
            Some((name, section.name().unwrap().to_owned()))
        });
        placed.collect()
    })
}

#[test]
#[ignore = "slow: compiles a whole HAL and a radio's driver"]
fn esp_hal_keeps_its_code_in_ram_and_its_vendor_s_libraries() {
    let project = Project::at("tests/programs/boards/esp");
    let line = "build --locked --target riscv32imc-unknown-none-elf";
    let stock = project.stock(line).executable();
    let before = sections_of_functions(&stock);
    let vendors = Vec::from_iter(before.iter().filter(|it| it.0.starts_with("ieee80211_")));
    assert!(
        vendors.len() > 100 && before["board_esp::mix"] == ".rwtext",
        "{before:?}"
    );

    for build in [
        project.outline(line).share_everything(),
        project.outline(line),
    ] {
        let program = build.executable();
        let now = sections_of_functions(&program);
        let in_ram = |all: &BTreeMap<String, String>| {
            let mut all = all.clone();
            all.retain(|_, section| section != ".text");
            all
        };
        assert_eq!(in_ram(&now), in_ram(&before));
        assert!(
            vendors
                .iter()
                .all(|(name, section)| now.get(*name) == Some(section))
        );
        let [old, new] =
            [&stock, &program].map(|it| inspect(it, |file| code_in(file, ".rwtext").1));
        let calls_shared = new
            .difference(&old)
            .any(|it| it.contains(".shared.") || it.starts_with("__"));
        assert!(!calls_shared, "{new:?}");
        // The time of each build follows these bytes.
        let description = |it: &Path| {
            inspect(it, |file| {
                file.section_by_name(".flash.appdesc")
                    .unwrap()
                    .data()
                    .unwrap()[..80]
                    .to_vec()
            })
        };
        assert_eq!(description(&program), description(&stock));
    }
    let outlined = project.outline(line).executable();
    assert!(loaded_bytes(&outlined) < loaded_bytes(&stock));
}
