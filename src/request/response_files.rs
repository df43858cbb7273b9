//! The files that stand for a linker's arguments, as `@file`.

use std::fs;
use std::path::Path;

use crate::error::{Error, Result};

const UTF_16: [u8; 2] = [0xff, 0xfe];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// A backslash escapes any character.
    Posix,
    /// A backslash is itself, unless it leads to a quote. lld reads this on Windows.
    Windows,
    /// The same in UTF-16, since `link.exe` takes other files to be in the system's code page.
    Msvc,
}

impl Dialect {
    /// That of the linker that gets these arguments. rustc gives lld a flavour, and no other linker.
    pub(crate) fn of(arguments: &[String], is_on_windows: bool) -> Self {
        match arguments {
            [first, flavour, ..] if first == "-flavor" && flavour == "link" => Self::Msvc,
            _ if arguments.iter().any(|it| it.starts_with("/OUT:")) => Self::Msvc,
            [first, ..] if first == "-flavor" && is_on_windows => Self::Windows,
            _ => Self::Posix,
        }
    }

    /// The bytes of a file that holds these arguments.
    pub(crate) fn file(self, arguments: &[String]) -> Vec<u8> {
        let text = self.text(arguments);
        match self {
            Self::Msvc => (UTF_16.into_iter())
                .chain(text.encode_utf16().flat_map(u16::to_le_bytes))
                .collect(),
            _ => text.into_bytes(),
        }
    }

    pub(crate) fn text(self, arguments: &[String]) -> String {
        let quoted = arguments.iter().map(|it| match self {
            Self::Posix => quoted_for_posix(it),
            Self::Windows | Self::Msvc => quoted_for_windows(it),
        });
        quoted.map(|it| it + "\n").collect()
    }

    fn read(self, bytes: Vec<u8>) -> Option<Vec<String>> {
        if let Some(wide) = bytes.strip_prefix(&UTF_16) {
            let units = wide.as_chunks().0.iter().copied().map(u16::from_le_bytes);
            return Some(split_for_windows(
                &String::from_utf16(&Vec::from_iter(units)).ok()?,
            ));
        }
        let text = String::from_utf8(bytes).ok()?;
        let text = text.trim_start_matches('\u{feff}');
        Some(match self {
            Self::Posix => split_for_posix(text),
            Self::Windows | Self::Msvc => split_for_windows(text),
        })
    }
}

/// Puts each file's arguments in its place.
pub(super) fn expand(arguments: &[String]) -> Result<Vec<String>> {
    expand_as(Dialect::of(arguments, cfg!(windows)), arguments, 0)
}

fn expand_as(dialect: Dialect, arguments: &[String], depth: usize) -> Result<Vec<String>> {
    const DEEPEST: usize = 16;
    let mut expanded = Vec::new();
    for argument in arguments {
        // As for the linkers, `@name` is an ordinary argument if no file has that name.
        let file = argument.strip_prefix('@').map(Path::new);
        let Some(path) = file.filter(|path| path.is_file()) else {
            expanded.push(argument.clone());
            continue;
        };
        let invalid = |why| Error::input(path.display(), why);
        if depth == DEEPEST {
            return Err(invalid("the response file includes itself"));
        }
        let words = dialect.read(fs::read(path).map_err(Error::io("read", path))?);
        let words = words.ok_or_else(|| invalid("it is neither UTF-8 nor UTF-16"))?;
        expanded.extend(expand_as(dialect, &words, depth + 1)?);
    }
    Ok(expanded)
}

fn split_for_posix(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let (mut word, mut quote) = (None::<String>, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().extend(characters.next()),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

/// Before a quote, each two backslashes stand for one, and an odd one makes the quote a character.
fn split_for_windows(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let (mut word, mut is_quoted, mut backslashes) = (None::<String>, false, 0usize);
    for character in text.chars() {
        match character {
            '"' => {
                let word = word.get_or_insert_default();
                word.truncate(word.len() - backslashes.div_ceil(2));
                match backslashes % 2 {
                    0 => is_quoted = !is_quoted,
                    _ => word.push('"'),
                }
            }
            _ if !is_quoted && character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
        backslashes = if character == '\\' {
            backslashes + 1
        } else {
            0
        };
    }
    words.extend(word);
    words
}

fn quoted_for_posix(argument: &str) -> String {
    let mut text = String::from(if argument.is_empty() { "\"\"" } else { "" });
    for character in argument.chars() {
        if character.is_ascii_whitespace() || matches!(character, '\\' | '"' | '\'') {
            text.push('\\');
        }
        text.push(character);
    }
    text
}

fn quoted_for_windows(argument: &str) -> String {
    let doubled = |part: &str| [part, &part[part.trim_end_matches('\\').len()..]].concat();
    format!(
        "\"{}\"",
        Vec::from_iter(argument.split('"').map(doubled)).join("\\\"")
    )
}

#[cfg(test)]
mod tests {
    use super::Dialect;

    #[test]
    fn each_dialect_keeps_every_character() {
        let arguments = ["a b", r"C:\d\", "it's", r#"\"q\\""#, "", "é\n"].map(str::to_owned);
        for dialect in [Dialect::Posix, Dialect::Windows, Dialect::Msvc] {
            let read = dialect.read(dialect.file(&arguments)).unwrap();
            assert_eq!(read, arguments, "{dialect:?}");
        }
    }

    #[test]
    fn files_that_people_write_are_read() {
        let read = |dialect: Dialect, text: &str| dialect.read(text.into()).unwrap();
        assert_eq!(
            read(Dialect::Posix, "'a b'\r\n-L\"c d\"\r\n"),
            ["a b", "-Lc d"]
        );
        assert_eq!(
            read(Dialect::Windows, "\u{feff}C:\\a\\b.o\r\n-L\"\\\\c\\d e\""),
            [r"C:\a\b.o", r"-L\\c\d e"]
        );
    }

    #[test]
    fn only_lld_changes_its_dialect_on_windows() {
        let of = |line: &str, is_on_windows| {
            Dialect::of(
                &Vec::from_iter(line.split(' ').map(str::to_owned)),
                is_on_windows,
            )
        };
        assert_eq!(of("-flavor gnu @a", true), Dialect::Windows);
        assert_eq!(of("-flavor gnu @a", false), Dialect::Posix);
        assert_eq!(of("@a", true), Dialect::Posix);
        assert_eq!(of("-flavor link @a", false), Dialect::Msvc);
        assert_eq!(of("/NOLOGO /OUT:a.exe", false), Dialect::Msvc);
    }
}
