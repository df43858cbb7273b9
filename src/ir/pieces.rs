//! Cuts a module into pieces that can be compiled apart. Each has all functions, but only its own bodies.
//!
//! The first piece has the debug info of the data. Each has that of its own functions.

use std::fmt::Write;
use std::ops::Range;

use super::{Module, Node, compile_units, globals_in, text};

/// A function of this section, and with a name that starts so, follows each piece's functions.
pub const CUT: &str = "outline.cut";

/// With these, a function's code depends on other functions' bodies.
const ENTANGLING: [&str; 3] = ["blockaddress(", "\"cf-protection", "\"kcfi"];

/// Takes no code, and uses the operands of its bundle.
const USER: &str = "@llvm.sideeffect";

pub struct Pieces<'m> {
    module: &'m Module,
    /// The text of each definition, and the piece that it belongs to.
    functions: Vec<(Range<usize>, usize)>,
    /// No piece has more source files in its debug info.
    files: usize,
}

/// How many instructions printed IR has.
pub fn instructions(ir: &str) -> usize {
    let code = ir.split_once("\n!").map_or(ir, |it| it.0);
    let is_instruction = |line: &&str| line.starts_with("  ") && !line.starts_with("   ");
    code.lines().filter(is_instruction).count()
}

impl<'m> Pieces<'m> {
    /// Up to `count` pieces of about one size, or `None` if the module cannot be cut.
    pub fn of(module: &'m Module, count: usize) -> Option<Self> {
        let source = module.source.as_str();
        if ENTANGLING.iter().any(|word| source.contains(word)) {
            return None;
        }
        let definitions = module.functions.iter().filter(|it| it.header.is_definition);
        let functions: Vec<_> = (definitions.map(|it| it.source.clone())).collect::<Option<_>>()?;
        // Debug info does not count, so that it changes no code.
        let size = |function: &Range<usize>| instructions(&source[function.clone()]);
        let (whole, mut before) = (functions.iter().map(size).sum::<usize>(), 0);
        let owned = |function: Range<usize>| {
            let owner = before * count / whole;
            before += size(&function);
            (function, owner)
        };
        Some(Self {
            module,
            functions: functions.into_iter().map(owned).collect(),
            files: source[module.epilogue.clone()].matches("!DIFile(").count(),
        })
    }

    pub fn numbers(&self) -> Vec<usize> {
        let runs = self.functions.chunk_by(|a, b| a.1 == b.1);
        runs.map(|run| run[0].1).collect()
    }

    pub fn print(&self, piece: usize) -> String {
        let (source, functions) = (self.module.source.as_str(), &self.functions);
        // The first landing pad brings in the personality's pointer, which follows the functions.
        let first_pad = (functions.iter())
            .position(|(range, _)| source[range.clone()].contains(" landingpad "));
        let (mut out, mut copied) = (self.prologue(piece), self.module.prologue.end);
        for (index, (range, owner)) in functions.iter().enumerate() {
            let function = &source[range.clone()];
            out += &source[copied..range.start];
            if *owner == piece {
                out += function;
            } else if Some(index) == first_pad || may_define_macro(function) {
                let code = function.lines().filter(|it| !it.starts_with("    #dbg_"));
                code.for_each(|line| out.extend([&without_location(line), "\n"]));
            } else {
                self.stub(function, &mut out);
            }
            copied = range.end;
            if functions.get(index + 1).is_none_or(|next| next.1 != *owner) {
                let header = format!("internal void @{CUT}{owner}() nounwind section \"{CUT}\"");
                _ = writeln!(out, "define {header} {{\n  unreachable\n}}");
            }
        }
        if self.module.function(text(USER)).is_none() {
            _ = writeln!(out, "declare void {USER}()");
        }
        let rest = source[copied..].lines();
        let node = |line: &&str| Node::parse(line.split(' ').next().unwrap_or_default());
        (rest.take_while(|line| node(line).is_none())).for_each(|it| out.extend([it, "\n"]));
        self.add_nodes(piece, &mut out);
        out
    }

