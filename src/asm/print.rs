//! Turns the program and its shared code back into text.
//!
//! On x86-64 each unwind entry costs 25 bytes before it says anything, so runs of functions go
//! into one section under one entry: a pack.

use std::fmt::Write;

use super::isa::{Entry, Isa};
use super::listing::frames::{Row, RowWriter};
use super::listing::program::{Fate, Function, Line, Piece, Program, UnwindTables};
use super::share::clusters::{Cluster, Item};

/// An unwinder reads an entry from its start, so a pack ends once it has this many directives.
const PACK_DIRECTIVES: usize = 192;

/// How one function is printed.
#[derive(Clone, Copy, Default)]
pub(super) struct Style {
    /// It starts wherever its instructions can, and has no padding inside.
    pub unaligned: bool,
    /// Its frame directives are understood, and written anew.
    pub respelled: bool,
    pub packed: bool,
}

pub(super) fn print<'a>(
    program: &Program<'a>,
    styles: &[Style],
    clusters: &[Cluster<'a>],
    no_line: Option<&'a str>,
    capacity: usize,
) -> String {
    let mut in_front = vec![None; program.functions.len()];
    for cluster in clusters {
        cluster
            .anchor
            .into_iter()
            .for_each(|index| in_front[index] = Some(cluster));
    }
    let mut printer = Printer {
        program,
        styles,
        in_front,
        no_line,
        out: String::with_capacity(capacity),
        packs: 0,
    };
    // Moved code must be assembled with the target's features.
    let last = program.pieces.iter().rposition(
        |piece| matches!(*piece, Piece::Function(index) if !program.functions[index].has_other_features),
    );
    let mut files = Some(&program.files);
    for (place, piece) in program.pieces.iter().enumerate() {
        match *piece {
            Piece::Text(text) => printer.out += text,
            Piece::Function(index) => {
                files
                    .take()
                    .into_iter()
                    .flatten()
                    .for_each(|line| printer.line(line));
                printer.in_place(index);
            }
        }
        if Some(place) == last {
            printer.moved(clusters);
        }
    }
    printer.out
}

struct Printer<'p, 'a> {
    program: &'p Program<'a>,
    styles: &'p [Style],
    /// By function.
    in_front: Vec<Option<&'p Cluster<'a>>>,
    /// The `.loc` of code that stands for nothing in the source.
    no_line: Option<&'a str>,
    out: String,
    packs: usize,
}

enum Member<'p, 'a> {
    Function(usize),
    Cluster(&'p Cluster<'a>),
}

impl<'p, 'a> Printer<'p, 'a> {
    fn line(&mut self, text: &str) {
        self.out += text;
        self.out.push('\n');
    }

    fn label(&mut self, name: &str) {
        self.out += name;
        self.out += ":\n";
    }

    /// Prints a function that keeps its own section.
    fn in_place(&mut self, index: usize) {
        let (function, style, isa) = (
            &self.program.functions[index],
            self.styles[index],
            self.program.isa,
        );
        // Even a section that ends up empty is opened: other directives may name it.
        self.line(function.header[0]);
        if style.packed {
            return;
        }
        if let Some(cluster) = self.in_front[index] {
            self.alone(cluster);
            self.end_line_before(function);
        }
        for line in &function.header[1..] {
            match line.starts_with("\t.p2align") && style.unaligned {
                true if isa == Isa::X86 => {}
                true => self.line("\t.p2align\t1"),
                false => self.line(line),
            }
        }
        let mut trailer = &function.trailer[..];
        if let Fate::Folded(kept) = function.fate {
            self.folded(index, kept);
            trailer = &trailer[1..];
        } else {
            self.label(function.name);
            let mut rows = style.respelled.then(|| RowWriter::new(isa));
            self.body(function, style, rows.as_mut());
        }
        function
            .section_end
            .into_iter()
            .for_each(|label| self.label(label));
        trailer.iter().for_each(|line| self.line(line));
    }

    /// Only its labels stay, for its debug info to refer to. That then covers no address, whereas
    /// the debug info of code that a linker drops covers the first ones.
    fn folded(&mut self, index: usize, kept: usize) {
        let (functions, is_thumb) = (&self.program.functions, self.program.isa.is_thumb());
        let set = if is_thumb { ".thumb_set" } else { ".set" };
        let (name, kept) = (functions[index].name, functions[kept].name);
        let _ = writeln!(self.out, "\t{set}\t{name}, {kept}");
        if is_thumb {
            // Takes the `.thumb_func` of the header.
            self.label(&format!(".Lfolded{index}"));
        }
        for line in &functions[index].body {
            match *line {
                Line::Label(label) | Line::Marker(label) => self.label(label),
                Line::Frame(text) | Line::Directive(text @ "\t.fnstart") => self.line(text),
                _ => {}
            }
        }
    }

    fn body(
        &mut self,
        function: &Function<'a>,
        style: Style,
        mut rows: Option<&mut RowWriter<'a>>,
    ) {
        let mut row = Row::at_entry(self.program.isa);
        let mut is_first_location = true;
        for line in &function.body {
            if let (Line::Code(_) | Line::Inline(_) | Line::Directive(_), Some(rows)) =
                (line, &mut rows)
            {
                rows.advance(&row, &mut self.out);
            }
            match *line {
                Line::Code(step) => {
                    self.out.push('\t');
                    self.line(self.program.instructions[step.id].text);
                }
                Line::Label(label) | Line::Marker(label) => self.label(label),
                Line::Location(text)
                    if std::mem::take(&mut is_first_location) && !text.contains("is_stmt") =>
                {
                    let _ = writeln!(
                        self.out,
                        "{text} is_stmt {}",
                        u8::from(function.is_statement)
                    );
                }
                Line::Frame(text) if rows.is_some() => {
                    if row.apply(text).is_none() && !style.packed {
                        self.line(text);
                    }
                    if style.packed {
                        row.forget_arguments();
                    }
                }
                Line::Directive(text)
                    if style.unaligned
                        && self.program.isa == Isa::X86
                        && text.starts_with("\t.p2align") => {}
                Line::Location(text)
                | Line::Frame(text)
                | Line::Directive(text)
                | Line::Inline(text) => self.line(text),
            }
        }
    }

