//! Splits LLVM's assembly text into functions and the text between them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::{Facts, Traits};
use super::program::{
    Fate, Function, Instructions, Line, Piece, Program, Step, UnwindTables, symbols,
};
use super::quoted;
use crate::asm::isa::{Binds, Isa};

/// What the text outside functions refers to.
#[derive(Default)]
pub struct Data<'a> {
    /// The symbols named after each label.
    pub references: FxHashMap<&'a str, Vec<&'a str>>,
    /// The symbols named in sections that a linker keeps by their name or flags.
    pub kept: Vec<&'a str>,
    pub globals: Vec<&'a str>,
    /// The local labels that tables of addresses hold.
    pub table_targets: FxHashSet<&'a str>,
    /// The local labels that anything but debug info names.
    named: FxHashSet<&'a str>,
}

pub fn parse<'a>(text: &'a str, isa: Isa, facts: &Facts) -> (Program<'a>, Data<'a>) {
    let mut parser = Parser {
        program: Program {
            isa,
            pieces: Vec::new(),
            functions: Vec::new(),
            by_name: FxHashMap::default(),
            instructions: Instructions::new(isa),
            files: Vec::new(),
            preamble: Vec::new(),
            unwind_tables: UnwindTables::None,
        },
        data: Data::default(),
        by_section: FxHashMap::default(),
        is_statement: true,
        frames_are_debug: false,
        has_other_features: false,
        pushed_options: Vec::new(),
    };
    for section in sections(text) {
        parser.section(section, facts);
    }
    parser.finish()
}

struct Parser<'a> {
    program: Program<'a>,
    data: Data<'a>,
    by_section: FxHashMap<&'a str, usize>,
    is_statement: bool,
    frames_are_debug: bool,
    /// RISC-V's `.option arch` is in force.
    has_other_features: bool,
    /// What `has_other_features` was at each `.option push`.
    pushed_options: Vec<bool>,
}

/// Cuts the text before each `.section` directive that is not in inline assembly.
pub fn sections(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (mut end, mut inline) = (0, false);
        loop {
            let next = text[end..]
                .find("\n\t.section\t")
                .map_or(text.len(), |at| end + at + 1);
            let part = &text[end..next];
            if !part.starts_with("\t.section\t.debug_") && part.contains("APP\n") {
                inline = part
                    .lines()
                    .filter_map(inline_marker)
                    .next_back()
                    .unwrap_or(inline);
            }
            end = next;
            if !inline || end == text.len() {
                break;
            }
        }
        let section;
        (section, text) = text.split_at(end);
        Some(section).filter(|section| !section.is_empty())
    })
}

/// Whether the line opens inline assembly, if it opens or closes it.
pub(crate) fn inline_marker(line: &str) -> Option<bool> {
    match line {
        "\t#APP" | "\t@APP" => Some(true),
        "\t#NO_APP" | "\t@NO_APP" => Some(false),
        _ => None,
    }
}

impl<'a> Parser<'a> {
    fn section(&mut self, text: &'a str, facts: &Facts) {
        let (opening, rest) = text.split_once('\n').unwrap_or((text, ""));
        let name = opening
            .strip_prefix("\t.section\t")
            .and_then(|rest| quoted::at_start(rest).or(rest.split(',').next()));
        let name = name.unwrap_or_default().trim_matches('"');
        if name.starts_with(".debug_") {
            return self.program.pieces.push(Piece::Text(text));
        }
        if let Some(&index) = self.by_section.get(opening) {
            let function = &mut self.program.functions[index];
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            match line
                .strip_suffix(':')
                .filter(|label| label.starts_with(".Lsec_end"))
            {
                Some(label) if after.is_empty() && function.is_open() => {
                    return function.section_end = Some(label);
                }
                // It does not have the section to itself.
                _ => function.fate = Fate::Untouched,
            }
        }
        let rest = self.function(text, name, facts).unwrap_or(text);
        self.verbatim(rest, name, opening);
    }

