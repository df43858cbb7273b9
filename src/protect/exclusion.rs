//! Finds the functions that the option `exclude` picks.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Protections;
use crate::llvm::{Global, Module};
use crate::marks::{is_excluded, keep_calls};
use crate::names::{Pattern, demangled, plain_path, trait_crate};
use crate::records::Cause;
use crate::request::{Exclude, Reporter};

pub(super) fn picked<'m>(
    module: &'m Module<'_>,
    unmangled: &FxHashMap<String, String>,
    options: &Exclude,
    reporter: &Reporter<'_>,
) -> FxHashSet<Global<'m>> {
    let mut picked = FxHashSet::default();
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
        return picked;
    }
    let mut unused = entries.clone();
    for function in module.functions().filter(|it| it.is_definition()) {
        let (symbol, section) = (function.name(), input_section(function));
        let path = plain_path(&symbol);
        let names = [path.join("::"), demangled(&symbol), symbol.to_string()];
        let crates = [
            path.first().filter(|_| path.len() > 1).cloned(),
            trait_crate(&symbol),
            unmangled.get(&*symbol).cloned(),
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
            picked.insert(function);
        }
    }
    for (key, entry) in unused {
        reporter.warn(format!(
            "`{entry}` in `exclude.{key}` matches no function of this program\n\
             A function that rustc has inlined is part of its caller. Exclude the caller, or \
             mark the function `#[inline(never)]`."
        ));
    }
    picked
}

/// Keeps each excluded function from being inlined into one that may be shared.
pub(super) fn keep_out_of_shared_code(module: &Module<'_>, protections: &Protections) {
    let is_picked = |function: &Global<'_>| {
        let protection = protections.get(&*function.name());
        protection.is_some_and(|it| it.cause == Cause::Excluded && it.through.is_empty())
    };
    for function in module.functions().filter(is_picked) {
        let stays_among_them = function.value().users().into_iter().all(|user| {
            user.callee() == Some(function) && user.function().is_some_and(is_excluded)
        });
        if !stays_among_them {
            keep_calls(function);
        }
    }
}

/// The section that a function has in the object.
pub(super) fn input_section(function: Global<'_>) -> String {
    let heat = if function.has_attribute("cold") {
        ".unlikely"
    } else {
        ""
    };
    (function.section()).map_or_else(|| format!(".text{heat}.{}", function.name()), String::from)
}
