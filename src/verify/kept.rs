//! Vector tables, registries, headers and all else that is found by its place hold the same entries.

use std::ops::Range;

use super::layout::{Layout, Piece};
use super::sameness::Pair;
use super::sections::Role;
use super::symbols::is_rust;
use super::{Difference, Kind};
use crate::image::{Reference, Symbol, SymbolKind};

pub(super) fn compare(stock: &Layout<'_>, ours: &Layout<'_>) -> Vec<Difference> {
    let mut differences = Vec::new();
    let mut tables = special_sections(stock, ours);
    tables.extend(between_labels(stock, ours));
    tables.extend(
        between_labels(ours, stock)
            .into_iter()
            .map(|[now, before]| [before, now]),
    );
    for [before, now] in &tables {
        differences.extend(compare_tables(before, now));
    }
    let entries = tables.iter().flat_map(|[before, _]| before.entries());
    for entry in entries.chain(stock.pieces.iter().filter(|it| is_kept(stock, it))) {
        differences.extend(compare_entry(stock, ours, entry));
    }
    differences
}

/// Whether it must stay, in a table or not.
fn is_kept(stock: &Layout<'_>, piece: &Piece<'_>) -> bool {
    match stock.roles[piece.section] {
        Role::Special if piece.is_function() => {
            let is_public = |it: &Symbol| it.is_global && !it.is_weak && !is_rust(it);
            !piece.is_used && piece.names().any(is_public)
        }
        Role::Special => piece.is_datum(),
        // A C library's objects come and go whole, with constants that nothing uses.
        Role::Code | Role::Constants => {
            piece.is_datum()
                && !piece.is_used
                && (!stock.image.is_hosted || piece.names().any(is_rust))
        }
        Role::Variables | Role::Derived => false,
    }
}

fn compare_entry(stock: &Layout<'_>, ours: &Layout<'_>, entry: &Piece<'_>) -> Option<Difference> {
    let (pair, counterparts) = (Pair::new(stock, ours), ours.counterparts(entry));
    let mut symbols = entry.owned_names();
    let fault = match counterparts.first() {
        None => "is gone",
        _ if entry.is_function() || counterparts.iter().any(|it| pair.same_contents(entry, it)) => {
            return None;
        }
        Some(now) => {
            let pointers = stock.references_in(entry).zip(ours.references_in(now));
            let wrong = pointers.filter(|(before, now)| !pair.same_pointer(before, now));
            symbols.extend(wrong.flat_map(|(before, _)| names_behind(stock, before)));
            "has different contents"
        }
    };
    let section = &stock.image.sections[entry.section].name;
    let message = format!("{} in {section} {fault}", stock.describe(entry));
    Some(Kind::KeptSection.of(symbols, message))
}

/// A section, or a part of one.
struct Table<'l> {
    layout: &'l Layout<'l>,
    name: &'l str,
    pieces: &'l [Piece<'l>],
}

impl<'l> Table<'l> {
    fn new(layout: &'l Layout<'l>, name: &'l str, range: &Range<u64>) -> Self {
        let section = layout.section_named(name);
        let pieces = section.map_or(&[][..], |it| layout.pieces_in(it, range));
        Self {
            layout,
            name,
            pieces,
        }
    }

    fn entries(&self) -> impl Iterator<Item = &'l Piece<'l>> + use<'l> {
        self.pieces.iter().filter(|it| it.is_datum())
    }

    /// What assembly or the script has put between the entries.
    fn rest(&self) -> impl Iterator<Item = &'l Piece<'l>> + use<'l> {
        self.pieces
            .iter()
            .filter(|it| !it.is_datum() && !it.is_used)
    }

    fn range(&self) -> Range<u64> {
        let ends = self.pieces.first().zip(self.pieces.last());
        ends.map_or(0..0, |(first, last)| first.range.start..last.range.end)
    }

    /// Whether its entries are reached by their addresses, as by hardware or a boot loader. A program
    /// that walks a table between its bounds finds them in any order, as does a hosted program's loader.
    fn is_read_in_place(&self) -> bool {
        let (image, section) = (self.layout.image, self.pieces.first().map(|it| it.section));
        let is_bound = |reference: &Reference| {
            let symbol = &image.symbols[reference.symbol];
            symbol.kind == SymbolKind::Label
                && symbol.section == section
                && symbol.address == self.range().end
        };
        let holds_unused = |it: &Piece<'_>| {
            !it.is_used && (it.is_datum() || self.layout.references_in(it).next().is_some())
        };
        let is_all_nameless = self.entries().next().is_none();
        !image.is_hosted
            && section.is_some_and(|it| image.sections[it].contents.is_some())
            && (is_all_nameless || self.pieces.iter().any(holds_unused))
            && !image.references.iter().any(is_bound)
    }
}

