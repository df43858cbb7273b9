//! Prints IR: the whole module, or one function alone for a trial compilation.

use std::borrow::Cow;
use std::fmt::{self, Write};

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::excerpt::SUBJECT;
use super::{
    BlockId, Excerpt, Flags, Function, Inst, Kind, Module, Node, Operand, Param, Record, Text,
    Value, text, words,
};

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Whole,
    /// Visible, and without debug info.
    Trial,
    Declaration,
}

impl Module {
    pub fn print(&self) -> String {
        // Removed functions too: a debug record may still name one, which LLVM mends as it deletes it.
        let functions: Vec<Cow<str>> = (self.functions.par_iter())
            .map(|function| match &function.source {
                Some(range) => self.source[range.clone()].into(),
                None => self.print_function(function).into(),
            })
            .collect();
        let mut out = String::with_capacity(self.source.len() + self.source.len() / 8);
        out += &self.source[self.prologue.clone()];
        out.extend(functions);
        out += &self.source[self.epilogue.clone()];
        for (node, number) in self.debug.added.iter().zip(self.debug.nodes.len()..) {
            out += &format!("!{number} = {node}\n");
        }
        out
    }

    pub fn print_function(&self, function: &Function) -> String {
        Printer::run(self, function, function.name, Style::Whole)
    }

    /// Without its name, or debug info.
    pub fn print_trial_function(&self, function: &Function) -> String {
        Printer::run(self, function, text(SUBJECT), Style::Trial)
    }

    /// Of what [`Module::print_trial_function`] gave. It looks for callees first among `unlisted`:
    /// functions that are not in the module yet.
    pub fn excerpt<'f>(
        &'f self,
        printed: &str,
        unlisted: impl Fn(Text) -> Option<&'f Function>,
    ) -> Excerpt {
        Excerpt::of(self, printed, |name| {
            match unlisted(name).or_else(|| self.function(name)) {
                Some(function) => Some(Printer::run(self, function, name, Style::Declaration)),
                None => Some(format!(
                    "{name} = {}\n",
                    self.variables.get(&name)?.declaration()
                )),
            }
        })
    }
}

/// The attachments that shape code and refer to no other node.
fn kept_in_trial(metadata: Text) -> impl Iterator<Item = (&'static str, Node)> {
    let mut tokens = words(metadata.as_str());
    std::iter::from_fn(move || Some((tokens.next()?, Node::parse(tokens.next()?)?))).filter(
        |(kind, _)| {
            matches!(
                *kind,
                "!range" | "!prof" | "!invariant.load" | "!noundef" | "!unpredictable"
            )
        },
    )
}

struct Printer<'a> {
    module: &'a Module,
    function: &'a Function,
    style: Style,
    out: String,
    /// The addresses with an offset that each block computes, by number.
    addresses: FxHashMap<(BlockId, Value, i64, Flags), usize>,
    /// Those printed already: a phi further up may have numbered one that is still to come.
    computed: FxHashSet<usize>,
    /// What each block must compute for its successors' phis.
    for_phis: IndexMap<BlockId, Vec<Operand>>,
    edges: FxHashMap<(BlockId, BlockId), usize>,
}

impl<'a> Printer<'a> {
    fn run(module: &'a Module, function: &'a Function, name: Text, style: Style) -> String {
        let mut printer = Self {
            module,
            function,
            style,
            out: String::new(),
            addresses: FxHashMap::default(),
            computed: FxHashSet::default(),
            for_phis: IndexMap::new(),
            edges: FxHashMap::default(),
        };
        printer
            .function(name)
            .expect("writing to a string cannot fail");
        printer.out
    }

    fn function(&mut self, name: Text) -> fmt::Result {
        self.header(name)?;
        if self.style == Style::Declaration {
            return writeln!(self.out);
        }
        let function = self.function;
        for block in function.block_ids() {
            for &next in function.successors(block) {
                *self.edges.entry((block, next)).or_default() += 1;
            }
            for phi in function.phis(block).map(|phi| &function[phi]) {
                for (operand, from) in phi
                    .operands
                    .iter()
                    .zip(&phi.blocks)
                    .filter(|(o, _)| needs_address(o))
                {
                    self.for_phis.entry(*from).or_default().push(*operand);
                }
            }
        }
        writeln!(self.out, " {{")?;
        for block in function.block_ids() {
            writeln!(self.out, "b{}:", block.0)?;
            let insts = &function[block].insts;
            for (place, &id) in insts.iter().enumerate() {
                let inst = &function[id];
                if self.style == Style::Whole {
                    inst.records
                        .iter()
                        .try_for_each(|record| self.record(record))?;
                }
                let mut wanted = if inst.kind == Kind::Phi {
                    Vec::new()
                } else {
                    inst.operands.to_vec()
                };
                if place + 1 == insts.len() {
                    wanted.extend(self.for_phis.get(&block).into_iter().flatten());
                }
                wanted
                    .iter()
                    .try_for_each(|operand| self.compute_address(block, operand, inst))?;
                self.out += "  ";
                if inst.has_result() {
                    write!(self.out, "%v{} = ", id.0)?;
                }
                self.instruction(block, inst)?;
                if self.style == Style::Whole {
                    self.out += &inst.metadata;
                } else {
                    kept_in_trial(inst.metadata)
                        .try_for_each(|(kind, node)| write!(self.out, ", {kind} {node}"))?;
                }
                self.end_line(inst)?;
            }
        }
        writeln!(self.out, "}}")
    }

