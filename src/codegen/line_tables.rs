//! Gives each compile unit of a linked program its own line table.
//!
//! Assembly text can state only one table, which all its units then name. A debugger would read all
//! of it again for each unit.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::ops::Range;

use gimli::write::{self, EndianVec, FileId, LineProgram, LineString};
use gimli::{AttributeValue, EndianSlice, LineRow, LittleEndian};
use indexmap::IndexSet;
use object::{Object, ObjectSection};

use super::elf::Elf;
use crate::records::SourceMap;
use crate::request::Link;

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Dwarf<'a> = gimli::Dwarf<Reader<'a>>;
type Header<'a> = gimli::LineProgramHeader<Reader<'a>>;
type Fallible<T> = Result<T, Box<dyn Error>>;

/// Whether the linker's output will be one that [`separate`] can edit.
pub(super) fn can_be_separated(link: &Link<'_>) -> bool {
    let compresses =
        |word: &&str| word.contains("compress-debug-sections") || word.starts_with("-gz");
    !link.request.static_library
        && !link.command.keeps_relocations()
        && !link.command.words().iter().any(compresses)
}

/// A number in `.debug_info`: where it lies, and its value.
type Field = (Range<usize>, u64);

#[derive(Default)]
struct Unit {
    directory: Vec<u8>,
    /// Where it names its line table.
    table: Range<usize>,
    files: Vec<Field>,
    code: Vec<Range<u64>>,
    /// Rows in a row, and the address at which they end.
    runs: Vec<(Vec<LineRow>, u64)>,
}

/// The new `.debug_line`, and what changes in `.debug_info`.
struct Edit {
    lines: Vec<u8>,
    fields: Vec<Field>,
}

/// Shared code is in no unit's ranges. Its lines go to the first unit, whose numbers of files `map`
/// then has.
pub(super) fn separate(program: &mut Vec<u8>, map: &mut SourceMap) -> Fallible<()> {
    let file = object::File::parse(&**program)?;
    let plain = |name: &str| {
        let range = file.section_by_name(name)?.compressed_file_range().ok()?;
        let start = range.offset as usize;
        (range.format == object::CompressionFormat::None)
            .then_some(start..start + range.uncompressed_size as usize)
    };
    let (Some(info), Some(lines)) = (plain(".debug_info"), plain(".debug_line")) else {
        return Ok(());
    };
    if !file.is_little_endian() {
        return Ok(());
    }
    let mut dwarf = Dwarf::load(|section| {
        let bytes = &program[plain(section.name()).unwrap_or_default()];
        gimli::Result::Ok(Reader::new(bytes, LittleEndian))
    })?;
    dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
    let Some(edit) = edit(&dwarf, &program[lines], map)? else {
        return Ok(());
    };
    for (place, value) in edit.fields {
        let bytes = &mut program[info.clone()][place];
        let written = value.to_le_bytes();
        let (low, high) = written.split_at(bytes.len());
        if high.iter().any(|&byte| byte != 0) {
            return Err(format!("{value} does not fit its field").into());
        }
        bytes.copy_from_slice(low);
    }
    (Elf::of(program).iter_mut()).for_each(|elf| elf.replace_section(".debug_line", &edit.lines));
    Ok(())
}