fn special_sections<'l>(stock: &'l Layout<'l>, ours: &'l Layout<'l>) -> Vec<[Table<'l>; 2]> {
    let mut names = Vec::new();
    for layout in [stock, ours] {
        for (index, section) in layout.image.sections.iter().enumerate() {
            let pieces = layout.pieces_in(index, &(0..u64::MAX));
            let holds_code = section.is_code && !pieces.iter().all(Piece::is_datum);
            let is_data =
                section.contents.is_some() && !holds_code && !pieces.iter().any(Piece::is_function);
            if layout.roles[index] == Role::Special && is_data && !names.contains(&&section.name) {
                names.push(&section.name);
            }
        }
    }
    let tables = names.into_iter();
    Vec::from_iter(tables.map(|name| [stock, ours].map(|it| Table::new(it, name, &(0..u64::MAX)))))
}

/// The stretches between two labels that hold only data that nothing names, and the same in `other`.
fn between_labels<'l>(layout: &'l Layout<'l>, other: &'l Layout<'l>) -> Vec<[Table<'l>; 2]> {
    let is_shared_label = |it: &&Symbol| {
        it.kind == SymbolKind::Label && it.section.is_some() && other.namesakes(it).len() == 1
    };
    let mut labels = Vec::from_iter(layout.image.symbols.iter().filter(is_shared_label));
    labels.sort_by_key(|it| (it.section, it.address));
    let places = labels.chunk_by(|a, b| (a.section, a.address) == (b.section, b.address));
    let table = |(starts, ends): (&[&Symbol], &[&Symbol])| {
        let index = starts[0]
            .section
            .filter(|_| starts[0].section == ends[0].section)?;
        let section = &layout.image.sections[index];
        let own = Table::new(layout, &section.name, &(starts[0].address..ends[0].address));
        let has_pointers = || {
            own.rest()
                .any(|it| layout.references_in(it).next().is_some())
        };
        let is_table = layout.roles[index] != Role::Derived
            && own.pieces.iter().all(|it| !it.is_used && !it.is_function())
            && (own.entries().next().is_some() || (!section.is_code && has_pointers()));
        let there = |label: &&Symbol| other.namesakes(label)[0].address;
        let range = starts.iter().map(there).max()?..ends.iter().map(there).min()?;
        is_table.then(|| [own, Table::new(other, &section.name, &range)])
    };
    places
        .clone()
        .zip(places.skip(1))
        .filter_map(table)
        .collect()
}

