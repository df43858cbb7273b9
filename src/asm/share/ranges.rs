//! Thumb's short branches and literal loads, whose ranges LLVM fitted to the old layout.
//!
//! Shrinking code can lengthen a distance, because it changes padding.

use rustc_hash::{FxHashMap, FxHashSet};

use super::stream::literal_label;
use crate::asm::isa::{Flow, Instruction};
use crate::asm::listing::program::{Instructions, Line, Program, keep, symbols};

/// Taken as the size of what cannot be measured, so that nothing short may span it.
const UNKNOWN_BYTES: i64 = 1 << 13;

/// Lets each literal load match others that load the same value.
pub fn key_literals(program: &mut Program) {
    let Program {
        functions,
        instructions,
        ..
    } = program;
    for function in functions.iter_mut().filter(|function| function.is_open()) {
        let values: FxHashMap<&str, &str> = (0..function.body.len())
            .filter_map(|at| literal_at(&function.body, at))
            .collect();
        for line in &mut function.body {
            let Line::Code(step) = line else { continue };
            let load = &instructions[step.id];
            let register = load.operands().split(',').next().unwrap_or_default();
            if let Some(value) = literal_label(load).and_then(|label| values.get(label))
                && matches!(load.mnemonic(), "ldr" | "ldr.w")
                && !value.contains('(')
            {
                let width = if is_low(register) { "" } else { ".w" };
                step.key =
                    instructions.intern(keep(&format!("ldr{width}\t{register}, ={value}")), false);
            }
        }
    }
}

/// The label and value of the one-word pool entry that starts at `at`.
fn literal_at<'a>(body: &[Line<'a>], at: usize) -> Option<(&'a str, &'a str)> {
    let [
        Line::Label(label) | Line::Marker(label),
        Line::Directive(data),
        rest @ ..,
    ] = &body[at..]
    else {
        return None;
    };
    let is_longer =
        matches!(rest.first(), Some(Line::Directive(more)) if !more.starts_with("\t.p2align"));
    Some((*label, data.strip_prefix("\t.long\t")?))
        .filter(|_| label.starts_with(".LCPI") && !is_longer)
}

pub fn drop_unused_literals(body: &mut Vec<Line>, instructions: &Instructions) {
    let used: FxHashSet<&str> = body
        .iter()
        .filter_map(|line| match line {
            Line::Code(step) => literal_label(&instructions[step.id]),
            _ => None,
        })
        .collect();
    let mut kept = Vec::with_capacity(body.len());
    let mut at = 0;
    while at < body.len() {
        if literal_at(body, at).is_none_or(|(label, _)| used.contains(label)) {
            kept.push(body[at]);
            at += 1;
            continue;
        }
        at += 2;
        let pool_goes_on = matches!(body.get(at), Some(Line::Label(label) | Line::Marker(label)) if label.starts_with(".LCPI") || label.starts_with(".LJTI"));
        kept.pop_if(|last| !pool_goes_on && *last == Line::Directive("\t.p2align\t2"));
    }
    *body = kept;
}

/// Whether every branch, literal load and table entry reaches its target.
pub fn are_met(name: &str, body: &[Line], instructions: &Instructions) -> bool {
    let layout = Layout::of(name, body, instructions);
    body.iter().enumerate().all(|(at, line)| match line {
        Line::Code(step) => layout.reaches(at, &instructions[step.id]),
        Line::Directive(entry) if entry.ends_with(")/2") => {
            let mut labels = symbols(entry).skip(1).map(|label| layout.labels.get(label));
            let limit = if entry.starts_with("\t.byte") { 0xff } else { 0xffff };
            matches!((labels.next(), labels.next()), (Some(Some(to)), Some(Some(from))) if (to - from - 4) / 2 <= limit)
        }
        _ => true,
    })
}

/// The length of a constant in a pool. LLVM escapes a byte as one letter or three octal digits.
fn string_bytes(quoted: &str) -> i64 {
    let (mut bytes, mut count) = (quoted.bytes(), -2);
    while let Some(byte) = bytes.next() {
        if byte == b'\\' && bytes.next().is_some_and(|next| next.is_ascii_digit()) {
            bytes.nth(1);
        }
        count += 1;
    }
    count
}

