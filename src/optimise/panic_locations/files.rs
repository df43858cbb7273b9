//! Keeps the names of files in one list, where each starts with a part of the one before.
//!
//! A location then holds an address inside that list, which no real text has, and the name's number
//! as its length. Only the function that formats a `&str` gets to see the pair, as [`super::escape`]
//! proves. Its stand-in spells the name out in its own frame, so the writer still gets it in one piece.

use std::fmt::Write;

use super::printer::{PRINTER, Printer, STAND_IN};
use crate::names::SPELLS_FILE;

/// What a location holds in the place of a name's address.
pub const MARK: &str = "getelementptr (i8, ptr @panic.names, i32 1)";

/// About what the stand-in takes.
const BYTES_OF_CODE: usize = 110;

pub struct List {
    /// Sorted, and each once.
    names: Vec<Vec<u8>>,
    /// For each name, how many bytes of the last one stay, how many follow, and those.
    bytes: Vec<u8>,
}

impl List {
    /// `None` if a name is too long for it, or the list would save nothing.
    pub fn of(mut names: Vec<Vec<u8>>, word: usize) -> Option<Self> {
        names.sort();
        names.dedup();
        let (mut bytes, mut last) = (Vec::new(), &[][..]);
        for name in &names {
            let length = u8::try_from(name.len()).ok()?;
            let kept = name.iter().zip(last).take_while(|(a, b)| a == b).count();
            bytes.extend([kept as u8, length - kept as u8]);
            bytes.extend(&name[kept..]);
            last = name;
        }
        let plain: usize = names.iter().map(|it| it.len() + 1 + 2 * word).sum();
        (bytes.len() + BYTES_OF_CODE < plain).then_some(Self { names, bytes })
    }

    pub fn place_of(&self, name: &[u8]) -> usize {
        (self.names.binary_search_by(|it| it[..].cmp(name))).expect("it was listed")
    }

    /// The list and the printer's stand-in. A name's number is its place.
    pub fn ir(&self, printer: Option<&Printer>, word: usize, attributes: &str) -> String {
        let bytes = printer.map_or(&[0; 2][..], |_| &self.bytes);
        let mut ir = format!("@panic.names = private constant [{} x i8] c\"", bytes.len());
        bytes.iter().for_each(|it| _ = write!(ir, "\\{it:02X}"));
        ir += "\", align 1\n";
        let Some(printer) = printer else { return ir };
        let int = format!("i{}", word * 8);
        let longest = self.names.iter().map(Vec::len).max().unwrap_or_default();
        // Without the printer's frames, there is room on the stack for the name.
        let print = match printer.only_writes {
            true => format!(
                "%writer = load ptr, ptr %formatter
                %vtable_field = getelementptr ptr, ptr %formatter, i32 1
                %vtable = load ptr, ptr %vtable_field
                %method = getelementptr ptr, ptr %vtable, i32 3
                %write_str = load ptr, ptr %method
                %failed = call zeroext i1 %write_str(ptr %writer, ptr %name, {int} %length)"
            ),
            false => format!(
                "store ptr %name, ptr %text
                %text_length = getelementptr {int}, ptr %text, i32 1
                store {int} %length, ptr %text_length
                %failed = call zeroext i1 @{PRINTER}(ptr %text, ptr %formatter)"
            ),
        };
        ir + &format!(
            "declare zeroext i1 @{PRINTER}(ptr, ptr)
            define zeroext i1 @{STAND_IN}(ptr %given, ptr %formatter) {attributes} {{
            entry:
              %address = load ptr, ptr %given
              %is_listed = icmp eq ptr %address, {MARK}
              br i1 %is_listed, label %listed, label %plain
            listed:
              %spelled = tail call zeroext i1 @{SPELLS_FILE}(ptr %given, ptr %formatter)
              ret i1 %spelled
            plain:
              %printed = tail call zeroext i1 @{PRINTER}(ptr %given, ptr %formatter)
              ret i1 %printed
            }}
            define zeroext i1 @{SPELLS_FILE}(ptr %given, ptr %formatter) {attributes} noinline {{
            entry:
              %name = alloca [{longest} x i8], align 1
              %text = alloca [2 x {int}], align {word}
              %length_field = getelementptr {int}, ptr %given, i32 1
              %place = load {int}, ptr %length_field
              br label %next_name
            next_name:
              %left = phi {int} [ %place, %entry ], [ %fewer, %whole ]
              %row = phi ptr [ @panic.names, %entry ], [ %from, %whole ]
              %kept_byte = load i8, ptr %row
              %kept = zext i8 %kept_byte to {int}
              %added_field = getelementptr i8, ptr %row, i32 1
              %added_byte = load i8, ptr %added_field
              %added = zext i8 %added_byte to {int}
              %length = add {int} %kept, %added
              %first = getelementptr i8, ptr %row, i32 2
              br label %test
            test:
              %at = phi {int} [ %kept, %next_name ], [ %after, %copy ]
              %from = phi ptr [ %first, %next_name ], [ %on, %copy ]
              %is_whole = icmp eq {int} %at, %length
              br i1 %is_whole, label %whole, label %copy
            copy:
              %byte = load i8, ptr %from
              %to = getelementptr i8, ptr %name, {int} %at
              store i8 %byte, ptr %to
              %on = getelementptr i8, ptr %from, i32 1
              %after = add {int} %at, 1
              br label %test
            whole:
              %fewer = sub {int} %left, 1
              %is_found = icmp eq {int} %left, 0
              br i1 %is_found, label %found, label %next_name
            found:
              {print}
              ret i1 %failed
            }}\n"
        )
    }
}
