//! An image cut into pieces: each function, each variable, and each nameless thing between them.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::sections::{self, Role};
use super::symbols::{is_made_up, shown, stem};
use crate::image::{Image, Reference, Section, Symbol, SymbolKind};
use crate::target::{Arch, Target};

pub(super) struct Layout<'a> {
    pub(super) image: &'a Image,
    pub(super) target: Target,
    /// For each section, as the stock image has it.
    pub(super) roles: Vec<Role>,
    /// For each section, by the stock image's numbers.
    pub(super) regions: Vec<usize>,
    /// The region of the ordinary code.
    pub(super) main_region: usize,
    /// By section, then by address.
    pub(super) pieces: Vec<Piece<'a>>,
    by_stem: FxHashMap<&'a str, Vec<&'a Symbol>>,
}

pub(super) struct Piece<'a> {
    pub(super) section: usize,
    pub(super) range: Range<u64>,
    /// All that stand at its start, but for those whose names are made up.
    pub(super) symbols: Vec<&'a Symbol>,
    /// Whether something else names it. If not, only the linker's script keeps it, or its neighbours.
    pub(super) is_used: bool,
}

impl<'a> Layout<'a> {
    pub(super) fn of_stock(image: &'a Image, target: Target) -> Self {
        let mut layout = Self::cut(image, target);
        layout.roles = sections::roles(image, |section| layout.has_nameless_constants(section));
        layout.regions = image.sections.iter().map(|it| it.region).collect();
        let code = (0..image.sections.len()).filter(|&it| layout.roles[it] == Role::Code);
        let largest = code.max_by_key(|&it| image.sections[it].size);
        layout.main_region = largest.map_or(0, |it| layout.regions[it]);
        layout
    }

    pub(super) fn beside(stock: &Layout<'_>, image: &'a Image) -> Self {
        let mut layout = Self::cut(image, stock.target);
        let judge = |section: &Section| match stock.section_named(&section.name) {
            Some(same) => (stock.roles[same], stock.regions[same]),
            None => (
                sections::role_by_name(&section.name),
                sections::region_near(stock.image, section.address),
            ),
        };
        (layout.roles, layout.regions) = image.sections.iter().map(judge).unzip();
        layout.main_region = stock.main_region;
        layout
    }

    pub(super) fn section_named(&self, name: &str) -> Option<usize> {
        self.image.sections.iter().position(|it| it.name == name)
    }

    /// The symbols that have the name of this one, which may be another image's.
    pub(super) fn namesakes(&self, symbol: &Symbol) -> &[&'a Symbol] {
        self.by_stem.get(stem(symbol)).map_or(&[], Vec::as_slice)
    }

    /// The pieces that have a name of this one, which may be another image's.
    pub(super) fn counterparts(&self, piece: &Piece<'_>) -> Vec<&Piece<'a>> {
        let namesakes = piece.names().flat_map(|it| self.namesakes(it));
        namesakes.filter_map(|it| self.piece_of(it)).collect()
    }

    /// The indices of the pieces that have this name, whatever LLVM has added to it.
    pub(super) fn indices_named(&self, name: &str) -> impl Iterator<Item = usize> + use<'_, 'a> {
        let symbols = self.by_stem.get(name).into_iter().flatten();
        symbols.filter_map(|it| self.index_at(it.section?, it.address))
    }

    pub(super) fn piece_of(&self, symbol: &Symbol) -> Option<&Piece<'a>> {
        Some(&self.pieces[self.index_at(symbol.section?, symbol.address)?])
    }

    /// The index of the piece that it leads to, and the offset in that.
    pub(super) fn destination(&self, reference: &Reference) -> Option<(usize, u64)> {
        let (section, address) = self.place(reference)?;
        let index = self.index_at(section, address)?;
        Some((index, address - self.pieces[index].range.start))
    }

    /// The pieces that start in the range.
    pub(super) fn pieces_in(&self, section: usize, range: &Range<u64>) -> &[Piece<'a>] {
        let from =
            |at| (self.pieces).partition_point(|it| (it.section, it.range.start) < (section, at));
        &self.pieces[from(range.start)..from(range.end.max(range.start))]
    }

    pub(super) fn references_in(
        &self,
        piece: &Piece<'_>,
    ) -> impl Iterator<Item = &'a Reference> + use<'a> {
        let (all, section) = (&self.image.references, piece.section);
        let from = |address| all.partition_point(|it| it.at < address);
        let within = all[from(piece.range.start)..from(piece.range.end)].iter();
        within.filter(move |it| it.section == section)
    }

