//! `cargo outline init`, `schema` and `completions`: files for the user's project, editor and shell.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap_complete::Shell;
use outline::Options;

use crate::cli::{self, Place};
use crate::project::Project;
use crate::terminal;

/// Cargo's own completion for bash knows no subcommand's, so this one stands before it.
const BASH_DELEGATION: &str = r#"
declare -F _cargo >/dev/null || _completion_loader cargo 2>/dev/null
_cargo_or_outline() {
    if [[ ${COMP_WORDS[1]} == outline ]] && ((COMP_CWORD > 1)); then
        local COMP_WORDS=(cargo-outline "${COMP_WORDS[@]:2}") COMP_CWORD=$((COMP_CWORD - 1))
        _cargo_outline cargo-outline "$2" "$3"
    elif declare -F _cargo >/dev/null; then
        _cargo "$@"
    fi
}
complete -F _cargo_or_outline -o bashdefault -o default cargo
"#;

pub fn init(place: &Place) -> Result<ExitCode> {
    let args = place.cargo_args();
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

pub fn schema() -> Result<ExitCode> {
    terminal::output(Options::schema(), None)
}

pub fn completions(shell: Shell) -> Result<ExitCode> {
    let (mut command, name) = match shell {
        // Its completions add to those that cargo has.
        Shell::Fish => (
            clap::Command::new("cargo").subcommand(cli::for_completion().name("outline")),
            "cargo",
        ),
        // The generated script does not work for a name with a dash.
        Shell::Bash => (cli::for_completion(), "cargo_outline"),
        _ => (cli::for_completion(), "cargo-outline"),
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, name, &mut script);
    if shell == Shell::Bash {
        script.extend(BASH_DELEGATION.as_bytes());
    }
    terminal::output(&String::from_utf8(script)?, None)
}
