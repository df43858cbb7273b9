//! What the stock link has shown: which symbols are live, and where each lies.

mod calls;
mod places;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use calls::{StockCalls, StockFunction};
pub(crate) use places::{Class, Places, Probe};

use crate::image::{Image, Symbol, SymbolKind};
use crate::names::{is_mangled, without_suffixes};

/// The default one knows nothing, as for a static library, which another build links.
#[derive(Default)]
pub(crate) struct Reference {
    /// With its symbols and references.
    pub(crate) image: Image,
    pub(crate) places: Places,
    pub(crate) calls: StockCalls,
    /// The functions that call themselves, directly or not, by their names without suffixes.
    pub(crate) recursive: FxHashSet<String>,
    /// With `exclude.handlers`, the handler that each of those and of their callees runs in.
    pub(crate) handled_in: FxHashMap<String, String>,
    /// The routines that are those of `compiler_builtins`, such as `memcpy`.
    pub(crate) builtins: FxHashSet<String>,
    /// The defined symbols, by their names without suffixes.
    by_name: FxHashMap<String, Vec<usize>>,
    /// Of a WebAssembly module or a Windows program, only the functions are known.
    named_functions: FxHashSet<String>,
    is_referred_to: Vec<bool>,
    /// The sizes of the functions and data that start at each address.
    sizes_at: FxHashMap<u64, Vec<u64>>,
    exported: FxHashSet<String>,
}

impl Reference {
    pub(crate) fn new(image: Image, places: Places) -> Self {
        let exported = image.dynamic.symbols.iter().filter(|it| !it.is_import);
        let mut reference = Self {
            is_referred_to: vec![false; image.symbols.len()],
            places,
            named_functions: (image
                .function_names
                .values()
                .map(|it| without_suffixes(it).to_owned()))
            .collect(),
            exported: exported.map(|it| it.name.clone()).collect(),
            ..Self::default()
        };
        let symbols = image.symbols.iter().enumerate();
        for (index, symbol) in symbols.filter(|(_, it)| it.is_defined && !it.name.is_empty()) {
            let name = without_suffixes(&symbol.name).to_owned();
            reference.by_name.entry(name).or_default().push(index);
            // LLVM gives the statics that it merges one more symbol, for them all.
            if symbol.size > 0 && symbol.section.is_some() && !symbol.name.starts_with(".L") {
                (reference.sizes_at.entry(symbol.address).or_default()).push(symbol.size);
            }
        }
        for used in &image.references {
            reference.is_referred_to[used.symbol] = true;
        }
        // A function that LLVM has folded into another is there because that one is used.
        let functions =
            || (image.symbols.iter().enumerate()).filter(|it| it.1.kind == SymbolKind::Function);
        let used = functions().filter(|it| reference.is_referred_to[it.0]);
        let used: FxHashSet<_> = used.map(|(_, it)| (it.section, it.address)).collect();
        for (index, function) in functions() {
            reference.is_referred_to[index] = used.contains(&(function.section, function.address));
        }
        Self { image, ..reference }
    }

    /// Whether the linker has told anything of symbols.
    pub(crate) fn is_known(&self) -> bool {
        !self.by_name.is_empty()
    }

    /// Whether the stock image has this function or datum. It lacks what is dead, and what is
    /// inlined in all its callers.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(without_suffixes(name))
    }

    /// As [`Reference::has`], for those too. `None` if the linker has not told.
    pub(crate) fn has_function(&self, name: &str) -> Option<bool> {
        (self.is_known() || !self.named_functions.is_empty())
            .then(|| self.has(name) || self.named_functions.contains(without_suffixes(name)))
    }

    /// Whether the map of a Windows program lists this variable.
    pub(crate) fn maps_datum(&self, name: &str) -> bool {
        (self.image.windows.as_ref()).is_some_and(|it| it.data.contains(name))
    }

    /// Whether something outside the program may use it, or the linker kept it though nothing
    /// inside does. The latter holds only of symbols that were global in their objects.
    pub(crate) fn is_kept_for_itself(&self, name: &str) -> bool {
        let mut named = self
            .indices(name)
            .filter(|&it| self.image.symbols[it].name == name);
        self.is_exported(name) || named.any(|index| !self.is_referred_to[index])
    }

    /// The address of a symbol that lies apart from ordinary code and data.
    pub(crate) fn placed_at(&self, name: &str) -> Option<u64> {
        let symbol = self.symbols(name).next()?;
        let is_unloaded = symbol.kind == SymbolKind::Datum && symbol.section.is_none();
        (is_unloaded || self.places.apart(name).is_some()).then_some(symbol.address)
    }

    /// The address of each datum in a section that is not loaded.
    pub(crate) fn unloaded_data(&self, section: &str) -> FxHashMap<&str, u64> {
        let sections = self.image.unloaded.iter().filter(|it| it.name == section);
        let symbols = sections.flat_map(|it| &it.symbols);
        (symbols.map(|&index| &self.image.symbols[index]))
            .filter(|it| it.kind == SymbolKind::Datum)
            .map(|it| (&*it.name, it.address))
            .collect()
    }

    /// Whether it is a bare address, as a script or assembly may define one.
    pub(crate) fn is_untyped(&self, name: &str) -> bool {
        self.symbols(name).any(|it| it.kind == SymbolKind::Label)
    }

    pub(crate) fn recurs(&self, name: &str) -> bool {
        self.recursive.contains(without_suffixes(name))
    }

    /// Whether it is in the dynamic symbol table.
    pub(crate) fn is_exported(&self, name: &str) -> bool {
        self.exported.contains(name)
    }

    pub(crate) fn exports_mangled(&self) -> bool {
        self.exported.iter().any(|name| is_mangled(name))
    }

    /// The names to which the linker may have given another value than their definitions, as `a = b;` does.
    pub(crate) fn redirected(&self, has_lto: bool) -> impl Iterator<Item = &str> {
        let is_moved = move |symbol: &&Symbol| {
            let sizes = symbol.section.and(self.sizes_at.get(&symbol.address));
            let sizes = sizes.map_or(&[][..], Vec::as_slice);
            // GNU ld leaves the old size with the new address. Equal sizes look like folded functions,
            // of which LTO makes many, and it has inlined what it could in any case.
            symbol.size == 0
                || sizes.iter().any(|&size| size != symbol.size)
                || sizes.len() > 1
                    && !has_lto
                    && !is_mangled(&symbol.name)
                    && !self.is_exported(&symbol.name)
        };
        let defined = self.image.symbols.iter().filter(|it| it.is_defined);
        defined.filter(is_moved).map(|symbol| &*symbol.name)
    }

    /// Whether a linker script marks the unwind tables, so that the program can find them.
    pub(crate) fn marks_unwind_tables(&self) -> bool {
        let mut labels = (self.image.symbols.iter()).filter(|it| it.kind == SymbolKind::Label);
        labels.any(|label| {
            let is_within = (self.image.section_of(label)).is_some_and(|it| it.name == ".eh_frame");
            !label.name.starts_with('.')
                && (is_within && label.is_global || label.name.to_lowercase().contains("eh_frame"))
        })
    }

    pub(crate) fn symbols(&self, name: &str) -> impl Iterator<Item = &Symbol> {
        self.indices(name).map(|index| &self.image.symbols[index])
    }

    fn indices(&self, name: &str) -> impl Iterator<Item = usize> {
        (self
            .by_name
            .get(without_suffixes(name))
            .into_iter()
            .flatten())
        .copied()
    }
}
