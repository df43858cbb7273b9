//! Decides which symbols something outside the bitcode may need.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{FileKind, Inputs};
use crate::cache::{self, Key};
use crate::llvm::{Global, Linkage};
use crate::names::is_mangled;
use crate::request::Link;
use crate::statements::words;

/// Starts the name of the pointer through which Windows code reaches what may lie in a DLL.
const IMPORTED: &str = "__imp_";

/// The symbols that must keep their name, their linkage and their calling convention.
///
/// As in rustc's own LTO, that is every symbol whose name the compiler did not mangle: C code,
/// linker scripts, `dlsym` and debuggers can all reach those. But it is none that the stock link
/// dropped. A mangled name counts only if something other than Rust code needs it.
pub(super) struct Roots<'l> {
    link: &'l Link<'l>,
    /// By assembly, `#[used]` or the command line.
    required: FxHashSet<String>,
    /// By a native object, which may itself be dead.
    mentioned: FxHashSet<String>,
}

impl<'l> Roots<'l> {
    /// Starts with what native code and the command line mention.
    pub(super) fn new(inputs: &Inputs, link: &'l Link<'l>) -> Self {
        // The symbol list also names the allocator and panic hooks, which LTO may inline.
        let files = inputs.files.iter();
        let parts = (files.filter(|it| it.kind != FileKind::SymbolList)).flat_map(|it| &it.parts);
        let mut roots = Self {
            link,
            required: FxHashSet::default(),
            mentioned: (parts.flat_map(|it| it.native_symbols()))
                .flat_map(|name| [name, name.trim_start_matches(IMPORTED)].map(str::to_owned))
                .collect(),
        };
        let options = link
            .command
            .arguments
            .iter()
            .filter(|it| it.starts_with('-'));
        roots.extend(options.flat_map(|argument| words(argument)));
        for option in ["-u", "-e", "--undefined", "--entry", "--export", "--defsym"] {
            roots.extend(link.command.values(option).into_iter().flat_map(words));
        }
        for name in link.command.values("--wrap") {
            roots.extend([name, &format!("__wrap_{name}")]);
        }
        roots
    }

    pub(super) fn extend(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        (self.required).extend(names.into_iter().map(|name| name.as_ref().to_owned()));
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        let (reference, has_lto) = (&self.link.reference, self.link.profile.has_lto);
        let is_mentioned = self.mentioned.contains(name);
        let may_be_live =
            !reference.is_known() || self.link.restraints.keeps_dead_symbols || reference.has(name);
        if self.required.contains(name) || name.starts_with("llvm.") {
            true
        } else if let Some(pointer) = name.strip_prefix('\u{1}').filter(|it| is_rust_import(it)) {
            self.mentioned.contains(pointer)
        } else if !is_mangled(name) {
            // Code generation may add a call to anything that the runtime mentions.
            may_be_live || is_mentioned
        } else if has_lto {
            is_mentioned || reference.is_exported(name)
        } else {
            may_be_live && is_mentioned
                || reference.is_kept_for_itself(name)
                || reference.places.apart(name).is_some()
                || self.link.restraints.keeps_dead_symbols && reference.has(name)
        }
    }

    /// Assembly that defines the unmangled symbols which are no roots, since a script may ask whether
    /// they are `DEFINED`. Should one be used after all, the link fails.
    pub(super) fn stand_ins_for_the_dead(&self, offered: &[String]) -> String {
        let dead = offered.iter().filter(|name| !self.contains(name));
        let stand_in = |name| {
            format!(
                ".section \".text.{name}\",\"ax\"\n.weak \"{name}\"\n.hidden \"{name}\"\n\"{name}\":\n\
                 .long __outline_dead_in_stock - .\n"
            )
        };
        dead.map(stand_in).collect()
    }

    pub(super) fn key(&self) -> Key {
        cache::key([&self.required, &self.mentioned].map(BTreeSet::from_iter))
    }
}

/// The unmangled symbols that these definitions offer to a linker script.
pub(super) fn offered<'m>(globals: impl Iterator<Item = Global<'m>>) -> Vec<String> {
    let is_plain = |name: &str| words(name).eq([name]) && name.is_ascii();
    let strong = globals.filter(|it| it.is_definition() && it.linkage() == Linkage::External);
    let names = (strong.map(Global::name)).filter(|name| !is_mangled(name) && is_plain(name));
    names.map(String::from).collect()
}

/// rustc gives each static of an rlib such a pointer.
fn is_rust_import(name: &str) -> bool {
    name.strip_prefix(IMPORTED).is_some_and(is_mangled)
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
