//! Gives each loaded byte of a program to one section, and to at most one symbol.

use object::{BinaryFormat, Object, ObjectSection, ObjectSymbol, SectionFlags, SymbolKind, elf};

use super::report::SectionSize;

#[derive(Default)]
pub(super) struct Image<'a> {
    pub sections: Vec<SectionSize>,
    pub pieces: Vec<Piece<'a>>,
    pub has_symbols: bool,
    pub is_wasm: bool,
    pub is_windows: bool,
}

pub(super) struct Piece<'a> {
    /// An index into [`Image::sections`].
    pub section: usize,
    pub symbol: Option<&'a str>,
    pub bytes: u64,
}

/// A symbol's offset in its section, its size and its name.
type Extent<'a> = (u64, u64, &'a str);

impl<'a> Image<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Box<dyn std::error::Error>> {
        if bytes.starts_with(&object::archive::MAGIC) {
            return Err("it is a library: name the program that it is linked into".into());
        }
        let file =
            object::File::parse(bytes).map_err(|error| format!("it is no program ({error})"))?;
        let mut image = Self::default();
        if file.format() == BinaryFormat::Wasm {
            image.read_wasm(&file, bytes.len() as u64)?;
            return Ok(image);
        }
        let linked = crate::image::Image::read(bytes.to_vec())?;
        if linked.windows.is_some() {
            for parts in linked.sections.chunk_by(|a, b| a.name == b.name) {
                let stored = parts
                    .iter()
                    .map(|it| linked.contents(it).len() as u64)
                    .sum();
                let writable = parts.iter().map(|it| it.writable_bytes()).sum();
                image.add(&parts[0].name, [stored, writable], Vec::new());
            }
            image.is_windows = true;
            return Ok(image);
        }
        for section in file.sections() {
            let SectionFlags::Elf { sh_flags, .. } = section.flags() else {
                return Err("it is no ELF, WebAssembly or 64-bit Windows program".into());
            };
            if sh_flags.contains(elf::SHF_ALLOC) {
                let name = section.name()?;
                // Linker scripts give these whatever RAM is left.
                let is_static =
                    sh_flags.contains(elf::SHF_WRITE) && ![".stack", ".heap"].contains(&name);
                let flash_bytes = section.data()?.len() as u64;
                let ram_bytes = if is_static { section.size() } else { 0 };
                image.add(name, [flash_bytes, ram_bytes], extents(&file, &section));
            }
        }
        let counted: u64 = image.sections.iter().map(|it| it.flash_bytes).sum();
        image.add(
            "<padding>",
            [linked.flash_bytes().saturating_sub(counted), 0],
            Vec::new(),
        );
        Ok(image)
    }

    /// The whole file is downloaded, so all of it counts.
    fn read_wasm(&mut self, file: &object::File<'a>, length: u64) -> object::Result<()> {
        let mut end = 0;
        for section in file.sections() {
            // Each data segment follows as a section of its own, within `<data>`.
            if let Some((start, bytes)) = section.file_range().filter(|range| range.0 >= end) {
                end = start + bytes;
                self.add(section.name()?, [bytes, 0], extents(file, &section));
            }
        }
        // Exports have names even in a stripped module.
        (self.is_wasm, self.has_symbols) = (true, file.section_by_name("name").is_some());
        let counted: u64 = self.sections.iter().map(|it| it.flash_bytes).sum();
        self.add("<headers>", [length.saturating_sub(counted), 0], Vec::new());
        Ok(())
    }

    fn add(&mut self, name: &str, [flash_bytes, ram_bytes]: [u64; 2], extents: Vec<Extent<'a>>) {
        if flash_bytes == 0 && ram_bytes == 0 {
            return;
        }
        let (section, mut end, mut unnamed) = (self.sections.len(), 0, flash_bytes);
        self.sections.push(SectionSize {
            name: name.to_owned(),
            flash_bytes,
            ram_bytes,
        });
        for (offset, size, symbol) in extents {
            // Of several names for the same bytes, the first gets them.
            let start = offset.max(end);
            end = offset.saturating_add(size).min(flash_bytes).max(end);
            if let bytes @ 1.. = end.saturating_sub(start) {
                unnamed -= bytes;
                self.has_symbols = true;
                self.pieces.push(Piece {
                    section,
                    symbol: Some(symbol),
                    bytes,
                });
            }
        }
        self.pieces.extend((unnamed > 0).then_some(Piece {
            section,
            symbol: None,
            bytes: unnamed,
        }));
    }
}

fn extents<'a>(file: &object::File<'a>, section: &object::Section<'a, '_>) -> Vec<Extent<'a>> {
    let is_arm = file.architecture() == object::Architecture::Arm;
    let own = file
        .symbols()
        .filter(|it| it.section_index() == Some(section.index()));
    let extent = |symbol: object::Symbol<'a, '_>| {
        let thumb_bit = u64::from(is_arm && symbol.kind() == SymbolKind::Text);
        let offset = (symbol.address() & !thumb_bit).checked_sub(section.address())?;
        // The assembler's own labels, which RISC-V keeps, say nothing.
        let name = symbol
            .name()
            .ok()
            .filter(|name| !name.starts_with(".L") && !name.is_empty())?;
        Some((offset, symbol.size(), name))
    };
    let mut all: Vec<_> = own.filter_map(extent).collect();
    all.sort_unstable();
    all
}