    fn header(&mut self, name: Text) -> fmt::Result {
        let header = &self.function.header;
        let nearby = self.function.is_local()
            || header.linkage.contains("hidden")
            || header.linkage.contains("dso_local");
        let (keyword, linkage) = match self.style {
            Style::Whole => ("define", header.linkage.as_str()),
            Style::Trial => ("define", "hidden"),
            Style::Declaration => ("declare", if nearby { "hidden" } else { "" }),
        };
        let Param { ty, abi, hints } = header.result;
        write!(
            self.out,
            "{keyword} {linkage} {} {abi} {hints} {ty} {name}(",
            header.convention
        )?;
        let params = header
            .params
            .iter()
            .enumerate()
            .map(|(index, p)| format!("{} {} {} %a{index}", p.ty, p.abi, p.hints));
        self.out += &params
            .chain(header.variadic.then(|| "...".into()))
            .collect::<Vec<_>>()
            .join(", ");
        write!(self.out, ") {} {}", header.address, header.attributes)?;
        match self.style {
            Style::Whole => write!(self.out, " {}", header.placement)?,
            Style::Trial => {}
            Style::Declaration => return Ok(()),
        }
        if let Some(personality) = header.personality {
            write!(self.out, " personality {personality}")?;
        }
        if self.style == Style::Whole {
            self.out += &header.metadata;
            header
                .subprogram
                .iter()
                .try_for_each(|node| write!(self.out, " !dbg {node}"))?;
        }
        Ok(())
    }

    fn instruction(&mut self, block: BlockId, inst: &Inst) -> fmt::Result {
        let values: Vec<String> = match inst.kind {
            Kind::Phi => inst
                .operands
                .iter()
                .zip(&inst.blocks)
                .map(|(o, from)| self.value(*from, o))
                .collect(),
            _ => inst
                .operands
                .iter()
                .map(|operand| self.value(block, operand))
                .collect(),
        };
        let typed = |index: usize| {
            format!(
                "{} {} {}",
                inst.operands[index].ty, inst.operands[index].abi, values[index]
            )
        };
        let list = |range: std::ops::Range<usize>| range.map(typed).collect::<Vec<_>>().join(", ");
        let label = |index: usize| format!("label %b{}", inst.blocks[index].0);
        let out = &mut self.out;
        if inst.kind == Kind::Other {
            let (mut values, mut blocks) = (values.iter(), inst.blocks.iter());
            let head = match self.style {
                Style::Trial => without_assembly(&inst.head),
                _ => inst.head.as_str().into(),
            };
            return head.chars().try_for_each(|letter| match letter {
                Inst::VALUE_HOLE => out.write_str(values.next().ok_or(fmt::Error)?),
                Inst::BLOCK_HOLE => write!(out, "%b{}", blocks.next().ok_or(fmt::Error)?.0),
                _ => out.write_char(letter),
            });
        }
        match inst.call.as_deref() {
            Some(call) if call.no_tail => *out += "notail ",
            Some(_) if inst.kind == Kind::Call && inst.flags.contains(Flags::TAIL) => {
                *out += "tail "
            }
            _ => {}
        }
        write!(
            out,
            "{}{} {} ",
            inst.opcode,
            flag_words(inst.flags),
            inst.head
        )?;
        let all = 0..values.len();
        match inst.kind {
            Kind::Binary | Kind::Compare => write!(out, "{}, {}", typed(0), values[1]),
            Kind::Load => write!(out, "{}, {}{}", inst.ty, typed(0), inst.tail),
            Kind::Gep | Kind::Alloca if !values.is_empty() => {
                write!(out, ", {}{}", list(all), inst.tail)
            }
            Kind::Ret if values.is_empty() => write!(out, "void"),
            Kind::Br if values.is_empty() => write!(out, "{}", label(0)),
            Kind::Br => write!(out, "{}, {}, {}", typed(0), label(0), label(1)),
            Kind::Switch => {
                let cases =
                    (1..values.len()).map(|case| format!(" {}, {}", typed(case), label(case)));
                write!(
                    out,
                    "{}, {} [{} ]",
                    typed(0),
                    label(0),
                    cases.collect::<String>()
                )
            }
            Kind::Phi => {
                let entries = values.iter().zip(&inst.blocks).flat_map(|(value, &from)| {
                    // An entry without an edge is printed too, for the verifier to refuse.
                    let edges = self.edges.get(&(from, block)).copied().unwrap_or(1);
                    std::iter::repeat_n(format!("[ {value}, %b{} ]", from.0), edges)
                });
                write!(
                    out,
                    "{} {}",
                    inst.ty,
                    entries.collect::<Vec<_>>().join(", ")
                )
            }
            Kind::Call | Kind::Invoke => {
                let call = inst.call.as_deref().ok_or(fmt::Error)?;
                let arguments = list(1..1 + inst.arguments().len());
                write!(
                    out,
                    "{} {} {} {} ",
                    call.convention, call.result_abi, inst.ty, call.signature
                )?;
                write!(out, "{}({arguments}) {}", values[0], call.attributes)?;
                if call.in_funclet {
                    write!(out, " [ \"funclet\"({}) ]", typed(values.len() - 1))?;
                }
                if inst.kind == Kind::Invoke {
                    write!(out, " to {} unwind {}", label(0), label(1))?;
                }
                Ok(())
            }
            _ => write!(out, "{}{}", list(all), inst.tail),
        }
    }