    /// None if it only reserves memory.
    pub(super) fn bytes(&self, piece: &Piece<'_>) -> &'a [u8] {
        let section = &self.image.sections[piece.section];
        let offset = |address: u64| (address - section.address) as usize;
        let range = offset(piece.range.start)..offset(piece.range.end);
        self.image.contents(section).get(range).unwrap_or_default()
    }

    /// Whether the compiler's own constants, such as strings, lie in the section.
    pub(super) fn has_nameless_constants(&self, section: usize) -> bool {
        let mut pieces = self.pieces_in(section, &(0..u64::MAX)).iter();
        pieces.any(|it| it.is_used && it.symbols.is_empty())
    }

    pub(super) fn describe(&self, piece: &Piece<'_>) -> String {
        let nameless = || {
            format!(
                "an unnamed item in {}",
                self.image.sections[piece.section].name
            )
        };
        (piece.names().next()).map_or_else(nameless, |it| shown(&it.name))
    }

    fn index_at(&self, section: usize, address: u64) -> Option<usize> {
        let after =
            (self.pieces).partition_point(|it| (it.section, it.range.start) <= (section, address));
        let piece = &self.pieces[after.checked_sub(1)?];
        (piece.section == section && address < piece.range.end).then(|| after - 1)
    }

    fn place(&self, reference: &Reference) -> Option<(usize, u64)> {
        let symbol = &self.image.symbols[reference.symbol];
        // x86's instructions count from their end.
        let is_from_end = self.target.arch == Arch::X86_64
            && self.image.sections[reference.section].is_code
            && ![1, 10, 11].contains(&reference.kind);
        let address = (reference.target).wrapping_add(4 * u64::from(is_from_end));
        // Code may form an address outside the thing that it names.
        let is_outside = symbol.size > 0 && address.wrapping_sub(symbol.address) >= symbol.size;
        Some((
            symbol.section?,
            if is_outside { symbol.address } else { address },
        ))
    }

    fn cut(image: &'a Image, target: Target) -> Self {
        let mut layout = Self {
            image,
            target,
            roles: Vec::new(),
            regions: Vec::new(),
            main_region: 0,
            pieces: Vec::new(),
            by_stem: FxHashMap::default(),
        };
        let mut named = vec![Vec::new(); image.sections.len()];
        for symbol in image.symbols.iter().filter(|it| !is_made_up(it)) {
            layout.by_stem.entry(stem(symbol)).or_default().push(symbol);
            if let Some(section) = symbol.section {
                named[section].push(symbol);
            }
        }
        // A label bounds a table or marks a place in a function, and is no use of what follows it.
        let is_use = |it: &&Reference| image.symbols[it.symbol].kind != SymbolKind::Label;
        let uses = || image.references.iter().filter(is_use);
        let mut used = vec![BTreeSet::new(); image.sections.len()];
        for (section, address) in uses().filter_map(|it| layout.place(it)) {
            used[section].insert(address);
        }
        for (index, (named, used)) in named.into_iter().zip(used).enumerate() {
            (layout.pieces).extend(pieces(index, &image.sections[index], named, &used));
        }
        layout
    }
}

fn pieces<'a>(
    index: usize,
    section: &Section,
    mut named: Vec<&'a Symbol>,
    used: &BTreeSet<u64>,
) -> Vec<Piece<'a>> {
    named.sort_by_key(|it| (it.address, Reverse(it.size)));
    let (mut start, last) = (
        section.address,
        section.address.saturating_add(section.size),
    );
    let mut pieces = Vec::new();
    while start < last {
        let rest = &named[named.partition_point(|it| it.address < start)..];
        let (here, later) = rest.split_at(rest.partition_point(|it| it.address == start));
        let end = match here.first().filter(|it| it.size > 0) {
            Some(symbol) => start.saturating_add(symbol.size),
            None => (later.first().map_or(last, |it| it.address))
                .min(used.range(start + 1..).next().copied().unwrap_or(last)),
        };
        let range = start..end.min(last);
        start = range.end;
        pieces.push(Piece {
            section: index,
            is_used: used.range(range.clone()).next().is_some(),
            symbols: here.to_vec(),
            range,
        });
    }
    pieces
}

impl<'a> Piece<'a> {
    /// Its own symbols. One without a size, beside one that has a size, is a script's alias or a bound.
    pub(super) fn names(&self) -> impl Iterator<Item = &'a Symbol> {
        let has_size = self.symbols.first().is_some_and(|it| it.size > 0);
        (self.symbols.iter().copied()).filter(move |it| it.size > 0 || !has_size)
    }

    pub(super) fn owned_names(&self) -> Vec<String> {
        self.names().map(|it| it.name.clone()).collect()
    }

    pub(super) fn shares_name_with(&self, other: &Piece<'_>) -> bool {
        (self.names()).any(|own| other.names().any(|it| stem(it) == stem(own)))
    }

    pub(super) fn is_function(&self) -> bool {
        self.names().any(|it| it.kind == SymbolKind::Function)
    }

    /// Whether it is a variable or constant with a name and a size.
    pub(super) fn is_datum(&self) -> bool {
        (self.names()).any(|it| it.kind == SymbolKind::Datum && it.size > 0)
    }
}
