//! The user's workspace, as cargo sees it with the given arguments.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Metadata;
use outline::Options;

use super::{Cargo, toolchain};
use crate::cli::{CargoArgs, OptionFlags};
use crate::ui::terminal::{self, Verbosity};

pub const OPTIONS_FILE: &str = "outline.toml";
const OUTPUT_FOLDER: &str = "outline";

pub struct Project<'a> {
    pub args: &'a CargoArgs,
    pub cargo: Cargo<'a>,
    pub verbosity: Verbosity,
    pub folders: OutputFolders,
    workspace: Metadata,
}

/// Cargo's two output folders, apart from those of the stock build.
#[derive(Clone)]
pub struct OutputFolders {
    pub target_dir: PathBuf,
    /// Only if the user has set one: otherwise it is the target directory.
    pub build_dir: Option<PathBuf>,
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
        let is_separate = cargo.has_separate_build_dir();
        let build_dir = workspace.build_directory.clone().filter(|_| is_separate);
        let stock = OutputFolders {
            target_dir,
            build_dir: build_dir.map(PathBuf::from),
        };
        Ok(Self {
            verbosity: cargo.verbosity(),
            folders: stock.within(OUTPUT_FOLDER),
            args,
            cargo,
            workspace,
        })
    }

    pub fn options_file(&self) -> PathBuf {
        self.workspace.workspace_root.join(OPTIONS_FILE).into()
    }

    pub fn profile(&self) -> String {
        let name = self.args.last_value("--profile");
        name.map_or("release".into(), |name| name.to_string_lossy().into())
    }

    /// The targets to build for, each with its options.
    pub fn options(&self, flags: &OptionFlags) -> Result<BTreeMap<String, Options>> {
        let (file, profile) = (self.options_file(), self.profile());
        for package in &self.workspace.packages {
            let stray = package.manifest_path.with_file_name(OPTIONS_FILE);
            if stray != file && stray.exists() {
                terminal::warning(format_args!(
                    "`{stray}` is ignored: move it to `{}`",
                    file.display()
                ));
            }
        }
        self.warn_of_unknown_profiles();
        let of_target = |target: String| {
            let options = Options::layered(|options| {
                if file.exists() {
                    options.apply_file_for(&file, &target, &profile)?;
                }
                flags.apply(options)
            })?;
            Ok((target, options))
        };
        self.targets()?.into_iter().map(of_target).collect()
    }

    /// A misspelt name would otherwise lose its table, and with it a budget, in silence.
    fn warn_of_unknown_profiles(&self) {
        // Whatever is wrong with either file is told by its own reader.
        let profiles = |file: &Path| {
            let document: toml::Table = fs::read_to_string(file).ok()?.parse().ok()?;
            Some(Vec::from_iter(
                document.get("profile")?.as_table()?.keys().cloned(),
            ))
        };
        let mut known =
            profiles(self.workspace.workspace_root.join("Cargo.toml").as_ref()).unwrap_or_default();
        known.extend(["dev", "release", "test", "bench"].map(str::to_owned));
        for name in profiles(&self.options_file()).into_iter().flatten() {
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

    fn targets(&self) -> Result<BTreeSet<String>> {
        const HOST: &str = "host-tuple";
        let mut targets = BTreeSet::from_iter(self.cargo.targets()?);
        if targets.is_empty() || targets.remove(HOST) {
            targets.insert(toolchain::host_triple(&self.rustc()?)?);
        }
        for target in &targets {
            ensure!(
                outline::Target::supported(target).is_some(),
                "the target `{target}` is not supported: cargo outline builds for x86-64 and AArch64 \
                 Linux, Cortex-M, bare 32-bit RISC-V and wasm32-unknown-unknown"
            );
        }
        Ok(targets)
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

impl OutputFolders {
    pub fn within(&self, name: &str) -> Self {
        Self {
            target_dir: self.target_dir.join(name),
            build_dir: self.build_dir.as_ref().map(|folder| folder.join(name)),
        }
    }

    /// Where cargo keeps intermediate files.
    pub fn intermediate(&self) -> &Path {
        self.build_dir.as_ref().unwrap_or(&self.target_dir)
    }
}
