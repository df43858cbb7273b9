//! The custom sections of a WebAssembly module or object.

use std::collections::BTreeMap;
use std::ops::Range;

use wasmparser::{BinaryReader, CustomSectionReader, Name, NameSectionReader};

/// The section that lists the features that the code may use.
pub(crate) const FEATURES: &str = "target_features";

pub(crate) struct CustomSection<'a> {
    pub(crate) name: &'a str,
    pub(crate) data: &'a [u8],
    /// With its header.
    pub(crate) range: Range<usize>,
}

impl CustomSection<'_> {
    /// Whether it describes the code or its compilation, and so differs between builds.
    pub(crate) fn is_about_the_build(&self) -> bool {
        const STARTS: &[&str] = &[".debug_", "reloc.", "metadata.code.", ".llvm", "llvm."];
        const NAMES: &[&str] = &["name", "producers", "linking", "build_id", "dylink.0"];
        NAMES.contains(&self.name) || STARTS.iter().any(|it| self.name.starts_with(it))
    }
}

/// None for any other kind of file.
pub(crate) fn custom_sections(file: &[u8]) -> wasmparser::Result<Vec<CustomSection<'_>>> {
    let (mut reader, mut sections) = (BinaryReader::new(file, 0), Vec::new());
    if !file.starts_with(b"\0asm") {
        return Ok(sections);
    }
    reader.read_bytes(8)?;
    while !reader.eof() {
        let start = reader.current_position();
        if let (0, contents) = (reader.read_u8()?, reader.read_reader()?) {
            let section = CustomSectionReader::new(contents)?;
            sections.push(CustomSection {
                name: section.name(),
                data: section.data(),
                range: start..reader.current_position(),
            });
        }
    }
    Ok(sections)
}

pub(super) fn function_names(file: &[u8]) -> wasmparser::Result<BTreeMap<usize, String>> {
    let mut names = BTreeMap::new();
    for section in custom_sections(file)?.iter().filter(|it| it.name == "name") {
        for part in NameSectionReader::new(BinaryReader::new(section.data, 0)) {
            let Name::Function(list) = part? else {
                continue;
            };
            for naming in list {
                let naming = naming?;
                names.insert(naming.index as usize, naming.name.to_owned());
            }
        }
    }
    Ok(names)
}

/// The features that the file says it may use.
pub(crate) fn features(file: &[u8]) -> wasmparser::Result<Vec<String>> {
    let mut used = Vec::new();
    for section in custom_sections(file)?
        .iter()
        .filter(|it| it.name == FEATURES)
    {
        let mut reader = BinaryReader::new(section.data, 0);
        for _ in 0..reader.read_var_u32()? {
            if let (b'+', name) = (reader.read_u8()?, reader.read_string()?) {
                used.push(name.to_owned());
            }
        }
    }
    Ok(used)
}
