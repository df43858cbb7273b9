//! Rewrites the linker's arguments so that they name no bitcode.

use super::archive;
use crate::error::{Error, Result};
use crate::gather::{FileKind, InputFile, Inputs};
use crate::request::Link;

/// The arguments in their order, with `objects` where the first bitcode was.
pub(super) fn without_bitcode(
    link: &Link<'_>,
    inputs: &Inputs,
    mut objects: Vec<String>,
) -> Result<Vec<String>> {
    let mut arguments: Vec<_> = link
        .command
        .arguments
        .iter()
        .map(|argument| vec![argument.clone()])
        .collect();
    for file in &inputs.files {
        let replacement = &mut arguments[file.argument];
        if file.kind == FileKind::SymbolList {
            replacement.clear();
        } else if file.parts.iter().any(|part| part.is_bitcode()) {
            *replacement = std::mem::take(&mut objects);
            replacement.extend(native_members(link, file)?);
        }
    }
    Ok(arguments.concat())
}

/// Writes an archive of the native members. It has the original's file name, which linker scripts
/// may match.
fn native_members(link: &Link<'_>, file: &InputFile) -> Result<Option<String>> {
    let mut members = archive::native_members(file).peekable();
    if members.peek().is_none() {
        return Ok(None);
    }
    let archive = archive::of(members).map_err(|error| Error::input(file.path.display(), error))?;
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    link.scratch
        .write(&format!("{}/{name}", file.argument), &archive)
        .map(Some)
}
