//! Thumb.

use smallvec::smallvec;

use super::Destination::{At, In};
use super::Effect::*;
use super::{Effects, Machine, Register, SCRATCH, bits, halfword, signed};

pub(super) const SP: Register = 13;
pub(super) const LR: Register = 14;
pub(super) const PC: Register = 15;

pub(super) static MACHINE: Machine = Machine {
    decode,
    stack_pointer: SP,
    arguments: &[0, 1, 2, 3],
    scratch: &[0..4, 12..13, 14..15],
    return_address: 0,
    stack_alignment: 8,
    word: 4,
    code_tag: 1,
    decode_thumb: None,
};

fn is_wide(first: u32) -> bool {
    first >= 0xe800
}

fn decode(bytes: &[u8], at: u64) -> Option<(u64, Effects)> {
    let first = halfword(bytes, 0)?;
    if is_wide(first) {
        return Some((4, wide(first, halfword(bytes, 2)?, at + 4)));
    }
    if first & 0xff00 == 0xbf00 && first & 0xf != 0 {
        // What an `it` guards may not run.
        let mut end = 2;
        for _ in first.trailing_zeros()..4 {
            end += if is_wide(halfword(bytes, end)?) { 4 } else { 2 };
        }
        return Some((2, smallvec![Branch(at + end as u64)]));
    }
    Some((2, narrow(first, at + 4)))
}

/// The address that an `adr` takes. To the stack, that is only a value which is not known.
pub(in super::super) fn nearby_address(bytes: &[u8], at: u64) -> Option<u64> {
    let (first, base) = (halfword(bytes, 0)?, (at + 4) & !3);
    if first & 0xf800 == 0xa000 {
        return Some(base + 4 * u64::from(bits(first, 7, 0)));
    }
    let second = halfword(bytes, 2).filter(|it| it & 0x8000 == 0)?;
    let distance = bits(first, 10, 10) << 11 | bits(second, 14, 12) << 8 | bits(second, 7, 0);
    match first & 0xfbff {
        0xf20f => Some(base + u64::from(distance)),
        0xf2af => base.checked_sub(distance.into()),
        _ => None,
    }
}

fn narrow(code: u32, pc: u64) -> Effects {
    let field = |high, low| bits(code, high, low);
    let register = |low| field(low + 2, low) as Register;
    let (byte, five) = (i64::from(field(7, 0)), i64::from(field(10, 6)));
    let (first, second, upper) = (register(0), register(3), register(8));
    let (high_to, high_from) = (first + 8 * field(7, 7) as usize, field(6, 3) as Register);
    let effect = match code {
        0x0000..=0x003f => Add(first, second, 0),
        0x0040..=0x07ff => ShiftLeft(first, second, five as u32),
        // A shift right and back aligns a frame, and the second shift tells by how much.
        0x0800..=0x0fff if first == second => return smallvec![],
        0x1800..=0x19ff => Sum(first, second, register(6), 1),
        0x1a00..=0x1bff => Sum(first, second, register(6), -1),
        0x1c00..=0x1dff => Add(first, second, field(8, 6).into()),
        0x1e00..=0x1fff => Add(first, second, -i64::from(field(8, 6))),
        0x2000..=0x27ff => Set(upper, byte as u64),
        0x3000..=0x37ff => Add(upper, upper, byte),
        0x3800..=0x3fff => Add(upper, upper, -byte),
        0x4240..=0x427f => return smallvec![Set(SCRATCH, 0), Sum(first, SCRATCH, second, -1)],
        0x4400..=0x44ff if high_to == PC => Switch,
        0x4400..=0x44ff => {
            return smallvec![Set(PC, pc), Sum(high_to, high_to, high_from, 1)];
        }
        0x46c0 | 0xbf00 | 0xd4d4 => Padding,
        0x46f7 | 0x4770 => Return,
        0x4600..=0x46ff if high_to == PC => Jump(In(high_from)),
        0x4600..=0x46ff => Add(high_to, high_from, 0),
        0x4700..=0x477f => Jump(In(high_from)),
        0x4780..=0x47ff => Call(In(high_from)),
        0x4800..=0x4fff => Literal(upper, (pc & !3) + 4 * byte as u64),
        0x0800..=0x17ff | 0x5600..=0x5fff | 0x7800..=0x7fff | 0x8800..=0x8fff => Forget(first),
        0x6000..=0x67ff => Store(first, second, 4 * five),
        0x6800..=0x6fff => Load(first, second, 4 * five),
        0x9000..=0x97ff => Store(upper, SP, 4 * byte),
        0x9800..=0x9fff => Load(upper, SP, 4 * byte),
        0xa000..=0xa7ff => Forget(upper),
        0xa800..=0xafff => Add(upper, SP, 4 * byte),
        0xb000..=0xb07f => Add(SP, SP, 4 * byte),
        0xb080..=0xb0ff => Add(SP, SP, -4 * (byte & 0x7f)),
        _ if code & 0xf500 == 0xb100 => Branch(pc + u64::from(field(9, 9) << 6 | field(7, 3) << 1)),
        0xb400..=0xb5ff => return many(SP, field(7, 0) | field(8, 8) << LR, false, true, true),
        0xbc00..=0xbdff => return many(SP, field(7, 0) | field(8, 8) << PC, true, false, true),
        0xc000..=0xc7ff => return many(upper, field(7, 0), false, false, true),
        0xc800..=0xcfff => return many(upper, field(7, 0), true, false, code >> upper & 1 == 0),
        0xd000..=0xddff => Branch(pc.wrapping_add_signed(signed(code << 1, 9))),
        0xde00..=0xdeff => Trap,
        0xe000..=0xe7ff => Jump(At(pc.wrapping_add_signed(signed(code << 1, 12)))),
        _ => return smallvec![],
    };
    smallvec![effect]
}

