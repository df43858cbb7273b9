//! Settles everything that can be wrong before a crate is compiled.

use std::path::{self, Path};
use std::{env, fs};

use anyhow::{Context, Result};
use outline::{Options, Target};

use crate::cargo::folders::OutputFolders;
use crate::cargo::project::Project;
use crate::cargo::targets::Targets;
use crate::cargo::toolchain::Toolchain;
use crate::cli::CargoArgs;
use crate::stand_ins::session::{self, Mode, Session};

/// What one run of cargo is to do.
pub struct BuildPlan<'a> {
    pub project: &'a Project<'a>,
    pub targets: &'a Targets,
    pub folders: &'a OutputFolders,
    pub mode: Mode,
    /// Where to save each link.
    pub save_dir: Option<&'a Path>,
}

impl BuildPlan<'_> {
    pub(super) fn session(&self, scratch_dir: &Path) -> Result<Session> {
        let Project { cargo, args, .. } = self.project;
        let any_options = self
            .targets
            .chosen_options()
            .next()
            .context("no target is named")?;
        let toolchain = Toolchain::of(self.project.rustc()?)?;
        let is_needed = self
            .targets
            .names
            .iter()
            .any(|it| Target::find(it).is_some());
        let llvm = is_needed.then(|| toolchain.llvm(any_options)).transpose()?;

        let mut user_wrapper = cargo.configuration().users_wrapper()?;
        let mut rustdoc = cargo.tool("rustdoc")?.unwrap_or_else(|| "rustdoc".into());
        // Inside another `cargo outline`, such as in one of its tests, both may name that command.
        if let Some(outer) = Session::inherited()? {
            if rustdoc == outer.rustdoc_stand_in() {
                rustdoc = outer.rustdoc;
            }
            if cargo.tool("rustc-wrapper")? == Some(outer.tool) {
                user_wrapper = outer.user_wrapper;
            }
        }

        // Under `exec`, only a link can check the budget and write the images.
        let mut options = self.targets.all_options();
        if self.mode != Mode::Exec {
            options = options.iter().map(Options::of_link).collect();
        }
        // A link can only be saved while it runs, so a request to save one is never fresh.
        let unrepeatable = self.save_dir.map(|_| scratch_dir);
        let tool = env::current_exe()?;
        let tool_file = fs::metadata(&tool)?;
        let settings = serde_json::to_string(&(&options, &llvm))?;
        let jobs = args.last_value("--jobs");
        Ok(Session {
            fingerprint: session::digest((
                settings,
                tool_file.len(),
                tool_file.modified()?,
                unrepeatable,
                self.mode == Mode::Trial,
            )),
            targets: self.targets.clone(),
            builds_for_implicit_host: !self.targets.are_named
                && (self.mode == Mode::Exec || self.project.has_default_target()),
            toolchain,
            llvm,
            tool,
            user_wrapper,
            rustdoc,
            save_dir: self.save_dir.map(path::absolute).transpose()?,
            build_dir: self.folders.intermediate().to_owned(),
            scratch_dir: path::absolute(scratch_dir)?,
            mode: self.mode,
            typed: shaping(args),
            jobs: jobs.and_then(|jobs| jobs.to_str()?.parse().ok()),
        })
    }
}

/// They are kept on disk, so no other table of cargo's configuration may be among them: it can hold a token.
fn shaping(args: &CargoArgs) -> Vec<(String, String)> {
    let values = |flag| args.values(flag).filter_map(|it| it.to_str());
    let features = values("--features")
        .flat_map(|it| it.split([',', ' ']))
        .filter(|it| it.contains('/'));
    let is_of_build = |it: &&str| {
        ["profile.", "target.", "build.rustflags"]
            .iter()
            .any(|key| it.starts_with(key))
    };
    let all = (features.map(|it| ("--features", it)))
        .chain(
            values("--config")
                .filter(is_of_build)
                .map(|it| ("--config", it)),
        )
        .chain(values("-Z").map(|it| ("-Z", it)));
    all.map(|(flag, value)| (flag.to_owned(), value.to_owned()))
        .collect()
}
