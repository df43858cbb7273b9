//! Walks a function, and through the shared code that it uses.

use std::borrow::Cow;
use std::ops::Range;

use super::listing::{Frame, Kind, Listing, parts, words};
use super::{Isa, Texts, spelling};

const SHARED: &str = "__outlined_";
/// More steps than this in one detour is a cycle.
const LONGEST_DETOUR: usize = 10_000;

/// A label, instruction or datum that the walk meets.
pub(super) struct Event<'t, 'a> {
    pub kind: Kind,
    pub text: Cow<'a, str>,
    pub frame: Option<&'t Frame<'a>>,
    pub place: Place,
    /// Where it is in its listing.
    pub index: usize,
    /// On the first event of a detour: how the site got there.
    pub entered_by: Option<Detour<'a>>,
}

/// How to read an event's `frame`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// It is the rule of the function's own frame.
    Function,
    /// It is what the rest of a shared tail restores.
    Tail,
    /// It is part of a shared prologue, whose rules are checked on their own, or takes no bytes.
    Unchecked,
}

#[derive(Clone, Copy)]
pub(super) struct Detour<'a> {
    pub text: &'a str,
    /// It leaves no return address that the shared code uses.
    pub is_tail: bool,
}

pub(super) struct Walk<'t, 'a> {
    texts: &'t Texts<'t, 'a>,
    listing: &'t Listing<'a>,
    events: Vec<Event<'t, 'a>>,
}

impl<'t, 'a> Walk<'t, 'a> {
    pub fn new(texts: &'t Texts<'t, 'a>, listing: &'t Listing<'a>) -> Self {
        Self {
            texts,
            listing,
            events: Vec::new(),
        }
    }

    pub fn function(mut self, range: Range<usize>) -> Result<Vec<Event<'t, 'a>>, String> {
        for index in range {
            let entry = &self.listing.entries[index];
            let target = entry.text.rsplit(['\t', ' ']).next().unwrap_or_default();
            match entry.kind {
                Kind::Label
                    if !self.texts.old.named.contains(entry.text)
                        && entry.text.starts_with(".L") => {}
                _ if self.is_literal(index) || (index > 0 && self.is_literal(index - 1)) => {}
                Kind::Instruction if self.is_shared(target) => {
                    let first = self.events.len();
                    let is_tail = target.starts_with("__outlined_tail");
                    self.detour(index, target, is_tail)?;
                    if is_in_block(&self.events[..first]) || is_in_block(&self.events) {
                        return Err("its shared code cuts a conditional block".to_owned());
                    }
                    let first = self
                        .events
                        .get_mut(first)
                        .ok_or("it calls shared code that does nothing")?;
                    first.entered_by = Some(Detour {
                        text: entry.text,
                        is_tail,
                    });
                }
                kind => self.push(
                    kind,
                    entry.text.into(),
                    index,
                    entry.frame.as_deref(),
                    Place::Function,
                ),
            }
        }
        Ok(spelling::unify(self.texts.isa, self.events))
    }

    fn is_shared(&self, symbol: &str) -> bool {
        symbol.starts_with(SHARED) && !self.texts.old.labels.contains_key(symbol)
    }

    /// Whether this is the label of a one-word literal. Loads are compared by its value instead.
    fn is_literal(&self, index: usize) -> bool {
        let entries = &self.listing.entries;
        let is_word = |at: usize| {
            entries
                .get(at)
                .is_some_and(|entry| entry.text.starts_with(".long\t"))
        };
        let is_pool = entries[index].text.starts_with(".LCPI")
            || entries[index].text.starts_with(".L__outlined");
        self.texts.isa.is_thumb()
            && entries[index].kind == Kind::Label
            && is_pool
            && is_word(index + 1)
            && !is_word(index + 2)
    }

    fn push(
        &mut self,
        kind: Kind,
        mut text: Cow<'a, str>,
        index: usize,
        frame: Option<&'t Frame<'a>>,
        place: Place,
    ) {
        if let Some((start, last)) = text
            .rsplit_once(['\t', ' '])
            .filter(|_| kind == Kind::Instruction)
        {
            let literal = self
                .listing
                .labels
                .get(last)
                .filter(|&&at| self.is_literal(at));
            if let Some(at) = literal {
                text = format!("{start} ={}", parts(self.listing.entries[at + 1].text).1).into();
            } else if let Some(direct) =
                spelling::direct_call(&text, |name| self.texts.resolve(name).to_owned())
            {
                text = direct.into();
            }
        }
        self.events.push(Event {
            kind,
            text,
            frame,
            place,
            index,
            entered_by: None,
        });
    }

