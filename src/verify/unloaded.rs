//! The sections that only tools read, such as defmt's table of messages, say the same.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::layout::Layout;
use super::symbols::{is_made_up, is_rust, shown};
use super::{Difference, Kind};
use crate::image::{Image, Symbol, SymbolKind, Unloaded};

/// Starts of the names of sections that describe the compilation.
const ABOUT_THE_BUILD: &[&str] = &[
    ".comment",
    ".eh_frame",
    ".gnu",
    ".llvm",
    ".stack_sizes",
    ".note.stapsdt",
    ".zdebug",
];

pub(super) fn compare(stock: &Layout<'_>, ours: &Layout<'_>) -> Vec<Difference> {
    let used: FxHashSet<_> = stock.image.references.iter().map(|it| it.symbol).collect();
    let mut differences = Vec::new();
    for before in &stock.image.unloaded {
        if ABOUT_THE_BUILD.iter().any(|it| before.name.starts_with(it)) {
            continue;
        }
        let now = ours.image.unloaded.iter().find(|it| it.name == before.name);
        let named = |kind| {
            let symbols = before
                .symbols
                .iter()
                .map(|&it| (it, &stock.image.symbols[it]));
            symbols.filter(move |(_, it)| it.kind == kind && !is_made_up(it))
        };
        // Any other name here is data, with all its numbers.
        let find = |symbol: &Symbol| {
            let mut namesakes = ours.namesakes(symbol).iter().copied();
            namesakes.find(|it| it.name == symbol.name || is_rust(symbol))
        };
        let bounds =
            Vec::from_iter(named(SymbolKind::Label).filter_map(|(_, it)| Some((it, find(it)?))));
        let by_offset =
            |&index: &usize| is_made_up(&stock.image.symbols[index]) && used.contains(&index);
        let may_be_used = before.symbols.iter().any(by_offset);
        let mut places = BTreeSet::new();
        for (index, old) in named(SymbolKind::Datum).filter(|(_, it)| it.size > 0) {
            let fault = match find(old).zip(now) {
                // The code that would log it is gone.
                None if may_be_used || used.contains(&index) => continue,
                None => "is gone",
                Some((new, now)) => {
                    let same_side = |(a, b): &(&Symbol, &Symbol)| {
                        (old.address < a.address) == (new.address < b.address)
                    };
                    let is_folded = (places.range((new.address, 0)..=(new.address, u64::MAX)))
                        .any(|&(_, was)| was != old.address);
                    places.insert((new.address, old.address));
                    let contents = bytes(stock.image, before, old).zip(bytes(ours.image, now, new));
                    if new.section.is_some() || !bounds.iter().all(same_side) {
                        "has moved"
                    } else if is_folded {
                        "now has the same address as another symbol"
                    } else if old.size != new.size || contents.is_some_and(|(a, b)| a != b) {
                        "has different contents"
                    } else {
                        continue;
                    }
                }
            };
            let message = format!("{} in {} {fault}", shown(&old.name), before.name);
            differences.push(Kind::KeptSection.of([old.name.clone()], message));
        }
        let is_nameless = named(SymbolKind::Datum).next().is_none() && !may_be_used;
        if let Some(old) = sorted(stock.image, Some(before)).filter(|_| is_nameless)
            && old != sorted(ours.image, now).unwrap_or_default()
        {
            let message = format!("{} has different contents", before.name);
            differences.push(Kind::KeptSection.of([], message));
        }
    }
    differences
}

/// One that has moved moves those behind it, so only the first is told.
pub(super) fn compare_fixed(
    stock: &Layout<'_>,
    ours: &Layout<'_>,
    fixed: &[String],
) -> Option<Difference> {
    let fixed: FxHashSet<&str> = fixed.iter().map(String::as_str).collect();
    let stays = |old: &Symbol| {
        let is_same = |it: &&Symbol| (&it.name, it.address) == (&old.name, old.address);
        ours.namesakes(old).iter().any(is_same)
    };
    let mut symbols = stock.image.symbols.iter();
    let moved = symbols.find(|it| fixed.contains(&*it.name) && !stays(it))?;
    let message = format!("{} has a different address", shown(&moved.name));
    Some(Kind::KeptSection.of([moved.name.clone()], message))
}

fn bytes<'a>(image: &'a Image, section: &Unloaded, symbol: &Symbol) -> Option<&'a [u8]> {
    let start = symbol.address.checked_sub(section.address)? as usize;
    (image.file[section.constant_contents.clone()?].get(start..)?).get(..symbol.size as usize)
}

/// Its bytes but for padding, in an order that does not depend on the order of the objects.
fn sorted(image: &Image, section: Option<&Unloaded>) -> Option<Vec<u8>> {
    let mut bytes = image.file[section?.constant_contents.clone()?].to_vec();
    bytes.retain(|&byte| byte != 0);
    bytes.sort_unstable();
    Some(bytes)
}
