//! Lays the stubs out so that getting from one to the next costs little or nothing.
//!
//! A stub that is the end of another is only a label inside it. A stub that goes on to another
//! stub or to a function lies just before it: one falls through, the rest use a short jump.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::lines::Lines;
use super::stubs::{Exit, Stubs};
use crate::asm::isa::{Entry, Isa, below_return_address};
use crate::asm::listing::frames::Row;
use crate::asm::listing::program::{Id, Program};

/// Shared code that stays together.
pub struct Cluster<'a> {
    /// The function that it lies in front of.
    pub anchor: Option<usize>,
    pub entry: Entry,
    pub items: Vec<Item<'a>>,
}

pub enum Item<'a> {
    Start(&'a str),
    End(&'a str),
    Code {
        text: String,
        row: Row<'a>,
        /// Its `.loc`, if it stands for code of the source.
        line: Option<&'a str>,
    },
    Literal {
        label: String,
        value: &'a str,
    },
}

/// A stub, then the ever shorter ones that are its ends.
type Unit = Vec<usize>;

struct Layout<'l, 'a> {
    program: &'l Program<'a>,
    stubs: &'l Stubs<'a>,
    lines: RefCell<Lines>,
    /// The units that go on to each place.
    leading_to: BTreeMap<Exit<'a>, Vec<Unit>>,
}

/// Lays out the stubs that some function uses.
pub fn lay_out<'a>(program: &Program<'a>, mut stubs: Stubs<'a>) -> (Vec<Cluster<'a>>, Lines) {
    let lines = RefCell::new(std::mem::take(&mut stubs.lines));
    let stubs = &stubs;
    let mut used = vec![false; stubs.all.len()];
    for step in program
        .functions
        .iter()
        .flat_map(|function| function.steps())
    {
        let mut site = step.id;
        while let Some(index) = stubs.index_of(site) {
            used[index] = true;
            site = last(stubs, index);
        }
    }
    let mut order: Vec<usize> = (0..used.len()).filter(|&index| used[index]).collect();
    order.sort_by_cached_key(|&index| {
        (
            stubs.all[index].entry,
            stubs.all[index]
                .body
                .iter()
                .rev()
                .copied()
                .collect::<Vec<_>>(),
        )
    });
    let mut layout = Layout {
        program,
        stubs,
        lines,
        leading_to: BTreeMap::new(),
    };
    let is_end_of = |&a: &usize, &b: &usize| {
        stubs.all[a].entry == stubs.all[b].entry && stubs.all[b].body.ends_with(&stubs.all[a].body)
    };
    for unit in order.chunk_by(is_end_of) {
        let exit = stubs
            .exit(program, last(stubs, unit[0]))
            .unwrap_or(Exit::Far);
        layout
            .leading_to
            .entry(exit)
            .or_default()
            .push(unit.iter().rev().copied().collect());
    }

    let mut clusters = Vec::new();
    for (&exit, units) in &layout.leading_to {
        let mut cluster = |anchor, entry, fill: &dyn Fn(&mut Vec<Item<'a>>)| {
            let mut items = Vec::new();
            fill(&mut items);
            clusters.push(Cluster {
                anchor,
                entry,
                items,
            });
        };
        match exit {
            Exit::Return | Exit::Far => {
                units.iter().for_each(|unit| {
                    cluster(None, stubs.all[unit[0]].entry, &|items| {
                        layout.unit(unit, exit, false, items)
                    })
                });
            }
            Exit::Function(index) => cluster(Some(index), Entry::Call, &|items| {
                layout.lead_up_to(exit, true, items)
            }),
            Exit::Veneer(callee) => cluster(None, Entry::Call, &|items| {
                layout.lead_up_to(exit, true, items);
                veneer(callee, items);
            }),
            Exit::Stub(_) => {}
        }
    }
    (clusters, layout.lines.into_inner())
}

fn last(stubs: &Stubs, index: usize) -> Id {
    let body = &stubs.all[index].body;
    body[body.len() - 1]
}