/// Loads or stores the registers of `list`.
pub(super) fn many(
    base: Register,
    list: u32,
    loads: bool,
    descends: bool,
    moves_base: bool,
) -> Effects {
    let bytes = 4 * i64::from(list.count_ones());
    let (start, step) = if descends {
        (-bytes, -bytes)
    } else {
        (0, bytes)
    };
    let mut effects: Effects = smallvec![Add(SCRATCH, base, start)];
    effects.extend(moves_base.then_some(Add(base, base, step)));
    let registers = (0..16).filter(|register| list >> register & 1 == 1);
    for (register, offset) in registers.zip((0..).step_by(4)) {
        effects.push(match loads {
            true if register == PC => Return,
            true => Load(register, SCRATCH, offset),
            false => Store(register, SCRATCH, offset),
        });
    }
    effects
}

fn wide(first: u32, second: u32, pc: u64) -> Effects {
    let is_set = |bit: u32| first >> bit & 1 == 1;
    let base = bits(first, 3, 0) as Register;
    let (value, to) = (
        bits(second, 15, 12) as Register,
        bits(second, 11, 8) as Register,
    );
    let words = 4 * i64::from(bits(second, 7, 0)) * if is_set(7) { 1 } else { -1 };
    match first {
        _ if first & 0xffd0 == 0xe880 || first & 0xffd0 == 0xe890 => {
            many(base, second, is_set(4), false, is_set(5))
        }
        _ if first & 0xffc0 == 0xe900 => many(base, second, is_set(4), true, is_set(5)),
        0xe8d0..=0xe8df if second & 0xffe0 == 0xf000 => smallvec![Switch],
        // `ldrd` and `strd`.
        _ if first & 0xfe40 == 0xe840 && (is_set(8) || is_set(5)) => {
            let access = if is_set(4) { Load } else { Store };
            let mut effects: Effects = smallvec![Add(SCRATCH, base, words * i64::from(is_set(8)))];
            effects.extend(is_set(5).then_some(Add(base, base, words)));
            effects.extend([access(value, SCRATCH, 0), access(to, SCRATCH, 4)]);
            effects
        }
        0xea00..=0xebff if to != PC => {
            let (other, is_plain) = (bits(second, 3, 0) as Register, second & 0x70f0 == 0);
            smallvec![match bits(first, 8, 5) {
                2 if is_plain && base == PC => Add(to, other, 0),
                8 if is_plain => Sum(to, base, other, 1),
                13 if is_plain => Sum(to, base, other, -1),
                _ => Forget(to),
            }]
        }
        // `vpush`, `vpop`, and other accesses of a coprocessor that move their base.
        0xec00..=0xedff if is_set(5) && base == SP && (is_set(7) || is_set(8)) => {
            smallvec![Add(SP, SP, words)]
        }
        0xf000..=0xf7ff if second & 0x8000 == 0 => immediate(first, second),
        0xf000..=0xf7ff => branch(first, second, pc),
        0xf840..=0xf85f | 0xf8c0..=0xf8df => word(first, second, pc),
        0xf800..=0xf9ff if base == SP && !is_set(7) && second & 0x900 == 0x900 => {
            let by = i64::from(bits(second, 7, 0));
            smallvec![Add(SP, SP, if second & 0x200 == 0 { -by } else { by })]
        }
        _ => smallvec![],
    }
}

