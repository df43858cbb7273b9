//! Reads a unit's line table.

use std::path::PathBuf;

use gimli::UnitRef;

use super::{AtZero, DebugInfo, Location, Reader, Row};
use crate::records::source_map::{Mark, NO_COMMON_FILE};

impl DebugInfo {
    /// Adds a table of files, even if the unit has none.
    pub(super) fn add_lines(
        &mut self,
        unit: UnitRef<'_, Reader<'_>>,
        at_zero: &AtZero,
    ) -> gimli::Result<()> {
        let files = unit.line_program.iter().flat_map(|program| {
            let numbers = 0..=program.header().file_names().len() as u64;
            numbers.map(|number| path(unit, program.header(), number))
        });
        let files = files.map(|path| {
            let path = path.filter(|it| !it.ends_with(NO_COMMON_FILE))?;
            Some(self.files.insert_full(path).0)
        });
        let (files, table): (Vec<_>, _) = (files.collect(), self.tables.len());
        self.tables.push(files);
        let Some(mut rows) = unit.line_program.clone().map(|program| program.rows()) else {
            return Ok(());
        };
        let mut sequence: Vec<gimli::LineRow> = Vec::new();
        while let Some((_, &row)) = rows.next_row()? {
            sequence.push(row);
            if !row.end_sequence() {
                continue;
            }
            let is_live = sequence[0].address() != 0
                || !at_zero.symbols.is_empty()
                    && at_zero.ends_of_functions.contains(&row.address());
            let pairs = sequence
                .windows(2)
                .filter(|it| is_live && it[0].address() < it[1].address());
            for pair in pairs {
                let at = pair[0];
                let column = match at.column() {
                    gimli::ColumnType::LeftEdge => 0,
                    gimli::ColumnType::Column(column) => column.get() as u32,
                };
                let file = self.tables[table]
                    .get(at.file_index() as usize)
                    .copied()
                    .flatten();
                self.rows.push(Row {
                    range: at.address()..pair[1].address(),
                    table,
                    location: file.zip(at.line()).map(|(file, line)| Location {
                        file,
                        line: line.get() as u32,
                        column,
                    }),
                    mark: Mark::of_discriminator(at.discriminator()),
                });
            }
            sequence.clear();
        }
        Ok(())
    }
}

fn path<'a>(
    unit: UnitRef<'_, Reader<'a>>,
    header: &gimli::LineProgramHeader<Reader<'a>>,
    number: u64,
) -> Option<String> {
    let file = header.file(number)?;
    let own = file.directory(header).into_iter().chain([file.path_name()]);
    let own = own.filter_map(|part| unit.attr_string(part).ok());
    let parts = unit.comp_dir.into_iter().chain(own);
    let path: PathBuf = parts
        .map(|part| part.to_string_lossy().into_owned())
        .collect();
    Some(path.to_string_lossy().into_owned())
}
