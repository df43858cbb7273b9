//! What lies outside the main region may run, or be read, while another region is switched off. So
//! it must not come to need a region that it did not need.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::layout::{Layout, Piece};
use super::sections::Role;
use super::stack::Stacks;
use super::symbols::{is_runtime, shown};
use super::{Difference, Kind};
use crate::image::{Reference, SymbolKind};

/// What a reference into another region leads to. A path that ends in a panic does not excuse a new
/// call of `memcpy`, nor does a message's address excuse any call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Datum,
    Panic,
    Function,
    /// A runtime routine or shared code, which the source does not call.
    Helper,
}

/// By region and need, one piece that has the need, and its reference.
type Needs<'l> = BTreeMap<(usize, Need), (&'l Piece<'l>, &'l Reference)>;

pub(super) fn compare(stock: &Layout<'_>, ours: &Layout<'_>) -> Vec<Difference> {
    let (mut differences, stock_calls) = (Vec::new(), OnceCell::new());
    for (index, section) in ours.image.sections.iter().enumerate() {
        let role = ours.roles[index];
        if ours.regions[index] == ours.main_region || role == Role::Derived {
            continue;
        }
        let same = stock.section_named(&section.name);
        let all = same.map_or(&[][..], |it| stock.pieces_in(it, &(0..u64::MAX)));
        // A call within one input section leaves no relocation, so any function may have taken these in.
        let is_unseen = |it: &&Piece<'_>| it.is_function() && !it.is_used;
        let unseen = all.iter().filter(is_unseen);
        let inlined = Vec::from_iter(unseen.filter(|it| ours.counterparts(it).is_empty()));
        for piece in ours.pieces_in(index, &(0..u64::MAX)) {
            let mut before = stock.counterparts(piece);
            if piece.is_function() || (section.is_code && !piece.is_datum() && !piece.is_used) {
                match before.is_empty() || !piece.is_function() {
                    true => before.extend(all),
                    false => before.extend(&inlined),
                }
            } else if before.is_empty() || role == Role::Variables {
                // These count for the code that refers to them.
                continue;
            }
            let now = needs(ours, stock, vec![piece], &Stacks::default());
            if now.is_empty() {
                continue;
            }
            let calls = stock_calls.get_or_init(|| Stacks::of(stock.image, stock.target));
            let before = needs(stock, stock, before, calls);
            let mut new = now.iter().filter(|(need, _)| !is_excused(**need, &before));
            differences.extend(new.next().map(|(_, &by)| difference(ours, piece, by)));
        }
    }
    differences
}

fn is_excused((region, need): (usize, Need), before: &Needs<'_>) -> bool {
    let least = match need {
        Need::Datum | Need::Panic => Need::Datum,
        // The panic's own code may have been inlined.
        Need::Function => Need::Panic,
        Need::Helper => Need::Function,
    };
    (before
        .range((region, least)..=(region, Need::Helper))
        .next())
    .is_some()
}

/// What the pieces need of other regions, themselves or through their own region. A relocation names
/// its true target, even if the linker has put a veneer between. `calls` adds those that leave none.
fn needs<'l>(
    layout: &'l Layout<'_>,
    stock: &Layout<'_>,
    mut pending: Vec<&'l Piece<'l>>,
    calls: &Stacks,
) -> Needs<'l> {
    let (mut needs, mut seen) = (Needs::new(), FxHashSet::default());
    while let Some(piece) = pending.pop() {
        let decoded = piece.names().filter_map(|it| calls.get(&it.name));
        let callees = decoded.flat_map(|it| &it.calls);
        let callees =
            callees.flat_map(|it| layout.indices_named(&calls.functions[it.callee].symbols[0]));
        let near = callees.filter(|&it| layout.pieces[it].section == piece.section);
        pending.extend(
            near.filter(|&it| seen.insert(it))
                .map(|it| &layout.pieces[it]),
        );
        for reference in layout.references_in(piece) {
            let symbol = &layout.image.symbols[reference.symbol];
            let region = match stock.namesakes(symbol) {
                // The bound of an empty section is given to any neighbour.
                [bound] if bound.kind == SymbolKind::Label => {
                    bound.section.map(|it| stock.regions[it])
                }
                _ => symbol.section.map(|it| layout.regions[it]),
            };
            let reached = layout.destination(reference).map(|(index, _)| index);
            if let Some(region) = region.filter(|&it| it != layout.regions[piece.section]) {
                let is_bound = symbol.kind == SymbolKind::Label;
                let reached = reached.filter(|_| !is_bound);
                let need = reached.map_or(Need::Datum, |it| need(&layout.pieces[it]));
                needs.entry((region, need)).or_insert((piece, reference));
            } else if let Some(index) = reached.filter(|&it| seen.insert(it)) {
                pending.push(&layout.pieces[index]);
            }
        }
    }
    needs
}

fn need(piece: &Piece<'_>) -> Need {
    let has = |test: fn(&str) -> bool| piece.names().any(|it| test(&it.name));
    let starts_panic = |name: &str| {
        let words = ["panic", "_fail", "rust_begin_unwind"];
        shown(name).contains("core::") && words.iter().any(|word| name.contains(word))
    };
    match piece.is_function() {
        false => Need::Datum,
        true if has(starts_panic) => Need::Panic,
        true if has(|name| is_runtime(name) || name.contains(".shared.")) => Need::Helper,
        true => Need::Function,
    }
}

fn difference(
    ours: &Layout<'_>,
    piece: &Piece<'_>,
    (through, reference): (&Piece<'_>, &Reference),
) -> Difference {
    let mut symbols = piece.owned_names();
    symbols.extend(through.owned_names());
    let symbol = &ours.image.symbols[reference.symbol];
    let mut what = shown(&symbol.name);
    if let Some((index, _)) = ours.destination(reference) {
        symbols.extend(ours.pieces[index].owned_names());
        what = ours.describe(&ours.pieces[index]);
    }
    let (who, section) = (
        ours.describe(piece),
        &ours.image.sections[piece.section].name,
    );
    let message = format!("{who} in {section} now refers to {what}, in another memory region");
    Kind::Reference.of(symbols, message)
}
