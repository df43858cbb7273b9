//! Marks the functions that the options exclude from sharing, for all later stages.

use std::collections::BTreeSet;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::placement::input_section;
use crate::llvm::{Global, LazyModule, Module};
use crate::marks::{exclude, is_excluded};
use crate::names::{Pattern, demangled, plain_path, trait_crate};
use crate::request::Exclude;
use crate::request::Reporter;

/// The crate of each function whose symbol does not tell it.
#[derive(Default)]
pub(super) struct Unmangled(FxHashMap<String, String>);

impl Unmangled {
    /// rustc starts the name of an `object` with that of its crate.
    pub(super) fn note(&mut self, module: &LazyModule<'_>, object: &Path) {
        let object = object.file_name().unwrap_or_default().to_string_lossy();
        let name = object.split(['-', '.']).next().unwrap_or_default();
        let defined = module
            .globals()
            .filter(|it| it.is_function() && it.is_definition());
        let symbols = defined.map(Global::name);
        let symbols = symbols.filter(|it| !it.starts_with("_ZN") && !it.starts_with("_R"));
        self.0
            .extend(symbols.map(|symbol| (symbol.into_owned(), name.to_owned())));
    }
}

/// Marks the functions that `options` pick, and keeps them from being inlined into others.
pub(super) fn mark(
    module: &Module<'_>,
    unmangled: &Unmangled,
    options: &Exclude,
    reporter: &Reporter<'_>,
) {
    let lists = [
        ("crates", &options.crates),
        ("functions", &options.functions),
        ("sections", &options.sections),
    ];
    let entries = lists
        .iter()
        .flat_map(|(key, list)| list.iter().map(|entry| (*key, &**entry)));
    let entries: BTreeSet<_> = entries.collect();
    if entries.is_empty() {
        return;
    }
    let mut unused = entries.clone();
    let functions = || {
        module
            .functions()
            .filter(|function| function.is_definition())
    };
    for function in functions() {
        let (symbol, section) = (function.name(), input_section(function));
        let path = plain_path(&symbol);
        let names = [path.join("::"), demangled(&symbol), symbol.to_string()];
        let crates = [
            path.first().filter(|_| path.len() > 1).cloned(),
            trait_crate(&symbol),
            unmangled.0.get(&*symbol).cloned(),
        ];
        let picks = |&&(key, entry): &&(&str, &str)| match key {
            "crates" => crates.contains(&Some(entry.replace('-', "_"))),
            "functions" => names
                .iter()
                .any(|name| name == entry || Pattern::of_stars(entry).matches(name)),
            _ => Pattern::of_linker(entry).matches(&section),
        };
        for entry in entries.iter().filter(picks) {
            unused.remove(entry);
            exclude(function);
        }
    }
    for function in functions().filter(|&function| is_excluded(function)) {
        let stays_among_them = function.value().users().into_iter().all(|user| {
            user.callee() == Some(function) && user.function().is_some_and(is_excluded)
        });
        if !stays_among_them && !function.has_attribute("alwaysinline") {
            function.add_attribute("noinline");
        }
    }
    for (key, entry) in unused {
        reporter.warn(format!(
            "`{entry}` in `exclude.{key}` picks no function of this program\nCode that rustc has \
             inlined belongs to its caller: `#[inline(never)]` keeps a function apart."
        ));
    }
}
