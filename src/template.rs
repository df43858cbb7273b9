//! `core::fmt`'s templates, as rustc has encoded them since Rust 1.93.

/// The flags of `{}`: a space to fill with, and no alignment.
pub(crate) const PLAIN_FLAGS: u32 = 0x6000_0020;

/// A placeholder's first byte has these two bits, and one for each field that follows.
const PLACEHOLDER: u8 = 0xc0;
const HAS_FLAGS: u8 = 1;
pub(crate) const HAS_WIDTH: u8 = 2;
pub(crate) const HAS_PRECISION: u8 = 4;
pub(crate) const HAS_ARGUMENT: u8 = 8;
pub(crate) const WIDTH_VARIES: u8 = 16;
pub(crate) const PRECISION_VARIES: u8 = 32;
/// A longer text has its length in the next two bytes.
const LONG_TEXT: u8 = 0x80;

pub(crate) enum Piece<'a> {
    Text(&'a [u8]),
    Placeholder(Placeholder),
}

pub(crate) struct Placeholder {
    /// Its first byte.
    pub(crate) bits: u8,
    pub(crate) flags: u64,
    /// Or, where it varies, the argument that gives it. Likewise the precision.
    pub(crate) width: u64,
    pub(crate) precision: u64,
    pub(crate) argument: usize,
}

/// The pieces of the template that `bytes` start with, and the bytes after its end.
pub(crate) fn pieces(mut bytes: &[u8]) -> Option<(Vec<Piece<'_>>, &[u8])> {
    let number = |bytes: &[u8]| {
        bytes
            .iter()
            .rfold(0, |sum, &byte| sum << 8 | u64::from(byte))
    };
    let (mut pieces, mut argument) = (Vec::new(), 0);
    loop {
        let bits = *bytes.split_off_first()?;
        pieces.push(match bits {
            0 => return Some((pieces, bytes)),
            1..LONG_TEXT => Piece::Text(bytes.split_off(..bits.into())?),
            LONG_TEXT => {
                let length = number(bytes.split_off(..2)?);
                Piece::Text(bytes.split_off(..length as usize)?)
            }
            PLACEHOLDER.. => {
                let mut field = |bit: u8, length: usize, absent: u64| match bits & bit {
                    0 => Some(absent),
                    _ => bytes.split_off(..length).map(number),
                };
                let placeholder = Placeholder {
                    bits,
                    flags: field(HAS_FLAGS, 4, PLAIN_FLAGS.into())?,
                    width: field(HAS_WIDTH, 2, 0)?,
                    precision: field(HAS_PRECISION, 2, 0)?,
                    argument: field(HAS_ARGUMENT, 2, argument as u64)? as usize,
                };
                argument = placeholder.argument + 1;
                Piece::Placeholder(placeholder)
            }
            _ => return None,
        });
    }
}
