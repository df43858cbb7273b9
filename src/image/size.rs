//! How much flash and static RAM an [`Image`] takes.

use super::{Image, Section, SymbolKind};

/// Load addresses that are further apart than this lie in different memories.
const WIDEST_PADDING: u64 = 1 << 20;

impl Image {
    /// The bytes of the sections that are loaded. All of a WebAssembly module is.
    pub(crate) fn loaded_bytes(&self) -> u64 {
        match self.sections.is_empty() {
            true => self.file.len() as u64,
            false => self.loaded().map(|section| section.size).sum(),
        }
    }

    /// The bytes that a flasher writes: in each memory, all from the first section to the last.
    pub(crate) fn flash_bytes(&self) -> u64 {
        let mut sections: Vec<_> = self.loaded().filter(|_| !self.is_hosted).collect();
        sections.sort_by_key(|section| section.load_address);
        let gaps = sections.windows(2).map(|pair| {
            let end = pair[0].load_address.saturating_add(pair[0].size);
            pair[1].load_address.saturating_sub(end)
        });
        self.loaded_bytes() + gaps.filter(|&gap| gap <= WIDEST_PADDING).sum::<u64>()
    }

    /// The static RAM as a report counts it.
    pub(crate) fn writable_bytes(&self) -> u64 {
        self.sections.iter().map(Section::writable_bytes).sum()
    }

    pub(crate) fn ram_bytes(&self) -> u64 {
        let indices = (0..self.sections.len()).filter(|&index| self.is_static_ram(index));
        indices.map(|index| self.sections[index].size).sum()
    }

    /// What is written or copied is, and a hosted program's relocated constants are written. Room
    /// that holds no variable is not, since a stack, a heap or padding takes whatever is left.
    pub(crate) fn is_static_ram(&self, index: usize) -> bool {
        let section = &self.sections[index];
        let holds_variable = || {
            (self.symbols.iter())
                .any(|it| it.section == Some(index) && it.kind == SymbolKind::Datum)
        };
        // On an ESP32, such room stands for the code that runs from that RAM at another address.
        let pushes_data_up = || {
            let next = self.sections.get(index + 1);
            let is_data = |it: &&Section| it.is_writable && it.contents.is_some();
            !section.is_writable
                && (next.filter(is_data)).is_some_and(|it| it.region == section.region)
        };
        match section.contents {
            _ if section.takes_the_rest() => false,
            Some(_) => section.is_writable || section.address != section.load_address,
            None => section.name.ends_with("bss") || holds_variable() || pushes_data_up(),
        }
    }

    pub(crate) fn loaded(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(|it| it.contents.is_some())
    }
}

impl Section {
    pub(crate) fn writable_bytes(&self) -> u64 {
        if self.is_writable && !self.takes_the_rest() {
            self.size
        } else {
            0
        }
    }

    /// Linker scripts give these whatever RAM is left.
    fn takes_the_rest(&self) -> bool {
        [".stack", ".heap"].contains(&&*self.name)
    }
}
