//! Generated firmware prints what its stock build prints, in no more stack than that.

use std::path::Path;
use std::{env, fs};

use crate::support::{Project, REPOSITORY};

const TARGETS: [&str; 4] = [
    "thumbv6m-none-eabi",
    "riscv32imac-unknown-none-elf",
    "thumbv7em-none-eabihf",
    "thumbv7m-none-eabi",
];

const QEMU: &str = "-icount shift=0,sleep=off -nographic -monitor none -serial none \
                    -semihosting-config enable=on,target=native -kernel";

/// `SEEDS=0..300` asks for other programs, and `SIZE='10 5'` for more motifs and more copies of each.
#[test]
fn generated_firmware_prints_the_same_in_no_more_stack() {
    let range = env::var("SEEDS").unwrap_or("0..3".to_owned());
    let size = env::var("SIZE").unwrap_or("3 3".to_owned());
    let (start, end) = range.split_once("..").expect("`SEEDS` is `START..END`");
    let seeds = start.parse().unwrap()..end.parse().unwrap();
    let failed = seeds.filter(|&seed| std::panic::catch_unwind(|| check(seed, &size)).is_err());
    assert_eq!(failed.collect::<Vec<_>>(), [0; 0], "these seeds failed");
}

/// In this one, the stock image's deepest chain runs through dead code.
#[test]
fn a_chain_that_cannot_run_gives_sharing_no_room() {
    check(5, "3 3");
}

fn check(seed: usize, size: &str) {
    let (project, target) = (project(seed, size), TARGETS[seed % TARGETS.len()]);
    let line = format!("run --quiet --target {target}");
    let [stock, ours] = [project.stock(&line), project.outline(&line)].map(|call| {
        // QEMU writes a program's output to its standard error.
        let output = call.succeeds().stderr;
        let of_tests = output.lines().filter(|line| !line.starts_with(['M', 'I']));
        let stack = |line: &str| {
            line.strip_prefix("M ")?
                .split(' ')
                .nth(1)?
                .parse::<u64>()
                .ok()
        };
        let peak = output.lines().filter_map(stack).max().expect(&output);
        (of_tests.map(str::to_owned).collect::<Vec<_>>(), peak)
    });
    assert_eq!(stock.0.last().unwrap(), "T end, wrong in the handler: 0");
    assert_eq!(ours.0, stock.0, "seed {seed}");
    let (before, after) = (stock.1, ours.1);
    assert!(
        after <= before + before / 20 + 64,
        "seed {seed}: {after} bytes of stack, and {before} in the stock build"
    );
}

/// `size` is the number of motifs, and that of the copies of each.
fn project(seed: usize, size: &str) -> Project {
    let sources = Path::new(REPOSITORY).join("tests/programs/generated");
    let manifest = format!(
        "[workspace]\n[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2024'\n\
         [profile.release]\nlto = 'fat'\ncodegen-units = 1\npanic = 'abort'\n\
         opt-level = {}\noverflow-checks = {}\ndebug = {}\n",
        ["'z'", "'z'", "'s'", "3", "'z'"][seed % 5],
        !seed.is_multiple_of(3),
        seed % 7 == 2,
    );
    let config = format!(
        "[target.'cfg(target_arch = \"arm\")']\nrustflags = ['-Clink-arg=-Tarm.x']\n\
         runner = 'timeout 120 qemu-system-arm -machine mps2-an386 {QEMU}'\n\
         [target.'cfg(target_arch = \"riscv32\")']\nrustflags = ['-Clink-arg=-Triscv.x']\n\
         runner = 'timeout 120 qemu-system-riscv32 -machine virt -bios none {QEMU}'\n"
    );
    let project = Project::new(&format!(
        "generated-{}",
        std::thread::current().name().unwrap().replace(':', "")
    ))
    .file("Cargo.toml", &manifest);
    project.write(".cargo/config.toml", &config);
    for path in ["arm.x", "riscv.x", "src/rt.rs", "src/harness.rs"] {
        let source = sources.join(path.trim_start_matches("src/"));
        project.write(path, &fs::read_to_string(source).unwrap());
    }
    let generate = project.call("python3").arg(sources.join("generate.py"));
    let main = generate.words(&format!("{seed} {size}")).succeeds().stdout;
    project.file("src/main.rs", &main)
}
