//! The call graph of the assembly text: which functions the linker keeps, and which must be left alone.

use indexmap::IndexSet;
use rayon::prelude::*;

use super::blocks::{Block, Blocks};
use super::facts::{Facts, Traits};
use super::parse::Data;
use super::program::{Fate, Line, Program, symbols};
use crate::graph::{CallGraph, Edge, Place, Use};

pub struct References {
    /// The functions come first, and then the labels of data.
    pub graph: CallGraph,
    /// The nodes that the linker is sure to keep.
    pub roots: Vec<usize>,
    /// By function: something other than a call names it.
    pub address_taken: Vec<bool>,
}

impl References {
    pub fn new(program: &Program, data: &Data, blocks: &[Blocks]) -> Self {
        let count = program.functions.len();
        let labels = data
            .references
            .keys()
            .filter(|label| !program.by_name.contains_key(*label));
        let mut labels: IndexSet<&str> = labels.copied().collect();
        labels.sort_unstable();
        let node = |name: &str| {
            (program.by_name.get(name).copied())
                .or_else(|| Some(count + labels.get_index_of(name)?))
        };
        let held_by = |label: &str| {
            let named = data.references.get(label).into_iter().flatten();
            let edge = |to| Edge {
                to,
                how: Use::Address,
                place: Place::Anywhere,
            };
            named
                .filter_map(|name| node(name))
                .map(edge)
                .collect::<Vec<_>>()
        };
        let of_function = |index: usize| {
            let function = &program.functions[index];
            let mut uses = held_by(function.name);
            for (block, Block { lines, .. }) in blocks[index].all.iter().enumerate() {
                for (step, line) in lines.clone().zip(&function.body[lines.clone()]) {
                    let (callee, place) = match line {
                        Line::Code(code) => (
                            program.instructions[code.id].flow.callee(),
                            Place::Code { block, step },
                        ),
                        // A literal pool serves blocks that run, wherever it lies.
                        Line::Directive(_) => (None, Place::Anywhere),
                        _ => (None, Place::Code { block, step }),
                    };
                    uses.extend(symbols(text(program, line)).filter_map(|name| {
                        let how = if callee == Some(name) {
                            Use::Call
                        } else {
                            Use::Address
                        };
                        Some(Edge {
                            to: node(name)?,
                            how,
                            place,
                        })
                    }));
                }
            }
            uses
        };
        let mut uses: Vec<_> = (0..count).into_par_iter().map(of_function).collect();
        uses.extend(labels.iter().map(|label| held_by(label)));
        let graph = CallGraph::new(uses);
        let exported = match data.globals.contains(&"main") {
            true => &["main"],
            false => &data.globals[..],
        };
        Self {
            roots: data
                .kept
                .iter()
                .chain(exported)
                .filter_map(|name| node(name))
                .collect(),
            address_taken: (0..count)
                .map(|node| graph.users(node).any(|(_, edge)| !edge.is_call()))
                .collect(),
            graph,
        }
    }

    /// Closes the functions that the linker may drop, since shared code must not keep anything
    /// alive, and those that run when only their own section may be reachable.
    pub fn protect(&self, program: &mut Program, facts: &Facts) {
        let kept = self
            .graph
            .reached_from(self.roots.iter().copied(), |_, _| true);
        for (index, function) in program.functions.iter_mut().enumerate() {
            if facts.is_placed(function.name, function.section) || !kept[index] {
                function.fate = Fate::Untouched;
            }
        }
    }

    /// By function: it may look for its own address among the starts of the unwind entries of the
    /// frames below it, as `Backtrace::capture` does to trim a backtrace.
    pub fn backtrace_markers(&self, program: &Program, facts: &Facts) -> Vec<bool> {
        let tracers = (0..program.functions.len()).filter(|&index| {
            let mut steps = program.functions[index].steps();
            steps.any(|step| {
                program.instructions[step.id]
                    .text
                    .contains("_Unwind_Backtrace")
            })
        });
        let traces = (self.graph).leading_to(tracers, |_, edge| {
            edge.is_call() && returns(program, facts, edge.to)
        });
        let each = traces.iter().zip(&self.address_taken);
        each.map(|(&traces, &taken)| traces && taken).collect()
    }
}

/// Whether the node is a function that may return.
fn returns(program: &Program, facts: &Facts, node: usize) -> bool {
    (program.functions.get(node)).is_some_and(|it| !facts.of(it.name).contains(Traits::NO_RETURN))
}

/// The part of a line that may name symbols.
fn text<'a>(program: &Program<'a>, line: &Line<'a>) -> &'a str {
    match *line {
        Line::Code(step) => program.instructions[step.id].operands(),
        Line::Directive(text) | Line::Inline(text) => text,
        Line::Frame(text) if text.starts_with("\t.cfi_personality") => text,
        _ => "",
    }
}
