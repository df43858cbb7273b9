//! Runs as the wrapper that `cargo outline enable` has put into cargo's configuration.
//!
//! No command stands above it. So each run finds the options itself, and tells cargo of the files
//! and variables that they come from.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use outline::{Options, RustcArguments, Target};

use super::compile::{Treatment, compile};
use super::products::Products;
use super::rewrite::{self, Compiler};
use super::selection::{is_below_build_script, is_build_tool};
use super::{Line, diagnostics, end_as, libraries, read_arguments};
use crate::cargo::configuration::Configuration;
use crate::cargo::enabling::PROJECT_VARIABLE;
use crate::cargo::folders;
use crate::cargo::project::{self, OPTIONS_FILE};
use crate::cargo::targets::Targets;
use crate::cargo::toolchain::Toolchain;
use crate::stand_ins::dep_info::{self, Depends};
use crate::stand_ins::session::{Mode, Session};
use crate::{artifact, subprocess};

/// The folder of the profile `dev`.
const DEV_FOLDER: &str = "debug";

pub fn rustc(words: Vec<OsString>) -> Result<ExitCode> {
    let root = env::var_os(PROJECT_VARIABLE).map(PathBuf::from);
    let configuration = Configuration::at(&root.clone().map_or_else(env::current_dir, Ok)?)?;
    let line = Line::new(configuration.users_wrapper()?, words);
    let arguments = read_arguments(&line.args).filter(|_| !is_below_build_script());
    if (arguments.as_ref())
        .is_some_and(|it| it.crate_name() == "___" && it.value("--target").is_none())
    {
        retire_stock_crates()?;
    }
    let has_code = |it: &RustcArguments| Products::of(it).is_final() || Products::of(it).has_rlib;
    let profile = |it: &RustcArguments| folders::profile_around(it.out_dir()).map(Path::to_owned);
    let ours = arguments.and_then(|it| Some((profile(&it)?, it)));
    let Some((profile, arguments)) = ours.filter(|(_, it)| has_code(it) || is_macro(it)) else {
        return subprocess::hand_over_to(line.command()?);
    };
    let compiled = root
        .context(
            "cargo-outline is set as cargo's rustc wrapper, but its entry in the `[env]` table \
             of .cargo/config.toml is missing: run `cargo outline enable`",
        )
        .and_then(|root| {
            Unit {
                root,
                profile,
                line,
                arguments: &arguments,
            }
            .compile()
        });
    end_as(compiled, &arguments)
}

fn is_macro(arguments: &RustcArguments) -> bool {
    arguments.value("--crate-type") == Some("proc-macro")
}

/// Cargo would take what was compiled without this wrapper for fresh. It asks about the crate `___`
/// before it looks, and does so whenever the wrapper has changed, for a teammate too.
fn retire_stock_crates() -> Result<()> {
    // As for `cargo install` of another's crate.
    let Ok(stock) = project::stock_folders() else {
        return Ok(());
    };
    for profile in folders::profiles(stock.intermediate()) {
        // rust-analyzer has a wrapper of its own, and compiles build scripts and macros there.
        let is_shared = profile == stock.intermediate().join(DEV_FOLDER);
        dep_info::remove_products(&profile, |list, file| {
            let is_program = artifact::is_final(file) && !artifact::is_library(file);
            list.mark().is_none()
                && !list.stem().starts_with("build_script_")
                && (is_program || !is_shared)
        })?;
    }
    Ok(())
}

/// One compilation that makes code.
struct Unit<'a> {
    /// The folder of `.cargo`.
    root: PathBuf,
    /// Its `[TARGET/]PROFILE` folder.
    profile: PathBuf,
    line: Line,
    arguments: &'a RustcArguments,
}

