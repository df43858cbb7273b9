//! Each symbol lies where it lay.

use super::layout::{Layout, Piece};
use super::sections::Role;
use super::symbols::{is_rust, shown};
use super::{Difference, Kind, Move};
use crate::image::{Symbol, SymbolKind};

pub(super) fn compare(stock: &Layout<'_>, ours: &Layout<'_>, moves: &[Move]) -> Vec<Difference> {
    let mut differences = absorbed(stock, ours);
    differences.extend(reordered(stock, ours));
    for symbol in &ours.image.symbols {
        let Some(to) = home(ours, symbol) else {
            continue;
        };
        let namesakes = stock.namesakes(symbol).iter();
        let homes = Vec::from_iter(namesakes.filter_map(|it| home(stock, it)));
        let name = &ours.image.sections[to].name;
        let is_allowed = |&from: &usize| {
            let stays_in_region = stock.regions[from] == ours.regions[to];
            let declared = match (stock.roles[from], ours.roles[to]) {
                (Role::Variables, Role::Variables) if stays_in_region => Move::SimplifiedVariable,
                (Role::Variables, Role::Constants | Role::Code)
                    if symbol.kind == SymbolKind::Datum =>
                {
                    Move::SimplifiedVariable
                }
                (Role::Code | Role::Constants, Role::Code | Role::Constants) if stays_in_region => {
                    Move::WithinRegion
                }
                _ => return false,
            };
            moves.contains(&declared)
        };
        let is_same = |&from: &usize| &stock.image.sections[from].name == name;
        if !homes.is_empty() && !homes.iter().any(|it| is_same(it) || is_allowed(it)) {
            let (what, from) = (shown(&symbol.name), &stock.image.sections[homes[0]].name);
            let message = format!("{what} has moved from {from} to {name}");
            differences.push(Kind::Placement.of([symbol.name.clone()], message));
        }
    }
    differences
}

/// Its section. A script's own symbols have none to speak of: they go to a neighbour when theirs is empty.
fn home(layout: &Layout<'_>, symbol: &Symbol) -> Option<usize> {
    let is_own = |it: &Symbol| std::ptr::eq(it, symbol);
    let is_content = match symbol.kind {
        SymbolKind::Function | SymbolKind::Datum if symbol.size > 0 => true,
        _ => layout.piece_of(symbol).is_some_and(|piece| {
            let section = &layout.image.sections[piece.section];
            section.is_code && piece.names().any(is_own)
        }),
    };
    symbol.section.filter(|_| is_content)
}

/// A function that is called from another region must not be inlined there.
fn absorbed(stock: &Layout<'_>, ours: &Layout<'_>) -> Vec<Difference> {
    let region = |index: usize| stock.regions[stock.pieces[index].section];
    let mut entered = Vec::from_iter(stock.image.references.iter().filter_map(|reference| {
        let (index, _) = stock.destination(reference)?;
        let is_from_outside = region(index) != stock.regions[reference.section]
            && stock.roles[reference.section] != Role::Derived;
        (is_from_outside && region(index) != stock.main_region).then_some(index)
    }));
    entered.sort_unstable();
    entered.dedup();
    let functions = entered.iter().map(|&index| &stock.pieces[index]);
    let gone = functions.filter(|it| it.is_function() && ours.counterparts(it).is_empty());
    gone.map(|piece| {
        let section = &stock.image.sections[piece.section].name;
        let message = format!("{} is no longer in {section}", stock.describe(piece));
        Kind::Placement.of(piece.owned_names(), message)
    })
    .collect()
}

/// A section that holds only variables with C's names may be a mailbox, which another program reads
/// by address.
fn reordered(stock: &Layout<'_>, ours: &Layout<'_>) -> Vec<Difference> {
    let sections = stock.pieces.chunk_by(|a, b| a.section == b.section);
    let special = sections.filter(|it| stock.roles[it[0].section] == Role::Special);
    let difference = |pieces: &[Piece<'_>]| {
        let section = &stock.image.sections[pieces[0].section];
        let variables = Vec::from_iter(pieces.iter().filter(|it| it.is_datum()));
        let is_mailbox = section.is_writable
            && !stock.image.is_hosted
            && !variables.iter().any(|it| it.names().any(is_rust));
        let kept = variables.iter().filter(|it| !it.range.is_empty());
        let starts = kept.filter_map(|it| Some(ours.counterparts(it).first()?.range.start));
        (is_mailbox && !starts.is_sorted()).then(|| {
            let symbols = variables.iter().flat_map(|it| it.owned_names());
            Kind::Placement.of(
                symbols,
                format!("the variables in {} are in a different order", section.name),
            )
        })
    };
    special.filter_map(difference).collect()
}
