//! What a program's DWARF says of its code: lines, functions, and what is inlined where.

mod lines;
mod scopes;

use std::borrow::Cow;
use std::error::Error;
use std::iter::successors;
use std::ops::Range;

use gimli::{EndianSlice, RunTimeEndian};
use indexmap::IndexSet;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::records::source_map::Mark;

type Reader<'a> = EndianSlice<'a, RunTimeEndian>;
pub(super) type Fallible<T> = Result<T, Box<dyn Error>>;

/// The default one knows nothing.
#[derive(Default)]
pub(super) struct DebugInfo {
    files: IndexSet<String>,
    /// For each unit's line table, its files by number.
    tables: Vec<Vec<Option<usize>>>,
    /// By address.
    rows: Vec<Row>,
    pub functions: Vec<Function>,
    /// Each comes before those inlined in it.
    pub scopes: Vec<Scope>,
    /// The code of each function that is not inlined, by address, with the scopes in it.
    bodies: Vec<(Range<u64>, Range<usize>)>,
    /// The folders in which the units were compiled.
    pub folders: IndexSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Location {
    /// An index into the files.
    pub file: usize,
    pub line: u32,
    pub column: u32,
}

pub(super) struct Row {
    range: Range<u64>,
    table: usize,
    pub location: Option<Location>,
    pub mark: Option<Mark>,
}

#[derive(Default)]
pub(super) struct Function {
    pub symbol: Option<String>,
    /// Without its path, but with its type arguments.
    pub name: String,
    /// The outermost namespace.
    pub crate_name: Option<String>,
    pub declared: Option<Location>,
}

/// One copy of a function's code.
pub(super) struct Scope {
    pub function: usize,
    /// The scope that it is inlined in, and the call that it stands for there.
    pub parent: Option<usize>,
    pub call: Option<Location>,
    /// One is empty where all its instructions have moved to shared machine code.
    ranges: SmallVec<[Range<u64>; 1]>,
}

/// The linker leaves the debug info of the code that it drops, at address zero. Code can lie there too.
#[derive(Default)]
struct AtZero {
    symbols: FxHashSet<String>,
    ends_of_functions: FxHashSet<u64>,
}

impl DebugInfo {
    pub fn read(file: &object::File<'_>) -> Fallible<Self> {
        let sections = gimli::DwarfSections::load(|id| match file.section_by_name(id.name()) {
            Some(section) => section.uncompressed_data(),
            None => Ok(Cow::Borrowed(&[][..])),
        })?;
        let endian = match file.is_little_endian() {
            true => RunTimeEndian::Little,
            false => RunTimeEndian::Big,
        };
        let dwarf = sections.borrow(|bytes| Reader::new(bytes, endian));
        let (mut info, mut headers) = (Self::default(), dwarf.units());
        let (at_zero, mut entries) = (AtZero::of(file), scopes::Entries::default());
        while let Some(header) = headers.next()? {
            // A vendor's object may have debug info that cannot be read. The other units still count.
            let Ok(unit) = dwarf.unit(header) else {
                continue;
            };
            let unit = unit.unit_ref(&dwarf);
            (info.folders).extend(unit.comp_dir.map(|it| it.to_string_lossy().into_owned()));
            _ = info.add_lines(unit, &at_zero);
            _ = entries.add(unit, &mut info);
        }
        info.rows.sort_by_key(|row| row.range.start);
        entries.resolve(&mut info, &at_zero);
        Ok(info)
    }

    /// Makes it true of another link of the same code, whose sections may start elsewhere.
    pub fn move_code(&mut self, from: &object::File<'_>, to: &object::File<'_>) {
        let code = from
            .sections()
            .filter(|it| it.kind() == object::SectionKind::Text);
        let moves = code.filter_map(|section| {
            let (start, other) = (section.address(), to.section_by_name(section.name().ok()?)?);
            Some((
                start..start + section.size(),
                other.address().wrapping_sub(start),
            ))
        });
        let moves: Vec<_> = moves.filter(|it| it.1 != 0).collect();
        let scopes = self.scopes.iter_mut().flat_map(|it| &mut it.ranges);
        let bodies = self.bodies.iter_mut().map(|it| &mut it.0);
        for range in scopes
            .chain(bodies)
            .chain(self.rows.iter_mut().map(|it| &mut it.range))
        {
            if let Some(&(_, by)) = moves.iter().find(|it| it.0.contains(&range.start)) {
                *range = range.start.wrapping_add(by)..range.end.wrapping_add(by);
            }
        }
        self.rows.sort_by_key(|it| it.range.start);
        self.bodies.sort_by_key(|it| it.0.start);
    }

