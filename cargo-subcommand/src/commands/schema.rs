//! `cargo outline schema`: the JSON schema of outline.toml, for the user's editor.

use std::process::ExitCode;

use anyhow::Result;
use outline::Options;

use crate::ui::terminal;

pub fn run() -> Result<ExitCode> {
    terminal::output(Options::schema(), None)
}
