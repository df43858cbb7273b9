//! Keeps one of each set of identical functions.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::asm::isa::Flow;
use crate::asm::listing::facts::{Facts, Traits};
use crate::asm::listing::program::{Fate, Function, Line, Program, keep, symbols};
use crate::asm::listing::references::References;
use crate::request::Budget;

/// Folding callees can make their callers identical in turn.
const ROUNDS: usize = 4;

/// Returns how many functions were folded into another.
pub fn fold(
    program: &mut Program,
    references: &References,
    markers: &[bool],
    facts: &Facts,
    budget: &mut Budget,
) -> u64 {
    let mut count = 0;
    for _ in 0..ROUNDS {
        let may_fold = |(index, function): (usize, &Function)| {
            let traits = facts.of(function.name);
            // std cuts backtraces at frames that it knows by name.
            let is_marker = markers[index] || function.name.contains("_short_backtrace");
            let is_anonymous =
                traits.contains(Traits::ANONYMOUS) || !references.address_taken[index];
            (function.is_open()
                && function.is_local
                && is_anonymous
                && !is_marker
                && !traits.contains(Traits::ALIGNED))
            .then(|| shape(program, function))
        };
        let shapes: Vec<Option<String>> = program
            .functions
            .par_iter()
            .enumerate()
            .map(may_fold)
            .collect();
        let mut first: FxHashMap<&str, usize> = FxHashMap::default();
        let mut renamed = FxHashMap::default();
        for (index, shape) in shapes.iter().enumerate() {
            let Some(shape) = shape else { continue };
            let kept = *first.entry(shape).or_insert(index);
            if kept != index && budget.take() {
                program.functions[index].fate = Fate::Folded(kept);
                renamed.insert(program.functions[index].name, program.functions[kept].name);
            }
        }
        if renamed.is_empty() {
            break;
        }
        count += renamed.len() as u64;
        redirect_calls(program, &renamed);
    }
    count
}

/// The function's text without debug info, and with its own labels numbered in order.
fn shape(program: &Program, function: &Function) -> String {
    let labels = function.body.iter().filter_map(|line| match line {
        Line::Label(label) => Some(*label),
        _ => None,
    });
    let numbers: FxHashMap<&str, usize> = labels.zip(0..).collect();
    let mut shape = String::new();
    for line in &function.body {
        let mut text = match *line {
            Line::Code(step) => {
                let instruction = &program.instructions[step.id];
                if instruction.flow.callee() == Some(function.name) {
                    shape += instruction.mnemonic();
                    " to itself"
                } else {
                    instruction.text
                }
            }
            Line::Label(text) | Line::Directive(text) | Line::Inline(text) => text,
            Line::Frame(text) if !text.starts_with("\t.cfi_sections") => text,
            _ => continue,
        };
        if matches!(line, Line::Inline(_)) {
            // It may define symbols or add to other sections, so it equals nothing else.
            shape += function.name;
        }
        for word in symbols(text).filter(|word| word.starts_with(".L")) {
            if let (Some(number), Some((before, after))) =
                (numbers.get(word), text.split_once(word))
            {
                shape += &format!("{before}<{number}>");
                text = after;
            }
        }
        shape += text;
        shape.push('\n');
    }
    shape + &function.trailer[1..].concat()
}

/// Other uses go through an alias. Calls use the kept name, so that they match each other.
fn redirect_calls(program: &mut Program, renamed: &FxHashMap<&str, &str>) {
    let Program {
        functions,
        instructions,
        ..
    } = program;
    for line in functions
        .iter_mut()
        .filter(|function| function.is_open())
        .flat_map(|function| &mut function.body)
    {
        let Line::Code(step) = line else { continue };
        let old = &instructions[step.id];
        if let Flow::Call(Some(callee)) | Flow::TailCall(Some(callee)) = old.flow
            && let Some(kept) = renamed.get(callee)
        {
            let text = keep(&format!("{}\t{kept}", old.mnemonic()));
            *step = step.with(instructions.intern(text, old.predicated));
        }
    }
}
