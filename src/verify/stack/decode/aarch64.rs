//! AArch64.

use smallvec::smallvec;

use super::Destination::{At, In};
use super::Effect::*;
use super::{Effects, Machine, Register, SCRATCH, bits, signed};

/// Most instructions mean zero by this number.
const SP: Register = 31;

pub(super) static MACHINE: Machine = Machine {
    decode,
    stack_pointer: SP,
    arguments: &[0, 1, 2, 3, 4, 5, 6, 7],
    scratch: &[0..19, 30..31],
    return_address: 0,
    stack_alignment: 16,
    word: 8,
    code_tag: 0,
    decode_thumb: None,
};

fn decode(bytes: &[u8], at: u64) -> Option<(u64, Effects)> {
    Some((4, effects(u32::from_le_bytes(*bytes.first_chunk()?), at)))
}

fn effects(code: u32, at: u64) -> Effects {
    let field = |high, low| bits(code, high, low);
    let register = |low| field(low + 4, low) as Register;
    let (to, from, other) = (register(0), register(5), register(16));
    let ahead = |words, width| at.wrapping_add_signed(4 * signed(words, width));
    let sign = if field(30, 30) == 1 { -1 } else { 1 };
    let distance = signed(field(23, 5) << 2 | field(30, 29), 21);
    smallvec![match code {
        0xd503_201f => Padding,
        _ if code >> 16 == 0 || code & 0xffe0_001f == 0xd420_0000 => Trap,
        _ if code >> 26 == 0x05 => Jump(At(ahead(code, 26))),
        _ if code >> 26 == 0x25 => Call(At(ahead(code, 26))),
        _ if code >> 24 == 0x54 || field(30, 25) == 0x1a => Branch(ahead(code >> 5, 19)),
        _ if field(30, 25) == 0x1b => Branch(ahead(code >> 5, 14)),
        _ if code >> 16 == 0xd61f => Jump(In(from)),
        _ if code >> 16 == 0xd63f => Call(In(from)),
        _ if code >> 16 == 0xd65f => Return,
        _ if code & 0xbf80_0000 == 0x9100_0000 => {
            Add(
                to,
                from,
                sign * i64::from(field(21, 10) << (12 * field(22, 22))),
            )
        }
        _ if code & 0xbfe0_fc00 == 0x8b20_6000 => Sum(to, from, other, sign),
        _ if code & 0xffe0_ffff == 0xeb20_63ff => Probe(other),
        // A mask of the upper bits.
        _ if code >> 22 == 0x249 && field(21, 16) == field(15, 10) + 1 => {
            Align(to, from, 1 << (64 - field(21, 16)))
        }
        _ if code & 0x3a00_0000 == 0x2800_0000 => return pair(code),
        _ if code & 0x3a00_0000 == 0x3800_0000 => return single(code),
        _ if to == SP => return smallvec![],
        _ if code & 0x9f00_0000 == 0x1000_0000 => Set(to, at.wrapping_add_signed(distance)),
        _ if code & 0x9f00_0000 == 0x9000_0000 => {
            Set(to, (at & !0xfff).wrapping_add_signed(distance << 12))
        }
        _ if code >> 24 == 0x58 => Literal(to, ahead(code >> 5, 19)),
        _ if field(30, 23) == 0xa5 => Set(to, u64::from(field(20, 5)) << (16 * field(22, 21))),
        _ if field(30, 21) == 0x395 => SetHigh(to, field(20, 5).into()),
        _ if code & 0xffe0_ffe0 == 0xaa00_03e0 && other != SP => Add(to, other, 0),
        _ if field(28, 26) == 4 || field(27, 25) == 5 => Forget(to),
        _ => return smallvec![],
    }]
}

/// Loads or stores `values`, which are whole general registers if there are any.
fn access(code: u32, values: &[Register], offset: i64, moves_base_by: i64) -> Effects {
    let base = bits(code, 9, 5) as Register;
    let mut effects: Effects = smallvec![Add(SCRATCH, base, offset)];
    effects.extend((moves_base_by != 0).then_some(Add(base, base, moves_base_by)));
    let access = if bits(code, 22, 22) == 1 { Load } else { Store };
    let places = values.iter().zip([0, 8]).filter(|it| *it.0 != SP);
    effects.extend(places.map(|(&value, offset)| access(value, SCRATCH, offset)));
    effects
}

fn pair(code: u32) -> Effects {
    let (size, is_vector) = (bits(code, 31, 30), bits(code, 26, 26) == 1);
    let offset = signed(code >> 15, 7) << (2 + if is_vector { size } else { size / 2 });
    let values = [bits(code, 4, 0), bits(code, 14, 10)].map(|it| it as Register);
    let values = &values[..if size == 2 && !is_vector { 2 } else { 0 }];
    match bits(code, 24, 23) {
        1 => access(code, values, 0, offset),
        3 => access(code, values, offset, offset),
        _ => access(code, values, offset, 0),
    }
}

fn single(code: u32) -> Effects {
    let value = bits(code, 4, 0) as Register;
    let is_whole = code & 0xc480_0000 == 0xc000_0000;
    let (values, offset) = (&[value][..is_whole.into()], signed(code >> 12, 9));
    match (bits(code, 24, 24), bits(code, 21, 21), bits(code, 11, 10)) {
        (1, ..) => access(code, values, 8 * i64::from(bits(code, 21, 10)), 0),
        (_, 1, _) => {
            let loads = is_whole && bits(code, 22, 22) == 1 && value != SP;
            Effects::from_iter(loads.then_some(Forget(value)))
        }
        (.., 1) => access(code, values, 0, offset),
        (.., 3) => access(code, values, offset, offset),
        _ => access(code, values, offset, 0),
    }
}
