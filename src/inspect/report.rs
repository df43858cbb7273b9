//! Where a linked program's bytes are, what was shared in it, and what was not.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::image::Image;
use crate::error::Error;
use crate::names::{SHARED, demangled, plain_path};
use crate::records::decisions::{Decisions, Place};
use crate::records::{GroupKind, PassCredit, Protection, Reason};

const FORMAT: u32 = 1;

/// The account of one program. As JSON, it opens in every later release.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Report {
    /// The version of the JSON.
    pub format: u32,
    /// The file's name.
    pub program: String,
    /// What a loader or flasher takes from the file. `sections`, `crates` and `items` each add up to it.
    pub flash_bytes: u64,
    /// The writable sections, without the stack and the heap.
    pub ram_bytes: u64,
    /// In the file's order.
    pub sections: Vec<SectionSize>,
    /// The largest first, as in the lists below.
    pub crates: Vec<NamedSize>,
    /// Functions and data.
    pub items: Vec<Item>,
    /// The passes that ran before and after sharing, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passes: Vec<PassCredit>,
    /// Code that is shared.
    pub groups: Vec<SharedGroup>,
    /// The largest repeats that are not.
    pub repeats: Vec<Repeat>,
    /// The functions that take no part in sharing, by name.
    pub left_alone: BTreeMap<String, Reason>,
    /// The functions and data that are protected, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub protections: BTreeMap<String, Protection>,
    /// What this report lacks, and how to get it.
    pub notes: Vec<String>,
}

/// An output section.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct SectionSize {
    pub name: String,
    pub flash_bytes: u64,
    pub ram_bytes: u64,
}

/// A crate, or one instance of a function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NamedSize {
    pub name: String,
    pub bytes: u64,
}

/// A function with all its generic instances, a datum, or the bytes of a section that have no symbol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Item {
    /// Its path, without generic arguments.
    pub name: String,
    /// The start of its path, or words in brackets.
    #[serde(rename = "crate")]
    pub crate_name: String,
    pub section: String,
    pub bytes: u64,
    pub instances: Vec<NamedSize>,
}

/// Sites that use one copy of their code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct SharedGroup {
    /// The name of that copy.
    pub name: String,
    pub kind: GroupKind,
    /// The copy's bytes in the program. Zero if it has become part of another.
    pub bytes: u64,
    /// As the link reckoned when it decided.
    pub saved_bytes: i64,
    pub sites: Vec<SourceSite>,
}

/// Similar code that is not shared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Repeat {
    /// The estimated bytes of all copies but one.
    pub bytes: u64,
    pub reason: Reason,
    pub sites: Vec<SourceSite>,
}

