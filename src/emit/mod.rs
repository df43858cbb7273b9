//! Hands native objects to the project's linker, or puts them in a static library.

mod archive;
mod arguments;
mod overflow;

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::process::{Command, Output, Stdio};

use crate::error::{Error, Result};
use crate::gather::Inputs;
use crate::records::Summary;
use crate::request::scripts::{self, Script};
use crate::request::{Link, LinkRequest, LinkerCommand, Purpose, Scratch, response_file};

/// Runs the linker as rustc would have, with `native` and `object` in place of the bitcode.
/// Returns what [`run`] does.
pub(crate) fn run_linker(
    link: &Link<'_>,
    inputs: &Inputs,
    native: &[Vec<u8>],
    object: &[u8],
) -> Result<Option<u64>> {
    let mut objects = Vec::new();
    for (index, bytes) in native.iter().enumerate() {
        objects.push(link.scratch.write(&format!("assembly-{index}.o"), bytes)?);
    }
    objects.push(link.scratch.write("program.o", object)?);
    let mut arguments = arguments::without_bitcode(link, inputs, objects)?;
    if link.request.options.trade_offs.pack_relocations && link.target().is_linux() {
        // Linkers and the compilers that drive them all take this spelling.
        arguments.extend(["-z", "pack-relative-relocs"].map(str::to_owned));
    }
    let keeps_relocations =
        |word: &&str| ["-q", "-r", "-emit-relocs", "--emit-relocs", "--relocatable"].contains(word);
    if link.target().is_wasm()
        && link.profile.strip_debug_info
        && !link.command.words().iter().any(keeps_relocations)
    {
        // Debug info and relocations would not follow the code that this shortens.
        arguments.push("--compress-relocations".to_owned());
    }
    run(link.request, &arguments, &link.scripts, &link.scratch)
}

/// Runs the linker on a stock build's inputs as they are.
pub(crate) fn link_stock(request: &LinkRequest, command: &LinkerCommand) -> Result<Summary> {
    let scratch = Scratch::create(&command.output()?, false)?;
    let scripts = scripts::find(command, request.directory());
    Ok(Summary {
        overflow_bytes: run(request, &command.arguments, &scripts, &scratch)?,
        ..Summary::default()
    })
}

/// Runs the linker. Returns the bytes by which a program that is only to be measured overflows.
fn run(
    request: &LinkRequest,
    arguments: &[String],
    scripts: &[Script],
    scratch: &Scratch,
) -> Result<Option<u64>> {
    scratch.dump("linker-arguments", || response_file(arguments))?;
    let (mut output, mut overflow) = (start(request, arguments, scratch)?, None);
    if request.purpose != Purpose::Use && !output.status.success() {
        overflow = overflow::bytes(&String::from_utf8_lossy(&output.stderr));
        if let Some(bytes) = overflow {
            output = start(
                request,
                &overflow::stretched(arguments, scripts, bytes, scratch)?,
                scratch,
            )?;
        }
    }
    _ = io::stderr().write_all(&output.stderr);
    match output.status {
        status if status.success() => Ok(overflow),
        status => Err(Error::Linker {
            program: request.linker.clone(),
            status,
        }),
    }
}

fn start(request: &LinkRequest, arguments: &[String], scratch: &Scratch) -> Result<Output> {
    let with = |arguments: &[String]| {
        Command::new(&request.linker)
            .args(arguments)
            .current_dir(request.directory())
            .envs(request.search_path().map(|path| ("PATH", path)))
            .stdout(Stdio::inherit())
            .output()
    };
    let result = match with(arguments) {
        Err(error) if error.kind() == ErrorKind::ArgumentListTooLong => {
            // lld wants to learn its flavour before it reads a file.
            let (flavour, rest) = arguments.split_at(if arguments[0] == "-flavor" { 2 } else { 0 });
            let file = scratch.write("linker-arguments", response_file(rest).as_bytes())?;
            with(&[flavour, &[format!("@{file}")]].concat())
        }
        result => result,
    };
    result.map_err(Error::io("run the linker", &request.linker))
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
