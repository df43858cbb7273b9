//! Reads the frames and calls of a Windows program. Its unwind tables tell the frames.

use std::collections::BTreeSet;
use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Mnemonic, OpKind};

use super::program::mark_panics;
use super::{Call, Function, plain_symbol};
use crate::image::Image;
use crate::image::pe::Program;
use crate::names::is_on_way_to_panic;

const RETURN_ADDRESS: u64 = 8;

#[derive(Default)]
struct Body {
    /// Where each call or jump leads, with whether the frame stays.
    calls: Vec<(u64, bool)>,
    calls_pointer: bool,
    /// The addresses that it takes.
    names: Vec<u64>,
    /// It returns or loops.
    goes_on: bool,
}

pub(super) fn functions(image: &Image, program: &Program) -> Vec<Function> {
    let starts = Vec::from_iter(program.functions.keys().copied());
    let index = |address: u64| starts.binary_search(&address).ok();
    let ends = starts.iter().skip(1).chain([&u64::MAX]);
    let bodies = (starts.iter().zip(ends)).map(|(&start, &end)| read(image, program, start..end));
    let bodies = Vec::from_iter(bodies);
    let named = bodies.iter().flat_map(|it| &it.names);
    let taken: BTreeSet<u64> = named.chain(program.pointers.values()).copied().collect();
    let called = bodies.iter().flat_map(|it| &it.calls);
    let called: BTreeSet<u64> = called.map(|it| it.0).collect();

    let function = |((start, symbols), body): ((&u64, &Vec<String>), &Body)| {
        let frame = program.frames.get(start).copied().unwrap_or(0) + RETURN_ADDRESS;
        let calls = body.calls.iter().filter_map(|&(to, stays)| {
            let held = if stays { frame } else { 0 };
            Some(Call {
                callee: index(to)?,
                held,
            })
        });
        let reached = reached(program, &taken, &body.names).into_iter();
        Function {
            symbols: symbols.iter().map(|it| plain_symbol(it).into()).collect(),
            frame,
            calls: Vec::from_iter(BTreeSet::from_iter(calls)),
            pointer_calls: Vec::from_iter(body.calls_pointer.then_some(frame)),
            takes: reached.filter_map(index).collect(),
            is_entry: taken.contains(start)
                || !called.contains(start)
                || program.exports.values().any(|it| it == start),
            is_panic: symbols.iter().any(|it| is_on_way_to_panic(it)),
            ..Function::default()
        }
    };
    let mut functions = Vec::from_iter(program.functions.iter().zip(&bodies).map(function));
    mark_panics(&mut functions, |it| !bodies[it].goes_on);
    functions
}

/// These addresses, and those in the data that they lead to. A datum ends where another is `taken`.
fn reached(program: &Program, taken: &BTreeSet<u64>, named: &[u64]) -> BTreeSet<u64> {
    let (mut pending, mut seen) = (named.to_vec(), BTreeSet::new());
    while let Some(start) = pending.pop() {
        if seen.insert(start) && !program.functions.contains_key(&start) {
            let end = taken.range(start + 1..).next().copied().unwrap_or(u64::MAX);
            pending.extend(program.pointers.range(start..end).map(|it| *it.1));
        }
    }
    seen
}

fn read(image: &Image, program: &Program, range: Range<u64>) -> Body {
    let code = image.bytes_from(range.start);
    let code = &code[..(range.end - range.start).min(code.len() as u64) as usize];
    // Funclets follow their function, and each ends in a return.
    let funclets = program.frames.range(range.start + 1..range.end).next();
    let (own_end, mut body) = (funclets.map_or(range.end, |it| *it.0), Body::default());
    for it in Decoder::with_ip(64, code, range.start, DecoderOptions::NONE) {
        let near = (it.op0_kind() == OpKind::NearBranch64).then(|| it.near_branch64());
        let fixed = (it.is_ip_rel_memory_operand()).then(|| it.ip_rel_memory_address());
        let mut goes_on = false;
        match (it.mnemonic(), near) {
            (Mnemonic::Call, Some(to)) => body.calls.push((to, true)),
            (_, Some(to)) if range.contains(&to) => goes_on = to <= it.ip(),
            (_, Some(to)) => {
                body.calls.push((to, false));
                goes_on = true;
            }
            // An import's slot holds no address until the program is loaded.
            (Mnemonic::Call, None) => {
                body.calls_pointer |= fixed.is_none_or(|it| program.pointers.contains_key(&it));
            }
            (Mnemonic::Jmp | Mnemonic::Ret, None) => goes_on = true,
            _ => body.names.extend(fixed),
        }
        body.goes_on |= goes_on && it.ip() < own_end;
    }
    body
}
