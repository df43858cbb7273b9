//! Where the linker puts things, learnt from a link with probes.
//!
//! A probe is one byte in a section with a name that the compiler might give. Where the probes of
//! our object land is ordinary, and whatever lies elsewhere has been placed on purpose.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::image::{Image, Symbol, SymbolKind};
use crate::names::without_suffixes;

const MARKER: &str = "__outline_probe";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Code,
    ColdCode,
    Constant,
    Variable,
}

/// One kind of input section.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Probe {
    pub(crate) class: Class,
    pub(crate) section: &'static str,
    /// As `.section` takes them, with the type.
    pub(crate) flags: &'static str,
}

/// A stretch of an output section, between two symbols of a script.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Place {
    /// Empty for a section that no rule names, and that so keeps its own name.
    section: String,
    stretch: usize,
    region: usize,
}

#[derive(Default)]
pub(crate) struct Places {
    /// The output section of each symbol that lies in no ordinary place, by its name without suffixes.
    apart: FxHashMap<String, String>,
    /// The files, by number, whose sections go elsewhere than those of our object would.
    pub(crate) picked_files: Vec<usize>,
    /// Whether every constant goes to the region that holds ordinary code.
    pub(crate) constants_lie_with_code: bool,
}

impl Probe {
    /// The assembly of an object with `probes`. Our own is file 0.
    pub(crate) fn assembly(probes: &[Self], file: usize) -> String {
        let mut text = String::new();
        for (index, Self { section, flags, .. }) in probes.iter().enumerate() {
            let name = marker(file, index);
            _ = writeln!(
                text,
                ".section {section},{flags},unique,{index}\n.globl {name}"
            );
            _ = writeln!(text, ".hidden {name}\n{name}:\n.zero 1");
        }
        text
    }
}

impl Places {
    /// `image` is the stock program with `probes` in each of `files`, and `is_of_script` tells the
    /// symbols that no object defines.
    pub(crate) fn read(
        image: &Image,
        probes: &[Probe],
        files: usize,
        is_of_script: impl Fn(&str) -> bool,
    ) -> Self {
        let (mut borders, mut markers) =
            (vec![Vec::new(); image.sections.len()], FxHashMap::default());
        for symbol in &image.symbols {
            if symbol.name.starts_with(MARKER) {
                markers.insert(&*symbol.name, symbol);
            } else if let Some(section) = symbol.section
                && symbol.kind == SymbolKind::Label
                && symbol.is_global
                && is_of_script(&symbol.name)
                // It points into the middle of the data.
                && symbol.name != "__global_pointer$"
            {
                borders[section].push(symbol.address);
            }
        }
        let place = |symbol: &Symbol| {
            let section = image.section_of(symbol)?;
            let is_orphan = (section.name.strip_suffix(without_suffixes(&symbol.name)))
                .or(section.name.strip_suffix(&symbol.name))
                .or(section.name.strip_suffix("probe"))
                .is_some_and(|start| start.len() > 1 && start.ends_with('.'));
            let before = borders[symbol.section?]
                .iter()
                .filter(|&&at| at <= symbol.address);
            Some(Place {
                section: if is_orphan { "" } else { &section.name }.to_owned(),
                stretch: if is_orphan { 0 } else { before.count() },
                region: section.region,
            })
        };
        let landed = |file| {
            let markers = (0..probes.len()).map(|index| markers.get(&*marker(file, index)));
            Vec::from_iter(markers.map(|marker| place(marker?)))
        };

        let own = landed(0);
        let of_class = |class| {
            let all = probes.iter().zip(&own);
            all.filter(move |it| it.0.class == class)
                .filter_map(|it| it.1.as_ref())
        };
        let main = of_class(Class::Code).next().map(|place| place.region);
        let is_main = |place: &&Place| Some(place.region) == main;
        let for_code: FxHashSet<_> =
            (of_class(Class::Code).chain(of_class(Class::ColdCode).filter(is_main))).collect();
        let for_data: FxHashSet<_> =
            (of_class(Class::Constant).chain(of_class(Class::Variable))).collect();

        let mut apart = FxHashMap::default();
        for symbol in &image.symbols {
            let ordinary = match symbol.kind {
                SymbolKind::Function => &for_code,
                SymbolKind::Datum => &for_data,
                SymbolKind::Label | SymbolKind::Section => continue,
            };
            if let Some(section) = image.section_of(symbol)
                && place(symbol).is_some_and(|place| !ordinary.contains(&place))
            {
                apart.insert(
                    without_suffixes(&symbol.name).to_owned(),
                    section.name.clone(),
                );
            }
        }
        Self {
            apart,
            picked_files: (1..files).filter(|&file| landed(file) != own).collect(),
            constants_lie_with_code: of_class(Class::Constant).all(|place| is_main(&place)),
        }
    }

    /// The output section of a symbol that the stock build has elsewhere than ordinary code or data.
    pub(crate) fn apart(&self, name: &str) -> Option<&str> {
        self.apart.get(without_suffixes(name)).map(String::as_str)
    }
}

fn marker(file: usize, probe: usize) -> String {
    format!("{MARKER}_{file}_{probe}")
}
