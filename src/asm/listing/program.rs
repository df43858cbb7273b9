//! The assembly text as data: the functions that may change, and verbatim text around them.

use std::ops::Index;

use rustc_hash::FxHashMap;

use crate::asm::isa::{Instruction, Isa, Scratch};

pub struct Program<'a> {
    pub isa: Isa,
    /// Everything, in the order of the text.
    pub pieces: Vec<Piece<'a>>,
    pub functions: Vec<Function<'a>>,
    pub by_name: FxHashMap<&'a str, usize>,
    pub instructions: Instructions<'a>,
    /// The numbered `.file` directives, which must come before any code that moves.
    pub files: Vec<&'a str>,
    /// The directives that choose the processor.
    pub preamble: Vec<&'a str>,
    pub unwind_tables: UnwindTables,
}

/// Where `.cfi` directives go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnwindTables {
    None,
    /// `.debug_frame`, which costs nothing.
    Debug,
    /// `.eh_frame`.
    Loaded,
}

pub enum Piece<'a> {
    Text(&'a str),
    Function(usize),
}

pub struct Function<'a> {
    pub name: &'a str,
    pub section: &'a str,
    /// The directives before its label, starting with `.section`.
    pub header: Vec<&'a str>,
    pub body: Vec<Line<'a>>,
    /// `.size`, and the directives that close its unwind information.
    pub trailer: Vec<&'a str>,
    /// The label by which debug info marks the end of its section.
    pub section_end: Option<&'a str>,
    /// The state of the line table's `is_stmt` flag where it starts.
    pub is_statement: bool,
    /// Its symbol cannot be seen, or replaced, from outside the text.
    pub is_local: bool,
    /// It lies where RISC-V's `.option arch` changes the target's features.
    pub has_other_features: bool,
    pub fate: Fate,
    /// It runs other than on the way to a panic.
    pub is_warm: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is printed as it came.
    Untouched,
    Open,
    /// Its name now stands for this other function.
    Folded(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Line<'a> {
    Code(Step),
    /// A label that code or loaded data refers to.
    Label(&'a str),
    /// A label that only debug info refers to.
    Marker(&'a str),
    /// `.loc`.
    Location(&'a str),
    /// `.cfi_*`.
    Frame(&'a str),
    /// Any other directive, or an entry of a jump table.
    Directive(&'a str),
    /// A line of inline assembly.
    Inline(&'a str),
}

/// An instruction at one place in a function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub id: Id,
    /// What it is matched by: itself, but for a Thumb literal load, which goes by its value.
    pub key: Id,
    /// The registers whose values are needed when it starts.
    pub live: Scratch,
    /// The link register holds the only copy of the return address.
    pub unsaved: bool,
    /// The bytes that one more instruction here must save. Zero only when it is cold.
    pub heat: f32,
}

/// An index into [`Instructions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub u32);

/// Each distinct instruction, once.
pub struct Instructions<'a> {
    isa: Isa,
    pub all: Vec<Instruction<'a>>,
    ids: FxHashMap<(&'a str, bool), Id>,
}

impl<'a> Instructions<'a> {
    pub fn new(isa: Isa) -> Self {
        Self {
            isa,
            all: Vec::new(),
            ids: FxHashMap::default(),
        }
    }

    pub fn intern(&mut self, text: &'a str, predicated: bool) -> Id {
        *self.ids.entry((text, predicated)).or_insert_with(|| {
            self.all.push(self.isa.decode(text, predicated));
            Id(self.all.len() as u32 - 1)
        })
    }

    /// Adds an instruction whose effects its text does not show.
    pub fn add(&mut self, instruction: Instruction<'a>) -> Id {
        self.all.push(instruction);
        Id(self.all.len() as u32 - 1)
    }
}

impl<'a> Index<Id> for Instructions<'a> {
    type Output = Instruction<'a>;

    fn index(&self, id: Id) -> &Self::Output {
        &self.all[id.0 as usize]
    }
}

impl Step {
    pub fn new(id: Id) -> Self {
        Self {
            id,
            key: id,
            live: Scratch::all(),
            unsaved: true,
            heat: 0.0,
        }
    }

    /// Another instruction in the same place.
    pub fn with(self, id: Id) -> Self {
        Self {
            id,
            key: id,
            ..self
        }
    }
}

impl Line<'_> {
    /// Whether it is there only in a build with debug info.
    pub fn is_debug(&self) -> bool {
        matches!(self, Self::Marker(_) | Self::Location(_))
    }
}

impl Function<'_> {
    pub fn is_open(&self) -> bool {
        self.fate == Fate::Open
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.body.iter().filter_map(|line| match line {
            Line::Code(step) => Some(step),
            _ => None,
        })
    }
}

/// Gives generated text the lifetime of parsed text.
pub fn keep(text: &str) -> &'static str {
    ustr::ustr(text).as_str()
}

/// The words of `text` that could be symbols, with any quotes.
pub fn symbols(text: &str) -> impl Iterator<Item = &str> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$');
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start_matches(|c| c != '"' && (!is_part(c) || c == '$'));
            let length = match rest.starts_with('"') {
                true => super::quoted::at_start(rest).map_or(rest.len(), str::len),
                false => rest.find(|c| !is_part(c)).unwrap_or(rest.len()),
            };
            let word;
            (word, rest) = rest.split_at(length);
            if !word.starts_with(|c: char| c.is_ascii_digit()) {
                return Some(word).filter(|word| !word.is_empty());
            }
        }
    })
}
