//! Tables for a terminal or for Markdown. Whatever a cell holds stays text.

use std::fmt::Write;

use anstyle::Style;

pub const HEADING: Style = Style::new().bold();

pub struct Table {
    /// The last column is a name, and the others are numbers.
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new<const N: usize>(header: [&str; N]) -> Self {
        Self {
            header: header.map(str::to_owned).into(),
            rows: Vec::new(),
        }
    }

    pub fn row(&mut self, numbers: impl IntoIterator<Item = String>, name: &str) {
        self.rows
            .push(numbers.into_iter().chain([plain(name)]).collect());
    }

    /// Nothing if there are no rows.
    pub fn text(&self) -> String {
        let all = || [&self.header].into_iter().chain(&self.rows);
        let width = |column: usize| all().map(|row| row[column].len()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.header.len() - 1).map(width).collect();
        let line = |row: &Vec<String>| {
            let numbers = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| format!("{cell:>width$}  "));
            numbers.collect::<String>() + &row[widths.len()]
        };
        let rows: String = self.rows.iter().map(|row| line(row) + "\n").collect();
        match rows.is_empty() {
            true => rows,
            false => format!("\n{HEADING}{}{HEADING:#}\n{rows}", line(&self.header)),
        }
    }

    /// The name comes first.
    pub fn markdown(&self) -> String {
        let mut text = String::new();
        let Some((title, titles)) = self.header.split_last().filter(|_| !self.rows.is_empty())
        else {
            return text;
        };
        _ = writeln!(
            text,
            "\n| {title} | {} |\n|---|{}",
            titles.join(" | "),
            "--:|".repeat(titles.len())
        );
        for (name, numbers) in self.rows.iter().filter_map(|row| row.split_last()) {
            _ = writeln!(
                text,
                "| {} | {} |",
                code(name).replace('|', "\\|"),
                numbers.join(" | ")
            );
        }
        text
    }
}

/// With nothing in it that a terminal would act on.
pub fn plain(text: &str) -> String {
    let shown = |letter: char| match letter.is_control() {
        true => letter.escape_default().to_string(),
        false => letter.to_string(),
    };
    text.chars().map(shown).collect()
}

/// A Markdown code span, whose fence is longer than any run of backticks in it.
pub fn code(text: &str) -> String {
    let text = plain(text);
    match text.split(|letter| letter != '`').map(str::len).max() {
        Some(longest @ 1..) => format!("{0} {text} {0}", "`".repeat(longest + 1)),
        _ => format!("`{text}`"),
    }
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// How `after` differs from `before`, in bytes and as a share.
pub fn change(before: u64, after: u64) -> String {
    let bytes = i128::from(after) - i128::from(before);
    match (before, bytes) {
        (_, 0) => "0".to_owned(),
        (0, _) => format!("{bytes:+} (new)"),
        _ => format!("{bytes:+} ({:+.1}%)", 100.0 * bytes as f64 / before as f64),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_leave_its_cell() {
        let mut table = super::Table::new(["Bytes", "Name"]);
        table.row(["1".to_owned()], "a|`<b>`\n\x1b[2J");
        assert!(
            table
                .markdown()
                .ends_with("| `` a\\|`<b>`\\n\\u{1b}[2J `` | 1 |\n")
        );
        assert!(table.text().ends_with("    1  a|`<b>`\\n\\u{1b}[2J\n"));
    }
}
