//! Builds and runs whole projects, with stock cargo and with `cargo outline`.
//!
//! A test binary in a folder includes it as `#[path = "../support/mod.rs"] mod support;`.

#![allow(dead_code, reason = "each test binary uses a part")]

pub mod image;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::OnceLock;
use std::{env, fs};

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// A cargo project with a target directory of its own.
pub struct Project {
    pub root: PathBuf,
    pub target_dir: PathBuf,
}

impl Project {
    /// An empty package `app` at opt-level z, in a fresh folder `name` that no other test uses.
    pub fn new(name: &str) -> Self {
        let root = scratch(name);
        if root.exists() {
            fs::remove_dir_all(&root).unwrap();
        }
        let target_dir = root.join("target");
        Self { root, target_dir }.manifest("")
    }

    /// A project of this repository, such as `examples/hosted`. Its builds are kept between runs.
    pub fn at(folder: &str) -> Self {
        Self::built_in(folder, folder)
    }

    /// As [`Project::at`], with builds in a folder `name` that other tests neither lock nor need.
    pub fn built_in(folder: &str, name: &str) -> Self {
        let target_dir = scratch(name);
        #[cfg(unix)]
        share_host_crates(&target_dir);
        Self {
            root: Path::new(REPOSITORY).join(folder),
            target_dir,
        }
    }

    /// Writes Cargo.toml. `more` continues its `[profile.release]` table.
    pub fn manifest(self, more: &str) -> Self {
        let start = "[workspace]\n[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2024'\n\
                     [profile.release]\nopt-level = 'z'\n";
        self.file("Cargo.toml", &format!("{start}{more}"))
    }

    pub fn file(self, path: &str, text: &str) -> Self {
        self.write(path, text);
        self
    }

    pub fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// Writes an executable shell script.
    #[cfg(unix)]
    pub fn script(&self, path: &str, body: &str) -> PathBuf {
        use std::os::unix::fs::PermissionsExt;
        let path = self.write(path, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// `cargo VERB --release ...`, for a `line` of words such as `run --bin logger`.
    pub fn stock(&self, line: &str) -> Call {
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        self.call(env!("CARGO"))
            .words(verb)
            .arg("--release")
            .words(rest)
    }

    /// `cargo outline VERB ...`.
    pub fn outline(&self, line: &str) -> Call {
        self.call(tool()).arg("outline").words(line)
    }

    /// Any program, in the project's folder, without the build settings of whoever runs the tests.
    pub fn call(&self, program: impl AsRef<OsStr>) -> Call {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if FOREIGN_SETTINGS.iter().any(|start| text.starts_with(start)) {
                command.env_remove(name);
            }
        }
        command.current_dir(&self.root).stdin(Stdio::null());
        // A project that is enabled names the tool without a path.
        let (own, others) = (
            tool().parent().unwrap().to_owned(),
            env::var_os("PATH").unwrap(),
        );
        let path = env::join_paths([own].into_iter().chain(env::split_paths(&others)));
        Call { command }
            .env("PATH", path.unwrap())
            .env("CARGO_TARGET_DIR", &self.target_dir)
            .env("CARGO_OUTLINE_STRICT", "true")
    }

    /// Builds one program both ways with the cargo arguments `args`, sharing all that is legal, and
    /// runs both. Asserts that output and exit status agree, and returns the outlined run.
    #[track_caller]
    pub fn runs_as_stock(&self, args: &str) -> Run {
        let build = format!("build {args}");
        self.stock(&build).succeeds();
        self.outline(&build).shared_executable();
        let run = format!("run --quiet {args}");
        let expected = self.stock(&run).run();
        let actual = self.outline(&run).share_everything().run();
        assert_eq!(actual.stdout, expected.stdout, "{}", actual.stderr);
        assert_eq!(actual.status, expected.status, "{}", actual.stderr);
        actual
    }
}

const FOREIGN_SETTINGS: &[&str] = &[
    "CARGO_BUILD_",
    "CARGO_ENCODED_",
    "CARGO_MAKEFLAGS",
    "CARGO_OUTLINE_",
    "CARGO_PROFILE_",
    "CARGO_TARGET_",
    "CARGO_TERM_",
    "RUST_BACKTRACE",
    "RUSTC_",
    "RUSTDOCFLAGS",
    "RUSTFLAGS",
];

/// A command that is about to run.
#[must_use]
pub struct Call {
    pub command: Command,
}

impl Call {
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn words(mut self, line: &str) -> Self {
        self.command.args(line.split_whitespace());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    /// Shares all that is legal, and makes any fallback an error. Such sharing never runs dry, and
    /// after two rounds it mostly wraps its own calls.
    pub fn share_everything(self) -> Self {
        self.env("CARGO_OUTLINE_SHARE_EVERYTHING", "true")
            .env("CARGO_OUTLINE_ROUNDS", "2")
    }

    /// Starts the command. [`Run::of`] waits for it.
    #[track_caller]
    pub fn spawn(mut self) -> Child {
        self.command.stdout(Stdio::piped()).stderr(Stdio::piped());
        match self.command.spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot start {:?}: {error}", self.command.get_program()),
        }
    }

