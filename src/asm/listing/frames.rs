//! Rows of the unwind table, and the fewest directives that lead from one to the next.

use std::fmt::Write;

use crate::asm::isa::{Isa, Stack};

/// How to find the caller's registers at one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row<'a> {
    /// The frame's address is this register plus `offset`.
    base: &'a str,
    offset: i32,
    /// Where registers are saved, relative to the frame's address. Sorted.
    saved: Vec<(&'a str, i32)>,
    /// The directive that gives the size of the pushed arguments.
    arguments: &'a str,
}

const NO_ARGUMENTS: &str = "\t.cfi_escape 0x2e, 0x00";

impl<'a> Row<'a> {
    /// The row at the first instruction of a function, and at a return.
    pub fn at_entry(isa: Isa) -> Self {
        let (base, offset) = if isa == Isa::X86 {
            ("%rsp", 8)
        } else {
            ("sp", 0)
        };
        Self {
            base,
            offset,
            saved: Vec::new(),
            arguments: NO_ARGUMENTS,
        }
    }

    /// The row before an instruction of an epilogue, given the row after it.
    pub fn before(mut self, stack: &Stack) -> Self {
        if let Stack::Release { restores, bytes } = stack {
            self.offset += bytes;
            for &(register, slot) in restores {
                // The last load of a register is the one that restores it.
                if self.saved.iter().all(|(name, _)| *name != register) {
                    self.save(register, slot - self.offset);
                }
            }
        }
        self
    }

    pub fn push(&mut self, bytes: i32) {
        self.offset += bytes;
    }

    pub fn save(&mut self, register: &'a str, offset: i32) {
        self.saved.retain(|(name, _)| *name != register);
        self.saved.push((register, offset));
        self.saved.sort_unstable();
    }

    /// The size of the pushed arguments matters only to a landing pad.
    pub fn forget_arguments(&mut self) {
        self.arguments = NO_ARGUMENTS;
    }

    /// Follows a directive. `None` if it is not understood.
    pub fn apply(&mut self, directive: &'a str) -> Option<()> {
        let (name, operands) = directive.strip_prefix("\t.cfi_")?.split_once(' ')?;
        let (first, second) = operands.split_once(", ").unwrap_or((operands, ""));
        match name {
            "def_cfa" => (self.base, self.offset) = (first, second.parse().ok()?),
            "def_cfa_register" => self.base = first,
            "def_cfa_offset" => self.offset = first.parse().ok()?,
            "adjust_cfa_offset" => self.offset += first.parse::<i32>().ok()?,
            "offset" => self.save(first, second.parse().ok()?),
            "restore" => self.saved.retain(|(name, _)| *name != first),
            "escape" if first == "0x2e" && !second.contains(',') => self.arguments = directive,
            _ => return None,
        }
        Some(())
    }
}

/// Writes the directives of one unwind entry.
pub struct RowWriter<'a> {
    entry: Row<'a>,
    written: Row<'a>,
    /// The entry row is on the unwinder's stack of remembered rows.
    remembers: bool,
}

impl<'a> RowWriter<'a> {
    pub fn new(isa: Isa) -> Self {
        Self {
            entry: Row::at_entry(isa),
            written: Row::at_entry(isa),
            remembers: false,
        }
    }

    /// For an entry that covers many functions, and so returns to the entry row often.
    pub fn remembering(isa: Isa, out: &mut String) -> Self {
        *out += "\t.cfi_remember_state\n";
        Self {
            remembers: true,
            ..Self::new(isa)
        }
    }

    /// Makes `row` hold from the next instruction on.
    pub fn advance(&mut self, row: &Row<'a>, out: &mut String) {
        if *row == self.written {
            return;
        }
        let mut direct = String::new();
        let bytes = changes(&self.written, row, &mut direct);
        let mut afresh = String::from("\t.cfi_restore_state\n\t.cfi_remember_state\n");
        let is_shorter = self.remembers && 2 + changes(&self.entry, row, &mut afresh) < bytes;
        *out += if is_shorter { &afresh } else { &direct };
        self.written = row.clone();
    }
}

/// Writes the directives that turn `old` into `new`, and returns about how many bytes they take.
fn changes(old: &Row, new: &Row, out: &mut String) -> usize {
    let mut bytes = 0;
    let mut say = |size: usize, directive: std::fmt::Arguments| {
        bytes += size;
        let _ = writeln!(out, "{directive}");
    };
    match (old.base == new.base, old.offset == new.offset) {
        (true, true) => {}
        (true, false) => say(2, format_args!("\t.cfi_def_cfa_offset {}", new.offset)),
        (false, true) => say(2, format_args!("\t.cfi_def_cfa_register {}", new.base)),
        (false, false) => say(
            3,
            format_args!("\t.cfi_def_cfa {}, {}", new.base, new.offset),
        ),
    }
    for (register, _) in old
        .saved
        .iter()
        .filter(|(name, _)| new.saved.iter().all(|(other, _)| other != name))
    {
        // libgcc takes "restore" to mean "not saved", whatever the rule at entry was.
        match *register {
            "%rip" => say(2, format_args!("\t.cfi_offset %rip, -8")),
            _ => say(1, format_args!("\t.cfi_restore {register}")),
        }
    }
    for (register, offset) in new.saved.iter().filter(|rule| !old.saved.contains(rule)) {
        say(2, format_args!("\t.cfi_offset {register}, {offset}"));
    }
    if old.arguments != new.arguments {
        say(2, format_args!("{}", new.arguments));
    }
    bytes
}
