//! `cargo outline completions`: a script for the user's shell.

use std::process::ExitCode;

use anyhow::Result;
use clap_complete::Shell;

use crate::cli;
use crate::ui::terminal;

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

pub fn run(shell: Shell) -> Result<ExitCode> {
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
