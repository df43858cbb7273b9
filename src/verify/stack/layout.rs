//! Where an image's functions lie, and which of their addresses its code and data hold.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use object::{Object, ObjectSymbol, elf};

use super::decode::{Effects, Machine};
use crate::image::{Image, Reference, SymbolKind};
use crate::names::{is_on_way_to_panic, is_shared};
use crate::target::{Arch, Target};

/// How the symbols start of code that runs as a part of its user: shared machine code, RISC-V's
/// routines for registers, and the linker's veneers.
const FRAGMENTS: [&str; 10] = [
    "__outlined_",
    "OUTLINED_FUNCTION_",
    "__riscv_save_",
    "__riscv_restore_",
    "__Thumb",
    "__ARMv",
    "__ARMV",
    "__AArch64ADRPThunk_",
    "__AArch64AbsLongThunk_",
    "__CortexA53843419_",
];

pub(super) struct Layout<'i> {
    image: &'i Image,
    arch: Arch,
    pub(super) machine: &'static Machine,
    /// By address.
    pub(super) bodies: Vec<Body<'i>>,
    /// From each of these addresses on, a section of code holds data, or code again.
    is_data_from: BTreeMap<u64, bool>,
    /// Likewise, it holds Thumb code, or other code.
    is_thumb_from: BTreeMap<u64, bool>,
    /// The data that have a symbol with a size.
    data: BTreeMap<u64, u64>,
    /// Where any datum may start.
    boundaries: BTreeSet<u64>,
    pub(super) exports: BTreeSet<u64>,
}

pub(super) struct Body<'i> {
    pub(super) symbols: Vec<&'i str>,
    pub(super) range: Range<u64>,
    pub(super) is_fragment: bool,
}

impl<'i> Layout<'i> {
    pub(super) fn of(image: &'i Image, target: Target) -> Option<Self> {
        let mut layout = Self {
            image,
            arch: target.arch,
            machine: Machine::of(target)?,
            bodies: bodies(image),
            is_data_from: BTreeMap::new(),
            is_thumb_from: BTreeMap::new(),
            data: BTreeMap::new(),
            boundaries: BTreeSet::new(),
            exports: BTreeSet::new(),
        };
        let file = object::File::parse(&*image.file).ok()?;
        for symbol in file.symbols() {
            if let Ok([b'$', kind, ..]) = symbol.name_bytes()
                && (symbol.section_index())
                    .and_then(|index| file.section_by_index(index).ok())
                    .is_some_and(|it| object::ObjectSection::kind(&it) == object::SectionKind::Text)
            {
                let is_data = layout.is_data_from.entry(symbol.address()).or_insert(true);
                *is_data &= *kind == b'd';
                if *kind != b'd' {
                    layout.is_thumb_from.insert(symbol.address(), *kind == b't');
                }
            }
        }
        let exported = file.dynamic_symbols().filter(|it| it.is_definition());
        layout.exports.extend(exported.map(|it| it.address()));
        for symbol in image.symbols.iter().filter(|it| it.section.is_some()) {
            layout.boundaries.insert(symbol.address);
            if symbol.kind == SymbolKind::Datum && symbol.size > 0 {
                let end = symbol.address + symbol.size;
                layout.data.insert(symbol.address, end);
            }
            if symbol.is_global && !crate::names::is_mangled(&symbol.name) {
                layout.exports.insert(symbol.address);
            }
        }
        let targets = image.references.iter().filter_map(|it| layout.address(it));
        let targets: Vec<u64> = targets.collect();
        layout.boundaries.extend(targets);
        Some(layout)
    }

    /// The function that starts at `address`.
    pub(super) fn starting_at(&self, address: u64) -> Option<usize> {
        let start = |body: &Body| body.range.start;
        self.bodies.binary_search_by_key(&address, start).ok()
    }

    /// Whether it is shared machine code that leaves the function in its user's stead.
    pub(super) fn is_tail(&self, body: usize) -> bool {
        self.bodies[body].symbols[0].starts_with("__outlined_tail_")
    }

    /// Whether its name says that it never returns.
    pub(super) fn starts_panic(&self, body: usize) -> bool {
        (self.bodies[body].symbols.iter()).any(|it| is_on_way_to_panic(it) && !is_shared(it))
    }

    pub(super) fn holding(&self, address: u64) -> Option<usize> {
        let after = self.bodies.partition_point(|it| it.range.start <= address);
        (after.checked_sub(1)).filter(|&index| self.bodies[index].range.contains(&address))
    }

    /// The function that a pointer with this value calls.
    pub(super) fn pointed_to(&self, pointer: u64) -> Option<usize> {
        let (tag, address) = (self.machine.code_tag, pointer & !self.machine.code_tag);
        let is_tagged = || self.machine.decode_thumb.is_none() || self.is_thumb(address);
        (self.starting_at(address)).filter(|_| pointer & tag == if is_tagged() { tag } else { 0 })
    }

