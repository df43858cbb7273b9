//! Cargo, and the project and the toolchain as it sees them.

pub mod configuration;
pub mod enabling;
pub mod folders;
pub mod project;
pub mod targets;
pub mod toolchain;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

use anstream::ColorChoice;
use anyhow::{Context, Result, ensure};
use cargo_metadata::Metadata;

use self::configuration::{Configuration, target_from};
use crate::cli::{CargoArgs, color_choice};
use crate::subprocess;
use crate::ui::terminal::Verbosity;

/// Cargo under the user's arguments, which outweigh its configuration.
pub struct Cargo<'a> {
    program: OsString,
    args: &'a CargoArgs,
    configuration: Configuration,
}

impl<'a> Cargo<'a> {
    pub fn new(args: &'a CargoArgs) -> Result<Self> {
        let program = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
        let overrides = args.values("--config");
        let configuration = Configuration::read(&env::current_dir()?, env::vars_os(), overrides)
            // Cargo's own words for the mistake are the ones that the user knows.
            .or_else(|error| metadata(&program, args).and(Err(error)))
            .context("cannot read cargo's configuration")?;
        Ok(Self {
            program,
            args,
            configuration,
        })
    }

    pub fn command(&self) -> Command {
        Command::new(&self.program)
    }

    pub fn metadata(&self) -> Result<Metadata> {
        metadata(&self.program, self.args)
    }

    /// The targets that the arguments or the configuration name.
    pub fn targets(&self) -> Result<Vec<String>> {
        if self.args.has("--target") {
            let names = self.args.values("--target");
            let here = env::current_dir()?;
            return Ok(names
                .map(|name| target_from(&here, &name.to_string_lossy()))
                .collect());
        }
        self.configuration.targets()
    }

    /// The program that `build.<key>` or its plain variable, such as `RUSTC_WRAPPER`, names.
    pub fn tool(&self, key: &str) -> Result<Option<PathBuf>> {
        self.configuration.tool(key)
    }

    pub fn configuration(&self) -> &Configuration {
        &self.configuration
    }

    pub fn configures_profile(&self, name: &str) -> bool {
        self.configuration.is_set("profile", name)
    }

    pub fn verbosity(&self) -> Verbosity {
        let levels = [("quiet", Verbosity::Quiet), ("verbose", Verbosity::Verbose)];
        let flagged = (levels.iter()).find(|(key, _)| self.args.has(&format!("--{key}")));
        let configured = || (levels.iter()).find(|(key, _)| self.configuration.is_on("term", key));
        (flagged.or_else(configured)).map_or(Verbosity::Normal, |(_, level)| *level)
    }

    pub fn color(&self) -> ColorChoice {
        let configured = || self.configuration.text("term", "color").map(color_choice);
        (self.args.color().or_else(configured)).unwrap_or(ColorChoice::Auto)
    }
}

fn metadata(cargo: &OsStr, args: &CargoArgs) -> Result<Metadata> {
    let mut command = Command::new(cargo);
    command.args([
        "metadata",
        "--quiet",
        "--no-deps",
        "--format-version=1",
        "--color=never",
    ]);
    // This tool may be the wrapper, and be the one that asks.
    command
        .env("RUSTC_WRAPPER", "")
        .env("CARGO_CACHE_RUSTC_INFO", "0");
    command.args(args.only(&["--manifest-path", "--config", "-Z"]));
    let output = command
        .output()
        .with_context(|| subprocess::cannot_start(&command))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{}",
        complaint.trim().trim_start_matches("error: ")
    );
    serde_json::from_slice(&output.stdout).context("cannot read cargo's metadata")
}
