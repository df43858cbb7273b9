//! `cargo outline explain`: what became of one function.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::ExitCode;

use anyhow::{Result, bail};
use outline::{Report, SharedGroup, SourceSite};

use super::report::{find, text};
use crate::cli::ExplainFlags;
use crate::ui::table::{HEADING, plain};
use crate::ui::terminal::{self, count};

/// The entries shown of each list, and the names offered for a query that fits several.
const FEW: usize = 10;

pub fn run(flags: &ExplainFlags) -> Result<ExitCode> {
    let args = flags.project.cargo_args();
    let report = find::by_name(flags.program.as_deref(), &args)?;
    terminal::output(
        &explanation(&report, &flags.function, args.has("--verbose"))?,
        None,
    )
}

fn explanation(report: &Report, query: &str, in_full: bool) -> Result<String> {
    let (path, names) = resolve(report, query)?;
    let (most, most_sites) = if in_full {
        (usize::MAX, usize::MAX)
    } else {
        (FEW, 2 * text::FEW_SITES)
    };
    let items = report.items.iter().filter(|item| item.name == path);
    let instances: Vec<_> = items.flat_map(|item| &item.instances).collect();
    let mut out = format!("{HEADING}{}{HEADING:#}: ", plain(&path));
    _ = match instances.iter().map(|it| it.bytes).sum::<u64>() {
        0 => writeln!(out, "no symbol of its own"),
        bytes => writeln!(
            out,
            "{bytes} bytes in {}",
            count(instances.len() as u64, "instance")
        ),
    };
    let protections = names
        .iter()
        .filter_map(|name| report.protections.get(*name));
    for protection in BTreeSet::from_iter(protections.map(ToString::to_string)) {
        let protection = plain(&protection);
        _ = writeln!(
            out,
            "\n{HEADING}Protected{HEADING:#}\n         {protection}"
        );
    }
    let reasons = names.iter().filter_map(|name| report.left_alone.get(*name));
    for reason in BTreeSet::from_iter(reasons.map(|&reason| text::why(reason))) {
        _ = writeln!(out, "\n{HEADING}Left alone{HEADING:#}\n         {reason}");
    }

    // Its own sites come first, so that a list that is cut short has them.
    let own_first = |sites: &mut Vec<SourceSite>| sites.sort_by_key(|it| !is_in(it, &names));
    let groups = groups(report, names.clone());
    _ = writeln!(
        out,
        "\n{HEADING}Shared{HEADING:#}: {}",
        count(groups.len() as u64, "group")
    );
    for mut group in groups.iter().take(most).map(|&it| it.clone()) {
        own_first(&mut group.sites);
        text::group(&mut out, &group, most_sites);
    }
    let holders: BTreeSet<&str> = groups
        .iter()
        .map(|it| &*it.name)
        .chain(names.iter().copied())
        .collect();
    let repeats = report.repeats.iter();
    let repeats: Vec<_> = repeats
        .filter(|it| has_site_in(&it.sites, &holders))
        .collect();
    _ = writeln!(
        out,
        "\n{HEADING}Not shared{HEADING:#}: {} of the program's largest repeats",
        repeats.len()
    );
    for mut repeat in repeats.iter().take(most).map(|&it| it.clone()) {
        own_first(&mut repeat.sites);
        text::repeat(&mut out, &repeat, most_sites);
    }
    if groups.len().max(repeats.len()) > most {
        out += "\n`-v` lists all.\n";
    }
    text::notes(&mut out, report);
    Ok(out)
}

/// The one path that `query` means, and the names of its instances.
fn resolve<'r>(report: &'r Report, query: &str) -> Result<(String, BTreeSet<&'r str>)> {
    let groups = report.groups.iter().flat_map(|it| &it.sites);
    let sites = groups.chain(report.repeats.iter().flat_map(|it| &it.sites));
    let instances = report.items.iter().flat_map(|it| &it.instances);
    let names: BTreeSet<&str> = (sites.flat_map(functions))
        .chain(instances.map(|it| &*it.name))
        .chain(report.protections.keys().map(String::as_str))
        .chain(report.left_alone.keys().map(String::as_str))
        .collect();
    let known: Vec<_> = names
        .into_iter()
        .map(|name| (Report::path_of(name), name))
        .collect();
    let suffix = format!("::{query}");
    let distance = |(path, name): &(String, &str)| match () {
        () if path == query || *name == query => Some(0),
        () if path.ends_with(&suffix) => Some(1),
        () => (!name.contains(".shared.") && (path.contains(query) || name.contains(query)))
            .then_some(2),
    };
    if let Some(nearest) = known.iter().filter_map(distance).min() {
        let fitting = known.iter().filter(|it| distance(it) == Some(nearest));
        let mut paths = BTreeSet::from_iter(fitting.map(|it| &it.0));
        if paths.len() > 1 {
            let list: String = paths
                .iter()
                .take(FEW)
                .map(|it| format!("\n  {}", plain(it)))
                .collect();
            bail!(
                "`{query}` fits {} functions; name one, such as:{list}",
                paths.len()
            );
        }
        if let Some(path) = paths.pop_first() {
            let instances = known.iter().filter(|it| it.0 == *path);
            return Ok((path.clone(), instances.map(|it| it.1).collect()));
        }
    }
    bail!(
        "`{}` has no function `{query}`: it may be inlined in its caller, or its symbol stripped",
        plain(&report.program)
    )
}

/// The groups with a site in these functions, or in a body that one of them was merged into.
fn groups<'r>(report: &'r Report, mut names: BTreeSet<&'r str>) -> Vec<&'r SharedGroup> {
    loop {
        let found: Vec<_> = report
            .groups
            .iter()
            .filter(|it| has_site_in(&it.sites, &names))
            .collect();
        let before = names.len();
        let bodies = found
            .iter()
            .filter(|it| it.kind == outline::GroupKind::Functions);
        names.extend(bodies.map(|it| &*it.name));
        if names.len() == before {
            return found;
        }
    }
}

fn has_site_in(sites: &[SourceSite], names: &BTreeSet<&str>) -> bool {
    sites.iter().any(|site| is_in(site, names))
}

fn is_in(site: &SourceSite, names: &BTreeSet<&str>) -> bool {
    functions(site).any(|name| names.contains(name))
}

fn functions(site: &SourceSite) -> impl Iterator<Item = &str> {
    site.inlined
        .iter()
        .chain([&site.function])
        .map(String::as_str)
}
