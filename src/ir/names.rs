//! Finds the names in IR text that belong to its module and not to one function.

use super::Node;
use super::parse::Cursor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'t> {
    /// Text that names nothing of the module's.
    Plain(&'t str),
    /// With its `@`.
    Global(&'t str),
    Node(Node),
    /// A group of attributes, with its `#`.
    Group(&'t str),
}

/// All of `text` but its comments, and the places in the source that `asm!` blocks keep for errors.
pub(super) fn tokens(mut text: &str) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        loop {
            let (token, length) = next(text)?;
            text = &text[length..];
            if token.is_some() {
                return token;
            }
        }
    })
}

const SOURCE_PLACE: &str = ", !srcloc !";

fn next(text: &str) -> Option<(Option<Token<'_>>, usize)> {
    let number_end =
        |from: usize| from + text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let plain = plain_length(text);
    Some(match *text.as_bytes().first()? {
        _ if plain > 0 => (Some(Token::Plain(&text[..plain])), plain),
        b';' => (None, text.find('\n').unwrap_or(text.len())),
        b',' => (None, number_end(SOURCE_PLACE.len())),
        b'#' => (Some(Token::Group(&text[..number_end(1)])), number_end(1)),
        b'!' => (
            Node::parse(&text[..number_end(1)]).map(Token::Node),
            number_end(1),
        ),
        _ => {
            let name = Cursor(text).name().unwrap_or("@");
            (Some(Token::Global(name)), name.len())
        }
    })
}

fn plain_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'@' | b';' => break,
            b'!' | b'#' if bytes.get(at + 1).is_some_and(u8::is_ascii_digit) => break,
            b',' if bytes[at..].starts_with(SOURCE_PLACE.as_bytes()) => break,
            b'"' => at += text[at + 1..].find('"').map_or(0, |end| end + 1),
            _ => {}
        }
        at += 1;
    }
    at
}

/// A node's value up to the name of an alias scope, which means nothing and has its function's in it.
pub(super) fn without_scope_name(value: &str) -> Option<&str> {
    let is_scope = value.starts_with("distinct") && value.ends_with("\"}");
    Some(value.rsplit_once("!\"").filter(|_| is_scope)?.0)
}
