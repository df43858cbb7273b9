//! Where a linked program's bytes are and why, what would save some, and what was shared.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use object::{Object, ObjectSymbol, SymbolKind};
use serde::{Deserialize, Serialize};

use super::anatomy::Anatomy;
use super::attribution::Attribution;
use super::debug_info::{DebugInfo, Fallible};
use super::image::Image;
use super::naming::{self, Naming};
use super::rows::{
    Advice, Inlined, Item, NamedSize, Repeat, SectionSize, SharedGroup, Static, Use,
};
use super::{advice, items, sharing};
use crate::error::Error;
use crate::records::{Decisions, Handler, PassCredit, Protection, Reason, Region};
use crate::target::Target;

const FORMAT: u32 = 1;

/// The account of one program. As JSON, it opens in every later release.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Report {
    /// The version of the JSON.
    pub format: u32,
    /// The file's name.
    pub program: String,
    /// What a loader or flasher takes from the file. `causes`, `sections`, `crates` and `items` each
    /// add up to it.
    pub flash_bytes: u64,
    /// The writable sections, without the stack and the heap. `statics` add up to it.
    pub ram_bytes: u64,
    /// The largest first, as in most lists below.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<NamedSize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<Advice>,
    /// In the file's order.
    pub sections: Vec<SectionSize>,
    /// Each has its items without what is inlined in them, and its own inlined code.
    pub crates: Vec<NamedSize>,
    /// Functions and data.
    pub items: Vec<Item>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inlined: Vec<Inlined>,
    /// In the linker script's order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<Region>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statics: Vec<Static>,
    /// The entry point comes first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub handlers: Vec<Handler>,
    /// The `id` of the program's start, and of all that nothing in it uses, such as a vector table.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entry_points: Vec<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<Use>,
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

impl Report {
    /// Reads an ELF, WebAssembly or Windows program. Without the `decisions` of its link, it tells
    /// nothing of uses or of sharing.
    pub fn of(program: &Path, decisions: Option<&Decisions>) -> Result<Self, Error> {
        let bytes = fs::read(program).map_err(Error::io("read", program))?;
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let report = Self::read(&bytes, decisions)
            .map_err(|error| Error::input(program.display(), error))?;
        Ok(Self {
            program: name.into(),
            ..report
        })
    }

    /// Only a program's `flash_bytes` and `ram_bytes`, which is quick.
    pub fn sizes_of(program: &Path) -> Result<[u64; 2], Error> {
        let bytes = fs::read(program).map_err(Error::io("read", program))?;
        let image = Image::read(&bytes, &|_| false)
            .map_err(|error| Error::input(program.display(), error))?;
        Ok([image.flash_bytes(), image.ram_bytes()])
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
        naming::path_of(function)
    }

    /// Puts the advice in the order of its worth, and drops what saves too little to tell from chance.
    pub fn rank_advice(&mut self) {
        const FEWEST_BYTES: u64 = 32;
        let least = FEWEST_BYTES.max(self.flash_bytes / 400);
        self.advice.retain(|it| it.bytes >= least);
        self.advice.sort_by_key(|it| Reverse(it.bytes));
    }

    fn read(bytes: &[u8], decisions: Option<&Decisions>) -> Fallible<Self> {
        let is_routine = |label: &str| decisions.is_some_and(|it| it.crates.contains_key(label));
        let (mut image, file) = (
            Image::read(bytes, &is_routine)?,
            object::File::parse(bytes)?,
        );
        let settings = decisions.and_then(|it| it.settings.as_ref());
        let target = settings.and_then(|it| Target::of(&it.target));
        let mut info = match image.is_wasm || image.is_windows {
            true => DebugInfo::default(),
            false => DebugInfo::read(&file)?,
        };
        // The link's own image has the relocations, and the symbols that the program may be stripped of.
        let kept = decisions.and_then(|it| it.kept.as_ref()?.image());
        let kept = kept.map(crate::image::Image::read).transpose()?;
        let (mut linked, mut with_symbols) = (kept.as_ref().filter(|_| image.is_wasm), bytes);
        if let Some(kept) = kept.as_ref().filter(|_| !image.is_wasm)
            && let Some(same) = Image::read(&kept.file, &is_routine)?.in_place_of(&image)
        {
            info.move_code(&file, &object::File::parse(&*kept.file)?);
            (image, linked, with_symbols) = (same, Some(kept), &kept.file);
        }
        let anatomy = Anatomy::of(&image, linked.zip(target));
        let naming = Naming::new(&info, &image.pieces, decisions);
        let all = Attribution::of(&anatomy, &naming, decisions);

        let mut report = Self {
            format: FORMAT,
            flash_bytes: image.flash_bytes(),
            ram_bytes: image.ram_bytes(),
            sections: image.sections.clone(),
            advice: advice::of(&all, &image, settings),
            ..Self::default()
        };
        report.rank_advice();
        items::add(&mut report, &all, if file.is_64() { 8 } else { 4 });
        if let Some(decisions) = decisions {
            let file = object::File::parse(with_symbols)?;
            let functions = file
                .symbols()
                .filter(|it| it.kind() == SymbolKind::Text && !image.is_wasm);
            let aliases = functions.filter_map(|it| Some((it.name().ok()?, it.address())));
            sharing::add(&mut report, decisions, &all, &Vec::from_iter(aliases));
            report.regions.clone_from(&decisions.regions);
            report.handlers.clone_from(&decisions.handlers);
        }
        report.notes = lacks(&image, &info, anatomy.has_uses, decisions.is_some());
        Ok(report)
    }
}

fn lacks(image: &Image<'_>, info: &DebugInfo, has_uses: bool, has_record: bool) -> Vec<String> {
    let has_names = image.has_symbols && !image.is_windows;
    let notes = [
        (
            image.is_windows,
            "A Windows program's names are in its PDB, so only its sections are listed.",
        ),
        (
            !image.is_windows && !image.has_symbols,
            "The program has no symbols. Build it with `strip = \"debuginfo\"` or `false` to see its functions.",
        ),
        (
            !has_record,
            "There is no record of this program's link, so what uses its constants and what is shared are unknown. \
             `cargo outline build` leaves one.",
        ),
        (
            has_record && has_names && !has_uses,
            "The link's own files are gone, so what uses each function and constant is unknown. Link the program again.",
        ),
        (
            has_names && !image.is_wasm && !info.has_lines(),
            "The program has no debug info, so there are no lines, type arguments or inlined functions. \
             Build it with `debug = 1` and without `strip`, which changes no code.",
        ),
    ];
    notes
        .iter()
        .filter(|it| it.0)
        .map(|it| it.1.to_owned())
        .collect()
}
