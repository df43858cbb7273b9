//! Every open function's instructions in one row, with how far back a shared sequence may reach.

use rustc_hash::FxHashMap;

use crate::asm::isa::{Binds, Flow, Instruction, Isa, Stack};
use crate::asm::listing::program::{Function, Line, Program, Step, UnwindTables};

/// The most instructions in one piece of shared code.
pub const LONGEST: usize = 128;
/// An advance, an opcode and an operand.
pub const BYTES_PER_FRAME_ROW: f32 = 3.0;

pub struct Position<'a> {
    pub function: usize,
    /// An index into the function's body.
    pub line: usize,
    pub step: Step,
    /// The `.loc` in force.
    pub location: &'a str,
    /// The most instructions that can be shared, ending with this one.
    pub reach: usize,
    /// A sequence that ends here would cut an `it` block.
    pub is_open_ended: bool,
    /// The bytes that go with it, its share of a literal included.
    pub bytes: f32,
    /// The bytes of unwind table between it and the instruction before.
    pub unwind_bytes: f32,
}

/// What may be moved out of a function.
#[derive(Clone, Copy, Default)]
pub struct Freedom {
    /// Nothing of value lies below the stack pointer.
    pub may_call: bool,
    /// It has no jump table, so a computed jump is a tail call.
    pub computed_jumps_leave: bool,
}

pub fn positions<'a>(
    program: &Program<'a>,
    index: usize,
    freedom: Freedom,
    cold_only: bool,
) -> Vec<Position<'a>> {
    let function = &program.functions[index];
    let literal_users = literal_users(program, function);
    let mut positions: Vec<Position> = Vec::new();
    // How many instructions just before this one could be in called code, and in a tail.
    let (mut callable, mut in_tail) = (0, 0);
    let (mut location, mut unwind_bytes) = ("", 0.0);
    let (mut binds, mut is_saving) = (Binds::Nothing, false);
    for (line, content) in function.body.iter().enumerate() {
        let step = match *content {
            Line::Code(step) => step,
            Line::Marker(_) => continue,
            Line::Location(text) => {
                location = text;
                continue;
            }
            Line::Frame(_) => {
                callable = 0;
                if program.unwind_tables == UnwindTables::Loaded {
                    unwind_bytes = BYTES_PER_FRAME_ROW;
                }
                continue;
            }
            Line::Label(_) | Line::Directive(_) | Line::Inline(_) => {
                (callable, in_tail) = (0, 0);
                continue;
            }
        };
        let instruction = &program.instructions[step.key];
        // Debug info describes the frame after RISC-V's saves. Stop there without it too.
        let saves = is_saving
            && ["sw\tra,", "sw\ts"]
                .iter()
                .any(|start| instruction.text.starts_with(start));
        if is_saving && !saves {
            callable = 0;
        }
        is_saving = saves
            || (program.isa == Isa::RiscV32 && instruction.text.starts_with("addi\tsp, sp, -"));

        let is_free =
            instruction.movable && binds == Binds::Nothing && !(cold_only && step.heat > 0.0);
        binds = binds.after(instruction);
        let keeps_frame = matches!(
            instruction.stack,
            Stack::Untouched | Stack::Release { bytes: 0, .. }
        );
        let is_callable = is_free && keeps_frame && freedom.may_call;
        let is_in_tail = is_free && instruction.stack != Stack::Other;
        let reach = match instruction.flow {
            Flow::Next | Flow::Call(_) if is_callable => callable + 1,
            Flow::Return | Flow::TailCall(_) if is_in_tail => in_tail + 1,
            Flow::Computed if is_in_tail && freedom.computed_jumps_leave => in_tail + 1,
            _ => 0,
        };
        let goes_on = instruction.flow == Flow::Next;
        callable = if goes_on && is_callable {
            callable + 1
        } else {
            0
        };
        in_tail = if goes_on && is_in_tail {
            in_tail + 1
        } else {
            0
        };

        if let Some(previous) = positions.last_mut() {
            previous.is_open_ended = instruction.predicated;
        }
        let written = &program.instructions[step.id];
        let users = literal_label(written)
            .filter(|_| step.id != step.key)
            .map(|label| literal_users[label]);
        positions.push(Position {
            function: index,
            line,
            step,
            location,
            reach: reach.min(LONGEST),
            is_open_ended: false,
            bytes: f32::from(written.size) + users.map_or(0.0, |users| 4.0 / users),
            unwind_bytes: std::mem::take(&mut unwind_bytes),
        });
    }
    positions
}

fn literal_users<'a>(program: &Program<'a>, function: &Function<'a>) -> FxHashMap<&'a str, f32> {
    let mut users = FxHashMap::default();
    if program.isa.is_thumb() {
        for label in function
            .steps()
            .filter_map(|step| literal_label(&program.instructions[step.id]))
        {
            *users.entry(label).or_default() += 1.0;
        }
    }
    users
}

/// The pool entry that a Thumb instruction loads.
pub fn literal_label<'a>(instruction: &Instruction<'a>) -> Option<&'a str> {
    let operands = instruction.operands();
    operands.find(".LCPI").map(|at| &operands[at..])
}

/// Whether an x86-64 function may keep values below the stack pointer, where a call would put
/// its return address. Only a function that makes no call does.
pub fn may_use_red_zone(program: &Program, function: &Function) -> bool {
    let instructions = || function.steps().map(|step| &program.instructions[step.id]);
    let reaches_below = |text: &str| {
        text.split_once("(%rsp").is_some_and(|(before, _)| {
            before
                .trim_end_matches(|c: char| c.is_ascii_digit())
                .ends_with('-')
        })
    };
    let inline = function
        .body
        .iter()
        .any(|line| matches!(line, Line::Inline(text) if text.contains("%rsp")));
    let calls = instructions().any(|it| matches!(it.flow, Flow::Call(_)));
    inline
        || instructions()
            .any(|it| reaches_below(it.text) || (!calls && it.text == "movq\t%rsp, %rbp"))
}
