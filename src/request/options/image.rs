//! The keys that ask for images to flash.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// A kind of file that a flasher or a boot loader takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ImageFormat {
    /// Raw binary: the bytes from the lowest address to the highest.
    Bin,
    /// Intel HEX.
    Hex,
    /// UF2, for a boot loader that appears as a USB drive.
    Uf2,
}

/// One format, or a list.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(
    untagged,
    expecting = "expected \"bin\", \"hex\" or \"uf2\", or a list of them"
)]
pub(super) enum Formats {
    One(ImageFormat),
    Several(Vec<ImageFormat>),
}

/// A UF2 family ID, or a name such as "nrf52840".
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(
    untagged,
    expecting = "expected a 32-bit family ID, or the name of a chip family"
)]
pub(super) enum Family {
    Number(u32),
    Name(String),
}

/// As UF2's own list has them.
const FAMILIES: [(&str, u32); 13] = [
    ("nrf52", 0x1b57_745f),
    ("nrf52833", 0x621e_937a),
    ("nrf52840", 0xada5_2840),
    ("rp2040", 0xe48b_ff56),
    ("rp2350-arm-s", 0xe48b_ff59),
    ("rp2350-riscv", 0xe48b_ff5a),
    ("samd21", 0x68ed_2b88),
    ("samd51", 0x5511_4460),
    ("stm32f1", 0x5ee2_1072),
    ("stm32f3", 0x6b84_6188),
    ("stm32f4", 0x5775_5a57),
    ("stm32h7", 0x6db6_6082),
    ("stm32l4", 0x00ff_6919),
];

impl ImageFormat {
    pub(crate) fn uf2_family(name: &str) -> Option<u32> {
        let name = name.replace('_', "-");
        (FAMILIES.iter().find(|it| it.0.eq_ignore_ascii_case(&name))).map(|it| it.1)
    }
}

pub(super) fn formats<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<ImageFormat>, D::Error> {
    Ok(match Formats::deserialize(source)? {
        Formats::One(format) => vec![format],
        Formats::Several(formats) => formats,
    })
}

pub(super) fn family<'de, D: Deserializer<'de>>(source: D) -> Result<Option<u32>, D::Error> {
    let number = |family| match family {
        Family::Number(number) => Ok(number),
        Family::Name(name) => ImageFormat::uf2_family(&name).ok_or_else(|| {
            let known = FAMILIES.map(|it| it.0).join(", ");
            Error::custom(format!(
                "`{name}` is not one of {known}: give the chip's UF2 family ID as a number"
            ))
        }),
    };
    Option::deserialize(source)?.map(number).transpose()
}
