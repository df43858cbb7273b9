//! The options that `core::fmt`'s templates give their formatters.

use crate::llvm::{Global, Masking, Module};
use crate::names::demangled;
use crate::template::{
    self, HAS_ARGUMENT, HAS_PRECISION, HAS_WIDTH, PLAIN_FLAGS, PRECISION_VARIES, Piece,
    WIDTH_VARIES,
};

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
pub fn options_by_argument(template: &[u8], count: usize) -> Option<Vec<Options>> {
    let (pieces, rest) = template::pieces(template)?;
    let (mut all, mut is_used) = (vec![Options::NONE_REACH; count], vec![false; count]);
    for piece in pieces {
        let Piece::Placeholder(it) = piece else {
            continue;
        };
        let mut options = Options::part(it.flags | it.width << 32 | it.precision << 48, !0);
        for (bit, source, mask) in [
            (WIDTH_VARIES, it.width, WIDTH),
            (PRECISION_VARIES, it.precision, PRECISION),
        ] {
            if it.bits & bit != 0 {
                *is_used.get_mut(source as usize)? = true;
                (options.zeroes, options.ones) = (options.zeroes & !mask, options.ones & !mask);
            }
        }
        *is_used.get_mut(it.argument)? = true;
        all[it.argument] = all[it.argument].or(options);
    }
    (rest.is_empty() && is_used.iter().all(|&it| it)).then_some(all)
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
