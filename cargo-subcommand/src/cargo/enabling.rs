//! The edit of cargo's configuration that makes this tool its wrapper, and that edit's undoing.

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, TableLike, Value};

pub const WRAPPER: &str = "cargo-outline";
/// Tells the wrapper where the project is, since cargo compiles a dependency in another folder.
pub const PROJECT_VARIABLE: &str = "OUTLINE_PROJECT";
/// Keeps the wrapper that the file named before.
pub(super) const EARLIER_WRAPPER: &str = "OUTLINE_RUSTC_WRAPPER";

const KEY: &str = "rustc-wrapper";
const TABLES: [&str; 2] = ["build", "env"];

pub fn is_enabled(text: &str) -> Result<bool> {
    let document: DocumentMut = Shape::of(text).1.parse()?;
    Ok((document.get("env")).is_some_and(|it| it.get(PROJECT_VARIABLE).is_some()))
}

pub fn enabled(text: &str) -> Result<String> {
    let (shape, mut text) = Shape::of(text);
    let before: DocumentMut = text.parse()?;
    let lacks_header = |name: &&str| match before.get(name) {
        Some(Item::Table(table)) => table.is_implicit() && !table.is_dotted(),
        other => other.is_none(),
    };
    // As text, so that the comments that end the file stay in their table.
    text.extend(TABLES.into_iter().filter(lacks_header).map(header));
    let mut document: DocumentMut = text.parse()?;
    let earlier = replace(table(&mut document, "build")?, WRAPPER.into());
    let variables = table(&mut document, "env")?;
    let project: Value = r#"{ value = ".", relative = true, force = true }"#.parse()?;
    variables.insert(PROJECT_VARIABLE, project.into());
    if let Some(earlier) = earlier.filter(|it| it.as_str() != Some(WRAPPER)) {
        variables.insert(EARLIER_WRAPPER, earlier.into());
    }
    Ok(shape.restore(&document.to_string()))
}

/// What has been edited since stays.
pub fn disabled(text: &str) -> Result<String> {
    let (shape, text) = Shape::of(text);
    let mut document: DocumentMut = text.parse()?;
    let variables = table(&mut document, "env")?;
    variables.remove(PROJECT_VARIABLE);
    let earlier = variables.remove(EARLIER_WRAPPER);
    if let Ok(build) = table(&mut document, "build")
        && build.get(KEY).and_then(Item::as_str) == Some(WRAPPER)
    {
        match earlier.and_then(|it| it.into_value().ok()) {
            Some(earlier) => _ = replace(build, earlier),
            None => _ = build.remove(KEY),
        }
    }
    let mut text = document.to_string();
    for name in TABLES {
        if table(&mut document, name).is_ok_and(|it| it.get_values().is_empty()) {
            text = text.replacen(&header(name), "", 1);
        }
    }
    Ok(shape.restore(&text))
}

fn header(table: &str) -> String {
    format!("\n[{table}] # for `cargo outline`\n")
}

fn table<'d>(document: &'d mut DocumentMut, name: &str) -> Result<&'d mut dyn TableLike> {
    let table = document.get_mut(name).and_then(Item::as_table_like_mut);
    table.with_context(|| format!("`{name}` is not a table"))
}

/// Sets the wrapper, and returns the old one. Spaces and a comment stay on its line.
fn replace(build: &mut dyn TableLike, mut new: Value) -> Option<Value> {
    let Some(old) = build.get_mut(KEY).and_then(Item::as_value_mut) else {
        build.insert(KEY, new.into());
        return None;
    };
    *new.decor_mut() = std::mem::take(old.decor_mut());
    Some(std::mem::replace(old, new))
}

/// What the editor of TOML would lose of a file.
struct Shape {
    has_mark: bool,
    has_crlf: bool,
    lacks_last_newline: bool,
}

impl Shape {
    /// With the text as that editor writes it.
    fn of(text: &str) -> (Self, String) {
        let rest = text.trim_start_matches('\u{feff}');
        let shape = Self {
            has_mark: rest.len() < text.len(),
            has_crlf: rest.contains("\r\n"),
            lacks_last_newline: !rest.is_empty() && !rest.ends_with('\n'),
        };
        let end = if shape.lacks_last_newline { "\n" } else { "" };
        (shape, rest.replace("\r\n", "\n") + end)
    }

    fn restore(&self, text: &str) -> String {
        let cut = text.strip_suffix('\n').filter(|_| self.lacks_last_newline);
        let lines = (cut.unwrap_or(text)).replace('\n', if self.has_crlf { "\r\n" } else { "\n" });
        String::from(if self.has_mark { "\u{feff}" } else { "" }) + &lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILES: [&str; 9] = [
        "",
        "# only a comment\n",
        "[build]\n# the chip\ntarget = 'a'   # first\n# target = 'b'\n",
        "[build]\n[env]\n",
        "[build]\nrustc-wrapper  =  'tools\\sccache' # ours\n\n[env]\nLOG = 'info'\n\n[alias]\nx = 'run'\n",
        "build.target = 'a'\nbuild.rustc-wrapper = \"sccache\"\n[env.A]\nvalue = '1'\n",
        "build = { target = 'a' }\nenv = { A = '1' }\n",
        "[target.'cfg(all())']\nrustflags = [\n  '-C', 'a', # why\n]\n\n\n",
        "build.target = 'a'\n",
    ];

    #[test]
    fn any_file_gets_the_wrapper_keeps_its_comments_and_comes_back_byte_for_byte() {
        let as_saved = |text: &str| {
            let crlf = text.replace('\n', "\r\n");
            [
                text.into(),
                text.trim_end().into(),
                format!("\u{feff}{crlf}"),
                crlf,
            ]
        };
        for file in FILES.into_iter().flat_map(as_saved) {
            let edited = enabled(&file).unwrap();
            let values: toml::Table = edited.parse().unwrap();
            assert_eq!(values["build"][KEY].as_str(), Some(WRAPPER), "{edited}");
            let earlier = values["env"].get(EARLIER_WRAPPER);
            assert_eq!(earlier.is_some(), file.contains("sccache"), "{edited}");
            let comments = file.lines().filter_map(|it| it.split_once('#'));
            comments.for_each(|it| assert!(edited.contains(it.1), "{edited}"));
            assert!(is_enabled(&edited).unwrap() && !is_enabled(&file).unwrap());
            assert_eq!(disabled(&edited).unwrap(), file, "{edited}");
        }
    }

    #[test]
    fn a_key_that_is_commented_out_stays_in_its_table_and_later_edits_stay() {
        let edited = enabled(FILES[2])
            .unwrap()
            .replace("# target = 'b'", "jobs = 2")
            + "LOG = 'a'\n";
        let values: toml::Table = disabled(&edited).unwrap().parse().unwrap();
        let expected = "build = { target = 'a', jobs = 2 }\nenv.LOG = 'a'";
        assert_eq!(values, expected.parse().unwrap());
    }
}