    fn record(&mut self, record: &Record) -> fmt::Result {
        let typed = |operand: &Operand| format!("{} {}", operand.ty, name_of(operand.value));
        let values: Vec<String> = record.values.iter().map(typed).collect();
        let expression = record.expression_with_offsets();
        let Record {
            kind,
            variable,
            location,
            ..
        } = record;
        let values = match (record.is_list, values.join(", ")) {
            _ if expression.is_empty() => {
                return writeln!(self.out, "    #{kind}({variable}, {location})");
            }
            (true, values) => format!("!DIArgList({values})"),
            (false, values) if values.is_empty() => "!{}".into(),
            (false, value) => value,
        };
        writeln!(
            self.out,
            "    #{kind}({values}, {variable}, {expression}, {location})"
        )
    }

    fn compute_address(&mut self, block: BlockId, operand: &Operand, user: &Inst) -> fmt::Result {
        if !needs_address(operand) {
            return Ok(());
        }
        let number = self.address_number(block, operand);
        if self.computed.insert(number) {
            let address = self.address(operand);
            write!(self.out, "  %g{number} = {address}")?;
            self.end_line(user)?;
        }
        Ok(())
    }

    fn address_number(&mut self, block: BlockId, operand: &Operand) -> usize {
        let next = self.addresses.len();
        *self
            .addresses
            .entry((block, operand.value, operand.offset, operand.offset_flags))
            .or_insert(next)
    }

    fn address(&self, operand: &Operand) -> String {
        format!(
            "getelementptr{} {}",
            flag_words(operand.offset_flags),
            self.address_operands(operand)
        )
    }

    fn address_operands(&self, operand: &Operand) -> String {
        let bits = self.module.target.pointer_bits();
        let offset = operand.offset << (64 - bits) >> (64 - bits);
        format!("i8, ptr {}, i{bits} {offset}", name_of(operand.value))
    }

    fn value(&mut self, block: BlockId, operand: &Operand) -> String {
        if needs_address(operand) {
            format!("%g{}", self.address_number(block, operand))
        } else if operand.offset != 0 {
            format!(
                "getelementptr{} ({})",
                flag_words(operand.offset_flags),
                self.address_operands(operand)
            )
        } else {
            name_of(operand.value)
        }
    }

    fn end_line(&mut self, inst: &Inst) -> fmt::Result {
        match inst.location {
            Some(location) if self.style == Style::Whole => writeln!(self.out, ", !dbg {location}"),
            _ => writeln!(self.out),
        }
    }
}

/// Inline assembly may use the module's macros or define a label, so a trial leaves its text out.
fn without_assembly(head: &str) -> Cow<'_, str> {
    let emptied = || {
        let (call, rest) = head.split_once(" asm ")?;
        let (flags, rest) = rest.split_once('"')?;
        Some(format!("{call} asm {flags}\"\"{}", rest.split_once('"')?.1))
    };
    emptied().map_or(head.into(), Cow::Owned)
}

fn needs_address(operand: &Operand) -> bool {
    operand.offset != 0 && operand.literal().is_none()
}

fn name_of(value: Value) -> String {
    match value {
        Value::Inst(id) => format!("%v{}", id.0),
        Value::Param(index) => format!("%a{index}"),
        Value::Const(literal) => literal.to_string(),
    }
}

fn flag_words(flags: Flags) -> String {
    Flags::WORDS
        .iter()
        .filter(|(_, flag)| flags.contains(*flag))
        .flat_map(|(word, _)| [" ", word])
        .collect()
}
