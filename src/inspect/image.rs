//! Gives each byte of a program's memory to one section, and to at most one symbol.

use std::ops::Range;

use object::{BinaryFormat, Object, ObjectSection, ObjectSymbol, SectionFlags, SymbolKind, elf};

use super::debug_info::Fallible;
use super::rows::SectionSize;

#[derive(Default)]
pub(super) struct Image<'a> {
    pub sections: Vec<SectionSize>,
    pub pieces: Vec<Piece<'a>>,
    pub has_symbols: bool,
    pub is_wasm: bool,
    pub is_windows: bool,
}

#[derive(Clone)]
pub(super) struct Piece<'a> {
    /// An index into [`Image::sections`].
    pub section: usize,
    pub symbol: Option<&'a str>,
    pub is_function: bool,
    /// Only in an ELF program are these addresses.
    pub range: Range<u64>,
    /// Empty if it takes no flash, or its bytes are not known.
    pub contents: &'a [u8],
    pub is_in_flash: bool,
}

/// A symbol within its section.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Extent<'a> {
    offset: u64,
    /// Assembly may give a function none. It then reaches to the next symbol.
    has_no_size: bool,
    size: u64,
    /// Of several names for the same bytes, the first gets them.
    rank: (bool, bool),
    name: &'a str,
    is_function: bool,
}

impl Piece<'_> {
    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub fn flash_bytes(&self) -> u64 {
        if self.is_in_flash { self.size() } else { 0 }
    }

    pub fn part(&self, range: Range<u64>) -> Self {
        let offset = |at: u64| (at - self.range.start) as usize;
        let contents = self.contents.get(offset(range.start)..offset(range.end));
        Self {
            contents: contents.unwrap_or_default(),
            range,
            ..*self
        }
    }
}

impl<'a> Image<'a> {
    /// `is_routine` tells the labels of assembly that start code, where the symbols have no type.
    pub fn read(bytes: &'a [u8], is_routine: &dyn Fn(&str) -> bool) -> Fallible<Self> {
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
                image.add_whole(&parts[0].name, [stored, writable]);
            }
            image.is_windows = true;
            return Ok(image);
        }
        for section in file.sections() {
            let SectionFlags::Elf { sh_flags, .. } = section.flags() else {
                return Err("it is no ELF, WebAssembly or 64-bit Windows program".into());
            };
            if sh_flags.contains(elf::SHF_ALLOC) {
                let (name, contents) = (section.name()?, section.data()?);
                // Linker scripts give these whatever RAM is left.
                let is_static =
                    sh_flags.contains(elf::SHF_WRITE) && ![".stack", ".heap"].contains(&name);
                let ram_bytes = if is_static { section.size() } else { 0 };
                let sizes = [contents.len() as u64, ram_bytes];
                image.add(
                    name,
                    sizes,
                    (section.address(), contents),
                    extents(&file, &section, is_routine),
                );
            }
        }
        let padding = linked.flash_bytes().saturating_sub(image.flash_bytes());
        image.add_whole("<padding>", [padding, 0]);
        Ok(image)
    }

    pub fn flash_bytes(&self) -> u64 {
        self.sections.iter().map(|it| it.flash_bytes).sum()
    }

    pub fn ram_bytes(&self) -> u64 {
        self.sections.iter().map(|it| it.ram_bytes).sum()
    }

    /// This image with the sections of `program`, if both have the same bytes of flash in each. A link
    /// that keeps its relocations may put them in another order.
    pub fn in_place_of(mut self, program: &Image<'_>) -> Option<Self> {
        let mut unmatched: Vec<usize> = (0..program.sections.len()).collect();
        let place = |own: &SectionSize| {
            let is_same = |&it: &usize| {
                let other = &program.sections[it];
                (&other.name, other.flash_bytes) == (&own.name, own.flash_bytes)
            };
            Some(unmatched.remove(unmatched.iter().position(is_same)?))
        };
        let places: Vec<usize> = self.sections.iter().map(place).collect::<Option<_>>()?;
        (self.pieces.iter_mut()).for_each(|it| it.section = places[it.section]);
        self.sections.clone_from(&program.sections);
        unmatched.is_empty().then_some(self)
    }

    /// The whole file is downloaded, so all of it counts.
    fn read_wasm(&mut self, file: &object::File<'a>, length: u64) -> object::Result<()> {
        let mut end = 0;
        for section in file.sections() {
            // Each data segment follows as a section of its own, within `<data>`.
            if let Some((start, bytes)) = section.file_range().filter(|range| range.0 >= end) {
                end = start + bytes;
                let is_data = section.kind() == object::SectionKind::Data;
                let contents = if is_data { section.data()? } else { &[] };
                let mut extents = extents(file, &section, &|_| false);
                extents.retain(|it| !it.has_no_size);
                self.add(section.name()?, [bytes, 0], (start, contents), extents);
            }
        }
        // Exports have names even in a stripped module.
        (self.is_wasm, self.has_symbols) = (true, file.section_by_name("name").is_some());
        self.add_whole("<headers>", [length.saturating_sub(self.flash_bytes()), 0]);
        Ok(())
    }

    /// Adds bytes that lie at no address.
    fn add_whole(&mut self, name: &str, sizes: [u64; 2]) {
        self.add(
            name,
            sizes,
            (u64::MAX - sizes[0].max(sizes[1]), &[]),
            Vec::new(),
        );
    }

    fn add(
        &mut self,
        name: &str,
        [flash_bytes, ram_bytes]: [u64; 2],
        (address, contents): (u64, &'a [u8]),
        extents: Vec<Extent<'a>>,
    ) {
        let size = if flash_bytes > 0 {
            flash_bytes
        } else {
            ram_bytes
        };
        let (address, mut end) = (address.min(u64::MAX - size), 0);
        if size == 0 {
            return;
        }
        let whole = Piece {
            section: self.sections.len(),
            symbol: None,
            is_function: false,
            range: address..address + size,
            contents,
            is_in_flash: flash_bytes > 0,
        };
        self.sections.push(SectionSize {
            name: name.to_owned(),
            flash_bytes,
            ram_bytes,
        });
        let part = |start: u64, end: u64| whole.part(address + start..address + end);
        for (index, extent) in extents.iter().enumerate() {
            let mut later = extents[index..].iter().map(|it| it.offset);
            let stop = match extent.has_no_size {
                true if extent.offset < end => continue,
                true => later.find(|&it| it > extent.offset).unwrap_or(size),
                false => extent.offset.saturating_add(extent.size),
            };
            let (start, stop) = (extent.offset.max(end), stop.min(size));
            if start < stop {
                self.pieces.extend((end < start).then(|| part(end, start)));
                self.pieces.push(Piece {
                    symbol: Some(extent.name),
                    is_function: extent.is_function,
                    ..part(start, stop)
                });
                (end, self.has_symbols) = (stop, true);
            }
        }
        self.pieces.extend((end < size).then(|| part(end, size)));
    }
}

