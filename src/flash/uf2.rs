//! UF2, which a boot loader takes as a file on its USB drive.

use std::collections::BTreeMap;

use object::Architecture;

use super::Stretch;
use crate::image::Image;
use crate::request::ImageFormat;

const PAGE: usize = 256;
const BLOCK: usize = 512;
const START: [u32; 2] = [0x0a32_4655, 0x9e5d_5157];
const END: u32 = 0x0ab1_6f30;
const HAS_FAMILY: u32 = 0x2000;

const RP_FLASH: u64 = 0x1000_0000;
const RP_SECTOR: u32 = 4096;

/// That of a Raspberry Pi chip, by what its boot ROM looks for at the start of flash.
pub(super) fn family_of(image: &Image, architecture: Architecture) -> Option<u32> {
    const BLOCK_MARKER: [u8; 4] = 0xffff_ded3_u32.to_le_bytes();
    let starts_flash = |address| (RP_FLASH..RP_FLASH + u64::from(RP_SECTOR)).contains(&address);
    let mut first = image.loaded().filter(|it| starts_flash(it.load_address));
    first.find_map(|section| {
        let has_block = image.contents(section).starts_with(&BLOCK_MARKER);
        ImageFormat::uf2_family(match architecture {
            Architecture::Arm if section.name == ".boot2" => "rp2040",
            Architecture::Arm if has_block => "rp2350-arm-s",
            Architecture::Riscv32 if has_block => "rp2350-riscv",
            _ => return None,
        })
    })
}

pub(super) fn blocks(stretches: &[Stretch<'_>], family: Option<u32>) -> Vec<u8> {
    let mut pages = BTreeMap::<u32, [u8; PAGE]>::new();
    for &(start, bytes) in stretches {
        for (&byte, address) in bytes.iter().zip(start..) {
            let offset = address as usize % PAGE;
            pages
                .entry((address - offset as u64) as u32)
                .or_insert([0; PAGE])[offset] = byte;
        }
    }
    if family == ImageFormat::uf2_family("rp2040") {
        fill_sectors(&mut pages);
    }
    let (count, mut file) = (pages.len() as u32, Vec::new());
    for ((address, page), number) in pages.into_iter().zip(0..) {
        let flags = family.map_or(0, |_| HAS_FAMILY);
        let header = [
            flags,
            address,
            PAGE as u32,
            number,
            count,
            family.unwrap_or(0),
        ];
        file.extend(START.into_iter().chain(header).flat_map(u32::to_le_bytes));
        file.extend(page);
        file.resize(file.len().next_multiple_of(BLOCK) - 4, 0);
        file.extend(END.to_le_bytes());
    }
    file
}

/// The RP2040's boot ROM tells by a block's number whether its sector is erased yet, so only the
/// last sector may lack a page.
fn fill_sectors(pages: &mut BTreeMap<u32, [u8; PAGE]>) {
    let written = Vec::from_iter(pages.keys().copied());
    let last = written.last().copied().unwrap_or(0);
    for sector in written.iter().map(|it| it - it % RP_SECTOR) {
        for address in (sector..last.min(sector.saturating_add(RP_SECTOR))).step_by(PAGE) {
            pages.entry(address).or_insert([0; PAGE]);
        }
    }
}
