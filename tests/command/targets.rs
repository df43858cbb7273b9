//! Each supported kind of target behaves as its stock build.

use crate::board::{self, GREETING};
use crate::support::Project;

fn check_firmware(target: &str) {
    board::firmware_for(target, target)
        .runs_as_stock("")
        .prints(GREETING);
}

#[test]
fn thumbv6m() {
    check_firmware("thumbv6m-none-eabi");
}

#[test]
fn thumbv7m() {
    check_firmware("thumbv7m-none-eabi");
}

#[test]
fn thumbv7em_with_hard_float() {
    check_firmware("thumbv7em-none-eabihf");
}

#[test]
fn riscv32imac() {
    check_firmware("riscv32imac-unknown-none-elf");
}

/// With everything shared, and then by default, when it must pass the check of its size and stack too.
fn check_both_ways(project: &Project, expected: &str) {
    project.runs_as_stock("").prints(expected);
    let run = project.outline("run").succeeds();
    run.says("less than stock's").prints(expected);
}

macro_rules! check {
    ($check:ident: $($(#[$ignore:meta])? $test:ident $target:literal)*) => {
        $(
            #[test]
            $(#[$ignore])?
            fn $test() {
                $check($target);
            }
        )*
    };
}

fn check_other_firmware(target: &str) {
    check_both_ways(&board::firmware_for(target, target), GREETING);
}

check! { check_other_firmware:
    armv7a "armv7a-none-eabi"
    riscv64 "riscv64imac-unknown-none-elf"
    #[ignore = "one more target"] armv7r "armv7r-none-eabi"
    #[ignore = "one more target"] aarch64 "aarch64-unknown-none"
    #[ignore = "one more target"] riscv32imc "riscv32imc-unknown-none-elf"
    #[ignore = "one more target"] riscv32imafc "riscv32imafc-unknown-none-elf"
}

const HOSTED: &str = r#"
    struct Guard(u64);
    impl Drop for Guard {
        fn drop(&mut self) { println!("dropped {:#x}", self.0) }
    }
    fn main() {
        let digests = app::digests(std::hint::black_box(b"the same code, three times"));
        let words = std::collections::BTreeMap::from_iter(digests.iter().zip(["a", "b", "c"]));
        println!("{words:>12?} {:.2}", app::scale(1.5, digests.len() as f32));
        #[cfg(panic = "unwind")]
        {
            std::panic::set_hook(Box::new(|info| println!("at {}", info.location().unwrap())));
            let _guard = Guard(1 << 40);
            let thread = std::thread::spawn(move || (Guard(7), Guard(digests[words_len(&digests)].into())));
            assert!(thread.join().is_err());
        }
        fn words_len<T>(all: &[T]) -> usize { std::hint::black_box(all.len()) }
        let _last = Guard(words_len(&digests) as u64);
    }"#;

/// `tools` are the lines of the target's table in cargo's configuration.
fn hosted(target: &str, tools: &str) -> Project {
    let config = format!("[build]\ntarget = '{target}'\n[target.{target}]\n{tools}");
    (Project::new(target).manifest("lto = true\ncodegen-units = 1"))
        .file("src/lib.rs", include_str!("board/library.rs"))
        .file("src/main.rs", HOSTED)
        .file(".cargo/config.toml", &config)
}

fn check_linux(target: &str) {
    let cross = |gnu, qemu| format!("linker = '{gnu}-gcc'\nrunner = 'qemu-{qemu} -L /usr/{gnu}'");
    let tools = match &target[..5] {
        "armv7" => cross("arm-linux-gnueabihf", "arm"),
        "riscv" => cross("riscv64-linux-gnu", "riscv64"),
        "power" => cross("powerpc-linux-gnu", "ppc"),
        _ => String::new(),
    };
    check_both_ways(&hosted(target, &tools), "dropped 0x7\n");
}

check! { check_linux:
    #[ignore = "slow: links `std` twice"] armv7_linux "armv7-unknown-linux-gnueabihf"
    #[ignore = "slow: links `std` twice"] riscv64_linux "riscv64gc-unknown-linux-gnu"
    #[ignore = "slow: links `std` twice"] x86_64_musl "x86_64-unknown-linux-musl"
    #[ignore = "slow: links `std` twice"] an_unknown_processor_that_is_big_endian "powerpc-unknown-linux-gnu"
}

#[test]
#[ignore = "slow: links `std` twice"]
fn wasip1() {
    let script = "const wasi = new (require('wasi').WASI)({ version: 'preview1' });
        const code = new WebAssembly.Module(require('fs').readFileSync(process.argv[2]));
        process.exitCode = wasi.start(new WebAssembly.Instance(code, wasi.getImportObject()));";
    let project = hosted("wasm32-wasip1", "runner = 'node run.cjs'").file("run.cjs", script);
    check_both_ways(&project, "dropped 0x3\n");
}

#[test]
#[ignore = "slow: links `std`"]
fn a_wasip2_component_is_valid_and_smaller_than_the_stock_one() {
    let project = hosted("wasm32-wasip2", "");
    let stock = std::fs::read(project.stock("build").executable()).unwrap();
    let run = project
        .outline("build --message-format=json-render-diagnostics")
        .succeeds();
    run.says(&format!("less than stock's {};", stock.len()));
    let ours = std::fs::read(run.executable()).unwrap();
    assert!(wasmparser::Parser::is_component(&ours) && ours.len() < stock.len());
}

#[test]
#[ignore = "one more target"]
fn wasm32v1() {
    let program = r#"#![no_std] #![no_main]
        use core::fmt::Write;
        #[link(wasm_import_module = "env")] unsafe extern "C" { safe fn put(byte: u8); }
        struct Console;
        impl Write for Console {
            fn write_str(&mut self, text: &str) -> core::fmt::Result { text.bytes().for_each(|it| put(it)); Ok(()) }
        }
        #[unsafe(no_mangle)] extern "C" fn run() {
            writeln!(Console, "digests {:x?}", app::digests(core::hint::black_box(b"three times"))).unwrap();
        }
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }"#;
    let script = "const code = new WebAssembly.Module(require('fs').readFileSync(process.argv[2]));
        const put = byte => process.stdout.write(Buffer.of(byte));
        new WebAssembly.Instance(code, { env: { put } }).exports.run();";
    let project = (hosted("wasm32v1-none", "runner = 'node run.cjs'").file("run.cjs", script))
        .file("src/main.rs", program);
    check_both_ways(&project, "digests [");
}

#[test]
fn the_stack_is_checked_in_arm_and_riscv64_code_too() {
    // With `share-everything`, shared code puts a frame below each chain.
    for target in ["armv7a-none-eabi", "riscv64imac-unknown-none-elf"] {
        let project = board::firmware_for(&format!("stack-{target}"), target);
        let build = project
            .outline("build --set stack.report=true")
            .share_everything();
        build
            .succeeds()
            .says("in the deepest chain of calls from `");
    }
}

#[test]
#[ignore = "slow: shares all of `std` twice; `tests/hazards/hosted.rs` has both kinds of panic"]
fn the_host_unwinds_or_aborts_as_the_profile_says() {
    let program = r#"
        struct Guard;
        impl Drop for Guard {
            fn drop(&mut self) { println!("unwound") }
        }
        fn main() {
            let _guard = Guard;
            panic!("on purpose")
        }"#;
    for (strategy, output) in [("unwind", "unwound\n"), ("abort", "")] {
        let project = Project::new(strategy)
            .manifest(&format!("panic = '{strategy}'"))
            .file("src/main.rs", program);
        let run = project.runs_as_stock("");
        run.says("src/main.rs:8:13:\non purpose");
        assert_eq!(run.stdout, output);
    }
}

#[test]
fn a_cdylib_is_linked_and_summed_up() {
    let project = Project::new("cdylib")
        .manifest("[lib]\ncrate-type = ['cdylib', 'rlib']")
        .file(
            "src/lib.rs",
            "#[unsafe(no_mangle)] extern \"C\" fn answer() -> i32 { 42 }",
        );
    let run = project
        .outline("build --preset fast --no-sharing")
        .succeeds();
    let summary = run.stderr.split_once("Outlined ").unwrap().1;
    let library = summary.split_once(':').unwrap().0;
    let script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).answer())";
    project
        .call("python3")
        .arg("-c")
        .arg(script)
        .arg(library)
        .succeeds()
        .prints("42");
}
