//! Builds of firmware and WebAssembly, with each system's paths and limits.

use crate::board::{self, GREETING, TARGET};
use crate::support::Project;

#[test]
fn firmware_in_an_odd_folder_with_a_long_link_line_runs_as_stock_and_replays() {
    let symbols = (0..400).map(|it| format!("'-Clink-arg=--defsym=unused_{it}=0', "));
    let flags = format!(
        "rustflags = [{}'-Clink-arg=-Tlink.x']",
        String::from_iter(symbols)
    );
    let project = board::firmware("my próject (1)")
        .file(".cargo/config.toml", &board::config(TARGET, "", &flags));
    project.outline("doctor").succeeds().says("rust-lld");
    project.runs_as_stock("").prints(GREETING);
    project
        .outline("build --preset fast --set sharing=true --save-link links")
        .succeeds();
    project
        .outline("replay links -o replayed")
        .succeeds()
        .says("less than stock's");
}

#[test]
fn a_webassembly_module_runs() {
    let source = r#"#![no_std]
        mod library;
        #[unsafe(no_mangle)]
        extern "C" fn digest(seed: u8) -> u32 { library::digests(&[seed, 2, 3]).iter().fold(0, |a, b| a ^ b) }
        #[panic_handler]
        fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }"#;
    let project = Project::new("wasm")
        .manifest("[lib]\ncrate-type = ['cdylib']")
        .file(
            "src/library.rs",
            &include_str!("../command/board/library.rs").replace("#![no_std]", ""),
        )
        .file("src/lib.rs", source);
    let line = "build --target wasm32-unknown-unknown";
    project.stock(line).succeeds();
    project.outline(line).share_everything().succeeds().shares();
    let script =
        "const module = new WebAssembly.Module(require('fs').readFileSync(process.argv[1]));
                  console.log(new WebAssembly.Instance(module).exports.digest(7))";
    let [stock, ours] = ["target", "target/outline"].map(|folder| {
        let module = format!("{folder}/wasm32-unknown-unknown/release/app.wasm");
        project
            .call("node")
            .arg("-e")
            .arg(script)
            .arg(module)
            .succeeds()
            .stdout
    });
    assert_eq!(ours, stock);
}
