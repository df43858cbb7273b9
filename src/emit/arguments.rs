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
    // A crate that stays native may follow in an archive, so ours come before every archive.
    let first = inputs
        .files
        .iter()
        .find(|it| it.kind == FileKind::Replaced)
        .map(|it| it.argument);
    for file in &inputs.files {
        let replacement = &mut arguments[file.argument];
        if matches!(file.kind, FileKind::SymbolList | FileKind::Replaced) {
            replacement.clear();
            if first == Some(file.argument) {
                replacement.append(&mut objects);
            }
        } else if file.kind == FileKind::Replacement {
            replacement.push(file.path.to_string_lossy().into());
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
        .write_object(&format!("{}/{name}", file.argument), &archive)
        .map(Some)
}
