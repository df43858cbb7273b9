//! `core::fmt`'s templates and options, as rustc has encoded them since Rust 1.93.

use crate::llvm::{Global, Masking, Module};
use crate::names::demangled;

/// The flags of `{}`: a space to fill with, and no alignment.
const PLAIN_FLAGS: u32 = 0x6000_0020;

/// A placeholder's first byte has these two bits, and one for each field that follows.
const PLACEHOLDER: u8 = 0xc0;
const HAS_FLAGS: u8 = 1;
const HAS_WIDTH: u8 = 2;
const HAS_PRECISION: u8 = 4;
const HAS_ARGUMENT: u8 = 8;
const WIDTH_VARIES: u8 = 16;
const PRECISION_VARIES: u8 = 32;
/// A longer text has its length in the next two bytes.
const LONG_TEXT: u8 = 0x80;

const WIDTH: u64 = 0xffff << 32;
const PRECISION: u64 = 0xffff << 48;

/// What every formatter that reaches some place has in its eight bytes of options: flags, a width
/// and a precision. Where none reaches, each bit is both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub zeroes: u64,
    pub ones: u64,
}

impl Options {
    pub const NONE_REACH: Self = Self {
        zeroes: !0,
        ones: !0,
    };

    /// All but the fill and the alignment, which `core` changes while it pads with zeroes.
    pub const LASTING: u64 = !0x601f_ffff;

    /// Those of `{}`.
    pub fn plain() -> Self {
        Self::part(PLAIN_FLAGS.into(), !0)
    }

    /// It says nothing of the bits outside `mask`.
    pub fn part(bits: u64, mask: u64) -> Self {
        Self {
            zeroes: !bits | !mask,
            ones: bits | !mask,
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            zeroes: self.zeroes & other.zeroes,
            ones: self.ones & other.ones,
        }
    }

    pub fn known(self) -> u64 {
        (self.zeroes ^ self.ones) & Self::LASTING
    }
}

/// The options with which a template formats each of its `count` arguments.
/// `None` unless it is a template for so many, to its last byte.
pub fn options_by_argument(mut template: &[u8], count: usize) -> Option<Vec<Options>> {
    let mut take = |length: usize| {
        let bytes = template.split_off(..length)?.iter().take(8).rev();
        Some(bytes.fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    };
    let (mut all, mut is_used) = (vec![Options::NONE_REACH; count], vec![false; count]);
    let mut argument = 0;
    loop {
        let first = take(1)? as u8;
        match first {
            0 => break,
            1..LONG_TEXT => _ = take(first.into())?,
            LONG_TEXT => _ = take(2).and_then(|length| take(length as usize))?,
            PLACEHOLDER.. => {
                let mut field = |bit: u8, length: usize, absent: u64| match first & bit {
                    0 => Some(absent),
                    _ => take(length),
                };
                let flags = field(HAS_FLAGS, 4, PLAIN_FLAGS.into())?;
                let (width, precision) = (field(HAS_WIDTH, 2, 0)?, field(HAS_PRECISION, 2, 0)?);
                argument = field(HAS_ARGUMENT, 2, argument as u64)? as usize;
                let mut options = Options::part(flags | width << 32 | precision << 48, !0);
                for (bit, source, mask) in [
                    (WIDTH_VARIES, width, WIDTH),
                    (PRECISION_VARIES, precision, PRECISION),
                ] {
                    if first & bit != 0 {
                        *is_used.get_mut(source as usize)? = true;
                        (options.zeroes, options.ones) =
                            (options.zeroes & !mask, options.ones & !mask);
                    }
                }
                *is_used.get_mut(argument)? = true;
                all[argument] = all[argument].or(options);
                argument += 1;
            }
            _ => return None,
        }
    }
    (template.is_empty() && is_used.iter().all(|&it| it)).then_some(all)
}

/// Whether `core::fmt::write` tests the bits that are read here, and puts the plain flags where a
/// formatter is thought to have them.
pub fn is_as_expected(module: &Module<'_>) -> bool {
    let word = module.pointer_bytes() as u64;
    let is_write = |it: &Global<'_>| {
        it.name().contains("3fmt5write") && demangled(&it.name()) == "core::fmt::write"
    };
    let is_right = |write: Global<'_>| {
        let code = || write.blocks().flatten();
        let tests = |bit: u8| {
            code().any(|it| matches!(it.as_masking(), Some(Masking::And(m)) if m == u64::from(bit)))
        };
        let makes_formatter = code().filter_map(|it| it.as_store()).any(|(value, to)| {
            let (slot, offset) = to.base_and_offset();
            value.as_number() == Some(PLAIN_FLAGS.into())
                && (slot.slot_bytes(), offset) == (Some(2 * word + 8), 2 * word as i64)
        });
        let bits = [
            HAS_WIDTH,
            HAS_PRECISION,
            HAS_ARGUMENT,
            WIDTH_VARIES,
            PRECISION_VARIES,
        ];
        makes_formatter && bits.into_iter().all(tests)
    };
    module.functions().find(is_write).is_some_and(is_right)
}
