//! A toolchain without a shared LLVM borrows one.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use crate::board::{self, GREETING};
use crate::support::{Call, Project, tool};

/// A project whose rustc claims that version of LLVM, and a sysroot that has none.
struct Borrower {
    project: Project,
    /// The real toolchain's `lib`.
    libraries: PathBuf,
    rustc: PathBuf,
}

impl Borrower {
    fn new(name: &str, version: &str) -> Self {
        let project = board::firmware(name).file("outline.toml", "preset = 'fast'\nsharing = true");
        let sysroot = project
            .call("rustc")
            .arg("--print=sysroot")
            .succeeds()
            .stdout;
        let sysroot = PathBuf::from(sysroot.trim());
        let (real, root) = (sysroot.join("bin/rustc"), project.root.display());
        let body = format!(
            "case \"$*\" in
               --print=sysroot) echo '{root}/sysroot' ;;
               -vV) {real:?} -vV | sed 's/^LLVM version.*/LLVM version: {version}/' ;;
               *) exec {real:?} \"$@\" ;;
             esac"
        );
        fs::create_dir_all(project.root.join("sysroot/lib")).unwrap();
        symlink(
            sysroot.join("lib/rustlib"),
            project.root.join("sysroot/lib/rustlib"),
        )
        .unwrap();
        let rustc = project.script("tools/rustc", &body);
        Self {
            project,
            libraries: sysroot.join("lib"),
            rustc,
        }
    }

    /// The line of shell that installs a toolchain with the real library, under a name with this version.
    fn lend(&self, major: u32) -> String {
        let files = fs::read_dir(&self.libraries)
            .unwrap()
            .map(|it| it.unwrap().path());
        let mut real = files.filter(|it| it.to_str().unwrap().contains("libLLVM.so."));
        let folder = format!(
            "rustup/toolchains/1.98.0-{}-unknown-linux-gnu/lib",
            std::env::consts::ARCH
        );
        format!(
            "mkdir -p {folder} && ln -s {:?} {folder}/libLLVM.so.{major}.1",
            real.next().unwrap()
        )
    }

    fn with_tools(&self, call: Call) -> Call {
        let path = format!(
            "{}/tools:{}",
            self.project.root.display(),
            std::env::var("PATH").unwrap()
        );
        (call
            .env("RUSTC", &self.rustc)
            .env("CARGO", env!("CARGO"))
            .env("PATH", path))
        .env("RUSTUP_HOME", self.project.root.join("rustup"))
    }
}

#[test]
fn a_later_llvm_of_another_toolchain_builds_the_program() {
    let it = Borrower::new("borrowed", "21.1.0");
    it.project.call("sh").arg("-c").arg(it.lend(21)).succeeds();
    let doctor = it.with_tools(it.project.outline("doctor")).succeeds();
    doctor.says("1.98.0-").never_says("warning");
    it.with_tools(it.project.outline("run"))
        .succeeds()
        .shares()
        .prints(GREETING);
}

#[test]
fn the_command_that_brings_one_runs_only_if_the_user_agrees() {
    // No system has this one yet, so the real library is found only by its new name.
    let it = Borrower::new("offer", "23.1.0");
    it.project.script(
        "tools/rustup",
        &format!("echo \"$*\" >asked; {}", it.lend(23)),
    );
    let was_run = || it.project.root.join("asked").exists();
    let build = it.with_tools(it.project.outline("build"));
    build
        .fails_with("    rustup toolchain install ")
        .says("has no shared LLVM library")
        .never_says("Compiling")
        .never_says("[y/N]");

    let answer = |word: &str| {
        let line = format!(
            "echo {word} | script -qec '{} outline doctor' /dev/null",
            tool().display()
        );
        it.with_tools(it.project.call("sh").arg("-c").arg(line))
            .run()
    };
    answer("n").prints("Run it now? [y/N]");
    assert!(!was_run());
    answer("y").prints("libLLVM.so.23.1");
    assert!(it.project.read("asked").ends_with(" --profile minimal\n"));
}
