//! Shares the pushes with which x86-64 functions start.
//!
//! They take little code, but each needs a row in the unwind table. The call's return address
//! lands in the first register's slot, so the shared code pushes the others, pushes the return
//! address again, and then fills that slot.

use indexmap::IndexMap;

use super::clusters::{Cluster, Item};
use super::stream::BYTES_PER_FRAME_ROW;
use super::stubs::site_instruction;
use crate::asm::Goal;
use crate::asm::isa::{Entry, Isa, X86_CALLEE_SAVED, far_size};
use crate::asm::listing::frames::Row;
use crate::asm::listing::program::{Line, Program, keep};
use crate::request::Budget;

const SET_FRAME_POINTER: &str = "movq\t%rsp, %rbp";

#[derive(PartialEq, Eq, Hash)]
struct Prologue<'a> {
    pushed: Vec<&'a str>,
    sets_frame_pointer: bool,
}

struct PrologueUse {
    function: usize,
    lines: Vec<usize>,
    worth: f32,
}

/// Rewrites the functions. Returns the shared code, and the number of sites.
pub fn share<'a>(
    program: &mut Program<'a>,
    goal: Goal,
    budget: &mut Budget,
) -> (Vec<Cluster<'a>>, u64) {
    let mut groups: IndexMap<Prologue, Vec<PrologueUse>> = IndexMap::new();
    for index in (0..program.functions.len()).filter(|&index| program.functions[index].is_open()) {
        if let Some((prologue, site)) = find(program, index, goal) {
            groups.entry(prologue).or_default().push(site);
        }
    }
    let (mut clusters, mut count) = (Vec::new(), 0);
    for (prologue, mut sites) in groups {
        let cost = 24.0 + 5.0 * prologue.pushed.len() as f32;
        let pays =
            goal == Goal::Everything || sites.iter().map(|site| site.worth).sum::<f32>() > cost;
        sites.retain(|_| pays && budget.take());
        if sites.is_empty() {
            continue;
        }
        let name = keep(&format!("__outlined_saves_{}", clusters.len()));
        let mut call = site_instruction(Isa::X86, Entry::Call, name);
        call.movable = false;
        let call = program.instructions.add(call);
        for site in &sites {
            let body = &mut program.functions[site.function].body;
            site.lines[1..]
                .iter()
                .rev()
                .for_each(|&line| _ = body.remove(line));
            if let Line::Code(step) = &mut body[site.lines[0]] {
                *step = step.with(call);
            }
        }
        count += sites.len() as u64;
        clusters.push(cluster(name, &prologue));
    }
    (clusters, count)
}

fn find<'a>(
    program: &Program<'a>,
    function: usize,
    goal: Goal,
) -> Option<(Prologue<'a>, PrologueUse)> {
    let body = &program.functions[function].body;
    let first_row = body
        .iter()
        .position(|line| *line == Line::Frame("\t.cfi_def_cfa_offset 16"))?;
    let start = body[..first_row]
        .iter()
        .rposition(|line| !line.is_debug())?;
    let Line::Code(first) = body[start] else {
        return None;
    };
    let mut prologue = Prologue {
        pushed: Vec::new(),
        sets_frame_pointer: false,
    };
    let (mut lines, mut bytes, mut unwind_bytes) = (Vec::new(), 0.0, 0.0);
    for (index, line) in body
        .iter()
        .enumerate()
        .skip(start)
        .filter(|(_, line)| !line.is_debug())
    {
        let text = match line {
            Line::Code(step) => program.instructions[step.id].text,
            Line::Frame(_) => {
                unwind_bytes = BYTES_PER_FRAME_ROW;
                continue;
            }
            _ => break,
        };
        match text.strip_prefix("pushq\t") {
            Some(register)
                if register == "%rax"
                    || (X86_CALLEE_SAVED.contains(&register)
                        && !prologue.pushed.contains(&register)) =>
            {
                prologue.pushed.push(register);
                bytes += if register.ends_with(|c: char| c.is_ascii_digit()) {
                    2.0
                } else {
                    1.0
                };
            }
            None if text == SET_FRAME_POINTER && prologue.pushed == ["%rbp"] => {
                prologue.sets_frame_pointer = true;
                bytes += 3.0;
            }
            _ => break,
        }
        bytes += std::mem::take(&mut unwind_bytes);
        lines.push(index);
    }
    let worth = goal.worth(bytes - f32::from(far_size(Isa::X86)), 3.0, first.heat)?;
    (lines.len() > 1).then_some((
        prologue,
        PrologueUse {
            function,
            lines,
            worth,
        },
    ))
}

fn cluster<'a>(name: &'a str, prologue: &Prologue<'a>) -> Cluster<'a> {
    let mut items = vec![Item::Start(name)];
    let mut row = Row::at_entry(Isa::X86);
    let mut add = |text: String, row: &Row<'a>| {
        items.push(Item::Code {
            text,
            row: row.clone(),
            line: None,
        })
    };
    for register in &prologue.pushed[1..] {
        add(format!("pushq\t{register}"), &row);
        row.push(8);
    }
    let slot = 8 * prologue.pushed.len() as i32;
    add(format!("pushq\t{}(%rsp)", slot - 8), &row);
    row.push(8);
    add(format!("movq\t{}, {slot}(%rsp)", prologue.pushed[0]), &row);
    row.save("%rip", -slot - 8);
    if prologue.sets_frame_pointer {
        add(format!("leaq\t{slot}(%rsp), %rbp"), &row);
        row.save("%rbp", -8);
    }
    // At a plain `retq`, gdb ignores the unwind rule and takes the frame to be empty.
    add("retq\t$0".to_owned(), &row);
    items.push(Item::End(name));
    Cluster {
        anchor: None,
        entry: Entry::Call,
        items,
    }
}
