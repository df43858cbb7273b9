//! Whether the old code needed what a detour overwrites.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::expand::Detour;
use super::listing::{Kind, Listing, parts, words};
use super::{Isa, spelling};

/// One function of the old text.
pub(super) struct Scratch<'t, 'a> {
    isa: Isa,
    listing: &'t Listing<'a>,
    range: Range<usize>,
    /// The places from which a register is known not to be read.
    dead: FxHashSet<(&'static str, usize)>,
    uses_red_zone: Option<bool>,
}

impl<'t, 'a> Scratch<'t, 'a> {
    pub fn new(isa: Isa, listing: &'t Listing<'a>, range: Range<usize>) -> Self {
        Self {
            isa,
            listing,
            range,
            dead: FxHashSet::default(),
            uses_red_zone: None,
        }
    }

    /// Whether `site` may run just before the entry `index`.
    pub fn allows(&mut self, site: Detour, index: usize) -> Result<(), String> {
        let overwritten: &[&'static str] = match (self.isa, parts(site.text)) {
            (Isa::X86, (_, target)) if site.is_tail || target.starts_with("__outlined_saves") => {
                &[]
            }
            (Isa::X86, _) if self.uses_red_zone() => {
                return Err("a call would overwrite its red zone".to_owned());
            }
            (Isa::X86, _) => &[],
            (Isa::RiscV32, ("tail", _)) => &["t1"],
            (Isa::RiscV32, (_, operands)) if operands.starts_with("t0,") => &["t0"],
            (Isa::RiscV32, _) => &["ra"],
            (_, ("bl", _)) => &["lr", "r12"],
            _ => &["r12"],
        };
        match overwritten
            .iter()
            .find(|register| self.is_read(register, index))
        {
            Some(register) => Err(format!(
                "`{register}` is in use where shared code is entered"
            )),
            None => Ok(()),
        }
    }

    fn uses_red_zone(&mut self) -> bool {
        *self.uses_red_zone.get_or_insert_with(|| {
            let texts = || {
                self.listing.entries[self.range.clone()]
                    .iter()
                    .map(|entry| entry.text)
            };
            let below = |base: &str| {
                let mut operands = texts().flat_map(|text| text.split(['\t', ' ']));
                operands.any(|operand| operand.starts_with('-') && operand.contains(base))
            };
            let is_framed_leaf = texts().any(|text| text == "movq\t%rsp, %rbp")
                && !texts().any(|text| text.starts_with("callq"));
            below("(%rsp") || (is_framed_leaf && below("(%rbp"))
        })
    }

    /// Whether some path from `start` reads `register` before it writes it.
    fn is_read(&mut self, register: &'static str, start: usize) -> bool {
        let mut pending = vec![start];
        while let Some(index) = pending.pop() {
            if !self.range.contains(&index) || !self.dead.insert((register, index)) {
                continue;
            }
            let entry = &self.listing.entries[index];
            if entry.kind != Kind::Instruction {
                pending.push(index + 1);
                continue;
            }
            let (mnemonic, operands) = parts(entry.text);
            let block = words(operands)
                .find(|word| word.starts_with(".LBB"))
                .and_then(|label| self.listing.labels.get(label));
            match effect(self.isa, register, mnemonic, operands, block.is_some()) {
                Effect::Reads => return true,
                Effect::Ends => continue,
                Effect::None => pending.extend(block),
            }
            let is_far_jump = mnemonic == "bl" && block.is_some();
            if !spelling::leaves(entry.text) && !is_far_jump {
                pending.push(index + 1);
            } else if block.is_none() && (mnemonic == "jr" || operands.contains("pc,")) {
                pending.extend(self.cases());
            }
        }
        false
    }

    /// The blocks that the function's jump tables list.
    fn cases(&self) -> Vec<usize> {
        let (entries, labels) = (&self.listing.entries, &self.listing.labels);
        let names = entries[self.range.clone()]
            .iter()
            .flat_map(|entry| words(entry.text));
        let tables: FxHashSet<usize> = names
            .filter(|name| name.starts_with(".LJTI"))
            .filter_map(|name| labels.get(name).copied())
            .collect();
        let rows = tables.into_iter().flat_map(|at| {
            entries[at + 1..]
                .iter()
                .take_while(|entry| entry.text.contains(".LBB") && entry.kind != Kind::Label)
        });
        rows.flat_map(|row| words(row.text))
            .filter(|name| name.starts_with(".LBB"))
            .filter_map(|name| labels.get(name).copied())
            .collect()
    }
}

enum Effect {
    Reads,
    /// The old value is gone, or no longer the function's concern.
    Ends,
    None,
}

fn effect(isa: Isa, register: &str, mnemonic: &str, operands: &str, is_local: bool) -> Effect {
    const READ_FIRST: &[&str] = &[
        "b", "cb", "cm", "j", "ldm", "movt", "push", "sb", "sh", "st", "sw", "teq", "tst", "umlal",
        "smlal", "umaal",
    ];
    const WRITE_FIRST: &[&str] = &["bic", "sbc", "sbfx", "sh1", "sh2", "sh3"];
    let stem = mnemonic.trim_end_matches(".w");
    let names: Vec<&str> = words(operands).collect();
    let starts = |list: &[&str]| list.iter().any(|start| stem.starts_with(start));
    let written = match stem {
        _ if stem.starts_with("pop") => names.len(),
        _ if starts(READ_FIRST) && !starts(WRITE_FIRST) => 0,
        // Thumb's two-operand arithmetic reads its first.
        _ if isa.is_thumb() && names.len() == 2 && starts(&["add", "sub", "orr", "and", "eor"]) => {
            0
        }
        _ => 1,
    };
    let (written, read) = names.split_at(written.min(names.len()));
    let is_link = register == "lr" || register == "ra";
    let is_private = operands.starts_with("t0,") || operands.starts_with("OUTLINED_");
    match stem {
        _ if read.contains(&register) => Effect::Reads,
        "ret" | "tail" if is_link => Effect::Reads,
        "b" | "bx" if is_link && !is_local => Effect::Reads,
        "bl" | "blx" | "call" | "jalr" if !is_private && (is_link || !is_local) => Effect::Ends,
        _ if written.contains(&register) && !is_conditional(isa, stem) => Effect::Ends,
        _ => Effect::None,
    }
}

fn is_conditional(isa: Isa, stem: &str) -> bool {
    const CONDITIONS: &[&str] = &[
        "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le",
    ];
    const LOOKALIKES: &[&str] = &["movs", "lsls", "muls", "mls"];
    isa.is_thumb()
        && CONDITIONS.iter().any(|end| stem.ends_with(end))
        && !LOOKALIKES.contains(&stem)
}
