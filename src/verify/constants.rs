//! Nameless constants that lie outside the main region stay out of it, as a DMA engine may need.
//! They have no symbols, so each is sought by its first bytes.

use rustc_hash::FxHashSet;

use super::layout::Layout;
use super::{Difference, Kind};

/// Anything shorter may as well have become the operands of instructions.
const TELLING_BYTES: usize = 9;

pub(super) fn compare(stock: &Layout<'_>, ours: &Layout<'_>) -> Vec<Difference> {
    let is_apart = |section: usize| stock.regions[section] != stock.main_region;
    let nameless = (stock.pieces.iter().enumerate()).filter(|(_, piece)| {
        piece.is_used
            && piece.symbols.is_empty()
            && is_apart(piece.section)
            && stock.references_in(piece).next().is_none()
    });
    let starts =
        nameless.filter_map(|(index, it)| Some((index, stock.bytes(it).get(..TELLING_BYTES)?)));
    let mut moved = Vec::from_iter(starts);
    for (layout, in_main, is_wanted) in [
        (ours, false, false),
        (ours, true, true),
        (stock, true, false),
    ] {
        let sought: FxHashSet<_> = moved.iter().map(|&(_, start)| start).collect();
        let sections =
            (layout.image.sections.iter().zip(&layout.regions)).filter(|&(_, &region)| {
                !sought.is_empty() && (region == layout.main_region) == in_main
            });
        let all = sections.flat_map(|(it, _)| layout.image.contents(it).windows(TELLING_BYTES));
        let found: FxHashSet<_> = all.filter(|it| sought.contains(it)).collect();
        moved.retain(|(_, start)| found.contains(start) == is_wanted);
    }

    let difference = |&(index, _): &(usize, _)| {
        let leads_there = |it| stock.destination(it).is_some_and(|(to, _)| to == index);
        let users = (stock.pieces.iter()).filter(|it| stock.references_in(it).any(leads_there));
        let section = &stock.image.sections[stock.pieces[index].section].name;
        let message = format!(
            "an anonymous constant has moved from {section} to the memory region of the code"
        );
        Kind::Placement.of(users.flat_map(|it| it.owned_names()), message)
    };
    moved.iter().map(difference).collect()
}