fn immediate(first: u32, second: u32) -> Effects {
    let (from, to) = (
        bits(first, 3, 0) as Register,
        bits(second, 11, 8) as Register,
    );
    let twelve = bits(first, 10, 10) << 11 | bits(second, 14, 12) << 8 | bits(second, 7, 0);
    let sixteen = u64::from(bits(first, 3, 0) << 12 | twelve);
    let byte = twelve & 0xff;
    let expanded = match twelve >> 8 {
        0 => byte,
        1 => byte * 0x0001_0001,
        2 => byte * 0x0100_0100,
        3 => byte * 0x0101_0101,
        _ => (byte | 0x80).rotate_right(twelve >> 7),
    };
    smallvec![match bits(first, 9, 4) {
        _ if to == PC => return smallvec![],
        0x02 | 0x03 if expanded.wrapping_add(1).is_power_of_two() => {
            Align(to, from, u64::from(expanded) + 1)
        }
        0x04 | 0x05 if from == PC => Set(to, expanded.into()),
        0x10 | 0x11 => Add(to, from, expanded.into()),
        0x1a | 0x1b => Add(to, from, -i64::from(expanded)),
        0x20 if from != PC => Add(to, from, twelve.into()),
        0x2a if from != PC => Add(to, from, -i64::from(twelve)),
        0x24 => Set(to, sixteen),
        0x2c => SetHigh(to, sixteen),
        0x36 if from == PC && second & 0x70c0 == 0 => Align(to, to, 2 << bits(second, 4, 0)),
        _ => Forget(to),
    }]
}

fn branch(first: u32, second: u32, pc: u64) -> Effects {
    let (sign, j1, j2) = (
        bits(first, 10, 10),
        bits(second, 13, 13),
        bits(second, 11, 11),
    );
    let low = bits(second, 10, 0) << 1;
    let far = sign << 24 | (1 ^ j1 ^ sign) << 23 | (1 ^ j2 ^ sign) << 22 | bits(first, 9, 0) << 12;
    let near = sign << 20 | j2 << 19 | j1 << 18 | bits(first, 5, 0) << 12;
    let distance_far = signed(far | low, 25);
    let far = At(pc.wrapping_add_signed(distance_far));
    // The loop instructions of Armv8.1-M.
    let distance = u64::from(bits(second, 10, 1) << 2 | j2 << 1);
    smallvec![match second & 0x5000 {
        0x5000 => Call(far),
        0x1000 => Jump(far),
        // `blx`, to Arm code.
        0x4000 if second & 1 == 0 => Call(At((pc & !3).wrapping_add_signed(distance_far))),
        0x4000 if second & 0x2001 == 1 && first & 0xffcf == 0xf00f => {
            Branch(pc.wrapping_sub(distance))
        }
        0x4000 if second & 0x2001 == 1 => Branch(pc + distance),
        0 if bits(first, 9, 7) != 7 => Branch(pc.wrapping_add_signed(signed(near | low, 21))),
        0 if first & 0xfff0 == 0xf7f0 => Trap,
        _ => return smallvec![],
    }]
}

/// `ldr` and `str`.
fn word(first: u32, second: u32, pc: u64) -> Effects {
    let (base, value) = (
        bits(first, 3, 0) as Register,
        bits(second, 15, 12) as Register,
    );
    let (loads, is_long) = (first & 0x10 != 0, first & 0x80 != 0);
    let (access, long) = (
        if loads { Load } else { Store },
        i64::from(bits(second, 11, 0)),
    );
    let mut effects: Effects = if base == PC {
        let offset = if is_long { long } else { -long };
        smallvec![Literal(value, (pc & !3).wrapping_add_signed(offset))]
    } else if is_long {
        smallvec![access(value, base, long)]
    } else if second & 0x800 == 0 {
        Effects::from_iter(loads.then_some(Forget(value)))
    } else {
        let by = (long & 0xff) * if second & 0x200 == 0 { -1 } else { 1 };
        let mut effects = smallvec![access(value, base, by * (long >> 10 & 1))];
        Effects::extend(
            &mut effects,
            (second & 0x100 != 0).then_some(Add(base, base, by)),
        );
        effects
    };
    if loads && value == PC {
        effects.push(if base == SP { Return } else { Jump(In(PC)) });
    }
    effects
}
