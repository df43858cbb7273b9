//! Asks cargo what it would do, so that its rules for configuration are never repeated here.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anstream::ColorChoice;
use anyhow::{Context, Result, ensure};
use cargo_metadata::Metadata;

use crate::cli::{CargoArgs, color_choice};
use crate::exit;
use crate::terminal::Verbosity;

pub struct Cargo<'a> {
    program: OsString,
    args: &'a CargoArgs,
    /// What the configuration files and `--config` set.
    configured: serde_json::Value,
}

/// One value of cargo's configuration.
struct Setting {
    value: toml::Value,
    /// The folder at which a relative path in it starts.
    base: PathBuf,
}

impl<'a> Cargo<'a> {
    pub fn new(args: &'a CargoArgs) -> Result<Self> {
        let program = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
        let mut cargo = Self {
            program,
            args,
            configured: serde_json::Value::Null,
        };
        cargo.configured = serde_json::from_str(&cargo.config_get(&["--format=json"])?)?;
        Ok(cargo)
    }

    pub fn command(&self) -> Command {
        Command::new(&self.program)
    }

    pub fn metadata(&self) -> Result<Metadata> {
        let mut command = self.command();
        command.args([
            "metadata",
            "--quiet",
            "--no-deps",
            "--format-version=1",
            "--color=never",
        ]);
        command.args(self.args.only(&["--manifest-path", "--config", "-Z"]));
        let output = command
            .output()
            .with_context(|| exit::cannot_start(&command))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "{}",
            complaint.trim().trim_start_matches("error: ")
        );
        serde_json::from_slice(&output.stdout).context("cannot read cargo's metadata")
    }

    /// The targets that the arguments or the configuration name.
    pub fn targets(&self) -> Result<Vec<String>> {
        if self.args.has("--target") {
            let names = self.args.values("--target");
            return Ok(names.map(|name| name.to_string_lossy().into()).collect());
        }
        Ok(match self.setting("build", "target")?.map(|s| s.value) {
            None => Vec::new(),
            Some(toml::Value::String(name)) => vec![name],
            Some(names) => names.try_into().context("invalid `build.target`")?,
        })
    }

    /// The program that `build.<key>` or its plain variable, such as `RUSTC_WRAPPER`, names.
    pub fn tool(&self, key: &str) -> Result<Option<PathBuf>> {
        let (name, base) = match env::var_os(variable(key)) {
            Some(name) => (name, PathBuf::new()),
            None => match self.setting("build", key)? {
                Some(Setting { value, base }) => (value.try_into::<String>()?.into(), base),
                None => return Ok(None),
            },
        };
        Ok(match Path::new(&name).components().count() {
            0 => None,
            1 => Some(name.into()),
            _ => Some(path::absolute(base.join(name))?),
        })
    }

    pub fn has_separate_build_dir(&self) -> Result<bool> {
        Ok(self.setting("build", "build-dir")?.is_some())
    }

    pub fn verbosity(&self) -> Result<Verbosity> {
        let levels = [("quiet", Verbosity::Quiet), ("verbose", Verbosity::Verbose)];
        if let Some((_, level)) = levels
            .iter()
            .find(|(key, _)| self.args.has(&format!("--{key}")))
        {
            return Ok(*level);
        }
        for (key, level) in levels {
            if self
                .setting("term", key)?
                .is_some_and(|setting| setting.value == true.into())
            {
                return Ok(level);
            }
        }
        Ok(Verbosity::Normal)
    }

    pub fn color(&self) -> Result<ColorChoice> {
        let configured = self.setting("term", "color")?;
        let configured = configured.and_then(|it| it.value.as_str().map(color_choice));
        Ok(self
            .args
            .color()
            .or(configured)
            .unwrap_or(ColorChoice::Auto))
    }

    pub fn configures(&self, table: &str, key: &str) -> bool {
        self.configured[table].get(key).is_some()
    }

    fn setting(&self, table: &str, key: &str) -> Result<Option<Setting>> {
        if !self.configures(table, key)
            && env::var_os(variable(&format!("cargo-{table}-{key}"))).is_none()
        {
            return Ok(None);
        }
        // Only a query for one key weighs the environment, and tells the origin of what won.
        let text = self.config_get(&["--show-origin", &format!("{table}.{key}")])?;
        let document: toml::Table = text.parse()?;
        let value = document.get(table).and_then(|table| table.get(key));
        // The origin is a comment. A path from a file starts above the file's `.cargo` folder.
        let file = text.trim_end().rsplit_once(" # /").map(|(_, file)| file);
        let base = file.map(|file| Path::new("/").join(file));
        let base = base.as_deref().and_then(|file| file.ancestors().nth(2));
        Ok(value.cloned().map(|value| Setting {
            value,
            base: base.map(Path::to_owned).unwrap_or_default(),
        }))
    }

    /// `cargo config get` is the only reader that follows files, includes, variables and
    /// `--config` exactly as the build will. It is unlocked for these queries alone.
    fn config_get(&self, query: &[&str]) -> Result<String> {
        let mut command = self.command();
        command
            .args(["-Zunstable-options", "config", "get"])
            .args(query)
            .args(self.args.only(&["--config"]))
            .env("RUSTC_BOOTSTRAP", "1");
        let output = command
            .output()
            .with_context(|| exit::cannot_start(&command))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "cannot read cargo's configuration:\n{}",
            complaint.trim()
        );
        Ok(String::from_utf8(output.stdout)?)
    }
}

fn variable(key: &str) -> String {
    key.to_uppercase().replace('-', "_")
}
