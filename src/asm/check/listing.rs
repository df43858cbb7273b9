//! The checker's own reading of assembly text.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

/// The loaded part of a text.
pub(super) struct Listing<'a> {
    pub entries: Vec<Entry<'a>>,
    pub labels: FxHashMap<&'a str, usize>,
    /// Each function's name and entries, in text order.
    pub functions: Vec<(&'a str, std::ops::Range<usize>)>,
    pub aliases: FxHashMap<&'a str, &'a str>,
    /// The local labels that code or data names.
    pub named: FxHashSet<&'a str>,
}

pub(super) struct Entry<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub frame: Option<Arc<Frame<'a>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Label,
    Instruction,
    /// Data, a change of section, or anything else that control must not run into.
    Other,
}

/// What the `.cfi` directives say at one instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Frame<'a> {
    /// Empty for the stack pointer.
    pub base: &'a str,
    /// How far the stack has grown since the function's entry, if `base` is the stack pointer.
    pub depth: i64,
    pub saved: BTreeMap<&'a str, i64>,
    /// The directives that name a handler, and others that are not interpreted.
    pub rest: Vec<&'a str>,
}

/// These say nothing of what the code does.
const IGNORED: &[&str] = &[
    ".loc",
    ".file",
    ".p2align",
    ".code",
    ".thumb_func",
    ".globl",
    ".hidden",
    ".fnstart",
    ".fnend",
    ".cantunwind",
];

impl<'a> Listing<'a> {
    /// `pushed` is the bytes that a call puts on the stack.
    pub fn read(text: &'a str, pushed: i64) -> Self {
        let mut listing = Self {
            entries: Vec::new(),
            labels: FxHashMap::default(),
            functions: Vec::new(),
            aliases: FxHashMap::default(),
            named: FxHashSet::default(),
        };
        let mut frames = Frames {
            pushed,
            current: None,
            remembered: Vec::new(),
        };
        let mut is_function = FxHashSet::default();
        for section in text
            .split("\n\t.section\t")
            .filter(|section| !section.starts_with(".debug_"))
        {
            listing.entries.push(Entry {
                kind: Kind::Other,
                text: "",
                frame: None,
            });
            for line in section
                .lines()
                .skip(1)
                .map(str::trim)
                .filter(|line| !line.is_empty())
            {
                let (word, operands) = parts(line);
                let (first, second) = operands.split_once(',').unwrap_or((operands, ""));
                let kind = match word {
                    _ if IGNORED.contains(&word) => continue,
                    _ if word.starts_with(".cfi_") => {
                        frames.follow(line);
                        continue;
                    }
                    ".type" => {
                        is_function.extend(second.ends_with("function").then_some(first));
                        continue;
                    }
                    ".size" => {
                        let start = listing
                            .labels
                            .get(first)
                            .filter(|_| is_function.contains(first));
                        listing
                            .functions
                            .extend(start.map(|&start| (first, start + 1..listing.entries.len())));
                        continue;
                    }
                    ".set" | ".thumb_set" => {
                        listing.aliases.insert(first, second.trim());
                        Kind::Other
                    }
                    _ if line.ends_with(':') => Kind::Label,
                    _ if line.starts_with(|c: char| c.is_ascii_alphabetic()) => Kind::Instruction,
                    _ => Kind::Other,
                };
                let text = line.strip_suffix(':').unwrap_or(line);
                if kind == Kind::Label {
                    listing.labels.insert(text, listing.entries.len());
                } else if !word.starts_with(".asci") {
                    listing
                        .named
                        .extend(words(operands).filter(|word| word.starts_with(".L")));
                }
                let frame = frames.current.clone().filter(|_| kind == Kind::Instruction);
                listing.entries.push(Entry { kind, text, frame });
            }
        }
        listing
    }
}

struct Frames<'a> {
    pushed: i64,
    current: Option<Arc<Frame<'a>>>,
    remembered: Vec<Frame<'a>>,
}

impl<'a> Frames<'a> {
    fn follow(&mut self, line: &'a str) {
        let (word, operands) = parts(line);
        match word {
            ".cfi_startproc" => {
                (self.current, self.remembered) = (Some(Arc::default()), Vec::new())
            }
            ".cfi_endproc" => self.current = None,
            _ => {}
        }
        let Some(frame) = self.current.as_mut().map(Arc::make_mut) else {
            return;
        };
        let register = operands.split(',').next().unwrap_or_default();
        let base = if register == "%rsp" || register == "sp" {
            ""
        } else {
            register
        };
        let number = operands
            .rsplit(' ')
            .next()
            .and_then(|last| last.parse().ok())
            .unwrap_or(0);
        match &word[".cfi_".len()..] {
            "startproc" | "sections" => {}
            "def_cfa" => (frame.base, frame.depth) = (base, number - self.pushed),
            "def_cfa_register" => frame.base = base,
            "def_cfa_offset" => frame.depth = number - self.pushed,
            "adjust_cfa_offset" => frame.depth += number,
            "offset" if register == "%rip" && number == -8 => _ = frame.saved.remove(register),
            "offset" => _ = frame.saved.insert(register, number),
            "restore" => _ = frame.saved.remove(register),
            "remember_state" => self.remembered.push(frame.clone()),
            "restore_state" => {
                *frame = self.remembered.pop().unwrap_or_else(|| Frame {
                    rest: vec![line],
                    ..Frame::default()
                })
            }
            // The size of pushed arguments, which counts only if there are handlers.
            "escape" if register == "0x2e" => {
                frame.rest.retain(|earlier| !earlier.contains(" 0x2e,"));
                if !frame.rest.is_empty() && !operands.ends_with(" 0x00") {
                    frame.rest.push(line);
                }
            }
            _ => frame.rest.push(line),
        }
    }
}

/// The mnemonic or directive, and its operands.
pub(super) fn parts(line: &str) -> (&str, &str) {
    line.split_once(['\t', ' ']).unwrap_or((line, ""))
}

pub(super) fn words(operands: &str) -> impl Iterator<Item = &str> {
    operands
        .split(|c: char| !c.is_ascii_alphanumeric() && !"_.$".contains(c))
        .filter(|word| !word.is_empty())
}
