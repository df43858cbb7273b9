//! Links that cannot succeed end with their cause, and leave no artifact.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use outline::{Error, Event, LinkRequest, Llvm, Summary};

use crate::support::Project;

const TARGET: &str = "thumbv7m-none-eabi";

/// A link of `main.rcgu.o` and `libpart.rlib`, to be made by the library itself.
pub struct Bench {
    pub project: Project,
    pub request: LinkRequest,
}

impl Bench {
    pub fn new(name: &str) -> Self {
        let project = Project::new(name)
            .file(
                "part.rs",
                "#![no_std] #[inline(never)] pub fn part(x: u32) -> u32 { x ^ (x << 7) }",
            )
            .file(
                "main.rs",
                "#![no_std] #[unsafe(no_mangle)] fn _start(x: u32) -> u32 { part::part(x) }",
            );
        let common = format!(
            "--edition=2024 --crate-type=lib -Copt-level=z -Clinker-plugin-lto --target={TARGET}"
        );
        let rustc = |line: &str| project.call("rustc").words(line).succeeds().stdout;
        rustc(&format!("{common} part.rs"));
        rustc(&format!(
            "{common} main.rs --extern=part=libpart.rlib --emit=llvm-bc=main.rcgu.o"
        ));

        let (sysroot, llvm) = toolchain(&project);
        let llvm = Llvm::locate(&sysroot, &llvm, None).unwrap();
        let linker =
            Path::new(rustc("--print=target-libdir").trim()).with_file_name("bin/rust-lld");
        let mut request = LinkRequest::new(linker, TARGET, "rustc", sysroot, llvm);
        let path = |name: &str| project.root.join(name).to_str().unwrap().to_owned();
        request.linker_args = vec![
            "-flavor".into(),
            "gnu".into(),
            path("main.rcgu.o"),
            path("libpart.rlib"),
            "-o".into(),
            path("out"),
        ];
        request.rustc_args = vec!["-Copt-level=z".into()];
        request.options.strict = true;
        Self { project, request }
    }

    pub fn artifact(&self) -> PathBuf {
        self.project.root.join("out")
    }

    pub fn link(&self) -> Result<Summary, Error> {
        outline::link(&self.request, &drop)
    }

    /// Asserts that the link fails with all of `texts`, and takes the last artifact away.
    #[track_caller]
    fn fails_with(&self, listener: &dyn Fn(Event), texts: &[&str]) {
        fs::write(self.artifact(), "an older artifact").unwrap();
        let message = outline::link(&self.request, listener)
            .unwrap_err()
            .to_string();
        assert!(texts.iter().all(|text| message.contains(text)), "{message}");
        assert!(!self.artifact().exists());
        assert!(!self.project.root.join("out.outline-temps").exists());
    }
}

/// The sysroot, and the version of LLVM.
fn toolchain(project: &Project) -> (PathBuf, String) {
    let rustc = |line: &str| project.call("rustc").words(line).succeeds().stdout;
    let version = rustc("-vV")
        .split_once("LLVM version: ")
        .unwrap()
        .1
        .trim()
        .to_owned();
    (rustc("--print=sysroot").trim().into(), version)
}

#[test]
fn bitcode_cut_short_anywhere_names_its_file() {
    let bench = Bench::new("truncated");
    let path = bench.project.root.join("main.rcgu.o");
    let whole = fs::read(&path).unwrap();
    for length in [
        0,
        3,
        4,
        64,
        whole.len() / 4,
        whole.len() / 2,
        whole.len() * 3 / 4,
        whole.len() - 4,
    ] {
        fs::write(&path, &whole[..length]).unwrap();
        bench.fails_with(&drop, &["cannot use", "main.rcgu.o"]);
    }
}

#[test]
fn bitcode_for_another_target_names_both() {
    let bench = Bench::new("foreign");
    let line = "--crate-type=lib -Clinker-plugin-lto --target=riscv32imac-unknown-none-elf part.rs";
    bench.project.call("rustc").words(line).succeeds();
    bench.fails_with(
        &drop,
        &[
            "libpart.rlib(part.",
            "bitcode for `riscv32",
            "is for `thumbv7m",
        ],
    );
}

