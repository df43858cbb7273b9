//! Turns the addresses of a stack into the frames that the program had before it was shared.

use std::fs;
use std::iter::successors;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::debug_info::{DebugInfo, Fallible, Location};
use crate::error::Error;
use crate::names::demangled;
use crate::records::source_map::{
    Frame, Mark, Meaning, NO_COMMON_FILE, Place, SECTION, Source, SourceMap,
};

/// What one address of a stack stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StackEntry {
    /// Innermost first. There are none for an address outside the program's code, and none for a
    /// call to shared code whose frames the entry before has given.
    pub frames: Vec<SourceFrame>,
    /// Whether it is such a call.
    pub is_site: bool,
    /// In shared code whose site the stack does not tell, what the address is at each site.
    pub candidates: Vec<SourceFrame>,
}

/// A place in one function's source.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct SourceFrame {
    /// The demangled name.
    pub function: String,
    /// Absent if the debug info gives no line.
    pub file: Option<PathBuf>,
    /// Counted from one.
    pub line: Option<u32>,
    /// Counted from one.
    pub column: Option<u32>,
}

/// Finds the source of each of a stack's addresses, which come innermost first.
///
/// Each must lie within its instruction: for a return address, give the byte before it.
pub fn locate(program: &Path, addresses: &[u64]) -> Result<Vec<StackEntry>, Error> {
    let bytes = fs::read(program).map_err(Error::io("read", program))?;
    locate_in(&bytes, addresses).map_err(|error| Error::input(program.display(), error))
}

fn locate_in(bytes: &[u8], addresses: &[u64]) -> Fallible<Vec<StackEntry>> {
    let file = object::File::parse(bytes)?;
    if file.section_by_name(".debug_line").is_none() {
        return Err(
            "it has no debug info: build it with `debug = 1` or more, and without `strip`".into(),
        );
    }
    let source_map = match file.section_by_name(SECTION) {
        Some(section) => SourceMap::read(&section.uncompressed_data()?)?,
        None => SourceMap::default(),
    };
    let info = DebugInfo::read(&file)?;
    let call = |(entry, &address): (usize, &u64)| {
        let (symbol, row) = (symbol_at(&file, address), info.row(address));
        let row = row.filter(|_| symbol.is_some());
        let location = row.and_then(|it| it.location);
        Call {
            entry,
            address,
            frames: match (symbol, info.scope_at(address)) {
                (None, _) => Vec::new(),
                (Some(symbol), None) => vec![SourceFrame::at(symbol, location, &info)],
                (Some(_), Some(scope)) => SourceFrame::all(scope, location, &info),
            },
            mark: row.and_then(|it| it.mark),
        }
    };
    let mut stack = Stack {
        calls: addresses.iter().enumerate().rev().map(call).collect(),
        source_map: &source_map,
        info: &info,
    };
    let unseen = StackEntry {
        is_site: true,
        ..StackEntry::default()
    };
    let mut entries = vec![unseen; addresses.len()];
    while let Some(innermost) = stack.calls.last() {
        let (entry, before) = (&mut entries[innermost.entry], stack.calls.clone());
        if stack.undo().is_none() {
            stack.calls = before;
            let call = stack.calls.pop().expect("it was just seen");
            if let Some(Meaning::Shared(places)) = source_map.meaning(call.mark) {
                entry.candidates.extend(stack.candidates(&call, places));
            }
            entry.frames.extend(call.frames);
            entry.is_site = false;
        }
    }
    Ok(entries)
}

/// The frames of one function that is running.
#[derive(Clone)]
struct Call {
    /// The address that it is told under.
    entry: usize,
    /// Where it runs, or once shared code is undone, where that code's site is.
    address: u64,
    frames: Vec<SourceFrame>,
    mark: Option<Mark>,
}

struct Stack<'a> {
    /// Innermost last.
    calls: Vec<Call>,
    source_map: &'a SourceMap,
    info: &'a DebugInfo,
}

