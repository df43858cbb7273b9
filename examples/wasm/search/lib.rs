//! The matches of a pattern, which is the first line, in the other lines.

#[path = "../exports.rs"]
mod exports;

fn convert(text: &str) -> String {
    let (pattern, lines) = text.split_once('\n').unwrap_or_default();
    match regex::Regex::new(pattern) {
        Ok(regex) => Vec::from_iter(regex.find_iter(lines).map(|it| it.as_str())).join("\n"),
        Err(error) => error.to_string(),
    }
}