    /// The length and the effects of the instruction at an address.
    pub(super) fn decode(&self, at: u64) -> Option<(u64, Effects)> {
        let thumb = self.machine.decode_thumb.filter(|_| self.is_thumb(at));
        thumb.unwrap_or(self.machine.decode)(self.bytes(at)?, at)
    }

    fn is_thumb(&self, address: u64) -> bool {
        (self.is_thumb_from.range(..=address).next_back()).is_some_and(|it| *it.1)
    }

    /// From `address` to the end of its section, if the program cannot change them.
    pub(super) fn bytes(&self, address: u64) -> Option<&'i [u8]> {
        let sections = self.image.sections.iter();
        let mut fixed = sections.filter(|it| it.is_code || !it.is_writable);
        fixed.find_map(|section| {
            let offset = address.checked_sub(section.address)?;
            let rest = self.image.contents(section).get(offset as usize..);
            rest.filter(|rest| !rest.is_empty())
        })
    }

    pub(super) fn word(&self, address: u64) -> Option<u64> {
        let bytes = self.bytes(address)?.get(..self.machine.word)?.iter();
        Some(bytes.rfold(0, |word, &byte| word << 8 | u64::from(byte)))
    }

    /// The first address from this one on that is not marked as data.
    pub(super) fn code_from(&self, address: u64) -> u64 {
        match self.is_data_from.range(..=address).next_back() {
            Some((_, true)) => {
                let mut later = self.is_data_from.range(address..);
                later.find(|it| !it.1).map_or(u64::MAX, |it| *it.0)
            }
            _ => address,
        }
    }

    /// The symbol's address that an instruction loads from the global offset table.
    pub(super) fn loaded_from_table(&self, instruction: Range<u64>) -> Option<u64> {
        let reference = self.references(instruction).first()?;
        let symbol = &self.image.symbols[reference.symbol];
        (self.is_through_table(reference)).then_some(symbol.address)
    }

    /// The functions whose addresses these bytes hold.
    pub(super) fn named_in(&self, range: Range<u64>) -> impl Iterator<Item = usize> {
        self.addresses(range)
            .filter_map(|address| self.starting_at(address & !self.machine.code_tag))
    }

    /// The functions whose addresses lie in the data that these bytes lead to.
    pub(super) fn named_through_data(&self, range: Range<u64>) -> BTreeSet<usize> {
        let (mut pending, mut seen, mut found) = (vec![range], BTreeSet::new(), BTreeSet::new());
        while let Some(range) = pending.pop() {
            for datum in self.addresses(range).filter_map(|it| self.datum(it)) {
                if seen.insert(datum.start) {
                    found.extend(self.named_in(datum.clone()));
                    pending.push(datum);
                }
            }
        }
        found
    }

    /// The functions whose addresses lie in any datum, each with its offset there.
    pub(super) fn named_by_data(&self) -> impl Iterator<Item = (usize, u64)> {
        self.image.references.iter().filter_map(|reference| {
            if describes_code(&self.image.sections[reference.section].name) {
                return None;
            }
            let function = self.starting_at(self.address(reference)? & !self.machine.code_tag)?;
            Some((function, reference.at - self.datum(reference.at)?.start))
        })
    }

    /// The functions in tables that only the processor reads: nothing names such a table, or it holds
    /// the entry point, or its section is named for it.
    pub(super) fn named_by_vectors(&self) -> Vec<usize> {
        let references = &self.image.references;
        let named = BTreeSet::from_iter(references.iter().filter_map(|it| self.address(it)));
        let entry = self.starting_at(self.image.entry);
        let is_vector = |reference: &&Reference| {
            let section = &self.image.sections[reference.section];
            let is_table = |table: Range<u64>| {
                section.name.contains("vector")
                    || !section.is_writable && named.range(table.clone()).next().is_none()
                    || self.named_in(table).any(|it| Some(it) == entry)
            };
            !describes_code(&section.name) && self.datum(reference.at).is_some_and(is_table)
        };
        let addresses = references
            .iter()
            .filter(is_vector)
            .filter_map(|it| self.address(it));
        addresses
            .filter_map(|it| self.pointed_to(it | self.machine.code_tag))
            .collect()
    }

    fn datum(&self, address: u64) -> Option<Range<u64>> {
        if self.holding(address).is_some() {
            return None;
        }
        let sized = self.data.range(..=address).next_back();
        if let Some((&start, &end)) = sized.filter(|it| address < *it.1) {
            return Some(start..end);
        }
        let mut sections = self.image.sections.iter();
        let section = sections.rfind(|it| (it.address..it.address + it.size).contains(&address))?;
        let start = self.boundaries.range(section.address..=address).next_back();
        let end = section.address + section.size;
        let next = self.boundaries.range(address + 1..).next();
        Some(*start.unwrap_or(&section.address)..next.map_or(end, |&next| next.min(end)))
    }

    fn references(&self, range: Range<u64>) -> &'i [Reference] {
        let all = &self.image.references;
        let [start, end] = [range.start, range.end].map(|at| all.partition_point(|it| it.at < at));
        &all[start..end]
    }

    fn addresses(&self, range: Range<u64>) -> impl Iterator<Item = u64> {
        (self.references(range).iter()).filter_map(|it| self.address(it))
    }

    /// The address that a reference takes. A call or a branch takes none.
    pub(super) fn address(&self, reference: &Reference) -> Option<u64> {
        let symbol = &self.image.symbols[reference.symbol];
        symbol.section?;
        let is_one_of = |kinds: &[_]| kinds.contains(&elf::RelocationType(reference.kind));
        let takes = match self.arch {
            _ if self.is_through_table(reference) => return Some(symbol.address),
            // The distance counts from the end of the instruction.
            Arch::X86_64 if is_one_of(&[elf::R_X86_64_PC32]) => {
                let before = self.bytes(reference.at.wrapping_sub(1));
                let is_code = self.image.sections[reference.section].is_code;
                let takes = is_code && !matches!(before, Some([0xe8 | 0xe9, ..]));
                return takes.then(|| reference.target.wrapping_add(4));
            }
            Arch::X86_64 => is_one_of(&[elf::R_X86_64_64, elf::R_X86_64_32, elf::R_X86_64_32S]),
            Arch::AArch64 => is_one_of(&[
                elf::R_AARCH64_ABS64,
                elf::R_AARCH64_ADR_PREL_LO21,
                elf::R_AARCH64_ADR_PREL_PG_HI21,
                elf::R_AARCH64_ADD_ABS_LO12_NC,
            ]),
            Arch::RiscV32 | Arch::RiscV64 => is_one_of(&[
                elf::R_RISCV_64,
                elf::R_RISCV_32,
                elf::R_RISCV_HI20,
                elf::R_RISCV_LO12_I,
                elf::R_RISCV_PCREL_HI20,
                elf::R_RISCV_GOT_HI20,
            ]),
            _ => !is_one_of(&[
                elf::R_ARM_NONE,
                elf::R_ARM_CALL,
                elf::R_ARM_JUMP24,
                elf::R_ARM_PC24,
                elf::R_ARM_PLT32,
                elf::R_ARM_PREL31,
                elf::R_ARM_THM_PC22,
                elf::R_ARM_THM_PC11,
                elf::R_ARM_THM_PC9,
                elf::R_ARM_THM_JUMP19,
                elf::R_ARM_THM_JUMP24,
            ]),
        };
        takes.then_some(reference.target)
    }

    fn is_through_table(&self, reference: &Reference) -> bool {
        let kinds: &[_] = match self.arch {
            Arch::X86_64 => &[
                elf::R_X86_64_GOTPCREL,
                elf::R_X86_64_GOTPCRELX,
                elf::R_X86_64_REX_GOTPCRELX,
            ],
            Arch::AArch64 => &[elf::R_AARCH64_LD64_GOT_LO12_NC],
            _ => &[],
        };
        kinds.contains(&elf::RelocationType(reference.kind))
    }
}

