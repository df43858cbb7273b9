//! Shorter ways to say the same on x86-64, once unwind tables and the whole program are counted.

use crate::asm::listing::program::{Line, Program, UnwindTables, keep};
use crate::request::Budget;

pub fn respell(program: &mut Program, budget: &mut Budget) {
    for index in 0..program.functions.len() {
        if !program.functions[index].is_open() {
            continue;
        }
        let mut body = program.functions[index].body.clone();
        call_directly(program, &mut body);
        if program.unwind_tables == UnwindTables::Loaded {
            move_constants(program, &mut body);
        }
        if body != program.functions[index].body && budget.take() {
            program.functions[index].body = body;
        }
    }
}

/// A linker turns a call through the GOT into a direct one, but cannot take the spare byte out.
fn call_directly(program: &mut Program, body: &mut [Line]) {
    for line in body {
        let Line::Code(step) = line else { continue };
        let instruction = &program.instructions[step.id];
        let mnemonic = match instruction.mnemonic() {
            "callq" => "callq",
            "jmpq" => "jmp",
            _ => continue,
        };
        let target = instruction
            .operands()
            .strip_prefix('*')
            .and_then(|rest| rest.strip_suffix("@GOTPCREL(%rip)"));
        if let Some(callee) = target
            .and_then(|name| program.by_name.get(name))
            .map(|&index| &program.functions[index])
            && callee.is_local
        {
            let text = keep(&format!("{mnemonic}\t{}", callee.name));
            *step = step.with(program.instructions.intern(text, false));
        }
    }
}

/// LLVM loads a small constant by a push and a pop, to save two bytes of code. Telling the
/// unwinder about it costs six.
fn move_constants<'a>(program: &mut Program<'a>, body: &mut Vec<Line<'a>>) {
    let significant: Vec<usize> = (0..body.len())
        .filter(|&index| !body[index].is_debug())
        .collect();
    let mut dropped = vec![false; body.len()];
    for window in significant.windows(4) {
        let [
            Line::Code(push),
            Line::Frame("\t.cfi_adjust_cfa_offset 8"),
            Line::Code(pop),
            Line::Frame("\t.cfi_adjust_cfa_offset -8"),
        ] = [0, 1, 2, 3].map(|at| body[window[at]])
        else {
            continue;
        };
        let value = program.instructions[push.id]
            .text
            .strip_prefix("pushq\t$")
            .and_then(|value| value.parse::<i32>().ok());
        let register = program.instructions[pop.id].text.strip_prefix("popq\t%r");
        let text = match (value, register) {
            (Some(value @ ..0), Some(register)) => format!("movq\t${value}, %r{register}"),
            (Some(value), Some(number)) if number.parse::<u8>().is_ok() => {
                format!("movl\t${value}, %r{number}d")
            }
            (Some(value), Some(letters)) => format!("movl\t${value}, %e{letters}"),
            _ => continue,
        };
        body[window[0]] = Line::Code(push.with(program.instructions.intern(keep(&text), false)));
        window[1..].iter().for_each(|&index| dropped[index] = true);
    }
    let mut dropped = dropped.into_iter();
    body.retain(|_| dropped.next() == Some(false));
}
