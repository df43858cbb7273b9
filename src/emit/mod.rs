//! Puts native objects in the place of bitcode: in the linker's command, or in a static library.

pub(crate) mod archive;
mod arguments;
mod custom_sections;

use crate::error::{Error, Result};
use crate::gather::{Inputs, is_rust_object};
use crate::request::{Link, LinkerCommand};

/// The command that rustc would have run, with `native` and `object` in place of the bitcode.
pub(crate) fn command(
    link: &Link<'_>,
    stock: &LinkerCommand,
    inputs: &Inputs,
    native: &[Vec<u8>],
    object: &[u8],
) -> Result<LinkerCommand> {
    let (name, mut objects) = (object_name(link, stock), Vec::new());
    for (index, bytes) in native.iter().enumerate() {
        objects.push(
            link.scratch
                .write_object(&format!("assembly-{index}/{name}"), bytes)?,
        );
    }
    let object = match link.target().is_wasm() {
        true => {
            let members = inputs.files.iter().flat_map(archive::native_members);
            let natives = (members.map(|(_, bytes)| bytes)).chain(native.iter().map(Vec::as_slice));
            &custom_sections::as_in(&link.reference.image.file, object, natives)
                .map_err(|error| Error::input("a WebAssembly object", error))?
        }
        false => object,
    };
    objects.push(link.scratch.write_object(&name, object)?);
    let mut arguments = arguments::without_bitcode(link, inputs, objects)?;
    if link.request.options.trade_offs.pack_relocations && link.target().is_linux() {
        // Linkers and the compilers that drive them all take this spelling.
        arguments.extend(["-z", "pack-relative-relocs"].map(str::to_owned));
    }
    if link.target().is_wasm() && link.profile.strip_debug_info && !link.command.keeps_relocations()
    {
        // Debug info and relocations would not follow the code that this shortens.
        arguments.push("--compress-relocations".to_owned());
    }
    Ok(LinkerCommand { arguments })
}

/// A script may pick an object by its name. With LTO the stock build has one object too.
pub(crate) fn object_name(link: &Link<'_>, stock: &LinkerCommand) -> String {
    let own = stock.files().find(|(_, path)| is_rust_object(path));
    let name = own
        .filter(|_| link.profile.has_lto)
        .and_then(|(_, path)| path.file_name());
    name.map_or("program.rcgu.o".into(), |name| {
        name.to_string_lossy().into()
    })
}

/// The archive of a `staticlib`, with `native` and `object` in place of the bitcode.
pub(crate) fn library(
    link: &Link<'_>,
    inputs: &Inputs,
    native: &[Vec<u8>],
    object: &[u8],
) -> Result<Vec<u8>> {
    let own = [object].into_iter().chain(native.iter().map(Vec::as_slice));
    let own = (own.zip(0..)).map(|(bytes, index)| (format!("outlined-{index}.o"), bytes));
    let members = own.chain(inputs.files.iter().flat_map(archive::native_members));
    archive::of(members).map_err(Error::io("write", &link.command.output()?))
}