    pub fn has_lines(&self) -> bool {
        !self.rows.is_empty()
    }

    pub fn file(&self, location: Location) -> &str {
        &self.files[location.file]
    }

    pub fn row(&self, address: u64) -> Option<&Row> {
        let after = self.rows.partition_point(|it| it.range.start <= address);
        (self.rows.get(after.checked_sub(1)?)).filter(|row| row.range.contains(&address))
    }

    /// A place in the file with this number in the row's line table.
    pub fn location_beside(
        &self,
        row: &Row,
        number: u64,
        [line, column]: [u32; 2],
    ) -> Option<Location> {
        let file = (*self.tables[row.table].get(number as usize)?)?;
        (line != 0).then_some(Location { file, line, column })
    }

    /// Those of the function at an address, with its own first.
    fn scopes_around(&self, address: u64) -> Range<usize> {
        let after = self.bodies.partition_point(|it| it.0.start <= address);
        let body = after.checked_sub(1).map(|index| &self.bodies[index]);
        let body = body.filter(|it| it.0.contains(&address));
        body.map_or(0..0, |it| it.1.clone())
    }

    /// The innermost one.
    pub fn scope_at(&self, address: u64) -> Option<usize> {
        let holds = |&scope: &usize| {
            self.scopes[scope]
                .ranges
                .iter()
                .any(|it| it.contains(&address))
        };
        self.scopes_around(address).rfind(holds)
    }

    /// The innermost scope of each byte of one function.
    pub fn scopes_by_byte(&self, code: &Range<u64>) -> Vec<Option<usize>> {
        let mut owners = vec![None; (code.end - code.start) as usize];
        for scope in self.scopes_around(code.start) {
            for range in &self.scopes[scope].ranges {
                let offset = |at: u64| (at.clamp(code.start, code.end) - code.start) as usize;
                owners[offset(range.start)..offset(range.end)].fill(Some(scope));
            }
        }
        owners
    }

    /// The scope that an instruction at `location` had, before a call to shared machine code at `site`
    /// took its place. The bounds of scopes have stayed there, so it is one that touches the call: that
    /// of the function which is declared last before the line.
    pub fn scope_before_sharing(&self, site: u64, location: Location) -> Option<usize> {
        let (call, now) = (self.row(site)?.range.clone(), self.scope_at(site)?);
        let touches = |&scope: &usize| {
            let mut ranges = self.scopes[scope].ranges.iter();
            ranges.any(|it| it.start <= call.end && call.start <= it.end)
        };
        let rank = |scope: usize| {
            let declared = self.functions[self.scopes[scope].function].declared?;
            let is_beside_call = self
                .outwards(now)
                .any(|it| Some(it) == self.scopes[scope].parent);
            let holds_call = self.outwards(now).any(|it| it == scope);
            (declared.file == location.file && declared.line <= location.line).then_some((
                declared.line,
                holds_call,
                is_beside_call,
                scope,
            ))
        };
        let best = self
            .scopes_around(site)
            .filter(touches)
            .filter_map(rank)
            .max();
        best.map(|(.., scope)| scope).or(self.outwards(now).last())
    }

    /// The scope, and each that it is inlined in.
    pub fn outwards(&self, scope: usize) -> impl Iterator<Item = usize> {
        successors(Some(scope), |&it| self.scopes[it].parent)
    }

    /// Each function from the innermost out, with the place in it. `location` is in the innermost.
    pub fn frames(
        &self,
        scope: usize,
        location: Option<Location>,
    ) -> impl Iterator<Item = (usize, Option<Location>)> {
        self.outwards(scope).scan(location, |place, scope| {
            let scope = &self.scopes[scope];
            Some((scope.function, std::mem::replace(place, scope.call)))
        })
    }
}

impl AtZero {
    fn of(file: &object::File<'_>) -> Self {
        let is_thumb = file.architecture() == object::Architecture::Arm;
        let mut found = Self::default();
        for function in file
            .symbols()
            .filter(|it| it.kind() == SymbolKind::Text && it.is_definition())
        {
            let start = function.address() & !u64::from(is_thumb);
            found.ends_of_functions.insert(start + function.size());
            (found.symbols).extend(
                function
                    .name()
                    .ok()
                    .filter(|_| start == 0)
                    .map(str::to_owned),
            );
        }
        found
    }
}
