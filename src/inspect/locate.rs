//! Turns the addresses of a stack into the frames that the program had before it was shared.

use std::fs;
use std::iter::successors;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection};

use super::program::{self, Fallible, Found};
use crate::error::Error;
use crate::records::source_map::{Frame, Mark, Meaning, Place, SECTION, Source, SourceMap};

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
    let found = program::look_up(&file, addresses)?;
    let call = |(entry, found): (usize, &Found)| Call {
        entry,
        frames: found.frames.clone(),
        mark: found.mark,
    };
    let mut stack = Stack {
        calls: found.iter().enumerate().rev().map(call).collect(),
        source_map: &source_map,
        found: &found,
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
    frames: Vec<SourceFrame>,
    mark: Option<Mark>,
}

struct Stack<'a> {
    /// Innermost last.
    calls: Vec<Call>,
    source_map: &'a SourceMap,
    found: &'a [Found],
}

impl Stack<'_> {
    /// Undoes the last rewrite of the innermost call. `None` if there is none, or its site is unknown.
    fn undo(&mut self) -> Option<()> {
        let call = self.calls.pop()?;
        match self.source_map.meaning(call.mark)? {
            &Meaning::Site(mark) => self.calls.push(Call { mark, ..call }),
            Meaning::Forwarded { thunk, caller } => {
                let both = [caller, thunk].map(|&place| self.moved_back(&call, place, &[]));
                self.calls.extend(both);
            }
            Meaning::Shared(places) => loop {
                let mark = self.calls.last()?.mark?;
                if let Some(&(_, place)) = places.iter().find(|(site, _)| *site == mark) {
                    let site = self.calls.pop()?;
                    self.calls.push(self.moved_back(&call, place, &site.frames));
                    break;
                }
                // The call to this code may itself have moved.
                self.undo()?;
            },
        }
        Some(())
    }

    fn moved_back(&self, call: &Call, Place(source, mark): Place, site: &[SourceFrame]) -> Call {
        let SourceMap { texts, frames, .. } = self.source_map;
        // The function that holds the site is right, whichever was inlined there.
        let holder = site.last().map_or("", |frame| &frame.function).to_owned();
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
                let file = self.found[call.entry].file(file);
                vec![SourceFrame::new(holder, file, [line, column])]
            }
        };
        Call {
            entry: call.entry,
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
                _ => all.extend(self.moved_back(call, place, &[]).frames.pop()),
            }
        }
        let known = all.into_iter();
        known
            .filter(|frame| *frame != SourceFrame::default())
            .collect()
    }
}
