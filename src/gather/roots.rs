//! Decides which symbols something outside the bitcode may need.

use rustc_hash::FxHashSet;

use super::{FileKind, Inputs};
use crate::names::is_mangled;
use crate::request::Link;

/// The symbols that must keep their name, their linkage and their calling convention.
///
/// As in rustc's own LTO, that is every symbol whose name the compiler did not mangle: C code,
/// linker scripts, `dlsym` and the calls that code generation adds can all reach those, and the
/// linker drops the ones that nothing uses. A mangled name counts only if something mentions it.
pub(super) struct Roots {
    mentioned: FxHashSet<String>,
}

impl Roots {
    /// Starts with what native code, linker scripts and the command line mention.
    pub(super) fn new(inputs: &Inputs, link: &Link<'_>) -> Self {
        let mut roots = Self {
            mentioned: FxHashSet::default(),
        };
        // The symbol list also names the allocator and panic hooks, which LTO may inline.
        let files = inputs
            .files
            .iter()
            .filter(|file| file.kind != FileKind::SymbolList);
        for part in files.flat_map(|file| &file.parts) {
            roots.extend(part.native_symbols());
        }
        for argument in &link.command.arguments {
            roots.extend(words(argument));
        }
        roots.extend(link.command.values("-u"));
        roots.extend(link.command.values("-e"));
        for script in &link.scripts {
            roots.extend(words(&script.text));
        }
        roots
    }

    pub(super) fn extend(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        let mangled = names.into_iter().filter(|name| is_mangled(name.as_ref()));
        self.mentioned
            .extend(mangled.map(|name| name.as_ref().to_owned()));
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        !is_mangled(name) || self.mentioned.contains(name)
    }
}

/// The runs of characters that can form a symbol in assembly or in a linker script.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && !"_.$".contains(character))
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::is_mangled;

    #[test]
    fn only_rustcs_own_names_count_as_mangled() {
        for name in [
            "_ZN4core3fmt5write17h0123456789abcdefE",
            "_RNvCs1234_7___rustc12___rust_alloc",
        ] {
            assert!(is_mangled(name), "{name}");
        }
        for name in [
            "main",
            "_Reset",
            "_RTC_IRQ",
            "_ZN3foo3barE",
            "_ZN3foo17handle_interruptsEv",
            "{\"package\":\"a\"}",
        ] {
            assert!(!is_mangled(name), "{name}");
        }
    }
}
