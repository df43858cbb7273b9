//! Markdown to HTML.

#[path = "../exports.rs"]
mod exports;

use pulldown_cmark::{Options, Parser, html};

fn convert(text: &str) -> String {
    let mut page = String::new();
    html::push_html(&mut page, Parser::new_ext(text, Options::all()));
    page
}