    fn detour(&mut self, site: usize, target: &str, is_tail: bool) -> Result<(), String> {
        let (isa, entries) = (self.texts.isa, &self.listing.entries);
        let site_frame = entries[site].frame.as_deref();
        let (how, link) = match (isa, parts(entries[site].text)) {
            (Isa::X86, ("jmp", _))
            | (Isa::Thumb2, ("b.w", _))
            | (Isa::Thumb1, ("bl", _))
            | (Isa::RiscV32, ("tail", _))
                if is_tail =>
            {
                ("", "")
            }
            _ if is_tail => return Err("it calls a tail".to_owned()),
            (Isa::X86, ("callq", _)) => ("retq", ""),
            (Isa::Thumb1 | Isa::Thumb2, ("bl", _)) => ("bx\tlr", "lr"),
            (Isa::RiscV32, ("call", operands)) if operands.starts_with("t0,") => ("jr\tt0", "t0"),
            (Isa::RiscV32, ("call", _)) => ("ret", "ra"),
            _ => return Err("it jumps to shared code that returns".to_owned()),
        };
        let mut path = self.path(target)?;
        if target.starts_with("__outlined_saves") {
            return self.prologue(site, &path);
        }
        if let [.., (load, _), (_, jump)] = &path[..]
            && self.listing.entries[*load - 1]
                .text
                .starts_with("__outlined_to_")
        {
            let callee = parts(entries[*load + 3].text).1;
            if !entries[*load].text.starts_with("ldr\tr3, ")
                || jump != "mov\tpc, r3"
                || !callee.starts_with("__aeabi_")
            {
                return Err("its veneer is not one".to_owned());
            }
            let load = *load;
            path.splice(path.len() - 2.., [(load, format!("b\t{callee}").into())]);
        }
        let count = path.len();
        for (place, (index, text)) in path.into_iter().enumerate() {
            let frame = entries[index].frame.as_deref();
            // Falling into a function takes no instruction, and that function may have no rules.
            let callee = self.listing.labels.get(parts(&text).1);
            let needs_no_rule = frame.is_none()
                && callee.is_some_and(|&label| {
                    label < index && (label..index).all(|at| entries[at].kind != Kind::Instruction)
                });
            if is_tail {
                let place = match needs_no_rule {
                    true => Place::Unchecked,
                    false => Place::Tail,
                };
                self.push(Kind::Instruction, text, index, frame, place);
                continue;
            }
            let rest: &[&str] = if link == "t0" {
                &[".cfi_return_column t0"]
            } else {
                &[]
            };
            let is_leaf = frame.is_some_and(|frame| {
                frame.base.is_empty()
                    && frame.depth == 0
                    && frame.saved.is_empty()
                    && frame.rest == rest
            });
            if site_frame.is_some() && !is_leaf && !needs_no_rule {
                return Err("its shared code has the wrong unwind rule".to_owned());
            }
            if place + 1 < count && spelling::is_tied_to_its_place(&text) {
                return Err(format!("`{text}` works only where it stood").replace('\t', " "));
            }
            let mut text = match place + 1 == count {
                true if text == how => break,
                true if link == "t0" => return Err("its shared code does not return".to_owned()),
                true => spelling::as_call(isa, &text)
                    .ok_or("its shared code does not return")?
                    .into(),
                false => text,
            };
            if words(parts(&text).1).any(|word| word == link) {
                return Err(format!("its shared code uses `{link}`"));
            }
            if isa == Isa::X86 {
                text = spelling::above_return_address(text)
                    .ok_or("its shared code misuses the stack")?;
            }
            self.push(Kind::Instruction, text, index, site_frame, Place::Function);
        }
        Ok(())
    }