    /// Prints the packs and the shared code that has no function to lie in front of.
    fn moved(&mut self, clusters: &'p [Cluster<'a>]) {
        let free = clusters.iter().filter(|cluster| cluster.anchor.is_none());
        self.line("\t.pushsection\t.text");
        if self.program.isa == Isa::X86 {
            let packed = (0..self.styles.len()).filter(|&index| self.styles[index].packed);
            let (warm, cold): (Vec<usize>, Vec<usize>) =
                packed.partition(|&index| self.program.functions[index].is_warm);
            self.pack(
                warm.into_iter()
                    .map(Member::Function)
                    .chain(free.map(Member::Cluster)),
            );
            self.pack(cold.into_iter().map(Member::Function));
        } else {
            for cluster in free {
                self.open_section();
                self.alone(cluster);
            }
        }
        self.line("\t.popsection");
    }

    fn open_section(&mut self) {
        let kind = if self.program.isa.is_thumb() {
            '%'
        } else {
            '@'
        };
        let _ = writeln!(
            self.out,
            "\t.section\t.text.outlined.{},\"ax\",{kind}progbits",
            self.packs
        );
        self.packs += 1;
    }

    fn pack(&mut self, members: impl Iterator<Item = Member<'p, 'a>>) {
        let has_frames = self.program.unwind_tables != UnwindTables::None;
        let mut members = members.peekable();
        while members.peek().is_some() {
            self.open_section();
            let mut rows = has_frames.then(|| {
                self.line("\t.cfi_startproc");
                RowWriter::remembering(Isa::X86, &mut self.out)
            });
            let mut directives = 0;
            while let Some(member) = members.next_if(|_| directives < PACK_DIRECTIVES) {
                let start = self.out.len();
                match member {
                    Member::Cluster(cluster) => self.cluster(cluster, rows.as_mut()),
                    Member::Function(index) => self.packed(index, rows.as_mut()),
                }
                directives += self.out[start..].matches("\t.cfi_").count();
            }
            if has_frames {
                self.line("\t.cfi_endproc");
            }
        }
    }

    fn packed(&mut self, index: usize, mut rows: Option<&mut RowWriter<'a>>) {
        let (function, style) = (&self.program.functions[index], self.styles[index]);
        if let Some(cluster) = self.in_front[index] {
            self.cluster(cluster, rows.as_deref_mut());
        }
        let header = function.header[1..]
            .iter()
            .filter(|line| !(style.unaligned && line.starts_with("\t.p2align")));
        header.for_each(|line| self.line(line));
        self.label(function.name);
        self.end_line_before(function);
        self.body(function, style, rows);
        function
            .section_end
            .into_iter()
            .for_each(|label| self.label(label));
        self.line(function.trailer[0]);
    }

    /// Prints a cluster under unwind entries of its own.
    fn alone(&mut self, cluster: &Cluster<'a>) {
        let isa = self.program.isa;
        self.line("\t.p2align\t1");
        if isa.is_thumb() {
            self.line("\t.code\t16\n\t.fnstart");
        }
        if self.program.unwind_tables == UnwindTables::None {
            self.cluster(cluster, None);
        } else {
            self.line("\t.cfi_startproc");
            if cluster.entry == Entry::SecondCall {
                self.line("\t.cfi_return_column t0");
            }
            self.cluster(cluster, Some(&mut RowWriter::new(isa)));
            self.line("\t.cfi_endproc");
        }
        if isa.is_thumb() {
            // Shared code makes no calls, so no exception passes through it.
            self.line("\t.cantunwind\n\t.fnend");
        }
    }

    fn cluster(&mut self, cluster: &Cluster<'a>, mut rows: Option<&mut RowWriter<'a>>) {
        let mut current = None;
        for item in &cluster.items {
            let _ = match item {
                Item::Start(name) if self.program.isa.is_thumb() => writeln!(
                    self.out,
                    "\t.type\t{name},%function\n\t.thumb_func\n{name}:"
                ),
                Item::Start(name) => writeln!(self.out, "\t.type\t{name},@function\n{name}:"),
                Item::End(name) => writeln!(self.out, "\t.size\t{name}, .-{name}"),
                Item::Literal { label, value } => {
                    writeln!(self.out, "\t.p2align\t2\n{label}:\n\t.long\t{value}")
                }
                Item::Code { text, row, line } => {
                    rows.iter_mut()
                        .for_each(|rows| rows.advance(row, &mut self.out));
                    if current.replace(*line) != Some(*line) {
                        self.location(*line);
                    }
                    writeln!(self.out, "\t{text}")
                }
            };
        }
    }

    /// A function without debug info must not take over the line of whatever lies before it.
    fn end_line_before(&mut self, function: &Function<'a>) {
        let mut lines = function.body.iter();
        let first = lines.find(|line| matches!(line, Line::Location(_) | Line::Code(_)));
        if !matches!(first, Some(Line::Location(_))) {
            self.location(None);
        }
    }

    fn location(&mut self, line: Option<&str>) {
        if let Some(directive) = line.or(self.no_line) {
            self.line(directive);
        }
    }
}
