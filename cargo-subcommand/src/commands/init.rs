//! `cargo outline init`: writes an outline.toml that explains each key.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use outline::Options;

use crate::cargo::project::Project;
use crate::cli::ProjectFlags;
use crate::ui::terminal;

pub fn run(flags: &ProjectFlags) -> Result<ExitCode> {
    let args = flags.cargo_args();
    let project = Project::open(&args)?;
    let path = project.options_file();
    let name = terminal::relative(&path);
    match File::create_new(&path)
        .and_then(|mut file| file.write_all(Options::commented_file().as_bytes()))
    {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("`{name}` already exists, and is left as it is")
        }
        written => written.with_context(|| format!("cannot write `{name}`"))?,
    }
    terminal::step("Created", name, project.verbosity);
    Ok(ExitCode::SUCCESS)
}
