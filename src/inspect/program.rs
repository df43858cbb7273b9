//! What a program's own debug info says of an address.

use std::borrow::Cow;
use std::error::Error;
use std::path::PathBuf;

use gimli::{EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::locate::SourceFrame;
use crate::names::demangled;
use crate::records::source_map::{Mark, NO_COMMON_FILE};

type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub(super) type Fallible<T> = Result<T, Box<dyn Error>>;

#[derive(Clone, Default)]
pub(super) struct Found {
    /// Innermost first.
    pub frames: Vec<SourceFrame>,
    pub mark: Option<Mark>,
    /// The files of its line table, by number.
    pub files: Vec<Option<String>>,
    /// The line table's row.
    row: Option<SourceFrame>,
    /// The debug info of some code that the linker dropped covers the address too.
    is_overlaid: bool,
}

pub(super) fn look_up(file: &object::File<'_>, addresses: &[u64]) -> Fallible<Vec<Found>> {
    let sections = gimli::DwarfSections::load(|id| match file.section_by_name(id.name()) {
        Some(section) => section.uncompressed_data(),
        None => Ok(Cow::Borrowed(&[][..])),
    })?;
    let dwarf = || sections.borrow(|bytes| Reader::new(bytes, LittleEndian));
    let mut all = rows(&dwarf(), addresses)?;
    let context = addr2line::Context::from_dwarf(dwarf())?;
    for (found, &address) in all.iter_mut().zip(addresses) {
        // The debug info of code that the linker dropped stays, at address zero.
        let Some(symbol) = symbol_at(file, address) else {
            *found = Found::default();
            continue;
        };
        let mut frames = context.find_frames(address).skip_all_loads()?;
        while let Some(frame) = frames.next()? {
            let name = frame.function.as_ref().map(|name| name.raw_name());
            let place = frame.location.as_ref();
            found.frames.push(SourceFrame::new(
                name.transpose()?
                    .map_or(symbol.clone(), |name| demangled(&name)),
                place.and_then(|place| place.file),
                [
                    place.and_then(|place| place.line),
                    place.and_then(|place| place.column),
                ]
                .map(Option::unwrap_or_default),
            ));
        }
        let outermost = found.frames.last().map(|frame| &frame.function);
        if outermost.is_none_or(|function| found.is_overlaid && *function != symbol) {
            found.frames = vec![SourceFrame::new(symbol, None, [0; 2])];
        }
        // `addr2line` may have taken the row of the dropped code.
        let function = std::mem::take(&mut found.frames[0].function);
        found.frames[0] = SourceFrame {
            function,
            ..found.row.take().unwrap_or_default()
        };
    }
    Ok(all)
}

/// Reads the line tables itself, since `addr2line` does not tell discriminators.
fn rows(dwarf: &gimli::Dwarf<Reader<'_>>, addresses: &[u64]) -> Fallible<Vec<Found>> {
    let (mut all, mut headers) = (vec![Found::default(); addresses.len()], dwarf.units());
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let Some(mut rows) = unit.line_program.clone().map(|program| program.rows()) else {
            continue;
        };
        let (mut previous, mut is_dropped) = (None::<gimli::LineRow>, false);
        while let Some((header, &row)) = rows.next_row()? {
            is_dropped = previous.map_or(row.address() == 0, |_| is_dropped);
            for (found, address) in all.iter_mut().zip(addresses) {
                let covers = |at: &gimli::LineRow| (at.address()..row.address()).contains(address);
                let Some(at) = previous.filter(covers) else {
                    continue;
                };
                found.is_overlaid |= is_dropped;
                // Code can lie at address zero too, so such a row counts if there is no other.
                if is_dropped && found.row.is_some() {
                    continue;
                }
                let numbers = 0..=header.file_names().len() as u64;
                found.files = (numbers.map(|number| path(dwarf, &unit, header, number))).collect();
                found.mark = Mark::of_discriminator(at.discriminator());
                let column = match at.column() {
                    gimli::ColumnType::LeftEdge => 0,
                    gimli::ColumnType::Column(column) => column.get() as u32,
                };
                let line = at.line().map_or(0, |line| line.get() as u32);
                let file = found.file(at.file_index());
                found.row = Some(SourceFrame::new(String::new(), file, [line, column]));
            }
            previous = Some(row).filter(|row| !row.end_sequence());
        }
    }
    Ok(all)
}

fn path(
    dwarf: &gimli::Dwarf<Reader<'_>>,
    unit: &gimli::Unit<Reader<'_>>,
    header: &gimli::LineProgramHeader<Reader<'_>>,
    number: u64,
) -> Option<String> {
    let file = header.file(number)?;
    let own = file.directory(header).into_iter().chain([file.path_name()]);
    let own = own.filter_map(|part| dwarf.attr_string(unit, part).ok());
    let parts = unit.comp_dir.into_iter().chain(own);
    let path: PathBuf = parts
        .map(|part| part.to_string_lossy().into_owned())
        .collect();
    Some(path.to_string_lossy().into_owned())
}

fn symbol_at(file: &object::File<'_>, address: u64) -> Option<String> {
    let is_thumb = file.architecture() == object::Architecture::Arm;
    let mut functions = file.symbols().filter(|it| it.kind() == SymbolKind::Text);
    let symbol = functions.find(|symbol| {
        let offset = address.checked_sub(symbol.address() & !u64::from(is_thumb));
        offset.is_some_and(|offset| offset < symbol.size())
    });
    match symbol {
        Some(symbol) => symbol.name().ok().map(demangled),
        // Assembly may give its symbols no size.
        None => (file.sections())
            .any(|section| {
                section.kind() == object::SectionKind::Text
                    && address.wrapping_sub(section.address()) < section.size()
            })
            .then(|| "??".to_owned()),
    }
}

impl Found {
    pub(super) fn file(&self, number: u64) -> Option<&str> {
        self.files.get(number as usize)?.as_deref()
    }
}

impl SourceFrame {
    pub(super) fn new(function: String, file: Option<&str>, [line, column]: [u32; 2]) -> Self {
        let file = file.filter(|file| line != 0 && !file.ends_with(NO_COMMON_FILE));
        Self {
            function,
            line: file.map(|_| line),
            column: file.map(|_| column).filter(|&column| column != 0),
            file: file.map(PathBuf::from),
        }
    }
}