/// A place in a function. It has a file and a line only if the program has debug info.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceSite {
    pub function: String,
    /// The function that the line is in, if that is one inlined there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inlined: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl Report {
    /// Reads an ELF, WebAssembly or Windows program. Without the `decisions` of its link, it tells only sizes.
    pub fn of(program: &Path, decisions: Option<&Decisions>) -> Result<Self, Error> {
        let bytes = fs::read(program).map_err(Error::io("read", program))?;
        let image = Image::read(&bytes).map_err(|error| Error::input(program.display(), error))?;
        let items = items(&image);
        let mut crates: BTreeMap<&str, u64> = BTreeMap::new();
        for item in &items {
            *crates.entry(&item.crate_name).or_default() += item.bytes;
        }
        let mut report = Self {
            format: FORMAT,
            program: program
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            flash_bytes: image.sections.iter().map(|it| it.flash_bytes).sum(),
            ram_bytes: image.sections.iter().map(|it| it.ram_bytes).sum(),
            sections: image.sections.clone(),
            crates: largest_first(crates),
            items,
            passes: Vec::new(),
            groups: Vec::new(),
            repeats: Vec::new(),
            left_alone: BTreeMap::new(),
            protections: BTreeMap::new(),
            notes: Vec::new(),
        };
        if image.is_windows {
            report
                .note("A Windows program's names are in its PDB, so only its sections are listed.");
        } else if !image.has_symbols {
            report.note(
                "The program has no symbols: build it with `strip = \"debuginfo\"` or `false` to see its functions.",
            );
        }
        match decisions {
            Some(decisions) => report.add(decisions, &image),
            None => report
                .note("There is no record of this program's link, so only its sizes are known."),
        }
        Ok(report)
    }

    /// Opens a report that was saved as JSON.
    pub fn open(path: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let text = fs::read_to_string(path).map_err(Error::io("read", path))?;
        let text = text.trim_start_matches('\u{feff}');
        let invalid = |error| {
            Error::input(
                path.display(),
                format!("it is not a saved report ({error})"),
            )
        };
        match serde_json::from_str(text).map_err(invalid)? {
            Versioned { format: FORMAT } => serde_json::from_str(text).map_err(invalid),
            Versioned { format } => {
                let problem = format!("it has format {format}, which needs a later cargo-outline");
                Err(Error::input(path.display(), problem))
            }
        }
    }

    /// The [`Item::name`] of a function, given the name of an instance or a site.
    pub fn path_of(function: &str) -> String {
        match function.contains("::") {
            true => plain_path(function).join("::"),
            false => function.to_owned(),
        }
    }

    fn note(&mut self, text: &str) {
        self.notes.push(text.to_owned());
    }

    fn add(&mut self, decisions: &Decisions, image: &Image) {
        let sizes: FxHashMap<_, _> = image
            .pieces
            .iter()
            .map(|it| (it.symbol, it.bytes))
            .collect();
        let sites = |places: &[Place]| {
            let site = |place: &Place| {
                let (file, line) = place.line.clone().unzip();
                let inlined = place.inlined.as_deref().map(demangled);
                SourceSite {
                    function: demangled(&place.symbol),
                    inlined,
                    file,
                    line,
                }
            };
            places.iter().map(site).collect()
        };
        self.passes.clone_from(&decisions.passes);
        self.groups
            .extend(decisions.groups.iter().map(|group| SharedGroup {
                name: demangled(&group.symbol),
                kind: group.kind,
                bytes: sizes.get(&Some(&*group.symbol)).copied().unwrap_or(0),
                saved_bytes: group.saved_bytes,
                sites: sites(&group.sites),
            }));
        self.groups.sort_by_key(|group| Reverse(group.saved_bytes));
        self.repeats
            .extend(decisions.repeats.iter().map(|repeat| Repeat {
                bytes: repeat.bytes,
                reason: repeat.reason,
                sites: sites(&repeat.sites),
            }));
        self.repeats.sort_by_key(|repeat| Reverse(repeat.bytes));
        let protections = decisions.protections.iter();
        (self.protections).extend(protections.map(|(symbol, it)| (demangled(symbol), it.clone())));
        self.left_alone.extend(
            decisions
                .left_alone
                .iter()
                .map(|(symbol, why)| (demangled(symbol), *why)),
        );
        let mut sites = self.groups.iter().flat_map(|group| &group.sites);
        if !self.groups.is_empty() && sites.all(|site| site.line.is_none()) {
            let effect = if image.is_wasm {
                "makes the module larger"
            } else {
                "changes no code"
            };
            self.note(&format!(
                "Sites have no file and line: build with `debug = 1`, which {effect}."
            ));
        }
    }
}

fn items(image: &Image) -> Vec<Item> {
    let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for piece in &image.pieces {
        let section = &image.sections[piece.section].name;
        let (crate_name, name) = owner(piece.symbol, section);
        let instance = piece.symbol.map_or_else(|| name.clone(), demangled);
        all.entry((crate_name, name, section))
            .or_default()
            .push((instance, piece.bytes));
    }
    let item =
        |((crate_name, name, section), instances): ((_, _, &String), Vec<(String, u64)>)| Item {
            name,
            crate_name,
            section: section.clone(),
            bytes: instances.iter().map(|it| it.1).sum(),
            instances: largest_first(instances),
        };
    let mut items: Vec<_> = all.into_iter().map(item).collect();
    items.sort_by_key(|item| Reverse(item.bytes));
    items
}

/// The crate and the item that a symbol counts to.
fn owner(symbol: Option<&str>, section: &str) -> (String, String) {
    let Some(symbol) = symbol else {
        return ("[no symbol]".to_owned(), format!("[{section}]"));
    };
    if let Some((stem, _)) = symbol.split_once(SHARED) {
        return ("[shared]".to_owned(), format!("{stem}.shared"));
    }
    if symbol.starts_with("__outlined_") {
        return ("[shared]".to_owned(), "[machine code]".to_owned());
    }
    match plain_path(symbol).as_slice() {
        path @ [first, _, ..] if is_primitive(first) => ("core".to_owned(), path.join("::")),
        path @ [first, _, ..] => (first.clone(), path.join("::")),
        _ => ("[no crate]".to_owned(), symbol.to_owned()),
    }
}

/// The methods of such a type have no crate in their path.
fn is_primitive(name: &str) -> bool {
    let width = name.strip_prefix(['i', 'u', 'f']);
    width.is_some_and(|width| width == "size" || width.parse::<u8>().is_ok())
        || ["bool", "char", "str"].contains(&name)
        || !name.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

fn largest_first(sizes: impl IntoIterator<Item = (impl Into<String>, u64)>) -> Vec<NamedSize> {
    let named = sizes.into_iter().map(|(name, bytes)| NamedSize {
        name: name.into(),
        bytes,
    });
    let mut all: Vec<_> = named.collect();
    all.sort_by_key(|it| Reverse(it.bytes));
    all
}
