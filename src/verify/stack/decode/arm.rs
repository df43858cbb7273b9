//! Arm's 32-bit instructions, on the A and R profiles.

use smallvec::smallvec;

use super::Destination::{At, In};
use super::Effect::*;
use super::thumb::{self, LR, PC, SP, many};
use super::{Effects, Machine, Register, bits, signed};

pub(super) static MACHINE: Machine = Machine {
    decode,
    decode_thumb: Some(thumb::MACHINE.decode),
    ..thumb::MACHINE
};

const ALWAYS: u32 = 0xe;
const UNCONDITIONAL: u32 = 0xf;

fn decode(bytes: &[u8], at: u64) -> Option<(u64, Effects)> {
    let (code, pc) = (u32::from_le_bytes(*bytes.first_chunk()?), at + 8);
    let target = pc.wrapping_add_signed(signed(code << 2, 26));
    let is_branch = bits(code, 27, 25) == 5;
    let effect = match code >> 28 {
        _ if code == 0xd4d4_d4d4 || code == 0xe320_f000 => Padding,
        _ if code & 0xfff0_00f0 == 0xe7f0_00f0 => Trap,
        // `blx` to Thumb code, and `rfe`.
        UNCONDITIONAL if is_branch => Call(At(target + u64::from(bits(code, 24, 24) << 1))),
        UNCONDITIONAL if code & 0x0e50_ffff == 0x0810_0a00 => Return,
        UNCONDITIONAL => return Some((4, smallvec![])),
        ALWAYS => return Some((4, effects(code, pc, target))),
        _ if is_branch && bits(code, 24, 24) == 0 => Branch(target),
        _ => {
            let skip = [Branch(at + 4)].into_iter();
            return Some((4, skip.chain(effects(code, pc, target)).collect()));
        }
    };
    Some((4, smallvec![effect]))
}

fn register(code: u32, low: u32) -> Register {
    bits(code, low + 3, low) as Register
}

fn effects(code: u32, pc: u64, target: u64) -> Effects {
    let is_set = |bit: u32| code >> bit & 1 == 1;
    let (base, to, other) = (register(code, 16), register(code, 12), register(code, 0));
    let directed = |offset: u32| i64::from(offset) * if is_set(23) { 1 } else { -1 };
    let sixteen = u64::from(bits(code, 19, 16) << 12 | bits(code, 11, 0));
    smallvec![match bits(code, 27, 25) {
        _ if code & 0x0fff_fff0 == 0x012f_ff10 && other == LR => Return,
        _ if code & 0x0fff_fff0 == 0x012f_ff10 => Jump(In(other)),
        _ if code & 0x0fff_fff0 == 0x012f_ff30 => Call(In(other)),
        0 if bits(code, 7, 4) == 9 => Forget(if is_set(24) { to } else { base }),
        // Halfwords, signed bytes and pairs.
        0 if is_set(7) && is_set(4) => match base {
            SP if is_set(22) && (is_set(21) || !is_set(24)) => {
                Add(SP, SP, directed(bits(code, 11, 8) << 4 | bits(code, 3, 0)))
            }
            _ if is_set(20) || bits(code, 6, 5) == 2 => Forget(to),
            _ => return smallvec![],
        },
        1 if bits(code, 24, 20) == 0x10 => Set(to, sixteen),
        1 if bits(code, 24, 20) == 0x14 => SetHigh(to, sixteen),
        0 | 1 => return arithmetic(code, pc),
        2 => return word(code, pc, directed(bits(code, 11, 0))),
        // `bfc` of the lowest bits.
        3 if code & 0x0fe0_0fff == 0x07c0_001f => Align(to, to, 2 << bits(code, 20, 16)),
        3 if to == PC && is_set(20) && !is_set(4) => Switch,
        3 if is_set(20) || is_set(4) => Forget(to),
        4 => return many(base, bits(code, 15, 0), is_set(20), !is_set(23), is_set(21)),
        5 if is_set(24) => Call(At(target)),
        5 => Jump(At(target)),
        // `vpush` and `vpop`.
        6 if base == SP && is_set(21) => Add(SP, SP, directed(4 * bits(code, 7, 0))),
        _ => return smallvec![],
    }]
}

fn arithmetic(code: u32, pc: u64) -> Effects {
    const SUB: u32 = 2;
    const ADD: u32 = 4;
    const MOV: u32 = 13;
    const BIC: u32 = 14;
    let (left, to, right) = (register(code, 16), register(code, 12), register(code, 0));
    let has_constant = bits(code, 25, 25) == 1;
    let constant = bits(code, 7, 0).rotate_right(2 * bits(code, 11, 8));
    let is_plain = !has_constant && bits(code, 11, 4) == 0;
    let effect = match bits(code, 24, 21) {
        // Comparisons, and moves of the status registers.
        8..=11 => return smallvec![],
        MOV if to == PC && right == LR => Return,
        SUB if to == PC && left == LR => Return,
        MOV if to == PC => Jump(In(right)),
        _ if to == PC => Switch,
        MOV if has_constant => Set(to, constant.into()),
        MOV if is_plain => Add(to, right, 0),
        ADD if has_constant => Add(to, left, constant.into()),
        SUB if has_constant => Add(to, left, -i64::from(constant)),
        ADD if is_plain => Sum(to, left, right, 1),
        SUB if is_plain => Sum(to, left, right, -1),
        BIC if has_constant && constant.wrapping_add(1).is_power_of_two() => {
            Align(to, left, u64::from(constant) + 1)
        }
        _ => Forget(to),
    };
    smallvec![Set(PC, pc), effect]
}

/// `ldr` and `str`, of words and of bytes, at a constant offset.
fn word(code: u32, pc: u64, offset: i64) -> Effects {
    let is_set = |bit: u32| code >> bit & 1 == 1;
    let (base, value, loads) = (register(code, 16), register(code, 12), is_set(20));
    let before = if is_set(24) { offset } else { 0 };
    let mut effects: Effects = match (loads, is_set(22)) {
        (true, false) if base == PC => smallvec![Literal(value, pc.wrapping_add_signed(offset))],
        (true, false) => smallvec![Load(value, base, before)],
        (false, false) => smallvec![Store(value, base, before)],
        (true, true) => smallvec![Forget(value)],
        (false, true) => smallvec![],
    };
    effects.extend((is_set(21) || !is_set(24)).then_some(Add(base, base, offset)));
    if loads && value == PC {
        effects.push(if base == SP { Return } else { Jump(In(PC)) });
    }
    effects
}