impl<'a> Layout<'_, 'a> {
    /// Adds the units that go on to `exit`, which comes next if `is_adjacent`.
    fn lead_up_to(&self, exit: Exit<'a>, is_adjacent: bool, items: &mut Vec<Item<'a>>) {
        let mut units: Vec<&Unit> = self.leading_to.get(&exit).into_iter().flatten().collect();
        // Short ones last, to keep jumps short; one with a literal pool cannot fall through.
        units.sort_by_key(|unit| {
            (
                !self.has_literals(unit),
                std::cmp::Reverse(self.stubs.all[unit[0]].body.len()),
            )
        });
        for (place, unit) in units.iter().enumerate() {
            let falls = is_adjacent && place + 1 == units.len() && !self.has_literals(unit);
            self.unit(unit, exit, falls, items);
        }
    }

    fn has_literals(&self, unit: &Unit) -> bool {
        self.stubs.all[unit[0]]
            .body
            .iter()
            .any(|&id| self.program.instructions[id].literal.is_some())
    }

    fn unit(&self, unit: &Unit, exit: Exit<'a>, falls: bool, items: &mut Vec<Item<'a>>) {
        let (isa, all) = (self.program.isa, &self.stubs.all);
        for &index in unit.iter().rev() {
            self.lead_up_to(Exit::Stub(index), index == unit[0], items);
        }
        let host = &all[unit[0]];
        let uses = || unit.iter().flat_map(|&index| &all[index].uses);
        let (rows, mut literals) = (self.rows(unit[0]), Vec::new());
        let (mut starts, mut open) = (unit.iter().map(|&index| &all[index]).peekable(), None);
        for (place, (&id, row)) in host.body.iter().zip(rows).enumerate() {
            if let Some(stub) = starts.next_if(|stub| stub.body.len() == host.body.len() - place) {
                items.extend(open.replace(stub.name).map(Item::End));
                items.push(Item::Start(stub.name));
            }
            let instruction = &self.program.instructions[id];
            let is_last = place + 1 == host.body.len();
            let mut text = match exit {
                _ if !is_last || exit == Exit::Return => instruction.text.to_owned(),
                _ if falls => continue,
                Exit::Stub(index) => isa.near_jump(all[index].name),
                Exit::Function(index) => isa.near_jump(self.program.functions[index].name),
                Exit::Veneer(callee) => isa.near_jump(&veneer_name(callee)),
                _ if host.entry == Entry::Jump => instruction.text.to_owned(),
                _ => isa.tail_call(instruction),
            };
            if isa == Isa::X86 && host.entry == Entry::Call {
                text = below_return_address(&text).unwrap_or(text);
            }
            if let Some(value) = instruction.literal {
                let label = format!(".L{}_{place}", host.name);
                text = format!("{}{label}", instruction.before_literal());
                literals.push(Item::Literal { label, value });
            }
            items.push(Item::Code {
                text,
                row,
                line: (self.lines.borrow_mut()).shared(uses(), host.body.len() - 1 - place),
            });
        }
        if exit == Exit::Return {
            items.push(Item::Code {
                text: isa.leave(host.entry).to_owned(),
                row: Row::at_entry(isa),
                line: None,
            });
        }
        items.extend(literals);
        items.extend(open.map(Item::End));
    }

    /// The row at each instruction of a stub. A tail's follow from what it has yet to restore.
    fn rows(&self, index: usize) -> Vec<Row<'a>> {
        let stub = &self.stubs.all[index];
        let mut row = Row::at_entry(self.program.isa);
        if stub.entry != Entry::Jump {
            return vec![row; stub.body.len()];
        }
        if let Some(next) = self.stubs.index_of(last(self.stubs, index)) {
            row = self.rows(next).swap_remove(0);
        }
        let backwards = stub.body.iter().rev().map(|&id| {
            row = row.clone().before(&self.program.instructions[id].stack);
            row.clone()
        });
        let mut rows: Vec<Row> = backwards.collect();
        rows.reverse();
        rows
    }
}

fn veneer_name(callee: &str) -> String {
    format!("__outlined_to_{callee}")
}

/// Thumb-1's way to jump far without touching `lr`.
fn veneer<'a>(callee: &'a str, items: &mut Vec<Item<'a>>) {
    let name = crate::asm::listing::program::keep(&veneer_name(callee));
    let label = format!(".L{name}");
    let code = |text| Item::Code {
        text,
        row: Row::at_entry(Isa::Thumb1),
        line: None,
    };
    items.extend([
        Item::Start(name),
        code(format!("ldr\tr3, {label}")),
        // `bx` would fault on a symbol that its assembly has not marked as a function.
        code("mov\tpc, r3".to_owned()),
        Item::Literal {
            label,
            value: callee,
        },
        Item::End(name),
    ]);
}