fn edit(dwarf: &Dwarf<'_>, old: &[u8], map: &mut SourceMap) -> Fallible<Option<Edit>> {
    let Some(headers) = sharing_a_table(dwarf) else {
        return Ok(None);
    };
    let first = dwarf.unit(headers[0])?;
    let shared = first.line_program.clone().ok_or("a unit has no lines")?;
    let header = shared.header().clone();
    let units = headers.into_iter().map(|it| Unit::read(dwarf, it));
    let mut units = units.collect::<Fallible<Vec<_>>>()?;
    distribute(shared, &mut units)?;

    // Other tables keep their offsets, since sections that this does not know may hold them.
    let start = header.offset().0;
    let end = start + usize::from(header.format().initial_length_size()) + header.unit_length();
    let mut filler = encoded(&Table::new(&header, b"-").program)?;
    let (mut inside, mut behind, mut fields) = (Vec::new(), Vec::new(), Vec::new());
    for (index, unit) in units.iter().enumerate() {
        let rows = unit.runs.iter().flat_map(|run| &run.0);
        let mut wanted = BTreeSet::from_iter(rows.map(LineRow::file_index));
        wanted.extend(unit.files.iter().map(|field| field.1));
        if index == 0 {
            wanted.extend(map.file_numbers().map(|number| *number));
        }
        let mut table = Table::new(&header, &unit.directory);
        for number in wanted {
            table.add_file(dwarf, &first, &header, number)?;
        }
        unit.runs.iter().for_each(|run| table.add_run(run));
        if index == 0 {
            (map.file_numbers()).for_each(|number| *number = table.files[number].1);
        }
        let bytes = encoded(&table.program)?;
        let (offset, tables) = match start + inside.len() + bytes.len() + filler.len() <= end {
            true => (start + inside.len(), &mut inside),
            false => (old.len() + behind.len(), &mut behind),
        };
        tables.extend(bytes);
        fields.push((unit.table.clone(), offset as u64));
        let renumbered = |(place, number): &Field| (place.clone(), table.files[number].1);
        fields.extend(unit.files.iter().map(renumbered));
    }
    // An empty table that no unit names takes the rest of the old one's place.
    let room = end - start - inside.len();
    filler.resize(room, gimli::DW_LNS_negate_stmt.0);
    filler[..4].copy_from_slice(&u32::try_from(room - 4)?.to_le_bytes());
    let lines = [&old[..start], &inside, &filler, &old[end..], &behind].concat();
    Ok(Some(Edit { lines, fields }))
}

/// The units of Rust code that name one table, if there are several. What another compiler has written
/// may not be readable, and is passed over.
fn sharing_a_table<'a>(dwarf: &Dwarf<'a>) -> Option<Vec<gimli::UnitHeader<Reader<'a>>>> {
    let (mut by_table, mut headers) = (BTreeMap::<_, Vec<_>>::new(), dwarf.units());
    while let Ok(Some(header)) = headers.next() {
        let abbreviations = dwarf.abbreviations(&header);
        let Ok(root) = abbreviations.and_then(|it| header.entry(&it, header.root_offset())) else {
            continue;
        };
        let is_rust = root.attr_value(gimli::DW_AT_language)
            == Some(AttributeValue::Language(gimli::DW_LANG_Rust));
        if let Some(AttributeValue::DebugLineRef(table)) = root.attr_value(gimli::DW_AT_stmt_list) {
            let is_known = is_rust && header.format() == gimli::Format::Dwarf32;
            (by_table.entry(table.0).or_default()).push(is_known.then_some(header));
        }
    }
    let shared = by_table.into_values().filter(|units| units.len() > 1);
    shared.filter_map(|it| it.into_iter().collect()).next()
}

impl Unit {
    fn read(dwarf: &Dwarf<'_>, header: gimli::UnitHeader<Reader<'_>>) -> Fallible<Self> {
        let (start, unit) = (header.offset().0, dwarf.unit(header)?);
        let mut read = Self {
            directory: unit.comp_dir.map(|it| it.to_vec()).unwrap_or_default(),
            ..Self::default()
        };
        let mut ranges = dwarf.unit_ranges(&unit)?;
        while let Some(range) = ranges.next()? {
            read.code.push(range.begin..range.end);
        }
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let attributes = entries.read_abbreviation()?.map(|it| it.attributes());
            for &attribute in attributes.unwrap_or_default() {
                let from = start + entries.next_offset().0;
                let value = entries.read_attribute(attribute)?.udata_value();
                let place = from..start + entries.next_offset().0;
                match attribute.name() {
                    gimli::DW_AT_stmt_list => read.table = place,
                    gimli::DW_AT_decl_file | gimli::DW_AT_call_file => {
                        read.files.extend(value.map(|number| (place, number)));
                    }
                    _ => {}
                }
            }
        }
        Ok(read)
    }
}

