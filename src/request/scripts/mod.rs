//! Finds the linker scripts and other text files that a link reads.

pub(crate) mod rules;

use std::fs;
use std::path::{Path, PathBuf};

use super::LinkerCommand;

/// A linker script, version script or list of symbols.
pub(crate) struct Script {
    /// As the command line or another script names it.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

/// The scripts that `command` names, and those that they name. The linker reports missing ones.
pub(crate) fn find(command: &LinkerCommand, directory: &Path) -> Vec<Script> {
    let options = [
        "-T",
        "--script",
        "--version-script",
        "--dynamic-list",
        "--export-dynamic-symbol-list",
    ];
    let mut names: Vec<String> = options
        .iter()
        .flat_map(|option| command.values(option))
        .map(str::to_owned)
        .collect();
    let is_binary = |path: &Path| {
        path.extension()
            .is_some_and(|end| ["o", "rlib", "a"].iter().any(|known| end == *known))
    };
    names.extend(
        command
            .files()
            .filter(|(_, path)| !is_binary(path))
            .map(|(index, _)| command.arguments[index].clone()),
    );

    let mut scripts: Vec<Script> = Vec::new();
    while let Some(name) = names.pop() {
        let known = scripts.iter().any(|script| script.name == name);
        let Some(path) = search(command, directory, &name).filter(|_| !known) else {
            continue;
        };
        let Ok(bytes) = fs::read(&path) else { continue };
        if !bytes.contains(&0) {
            let text = String::from_utf8_lossy(&bytes).into_owned();
            names.extend(file_names(&text).map(str::to_owned));
            scripts.push(Script { name, path, text });
        }
    }
    scripts
}

/// Looks where the linker does: in its working directory, then along `-L`.
pub(crate) fn search(command: &LinkerCommand, directory: &Path, name: &str) -> Option<PathBuf> {
    let folders = [""].into_iter().chain(command.values("-L"));
    folders
        .map(|folder| directory.join(folder).join(name))
        .find(|path| path.is_file())
}

/// The words of a script that may be files: those after `INCLUDE`, and inside `INPUT` or `GROUP`.
pub(crate) fn file_names(script: &str) -> impl Iterator<Item = &str> {
    let separator = |character: char| character.is_whitespace() || "(),;\"".contains(character);
    let included = script.split("INCLUDE").skip(1).filter_map(move |rest| {
        match rest.trim_start().strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => rest.trim_start().split(separator).next(),
        }
    });
    let lists = ["INPUT", "GROUP"]
        .into_iter()
        .flat_map(move |keyword| script.split(keyword).skip(1));
    let listed = lists.filter_map(|rest| rest.trim_start().strip_prefix('(')?.split(')').next());
    included
        .chain(listed.flat_map(move |list| list.split(separator)))
        .filter(|name| !name.is_empty())
}
