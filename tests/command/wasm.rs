//! WebAssembly modules have the stock build's imports and exports, and run in Node.

use std::fs::{self, File};
use std::path::Path;

use outline::Report;

use crate::support::Project;

const RELEASE: &str = "wasm32-unknown-unknown/release";

#[test]
fn the_example_is_smaller_and_does_the_same() {
    let project = Project::at("examples/wasm");
    project.stock("build --locked -p markdown").succeeds();
    let build = project.outline("build --locked -p markdown").succeeds();
    build.shares().never_says("warning");
    let [stock, outlined] = ["", "outline"].map(|folder| {
        project
            .target_dir
            .join(folder)
            .join(RELEASE)
            .join("markdown.wasm")
    });
    let run = |module: &Path| {
        let mut node = project.call("node").arg("run.mjs").arg(module);
        node.command
            .stdin(File::open(project.root.join("../../docs/reference/commands.md")).unwrap());
        node.succeeds().prints("<table>").stdout.clone()
    };
    assert_eq!(run(&outlined), run(&stock));
    let length = |module: &Path| fs::metadata(module).unwrap().len();
    assert!(length(&outlined) < length(&stock) * 9 / 10);
    assert_eq!(
        Report::of(&outlined, None).unwrap().flash_bytes,
        length(&outlined)
    );
}

#[test]
fn imports_custom_sections_and_names_stay_with_debug_info() {
    let library = include_str!("board/library.rs").to_owned()
        + r#"
        #[link(wasm_import_module = "files")] unsafe extern "C" { safe fn close(handle: u32); }
        unsafe extern "C" { safe fn tell(value: u32); }
        #[unsafe(link_section = "notes")] static _NOTE: [u8; 2] = *b"hi";
        #[unsafe(no_mangle)] extern "C" fn run() {
            let [a, b, c] = digests(core::hint::black_box(b"web"));
            close(a);
            tell(b ^ c);
        }
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }"#;
    let script = "{ const wasm = new WebAssembly.Module(require('fs').readFileSync(process.argv[2]));
        const { imports, exports, customSections } = WebAssembly.Module;
        console.log([imports, exports].map((list) => list(wasm).map(JSON.stringify).sort()), customSections(wasm, 'notes'));
        new WebAssembly.Instance(wasm, { files: { close: console.log }, env: { tell: console.log } }).exports.run(); }";
    let project = Project::new("wasm")
        .manifest("debug = 2\n[lib]\ncrate-type = ['cdylib']")
        .file(
            ".cargo/config.toml",
            "build.target = 'wasm32-unknown-unknown'",
        )
        .file("src/lib.rs", &library)
        .file("run.cjs", script);
    project.stock("build").succeeds();
    project
        .outline("build")
        .share_everything()
        .succeeds()
        .shares();
    let run = |folder| {
        project
            .call("node")
            .arg("run.cjs")
            .arg(format!("{folder}/{RELEASE}/app.wasm"))
            .succeeds()
    };
    assert_eq!(
        run("target/outline").stdout,
        run("target").prints("close").prints("68 69").stdout
    );
    project
        .outline("report --no-measure -v")
        .succeeds()
        .prints("app::digest")
        .prints("src/lib.rs:");
    let arguments = |flags: &str| {
        let build = project
            .outline("build --preset fast --set sharing=true --config profile.release.strip=true");
        build
            .env("RUSTFLAGS", format!("-Csave-temps {flags}"))
            .succeeds();
        let line = "cat target/outline/*/release/deps/*.outline-temps/linker-arguments";
        project.call("sh").arg("-c").arg(line).succeeds().stdout
    };
    assert!(arguments("").contains("--compress-relocations"));
    project
        .outline("report --no-measure")
        .succeeds()
        .prints("has no symbols");
    assert!(!arguments("-Clink-arg=--emit-relocs").contains("--compress-relocations"));
    project.outline("build --set stack.report=true").succeeds();
}

#[test]
fn old_engines_repeated_sections_and_unwinding_are_served_as_in_stock() {
    let library = r#"#![no_std] #![feature(lang_items)] #![allow(internal_features)]
        #[lang = "eh_personality"] fn personality() {}
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { core::arch::wasm32::unreachable() }
        #[unsafe(link_section = "votes")] static _ONE: [u8; 1] = *b"y";
        #[unsafe(link_section = "votes")] static _TWO: [u8; 1] = *b"y";
        unsafe extern "C-unwind" { safe fn fail(value: i32); }
        unsafe extern "C" { safe fn unlock(); }
        struct Lock;
        impl Drop for Lock { fn drop(&mut self) { unlock() } }
        #[unsafe(no_mangle)] extern "C-unwind" fn run(a: i32, b: i32) {
            let _lock = Lock;
            fail(i32::from((a / b) as i16));
        }"#;
    let script = "{ const wasm = new WebAssembly.Module(require('fs').readFileSync(process.argv[2]));
        const env = { fail(value) { throw value }, unlock() { console.log('unlocked') } };
        try { new WebAssembly.Instance(wasm, { env }).exports.run(131070, 2) } catch (value) { console.log(value) }
        console.log(Buffer.from(WebAssembly.Module.customSections(wasm, 'votes')[0]).toString()); }";
    let project = Project::new("wasm-flags")
        .manifest("[lib]\ncrate-type = ['cdylib']")
        .file("src/lib.rs", library)
        .file("run.cjs", script);
    // A newer instruction would fail the check against the stock module.
    let flags = "-Ctarget-cpu=mvp -Ctarget-feature=+exception-handling -Cpanic=unwind";
    project
        .outline("build --target wasm32-unknown-unknown")
        .share_everything()
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTFLAGS", flags)
        .succeeds()
        .never_says("stock build");
    let node = project.call("node").arg("run.cjs");
    let run = node.arg(format!("target/outline/{RELEASE}/app.wasm"));
    assert_eq!(run.succeeds().stdout, "unlocked\n-1\nyy\n");
}

#[test]
fn wasm_bindgen_reads_its_descriptions() {
    let project = Project::at("tests/programs/web");
    let build = project.outline("build --locked -p library --target wasm32-unknown-unknown");
    build.share_everything().succeeds().shares();
    let module = project
        .target_dir
        .join("outline")
        .join(RELEASE)
        .join("library.wasm");
    let folder = project.target_dir.join("bound");
    project
        .call(env!("CARGO"))
        .words("run --locked -p bind")
        .arg(module)
        .arg(&folder)
        .succeeds();
    let run = project
        .call("node")
        .arg("use.cjs")
        .arg(folder.join("library.js"))
        .succeeds();
    assert_eq!(
        run.stdout,
        "212\nhey!\nhello a x1 bye b x2 undefined 2.5 2,1\n"
    );
}
