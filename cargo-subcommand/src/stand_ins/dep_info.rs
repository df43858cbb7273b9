//! rustc's list of what a crate depends on. Cargo reads it after the wrapper ends, so the wrapper
//! adds what bears on a link, and its own mark.

use std::env;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use outline::RustcArguments;
use serde::{Deserialize, Serialize};

use crate::artifact;
use crate::cargo::folders;

pub const MARK: &str = "# cargo-outline ";

/// How the wrapper compiled a crate.
#[derive(Default, Serialize, Deserialize)]
pub struct Mark {
    /// A library's, which neither its rlib nor its bitcode tells.
    pub opt_level: Option<String>,
    pub is_native: bool,
    pub is_outlined: bool,
}

/// What makes a crate stale, beside its sources.
#[derive(Default)]
pub struct Depends {
    pub files: Vec<PathBuf>,
    /// By name. Cargo compares the values that they have now.
    pub variables: Vec<String>,
}

/// One compilation's list.
pub struct DepInfo {
    path: PathBuf,
    text: String,
}

impl DepInfo {
    /// That of a compilation that has ended.
    pub fn of(arguments: &RustcArguments) -> Result<Self> {
        let path = (arguments.out_dir()).join(format!("{}.d", arguments.file_stem()));
        Self::read(&path).with_context(|| format!("cannot read `{}`", path.display()))
    }

    /// All in a profile's folder. Cargo's own lists, which do not name themselves, are left out.
    pub fn in_profile(profile: &Path) -> impl Iterator<Item = Self> {
        let all = folders::outputs(profile, "*.d").filter_map(|path| Self::read(&path).ok());
        all.filter(|list| list.outputs().any(|it| it == list.path))
    }

    fn read(path: &Path) -> std::io::Result<Self> {
        Ok(Self {
            text: fs::read_to_string(path)?,
            path: path.to_owned(),
        })
    }

    /// The crate's name and hash.
    pub fn stem(&self) -> String {
        (self.path.file_stem().unwrap_or_default().to_string_lossy()).into_owned()
    }

    pub fn mark(&self) -> Option<Mark> {
        let mut marks = self.text.lines().filter_map(|it| it.strip_prefix(MARK));
        serde_json::from_str(marks.next_back()?).ok()
    }

    /// Its programs and libraries that are still there. Without one, cargo compiles the crate again.
    pub fn products(&self) -> impl Iterator<Item = PathBuf> {
        let is_product =
            |it: &PathBuf| artifact::is_final(it) || it.extension() == Some("rlib".as_ref());
        self.outputs().filter(is_product).filter(|it| it.is_file())
    }

    fn outputs(&self) -> impl Iterator<Item = PathBuf> {
        let rules = self.text.lines().filter(|it| !it.starts_with('#'));
        let names = rules.filter_map(|it| Path::new(it.split_once(": ")?.0).file_name());
        names.map(|name| self.path.with_file_name(name))
    }

    pub fn add(mut self, mark: &Mark, depends: &Depends) -> Result<()> {
        // Cargo reads only the first rule.
        let files = depends.files.iter().map(|it| it.to_string_lossy());
        let files: String = files
            .map(|it| format!(" {}", it.replace(' ', "\\ ")))
            .collect();
        let end = self.text.find('\n').unwrap_or(self.text.len());
        self.text.insert_str(end, &files);
        writeln!(self.text, "\n{MARK}{}", serde_json::to_string(mark)?)?;
        for name in &depends.variables {
            let value = env::var(name)
                .map(|it| format!("={it}"))
                .unwrap_or_default();
            let value = value
                .replace('\\', r"\\")
                .replace('\n', r"\n")
                .replace('\r', r"\r");
            writeln!(self.text, "# env-dep:{name}{value}")?;
        }
        self.write()
    }

    /// Has cargo compile the crate again in each build.
    pub fn never_fresh(mut self) -> Result<()> {
        self.text += "\n# env-dep:__CARGO_OUTLINE_NEVER_SET=1\n";
        self.write()
    }

    fn write(self) -> Result<()> {
        fs::write(&self.path, self.text)
            .with_context(|| format!("cannot add to `{}`", self.path.display()))
    }
}

/// Removes the products of the lists that `is_chosen` takes from a profile's folder, so that cargo
/// makes them again.
pub fn remove_products(profile: &Path, is_chosen: impl Fn(&DepInfo, &Path) -> bool) -> Result<()> {
    let chosen = || {
        let lists = DepInfo::in_profile(profile);
        lists.flat_map(|list| Vec::from_iter(list.products().filter(|it| is_chosen(&list, it))))
    };
    if chosen().next().is_none() {
        return Ok(());
    }
    let cannot = || format!("cannot remove files from `{}`", profile.display());
    let _lock = folders::lock(profile).with_context(cannot)?;
    chosen().try_for_each(fs::remove_file).with_context(cannot)
}
