//! Which functions the linker keeps, and which must be left alone.

use rustc_hash::FxHashSet;

use super::blocks::Block;
use super::facts::{Facts, Traits};
use super::heat::Profile;
use super::parse::Data;
use super::program::{Fate, Line, Program, symbols};

pub(super) struct References<'d, 'a> {
    data: &'d Data<'a>,
    /// The symbols that the linker is sure to keep.
    roots: Vec<&'a str>,
    /// By function: something other than a call names it.
    pub address_taken: Vec<bool>,
}

impl<'d, 'a> References<'d, 'a> {
    pub fn new(program: &Program<'a>, data: &'d Data<'a>) -> Self {
        let mut roots = data.kept.clone();
        if data.globals.contains(&"main") {
            roots.push("main");
        } else {
            roots.extend(&data.globals);
        }
        let mut address_taken = vec![false; program.functions.len()];
        let lines = program.functions.iter().flat_map(|function| &function.body);
        let in_text = lines
            .filter(|line| !matches!(line, Line::Code(_)))
            .map(|line| text(program, line));
        let others = program
            .instructions
            .all
            .iter()
            .filter(|instruction| instruction.flow.callee().is_none());
        let in_code = in_text
            .chain(others.map(|instruction| instruction.operands()))
            .flat_map(symbols);
        for name in in_code.chain(data.references.values().flatten().copied()) {
            if let Some(&index) = program.by_name.get(name) {
                address_taken[index] = true;
            }
        }
        Self {
            data,
            roots,
            address_taken,
        }
    }

    /// Closes the functions that the linker may drop, since shared code must not keep anything
    /// alive, and those that run when only their own section may be reachable.
    pub fn protect(&self, program: &mut Program<'a>, facts: &Facts) {
        let kept = self.reach(program, [], |index, found| {
            found.extend(
                program.functions[index]
                    .body
                    .iter()
                    .flat_map(|line| symbols(text(program, line))),
            );
        });
        let mut placed = vec![false; kept.len()];
        let is_placed = |&index: &usize| {
            let function = &program.functions[index];
            facts.is_placed(function.name, function.section)
        };
        let mut pending: Vec<usize> = (0..kept.len()).filter(is_placed).collect();
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut placed[index], true) {
                // Thumb loads the address of a function that it calls often. `main` and the panic
                // handler are not followed: whoever goes there has left its section for good.
                let body = &program.functions[index].body;
                let named = body.iter().flat_map(|line| symbols(text(program, line)));
                pending.extend(
                    named
                        .filter(|name| !facts.of(name).contains(Traits::NO_RETURN))
                        .filter_map(|name| program.by_name.get(name)),
                );
            }
        }
        for (index, function) in program.functions.iter_mut().enumerate() {
            if placed[index] || !kept[index] {
                function.fate = Fate::Untouched;
            }
        }
    }

    /// By function: code that is not cold leads to it, or a loop that asks for speed does.
    pub fn warm(
        &self,
        program: &Program<'a>,
        blocks: &[Vec<Block>],
        profiles: &[Profile],
        facts: &Facts,
    ) -> Vec<bool> {
        let busy = (program.functions.iter().zip(profiles)).filter(|(it, profile)| {
            !profile.loops.is_empty() && !facts.of(it.name).contains(Traits::SMALL)
        });
        self.reach(program, busy.map(|(it, _)| it.name), |index, found| {
            let body = &program.functions[index].body;
            let run = blocks[index]
                .iter()
                .zip(&profiles[index].frequency)
                .filter(|(_, runs)| **runs > 0.0);
            let code = run.flat_map(|(block, _)| &body[block.lines.clone()]);
            // A literal pool serves blocks that run, wherever it lies.
            let pools = body
                .iter()
                .filter(|line| matches!(line, Line::Directive(_)));
            let names = code
                .chain(pools)
                .flat_map(|line| symbols(text(program, line)));
            found.extend(names.filter(|name| !facts.of(name).contains(Traits::COLD)));
        })
    }

    /// The functions that the roots lead to, when `follow` lists what a function leads to.
    fn reach(
        &self,
        program: &Program<'a>,
        more_roots: impl IntoIterator<Item = &'a str>,
        follow: impl Fn(usize, &mut Vec<&'a str>),
    ) -> Vec<bool> {
        let mut reached = vec![false; program.functions.len()];
        let mut seen = FxHashSet::default();
        let mut pending = self.roots.clone();
        pending.extend(more_roots);
        while let Some(name) = pending.pop() {
            if !seen.insert(name) {
                continue;
            }
            pending.extend(self.data.references.get(name).into_iter().flatten());
            if let Some(&index) = program.by_name.get(name) {
                reached[index] = true;
                follow(index, &mut pending);
            }
        }
        reached
    }

    /// By function: it may look for its own address among the starts of the unwind entries of the
    /// frames below it, as `Backtrace::capture` does to trim a backtrace.
    pub fn backtrace_markers(&self, program: &Program, facts: &Facts) -> Vec<bool> {
        let mut callers = vec![Vec::new(); program.functions.len()];
        let mut pending = Vec::new();
        for (index, function) in program.functions.iter().enumerate() {
            returning_callees(program, index, facts).for_each(|callee| callers[callee].push(index));
            if function.steps().any(|step| {
                program.instructions[step.id]
                    .text
                    .contains("_Unwind_Backtrace")
            }) {
                pending.push(index);
            }
        }
        let mut traces = vec![false; callers.len()];
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut traces[index], true) {
                pending.extend(&callers[index]);
            }
        }
        traces
            .iter()
            .zip(&self.address_taken)
            .map(|(&traces, &taken)| traces && taken)
            .collect()
    }
}

fn returning_callees<'p>(
    program: &'p Program,
    index: usize,
    facts: &'p Facts,
) -> impl Iterator<Item = usize> + 'p {
    program.functions[index]
        .steps()
        .filter_map(|step| program.instructions[step.id].flow.callee())
        .filter(|name| !facts.of(name).contains(Traits::NO_RETURN))
        .filter_map(|name| program.by_name.get(name).copied())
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
