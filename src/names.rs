//! Reads the path in a Rust symbol, and matches names against patterns.

/// What stands between the stem and the number of a shared function's symbol.
pub(crate) const SHARED: &str = ".shared.";

/// The function that spells out the name of a panic's file, in its own frame.
pub(crate) const SPELLS_FILE: &str = "__outline_spell_file";

/// A pattern for names, whose `*` also crosses `/`.
#[derive(Clone, Debug)]
pub(crate) struct Pattern(glob::Pattern);

impl Pattern {
    /// As in a linker script, with `*`, `?` and `[...]`. An unclosed `[` stands for itself.
    pub(crate) fn of_linker(pattern: &str) -> Self {
        let glob = joined_by_stars(pattern, |part| part.replace("[^", "[!"));
        glob::Pattern::new(&glob).map_or_else(|_| Self::of_stars(pattern), Self)
    }

    /// Only `*` is special, since brackets are common in paths.
    pub(crate) fn of_stars(pattern: &str) -> Self {
        let glob = joined_by_stars(pattern, glob::Pattern::escape);
        Self(glob::Pattern::new(&glob).expect("all but single stars is escaped"))
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.0.matches(name)
    }
}

/// Makes each run of stars one, since `glob` gives `**` a meaning of its own.
fn joined_by_stars(pattern: &str, spell: impl Fn(&str) -> String) -> String {
    let mut letters: Vec<char> = pattern.chars().collect();
    letters.dedup_by(|a, b| (*a, *b) == ('*', '*'));
    let parts: Vec<_> = String::from_iter(letters).split('*').map(spell).collect();
    parts.join("*")
}

/// Whether it is one of `core`'s functions that start a panic. Attributes do not tell: LLVM also
/// marks a main loop `cold` and `noreturn` if it makes a cold call first, or ends in a panic.
pub(crate) fn starts_panic(symbol: &str) -> bool {
    symbol.contains("panicking") && demangled(symbol).starts_with("core::panicking::")
}

/// Whether it starts a panic, handles one, or is `core`'s long way from a bad index into a string to one.
/// A failed allocation counts too, since it ends in a panic or an abort.
pub(crate) fn is_on_way_to_panic(symbol: &str) -> bool {
    const PARTS: [&str; 5] = [
        "rust_begin_unwind",
        "slice_error_fail",
        "5alloc18handle_alloc_error",
        "__rust_alloc_error_handler",
        "5alloc8rust_oom",
    ];
    starts_panic(symbol) || PARTS.iter().any(|it| symbol.contains(it))
}

/// Also the standard library's helpers that only build a panic's message, and defmt's way to a panic.
pub(crate) fn fails(symbol: &str) -> bool {
    let is_helper = || match &plain_path(symbol)[..] {
        [first, .., last] if is_standard(first) => {
            ["_fail", "_failed", "_fail_rt"]
                .iter()
                .any(|end| last.ends_with(end))
                || last.starts_with("panic_")
        }
        _ => false,
    };
    is_on_way_to_panic(symbol)
        || ["_defmt_panic", "__defmt_default_panic"].contains(&symbol)
        || (symbol.contains("fail") || symbol.contains("panic_")) && is_helper()
}

/// Whether the crate comes with the compiler.
pub(crate) fn is_standard(crate_name: &str) -> bool {
    ["core", "alloc", "std", "compiler_builtins"].contains(&crate_name)
}

/// Whether it is the function with `#[panic_handler]`.
pub(crate) fn is_panic_handler(symbol: &str) -> bool {
    without_suffixes(symbol).ends_with("rust_begin_unwind")
}

/// Whether it belongs to `core::fmt`, or implements one of its traits.
pub(crate) fn formats(symbol: &str) -> bool {
    symbol.contains("3fmt") || symbol.contains("..fmt..")
}

/// Whether sharing made this function.
pub(crate) fn is_shared(symbol: &str) -> bool {
    symbol.contains(SHARED)
}

/// Whether it is shared machine code, this tool's or that of LLVM's own outliner.
pub(crate) fn is_shared_machine_code(symbol: &str) -> bool {
    symbol.starts_with("__outlined_") || symbol.starts_with("OUTLINED_FUNCTION_")
}

/// Whether it is shared code of either kind.
pub(crate) fn is_shared_code(symbol: &str) -> bool {
    is_shared(symbol) || is_shared_machine_code(symbol)
}

/// The name without what LLVM adds to keep local symbols apart, such as `.llvm.123` or `.4`.
pub(crate) fn without_suffixes(mut name: &str) -> &str {
    while let Some((start, number)) = name.rsplit_once('.')
        && !start.is_empty()
        && !number.is_empty()
        && number.bytes().all(|digit| digit.is_ascii_digit())
    {
        name = start.strip_suffix(".llvm").unwrap_or(start);
    }
    name
}

/// Whether rustc made up this name. A C++ name has the older scheme's form, but not its hash.
pub(crate) fn is_mangled(name: &str) -> bool {
    let ends_with_hash = || {
        let hash = name
            .rsplit_once("17h")
            .and_then(|(_, rest)| rest.split_at_checked(16));
        hash.is_some_and(|(digits, end)| {
            end.starts_with('E') && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        })
    };
    (name.starts_with("_ZN") && ends_with_hash())
        || (name.starts_with("_R") && rustc_demangle::try_demangle(name).is_ok())
}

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
    Some(
        qualifying_trait(&demangled(symbol))?
            .split_once("::")?
            .0
            .to_owned(),
    )
}

/// The trait of `<Type as Trait>::method`.
fn qualifying_trait(path: &str) -> Option<String> {
    let sides = without_arguments(split_at_closing(path.strip_prefix('<')?)?.0);
    Some(sides.split_once(" as ")?.1.to_owned())
}

/// The path of the trait that a method implements, without its generic arguments.
pub(crate) fn trait_path(symbol: &str) -> Option<String> {
    let path = demangled(symbol);
    match path.split_once("::<impl ") {
        Some((_, rest)) if !path.starts_with('<') => {
            let sides = without_arguments(split_at_closing(rest)?.0);
            Some(sides.split_once(" for ")?.0.to_owned())
        }
        _ => qualifying_trait(&path),
    }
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
    use super::Pattern;

    #[test]
    fn a_linkers_pattern_has_classes_and_a_paths_pattern_has_only_stars() {
        for (pattern, name, by_linker, by_stars) in [
            ("*lib*.rlib", "/a/b/libc.rlib", true, true),
            (".text.**isr***", ".text.uart_isr", true, true),
            (".text.f?", ".text.f1", true, false),
            (".text.f?", ".text.f12", false, false),
            (".text.[a-c]*", ".text.boot", true, false),
            (".text.[^a-c]*", ".text.boot", false, false),
            ("<[T]>::*", "<[T]>::sort", false, true),
            ("a[*", "a[1", true, true),
        ] {
            assert_eq!(
                Pattern::of_linker(pattern).matches(name),
                by_linker,
                "{pattern}"
            );
            assert_eq!(
                Pattern::of_stars(pattern).matches(name),
                by_stars,
                "{pattern}"
            );
        }
    }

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
