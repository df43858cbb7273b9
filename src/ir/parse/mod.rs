//! Splits printed IR into its functions, and parses those in parallel.

mod body;
mod cursor;
mod header;
mod instruction;
mod variable;

use std::ops::Range;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{DebugInfo, Function, GlobalVariable, Kind, Module, Node, Text, text};
use crate::error::{Error, Result};
use crate::target::Target;
pub(super) use cursor::Cursor;
pub use cursor::{globals_in, words};

/// What a function's text refers to by number or name.
#[derive(Default)]
struct Tables<'t> {
    attribute_groups: FxHashMap<&'t str, Text>,
    named_types: FxHashMap<&'t str, &'t str>,
}

impl Module {
    /// Reads IR as LLVM prints it. Text written by a person goes through LLVM first.
    pub fn parse(source: String) -> Result<Self> {
        Self::read(source, true)
    }

    /// Leaves each body as text, as if it were beyond the parser.
    pub fn parse_headers(source: String) -> Result<Self> {
        Self::read(source, false)
    }

    fn read(source: String, with_bodies: bool) -> Result<Self> {
        let outline = Outline::of(&source);
        let target = Target::of(outline.triple).ok_or_else(|| {
            Error::Internal(format!(
                "the IR is for the unknown target `{}`",
                outline.triple
            ))
        })?;
        let target = outline.layout.map_or(target, |it| target.with_layout(it));
        let prologue = 0..outline
            .functions
            .first()
            .map_or(source.len(), |first| first.start);
        let epilogue = outline
            .functions
            .last()
            .map_or(source.len(), |last| last.end)..source.len();
        let functions = (outline.functions.par_iter())
            .map(|range| parse_function(&source, range.clone(), &outline, with_bodies))
            .collect::<Result<Vec<_>>>()?;

        let mut pinned: FxHashSet<Text> = outline.mentioned.iter().map(|name| text(name)).collect();
        let mut assembly = outline.assembly.clone();
        for function in &functions {
            pinned.extend(
                function
                    .header
                    .personality
                    .iter()
                    .flat_map(|value| globals_in(value))
                    .map(text),
            );
            if function.header.is_definition && !function.has_body() {
                let body = &source[function.source.clone().expect("just parsed")];
                pinned.extend(globals_in(body).map(text));
                assembly.extend(body.lines().filter(|line| line.contains(" asm ")));
            }
            for inst in function.live_insts() {
                let other = (inst.kind == Kind::Other).then_some(inst.head);
                assembly.extend(
                    other
                        .map(|head| head.as_str())
                        .filter(|head| head.contains(" asm ")),
                );
                let nested = inst
                    .operands
                    .iter()
                    .filter(|operand| operand.global().is_none());
                for written in nested.filter_map(|operand| operand.literal()).chain(other) {
                    pinned.extend(globals_in(&written).map(text));
                }
            }
        }
        let in_assembly: FxHashSet<&str> =
            assembly.iter().flat_map(|line| symbols_in(line)).collect();
        let mut named_outside: FxHashSet<Text> =
            outline.used.iter().map(|name| text(name)).collect();
        named_outside.extend(
            functions
                .iter()
                .filter(|f| in_assembly.contains(f.symbol()))
                .map(|f| f.name),
        );

        Ok(Self {
            prologue,
            epilogue,
            preamble: outline.preamble,
            groups: outline.groups,
            named_types: (outline.tables.named_types.iter())
                .map(|(name, body)| (text(name), text(body)))
                .collect(),
            target,
            with_block_addresses: outline.block_addresses.into_iter().map(text).collect(),
            by_name: functions
                .iter()
                .enumerate()
                .map(|(index, function)| (function.name, index))
                .collect(),
            functions,
            variables: outline.variables,
            pinned,
            named_outside,
            debug: DebugInfo::of(outline.nodes),
            source,
        })
    }
}

fn parse_function(
    source: &str,
    range: Range<usize>,
    outline: &Outline,
    with_body: bool,
) -> Result<Function> {
    let whole = &source[range.clone()];
    let (first, rest) = whole.split_once('\n').unwrap_or((whole, ""));
    let (mut function, params) = header::parse(first, &outline.tables)
        .ok_or_else(|| Error::Internal(format!("cannot read this line of LLVM IR: {first}")))?;
    function.source = Some(range);
    // The address of a block names it, and printing a body renames its blocks.
    if with_body
        && function.header.is_definition
        && !outline.block_addresses.contains(function.name.as_str())
    {
        match body::parse(rest, &params, &outline.tables) {
            Some(body) => {
                (function.blocks, function.insts) = body;
                function.tidy();
            }
            None => function.blocks.clear(),
        }
    }
    Ok(function)
}

