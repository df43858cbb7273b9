//! Finds the one item of a report that the user means by a name, or by a part of one.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::ui::names;
use crate::ui::table::plain;

/// The names offered for a query that fits several.
const FEW: usize = 10;

/// `known` has each item's path with each of its other names. A whole name fits best, then the end of a
/// path, then any part. It is an error if several fit equally well.
pub fn best<'k>(known: &[(&'k str, &str)], query: &str, noun: &str) -> Result<Option<&'k str>> {
    let suffix = format!("::{query}");
    let distance = |&(path, name): &(&str, &str)| match () {
        () if path == query || name == query => Some(0),
        () if path.ends_with(&suffix) => Some(1),
        () if !path.contains(query) && !name.contains(query) => None,
        // These are named after the code that uses them, or after their type arguments.
        () if name.contains(".shared.") || path.ends_with('}') || !path.contains(query) => Some(3),
        () => Some(2),
    };
    let Some(nearest) = known.iter().filter_map(distance).min() else {
        return Ok(None);
    };
    let fitting = known.iter().filter(|it| distance(it) == Some(nearest));
    let mut paths = BTreeSet::from_iter(fitting.map(|it| it.0));
    if paths.len() > 1 {
        let list = paths
            .iter()
            .take(FEW)
            .map(|it| format!("\n  {}", plain(&names::short(it))));
        bail!(
            "`{query}` fits {} {noun}s; name one, such as:{}",
            paths.len(),
            String::from_iter(list)
        );
    }
    Ok(paths.pop_first())
}
