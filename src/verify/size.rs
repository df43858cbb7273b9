//! It takes no more flash, and no more static RAM.

use super::layout::{Layout, Piece};
use super::{Difference, Kind};
use crate::image::{Image, wasm};

pub(super) fn compare_flash(stock: &Image, ours: &Image) -> Option<Difference> {
    [Image::flash_bytes, Image::loaded_bytes]
        .into_iter()
        .find_map(|bytes| {
            let [before, now] = [stock, ours].map(|it| bytes(it) - debug_bytes(it));
            let message =
                format!("the program takes {now} bytes, against {before} in the stock build");
            (now > before).then(|| Kind::Flash.of([], message))
        })
}

/// A WebAssembly module's size includes its debug info, which must change no decision.
fn debug_bytes(image: &Image) -> u64 {
    let sections = wasm::custom_sections(&image.file).unwrap_or_default();
    let debug = sections.iter().filter(|it| it.name.starts_with(".debug_"));
    debug.map(|it| it.range.len() as u64).sum()
}

pub(super) fn compare_ram(stock: &Layout<'_>, ours: &Layout<'_>) -> Option<Difference> {
    let (before, now) = (stock.image.ram_bytes(), ours.image.ram_bytes());
    if now <= before {
        return None;
    }
    let size = |piece: &Piece<'_>| piece.range.end - piece.range.start;
    let has_grown = |piece: &&Piece<'_>| {
        stock
            .counterparts(piece)
            .iter()
            .all(|it| size(it) < size(piece))
    };
    let sections = (0..ours.image.sections.len()).filter(|&it| ours.image.is_static_ram(it));
    let pieces = sections.flat_map(|it| ours.pieces_in(it, &(0..u64::MAX)));
    let all: Vec<_> = (pieces.filter(|it| it.is_datum() || it.is_function())).collect();
    let mut grown: Vec<_> = all.iter().copied().filter(has_grown).collect();
    // Then it is padding, which comes of splitting and merging variables.
    if grown.is_empty() {
        grown = all.into_iter().filter(|it| it.is_datum()).collect();
    }
    let message =
        format!("the program takes {now} bytes of static RAM, against {before} in the stock build");
    Some(Kind::Ram.of(grown.into_iter().flat_map(Piece::owned_names), message))
}
