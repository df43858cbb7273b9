//! Finds the linker scripts and other text files that a link reads, so that they can be copied.
//! What they mean is for the linker alone to say.

use std::fs;
use std::path::{Path, PathBuf};

use super::LinkerCommand;

/// A linker script, version script or list of symbols.
pub(crate) struct Script {
    /// As the command line or another script names it.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    /// Without comments.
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
    names.reverse();
    while let Some(name) = names.pop() {
        let known = scripts.iter().any(|script| script.name == name);
        let Some(path) = search(command, directory, &scripts, &name).filter(|_| !known) else {
            continue;
        };
        let Ok(bytes) = fs::read(&path) else { continue };
        if !bytes.contains(&0) {
            let text = without_comments(&String::from_utf8_lossy(&bytes));
            names.extend(file_names(&text).map(str::to_owned));
            scripts.push(Script { name, path, text });
        }
    }
    scripts
}

/// Looks where the linker does: in its working directory, along `-L`, then where `scripts` say.
pub(crate) fn search(
    command: &LinkerCommand,
    directory: &Path,
    scripts: &[Script],
    name: &str,
) -> Option<PathBuf> {
    let named = scripts.iter().flat_map(|it| lists(&it.text, "SEARCH_DIR"));
    let folders = [""].into_iter().chain(command.values("-L"));
    (folders.chain(named.map(|folder| folder.trim().trim_matches('"'))))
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
    let listed = lists(script, "INPUT").chain(lists(script, "GROUP"));
    included
        .chain(listed.flat_map(move |list| list.split(separator)))
        .filter(|name| !name.is_empty())
}

/// What stands in brackets after each `keyword`.
fn lists<'s>(script: &'s str, keyword: &'s str) -> impl Iterator<Item = &'s str> {
    let rests = script.split(keyword).skip(1);
    rests.filter_map(|rest| rest.trim_start().strip_prefix('(')?.split(')').next())
}

/// A comment starts only where a word could: `boot/*.o` is a pattern.
fn without_comments(script: &str) -> String {
    let (mut text, mut rest) = (String::new(), script);
    while let Some(letter) = rest.chars().next() {
        let is_in_word = text.ends_with(|it: char| it.is_alphabetic() || "*?._".contains(it));
        let past = |start: usize, end: &str| Some(start + rest[start..].find(end)? + end.len());
        let (length, is_comment) = match letter {
            '"' => (past(1, "\""), false),
            '#' if !is_in_word => (rest.find('\n'), true),
            '/' if rest.starts_with("/*") && !is_in_word => (past(2, "*/"), true),
            _ => (Some(letter.len_utf8()), false),
        };
        let (first, after) = rest.split_at(length.unwrap_or(rest.len()));
        text += if is_comment { " " } else { first };
        rest = after;
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn comments_go_and_what_only_looks_like_one_stays() {
        let script = "a, /* INCLUDE b */ LENGTH # src/*.rs\n boot/*.o(.text) \"#/*\" 4K/*c*/";
        let expected = "a,   LENGTH  \n boot/*.o(.text) \"#/*\" 4K/*c*/";
        assert_eq!(super::without_comments(script), expected);
    }
}
