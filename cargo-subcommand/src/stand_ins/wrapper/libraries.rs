//! What the link must know of the libraries that were compiled before it.

use std::collections::BTreeMap;

use outline::{Options, RustcArguments};

use crate::cargo::folders;
use crate::stand_ins::dep_info::{DepInfo, Mark};

/// Each that the wrapper has compiled for this crate's target and profile.
pub(super) fn beside(arguments: &RustcArguments) -> impl Iterator<Item = (DepInfo, Mark)> {
    // rustdoc has no output folder, and cargo names the target's libraries first.
    let mut searched = (arguments.values("-L")).filter_map(|it| it.strip_prefix("dependency="));
    let folder = arguments.value("--out-dir").or_else(|| searched.next());
    let profile = folder.and_then(|it| folders::profile_around(it.as_ref()));
    let lists = profile.into_iter().flat_map(DepInfo::in_profile);
    let marked = lists.filter_map(|list| list.mark().map(|mark| (list, mark)));
    marked.filter(|(_, mark)| mark.opt_level.is_some())
}

/// The opt-levels that differ from this crate's own.
pub(super) fn other_opt_levels(arguments: &RustcArguments) -> BTreeMap<String, String> {
    let all = beside(arguments).filter_map(|(list, mark)| Some((list.stem(), mark.opt_level?)));
    all.filter(|(_, it)| it != opt_level(arguments)).collect()
}

pub(super) fn opt_level(arguments: &RustcArguments) -> &str {
    arguments.codegen("opt-level").unwrap_or("0")
}

pub(super) fn stays_native(options: &Options, crate_name: &str) -> bool {
    (options.native_crates.iter()).any(|listed| listed.replace('-', "_") == crate_name)
}
