//! Carries each library's opt-level to the link, since neither its rlib nor its bitcode tells it.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use outline::RustcArguments;

const EXTENSION: &str = "opt-level";

/// Leaves a file beside the library.
pub(super) fn note(arguments: &RustcArguments) -> Result<()> {
    let name = format!("{}.{EXTENSION}", arguments.file_stem());
    let path = arguments.out_dir().join(name);
    fs::write(&path, level(arguments)).with_context(|| format!("cannot write `{}`", path.display()))
}

/// Those of the libraries in this crate's reach that differ from its own.
pub(super) fn others(arguments: &RustcArguments) -> BTreeMap<String, String> {
    let folders = (arguments.values("-L")).filter_map(|it| it.strip_prefix("dependency="));
    let entries = folders.flat_map(fs::read_dir).flatten().flatten();
    let notes = entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let stem = name.strip_suffix(EXTENSION)?.strip_suffix('.')?;
        Some((stem.to_owned(), fs::read_to_string(entry.path()).ok()?))
    });
    notes.filter(|(_, it)| it != level(arguments)).collect()
}

fn level(arguments: &RustcArguments) -> &str {
    let unnamed = if arguments.has("-O") { "3" } else { "0" };
    arguments.codegen("opt-level").unwrap_or(unnamed)
}
