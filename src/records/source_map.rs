//! The map from shared code back to the code that each site had.
//!
//! Debug info gives an address one answer, and shared code has one for each site. So each location
//! that sharing makes carries a mark, as its discriminator in the line table, and the map says what
//! each mark stands for. It lies in a debug section of the program.

use std::fmt;
use std::num::NonZeroU32;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

/// `strip` and `objcopy` treat a section with this prefix as debug info.
pub(crate) const SECTION: &str = ".debug_outline";
const VERSION: u32 = 1;

/// The file of an instruction on whose line its sites disagree. Debuggers take line 0 for the line
/// before, and LLVM drops its discriminator.
pub(crate) const NO_COMMON_FILE: &str = "<shared code>";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SourceMap {
    pub texts: IndexSet<String>,
    pub frames: IndexSet<Frame>,
    marks: Vec<Meaning>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Mark(NonZeroU32);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Meaning {
    /// A call to shared code, with the mark of the instruction whose place it has.
    Site(Option<Mark>),
    /// An instruction of shared code, with what it was at each site.
    Shared(Vec<(Mark, Place)>),
    /// A call that stands for two: one to a thunk, and the thunk's own.
    Forwarded { thunk: Place, caller: Place },
}

/// Where an instruction was before it moved, and the mark that it had there.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Place(pub Source, pub Option<Mark>);

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Source {
    Unknown,
    /// Its innermost frame.
    Frame(usize),
    /// A file's number in the line table, a line and a column: all that assembly text tells.
    Line(u64, u32, u32),
}

/// A function and a file among the texts, a line, a column, and the frame that it is inlined in.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Frame(pub usize, pub usize, pub u32, pub u32, pub Option<usize>);

impl SourceMap {
    pub(crate) fn mark(&mut self, meaning: Meaning) -> Mark {
        self.marks.push(meaning);
        Mark::of(self.marks.len() as u64).expect("marks count from one")
    }

    pub(crate) fn frame(
        &mut self,
        [function, file]: [String; 2],
        [line, column]: [u32; 2],
        inlined_in: Option<usize>,
    ) -> usize {
        let [function, file] = [function, file].map(|text| self.texts.insert_full(text).0);
        let frame = Frame(function, file, line, column, inlined_in);
        self.frames.insert_full(frame).0
    }

    /// Each number of a file in the line table that it holds.
    pub(crate) fn file_numbers(&mut self) -> impl Iterator<Item = &mut u64> {
        let shared = self.marks.iter_mut().filter_map(|meaning| match meaning {
            Meaning::Shared(places) => Some(places),
            Meaning::Site(_) | Meaning::Forwarded { .. } => None,
        });
        shared
            .flatten()
            .filter_map(|(_, place)| match &mut place.0 {
                Source::Line(file, ..) => Some(file),
                Source::Unknown | Source::Frame(_) => None,
            })
    }

    /// The contents of its section. There is none if nothing is marked.
    pub(crate) fn section(&self) -> Option<Vec<u8>> {
        let json = || serde_json::to_vec(&(VERSION, self)).expect("the map is plain data");
        (!self.marks.is_empty()).then(json)
    }

    pub(crate) fn read(section: &[u8]) -> Result<Self, String> {
        let damaged = |error| {
            format!(
                "its section `{SECTION}` is damaged, or comes from more than one outlined \
                 static library ({error})"
            )
        };
        match serde_json::from_slice(section).map_err(damaged)? {
            (VERSION, serde::de::IgnoredAny) => {}
            _ => {
                return Err(
                    "a newer version of cargo-outline built it: update cargo-outline".to_owned(),
                );
            }
        }
        let (_, source_map): (u32, Self) = serde_json::from_slice(section).map_err(damaged)?;
        match source_map.is_well_founded() {
            true => Ok(source_map),
            false => Err(format!("its section `{SECTION}` is damaged")),
        }
    }

    /// Whether each entry refers only to earlier ones, so that every walk ends.
    fn is_well_founded(&self) -> bool {
        let is_frame = |(index, &Frame(function, file, _, _, outer)): (usize, &Frame)| {
            function.max(file) < self.texts.len() && outer < Some(index)
        };
        let is_mark = |(index, meaning): (usize, &Meaning)| {
            let is_earlier = |mark: Option<Mark>| mark.map(Mark::index) < Some(index);
            let is_place = |&Place(source, mark): &Place| {
                is_earlier(mark) && !matches!(source, Source::Frame(at) if at >= self.frames.len())
            };
            match meaning {
                Meaning::Site(within) => is_earlier(*within),
                Meaning::Shared(places) => places.iter().all(|(_, place)| is_place(place)),
                Meaning::Forwarded { thunk, caller } => is_place(thunk) && is_place(caller),
            }
        };
        self.frames.iter().enumerate().all(is_frame) && self.marks.iter().enumerate().all(is_mark)
    }

    pub(crate) fn meaning(&self, mark: Option<Mark>) -> Option<&Meaning> {
        self.marks.get(mark?.index())
    }
}

/// LLVM's passes make discriminators of their own, which are smaller. The gaps between marks keep
/// clear of the low bits that mean a profiler's probe.
const FIRST_DISCRIMINATOR: u64 = 1 << 26;
const DISCRIMINATOR_STEP: u64 = 2;

impl Mark {
    fn of(number: u64) -> Option<Self> {
        NonZeroU32::new(number.try_into().ok()?).map(Self)
    }

    pub(crate) fn of_discriminator(discriminator: u64) -> Option<Self> {
        Self::of(discriminator.checked_sub(FIRST_DISCRIMINATOR)? / DISCRIMINATOR_STEP)
    }

    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// As a discriminator.
impl fmt::Display for Mark {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        (FIRST_DISCRIMINATOR + u64::from(self.0.get()) * DISCRIMINATOR_STEP).fmt(out)
    }
}