/// What one pass over the lines finds.
#[derive(Default)]
struct Outline<'t> {
    triple: &'t str,
    layout: Option<&'t str>,
    preamble: String,
    groups: FxHashMap<Text, Text>,
    tables: Tables<'t>,
    functions: Vec<Range<usize>>,
    nodes: Vec<Range<usize>>,
    variables: IndexMap<Text, GlobalVariable>,
    mentioned: Vec<&'t str>,
    used: Vec<&'t str>,
    assembly: Vec<&'t str>,
    block_addresses: FxHashSet<&'t str>,
}

impl<'t> Outline<'t> {
    fn of(source: &'t str) -> Self {
        let mut outline = Self::default();
        let mut start = 0;
        while start < source.len() {
            let rest = &source[start..];
            let closer = if rest.starts_with("define ") {
                "\n}\n"
            } else {
                "\n"
            };
            let length = rest.find(closer).map_or(rest.len(), |at| at + closer.len());
            outline.read(rest[..length].trim_end(), start..start + length);
            start += length;
        }
        for (at, opener) in source.match_indices("blockaddress(") {
            outline
                .block_addresses
                .extend(Cursor(&source[at + opener.len()..]).name());
        }
        outline
    }

    fn read(&mut self, item: &'t str, range: Range<usize>) {
        if item.starts_with("target ") || item.starts_with('%') {
            self.preamble.extend([item, "\n"]);
        }
        if item.starts_with("define ") || item.starts_with("declare ") {
            self.functions.push(range);
        } else if item.starts_with('!') {
            self.read_node(item, range.start);
        } else if item.starts_with('@') {
            self.read_variable(item, range.start);
        } else if item.starts_with("module asm") || item.trim_start().starts_with('"') {
            // From LLVM 23 on, the text stands on lines of its own below the keyword.
            self.assembly.push(item);
        } else if let Some(triple) = item.strip_prefix("target triple = ") {
            self.triple = triple.trim_matches('"');
        } else if let Some(layout) = item.strip_prefix("target datalayout = ") {
            self.layout = Some(layout.trim_matches('"'));
        } else if let Some((number, group)) = item
            .strip_prefix("attributes ")
            .and_then(|g| g.split_once(" = {"))
        {
            (self.groups).insert(text(number), text(&format!("{{{group}")));
            // A group spells this one attribute differently from a header.
            let inline = |word: &str| match word.strip_prefix("alignstack=") {
                Some(bytes) => format!("alignstack({bytes})"),
                None => word.to_owned(),
            };
            self.tables.attribute_groups.insert(
                number,
                text(&words(group).map(inline).collect::<Vec<_>>().join(" ")),
            );
        } else if let Some((name, body)) = item
            .split_once(" = type ")
            .filter(|_| item.starts_with('%'))
        {
            self.tables.named_types.insert(name, body);
        }
    }

    fn read_node(&mut self, item: &'t str, start: usize) {
        let Some((name, body)) = item.split_once(" = ") else {
            return;
        };
        if body.contains('@') {
            self.mentioned.extend(globals_in(body));
        }
        if let Some(Node(number)) = Node::parse(name) {
            let number = number as usize;
            self.nodes.resize(self.nodes.len().max(number + 1), 0..0);
            self.nodes[number] = start + item.len() - body.len()..start + item.len();
        }
    }

    fn read_variable(&mut self, item: &'t str, start: usize) {
        let mut cursor = Cursor(item);
        let Some(name) = cursor.name() else { return };
        self.mentioned.extend(globals_in(cursor.0));
        if matches!(name, "@llvm.used" | "@llvm.compiler.used") {
            self.used.extend(globals_in(cursor.0));
        }
        self.variables
            .insert(text(name), variable::parse(cursor, item, start));
    }
}

fn symbols_in(assembly: &str) -> impl Iterator<Item = &str> {
    // LLVM prints a quote, tab or newline as a backslash and two digits.
    let pieces = assembly
        .split('\\')
        .enumerate()
        .map(|(index, piece)| piece.get(2 * index.min(1)..).unwrap_or(""));
    pieces.flat_map(|piece| {
        piece.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_$.".contains(letter))
    })
}
