//! Writes archives of native objects.

use std::io::{self, Cursor};

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember};
use object::FileKind;

use crate::gather::{Content, InputFile};

pub(crate) fn of<'a>(members: impl Iterator<Item = (String, &'a [u8])>) -> io::Result<Vec<u8>> {
    let member = |(name, bytes)| NewArchiveMember::new(bytes, &DEFAULT_OBJECT_READER, name);
    let (members, mut archive) = (Vec::from_iter(members.map(member)), Cursor::new(Vec::new()));
    let is_coff = |it: &NewArchiveMember<'_>| {
        matches!(
            FileKind::parse((*it.buf).as_ref()),
            Ok(FileKind::Coff | FileKind::CoffBig | FileKind::CoffImport)
        )
    };
    let kind = match members.iter().any(is_coff) {
        true => ArchiveKind::Coff,
        false => ArchiveKind::Gnu,
    };
    ar_archive_writer::write_archive_to_stream(&mut archive, &members, kind, false, None)?;
    Ok(archive.into_inner())
}

/// The members that are not bitcode, such as a bundled C library's.
pub(super) fn native_members(file: &InputFile) -> impl Iterator<Item = (String, &[u8])> {
    let native = (file.parts.iter()).filter(|part| matches!(part.content, Content::Native(_)));
    native.map(|part| (part.name.clone(), part.bytes()))
}