impl Stack<'_> {
    /// Undoes the last rewrite of the innermost call. `None` if there is none, or its site is unknown.
    fn undo(&mut self) -> Option<()> {
        let call = self.calls.pop()?;
        match self.source_map.meaning(call.mark)? {
            &Meaning::Site(mark) => self.calls.push(Call { mark, ..call }),
            Meaning::Forwarded { thunk, caller } => {
                let both = [caller, thunk].map(|&place| self.moved_back(&call, place, None));
                self.calls.extend(both);
            }
            Meaning::Shared(places) => loop {
                let mark = self.calls.last()?.mark?;
                if let Some(&(_, place)) = places.iter().find(|(site, _)| *site == mark) {
                    let site = self.calls.pop()?;
                    self.calls.push(self.moved_back(&call, place, Some(&site)));
                    break;
                }
                // The call to this code may itself have moved.
                self.undo()?;
            },
        }
        Some(())
    }

    fn moved_back(&self, call: &Call, Place(source, mark): Place, site: Option<&Call>) -> Call {
        let SourceMap { texts, frames, .. } = self.source_map;
        // The function that holds the site is right, whichever was inlined there.
        let holder = site.and_then(|it| it.frames.last());
        let holder = holder.map_or("", |frame| &frame.function).to_owned();
        let frames = match source {
            Source::Unknown => vec![SourceFrame::new(holder, None, [0; 2])],
            Source::Frame(innermost) => {
                let chain = successors(Some(frames[innermost]), |frame| Some(frames[frame.4?]));
                let told = |Frame(function, file, line, column, _)| {
                    SourceFrame::new(texts[function].clone(), Some(&texts[file]), [line, column])
                };
                chain.map(told).collect()
            }
            Source::Line(file, line, column) => {
                let (info, row) = (self.info, self.info.row(call.address));
                let location = row.and_then(|it| info.location_beside(it, file, [line, column]));
                let scope = site
                    .zip(location)
                    .and_then(|(site, at)| info.scope_before_sharing(site.address, at));
                match scope {
                    Some(scope) => SourceFrame::all(scope, location, info),
                    None => vec![SourceFrame::at(holder, location, info)],
                }
            }
        };
        Call {
            entry: call.entry,
            address: site.unwrap_or(call).address,
            frames,
            mark,
        }
    }

    /// The outermost frame at each site.
    fn candidates(&self, call: &Call, places: &[(Mark, Place)]) -> Vec<SourceFrame> {
        let (mut pending, mut all) = (places.to_vec(), std::collections::BTreeSet::new());
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some((_, place)) = pending.pop() {
            match self.source_map.meaning(place.1) {
                Some(Meaning::Shared(earlier)) if seen.insert(place.1) => pending.extend(earlier),
                Some(Meaning::Shared(_)) => {}
                _ => all.extend(self.moved_back(call, place, None).frames.pop()),
            }
        }
        let known = all.into_iter();
        known
            .filter(|frame| *frame != SourceFrame::default())
            .collect()
    }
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

impl SourceFrame {
    fn new(function: String, file: Option<&str>, [line, column]: [u32; 2]) -> Self {
        let file = file.filter(|file| line != 0 && !file.ends_with(NO_COMMON_FILE));
        Self {
            function,
            line: file.map(|_| line),
            column: file.map(|_| column).filter(|&column| column != 0),
            file: file.map(PathBuf::from),
        }
    }

    fn at(function: String, location: Option<Location>, info: &DebugInfo) -> Self {
        let position = location.map_or([0; 2], |it| [it.line, it.column]);
        Self::new(function, location.map(|it| info.file(it)), position)
    }

    fn all(scope: usize, location: Option<Location>, info: &DebugInfo) -> Vec<Self> {
        let frame = |(function, location): (usize, _)| {
            let function = &info.functions[function];
            let name = demangled(function.symbol.as_ref().unwrap_or(&function.name));
            Self::at(name, location, info)
        };
        info.frames(scope, location).map(frame).collect()
    }
}
