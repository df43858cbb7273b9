//! Reads the path in a Rust symbol.

/// The parts of a symbol's path, without generic arguments. A trait's method stands under its type,
/// or under the trait if the type has no path, as `u8` and `[T]` have none.
pub(crate) fn plain_path(symbol: &str) -> Vec<String> {
    let path = demangled(symbol);
    let (owner, rest) = match path.strip_prefix('<').and_then(split_at_closing) {
        Some((inner, rest)) => {
            let sides = without_arguments(inner);
            let mut sides = sides.split(" as ").map(bare_type);
            let first = sides.next().unwrap_or_default();
            let named = [first]
                .into_iter()
                .chain(sides)
                .find(|side| side.contains("::"));
            (named.unwrap_or(first).to_owned(), rest)
        }
        None => (String::new(), &*path),
    };
    let whole = owner + &without_arguments(rest);
    let parts = whole.split("::").filter(|part| !part.is_empty());
    parts.map(str::to_owned).collect()
}

/// The crate of the trait that a method implements.
pub(crate) fn trait_crate(symbol: &str) -> Option<String> {
    let path = demangled(symbol);
    let sides = without_arguments(split_at_closing(path.strip_prefix('<')?)?.0);
    Some(sides.split_once(" as ")?.1.split_once("::")?.0.to_owned())
}

/// The name that a backtrace shows, without its hash.
pub(crate) fn demangled(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}

fn bare_type(side: &str) -> &str {
    let last = side
        .rsplit([' ', '&', '[', '('])
        .find(|word| word.contains("::"));
    last.unwrap_or(side).trim_end_matches([']', ')', ',', ';'])
}

/// How many angle brackets are open before each letter's own count.
fn depths(text: &str) -> impl Iterator<Item = (usize, char, i32)> {
    text.char_indices().scan(0, |depth, (at, letter)| {
        *depth += i32::from(letter == '<');
        let own = *depth;
        *depth -= i32::from(letter == '>' && !text[..at].ends_with('-'));
        Some((at, letter, own))
    })
}

fn split_at_closing(text: &str) -> Option<(&str, &str)> {
    let closes = |&(at, letter, depth): &(usize, char, i32)| {
        letter == '>' && depth == 0 && !text[..at].ends_with('-')
    };
    let (at, ..) = depths(text).find(closes)?;
    Some((&text[..at], &text[at + 1..]))
}

fn without_arguments(text: &str) -> String {
    let outside = depths(text).filter(|&(.., depth)| depth == 0);
    outside.map(|(_, letter, _)| letter).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_method_names_its_traits_crate() {
        let of = super::trait_crate;
        assert_eq!(of("<a::B<<c::D as e::F>::G> as h::I>::run").unwrap(), "h");
        assert_eq!((of("<a::B>::run"), of("a::run")), (None, None));
    }

    #[test]
    fn a_path_loses_its_arguments_and_starts_with_a_crate() {
        for (symbol, expected) in [
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
            ("SysTick", "SysTick"),
            (
                "core::ptr::drop_in_place<fn() -> a::B>",
                "core::ptr::drop_in_place",
            ),
            ("app::digest::<7>::{closure#0}", "app::digest::{closure#0}"),
            ("<&mut a::B<c::D> as e::F<G>>::run", "a::B::run"),
            ("<[T] as core::fmt::Debug>::fmt", "core::fmt::Debug::fmt"),
            ("<alloc::vec::Vec<u8>>::push", "alloc::vec::Vec::push"),
            ("core::str::<impl str>::find", "core::str::find"),
        ] {
            assert_eq!(super::plain_path(symbol).join("::"), expected);
        }
    }
}