fn is_low(register: &str) -> bool {
    matches!(register.as_bytes(), [b'r', b'0'..=b'7'])
}

/// Offsets such that no distance is less than it will be.
struct Layout<'a> {
    /// By line: its offset, and whether that is right modulo four.
    places: Vec<(i64, bool)>,
    labels: FxHashMap<&'a str, i64>,
}

impl<'a> Layout<'a> {
    fn of(name: &str, body: &[Line<'a>], instructions: &Instructions) -> Self {
        let mut layout = Self {
            places: Vec::with_capacity(body.len()),
            labels: FxHashMap::default(),
        };
        let (mut offset, mut is_exact) = (0, true);
        for line in body {
            layout.places.push((offset, is_exact));
            match *line {
                Line::Code(step) => {
                    offset += i64::from(instructions[step.id].size);
                    // The assembler may shorten a jump to the function's own start.
                    is_exact &= instructions[step.id].flow.callee() != Some(name)
                        || instructions[step.id].mnemonic() == "bl";
                }
                Line::Label(label) | Line::Marker(label) => _ = layout.labels.insert(label, offset),
                Line::Inline(text) if text.trim().is_empty() || text.trim().starts_with('@') => {}
                Line::Inline(text) => {
                    let is_data = text.trim().starts_with('.') && !text.ends_with(':');
                    (offset, is_exact) = (offset + if is_data { UNKNOWN_BYTES } else { 4 }, false);
                }
                Line::Directive(text) => {
                    match text.trim().split_once('\t').unwrap_or((text.trim(), "")) {
                        (".p2align", "1") => offset += offset % 2,
                        (".p2align", "2") => {
                            (offset, is_exact) =
                                ((offset + if is_exact { 3 } else { 5 }) / 4 * 4, true)
                        }
                        (".p2align", "3") => (offset, is_exact) = ((offset + 9) / 4 * 4, true),
                        (".byte", _) => offset += 1,
                        (".short" | ".inst.n", _) => offset += 2,
                        (".long" | ".inst.w" | "b.w", _) => offset += 4,
                        (".ascii", string) => offset += string_bytes(string),
                        (".asciz", string) => offset += string_bytes(string) + 1,
                        (".zero", count) => offset += count.parse().unwrap_or(UNKNOWN_BYTES),
                        (".save" | ".vsave" | ".pad" | ".setfp" | ".movsp" | ".fnstart", _) => {}
                        _ => (offset, is_exact) = (offset + UNKNOWN_BYTES, false),
                    }
                }
                Line::Location(_) | Line::Frame(_) => {}
            }
        }
        layout
    }

    /// Whether the instruction at line `at` reaches the label that it names, if any.
    fn reaches(&self, at: usize, instruction: &Instruction) -> bool {
        let mnemonic = instruction.mnemonic();
        let label = instruction
            .operands()
            .rsplit(' ')
            .next()
            .unwrap_or_default();
        let Some(&target) = self.labels.get(label) else {
            return true;
        };
        let (offset, is_exact) = self.places[at];
        let is_wide = mnemonic.ends_with(".w");
        let (from, least, most) = match instruction.flow {
            Flow::Jump(_) | Flow::Branch(_) => {
                let (least, most) = match mnemonic {
                    _ if is_wide => (-(1 << 20), 1 << 20),
                    "bl" => (-(1 << 22), 1 << 22),
                    "cbz" | "cbnz" => (0, 128),
                    "b" => (-2048, 2048),
                    _ => (-256, 256),
                };
                (offset + 4, least, most - 2)
            }
            _ => {
                let base = if is_exact {
                    (offset + 4) / 4 * 4
                } else if target > offset {
                    offset + 2
                } else {
                    offset + 4
                };
                match mnemonic {
                    _ if is_wide => (base, -4095, 4095),
                    _ if mnemonic.ends_with(".16") => (base, -510, 510),
                    _ if mnemonic.starts_with("vldr") || mnemonic.starts_with("ldrd") => {
                        (base, -1020, 1020)
                    }
                    _ => (base, 0, 1020),
                }
            }
        };
        (least..=most).contains(&(target - from))
    }
}
