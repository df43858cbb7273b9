//! RISC-V, with compressed instructions, and with `Zcmp`'s pushes in 32 bits.

use smallvec::smallvec;

use super::Destination::{At, In};
use super::Effect::{self, *};
use super::{Effects, Machine, Register, SCRATCH, bits, halfword, signed};

const RA: Register = 1;
const SP: Register = 2;
/// Holds the return address of a routine that must keep `ra`.
const T0: Register = 5;

pub(super) static MACHINE: Machine = Machine {
    decode: decode::<false>,
    stack_pointer: SP,
    arguments: &[10, 11, 12, 13, 14, 15, 16, 17],
    scratch: &[1..2, 5..8, 10..18, 28..32],
    return_address: 0,
    stack_alignment: 16,
    word: 4,
    code_tag: 0,
    decode_thumb: None,
};

pub(super) static MACHINE_64: Machine = Machine {
    decode: decode::<true>,
    word: 8,
    ..MACHINE
};

fn decode<const IS_64: bool>(bytes: &[u8], at: u64) -> Option<(u64, Effects)> {
    let low = halfword(bytes, 0)?;
    Some(match low & 3 {
        3 => {
            let code = low | halfword(bytes, 2)? << 16;
            let own = IS_64.then(|| full_in_64(code)).flatten();
            (4, own.unwrap_or_else(|| full(code, at)))
        }
        _ => {
            let own = IS_64.then(|| compressed_in_64(low)).flatten();
            (2, own.unwrap_or_else(|| compressed(low, at)))
        }
    })
}

/// The instructions that 32 bits lack, or in which they differ.
fn full_in_64(code: u32) -> Option<Effects> {
    let register = |low| bits(code, low + 4, low) as Register;
    let (to, left, small) = (register(7), register(15), signed(code >> 20, 12));
    Some(smallvec![match (code & 0x7f, bits(code, 14, 12)) {
        (0x03, 3) => Load(to, left, small),
        (0x23, 3) => Store(register(20), left, small & !31 | to as i64),
        (0x23, _) => return Some(smallvec![]),
        (0x1b, 0) => add(to, left, small),
        (0x03 | 0x1b | 0x3b, _) => Forget(to),
        _ => return None,
    }])
}

fn compressed_in_64(code: u32) -> Option<Effects> {
    let (to, from) = (bits(code, 11, 7) as Register, bits(code, 6, 2) as Register);
    let (short_base, short) = (8 + (to & 7), 8 + (from & 7));
    let offset = |parts: &[_]| i64::from(gather(code, parts));
    Some(smallvec![match (code & 3, code >> 13) {
        (0, 2) => Forget(short),
        (0, 3) => Load(short, short_base, offset(&[(12, 10, 3), (6, 5, 6)])),
        (0, 7) => Store(short, short_base, offset(&[(12, 10, 3), (6, 5, 6)])),
        (1, 1) => add(to, to, signed(gather(code, &[(12, 12, 5), (6, 2, 0)]), 6)),
        (2, 2) => Forget(to),
        (2, 3) => Load(to, SP, offset(&[(12, 12, 5), (6, 5, 3), (4, 2, 6)])),
        (2, 7) => Store(from, SP, offset(&[(12, 10, 3), (9, 7, 6)])),
        (0, 6) | (2, 5 | 6) => return Some(smallvec![]),
        _ => return None,
    }])
}

/// Gathers an immediate. Each part is its highest and lowest bit in `code`, and where the lowest goes.
fn gather(code: u32, parts: &[(u32, u32, u32)]) -> u32 {
    let placed = parts
        .iter()
        .map(|&(high, low, to)| bits(code, high, low) << to);
    placed.sum()
}

fn add(to: Register, from: Register, by: i64) -> Effect {
    match (to, from) {
        (0, _) => Padding,
        (_, 0) => Set(to, by as u64),
        _ => Add(to, from, by),
    }
}

fn and(to: Register, from: Register, mask: i64) -> Effect {
    match mask.unsigned_abs() {
        bytes if mask < 0 && bytes.is_power_of_two() => Align(to, from, bytes),
        _ => Forget(to),
    }
}

fn through_register(link: Register, base: Register, offset: i64) -> Effects {
    match link {
        0 if offset == 0 && (base == RA || base == T0) => smallvec![Return],
        0 => smallvec![Add(SCRATCH, base, offset), Jump(In(SCRATCH))],
        _ => smallvec![Add(SCRATCH, base, offset), Call(In(SCRATCH))],
    }
}