    /// Reads the function that opens a section, and returns the text after it.
    fn function(&mut self, text: &'a str, section: &'a str, facts: &Facts) -> Option<&'a str> {
        let lines: Vec<&str> = text.lines().collect();
        let label = lines.iter().position(|line| !line.starts_with('\t'))?;
        let name = lines[label].strip_suffix(':')?;
        let traits = facts.of(name);
        let size = format!("\t.size\t{name},");
        let end = lines.iter().position(|line| line.starts_with(&size))?;
        let closing = ["\t.cfi_endproc", "\t.cantunwind", "\t.fnend"];
        let after = end
            + 1
            + lines[end + 1..]
                .iter()
                .take_while(|line| closing.contains(line) || is_numbered_file(line))
                .count();
        let header = lines[..label].to_vec();
        if end < label || !header.iter().any(|line| line.ends_with("function")) {
            return None;
        }

        let usual = [
            ".section\t",
            ".p2align\t",
            ".type\t",
            ".globl\t",
            ".hidden\t",
            ".code\t",
            ".thumb_func",
        ];
        let is_usual = |line: &&str| usual.iter().any(|start| line[1..].starts_with(start));
        let has_other_features = self.has_other_features;
        let is_open = traits.contains(Traits::ORDINARY)
            && !has_other_features
            && section.starts_with(".text.")
            // The linker may drop it for another object's copy.
            && !lines[0].contains(",comdat")
            && header.iter().all(is_usual)
            && lines[after..]
                .iter()
                .all(|line| !line.ends_with("function"));
        let is_statement = self.is_statement;
        let body = self.body(&lines[label + 1..end]);
        let (files, trailer): (Vec<_>, Vec<_>) =
            (lines[end..after].iter()).partition(|line| is_numbered_file(line));
        self.program.files.extend(files);
        // On Arm, a table of handlers would come before `.fnend`.
        let is_closed = body.contains(&Line::Frame("\t.cfi_startproc"))
            == trailer.contains(&closing[0])
            && body.contains(&Line::Directive("\t.fnstart")) == trailer.contains(&closing[2]);
        let is_local = !header
            .iter()
            .any(|line| line.starts_with("\t.globl") || line.starts_with("\t.weak"));
        if !is_local {
            self.data.globals.push(name);
        }
        let is_named = traits.contains(Traits::NAMED);
        if is_kept(section, lines[0]) || is_named {
            self.data.kept.push(name);
        }
        let index = self.program.functions.len();
        self.by_section.entry(lines[0]).or_insert(index);
        self.program.by_name.insert(name, index);
        self.program.pieces.push(Piece::Function(index));
        self.program.functions.push(Function {
            name,
            section,
            header,
            body,
            trailer,
            section_end: None,
            is_statement,
            is_local: is_local && !is_named,
            has_other_features,
            fate: if is_open && is_closed && self.by_section[lines[0]] == index {
                Fate::Open
            } else {
                Fate::Untouched
            },
            is_warm: true,
        });
        let length: usize = lines[..after].iter().map(|line| line.len() + 1).sum();
        Some(text.get(length..).unwrap_or_default())
    }

    fn body(&mut self, lines: &[&'a str]) -> Vec<Line<'a>> {
        let (mut inline, mut in_table, mut conditions) = (false, false, 0u8);
        let mut body = Vec::with_capacity(lines.len());
        for &line in lines {
            let marker = inline_marker(line);
            inline = marker.unwrap_or(inline);
            self.note_state(line);
            body.push(if inline || marker.is_some() {
                Line::Inline(line)
            } else if let Some(label) = line.strip_suffix(':').filter(|_| !line.starts_with('\t')) {
                in_table = label.starts_with(".LJTI");
                Line::Label(label)
            } else if in_table && line.starts_with("\tb.w\t") {
                // Thumb's table may consist of jumps. They are found by offset, so count as data.
                Line::Directive(line)
            } else if line.starts_with("\t.loc\t") {
                Line::Location(line)
            } else if is_numbered_file(line) {
                self.program.files.push(line);
                continue;
            } else if line.starts_with("\t.cfi_") {
                Line::Frame(line)
            } else if line.starts_with('\t')
                && line[1..].starts_with(|c: char| c.is_ascii_alphabetic())
            {
                let id = self
                    .program
                    .instructions
                    .intern(line.trim(), conditions > 0);
                conditions = match self.program.instructions[id].binds {
                    Binds::Conditions(count) => count,
                    _ => conditions.saturating_sub(1),
                };
                Line::Code(Step::new(id))
            } else {
                Line::Directive(line)
            });
            if let Some(Line::Directive(_) | Line::Inline(_)) = body.last() {
                for label in symbols(line).filter(|word| word.starts_with(".L")) {
                    self.data.named.insert(label);
                    self.data.table_targets.insert(label);
                }
            }
        }
        body
    }

    fn verbatim(&mut self, text: &'a str, section: &str, opening: &str) {
        let is_kept = is_kept(section, opening);
        let is_table = !section.starts_with(".gcc_except_table");
        let (mut owner, mut start, mut offset) = ("", 0, 0);
        for whole in text.split_inclusive('\n') {
            let line = whole.trim_end();
            offset += whole.len();
            self.note_state(line);
            let (word, operands) = line
                .trim_start()
                .split_once(['\t', ' '])
                .unwrap_or((line.trim_start(), ""));
            match word {
                ".file" if is_numbered_file(line) => {
                    self.program
                        .pieces
                        .push(Piece::Text(&text[start..offset - whole.len()]));
                    self.program.files.push(line);
                    start = offset;
                }
                ".syntax" | ".eabi_attribute" | ".cpu" | ".fpu" | ".arch" | ".arch_extension"
                | ".attribute" => {
                    self.program.preamble.push(line);
                }
                ".globl" | ".weak" => self.data.globals.push(operands),
                ".ascii" | ".asciz" | ".section" | ".type" | ".size" | ".file" | ".loc" => {}
                _ if word.ends_with(':') && operands.is_empty() => owner = &word[..word.len() - 1],
                _ => {
                    let mut names = symbols(operands).peekable();
                    let owner = match word {
                        ".set" | ".thumb_set" => names.next().unwrap_or_default(),
                        _ if operands.starts_with('=') => word,
                        _ => owner,
                    };
                    for name in names {
                        self.data.references.entry(owner).or_default().push(name);
                        if is_kept {
                            self.data.kept.push(name);
                        }
                        if name.starts_with(".L") {
                            self.data.named.insert(name);
                            if is_table {
                                self.data.table_targets.insert(name);
                            }
                        }
                    }
                }
            }
        }
        self.program.pieces.push(Piece::Text(&text[start..]));
    }

    /// Follows the assembler's state that outlasts a function.
    fn note_state(&mut self, line: &str) {
        if line.starts_with("\t.loc\t") {
            if let Some((_, flag)) = line.split_once("is_stmt ") {
                self.is_statement = flag.starts_with('1');
            }
        } else if line == "\t.cfi_sections .debug_frame" {
            self.frames_are_debug = true;
        } else if let Some(option) = line.strip_prefix("\t.option\t") {
            match option {
                "push" => self.pushed_options.push(self.has_other_features),
                "pop" => self.has_other_features = self.pushed_options.pop().unwrap_or(false),
                _ => self.has_other_features |= option.starts_with("arch") || option == "norvc",
            }
        }
    }

    fn finish(mut self) -> (Program<'a>, Data<'a>) {
        for instruction in &self.program.instructions.all {
            let labels = symbols(instruction.operands()).filter(|word| word.starts_with(".L"));
            self.data.named.extend(labels);
        }
        for line in self
            .program
            .functions
            .iter_mut()
            .flat_map(|function| &mut function.body)
        {
            match *line {
                Line::Label(label)
                    if label.starts_with(".L") && !self.data.named.contains(label) =>
                {
                    *line = Line::Marker(label);
                }
                Line::Frame(_) if self.frames_are_debug => {
                    self.program.unwind_tables = UnwindTables::Debug
                }
                Line::Frame(_) => self.program.unwind_tables = UnwindTables::Loaded,
                _ => {}
            }
        }
        (self.program, self.data)
    }
}

/// The number that a `.file` directive gives a source file.
pub(crate) fn file_number(line: &str) -> Option<u64> {
    let operands = line.strip_prefix("\t.file\t")?;
    operands.split_whitespace().next()?.parse().ok()
}

fn is_numbered_file(line: &str) -> bool {
    file_number(line).is_some()
}

/// Whether a section is one that linkers and their scripts keep though nothing refers to it.
fn is_kept(section: &str, opening: &str) -> bool {
    let collected = [
        ".text",
        ".rodata",
        ".data",
        ".sdata",
        ".srodata",
        ".tdata",
        ".gcc_except_table",
        ".ARM.",
    ];
    let flags = opening
        .rsplit_once(",\"")
        .and_then(|(_, rest)| rest.split('"').next());
    !collected.iter().any(|start| section.starts_with(start))
        || flags.is_some_and(|flags| flags.contains('R'))
}
