//! Reads the frames and calls of a Windows program. Its unwind tables tell the frames.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};

use super::program::mark_panics;
use super::{Call, Function, plain_symbol};
use crate::image::Image;
use crate::image::pe::Program;
use crate::names::{is_on_way_to_panic, is_shared};

const RETURN_ADDRESS: u64 = 8;
const PARAMETERS: [Register; 4] = [Register::RCX, Register::RDX, Register::R8, Register::R9];

#[derive(Default)]
struct Body {
    /// Where each call or jump leads, with whether the frame stays.
    calls: Vec<(u64, bool)>,
    calls_pointer: bool,
    /// The parameters that shared code calls or jumps to, with whether the frame stays.
    called_parameters: Vec<(Register, bool)>,
    /// Each function that it passes in a register: to whom, in which, and whether the frame stays.
    passes: Vec<(u64, u64, Register, bool)>,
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
    let mut bodies = Vec::from_iter(bodies);
    let frame_of = |start: u64| program.frames.get(&start).copied().unwrap_or(0) + RETURN_ADDRESS;
    // A function that shared code gets as a parameter counts as called by whoever passes it.
    let mut indirect = vec![Vec::new(); bodies.len()];
    for (caller, &start) in starts.iter().enumerate() {
        for (function, shared, register, stays) in std::mem::take(&mut bodies[caller].passes) {
            let parameters = index(shared).map_or(&[][..], |it| &bodies[it].called_parameters);
            let calls = parameters.iter().filter(|it| it.0 == register);
            if let Some(shared_stays) = calls.map(|it| it.1).max() {
                let held =
                    u64::from(stays) * frame_of(start) + u64::from(shared_stays) * frame_of(shared);
                indirect[caller].extend(index(function).map(|callee| Call { callee, held }));
                bodies[caller].names.retain(|&it| it != function);
            }
        }
    }
    let named = bodies.iter().flat_map(|it| &it.names);
    let taken: BTreeSet<u64> = named.chain(program.pointers.values()).copied().collect();
    let called = bodies.iter().flat_map(|it| &it.calls);
    let passed = indirect.iter().flatten().map(|it| starts[it.callee]);
    let called: BTreeSet<u64> = called.map(|it| it.0).chain(passed).collect();

    let function = |(place, (start, symbols)): (usize, (&u64, &Vec<String>))| {
        let (body, frame) = (&bodies[place], frame_of(*start));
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
            calls: Vec::from_iter(BTreeSet::from_iter(calls.chain(indirect[place].clone()))),
            pointer_calls: Vec::from_iter(body.calls_pointer.then_some(frame)),
            takes: reached.filter_map(index).collect(),
            is_entry: taken.contains(start)
                || !called.contains(start)
                || program.exports.values().any(|it| it == start),
            is_panic: symbols.iter().any(|it| is_on_way_to_panic(it)),
            ..Function::default()
        }
    };
    let mut functions = Vec::from_iter(program.functions.iter().enumerate().map(function));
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
    let is_shared = program.functions[&range.start]
        .iter()
        .any(|it| is_shared(it));
    let mut registers = Registers::on_entry(is_shared);
    for it in Decoder::with_ip(64, code, range.start, DecoderOptions::NONE) {
        let near = (it.op0_kind() == OpKind::NearBranch64).then(|| it.near_branch64());
        let fixed = (it.is_ip_rel_memory_operand()).then(|| it.ip_rel_memory_address());
        let mut goes_on = false;
        let is_call = it.mnemonic() == Mnemonic::Call;
        if let Some(to) = near.filter(|to| is_call || !range.contains(to)) {
            for register in PARAMETERS {
                let functions = registers.get(register).functions.into_iter();
                (body.passes).extend(functions.map(|function| (function, to, register, is_call)));
            }
        }
        let target = registers.get(it.op0_register());
        registers.follow(&it, program);
        if near.is_none() && (is_call || it.mnemonic() == Mnemonic::Jmp) {
            // Whole-program optimisation may find that a hook is never set, and call its default.
            (body.calls).extend(target.functions.iter().map(|&to| (to, is_call)));
            (body.called_parameters).extend(target.parameter.map(|it| (it, is_call)));
        }
        match (it.mnemonic(), near) {
            (Mnemonic::Call, None) if target.parameter.is_some() => {}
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

/// What a register may hold, as far as it leads to code.
#[derive(Clone, Default)]
struct Held {
    functions: Vec<u64>,
    /// It is what this register held on entry to shared code.
    parameter: Option<Register>,
}

/// Follows instructions in the order in which they lie, since an address is seldom held for long.
struct Registers(BTreeMap<Register, Held>);

impl Registers {
    fn on_entry(is_shared: bool) -> Self {
        let held = |it| Held {
            parameter: Some(it),
            ..Held::default()
        };
        let parameters = PARAMETERS.into_iter().filter(|_| is_shared);
        Self(parameters.map(|it| (it, held(it))).collect())
    }

    fn get(&self, register: Register) -> Held {
        self.0.get(&register).cloned().unwrap_or_default()
    }

    fn follow(&mut self, inst: &Instruction, program: &Program) {
        let (to, from) = (inst.op0_register(), self.get(inst.op1_register()));
        let mut held = Held::default();
        match inst.mnemonic() {
            Mnemonic::Call => {
                let scratch = [Register::RAX, Register::R10, Register::R11];
                return (self.0).retain(|it, _| !PARAMETERS.contains(it) && !scratch.contains(it));
            }
            Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Push => return,
            Mnemonic::Mov => held = from,
            Mnemonic::Cmove | Mnemonic::Cmovne => {
                held.functions = [self.get(to).functions, from.functions].concat();
            }
            Mnemonic::Lea if inst.is_ip_rel_memory_operand() => {
                let address = Some(inst.ip_rel_memory_address());
                (held.functions).extend(address.filter(|it| program.functions.contains_key(it)));
            }
            _ => {}
        }
        if to != Register::None {
            self.0.insert(to.full_register(), held);
        }
    }
}
