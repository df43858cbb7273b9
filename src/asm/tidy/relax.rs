//! Lets the linker shorten RISC-V's calls.
//!
//! rustc leaves each call eight bytes long, to reach any address. Where the object allows it, a
//! linker makes that four or two. Only calls are allowed: relaxed addresses would rely on `gp`.

use rustc_hash::FxHashMap;

use super::nearness::{self, Call, Section};
use crate::asm::listing::parse::{inline_marker, sections};

pub(crate) fn relax_calls(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut openings = Some(openings(text));
    for section in sections(text) {
        if section.starts_with("\t.section\t") {
            // Sections are linked in the order in which they are first opened.
            out.extend(
                openings
                    .take()
                    .into_iter()
                    .flatten()
                    .flat_map(|line| [line, "\n"]),
            );
        }
        // Alignment after a call that shrinks needs a relocation, which older assemblers omit.
        let is_aligned = |line: &str| {
            let starts = |word: &&str| line.trim_start().starts_with(word);
            [".p2align", ".balign", ".align"].iter().any(starts) && line != "\t.p2align\t1"
        };
        let mut from_first_call = section.lines().skip_while(|line| callee(line).is_none());
        if !section.contains("\tcall\t") && !section.contains("\ttail\t")
            || from_first_call.any(is_aligned)
        {
            out += section;
            continue;
        }
        let mut is_inline = false;
        for line in section.lines() {
            is_inline = inline_marker(line).unwrap_or(is_inline);
            if !is_inline && callee(line).is_some() {
                out.extend([
                    "\t.option\tpush\n\t.option\trelax\n",
                    line,
                    "\n\t.option\tpop\n",
                ]);
            } else {
                out.extend([line, "\n"]);
            }
        }
    }
    out
}

/// With the link register before it, if that is not the usual one.
fn callee(line: &str) -> Option<&str> {
    line.strip_prefix("\tcall\t")
        .or(line.strip_prefix("\ttail\t"))
}

/// The directives that open the functions' sections, in the best order.
fn openings(text: &str) -> Vec<&str> {
    let code: Vec<&str> = sections(text)
        .filter(|section| section.starts_with("\t.section\t.text."))
        .filter(|section| placed_lines(section).any(|(offset, _)| offset > 0))
        .collect();
    let mut entries = FxHashMap::default();
    for (index, section) in code.iter().enumerate() {
        for (offset, line) in placed_lines(section).filter(|(_, line)| !line.starts_with(".L")) {
            entries.extend(line.strip_suffix(':').map(|label| (label, (index, offset))));
        }
    }
    let measure = |section: &&str| {
        let mut measured = Section::default();
        for (offset, line) in placed_lines(section) {
            measured.size = offset;
            if let Some(&(callee, entry)) = callee(line).and_then(|name| entries.get(name)) {
                measured.calls.push(Call {
                    offset,
                    callee,
                    entry,
                });
            }
        }
        measured
    };
    let measured: Vec<Section> = code.iter().map(measure).collect();
    let order = nearness::order(&measured).into_iter();
    order
        .filter_map(|index| code[index].lines().next())
        .collect()
}

/// Each line, and about how many bytes come before its end.
fn placed_lines(section: &str) -> impl Iterator<Item = (usize, &str)> {
    const MOSTLY_SHORT: [&str; 11] = [
        "mv", "li", "lw", "sw", "j", "jr", "ret", "add", "slli", "beqz", "bnez",
    ];
    section.lines().scan(0, |offset, line| {
        *offset += match line
            .strip_prefix('\t')
            .and_then(|rest| rest.split('\t').next())
        {
            Some(mnemonic) if MOSTLY_SHORT.contains(&mnemonic) => 2,
            Some(mnemonic) if !mnemonic.starts_with(['.', '#']) => 4,
            _ => 0,
        };
        Some((*offset, line))
    })
}
