//! Makes one assembly text of the pieces' texts.
//!
//! It takes each piece's own functions and their debug info, and the data from the first.

use std::collections::BTreeMap;
use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::data::Data;
use crate::asm::{file_number, quoted};
use crate::ir::pieces::CUT;

/// The directives that debug sections consist of.
const DEBUG_DATA: [&str; 12] = [
    ".ascii", ".asciz", ".byte", ".half", ".long", ".p2align", ".quad", ".short", ".sleb128",
    ".uleb128", ".word", ".zero",
];
const SECTION: &str = "\t.section\t";

/// One piece's text, taken apart.
struct Parts<'t> {
    functions: &'t str,
    /// Where its debug info takes the sections of those functions to end.
    ends_of_code: Vec<&'t str>,
    /// All else that follows the last function of the module.
    ending: Vec<&'t str>,
    /// The ending's sections of debug info.
    debug: Vec<&'t str>,
    data: Data<'t>,
}

/// `None` if the data depends on the piece, as it does when LLVM adds a thunk.
pub(super) fn join(texts: &[String]) -> Option<String> {
    let parts = (0..texts.len()).map(|piece| Parts::of(&texts[piece], piece, texts.len()));
    let parts: Vec<_> = parts
        .collect::<Option<_>>()
        .filter(|it: &Vec<_>| !it.is_empty())?;
    let raised = (parts[0].data).to_suit(&Vec::from_iter(parts[1..].iter().map(|it| &it.data)))?;

    let (mut code, mut debug) = (files(texts), String::new());
    let mut defined = FxHashSet::from_iter(parts[0].ending.iter().copied().flat_map(labels));
    let mut has_line_table = parts[0].debug.iter().any(|it| is_line_table(it));
    for (piece, parts) in parts.iter().enumerate() {
        // All units name the one line table that the assembler makes.
        let is_wanted = |section: &&&str| {
            piece > 0 && !(is_line_table(section) && std::mem::replace(&mut has_line_table, true))
        };
        let sections = Vec::from_iter(parts.debug.iter().filter(is_wanted).copied());
        let own = (sections.iter().chain(&parts.ends_of_code).copied()).chain([parts.functions]);
        let taken = own.flat_map(labels).filter(|it| !defined.insert(*it));
        let renamer = Renamer {
            taken: taken.collect(),
            piece,
        };
        renamer.append(&standing_alone(parts.functions), &mut code);
        (parts.ends_of_code.iter()).for_each(|end| renamer.append(end, &mut code));
        if !parts.ends_of_code.is_empty() {
            // What follows would seem to lie in the last function's section.
            code.extend([SECTION, ".text\n"]);
        }
        let mut opened = FxHashSet::default();
        for section in sections {
            let (opening, contents) = section.split_once('\n')?;
            debug.extend([opening, "\n"]);
            let name = opening.trim_start_matches(SECTION).split(',').next()?;
            if name.starts_with(".debug_") && opened.insert(name) {
                _ = writeln!(debug, "{}:", renamer.start_of(name));
            }
            renamer.append(contents, &mut debug);
        }
    }
    let ending = parts[0].ending.iter().flat_map(|it| it.lines());
    for line in ending.filter(|line| file_number(line).is_none()) {
        if let Some(alignment) = line.strip_suffix(':').and_then(|name| raised.get(name)) {
            _ = writeln!(code, "\t.p2align\t{alignment}, 0x0");
        }
        code.extend([line, "\n"]);
    }
    Some(code + &debug)
}

impl<'t> Parts<'t> {
    fn of(text: &'t str, piece: usize, count: usize) -> Option<Self> {
        let (start, end) = (format!("{SECTION}{CUT},"), format!("\t.size\t{CUT}"));
        let (mut functions, mut rest) = ("", text);
        for cut in 0..count {
            let (before, after) = rest.split_once(&start)?;
            rest = after.split_once(&end)?.1.split_once('\n')?.1;
            for closing in ["\t.cfi_endproc\n", "\t.cantunwind\n", "\t.fnend\n"] {
                rest = rest.strip_prefix(closing).unwrap_or(rest);
            }
            functions = if cut == piece { before } else { functions };
        }
        let openings = functions.lines().filter(|it| opens_section(it));
        let mut with_only_code = FxHashSet::from_iter(openings);
        let [mut ends_of_code, mut ending, mut debug, mut data] = [const { Vec::new() }; 4];
        while !rest.is_empty() {
            let (line, after) = rest.split_once('\n')?;
            let is_end = opens_section(line) && after.starts_with(".Lsec_end");
            let is_debug = is_end || line.starts_with("\t.section\t.debug_");
            let contents = after.split_inclusive('\n');
            let contents = contents.take_while(|it| is_debug && is_debug_data(it));
            let part;
            (part, rest) = rest.split_at(line.len() + 1 + contents.map(str::len).sum::<usize>());
            if is_end && with_only_code.contains(line) {
                ends_of_code.push(part);
                continue;
            }
            ending.push(part);
            if is_debug {
                debug.push(part);
            } else if file_number(line).is_none() {
                data.push(line);
                if piece == 0 {
                    with_only_code.remove(line);
                }
            }
        }
        Some(Self {
            functions,
            ends_of_code,
            ending,
            debug,
            data: Data::of(data),
        })
    }
}

