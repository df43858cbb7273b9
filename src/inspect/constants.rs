//! Tells from its bytes what a constant without a name is.

use std::ops::Range;

use crate::template::{self, Piece};

/// Shorter runs of letters occur in any table.
const SHORTEST_RUN: usize = 6;
const LONGEST_QUOTE: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    /// The name of a source file, or the list in which such names are packed.
    Path,
    Text,
    Other,
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_graphic() || b" \n\t".contains(&byte)
}

fn trimmed(mut bytes: &[u8]) -> &[u8] {
    while let [rest @ .., 0] = bytes {
        bytes = rest;
    }
    bytes
}

pub(super) fn content(bytes: &[u8]) -> Content {
    if as_template(bytes).is_some() {
        return Content::Text;
    }
    let bytes = trimmed(bytes);
    // The list of packed names has two numbers before each.
    let letters = bytes.iter().filter(|&&it| is_letter(it)).count();
    let is_unicode = || str::from_utf8(bytes).is_ok_and(|it| !it.contains(char::is_control));
    if bytes.len() < 2 || letters * 10 < bytes.len() * 7 && !is_unicode() {
        return Content::Other;
    }
    let endings = bytes.windows(3).filter(|it| it == b".rs").count();
    let is_one_path = bytes.ends_with(b".rs") && !bytes.windows(2).any(|it| it == b": ");
    match is_one_path || endings > 2 && endings * 80 > bytes.len() {
        true => Content::Path,
        false => Content::Text,
    }
}

/// The runs of text and the paths in bytes whose uses are not known.
pub(super) fn runs(bytes: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    for run in bytes.chunk_by(|&a, &b| is_letter(a) == is_letter(b)) {
        let end = start + run.len();
        if is_letter(run[0]) && run.len() >= SHORTEST_RUN {
            let word = run
                .iter()
                .rposition(|&it| it == b' ')
                .map_or(0, |at| at + 1);
            let slash = run[word..]
                .iter()
                .position(|&it| it == b'/')
                .filter(|_| run.ends_with(b".rs"));
            let path = slash.map_or(0, |at| {
                word + at - 3 * usize::from(run[..word + at].ends_with(b"src"))
            });
            found.extend(
                [start..start + path, start + path..end]
                    .into_iter()
                    .filter(|it| !it.is_empty()),
            );
        }
        start = end;
    }
    found
}

/// A template for formatting, as its source has it.
fn as_template(bytes: &[u8]) -> Option<String> {
    let (pieces, rest) = template::pieces(bytes)?;
    let spelt = pieces.iter().map(|piece| match piece {
        Piece::Text(text) => str::from_utf8(text)
            .ok()
            .filter(|it| it.bytes().all(|it| is_letter(it) || it > 0x7f)),
        Piece::Placeholder(_) => Some("{}"),
    });
    let has_both = pieces.len() > 1 && pieces.iter().any(|it| matches!(it, Piece::Text(_)));
    spelt
        .collect::<Option<_>>()
        .filter(|_| has_both && trimmed(rest).is_empty())
}

/// The text, with `{}` for each run of other bytes within it.
pub(super) fn text(bytes: &[u8]) -> String {
    if let Some(text) = as_template(bytes) {
        return text;
    }
    let text = String::from_utf8_lossy(trimmed(bytes));
    let is_gap = |it: char| it == char::REPLACEMENT_CHARACTER || it.is_control() && it != '\n';
    Vec::from_iter(text.split(is_gap).filter(|it| !it.is_empty())).join("{}")
}

pub(super) fn quoted(text: &str) -> String {
    let start: String = text.chars().take(LONGEST_QUOTE).collect();
    let more = if start.len() < text.len() { "…" } else { "" };
    format!("\"{}{more}\"", start.replace('\n', "\\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_paths_and_tables_are_told_apart() {
        assert_eq!(content(b"src/main.rs\0\0"), Content::Path);
        assert_eq!(content(b"\x08no room \xc0\x06 bytes\0"), Content::Text);
        assert_eq!(content("Größe überschritten".as_bytes()), Content::Text);
        assert_eq!(content(b"cannot open: main.rs"), Content::Text);
        assert_eq!(content(b"\x01\x20\0\0\x80\x41\x03\x02"), Content::Other);
        assert_eq!(text(b"\x08no room \xc0\x06 bytes\0"), "no room {} bytes");
        let long = [&b"\xc0\x21"[..], &[b'a'; 0x21], b"\0"].concat();
        assert_eq!(text(&long), format!("{{}}{}", "a".repeat(0x21)));
    }

    #[test]
    fn a_path_is_cut_from_the_text_before_it() {
        let bytes = b"\x01\x02out of rangesrc/main.rs\0ab\0/a/b/lib.rs\0";
        let found = runs(bytes).into_iter().map(|it| &bytes[it]);
        assert_eq!(
            Vec::from_iter(found),
            [&b"out of range"[..], b"src/main.rs", b"/a/b/lib.rs"]
        );
    }
}
