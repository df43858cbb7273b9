//! The toolchain that builds the user's project, and its LLVM.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use outline::{Error, Llvm, Options};
use serde::{Deserialize, Serialize};

use crate::subprocess;
use crate::ui::terminal;

/// From this Rust 1.x on, rustup's toolchains for macOS and for Windows' `gnullvm` have a shared LLVM.
const FIRST_SHARING_LLVM: u32 = 98;

#[derive(Clone, Serialize, Deserialize)]
pub struct Toolchain {
    pub rustc: PathBuf,
    pub sysroot: PathBuf,
    pub host: String,
    release: String,
    llvm_version: String,
}

impl Toolchain {
    pub fn of(rustc: PathBuf) -> Result<Self> {
        let version = ask(Command::new(&rustc).arg("-vV"))?;
        let field = |name: &str| {
            let mut values = version.lines().filter_map(|line| line.strip_prefix(name));
            let value = values.next().map(|it| it.trim().to_owned());
            value.with_context(|| format!("`{} -vV` prints no `{name}` line", rustc.display()))
        };
        Ok(Self {
            host: field("host:")?,
            release: field("release:")?,
            llvm_version: field("LLVM version:")?,
            sysroot: ask(Command::new(&rustc).arg("--print=sysroot"))?.into(),
            rustc,
        })
    }

    /// Loads its LLVM, or fails with what to do. If there is none, offers a user at a terminal to get one.
    pub fn llvm(&self, options: &Options) -> Result<Llvm> {
        let locate = || Llvm::locate(&self.sysroot, &self.llvm_version, options.llvm.as_deref());
        let llvm = match locate() {
            Err(Error::NoLlvm(problem)) => {
                let line = format!("toolchain install {} --profile minimal", self.lender());
                let advice = format!(
                    "{problem}\n\
                     This command installs a toolchain that has the library, and that is used \
                     for nothing else:\n    rustup {line}"
                );
                ensure!(terminal::confirm(&advice, "Run it now?"), "{advice}");
                let mut rustup = Command::new("rustup");
                let status = rustup.args(line.split(' ')).stdout(io::stderr()).status();
                let status = status.with_context(|| subprocess::cannot_start(&rustup))?;
                ensure!(status.success(), "`rustup {line}` failed");
                locate()?
            }
            found => found?,
        };
        llvm.load()?;
        llvm.caveat().iter().for_each(terminal::warning);
        Ok(llvm)
    }

    /// The name of a toolchain whose shared LLVM reads this one's bitcode.
    fn lender(&self) -> String {
        let (number, channel) = self.release.split_once('-').unwrap_or((&self.release, ""));
        let minor = number.split('.').nth(1).and_then(|it| it.parse().ok());
        let (windows, is_mac) = (
            self.host.split_once("-windows-"),
            self.host.contains("-apple-"),
        );
        let version = match channel.split('.').next() {
            _ if (windows.is_some() || is_mac) && minor < Some(FIRST_SHARING_LLVM) => {
                format!("1.{FIRST_SHARING_LLVM}.0")
            }
            Some(channel @ ("beta" | "nightly")) => channel.to_owned(),
            _ => number.to_owned(),
        };
        match windows {
            Some((machine, _)) => format!("{version}-{machine}-windows-gnullvm"),
            None => version,
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lender_is_the_project_s_version_unless_that_has_no_shared_llvm() {
        for (release, host, expected) in [
            (
                "1.95.0",
                "x86_64-pc-windows-msvc",
                "1.98.0-x86_64-pc-windows-gnullvm",
            ),
            (
                "1.100.1",
                "aarch64-pc-windows-msvc",
                "1.100.1-aarch64-pc-windows-gnullvm",
            ),
            (
                "1.99.0-beta.2",
                "x86_64-pc-windows-gnu",
                "beta-x86_64-pc-windows-gnullvm",
            ),
            ("1.97.0-nightly", "aarch64-apple-darwin", "1.98.0"),
            ("1.95.0", "x86_64-unknown-linux-gnu", "1.95.0"),
        ] {
            let toolchain = Toolchain {
                rustc: PathBuf::new(),
                sysroot: PathBuf::new(),
                host: host.into(),
                release: release.into(),
                llvm_version: String::new(),
            };
            assert_eq!(toolchain.lender(), expected);
        }
    }
}
