//! The user's workspace, as cargo sees it with the given arguments.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use cargo_metadata::Metadata;
use outline::Options;

use super::folders::OutputFolders;
use super::targets::Targets;
use super::{Cargo, toolchain};
use crate::cli::{CargoArgs, OptionFlags};
use crate::ui::terminal::{self, Verbosity};

pub const OPTIONS_FILE: &str = "outline.toml";
/// Cargo takes this for the host's name.
pub const HOST: &str = "host-tuple";

pub struct Project<'a> {
    pub args: &'a CargoArgs,
    pub cargo: Cargo<'a>,
    pub verbosity: Verbosity,
    /// This tool's, apart from those of the stock build.
    pub folders: OutputFolders,
    pub stock_folders: OutputFolders,
    workspace: Metadata,
}

impl<'a> Project<'a> {
    pub fn open(args: &'a CargoArgs) -> Result<Self> {
        let cargo = Cargo::new(args)?;
        cargo.color().write_global();
        let workspace = cargo.metadata()?;
        let target_dir = match args.last_value("--target-dir") {
            Some(folder) => path::absolute(folder)?,
            None => workspace.target_directory.clone().into(),
        };
        let is_separate = cargo.configuration().is_set("build", "build-dir");
        let build_dir = workspace.build_directory.clone().filter(|_| is_separate);
        let stock = OutputFolders {
            target_dir,
            build_dir: build_dir.map(PathBuf::from),
        };
        Ok(Self {
            verbosity: cargo.verbosity(),
            folders: stock.own(),
            stock_folders: stock,
            args,
            cargo,
            workspace,
        })
    }

    pub fn root(&self) -> &Path {
        self.workspace.workspace_root.as_ref()
    }

    pub fn options_file(&self) -> PathBuf {
        self.workspace.workspace_root.join(OPTIONS_FILE).into()
    }

    pub fn profile(&self) -> String {
        let name = self.args.last_value("--profile");
        name.map_or("release".into(), |name| name.to_string_lossy().into())
    }

    /// The arguments, with these keys set in the profile.
    pub fn args_with(&self, settings: &[impl Display]) -> CargoArgs {
        let mut args = self.args.clone();
        for setting in settings {
            args.push("--config", format!("profile.{}.{setting}", self.profile()));
        }
        args
    }

    /// The targets to build for, each with its options.
    pub fn targets(&self, flags: &OptionFlags) -> Result<Targets> {
        let (file, profile) = (self.options_file(), self.profile());
        for package in &self.workspace.packages {
            let stray = package.manifest_path.with_file_name(OPTIONS_FILE);
            if stray != file && stray.exists() {
                terminal::warning(format_args!(
                    "`{stray}` is ignored, because options are read only from the workspace's \
                     root: move it to `{}`",
                    file.display()
                ));
            }
        }
        self.warn_of_unknown_profiles();
        let of_table = |name: &str| {
            Options::layered(|options| {
                if file.exists() {
                    options.apply_file_for(&file, name, &profile)?;
                }
                flags.apply(options)
            })
        };
        let tables = keys(&file, "target").into_iter();
        let by_table = tables.map(|name| of_table(&name).map(|options| (name, options)));

        let mut names = BTreeSet::from_iter(self.cargo.targets()?);
        let are_named = !names.is_empty();
        if !are_named || names.remove(HOST) {
            names.insert(toolchain::host_triple(&self.rustc()?)?);
        }
        self.check_targets_of_tables(&names)?;
        let targets = Targets {
            names: Vec::from_iter(names),
            are_named,
            without_table: of_table("")?,
            by_table: by_table.collect::<Result<_>>()?,
        };
        self.check_programs_of_tables(&targets)?;
        Ok(targets)
    }

    /// Whether a package has a target of its own, which `--target` would override.
    pub fn has_default_target(&self) -> bool {
        let mut manifests = self.workspace.packages.iter().map(|it| &it.manifest_path);
        manifests.any(|file| {
            keys(file.as_ref(), "package")
                .iter()
                .any(|key| key == "default-target")
        })
    }

    /// A misspelt name would otherwise lose its table, and with it a budget, in silence.
    fn check_targets_of_tables(&self, built: &BTreeSet<String>) -> Result<()> {
        let mut others = keys(&self.options_file(), "target");
        others.retain(|name| !name.ends_with(".json") && !built.contains(name));
        if !others.is_empty() {
            let known = toolchain::ask(Command::new(self.rustc()?).arg("--print=target-list"))?;
            others.retain(|name| !known.lines().any(|it| it == name));
        }
        match others.first() {
            Some(name) => {
                bail!("`[target.{name}]` in {OPTIONS_FILE} names no target that rustc has")
            }
            None => Ok(()),
        }
    }

    /// Likewise.
    fn check_programs_of_tables(&self, targets: &Targets) -> Result<()> {
        let known = || self.workspace.packages.iter().flat_map(|it| &it.targets);
        let options = targets.all_options();
        for name in options.iter().flat_map(|it| it.program.keys()) {
            if !known().any(|it| it.name.replace('-', "_") == name.replace('-', "_")) {
                bail!("`[program.{name}]` in {OPTIONS_FILE} names no program of this workspace");
            }
        }
        Ok(())
    }

    /// Likewise.
    fn warn_of_unknown_profiles(&self) {
        let mut known = keys(
            self.workspace.workspace_root.join("Cargo.toml").as_ref(),
            "profile",
        );
        known.extend(["dev", "release", "test", "bench"].map(str::to_owned));
        for name in keys(&self.options_file(), "profile") {
            if !known.contains(&name)
                && name != self.profile()
                && !self.cargo.configures_profile(&name)
            {
                terminal::warning(format_args!(
                    "`[profile.{name}]` in {OPTIONS_FILE} is ignored: cargo has no such profile"
                ));
            }
        }
    }

    pub fn rustc(&self) -> Result<PathBuf> {
        Ok(self.cargo.tool("rustc")?.unwrap_or_else(|| "rustc".into()))
    }

    /// Cargo tags only a folder that it creates, and `cargo clean` may refuse one without the tag.
    pub fn create_folders(&self) -> Result<()> {
        const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";
        let folders = self
            .folders
            .build_dir
            .iter()
            .chain([&self.folders.target_dir]);
        for stock in folders.filter_map(|folder| folder.parent()) {
            if !stock.exists() {
                fs::create_dir_all(stock)
                    .and_then(|()| fs::write(stock.join("CACHEDIR.TAG"), TAG))
                    .with_context(|| format!("cannot create `{}`", stock.display()))?;
            }
        }
        Ok(())
    }
}

/// Those of a plain cargo in this process's folder.
pub fn stock_folders() -> Result<OutputFolders> {
    Ok(Project::open(&CargoArgs::default())?.stock_folders)
}

/// Those of a table in a TOML file. Whatever is wrong with the file is told by its own reader.
fn keys(file: &Path, table: &str) -> Vec<String> {
    let read = || {
        let document: toml::Table = fs::read_to_string(file).ok()?.parse().ok()?;
        Some(document.get(table)?.as_table()?.keys().cloned().collect())
    };
    read().unwrap_or_default()
}
