//! Hands native objects to the project's linker, or puts them in a static library.

mod archive;
mod arguments;
pub(crate) mod size;

use std::fs;
use std::io::{self, ErrorKind};
use std::process::{Command, ExitStatus};

use crate::error::{Error, Result};
use crate::gather::Inputs;
use crate::link::{Link, response_file};

/// Runs the linker as rustc would have, with `native` and `object` in place of the bitcode.
pub(crate) fn run_linker(
    link: &Link<'_>,
    inputs: &Inputs,
    native: &[Vec<u8>],
    object: &[u8],
) -> Result<()> {
    let mut objects = Vec::new();
    for (index, bytes) in native.iter().enumerate() {
        objects.push(link.scratch.write(&format!("assembly-{index}.o"), bytes)?);
    }
    objects.push(link.scratch.write("program.o", object)?);
    let mut arguments = arguments::without_bitcode(link, inputs, objects)?;
    if link.request.options.trade_offs.pack_relocations && link.request.target.contains("-linux-") {
        // Linkers and the compilers that drive them all take this spelling.
        arguments.extend(["-z", "pack-relative-relocs"].map(str::to_owned));
    }
    if link.profile.target.is_wasm() && link.profile.strip_debug_info {
        // Debug info would not follow the code that this shortens.
        arguments.push("--compress-relocations".to_owned());
    }
    link.scratch
        .dump("linker-arguments", || response_file(&arguments))?;

    let result = match run(link, &arguments) {
        Err(error) if error.kind() == ErrorKind::ArgumentListTooLong => {
            // lld wants to learn its flavour before it reads a file.
            let (flavour, rest) = arguments.split_at(if arguments[0] == "-flavor" { 2 } else { 0 });
            let file = link
                .scratch
                .write("linker-arguments", response_file(rest).as_bytes())?;
            run(link, &[flavour, &[format!("@{file}")]].concat())
        }
        result => result,
    };
    let program = &link.request.linker;
    match result.map_err(Error::io("run the linker", program))? {
        status if status.success() => Ok(()),
        status => Err(Error::Linker {
            program: program.clone(),
            status,
        }),
    }
}

/// Writes the archive of a `staticlib` again, with `native` and `object` in place of the bitcode.
pub(crate) fn write_library(
    link: &Link<'_>,
    inputs: &Inputs,
    native: &[Vec<u8>],
    object: &[u8],
) -> Result<()> {
    let own = [object].into_iter().chain(native.iter().map(Vec::as_slice));
    let own = (own.zip(0..)).map(|(bytes, index)| (format!("outlined-{index}.o"), bytes));
    let members = own.chain(inputs.files.iter().flat_map(archive::native_members));
    let output = link.command.output()?;
    let written = archive::of(members).and_then(|archive| fs::write(&output, archive));
    written.map_err(Error::io("write", &output))
}

fn run(link: &Link<'_>, arguments: &[String]) -> io::Result<ExitStatus> {
    Command::new(&link.request.linker)
        .args(arguments)
        .current_dir(link.request.directory())
        .envs(link.request.search_path().map(|path| ("PATH", path)))
        .status()
}