impl Unit<'_> {
    fn compile(&self) -> Result<ExitStatus> {
        let arguments = self.arguments;
        let own_folder = self.own_folder()?;
        fs::create_dir_all(&own_folder)?;
        let scratch = tempfile::tempdir_in(&own_folder)?;
        let compiler = Compiler {
            programs: &self.line.programs,
            arguments,
            scratch_dir: scratch.path(),
        };
        let is_final = Products::of(arguments).is_final();
        let is_tool = is_build_tool(arguments)
            || env::var_os("CARGO_PKG_NAME").is_some_and(|it| it == "xtask");
        if is_tool || !is_final && !self.is_optimised() {
            return compile(Treatment::Stock, &compiler, &Depends::default());
        }
        let toolchain = || {
            Toolchain::of(
                self.line
                    .programs
                    .last()
                    .context(
                        "cargo-outline was run as a rustc wrapper, but without the path of rustc",
                    )?
                    .into(),
            )
        };
        let target = match arguments.value("--target") {
            Some(name) => name.to_owned(),
            None => toolchain()?.host,
        };
        let options = self.options(&target)?;
        let stays_native = libraries::stays_native(&options, arguments.crate_name());
        // Whether it is covered or not, so that a change of that compiles no library again.
        let as_library = match Target::find(&target) {
            Some(_) if self.is_optimised() => Treatment::Library { stays_native },
            _ => Treatment::Stock,
        };
        if !is_final && !stays_native {
            return compile(as_library, &compiler, &Depends::default());
        }
        if !is_final || !self.is_covered(&options, &target, || Ok(toolchain()?.host))? {
            let mut depends = self.depends()?;
            depends.files.retain(|it| it.exists());
            return compile(as_library, &compiler, &depends);
        }

        self.check_native_crates(&options)?;
        if !self.options_file().exists() {
            let advice = "every build will link again until there is an outline.toml: \
                          run `cargo outline init` to create one";
            diagnostics::warning(arguments, advice);
        }
        let session = Session {
            targets: Targets::only(&target, options),
            builds_for_implicit_host: true,
            toolchain: toolchain()?,
            llvm: None,
            tool: env::current_exe()?,
            user_wrapper: None,
            rustdoc: PathBuf::new(),
            save_dir: None,
            build_dir: own_folder,
            scratch_dir: scratch.path().to_owned(),
            jobs: None,
            mode: Mode::Enabled,
            typed: Vec::new(),
            fingerprint: String::new(),
        };
        compile(Treatment::Program(&session), &compiler, &self.depends()?)
    }

    fn is_optimised(&self) -> bool {
        libraries::opt_level(self.arguments) != "0"
    }

    fn own_folder(&self) -> Result<PathBuf> {
        let depth = 1 + usize::from(self.arguments.value("--target").is_some());
        let build_dir = self.profile.ancestors().nth(depth).unwrap_or(&self.profile);
        Ok(path::absolute(folders::own_within(build_dir))?)
    }

    /// A profile of tests has the folder of the one that it inherits from, and so its name.
    fn profile_name(&self) -> String {
        let folder = self
            .profile
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        if folder == DEV_FOLDER {
            "dev".into()
        } else {
            folder.into()
        }
    }

    /// The workspace may start above `.cargo`.
    fn options_file(&self) -> PathBuf {
        let mut all = self.root.ancestors().map(|it| it.join(OPTIONS_FILE));
        all.find(|it| it.exists())
            .unwrap_or_else(|| self.root.join(OPTIONS_FILE))
    }

    fn options(&self, target: &str) -> Result<Options> {
        let (file, table) = (self.options_file(), file_name(target));
        Ok(Options::layered(|options| {
            if file.exists() {
                options.apply_file_for(&file, table, &self.profile_name())?;
            }
            options.apply_environment(env::vars_os())
        })?)
    }

    fn is_covered(
        &self,
        options: &Options,
        target: &str,
        host: impl Fn() -> Result<String>,
    ) -> Result<bool> {
        let has_profile = match &options.enable.profiles {
            Some(names) => names.contains(&self.profile_name()),
            None => self.is_optimised(),
        };
        // Each is a whole link, which only a test that must fit in flash is worth.
        let is_test = self.arguments.value("--crate-type").is_none();
        if !has_profile || is_test && !Target::find(target).is_some_and(Target::is_firmware) {
            return Ok(false);
        }
        let mut targets = options.enable.targets.clone();
        if targets.is_none() {
            // The package may have a `.cargo` of its own, which names its chip.
            let package = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
            let package = package.filter(|it| it.starts_with(&self.root));
            let configured =
                Configuration::at(package.as_ref().unwrap_or(&self.root))?.targets()?;
            targets = Some(configured).filter(|it| !it.is_empty());
        }
        let mut is_named = false;
        for name in targets.unwrap_or_else(|| vec![project::HOST.to_owned()]) {
            let name = if name == project::HOST { host()? } else { name };
            is_named |= file_name(&name) == file_name(target);
        }
        Ok(is_named)
    }

    /// `disable` takes the project's variable away, and the plain ones name another wrapper.
    fn depends(&self) -> Result<Depends> {
        let own = [
            PROJECT_VARIABLE,
            "RUSTC_WRAPPER",
            "CARGO_BUILD_RUSTC_WRAPPER",
            "CARGO_BUILD_TARGET",
        ];
        let configuration = [".cargo/config", ".cargo/config.toml"].map(|it| self.root.join(it));
        let files = configuration.into_iter().filter(|it| it.exists());
        Ok(Depends {
            files: files
                .chain([self.options_file(), env::current_exe()?])
                .collect(),
            variables: [Options::variables(), own.map(str::to_owned).into()].concat(),
        })
    }

    /// Under LTO a library has machine code only if it was listed when it was compiled.
    fn check_native_crates(&self, options: &Options) -> Result<()> {
        if options.native_crates.is_empty() || !rewrite::has_lto(self.arguments) {
            return Ok(());
        }
        let mut late = Vec::new();
        for (list, mark) in libraries::beside(self.arguments) {
            let stem = list.stem();
            let name = stem.split('-').next().unwrap_or_default();
            if !mark.is_native && libraries::stays_native(options, name) {
                for file in list.products() {
                    fs::remove_file(&file)
                        .with_context(|| format!("cannot remove `{}`", file.display()))?;
                    late.push(format!("`{name}`"));
                }
            }
        }
        ensure!(
            late.is_empty(),
            "`native-crates` now lists {}, which cargo had compiled already: build once more",
            late.join(", ")
        );
        Ok(())
    }
}

/// A JSON target goes by its file's name.
fn file_name(target: &str) -> &str {
    (Path::new(target).file_name().and_then(|it| it.to_str())).unwrap_or(target)
}
