//! `cargo outline doctor`: checks all that a build needs, without building the project.

use std::fmt::Display;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::Message;
use outline::{RustcArguments, Target};

use super::enable;
use crate::cargo::project::Project;
use crate::cargo::toolchain::{self, Toolchain};
use crate::cli::DoctorFlags;
use crate::stand_ins::wrapper;
use crate::subprocess;
use crate::ui::terminal;

/// Cargo tells a build script the linker and the flags that it has settled on.
const PROBE: [(&str, &str); 3] = [
    (
        "Cargo.toml",
        // Without `lto`, cargo passes a flag that rustc refuses beside a `-C lto` in rustflags.
        "[workspace]\n[package]\nname = 'probe'\nedition = '2021'\n[lib]\npath = 'lib.rs'\n\
         [profile.dev]\nlto = true",
    ),
    ("lib.rs", "#![no_std]"),
    (
        "build.rs",
        r#"fn main() {
            let linker = std::env::var("RUSTC_LINKER").map(|path| format!("-Clinker={path}\x1f"));
            let flags = std::env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
            println!("cargo:rustc-env=FLAGS={}{flags}", linker.unwrap_or_default());
        }"#,
    ),
];

pub fn run(flags: &DoctorFlags) -> Result<ExitCode> {
    let mut args = flags.project.cargo_args();
    flags
        .target
        .iter()
        .for_each(|target| args.push("--target", target));
    let project = Project::open(&args)?;
    let mut is_well = true;
    let mut tell = |what: &str, finding: Result<&dyn Display, &anyhow::Error>| match finding {
        Ok(found) => terminal::step(what, found, project.verbosity),
        Err(error) => {
            terminal::error(format_args!("{error:#}"));
            is_well = false;
        }
    };

    let rustc = project.rustc()?;
    tell(
        "Toolchain",
        Ok(&toolchain::ask(Command::new(&rustc).arg("-V"))?),
    );
    let (targets, file) = (project.targets(&flags.options)?, project.options_file());
    let source = if file.exists() {
        terminal::relative(&file)
    } else {
        "the defaults (there is no outline.toml)".to_owned()
    };
    tell("Options", Ok(&source));
    if let Some(finding) = enable::check(&project).transpose() {
        tell("Enabled", finding.as_ref().map(|it| it as _));
    }
    let toolchain = Toolchain::of(rustc)?;
    for target in &targets.names {
        if Target::find(target).is_none() {
            terminal::warning(format_args!(
                "{}\nPrograms for this target are built as cargo builds them without this tool.",
                Target::refusal(target)
            ));
            continue;
        }
        let library = toolchain.llvm(targets.options(target));
        let library = library.map(|it| it.path().display().to_string());
        tell("LLVM", library.as_ref().map(|it| it as _));
        let flags = rustc_flags(&project, target);
        tell("Target", flags.as_ref().map(|_| target as _));
        if let Ok(flags) = flags {
            let linker = wrapper::real_linker(&flags, target, &toolchain.rustc)
                .and_then(|name| linker(&name, target, &toolchain));
            tell("Linker", linker.as_ref().map(|it| it as _));
        }
    }
    Ok(ExitCode::from(if is_well {
        0
    } else {
        subprocess::FAILURE
    }))
}

/// Compiles an empty library for the target, under the project's configuration.
fn rustc_flags(project: &Project, target: &str) -> Result<RustcArguments> {
    let folder = tempfile::tempdir()?;
    for (name, text) in PROBE {
        fs::write(folder.path().join(name), text)?;
    }
    let mut check = project.cargo.command();
    check.args([
        "check",
        "--quiet",
        "--message-format=json-render-diagnostics",
        "--target",
        target,
    ]);
    check
        .arg("--manifest-path")
        .arg(folder.path().join("Cargo.toml"));
    check
        .arg("--target-dir")
        .arg(folder.path())
        .args(project.args.only(&["--config"]));
    let output = check
        .output()
        .with_context(|| subprocess::cannot_start(&check))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    if complaint.contains("can't find crate for `core`") {
        bail!("the target `{target}` is not installed: run `rustup target add {target}`");
    }
    ensure!(
        output.status.success(),
        "cargo cannot compile for `{target}`:\n{}",
        complaint.trim_end()
    );
    let told = Message::parse_stream(&*output.stdout)
        .flatten()
        .find_map(|message| match message {
            Message::BuildScriptExecuted(script) => {
                script.env.into_iter().find(|it| it.0 == "FLAGS")
            }
            _ => None,
        });
    let (_, flags) = told.context("cannot find out which flags cargo passes to rustc")?;
    let flags: Vec<_> = flags.split('\x1f').map(Into::into).collect();
    RustcArguments::read(&flags)
        .ok()
        .context("cannot read the rustflags")
}

/// Looks where rustc does.
fn linker(name: &Path, target: &str, toolchain: &Toolchain) -> Result<String> {
    let own = toolchain
        .sysroot
        .join("lib/rustlib")
        .join(&toolchain.host)
        .join("bin");
    let search = env::var_os("PATH").unwrap_or_default();
    let search = env::join_paths([own].into_iter().chain(env::split_paths(&search)))?;
    let of_visual_studio = (name == Path::new("link.exe"))
        .then(|| find_msvc_tools::find_tool(target, "link.exe"))
        .flatten();
    let found = (of_visual_studio.map(|it| it.path().to_owned()))
        .or_else(|| which::which_in(name, Some(search), ".").ok());
    let missing = || {
        format!(
            "the linker `{}` is not found: install it, or change `linker` in cargo's configuration",
            name.display()
        )
    };
    Ok(found.with_context(missing)?.display().to_string())
}
