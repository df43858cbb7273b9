//! Gives odd and quoted symbols plain names while the stage runs.
//!
//! Such a symbol may hold anything: defmt's hold JSON. Under a plain name, no part of it can be
//! taken for punctuation or for a register.

use std::borrow::Cow;

/// A plain name is this, the quoted symbol's bytes in hexadecimal, and `_`.
const PREFIX: &str = "__outline_quoted_";
/// Likewise for a name that is plain before LLVM prints it, and until the object is made.
const STAND_IN: &str = "__outline_name_";
/// The directives whose quotes hold something other than symbols.
const WITH_STRINGS: [&str; 7] = [
    "\t.asci",
    "\t.attribute",
    "\t.eabi_attribute",
    "\t.file",
    "\t.ident",
    "\t.pushsection",
    "\t.section",
];

pub fn hide(text: &str) -> Cow<'_, str> {
    replace(text, "\"", |rest| {
        let symbol = at_start(rest)?;
        Some((symbol.len(), format!("{PREFIX}{}_", digits(symbol))))
    })
}

/// For a name of a symbol or section that LLVM may print in a way that it cannot read, a plain one.
/// It starts as the name does, since that tells a section's kind.
pub(crate) fn stand_in(name: &str) -> Option<String> {
    const REGISTERS: [&str; 12] = [
        ".", "sp", "lr", "pc", "ip", "fp", "sb", "sl", "ra", "gp", "tp", "zero",
    ];
    let number = name.strip_prefix(['a', 'd', 'f', 'q', 'r', 's', 't', 'v', 'x']);
    let is_register =
        REGISTERS.contains(&name) || number.is_some_and(|it| it.parse::<u8>().is_ok());
    let plain = match is_register || name.starts_with(|c: char| c.is_ascii_digit() || c == '$') {
        true => 0,
        false => name.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$".contains(c))?,
    };
    Some(format!(
        "{}{STAND_IN}{}_",
        &name[..plain],
        digits(&name[plain..])
    ))
}

/// Undoes [`stand_in`], also in a name that LLVM has made from one.
pub(crate) fn stood_for(name: &str) -> Option<String> {
    let (start, rest) = name.split_once(STAND_IN)?;
    let (digits, end) = rest.split_once('_')?;
    Some(format!("{start}{}{end}", from_digits(digits)?))
}

/// The name that the linker sees for a symbol of the text.
pub fn linked_name(symbol: &str) -> String {
    stood_for(symbol).unwrap_or_else(|| reveal(symbol).trim_matches('"').to_owned())
}

fn digits(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02x}")).collect()
}

fn from_digits(digits: &str) -> Option<String> {
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    let bytes: Option<Vec<u8>> = (0..digits.len()).step_by(2).map(byte).collect();
    String::from_utf8(bytes?).ok()
}

/// Undoes [`hide`].
pub fn reveal(text: &str) -> Cow<'_, str> {
    replace(text, PREFIX, |rest| {
        let (digits, _) = rest[PREFIX.len()..].split_once('_')?;
        Some((PREFIX.len() + digits.len() + 1, from_digits(digits)?))
    })
}

/// The string that opens `text`, with its quotes.
pub(crate) fn at_start(text: &str) -> Option<&str> {
    let mut is_escaped = false;
    let end = text.strip_prefix('"')?.bytes().position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    })?;
    Some(&text[..end + 2])
}

/// At each `start`, `change` gets the rest of the line, and says how much of it becomes what.
fn replace<'t>(
    text: &'t str,
    start: &str,
    change: impl Fn(&str) -> Option<(usize, String)>,
) -> Cow<'t, str> {
    let (mut out, mut copied, mut searched) = (String::new(), 0, 0);
    while let Some(at) = text[searched..].find(start).map(|at| searched + at) {
        let line = &text[text[..at].rfind('\n').map_or(0, |end| end + 1)..];
        let rest = text[at..].lines().next().unwrap_or_default();
        if WITH_STRINGS.iter().any(|word| line.starts_with(word)) {
            searched = at + rest.len();
        } else if let Some((length, new)) = change(rest) {
            out.extend([&text[copied..at], &new]);
            (copied, searched) = (at + length, at + length);
        } else {
            searched = at + start.len();
        }
    }
    match copied {
        0 => text.into(),
        _ => (out + &text[copied..]).into(),
    }
}
