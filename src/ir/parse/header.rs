//! The first line of a function, and the attribute lists that calls share with it.

use super::Tables;
use super::cursor::{Cursor, is_type, words};
use crate::ir::{Function, Header, Node, Param, Text, text};

const LINKAGE: [&str; 15] = [
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "weak",
    "common",
    "extern_weak",
    "linkonce_odr",
    "weak_odr",
    "dso_local",
    "dso_preemptable",
    "hidden",
    "protected",
    "dllimport",
    "dllexport",
];

/// Promises about an argument or result, which no calling convention reads.
const HINTS: [&str; 20] = [
    "noundef",
    "nonnull",
    "noalias",
    "readonly",
    "readnone",
    "writeonly",
    "captures",
    "nocapture",
    "dereferenceable",
    "dereferenceable_or_null",
    "range",
    "nofpclass",
    "writable",
    "dead_on_unwind",
    "dead_on_return",
    "initializes",
    "nofree",
    "returned",
    "allocptr",
    "allocalign",
];

/// The function without a body, and the names of its parameters.
pub fn parse<'t>(line: &'t str, tables: &Tables) -> Option<(Function, Vec<&'t str>)> {
    let mut cursor = Cursor(line.strip_suffix(" {").unwrap_or(line));
    let mut header = Header {
        is_definition: cursor.token()? == "define",
        ..Header::default()
    };
    cursor.until(|token| !token.starts_with('!'));
    header.linkage = text(cursor.until(|token| !LINKAGE.contains(&token)));
    header.convention = convention(&mut cursor);
    // A type that is not known is taken for an unknown attribute.
    let leading = cursor.until(|token| is_type(token) || token.starts_with('@'));
    let (abi, hints) = split_attributes(leading, false);
    let result = cursor;
    cursor.until(|token| token.starts_with('@'));
    header.result = Param {
        ty: text(cursor.since(result).trim()),
        abi,
        hints,
    };
    let name = text(cursor.name()?);

    let mut names = Vec::new();
    cursor.expect("(")?;
    while !cursor.eat(")") {
        cursor.eat(",");
        if cursor.eat("...") {
            header.variadic = true;
            continue;
        }
        let ty = text(cursor.ty().or_else(|| cursor.token())?);
        let (abi, hints) = split_attributes(cursor.until(|token| token.starts_with('%')), false);
        header.params.push(Param { ty, abi, hints });
        names.extend(cursor.name());
    }

    header.address = text(
        cursor
            .token_if(|token| token.ends_with("unnamed_addr"))
            .unwrap_or(""),
    );
    header.attributes = attribute_group(&mut cursor, tables);
    header.placement = text(cursor.until(|token| token == "personality" || token.starts_with('!')));
    if cursor.eat_word("personality") {
        header.personality = Some(text(cursor.until(|token| token.starts_with('!'))));
    }
    let mut metadata = String::new();
    while let (Some(kind), Some(node)) = (cursor.token(), cursor.token()) {
        match kind {
            "!dbg" => header.subprogram = Node::parse(node),
            _ => metadata += &format!(" {kind} {node}"),
        }
    }
    header.metadata = text(&metadata);
    Some((Function::new(name, header), names))
}

pub fn convention(cursor: &mut Cursor) -> Text {
    let numbered = |token: &str| {
        token
            .strip_prefix("cc")
            .is_some_and(|number| number.parse::<u32>().is_ok())
    };
    text(cursor.until(|token| !token.ends_with("cc") && !numbered(token)))
}

pub fn attribute_group(cursor: &mut Cursor, tables: &Tables) -> Text {
    let group = cursor.token_if(|token| token.starts_with('#'));
    group
        .and_then(|number| tables.attribute_groups.get(number))
        .copied()
        .unwrap_or_default()
}

/// Parts a list into what must be kept and what only promises. An alignment must be kept for an
/// intrinsic, which is lowered by it, and for memory that is passed by value.
pub fn split_attributes(list: &str, keep_alignment: bool) -> (Text, Text) {
    if list.is_empty() {
        return Default::default();
    }
    let keep_alignment = keep_alignment || list.contains("byval(") || list.contains("byref(");
    let (mut abi, mut hints) = (String::new(), String::new());
    let mut tokens = words(list);
    while let Some(token) = tokens.next() {
        let is_hint = match token.split('(').next() {
            Some("align") => !keep_alignment,
            name => HINTS.contains(&name.unwrap_or(token)),
        };
        let into = if is_hint { &mut hints } else { &mut abi };
        into.extend([" ", token]);
        if token == "align" {
            into.extend([" ", tokens.next().unwrap_or("")]);
        }
    }
    (text(abi.trim_start()), text(hints.trim_start()))
}