/// All but the contents of the named entries.
fn compare_tables(before: &Table<'_>, now: &Table<'_>) -> Option<Difference> {
    let (stock, ours) = (before.layout, now.layout);
    let pair = Pair::new(stock, ours);
    let differ = |symbols: Vec<String>, fault: String| {
        Some(Kind::KeptSection.of(symbols, format!("{} {fault}", before.name)))
    };

    let (missing, extra) = unmatched(before.entries(), now.entries(), |a, b| {
        a.shares_name_with(b)
    });
    // One that is gone altogether is told of as an entry.
    if let Some(entry) = missing.iter().find(|it| !ours.counterparts(it).is_empty()) {
        return differ(
            entry.owned_names(),
            format!("lacks {}", stock.describe(entry)),
        );
    } else if let Some(entry) = extra.iter().find(|it| !it.is_used) {
        return differ(
            entry.owned_names(),
            format!("has gained {}", ours.describe(entry)),
        );
    }

    let old = Vec::from_iter(before.rest().flat_map(|it| stock.references_in(it)));
    let new = Vec::from_iter(now.rest().flat_map(|it| ours.references_in(it)));
    let (lost, gained) = unmatched(&old, &new, |a, b| pair.same_pointer(a, b));
    if !lost.is_empty() || !gained.is_empty() {
        let lost = lost.iter().flat_map(|it| names_behind(stock, it));
        let gained = gained.iter().flat_map(|it| names_behind(ours, it));
        return differ(
            lost.chain(gained).collect(),
            "holds different pointers".to_owned(),
        );
    }

    let (range, new_range) = (before.range(), now.range());
    if range.is_empty() && now.pieces.iter().all(|it| it.is_used) || !missing.is_empty() {
        return None;
    } else if range.is_empty() != new_range.is_empty() && !before.pieces.iter().any(|it| it.is_used)
    {
        return differ(
            Vec::new(),
            "exists in only one of the stock and the outlined build".to_owned(),
        );
    } else if range.start != new_range.start || !before.is_read_in_place() {
        return None;
    }
    let stays = |it: &&Piece<'_>| {
        ours.counterparts(it)
            .iter()
            .any(|now| now.range == it.range)
    };
    let same_pointers =
        (old.iter().zip(&new)).all(|(a, b)| a.at == b.at && pair.same_pointer(a, b));
    if !same_pointers || !before.entries().all(|it| stays(&it)) {
        let moved = before.entries().filter(|it| !stays(it));
        return differ(
            moved.flat_map(Piece::owned_names).collect(),
            "has its entries in a different order".to_owned(),
        );
    } else if range != new_range && before.pieces.iter().all(|it| it.is_datum() || !it.is_used) {
        return differ(Vec::new(), "has a different size".to_owned());
    }
    let function = wrong_script_word(before, now)?;
    differ(
        function.owned_names(),
        format!("no longer points to {}", stock.describe(function)),
    )
}

/// A script's `LONG(handler)` leaves no relocation. Its other words may be any function of the layout.
fn wrong_script_word<'l>(before: &Table<'l>, now: &Table<'l>) -> Option<&'l Piece<'l>> {
    let (stock, ours) = (before.layout, now.layout);
    let function_at = |table: &Table<'l>, address: u64| {
        let layout = table.layout;
        let section = &layout.image.sections[table.pieces.first()?.section];
        let bytes = layout
            .image
            .contents(section)
            .get((address - section.address) as usize..)?;
        let word = u32::from_le_bytes(*bytes.first_chunk()?);
        let start = u64::from(word.checked_sub(layout.target.is_thumb().into())?);
        (layout.pieces.iter()).find(|it| it.range.start == start && start != 0 && it.is_function())
    };
    let words = before
        .rest()
        .flat_map(|it| (it.range.start..it.range.end).filter(|at| at % 4 == 0));
    words.take(1024).find_map(|address| {
        let function = function_at(before, address)?;
        // The word may as well mean the start of the function's section.
        let is_first = function.range.start == stock.image.sections[function.section].address;
        let is_same = function_at(now, address)
            .is_some_and(|it| Pair::new(stock, ours).same_function(function, it));
        (!is_same && (!is_first || stock.target.is_thumb())).then_some(function)
    })
}

/// What is left of each list once equal things are paired.
fn unmatched<T: Copy>(
    before: impl IntoIterator<Item = T>,
    now: impl IntoIterator<Item = T>,
    is_same: impl Fn(T, T) -> bool,
) -> (Vec<T>, Vec<T>) {
    let mut extra = Vec::from_iter(now);
    let mut take =
        |old: T| (extra.iter().position(|&it| is_same(old, it))).map(|it| extra.remove(it));
    let missing = Vec::from_iter(before.into_iter().filter(|&it| take(it).is_none()));
    (missing, extra)
}

fn names_behind(layout: &Layout<'_>, reference: &Reference) -> Vec<String> {
    let piece = layout
        .destination(reference)
        .map(|(index, _)| &layout.pieces[index]);
    piece.map(Piece::owned_names).unwrap_or_default()
}
