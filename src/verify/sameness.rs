//! Whether two images' data hold the same, though their pointers have other values.

use super::layout::{Layout, Piece};
use super::symbols::{is_made_up, is_mark, stem};
use crate::image::{Reference, SymbolKind};
use crate::target::Arch;

/// Two layouts, which may be one and the same.
#[derive(Clone, Copy)]
pub(super) struct Pair<'l> {
    stock: &'l Layout<'l>,
    ours: &'l Layout<'l>,
    /// Through how many more nameless things to follow pointers.
    depth: u8,
}

impl<'l> Pair<'l> {
    pub(super) fn new(stock: &'l Layout<'l>, ours: &'l Layout<'l>) -> Self {
        let depth = 3;
        Self { stock, ours, depth }
    }

    pub(super) fn same_contents(self, before: &Piece<'_>, now: &Piece<'_>) -> bool {
        let length = before.range.end - before.range.start;
        length == now.range.end - now.range.start && self.same_start(before, now, length)
    }

    pub(super) fn same_pointer(self, before: &Reference, now: &Reference) -> bool {
        let symbols = [
            &self.stock.image.symbols[before.symbol],
            &self.ours.image.symbols[now.symbol],
        ];
        let same_name = stem(symbols[0]) == stem(symbols[1]);
        match (self.stock.destination(before), self.ours.destination(now)) {
            _ if same_name && symbols.into_iter().all(is_mark) => true,
            (Some((before, offset)), Some((now, new_offset))) => {
                let (before, now) = (&self.stock.pieces[before], &self.ours.pieces[now]);
                match (before.is_function(), now.is_function()) {
                    (true, true) => self.same_function(before, now),
                    (false, false) => offset == new_offset && self.same_datum(before, now),
                    // A constant of no size has the address of whatever follows it.
                    _ => symbols.into_iter().all(is_made_up),
                }
            }
            _ => same_name || symbols.into_iter().all(is_made_up),
        }
    }

    pub(super) fn same_function(self, before: &Piece<'_>, now: &Piece<'_>) -> bool {
        if before.shares_name_with(now) {
            return true;
        }
        // One of two equal functions may stand for both.
        let twins = self.stock.counterparts(now);
        let within_stock = Self {
            ours: self.stock,
            ..self
        };
        let is_equal = |twin: &&Piece<'_>| {
            within_stock
                .deeper()
                .is_none_or(|it| it.same_contents(before, twin))
        };
        match twins.is_empty() {
            true => !is_default(now),
            false => twins.iter().any(is_equal),
        }
    }

    fn same_datum(self, before: &Piece<'_>, now: &Piece<'_>) -> bool {
        if before.is_datum() && now.is_datum() {
            let is_constant = !self.stock.image.sections[before.section].is_writable;
            let is_equal = |deeper: Self| deeper.same_contents(before, now);
            return before.shares_name_with(now)
                || (is_constant && self.deeper().is_none_or(is_equal));
        }
        // Where a nameless thing ends is not known: padding or something else may follow it.
        let length = |layout: &Layout<'_>, piece| {
            let last = (layout.bytes(piece).iter()).rposition(|it| ![0, 0xcc, 0xd4].contains(it));
            last.map_or(0, |last| last as u64 + 1)
        };
        let length = length(self.stock, before).min(length(self.ours, now));
        (self.deeper()).is_none_or(|it| it.same_start(before, now, length))
    }

    fn same_start(self, before: &Piece<'_>, now: &Piece<'_>, length: u64) -> bool {
        let (old_bytes, old) = split(self.stock, before, length);
        let (new_bytes, new) = split(self.ours, now, length);
        let same = |((at, before), (new_at, now)): (&(u64, &Reference), &(u64, &Reference))| {
            at == new_at && self.same_pointer(before, now)
        };
        old_bytes == new_bytes && old.len() == new.len() && old.iter().zip(&new).all(same)
    }

    fn deeper(self) -> Option<Self> {
        let depth = self.depth.checked_sub(1)?;
        Some(Self { depth, ..self })
    }
}

/// Whether it stands in for names that nothing defines, through `PROVIDE` or weak aliases.
fn is_default(function: &Piece<'_>) -> bool {
    let mut aliases = function.symbols.iter().skip(1);
    aliases.any(|it| it.kind == SymbolKind::Function && (it.size == 0 || it.is_weak))
}

/// The first bytes of a piece, with zeroes for what the linker filled in, and the references there by offset.
fn split<'a>(
    layout: &Layout<'a>,
    piece: &Piece<'_>,
    length: u64,
) -> (Vec<u8>, Vec<(u64, &'a Reference)>) {
    let mut bytes = layout.bytes(piece).to_vec();
    bytes.resize(length as usize, 0);
    let references = layout
        .references_in(piece)
        .map(|it| (it.at - piece.range.start, it));
    let references = Vec::from_iter(references.filter(|&(at, _)| at < length));
    for &(at, reference) in &references {
        let width = match (layout.target.arch, reference.kind) {
            // The absolute and the relative 64-bit words.
            (Arch::X86_64, 1 | 24) | (Arch::AArch64, 257 | 260) | (Arch::RiscV64, 2) => 8,
            (Arch::Other, _) => layout.target.pointer_bits() / 8,
            _ => 4,
        };
        let end = length.min(at + u64::from(width));
        bytes[at as usize..end as usize].fill(0);
    }
    (bytes, references)
}
