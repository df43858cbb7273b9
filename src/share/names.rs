//! Names shared code after where it came from.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::ir::{Module, Text};
use crate::names::{SHARED, plain_path};

const MOST_CRATES: usize = 3;

/// A new name for each set of owners. Each stem has its own numbers, so a change elsewhere in the
/// program leaves a name as it is.
pub(super) fn for_owners(module: &Module, sets: Vec<Vec<usize>>) -> Vec<Text> {
    let stems: Vec<String> = sets.into_par_iter().map(|set| stem(module, set)).collect();
    let mut next: FxHashMap<&str, usize> = FxHashMap::default();
    let names = stems.iter().map(|stem| {
        let serial = next.entry(stem).or_default();
        let (name, used) = module.fresh_name(stem, *serial);
        *serial = used + 1;
        name
    });
    names.collect()
}

/// The path that the owners have in common, or else their crates. It never names just one of several.
fn stem(module: &Module, mut owners: Vec<usize>) -> String {
    owners.dedup();
    let path = |&owner: &usize| {
        let symbol = module.functions[owner].symbol();
        match symbol.split_once(SHARED) {
            Some((stem, _)) => stem.split('.').map(str::to_owned).collect(),
            None => plain_path(symbol),
        }
    };
    let paths: Vec<Vec<String>> = owners.iter().map(path).collect();
    let agreed = |path: &Vec<String>| {
        path.iter()
            .zip(&paths[0])
            .take_while(|(a, b)| a == b)
            .count()
    };
    let stem = match paths.iter().map(agreed).min().unwrap_or(0) {
        0 => {
            let starts = paths.iter().filter_map(|path| path.first());
            let crates = BTreeSet::from_iter(starts.flat_map(|start| start.split("_and_")));
            match crates.len() <= MOST_CRATES && !crates.contains("many") {
                true => Vec::from_iter(crates).join("_and_"),
                false => "many".to_owned(),
            }
        }
        length => paths[0][..length].join("."),
    };
    let letters = stem
        .chars()
        .filter(|&c| c.is_ascii_alphanumeric() || "._".contains(c));
    let stem: String = letters
        .skip_while(|c| !c.is_ascii_alphabetic())
        .take(80)
        .collect();
    // LLVM keeps its own prefix for intrinsics.
    match stem.split('.').next() {
        Some("" | "llvm") => format!("outline{stem}"),
        _ => stem,
    }
}