#[test]
fn a_broken_archive_names_its_file() {
    let bench = Bench::new("archive");
    let path = bench.project.root.join("libpart.rlib");
    let whole = fs::read(&path).unwrap();
    for broken in [
        &b""[..],
        b"not an archive",
        &whole[..30],
        &whole[..whole.len() / 2],
        &whole[..whole.len() - 9],
    ] {
        fs::write(&path, broken).unwrap();
        bench.fails_with(&drop, &["libpart.rlib", "the archive is damaged"]);
    }
}

#[test]
fn a_symbol_defined_twice_is_named() {
    let mut bench = Bench::new("twice");
    let copy = bench.project.root.join("copy.rcgu.o");
    fs::copy(bench.project.root.join("main.rcgu.o"), &copy).unwrap();
    bench
        .request
        .linker_args
        .push(copy.to_str().unwrap().to_owned());
    bench.fails_with(&drop, &["copy.rcgu.o", "_start", "multiply defined"]);
}

#[test]
fn a_full_disk_is_named() {
    let bench = Bench::new("full");
    let fill_the_disk = |event| {
        if event == Event::Phase("gather".to_owned()) {
            let mut files = fs::read_dir(&bench.project.root)
                .unwrap()
                .map(|it| it.unwrap().path());
            let folder = files.find(|it| it.extension().is_some_and(|it| it == "outline-objects"));
            let object = folder.unwrap().join("program.rcgu.o");
            fs::remove_file(&object).unwrap();
            symlink("/dev/full", object).unwrap();
        }
    };
    bench.fails_with(
        &fill_the_disk,
        &["cannot write", "program.rcgu.o", "No space left on device"],
    );
    bench.link().unwrap();
}

#[test]
fn a_linker_that_is_absent_or_dies_leaves_nothing() {
    let mut bench = Bench::new("linker");
    bench.request.linker = "no-such-linker".into();
    bench.fails_with(&drop, &["cannot run the linker `no-such-linker`"]);

    let script = format!(
        "echo half > '{}'; kill -KILL $$",
        bench.artifact().display()
    );
    bench.request.linker = "sh".into();
    bench
        .request
        .linker_args
        .splice(..2, ["-c".to_owned(), script]);
    bench.fails_with(&drop, &["the linker `sh` failed", "SIGKILL"]);
}

#[test]
fn an_unusable_llvm_is_explained() {
    let project = Project::new("llvm").file("lib/libLLVM-22-rust.so", "INPUT(libLLVM.so.22)");
    let (sysroot, version) = toolchain(&project);
    let refused = |sysroot: &Path, version: &str, named: Option<&Path>, text: &str| {
        let message = Llvm::locate(sysroot, version, named)
            .unwrap_err()
            .to_string();
        assert!(message.contains(text), "{message}");
    };
    refused(
        &sysroot,
        &version,
        Some(&project.root.join("lib/libLLVM-22-rust.so")),
        "is a linker script",
    );
    refused(&sysroot, "19.1.7", None, "this toolchain has LLVM 19.1.7");

    // A process binds one library, so the command makes the checks that need loading.
    let stand_in = "void LLVMGetVersion(unsigned *major, unsigned *minor, unsigned *patch) { *major = MAJOR; }";
    let project = project
        .file("src/main.rs", "fn main() {}")
        .file("llvm.c", stand_in)
        .file("outline.toml", "llvm = 'libLLVM.so'");
    for (major, text) in [
        ("17", "it is LLVM 17, but the toolchain"),
        (
            version.split('.').next().unwrap(),
            "it lacks the function `LLVM",
        ),
    ] {
        project
            .call("cc")
            .words(&format!("-shared -DMAJOR={major} llvm.c -o libLLVM.so"))
            .succeeds();
        project
            .outline("build")
            .fails_with(text)
            .never_says("Compiling");
    }
}

#[test]
fn llvm_outside_the_sysroot_is_found_through_the_compiler() {
    let project = Project::new("distribution")
        .file("lib/empty.c", "")
        .file("llvm/empty.c", "");
    let cc = |line: &str| {
        project
            .call("cc")
            .words("-shared lib/empty.c")
            .words(line)
            .succeeds()
    };
    cc("-o llvm/libLLVM.so.22 -Wl,-soname,libLLVM.so.22");
    cc("-o lib/librustc_driver-1.so -Wl,--no-as-needed,-rpath,$ORIGIN/../llvm llvm/libLLVM.so.22");
    let llvm = Llvm::locate(&project.root, "22.1.0", None).unwrap();
    assert_eq!(llvm.path(), project.root.join("lib/../llvm/libLLVM.so.22"));
}