    fn prologue(&self, piece: usize) -> String {
        let prologue = &self.module.source[self.module.prologue.clone()];
        if piece == 0 || self.files == 0 {
            return prologue.to_owned();
        }
        let mut out = String::new();
        for line in prologue.lines() {
            out.extend([&without_location(line), "\n"]);
        }
        // LLVM numbers the source files from here on, so no two pieces give one number a real file.
        for number in 1..=piece * (self.files + 2) {
            _ = writeln!(out, "module asm \".file {number} \\22{CUT}\\22\"");
        }
        out
    }

    /// It uses the variables that the function does. From their uses LLVM decides which of them to
    /// merge, and which constants to move into a function.
    fn stub(&self, function: &str, out: &mut String) {
        let (header, body) = function.split_once('\n').unwrap_or_default();
        out.extend([&without_location(header), "\n"]);
        let code = body.lines().filter(|it| !it.starts_with("    #dbg_"));
        for line in code {
            let is_variable = |name: &&str| self.module.variables.contains_key(&text(name));
            for name in globals_in(line).filter(is_variable) {
                let address = address_around(line, name);
                _ = writeln!(out, "  call void {USER}() [ \"use\"({address}) ]");
            }
        }
        // LLVM would delete what leads to `unreachable`.
        _ = writeln!(out, "  br label %{CUT}\n{CUT}:\n  br label %{CUT}\n}}");
    }

    /// Appends the metadata that `out` leads to.
    fn add_nodes(&self, piece: usize, out: &mut String) {
        let mut is_added = vec![false; self.module.debug.nodes.len()];
        let mut searched = 0;
        while let Some(at) = out[searched..].find('!') {
            searched += at + 1;
            let digits = out[searched..]
                .bytes()
                .take_while(u8::is_ascii_digit)
                .count();
            let Ok(node) = out[searched..searched + digits].parse().map(Node) else {
                continue;
            };
            // Text in a string may look like a node.
            if let Some(flag @ false) = is_added.get_mut(node.0 as usize) {
                *flag = true;
                let value = self.module.node(node);
                _ = match piece > 0 && compile_units::is_unit(value) {
                    true => writeln!(out, "{node} = {})", compile_units::without_lists(value)),
                    false => writeln!(out, "{node} = {value}"),
                };
            }
        }
    }
}

/// A directive in assembly may be meant for a later function.
fn may_define_macro(function: &str) -> bool {
    let mut blocks = function.lines().filter_map(|it| it.split_once(" asm "));
    blocks.any(|(_, rest)| rest.split('"').nth(1).is_some_and(|it| it.contains('.')))
}

/// A line of IR without its `!dbg`.
fn without_location(line: &str) -> String {
    let mut line = line.to_owned();
    let after_strings = line.rfind('"').unwrap_or(0);
    while let Some(at) = line[after_strings..]
        .find(" !dbg !")
        .map(|at| at + after_strings)
    {
        let rest = line[at + " !dbg !".len()..].trim_start_matches(|c: char| c.is_ascii_digit());
        line = format!("{}{rest}", line[..at].trim_end_matches(','));
    }
    line
}

/// The operand that holds `name`, which is a part of `line`: the variable, or a field of it.
fn address_around(line: &str, name: &str) -> String {
    let at = name.as_ptr().addr() - line.as_ptr().addr();
    let (before, after) = (&line[..at], &line[at + name.len()..]);
    let field = || {
        let start = before.rfind("getelementptr ")?;
        let flags = before[start..].strip_suffix("(i8, ptr ")?;
        let (offset, _) = after.split_once(')')?;
        let is_plain = !flags.contains([',', '(']) && !offset.contains(['(', '@']);
        is_plain.then(|| &line[start..=at + name.len() + offset.len()])
    };
    format!("ptr {}", field().unwrap_or(name))
}
