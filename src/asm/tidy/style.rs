//! Drops the padding between x86-64 functions, and chooses how their unwind entries are written.

use crate::asm::isa::Isa;
use crate::asm::listing::facts::Traits;
use crate::asm::listing::frames::Row;
use crate::asm::listing::program::{Function, Line, Program, UnwindTables};
use crate::asm::print::Style;
use crate::asm::{Goal, Job};
use crate::request::Budget;

/// With `is_marker`, the function may look for the start of its own unwind entry.
pub fn choose(
    program: &Program,
    function: &Function,
    is_marker: bool,
    job: &Job,
    budget: &mut Budget,
) -> Style {
    if program.isa != Isa::X86 || !function.is_open() || !budget.take() {
        return Style::default();
    }
    let (mut row, mut is_understood, mut has_frame, mut has_handlers) =
        (Row::at_entry(Isa::X86), true, false, false);
    for line in &function.body {
        match *line {
            Line::Frame("\t.cfi_startproc") => has_frame = true,
            Line::Frame(text)
                if text.starts_with("\t.cfi_personality") || text.starts_with("\t.cfi_lsda") =>
            {
                has_handlers = true
            }
            Line::Frame(text) => is_understood &= row.apply(text).is_some(),
            Line::Inline(text) => {
                is_understood &= !text.trim_start().starts_with('.') || text.ends_with(':')
            }
            Line::Directive(text) => is_understood &= text.starts_with("\t.p2align"),
            _ => {}
        }
    }
    let wants_alignment = job.facts.of(function.name).contains(Traits::ALIGNED)
        || (job.goal == Goal::Speed && function.is_warm);
    let is_like_the_rest = has_frame == (program.unwind_tables != UnwindTables::None);
    Style {
        unaligned: !wants_alignment,
        respelled: is_understood && has_frame,
        // Two functions at one address would no longer differ.
        packed: is_understood
            && is_like_the_rest
            && !has_handlers
            && !is_marker
            && !job.is_library
            && function.steps().next().is_some(),
    }
}