    /// The instructions run from `start` up to the first that leaves shared code.
    fn path(&self, start: &str) -> Result<Vec<(usize, Cow<'a, str>)>, String> {
        let (isa, listing) = (self.texts.isa, self.listing);
        let find = |label: &str| {
            listing
                .labels
                .get(label)
                .copied()
                .ok_or("its shared code is missing")
        };
        let (mut index, mut path) = (find(start)?, Vec::new());
        for _ in 0..LONGEST_DETOUR {
            let entry = listing
                .entries
                .get(index)
                .ok_or("its shared code does not end")?;
            let (mnemonic, operands) = parts(entry.text);
            match entry.kind {
                Kind::Other => break,
                Kind::Label if entry.text.starts_with(".L") || self.is_shared(entry.text) => {}
                Kind::Label => {
                    // It falls into a function, under that function's rule.
                    let first = (index..listing.entries.len())
                        .find(|&at| listing.entries[at].kind == Kind::Instruction);
                    path.push((
                        first.unwrap_or(index),
                        spelling::jump(isa, entry.text).into(),
                    ));
                    return Ok(path);
                }
                Kind::Instruction
                    if matches!(mnemonic, "jmp" | "b" | "j") && self.is_shared(operands) =>
                {
                    index = find(operands)?
                }
                Kind::Instruction => {
                    let text = if mnemonic == "j" {
                        spelling::jump(isa, operands).into()
                    } else {
                        Cow::from(entry.text)
                    };
                    path.push((index, text));
                    if spelling::leaves(entry.text) {
                        return Ok(path);
                    }
                }
            }
            index += 1;
        }
        Err("its shared code does not end".to_owned())
    }

    /// Runs a shared prologue on a model of the stack, and reports the pushes that it amounts to.
    fn prologue(&mut self, site: usize, path: &[(usize, Cow<'a, str>)]) -> Result<(), String> {
        const RETURN: &str = "the return address";
        let wrong = || "its shared prologue is wrong".to_owned();
        let (mut stack, mut frame_pointer) = (vec![RETURN], None);
        for (index, text) in path {
            let frame = self.listing.entries[*index].frame.as_deref();
            let holds =
                |offset: i64, value: &str| stack.get((-offset / 8 - 1) as usize) == Some(&value);
            let is_described = |frame: &Frame| {
                frame.depth == 8 * (stack.len() as i64 - 1)
                    && holds(frame.saved.get("%rip").copied().unwrap_or(-8), RETURN)
                    && frame
                        .saved
                        .get("%rbp")
                        .map_or(frame_pointer.is_none(), |&slot| holds(slot, "%rbp"))
            };
            if !frame.is_some_and(is_described) {
                return Err(wrong());
            }
            let slot = |operand: &str| {
                let offset: usize = operand
                    .strip_suffix("(%rsp)")?
                    .parse()
                    .ok()
                    .filter(|offset| offset % 8 == 0)?;
                stack.len().checked_sub(offset / 8 + 1)
            };
            let (mnemonic, operands) = parts(text);
            match (mnemonic, operands.split_once(", ")) {
                _ if frame_pointer.is_some() && mnemonic != "retq" => return Err(wrong()),
                ("pushq", None) => stack.push(slot(operands).map_or(operands, |at| stack[at])),
                ("movq", Some((register, to))) => {
                    let at = slot(to).ok_or_else(wrong)?;
                    stack[at] = register;
                }
                ("leaq", Some((from, "%rbp"))) => {
                    frame_pointer = Some(slot(from).ok_or_else(wrong)?)
                }
                ("retq", None) if operands == "$0" && stack.last() == Some(&RETURN) => {
                    _ = stack.pop()
                }
                _ => return Err(wrong()),
            }
        }
        let frame = self.listing.entries[site].frame.as_deref();
        for (at, register) in stack.iter().enumerate() {
            let place = if at == 0 {
                Place::Function
            } else {
                Place::Unchecked
            };
            self.push(
                Kind::Instruction,
                format!("pushq\t{register}").into(),
                site,
                frame,
                place,
            );
            if frame_pointer == Some(at) {
                self.push(
                    Kind::Instruction,
                    "movq\t%rsp, %rbp".into(),
                    site,
                    frame,
                    Place::Unchecked,
                );
            }
        }
        Ok(())
    }
}

/// Whether a Thumb `it` among the last events gives its condition to the next instruction.
fn is_in_block(events: &[Event]) -> bool {
    events
        .iter()
        .rev()
        .take(4)
        .enumerate()
        .any(|(since, event)| {
            let mnemonic = parts(&event.text).0;
            event.kind == Kind::Instruction
                && mnemonic.starts_with("it")
                && since + 1 < mnemonic.len()
        })
}
