//! Links the stock image, and learns from it.

mod bare;
mod builtins;
mod probes;

use crate::error::{Error, Result};
use crate::gather::Inputs;
use crate::linker::{Failure, Leniency, Linker};
use crate::reference::{Places, Reference};
use crate::request::{Link, LinkerCommand};
use crate::target::Format;

/// How the stock image is linked.
pub(crate) struct StockLink {
    pub(crate) command: LinkerCommand,
    /// What had to be overlooked for it to link.
    pub(crate) leniency: Leniency,
    /// The crates that a linker script picks by file.
    pub(crate) picked_crates: Vec<String>,
}

/// Fails as the stock build does, unless that only lacks room.
pub(crate) fn link(
    mut command: LinkerCommand,
    linker: Linker<'_>,
    link: &Link<'_>,
) -> Result<(StockLink, Reference)> {
    let mut inputs = Inputs::read(&command, link.request)?;
    let mut linked = linker.read_somehow("stock", &command, Leniency::default())?;
    let links = matches!(&linked, Ok((_, how)) if how.overflow.is_some() || !how.is_forced);
    if !links && let Some(compiled) = bare::compiled(&inputs, link)? {
        (inputs, command) = (Inputs::read(&compiled, link.request)?, compiled);
        linked = linker.read_somehow("stock", &command, Leniency::default())?;
    }
    let (image, leniency) = match linked {
        Ok(linked) => linked,
        Err(unread) => {
            linker.ship(&command)?.map_err(Failure::into_error)?;
            let complaint = unread.complaint();
            let why = format!(
                "the stock build does not link with its symbols and relocations kept, which the \
                 checks need: {complaint}"
            );
            return Err(Error::Internal(why));
        }
    };
    if !image.file.starts_with(&object::elf::ELFMAG) && linker.format == Format::Elf {
        let why = "the linker script's `OUTPUT_FORMAT` is a format other than ELF, so the \
                   outlined program could not be checked";
        return Err(Error::NeedsStock(why.to_owned()));
    }
    let mut stock = StockLink {
        command,
        leniency,
        picked_crates: Vec::new(),
    };
    let mut places = Places::default();
    if !image.symbols.is_empty() {
        (places, stock.picked_crates) = probes::ask(&stock, &image, &inputs, linker, link)?;
    }
    if link.profile.has_lto && !stock.picked_crates.is_empty() {
        let why = "a linker script selects a crate by file name, and with thin LTO this tool \
                   cannot keep that crate's code in a file of its own";
        return Err(Error::NeedsStock(why.to_owned()));
    }
    let mut reference = Reference::new(image, places);
    if link.target().is_firmware() {
        reference.builtins = builtins::taken(&inputs, &reference);
    }
    Ok((stock, reference))
}
