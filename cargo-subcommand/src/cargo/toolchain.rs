//! The toolchain that builds the user's project, and its LLVM.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use outline::{Llvm, Options};
use serde::{Deserialize, Serialize};

use crate::subprocess;

#[derive(Clone, Serialize, Deserialize)]
pub struct Toolchain {
    pub rustc: PathBuf,
    pub sysroot: PathBuf,
    pub host: String,
    pub llvm: Llvm,
}

impl Toolchain {
    /// Fails, with what to do, unless the toolchain's LLVM can be loaded.
    pub fn of(rustc: PathBuf, options: &Options) -> Result<Self> {
        let version = ask(Command::new(&rustc).arg("-vV"))?;
        let field = |name: &str| {
            let mut values = version.lines().filter_map(|line| line.strip_prefix(name));
            let value = values.next().map(str::trim);
            value.with_context(|| format!("`{} -vV` prints no `{name}` line", rustc.display()))
        };
        let sysroot = PathBuf::from(ask(Command::new(&rustc).arg("--print=sysroot"))?);
        let llvm = Llvm::locate(&sysroot, field("LLVM version:")?, options.llvm.as_deref())?;
        llvm.load()?;
        Ok(Self {
            host: field("host:")?.to_owned(),
            rustc,
            sysroot,
            llvm,
        })
    }
}

pub fn host_triple(rustc: &Path) -> Result<String> {
    ask(Command::new(rustc).arg("--print=host-tuple"))
}

pub fn ask(rustc: &mut Command) -> Result<String> {
    let output = rustc
        .output()
        .with_context(|| subprocess::cannot_start(rustc))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{rustc:?} failed:\n{}",
        complaint.trim()
    );
    Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
}
