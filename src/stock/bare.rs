//! Compiles the bitcode of a link that has no machine code for it, where the linker cannot.

use crate::emit::archive;
use crate::error::{Error, Result};
use crate::gather::{Content, FileKind, InputFile, Inputs, Part};
use crate::llvm::Context;
use crate::request::{Link, LinkerCommand};

/// The link with an object for each module of bare bitcode, if it has any.
pub(super) fn compiled(inputs: &Inputs, link: &Link<'_>) -> Result<Option<LinkerCommand>> {
    let is_bare = |part: &Part| part.is_bitcode() && part.object().is_none();
    if !inputs.bitcode().any(|(_, part)| is_bare(part)) {
        return Ok(None);
    }
    let machine = link.settings().machine()?;
    let object = |file: &InputFile, part: &Part| match part.object() {
        Some(object) => Ok(object.to_vec()),
        None => {
            let (context, name) = (Context::new(), file.describe(&part.name));
            let read = context.read(&name, part.bytes());
            let mut module = context.parse(&link.profile.empty_module)?;
            (read.and_then(|read| module.link(read)))
                .map_err(|error| Error::input(&name, error))?;
            module.strip_debug_info();
            module.emit_object(&machine)
        }
    };
    let mut arguments = LinkerCommand::whole(&link.request.linker_args)?.arguments;
    for file in (inputs.files.iter()).filter(|file| file.parts.iter().any(is_bare)) {
        let parts = (file.parts.iter()).filter(|part| !matches!(part.content, Content::Metadata));
        let objects = parts.map(|part| Ok((part.name.clone(), object(file, part)?)));
        let mut objects = objects.collect::<Result<Vec<_>>>()?;
        let bytes = match file.kind {
            FileKind::Single => objects.remove(0).1,
            _ => archive::of(objects.iter().map(|(name, bytes)| (name.clone(), &**bytes)))
                .map_err(|error| Error::input(file.path.display(), error))?,
        };
        let name = file.path.file_name().unwrap_or_default().display();
        let path = format!("compiled/{}/{name}", file.argument);
        arguments[file.argument] = link.scratch.write(&path, &bytes)?;
    }
    LinkerCommand::parse(&arguments).map(Some)
}
