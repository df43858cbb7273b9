//! Reads assembly as a person wrote it, without expanding its macros.

/// Each statement's mnemonic or directive, and its operands.
pub(crate) fn statements(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let bare = pieces(text).map(|mut piece| {
        while let Some((_, rest)) = split_label(piece) {
            piece = rest;
        }
        piece
    });
    bare.filter(|piece| !piece.is_empty()).map(|piece| {
        let (word, operands) = piece.split_once([' ', '\t']).unwrap_or((piece, ""));
        (word, operands.trim())
    })
}

/// The labels that have a name. A number may be defined any number of times.
pub(crate) fn labels(text: &str) -> impl Iterator<Item = &str> {
    let all = pieces(text)
        .flat_map(|piece| std::iter::successors(split_label(piece), |(_, rest)| split_label(rest)));
    all.map(|(label, _)| label)
        .filter(|label| !label.starts_with(|c: char| c.is_ascii_digit()))
}

pub(crate) fn macros(text: &str) -> impl Iterator<Item = &str> {
    let definitions = statements(text).filter(|(word, _)| *word == ".macro");
    definitions.filter_map(|(_, operands)| words(operands).next())
}

/// The runs of characters that can form a symbol.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_word(c))
        .filter(|word| !word.is_empty())
}

/// `text` with each whole word for which `new` has another replaced.
pub(crate) fn replace_words(text: &str, new: impl Fn(&str) -> Option<String>) -> String {
    let pieces = text.split_inclusive(|c| !is_in_word(c)).map(|piece| {
        let word = piece.trim_end_matches(|c| !is_in_word(c));
        new(word).map_or(piece.to_owned(), |new| new + &piece[word.len()..])
    });
    pieces.collect()
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || "_.$".contains(character)
}

fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let code = text
        .lines()
        .map(|line| line.split("//").next().unwrap_or(line).trim());
    code.filter(|line| !line.starts_with(['#', '@']))
        .flat_map(|line| line.split(';'))
        .map(str::trim)
}

fn split_label(piece: &str) -> Option<(&str, &str)> {
    let (label, rest) = piece.split_once(':')?;
    let label = label.trim_end().trim_matches('"');
    (!label.is_empty() && label.chars().all(is_in_word)).then_some((label, rest.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_and_comments_are_no_statements() {
        let text = "a: 1: \"b\": movw r0, :lower16:c // d: e; f\n@ g: h\n.macro i, j; .endm";
        assert!(labels(text).eq(["a", "b"]));
        assert!(macros(text).eq(["i"]));
        let expected = [
            ("movw", "r0, :lower16:c"),
            (".macro", "i, j"),
            (".endm", ""),
        ];
        assert!(statements(text).eq(expected));
        let renamed = replace_words("a: b a.x, a", |word| (word == "a").then(|| "z".to_owned()));
        assert_eq!(renamed, "z: b a.x, z");
    }
}