    #[track_caller]
    pub fn run(self) -> Run {
        Run::of(self.spawn())
    }

    #[track_caller]
    pub fn succeeds(self) -> Run {
        let run = self.run();
        assert!(run.status.success(), "{run}");
        run
    }

    #[track_caller]
    pub fn fails_with(self, message: &str) -> Run {
        let run = self.run();
        assert!(!run.status.success(), "expected a failure\n{run}");
        run.says(message);
        run
    }

    /// Runs a build, and returns the last program that it reports.
    #[track_caller]
    pub fn executable(self) -> PathBuf {
        self.arg("--message-format=json-render-diagnostics")
            .succeeds()
            .executable()
    }

    /// Runs a build that shares all that is legal, which must be something.
    #[track_caller]
    pub fn shared_executable(self) -> PathBuf {
        let build = self.arg("--message-format=json-render-diagnostics");
        build.share_everything().succeeds().shares().executable()
    }
}

/// A command that has ended.
pub struct Run {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(child: Child) -> Self {
        let Output {
            status,
            stdout,
            stderr,
        } = child.wait_with_output().unwrap();
        Self {
            status,
            stdout: String::from_utf8_lossy(&stdout).into(),
            stderr: String::from_utf8_lossy(&stderr).into(),
        }
    }

    /// Asserts that standard error contains `text`.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "expected `{text}`\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(!self.stderr.contains(text), "unexpected `{text}`\n{self}");
        self
    }

    /// Asserts that the build's summary tells of shared code.
    #[track_caller]
    pub fn shares(&self) -> &Self {
        self.says("Outlined ").never_says("nothing shared")
    }

    /// Asserts that standard output contains `text`.
    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "expected `{text}`\n{self}");
        self
    }

    /// Standard output as cargo's JSON messages.
    pub fn messages(&self) -> Vec<serde_json::Value> {
        let lines = self.stdout.lines();
        lines
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// The kinds of the crates that those messages say were compiled.
    pub fn rebuilt(&self) -> Vec<String> {
        let stale = self
            .messages()
            .into_iter()
            .filter(|it| it["fresh"] == false);
        stale
            .map(|it| it["target"]["kind"][0].as_str().unwrap().to_owned())
            .collect()
    }

    #[track_caller]
    pub fn executable(&self) -> PathBuf {
        let messages = self.messages();
        let mut paths = messages.iter().filter_map(|m| m["executable"].as_str());
        paths.next_back().expect("no program was built").into()
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self {
            status,
            stdout,
            stderr,
        } = self;
        write!(f, "{status}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}

/// The `cargo-outline` binary. It belongs to another package, so cargo does not build it for us.
/// It has the dev profile, in which the library is optimised.
pub fn tool() -> &'static Path {
    static TOOL: OnceLock<PathBuf> = OnceLock::new();
    TOOL.get_or_init(|| {
        let mut command = Command::new(env!("CARGO"));
        command.current_dir(REPOSITORY).arg("build");
        // Cargo set these for this test; a build script that watches one would run again.
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
                command.env_remove(name);
            }
        }
        let call = Call { command };
        call.words("--workspace --bin cargo-outline").executable()
    })
}

/// The bytes of an ELF file that are loaded or flashed.
pub fn loaded_bytes(path: &Path) -> u64 {
    use object::{Object, ObjectSection, SectionFlags};
    let bytes = fs::read(path).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let loaded = file.sections().filter(|section| match section.flags() {
        SectionFlags::Elf { sh_flags, .. } => sh_flags.contains(object::elf::SHF_ALLOC),
        _ => false,
    });
    loaded
        .filter_map(|section| Some(section.file_range()?.1))
        .sum()
}

/// The length of the image that a flasher writes, for firmware that lies in one memory.
pub fn flash_bytes(path: &Path) -> u64 {
    let image = tempfile::NamedTempFile::new().unwrap();
    let command = Command::new("arm-none-eabi-objcopy");
    let objcopy = Call { command }.words("-I elf32-little -O binary");
    objcopy.arg(path).arg(image.path()).succeeds();
    fs::metadata(image.path()).unwrap().len()
}

/// Lets stock and outlined builds use the same macros and build scripts, which take longer to
/// compile than the firmware that needs them.
#[cfg(unix)]
fn share_host_crates(target_dir: &Path) {
    for folder in ["release", "outline"] {
        fs::create_dir_all(target_dir.join(folder)).unwrap();
    }
    if let Err(error) = std::os::unix::fs::symlink("../release", target_dir.join("outline/release"))
    {
        assert_eq!(error.kind(), std::io::ErrorKind::AlreadyExists, "{error}");
    }
}

fn scratch(name: &str) -> PathBuf {
    let all = Path::new(env!("CARGO_TARGET_TMPDIR"));
    all.join(env!("CARGO_CRATE_NAME")).join(name)
}
