//! The line of a global variable, constant or alias.

use super::cursor::{Cursor, words};
use crate::ir::{GlobalVariable, text};

/// `cursor` stands after the name in `line`, which starts at `start` in the module's text.
pub fn parse(mut cursor: Cursor, line: &str, start: usize) -> GlobalVariable {
    let here = |cursor: Cursor| start + line.len() - cursor.0.len();
    cursor.eat("=");
    let qualifiers =
        cursor.until(|token| matches!(token, "global" | "constant" | "alias" | "ifunc"));
    let has = |names: &[&str]| words(qualifiers).any(|word| names.contains(&word));
    let keyword = cursor.token();
    let ty = cursor.ty().filter(|&ty| ty != "void").unwrap_or("i8");
    let is_alias = matches!(keyword, Some("alias" | "ifunc"));
    // An alias of a function has its parameters here.
    cursor.until(|_| !is_alias);
    cursor.eat(if is_alias { "," } else { "" });
    cursor.skip_space();
    let from = here(cursor);
    cursor.until(|_| false);
    let initialiser = Some(from..here(cursor)).filter(|range| !range.is_empty());
    let mut after_align = words(cursor.0).skip_while(|&word| word != "align").skip(1);
    GlobalVariable {
        is_local: has(&["private", "internal"]),
        is_private: has(&["private"]),
        is_nearby: has(&["private", "internal", "hidden", "dso_local"]),
        is_anonymous: has(&["unnamed_addr"]),
        is_constant: keyword == Some("constant"),
        is_alias,
        thread_local: words(qualifiers)
            .find(|word| word.starts_with("thread_local"))
            .map(text),
        ty: text(ty),
        align: after_align
            .next()
            .and_then(|bytes| bytes.parse().ok())
            .unwrap_or(1),
        initialiser,
        pointers: Default::default(),
        source: start..start + line.len(),
    }
}