fn labels(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.strip_suffix(':'))
}

/// LLVM names the usual sections by directives of their own.
pub(super) fn opens_section(line: &str) -> bool {
    line.starts_with(SECTION) || ["\t.text", "\t.data", "\t.bss"].contains(&line)
}

fn is_debug_data(line: &str) -> bool {
    let is_label = |word: &str| word.starts_with(".L") && word.ends_with(':');
    (line.split_whitespace().next()).is_none_or(|word| is_label(word) || DEBUG_DATA.contains(&word))
}

fn is_line_table(section: &str) -> bool {
    section.starts_with("\t.section\t.debug_line,")
}

/// The directives that number all pieces' source files. A piece passes over the numbers of earlier ones.
fn files(texts: &[String]) -> String {
    let mut numbered = BTreeMap::new();
    for line in texts.iter().flat_map(|text| text.lines()) {
        if let Some(number) = file_number(line) {
            numbered.entry(number).or_insert(line);
        }
    }
    numbered
        .into_values()
        .flat_map(|line| [line, "\n"])
        .collect()
}

/// Without the numbers of files, and with the state that the line table starts in.
fn standing_alone(functions: &str) -> String {
    let (mut out, mut is_first) = (String::with_capacity(functions.len()), true);
    for line in functions.lines().filter(|it| file_number(it).is_none()) {
        out += line;
        if line.starts_with("\t.loc\t")
            && std::mem::take(&mut is_first)
            && !line.contains("is_stmt")
        {
            out += " is_stmt 1";
        }
        out.push('\n');
    }
    out
}

struct Renamer<'t> {
    /// The piece's labels that an earlier one has too.
    taken: FxHashSet<&'t str>,
    piece: usize,
}

impl Renamer<'_> {
    /// Debug info counts offsets from the start of its sections.
    fn start_of(&self, section: &str) -> String {
        format!(".L{section}{:09}", self.piece)
    }

    /// Appends a piece's text, with the labels that one compilation would have given it where they can
    /// reach the object, and with labels of its own in place of those that are taken.
    fn append(&self, mut text: &str, out: &mut String) {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
        // A `$` at the start marks an immediate.
        while let Some(at) = text.find(|c| c == '"' || (c != '$' && is_in_name(c))) {
            let (before, rest) = text.split_at(at);
            let length = match rest.starts_with('"') {
                true => (rest.lines().next().and_then(quoted::at_start)).map_or(1, str::len),
                false => rest.find(|c| !is_in_name(c)).unwrap_or(rest.len()),
            };
            let word;
            (word, text) = rest.split_at(length);
            *out += before;
            let is_offset = word.starts_with(".debug_")
                && [".long\t", ".word\t", ".quad\t"]
                    .iter()
                    .any(|it| out.ends_with(it));
            _ = match self.without_cuts_counted(word) {
                Some(label) => out.write_str(&label),
                None if is_offset => out.write_str(&self.start_of(word)),
                // Each compilation numbers its temporary labels from zero.
                None if word.starts_with(".L") && self.taken.contains(word) => {
                    write!(out, "{word}{:09}", self.piece)
                }
                None => out.write_str(word),
            };
        }
        *out += text;
    }

    /// These labels hold their function's number, which counts the cuts before it.
    fn without_cuts_counted(&self, label: &str) -> Option<String> {
        let stem = ["GCC_except_table", ".LCPI"]
            .into_iter()
            .find(|stem| label.starts_with(stem))?;
        let rest = &label[stem.len()..];
        let (number, tail) = rest.split_at(rest.find('_').unwrap_or(rest.len()));
        let number = number.parse::<usize>().ok()?.checked_sub(self.piece)?;
        Some(format!("{stem}{number}{tail}"))
    }
}
