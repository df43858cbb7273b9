//! The targets of a build, and the options of each.

use std::collections::BTreeMap;
use std::path::Path;

use outline::Options;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Targets {
    /// Those that the arguments or the configuration name, or else the host.
    pub names: Vec<String>,
    /// Whether any is named.
    pub are_named: bool,
    /// For each `[target.NAME]` table of outline.toml. A package, or the command of `exec`, may
    /// choose a target of its own.
    pub(super) by_table: BTreeMap<String, Options>,
    pub(super) without_table: Options,
}

impl Targets {
    pub fn only(name: &str, options: Options) -> Self {
        Self {
            names: vec![name.to_owned()],
            are_named: true,
            by_table: BTreeMap::new(),
            without_table: options,
        }
    }

    /// The table of a JSON target has the file's name.
    pub fn options(&self, target: &str) -> &Options {
        let name = Path::new(target).file_name().unwrap_or_default();
        (self.by_table.get(&*name.to_string_lossy())).unwrap_or(&self.without_table)
    }

    /// The options of the targets in [`Targets::names`].
    pub fn chosen_options(&self) -> impl Iterator<Item = &Options> {
        self.names.iter().map(|name| self.options(name))
    }

    pub fn all_options(&self) -> Vec<Options> {
        let all = self.by_table.values().chain([&self.without_table]);
        all.cloned().collect()
    }
}
