//! `cargo outline enable` and `disable`.

use std::io::Write;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use outline::Options;

use crate::cargo::enabling::{self, WRAPPER};
use crate::cargo::project::Project;
use crate::cli::ProjectFlags;
use crate::ui::terminal;

/// Starts each file that was not there, so that `disable` can take it away.
const MADE: &str = "# `cargo outline enable` made this file.\n";

pub fn enable(flags: &ProjectFlags) -> Result<ExitCode> {
    let args = flags.cargo_args();
    let project = Project::open(&args)?;
    let path = match enabled_file(&project)? {
        Some(path) => path,
        None => {
            let nearest = configuration_files(&project)?.into_iter().next();
            let path = nearest.unwrap_or_else(|| project.root().join(".cargo").join("config.toml"));
            let text = if path.exists() {
                read(&path)?
            } else {
                MADE.to_owned()
            };
            let edited = enabling::enabled(&text).with_context(|| cannot("edit", &path))?;
            write(&path, &edited)?;
            path
        }
    };
    // Cargo can watch only a file that is there.
    let options = project.options_file();
    if !options.exists() {
        write(&options, &untouched_options())?;
        terminal::step("Created", terminal::relative(&options), project.verbosity);
    }
    let news = format!(
        "{}: plain `cargo build` now outlines this project",
        terminal::relative(&path)
    );
    terminal::step("Enabled", news, project.verbosity);
    if let Err(error) = check(&Project::open(&args)?) {
        terminal::warning(format_args!("{error:#}"));
    }
    Ok(ExitCode::SUCCESS)
}

pub fn disable(flags: &ProjectFlags) -> Result<ExitCode> {
    let args = flags.cargo_args();
    let project = Project::open(&args)?;
    let Some(path) = enabled_file(&project)? else {
        terminal::warning("there is nothing to undo: this project is not enabled");
        return Ok(ExitCode::SUCCESS);
    };
    let text = enabling::disabled(&read(&path)?).with_context(|| cannot("edit", &path))?;
    if text.trim_end() == MADE.trim_end() {
        fs::remove_file(&path).with_context(|| cannot("remove", &path))?;
        // It stays if it holds anything else.
        _ = path.parent().map(fs::remove_dir);
    } else {
        write(&path, &text)?;
    }
    let options = project.options_file();
    if read(&options).is_ok_and(|it| it == untouched_options()) {
        fs::remove_file(&options).with_context(|| cannot("remove", &options))?;
    }
    terminal::step("Disabled", terminal::relative(&path), project.verbosity);
    Ok(ExitCode::SUCCESS)
}

/// The file that enables the project, if one does. Fails if cargo would not reach this tool all the same.
pub(super) fn check(project: &Project) -> Result<Option<String>> {
    let Some(name) = enabled_file(project)?.as_deref().map(terminal::relative) else {
        return Ok(None);
    };
    ensure!(
        project.cargo.configuration().is_enabled()?,
        "plain `cargo build` outlines nothing, because `RUSTC_WRAPPER` or another \
         `build.rustc-wrapper` overrides the one in `{name}`\n\
         To run both wrappers, remove that setting, and name its wrapper as \
         `OUTLINE_RUSTC_WRAPPER` in the `[env]` table of `{name}`."
    );
    ensure!(
        which::which(WRAPPER).is_ok(),
        "`{name}` has cargo run `{WRAPPER}`, which is not in `PATH`\n\
         Add its directory to `PATH`, or run `cargo outline disable`."
    );
    Ok(Some(name))
}

fn enabled_file(project: &Project) -> Result<Option<PathBuf>> {
    for path in configuration_files(project)? {
        if enabling::is_enabled(&read(&path)?).with_context(|| cannot("read", &path))? {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Those from the package up to the workspace, the nearest first.
fn configuration_files(project: &Project) -> Result<Vec<PathBuf>> {
    let start = match project.args.last_value("--manifest-path") {
        Some(manifest) => path::absolute(manifest)?,
        None => env::current_dir()?,
    };
    let below = start
        .ancestors()
        .take_while(|it| it.starts_with(project.root()) && *it != project.root());
    let in_folder = |folder: &Path| {
        let names = ["config", "config.toml"].map(|it| folder.join(".cargo").join(it));
        names.into_iter().find(|it| it.is_file())
    };
    Ok(below
        .chain([project.root()])
        .filter_map(in_folder)
        .collect())
}

fn untouched_options() -> String {
    format!("{MADE}{}", Options::commented_file())
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| cannot("read", path))
}

/// A full disk loses nothing of a file that is there, and a link to it stays one.
fn write(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let Ok(real) = path.canonicalize() else {
            fs::create_dir_all(path.with_file_name(""))?;
            return fs::write(path, text);
        };
        let mut new = tempfile::NamedTempFile::new_in(real.with_file_name(""))?;
        new.write_all(text.as_bytes())?;
        new.as_file()
            .set_permissions(real.metadata()?.permissions())?;
        Ok(new.persist(real).map(drop)?)
    };
    write().with_context(|| cannot("write", path))
}

fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} `{}`", terminal::relative(path))
}