fn full(code: u32, at: u64) -> Effects {
    let register = |low| bits(code, low + 4, low) as Register;
    let (to, left, right) = (register(7), register(15), register(20));
    let (small, upper) = (signed(code >> 20, 12), signed(code & !0xfff, 32) as u64);
    smallvec![match (code & 0x7f, bits(code, 14, 12)) {
        (0x37, _) => Set(to, upper),
        (0x17, _) => Set(to, at.wrapping_add(upper)),
        (0x6f, _) => {
            let parts = [(31, 31, 20), (30, 21, 1), (20, 20, 11), (19, 12, 12)];
            let target = At(at.wrapping_add_signed(signed(gather(code, &parts), 21)));
            if to == 0 { Jump(target) } else { Call(target) }
        }
        (0x67, _) => return through_register(to, left, small),
        (0x63, 1) if left == SP => Probe(right),
        (0x63, _) => {
            let parts = [(31, 31, 12), (30, 25, 5), (11, 8, 1), (7, 7, 11)];
            Branch(at.wrapping_add_signed(signed(gather(code, &parts), 13)))
        }
        (0x03, 2) => Load(to, left, small),
        (0x23, 2) => Store(right, left, small & !31 | to as i64),
        (0x13, 0) => add(to, left, small),
        (0x13, 1) if code >> 25 == 0 => ShiftLeft(to, left, right as u32),
        // A shift right and back aligns a frame, and the second shift tells by how much.
        (0x13, 5) if left == SP => Add(to, SP, 0),
        (0x13, 7) => and(to, left, small),
        (0x33, 0) if code >> 25 == 0 => Sum(to, left, right, 1),
        (0x33, 0) if code >> 25 == 0x20 => Sum(to, left, right, -1),
        // `mret` and `sret`, and then `unimp`.
        _ if code == 0x3020_0073 || code == 0x1020_0073 => Return,
        _ if code == 0xc000_1073 => Trap,
        (0x03 | 0x13 | 0x2f | 0x33 | 0x73, _) => Forget(to),
        _ => return smallvec![],
    }]
}

fn compressed(code: u32, at: u64) -> Effects {
    let (to, from) = (bits(code, 11, 7) as Register, bits(code, 6, 2) as Register);
    let (short_base, short) = (8 + (to & 7), 8 + (from & 7));
    let offset = |parts: &[_]| i64::from(gather(code, parts));
    let small = signed(gather(code, &[(12, 12, 5), (6, 2, 0)]), 6);
    let word_offset = || offset(&[(12, 10, 3), (6, 6, 2), (5, 5, 6)]);
    let jump = || {
        let high = gather(code, &[(12, 12, 11), (11, 11, 4), (10, 9, 8), (8, 8, 10)]);
        let low = gather(code, &[(7, 7, 6), (6, 6, 7), (5, 3, 1), (2, 2, 5)]);
        At(at.wrapping_add_signed(signed(high | low, 12)))
    };
    smallvec![match (code & 3, code >> 13) {
        _ if code == 0 => Trap,
        (0, 0) => Add(
            short,
            SP,
            offset(&[(12, 11, 4), (10, 7, 6), (6, 6, 2), (5, 5, 3)])
        ),
        (0, 2) => Load(short, short_base, word_offset()),
        (0, 6) => Store(short, short_base, word_offset()),
        (1, 0) => add(to, to, small),
        (1, 1) => Call(jump()),
        (1, 2) => Set(to, small as u64),
        (1, 3) if to == SP => {
            let parts = [(12, 12, 9), (6, 6, 4), (5, 5, 6), (4, 3, 7), (2, 2, 5)];
            Add(SP, SP, signed(gather(code, &parts), 10))
        }
        (1, 3) => Set(to, (small << 12) as u64),
        (1, 4) => Forget(short_base),
        (1, 5) => Jump(jump()),
        (1, _) => {
            let parts = [(12, 12, 8), (11, 10, 3), (6, 5, 6), (4, 3, 1), (2, 2, 5)];
            Branch(at.wrapping_add_signed(signed(gather(code, &parts), 9)))
        }
        (2, 0) => ShiftLeft(to, to, from as u32),
        (2, 2) => Load(to, SP, offset(&[(12, 12, 5), (6, 4, 2), (3, 2, 6)])),
        (2, 4) => match (bits(code, 12, 12), to, from) {
            (_, 0, _) => return smallvec![],
            (link, _, 0) => return through_register(link as Register, to, 0),
            (0, ..) => Add(to, from, 0),
            _ => Sum(to, to, from, 1),
        },
        // The targets have no `D` extension, whose store has this encoding too.
        (2, 5) if code & 0x1900 == 0x1800 => {
            let list = bits(code, 7, 4);
            let saved = if list == 15 {
                13
            } else {
                list.saturating_sub(3)
            };
            let bytes = i64::from((4 * saved).next_multiple_of(16) + 16 * bits(code, 3, 2));
            match bits(code, 10, 9) {
                0 => Add(SP, SP, -bytes),
                1 => Add(SP, SP, bytes),
                _ => return smallvec![Add(SP, SP, bytes), Return],
            }
        }
        (2, 6) => Store(from, SP, offset(&[(12, 9, 2), (8, 7, 6)])),
        _ => return smallvec![],
    }]
}