/// Whether the section holds unwind tables.
pub(crate) fn describes_code(section: &str) -> bool {
    [".eh_frame", ".ARM.ex", ".gcc_except_table"]
        .iter()
        .any(|it| section.starts_with(it))
}

/// Assembly may give a function neither a type nor a size. It then reaches to the next symbol.
fn bodies(image: &Image) -> Vec<Body<'_>> {
    let symbols = image.symbols.iter().filter(|it| {
        let is_code = image.section_of(it).is_some_and(|section| section.is_code);
        let is_named = !it.name.is_empty() && !it.name.starts_with(".L");
        match it.kind {
            SymbolKind::Function => it.section.is_some(),
            SymbolKind::Label | SymbolKind::Datum => is_code && is_named,
            SymbolKind::Section => false,
        }
    });
    let mut symbols: Vec<_> = symbols.collect();
    symbols.sort_by_key(|it| (it.address, std::cmp::Reverse(it.size), &it.name));
    let (mut bodies, mut sized_end) = (Vec::<Body>::new(), 0);
    for aliases in symbols.chunk_by(|a, b| a.address == b.address) {
        let first = aliases[0];
        if first.address < sized_end && aliases.iter().all(|it| it.kind != SymbolKind::Function) {
            continue;
        }
        if let Some(last) = bodies.last_mut() {
            last.range.end = last.range.end.min(first.address);
        }
        sized_end = first.address + first.size;
        let section = image
            .section_of(first)
            .expect("it was chosen by its section");
        let end = match first.size {
            0 => section.address + section.size,
            _ => sized_end,
        };
        if first.kind != SymbolKind::Datum && first.address < end {
            let name = &first.name;
            // A script's bound of a section falls on whichever function comes first.
            let own = (aliases.iter())
                .filter(|it| it.kind != SymbolKind::Label || first.size == 0 || it.size > 0);
            bodies.push(Body {
                symbols: own.map(|it| &*it.name).collect(),
                range: first.address..end,
                is_fragment: name.ends_with("_veneer")
                    || FRAGMENTS.iter().any(|start| name.starts_with(start)),
            });
        }
    }
    bodies
}
