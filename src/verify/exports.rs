//! A hosted program offers its loader the same symbols, and asks no more of it.

use std::collections::BTreeMap;

use super::symbols::{is_runtime, shown};
use super::{Difference, Kind};
use crate::image::{Dynamic, DynamicSymbol};

/// Libraries that do nothing by being loaded, and so may go with their last import.
const INERT: &[&str] = &[
    "libgcc_s.",
    "libm.",
    "libdl.",
    "libpthread.",
    "librt.",
    "libutil.",
    "libc.",
    "ld-",
];

pub(super) fn compare(stock: &Dynamic, ours: &Dynamic) -> Vec<Difference> {
    let mut differences = Vec::new();
    let mut differ = |symbol: &DynamicSymbol, fault: &str| {
        let message = format!("{}{} {fault}", shown(&symbol.name), symbol.version);
        differences.push(Kind::Interface.of([symbol.name.clone()], message));
    };
    let (old, new) = (by_name(stock), by_name(ours));
    for (key, before) in old.iter().filter(|(_, it)| !it.is_import) {
        match new.get(key).filter(|it| !it.is_import) {
            None => differ(before, "is no longer exported"),
            Some(now) if (now.is_weak, &now.shape) != (before.is_weak, &before.shape) => {
                differ(before, "is exported with another binding, type or size");
            }
            Some(_) => {}
        }
    }
    for (key, now) in &new {
        match (old.get(key), now.is_import) {
            (Some(before), true) if before.is_weak && !now.is_weak => {
                differ(now, "is no longer a weak import");
            }
            (Some(before), _) if before.is_import == now.is_import => {}
            (None, true) if is_runtime(&now.name) && is_no_newer(now, stock) => {}
            (_, true) => differ(now, "is a new import"),
            (_, false) => differ(now, "is a new export"),
        }
    }

    let is_needed = |it: &&String| !INERT.iter().any(|start| it.starts_with(start));
    let libraries = |it: &Dynamic| Vec::from_iter(it.libraries.iter().filter(is_needed).cloned());
    if libraries(stock) != libraries(ours)
        || !ours.libraries.iter().all(|it| stock.libraries.contains(it))
    {
        let [before, now] = [stock, ours].map(|it| it.libraries.join(", "));
        let message = format!("the program needs the libraries [{now}], not [{before}]");
        differences.push(Kind::Interface.of([], message));
    }
    if stock.requests != ours.requests {
        let [before, now] = [stock, ours].map(|it| it.requests.join(", "));
        let message = format!("the program asks the dynamic loader for [{now}], not [{before}]");
        differences.push(Kind::Interface.of([], message));
    }
    differences
}

fn by_name(dynamic: &Dynamic) -> BTreeMap<(&str, &str), &DynamicSymbol> {
    (dynamic
        .symbols
        .iter()
        .map(|it| ((&*it.name, &*it.version), it)))
    .collect()
}

/// Whether every C library that can load the stock build has this version too.
fn is_no_newer(import: &DynamicSymbol, stock: &Dynamic) -> bool {
    fn parts(version: &str) -> (&str, Vec<u32>) {
        let (family, number) = version.rsplit_once('_').unwrap_or((version, ""));
        (
            family,
            number.split('.').filter_map(|it| it.parse().ok()).collect(),
        )
    }
    let (family, number) = parts(&import.version);
    let mut needed = stock
        .symbols
        .iter()
        .filter(|it| it.is_import)
        .map(|it| parts(&it.version));
    import.version.is_empty() || needed.any(|it| it.0 == family && it.1 >= number)
}