/// Gives each row to the unit that has its address.
fn distribute(
    shared: gimli::IncompleteLineProgram<Reader<'_>>,
    units: &mut [Unit],
) -> Fallible<()> {
    let code = units.iter().enumerate();
    let code = code.flat_map(|(index, unit)| unit.code.iter().map(move |it| (it.clone(), index)));
    // Code that the linker has dropped lies at address zero, over other code.
    let (at_zero, mut code): (Vec<_>, Vec<_>) = code.partition(|it| it.0.start == 0);
    code.sort_by_key(|it| (it.0.start, it.0.end));
    let owner = |row: &LineRow| {
        let before = code[..code.partition_point(|it| it.0.start <= row.address())].last();
        (before.filter(|it| it.0.contains(&row.address()))).map_or(0, |it| it.1)
    };
    let (mut rows, mut sequence) = (shared.rows(), Vec::<LineRow>::new());
    while let Some((_, &row)) = rows.next_row()? {
        if !row.end_sequence() {
            sequence.push(row);
        } else if sequence.first().is_some_and(|it| it.address() == 0) {
            let owner = at_zero.iter().find(|it| it.0.end == row.address());
            let run = (std::mem::take(&mut sequence), row.address());
            units[owner.map_or(0, |it| it.1)].runs.push(run);
        } else {
            let mut runs = sequence.chunk_by(|a, b| owner(a) == owner(b)).peekable();
            while let Some(run) = runs.next() {
                let end = runs.peek().map_or(row, |next| next[0]).address();
                if end > run[0].address() {
                    units[owner(&run[0])].runs.push((run.to_vec(), end));
                }
            }
            sequence.clear();
        }
    }
    Ok(())
}

struct Table {
    program: LineProgram,
    /// By each file's old number, its new one.
    files: BTreeMap<u64, (FileId, u64)>,
    order: IndexSet<FileId>,
}

impl Table {
    /// It has DWARF 4's form under any version of the units, so no file has to be the first.
    fn new(old: &Header<'_>, directory: &[u8]) -> Self {
        let encoding = gimli::Encoding {
            version: old.version().min(4),
            ..old.encoding()
        };
        let [directory, unused] = [directory, b""].map(|it| LineString::String(it.to_vec()));
        Self {
            program: LineProgram::new(encoding, old.line_encoding(), directory, None, unused, None),
            files: BTreeMap::new(),
            order: IndexSet::new(),
        }
    }

    fn add_file(
        &mut self,
        dwarf: &Dwarf<'_>,
        unit: &gimli::Unit<Reader<'_>>,
        old: &Header<'_>,
        number: u64,
    ) -> Fallible<()> {
        let file = (old.file(number)).ok_or_else(|| format!("no source file {number}"))?;
        let string = |value| dwarf.attr_string(unit, value).map(|it| it.to_vec());
        let directory = file.directory(old).filter(|_| file.directory_index() != 0);
        let directory = match directory.map(string).transpose()? {
            Some(path) if !path.is_empty() => self.program.add_directory(LineString::String(path)),
            _ => self.program.default_directory(),
        };
        let name = LineString::String(string(file.path_name())?);
        let id = self.program.add_file(name, directory, None);
        let new = self.order.insert_full(id).0 as u64 + 1;
        self.files.insert(number, (id, new));
        Ok(())
    }

    fn add_run(&mut self, (rows, end): &(Vec<LineRow>, u64)) {
        let start = rows[0].address();
        (self.program).begin_sequence(Some(write::Address::Constant(start)));
        for row in rows {
            *self.program.row() = write::LineRow {
                address_offset: row.address() - start,
                op_index: 0,
                file: self.files[&row.file_index()].0,
                line: row.line().map_or(0, u64::from),
                column: match row.column() {
                    gimli::ColumnType::LeftEdge => 0,
                    gimli::ColumnType::Column(column) => column.get(),
                },
                discriminator: row.discriminator(),
                is_statement: row.is_stmt(),
                basic_block: row.basic_block(),
                prologue_end: row.prologue_end(),
                epilogue_begin: row.epilogue_begin(),
                isa: row.isa(),
            };
            self.program.generate_row();
        }
        self.program.end_sequence(end - start);
    }
}

fn encoded(program: &LineProgram) -> write::Result<Vec<u8>> {
    let mut section = write::DebugLine(EndianVec::new(LittleEndian));
    let (mut line_strings, mut strings) = Default::default();
    program.write(
        &mut section,
        program.encoding(),
        &mut line_strings,
        &mut strings,
    )?;
    Ok(section.0.into_vec())
}
