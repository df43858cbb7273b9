//! Links a program that does not fit its memory, so that it can be measured.

use crate::error::Result;
use crate::request::Scratch;
use crate::request::scripts::{Script, file_names};

/// Lengths stay multiples of this, which scripts may assert.
const PAGE: u64 = 1 << 16;

/// The most bytes by which a region overflowed, as both lld and GNU ld tell it.
pub(super) fn bytes(complaint: &str) -> Option<u64> {
    let numbers = complaint.split("overflowed by ").skip(1);
    numbers
        .filter_map(|rest| rest.split(' ').next()?.parse().ok())
        .max()
}

/// By how much regions grow for a program that overflows by `bytes`.
pub(super) fn room(bytes: u64) -> u64 {
    (bytes + PAGE).next_multiple_of(PAGE)
}

/// The arguments with copies of the scripts, in which each region is over `bytes` longer.
pub(super) fn stretched(
    arguments: &[String],
    scripts: &[Script],
    bytes: u64,
    scratch: &Scratch,
) -> Result<Vec<String>> {
    let copy = |index: usize| {
        let name = scripts[index].path.file_name().unwrap_or_default();
        format!("stretched/{index}/{}", name.display())
    };
    let paths = (0..scripts.len()).map(|index| scratch.write(&copy(index), b""));
    let paths = paths.collect::<Result<Vec<_>>>()?;
    let path_of = |name: &str| Some(&paths[scripts.iter().position(|it| it.name == name)?]);
    for (index, script) in scripts.iter().enumerate() {
        let mut parts = script.text.split("INCLUDE");
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let directive = format!("INCLUDE{part}");
            text += &match file_names(&directive)
                .next()
                .and_then(|name| Some((name, path_of(name)?)))
            {
                // flip-link reads no quotes, so they come only where they must.
                Some((name, path))
                    if part.trim_start().starts_with('"') || path.chars().all(is_plain) =>
                {
                    directive.replacen(name, path, 1)
                }
                Some((name, path)) => directive.replacen(name, &format!("\"{path}\""), 1),
                None => directive.clone(),
            };
        }
        let longer = lengthened(&text, room(bytes));
        scratch.write(&copy(index), longer.as_bytes())?;
    }
    let word = |word: &str| {
        let mut splits = ["", "-T", "--script="]
            .iter()
            .filter_map(|start| Some((start, word.strip_prefix(start)?)));
        let copied = splits.find_map(|(start, name)| Some(format!("{start}{}", path_of(name)?)));
        copied.unwrap_or_else(|| word.to_owned())
    };
    let argument = |argument: &String| match argument.starts_with("-Wl,") {
        true => Vec::from_iter(argument.split(',').map(word)).join(","),
        false => word(argument),
    };
    Ok(arguments.iter().map(argument).collect())
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || r"/._-\:~".contains(letter)
}

/// Adds to each length that follows a comma, as only those of `MEMORY` do.
fn lengthened(script: &str, bytes: u64) -> String {
    let part = |text: &str| {
        let key = text
            .strip_suffix('=')
            .and_then(|before| before.rsplit_once(','));
        match key.map(|(_, key)| key.trim()) {
            Some("LENGTH" | "len" | "l") => format!("{text} {bytes} + "),
            _ => text.to_owned(),
        }
    };
    script.split_inclusive('=').map(part).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_lengths_of_regions_grow() {
        let script =
            "MEMORY { A : ORIGIN = 0, LENGTH = 4K\n B (rx) : o=ORIGIN(A),l=1 }\n l = LENGTH(A);";
        let expected = "MEMORY { A : ORIGIN = 0, LENGTH = 9 +  4K\n B (rx) : o=ORIGIN(A),l= 9 + 1 }\n l = LENGTH(A);";
        assert_eq!(super::lengthened(script, 9), expected);
    }
}
