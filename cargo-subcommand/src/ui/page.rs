//! A command's result, for a terminal or as Markdown. Whatever a name holds stays text.

use std::fmt::Write;

use super::names;
use super::table::{HEADING, Table, code, plain};

pub struct Page {
    is_markdown: bool,
    /// Names are whole, and lists of sites too.
    pub is_full: bool,
    text: String,
}

/// A line below an entry of a list.
pub enum Detail {
    /// Sentences, with any name in backticks.
    Words(String),
    Place(String),
}

impl Page {
    pub fn new(is_markdown: bool, is_full: bool) -> Self {
        Self {
            is_markdown,
            is_full,
            text: String::new(),
        }
    }

    pub fn finish(self) -> String {
        self.text.trim_start_matches('\n').to_owned()
    }

    pub fn name(&self, name: &str) -> String {
        match self.is_full {
            true => name.to_owned(),
            false => names::short(name),
        }
    }

    /// The name of what the page is about, and perhaps some words on it.
    pub fn title(&mut self, name: &str, words: &str) {
        let colon = if words.is_empty() { "" } else { ": " };
        _ = match self.is_markdown {
            true => writeln!(self.text, "\n### {}{colon}{words}", code(name)),
            false => writeln!(
                self.text,
                "\n{HEADING}{}{HEADING:#}{colon}{words}",
                plain(name)
            ),
        };
    }

    /// It stands over a list of entries.
    pub fn heading(&mut self, heading: &str, words: &str) {
        let colon = if words.is_empty() { "" } else { ": " };
        _ = match self.is_markdown {
            true => writeln!(self.text, "\n**{heading}**{colon}{words}\n"),
            false => writeln!(self.text, "\n{HEADING}{heading}{HEADING:#}{colon}{words}"),
        };
    }

    pub fn table(&mut self, table: &Table) {
        self.text += &match self.is_markdown {
            true => table.markdown(),
            false => table.text(),
        };
    }

    pub fn paragraph(&mut self, words: &str) {
        self.text += &format!("\n{}\n", self.words(words));
    }

    /// Goes on with a paragraph.
    pub fn line(&mut self, words: &str) {
        self.text += &format!("{}\n", self.words(words));
    }

    pub fn entry(&mut self, bytes: Option<i64>, words: &str, details: &[Detail]) {
        let words = self.words(words);
        _ = match (self.is_markdown, bytes) {
            (true, Some(bytes)) => writeln!(self.text, "- **{bytes} bytes**: {words}"),
            (true, None) => writeln!(self.text, "- {words}"),
            (false, Some(bytes)) => writeln!(self.text, "{bytes:>7}  {words}"),
            (false, None) => writeln!(self.text, "{:9}{words}", ""),
        };
        for detail in details {
            _ = match (detail, self.is_markdown) {
                (Detail::Words(words), true) => writeln!(self.text, "  - {}", escaped(words)),
                (Detail::Place(place), true) => writeln!(self.text, "  - {}", code(place)),
                (Detail::Words(words), false) => writeln!(self.text, "{:9}{}", "", plain(words)),
                (Detail::Place(place), false) => writeln!(self.text, "{:11}{}", "", plain(place)),
            };
        }
    }

    fn words(&self, words: &str) -> String {
        match self.is_markdown {
            true => escaped(words),
            false => plain(words),
        }
    }
}

/// Only pairs of backticks keep their meaning.
fn escaped(words: &str) -> String {
    let (words, mut text) = (plain(words), String::new());
    let parts: Vec<_> = words.split('`').collect();
    for (index, part) in parts.iter().enumerate() {
        if index % 2 == 1 && index + 1 < parts.len() && !part.is_empty() && !text.ends_with('`') {
            text += &code(part);
            continue;
        }
        for letter in part.chars() {
            text.extend("\\<>[]*_|#&@~!".contains(letter).then_some('\\'));
            text.push(letter);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_from_a_saved_report_are_no_markup() {
        for (words, markdown) in [
            (
                "Set `a = <b>` or <img> [x](y)",
                "Set `a = <b>` or \\<img\\> \\[x\\](y)",
            ),
            ("an `open <b>\n", "an open \\<b\\>\\\\n"),
            ("`a``<b>`", "`a`\\<b\\>"),
        ] {
            assert_eq!(super::escaped(words), markdown);
        }
    }
}
