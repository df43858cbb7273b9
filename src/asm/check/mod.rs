//! Checks the new text against the old, knowing nothing of how it was made.
//!
//! The intuition: walk each function as the processor would. At a call or jump to shared code, go
//! there and on through every fall-through and jump until control comes back or leaves, undoing
//! what the detour changes (a return address on the stack, a call turned into a jump). What the
//! walk meets must be the old function, instruction for instruction and label for label.
//!
//! The rules:
//! - Both sides are first put in one spelling ([`spelling`]).
//! - Independent moves just before a call may come in any order ([`order`]).
//! - An instruction that stayed has the unwind rule that it had. One in called code is unwound in
//!   two steps: the shared code's rule is that of a leaf, and the site's is the old one. One in a
//!   tail has a rule that agrees with the old one.
//! - What the detour overwrites held nothing that the old code needs ([`registers`]).
//! - A function that became another's alias had the same text, but for its own labels.

mod expand;
mod listing;
mod order;
mod registers;
mod spelling;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Isa;
use expand::{Event, Place, Walk};
use listing::{Kind, Listing, parts, words};

pub(super) struct Fault {
    pub function: String,
    pub reason: String,
}

pub(super) fn faults(isa: Isa, old: &str, new: &str) -> Vec<Fault> {
    let pushed = if isa == Isa::X86 { 8 } else { 0 };
    let (old, new) = rayon::join(|| Listing::read(old, pushed), || Listing::read(new, pushed));
    let texts = Texts {
        isa,
        old_functions: old.functions.iter().cloned().collect(),
        new_functions: new.functions.iter().cloned().collect(),
        old: &old,
        new: &new,
    };
    let fault = |(name, _): &(&str, _)| {
        let reason = texts.compare(name).err()?;
        Some(Fault {
            function: (*name).to_owned(),
            reason,
        })
    };
    old.functions.par_iter().filter_map(fault).collect()
}

struct Texts<'t, 'a> {
    isa: Isa,
    old: &'t Listing<'a>,
    new: &'t Listing<'a>,
    old_functions: FxHashMap<&'a str, std::ops::Range<usize>>,
    new_functions: FxHashMap<&'a str, std::ops::Range<usize>>,
}

impl<'a> Texts<'_, 'a> {
    fn compare(&self, name: &'a str) -> Result<(), String> {
        let range = self.old_functions[name].clone();
        let mut before = Walk::new(self, self.old).function(range.clone())?;
        let kept = self.resolve(name);
        if kept != name {
            let twin = self
                .old_functions
                .get(kept)
                .ok_or("it is an alias of nothing")?;
            let mut twin = Walk::new(self, self.old).function(twin.clone())?;
            number_labels(&mut before);
            number_labels(&mut twin);
            return same(self.isa, &before, &twin);
        }
        let mut after = Walk::new(self, self.new)
            .function(self.new_functions.get(name).ok_or("it is gone")?.clone())?;
        order::restore(self.isa, &before, &mut after);
        same(self.isa, &before, &after)?;
        let mut scratch = registers::Scratch::new(self.isa, self.old, range);
        before.iter().zip(&after).try_for_each(|(old, new)| {
            new.entered_by
                .map_or(Ok(()), |site| scratch.allows(site, old.index))
        })
    }

    /// The function that a name stands for in the new text, if it had a body of its own in the old.
    fn resolve<'n>(&self, mut name: &'n str) -> &'n str
    where
        'a: 'n,
    {
        for _ in 0..self.new.aliases.len() {
            match self
                .new
                .aliases
                .get(name)
                .filter(|_| self.old_functions.contains_key(name))
            {
                Some(other) => name = other,
                None => break,
            }
        }
        name
    }
}

fn same(isa: Isa, before: &[Event], after: &[Event]) -> Result<(), String> {
    for (at, (old, new)) in before.iter().zip(after).enumerate() {
        if (old.kind, &old.text) != (new.kind, &new.text) {
            return Err(format!("`{}` became `{}`", old.text, new.text).replace('\t', " "));
        }
        let agrees = match (new.place, old.frame, new.frame) {
            (Place::Unchecked, ..) => true,
            // LLVM does not describe Thumb's epilogues, nor any through the stack pointer alone.
            (Place::Tail, Some(old), Some(new)) if !isa.is_thumb() && old.base.is_empty() => {
                // On x86-64 LLVM's own rule misses some pushes and pops of arguments and constants.
                let depth = match isa {
                    Isa::X86 => released_by(&before[at..]).unwrap_or(old.depth),
                    _ => old.depth,
                };
                new.base.is_empty()
                    && new.depth == depth
                    && new
                        .saved
                        .iter()
                        .all(|(register, slot)| old.saved.get(register) == Some(slot))
            }
            (Place::Tail, old, new) => old.is_none() || new.is_some(),
            (_, old, new) => old == new,
        };
        if !agrees {
            return Err(format!("the unwind rule at `{}` changed", old.text).replace('\t', " "));
        }
    }
    if before.len() == after.len() {
        Ok(())
    } else {
        Err("its length changed".to_owned())
    }
}

/// The bytes that an x86-64 tail takes off the stack, from the first of `events` until it leaves
/// the function. `None` if it does not leave, or moves the stack in another way.
fn released_by(events: &[Event]) -> Option<i64> {
    let mut bytes = 0;
    for event in events {
        let (mnemonic, operands) = parts(&event.text);
        if spelling::leaves(&event.text) {
            return (mnemonic != "ud2" && !operands.starts_with(".LBB")).then_some(bytes);
        }
        let amount = |source: &str| source.strip_prefix('$')?.parse::<i64>().ok();
        bytes += match (mnemonic, operands.strip_suffix(", %rsp")) {
            ("popq", _) => 8,
            ("addq", Some(source)) => amount(source)?,
            ("subq", Some(source)) => -amount(source)?,
            ("pushq", _) | (_, Some(_)) => return None,
            _ => 0,
        };
    }
    None
}

fn number_labels(events: &mut [Event]) {
    let labels = events.iter().filter(|event| event.kind == Kind::Label);
    let numbers: FxHashMap<String, usize> = labels
        .map(|event| event.text.to_string())
        .zip(0..)
        .collect();
    for event in events {
        let mut text = event.text.to_string();
        for (word, number) in words(&event.text).filter_map(|word| Some((word, numbers.get(word)?)))
        {
            text = text.replacen(word, &format!("<{number}>"), 1);
        }
        event.text = text.into();
    }
}
