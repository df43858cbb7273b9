//! Intel HEX, with the records that objcopy chooses.

use std::fmt::Write;

use super::Stretch;

const DATA: u8 = 0;
const END: u8 = 1;
const SEGMENT: u8 = 2;
const START_IN_SEGMENT: u8 = 3;
const BASE: u8 = 4;
const START: u8 = 5;

/// Segments reach the addresses below this.
const SEGMENTED: u32 = 1 << 20;
const LINE_BYTES: usize = 16;

pub(super) fn text(stretches: &[Stretch<'_>], entry: u32) -> String {
    let (mut text, mut window) = (String::new(), 0);
    let mut record = |kind: u8, offset: u32, data: &[u8]| {
        let [.., high, low] = offset.to_be_bytes();
        let mut bytes = [&[data.len() as u8, high, low, kind], data].concat();
        bytes.push(bytes.iter().fold(0, |sum: u8, &it| sum.wrapping_sub(it)));
        text.push(':');
        bytes.iter().for_each(|it| _ = write!(text, "{it:02X}"));
        text += "\r\n";
    };
    for &(address, mut bytes) in stretches {
        let mut address = address as u32;
        while !bytes.is_empty() {
            let (next, offset) = (address & !0xffff, address & 0xffff);
            if next != window && next < SEGMENTED {
                record(SEGMENT, 0, &(next >> 4).to_be_bytes()[2..]);
            } else if next != window {
                // A reader may add the two.
                if (1..SEGMENTED).contains(&window) {
                    record(SEGMENT, 0, &[0; 2]);
                }
                record(BASE, 0, &next.to_be_bytes()[..2]);
            }
            window = next;
            let length = bytes.len().min(LINE_BYTES).min(0x10000 - offset as usize);
            record(DATA, offset, &bytes[..length]);
            (address, bytes) = (address.wrapping_add(length as u32), &bytes[length..]);
        }
    }
    match entry {
        0 => {}
        1..SEGMENTED => record(
            START_IN_SEGMENT,
            0,
            &(entry >> 16 << 28 | entry & 0xffff).to_be_bytes(),
        ),
        _ => record(START, 0, &entry.to_be_bytes()),
    }
    record(END, 0, &[]);
    text
}