fn extents<'a>(
    file: &object::File<'a>,
    section: &object::Section<'a, '_>,
    is_routine: &dyn Fn(&str) -> bool,
) -> Vec<Extent<'a>> {
    let is_arm = file.architecture() == object::Architecture::Arm;
    let own = file
        .symbols()
        .filter(|it| it.section_index() == Some(section.index()));
    let extent = |symbol: object::Symbol<'a, '_>| {
        let name = symbol.name().ok().filter(|it| !says_nothing(it))?;
        let thumb_bit = u64::from(is_arm && symbol.kind() == SymbolKind::Text);
        let is_function = match symbol.kind() {
            SymbolKind::Text => true,
            SymbolKind::Data => false,
            _ => section.kind() == object::SectionKind::Text && is_routine(name),
        };
        (is_function || symbol.size() > 0).then_some(Extent {
            offset: (symbol.address() & !thumb_bit).checked_sub(section.address())?,
            has_no_size: symbol.size() == 0,
            size: symbol.size(),
            // A default handler also has the name of each interrupt that has none of its own.
            rank: (!name.starts_with("Default"), symbol.is_weak()),
            name,
            is_function,
        })
    };
    let mut all: Vec<_> = own.filter_map(extent).collect();
    all.sort_unstable();
    all
}

/// The names that compilers make up for constants, and the assembler's own labels.
fn says_nothing(symbol: &str) -> bool {
    const STARTS: [&str; 6] = [
        ".L",
        "anon.",
        "str.",
        "vtable.",
        "switch.table.",
        "GCC_except_table",
    ];
    let is_hash =
        |rest: &str| rest.len() >= 32 && rest.bytes().take(32).all(|it| it.is_ascii_hexdigit());
    symbol.is_empty()
        || STARTS.iter().any(|start| symbol.starts_with(start))
        || symbol.strip_prefix("alloc_").is_some_and(is_hash)
}
