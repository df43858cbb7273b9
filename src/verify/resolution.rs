//! The linker has bound each name to the same definition: a weak one, a script's fallback or none.

use std::collections::BTreeSet;

use super::layout::{Layout, Piece};
use super::sameness::Pair;
use super::symbols::{is_mark, is_runtime, is_rust, shown, stem};
use super::{Difference, Kind};
use crate::image::{Symbol, SymbolKind};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Binding {
    Undefined,
    /// A script has set it to another symbol or to a number.
    Fallback,
    Weak,
    Strong,
    /// Hidden, or made local since the whole program is known. It no longer tells if it was weak.
    Local,
}

pub(super) fn compare(
    stock: &Layout<'_>,
    ours: &Layout<'_>,
    weakened: &[String],
) -> Vec<Difference> {
    let mut differences = entry(stock, ours);
    let mut differ = |symbol: &Symbol, fault: String| {
        let message = format!("{} {fault}", shown(&symbol.name));
        differences.push(Kind::Interface.of([symbol.name.clone()], message));
    };
    let used: BTreeSet<_> = ours.image.references.iter().map(|it| it.symbol).collect();
    for (index, new) in ours.image.symbols.iter().enumerate() {
        let now = binding(ours, new);
        // A loader's symbols are compared by themselves, and the unused say nothing.
        let is_import = |symbol: &Symbol| {
            ours.image
                .dynamic
                .symbols
                .iter()
                .any(|it| it.is_import && it.name == stem(symbol))
        };
        if now == Binding::Undefined && (!used.contains(&index) || new.name.is_empty()) {
            continue;
        }
        let Some(old) = stock
            .namesakes(new)
            .iter()
            .find(|it| it.name == new.name && it.is_global)
        else {
            let is_new = stock.namesakes(new).iter().all(|it| it.is_defined);
            if now == Binding::Undefined && is_new && !is_import(new) && !is_runtime(stem(new)) {
                differ(new, "is undefined".to_owned());
            }
            continue;
        };
        let is_same = match (binding(stock, old), now) {
            // A C file may have a static of the same name.
            _ if !new.is_global && ours.namesakes(new).len() > 1 => true,
            // A static of no size stands beside whatever follows it, and no script names Rust's symbols.
            (
                Binding::Fallback | Binding::Strong,
                Binding::Fallback | Binding::Strong | Binding::Local,
            ) if is_rust(new) || (is_mark(old) && is_mark(new) && old.kind == new.kind) => true,
            (Binding::Fallback, Binding::Fallback) => {
                match (fallback_for(stock, old), fallback_for(ours, new)) {
                    (Some(before), Some(now)) => Pair::new(stock, ours).same_function(before, now),
                    _ => true,
                }
            }
            (Binding::Weak | Binding::Strong, Binding::Local) => true,
            (Binding::Strong, Binding::Weak) => weakened.contains(&new.name),
            (before, now) => before == now,
        };
        if !is_same {
            differ(
                new,
                format!("is {}, not {}", words(now), words(binding(stock, old))),
            );
        }
    }
    differences
}

fn binding(layout: &Layout<'_>, symbol: &Symbol) -> Binding {
    // A definition has a size, unless assembly leaves it out. A script's assignment has none.
    let is_alias = || {
        let mut beside = layout
            .piece_of(symbol)
            .into_iter()
            .flat_map(|it| it.names());
        symbol.section.is_none() || beside.any(|it| it.size > 0 && it.address == symbol.address)
    };
    match symbol {
        Symbol {
            is_defined: false, ..
        } => Binding::Undefined,
        Symbol { is_weak: true, .. } => Binding::Weak,
        Symbol { size: 0, kind, .. } if *kind == SymbolKind::Label || is_alias() => {
            Binding::Fallback
        }
        Symbol {
            is_global: true, ..
        } => Binding::Strong,
        _ => Binding::Local,
    }
}

/// The function that a script has set the symbol to. A bound has no type, whatever lies behind it.
fn fallback_for<'l>(layout: &'l Layout<'l>, symbol: &Symbol) -> Option<&'l Piece<'l>> {
    (layout.piece_of(symbol)).filter(|it| symbol.kind == SymbolKind::Function && it.is_function())
}

fn words(binding: Binding) -> &'static str {
    match binding {
        Binding::Undefined => "undefined",
        Binding::Fallback => "set by the linker script",
        Binding::Weak => "a weak definition",
        Binding::Strong | Binding::Local => "a strong definition",
    }
}

fn entry(stock: &Layout<'_>, ours: &Layout<'_>) -> Vec<Difference> {
    let at_entry = |layout: &Layout<'_>, it: &Symbol| {
        it.section.is_some() && it.address & !1 == layout.image.entry
    };
    let named = stock
        .image
        .symbols
        .iter()
        .filter(|it| it.is_global && at_entry(stock, it));
    let named = Vec::from_iter(named.filter(|it| !ours.namesakes(it).is_empty() || it.size > 0));
    let stays = |old: &&Symbol| ours.namesakes(old).iter().any(|it| at_entry(ours, it));
    match named
        .first()
        .filter(|_| stock.image.entry != 0 && !named.iter().any(stays))
    {
        Some(old) => {
            let message = format!("the program no longer starts at {}", shown(&old.name));
            vec![Kind::Interface.of([old.name.clone()], message)]
        }
        None => Vec::new(),
    }
}
