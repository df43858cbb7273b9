//! Turns a linked ELF program into the files that flashers and boot loaders take.

mod hex;
mod uf2;

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use object::Object;

use crate::error::{Error, Result};
use crate::image::Image;
use crate::request::ImageFormat;

/// A longer `bin` is the gap between two memories, and no flash.
const LONGEST_BIN: u64 = 1 << 30;

/// Bytes that are loaded, after their address.
type Stretch<'a> = (u64, &'a [u8]);

/// Writes the image of `program` to `path` with the format's extension added, and returns that file.
/// `warn` hears of a UF2 image that names no family.
pub fn write_image(
    program: &Path,
    path: &Path,
    format: ImageFormat,
    uf2_family: Option<u32>,
    warn: impl FnOnce(&str),
) -> Result<PathBuf, Error> {
    let refuse = |why: &str| Error::input(program.display(), why);
    let image = Image::read(fs::read(program).map_err(Error::io("read", program))?)?;
    let elf = object::File::parse(&*image.file).ok();
    let elf = (elf.filter(|it| it.format() == object::BinaryFormat::Elf)).ok_or_else(|| {
        refuse("a `bin`, `hex` or `uf2` file can be made only from an ELF program")
    })?;
    let sections = image
        .loaded()
        .map(|it| (it.load_address, image.contents(it)));
    let mut stretches: Vec<Stretch<'_>> = sections.collect();
    stretches.sort_by_key(|it| it.0);
    let start = stretches.first().map_or(0, |it| it.0);
    let ends = stretches
        .iter()
        .map(|it| it.0.saturating_add(it.1.len() as u64));
    let end = ends.max().unwrap_or(0);
    let extension = match format {
        ImageFormat::Bin if end - start > LONGEST_BIN => {
            let why = format!(
                "its sections are loaded from {start:#x} to {end:#x}, too far apart for a `bin` \
                 file: use `hex`"
            );
            return Err(refuse(&why));
        }
        ImageFormat::Bin => "bin",
        _ if end > 1 << 32 => {
            return Err(refuse(
                "it is loaded above 4 GiB, which `hex` and `uf2` files cannot address",
            ));
        }
        ImageFormat::Hex => "hex",
        ImageFormat::Uf2 => "uf2",
    };
    let write = |file: &mut File| match format {
        ImageFormat::Bin => stretches.iter().try_for_each(|(address, bytes)| {
            file.seek(SeekFrom::Start(address - start))?;
            file.write_all(bytes)
        }),
        ImageFormat::Hex => file.write_all(hex::text(&stretches, elf.entry() as u32).as_bytes()),
        ImageFormat::Uf2 => {
            let family = uf2_family.or_else(|| uf2::family_of(&image, elf.architecture()));
            if family.is_none() {
                warn(
                    "the UF2 file names no chip family, so most boot loaders will ignore it: \
                     set `uf2-family` in outline.toml",
                );
            }
            file.write_all(&uf2::blocks(&stretches, family))
        }
    };
    let path = path.with_added_extension(extension);
    replace(&path, write).map_err(Error::io("write", &path))?;
    Ok(path)
}

/// Half an image must never be flashed, so the file gets its name only when it is whole.
fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let partial = tempfile::TempPath::try_from_path(path.with_added_extension("partial"))?;
    write(&mut File::create(&partial)?)?;
    Ok(partial.persist(path)?)
}
