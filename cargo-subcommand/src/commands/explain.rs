//! `cargo outline explain`: what became of one function.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Context, Result};
use outline::{ItemKind, Report, SharedGroup, SourceSite};

use super::report::{find, lookup, sharing};
use crate::cli::ExplainFlags;
use crate::ui::page::{Detail, Page};
use crate::ui::table::plain;
use crate::ui::terminal::{self, count};

/// The entries shown of each list, and the sites of each entry.
const FEW: [usize; 2] = [10, 6];

pub fn run(flags: &ExplainFlags) -> Result<ExitCode> {
    let args = flags.project.cargo_args();
    let report = find::by_name(flags.program.as_deref(), &args)?.report;
    let mut page = Page::new(false, args.has("--verbose"));
    explain(&mut page, &report, &flags.function)?;
    terminal::output(&page.finish(), None)
}

fn explain(page: &mut Page, report: &Report, query: &str) -> Result<()> {
    let (path, names) = resolve(report, query)?;
    let [most, most_sites] = if page.is_full { [usize::MAX; 2] } else { FEW };
    let items = report.items.iter().filter(|item| item.name == path);
    let instances: Vec<_> = items.flat_map(|item| &item.instances).collect();
    let size = match instances.iter().map(|it| it.bytes).sum::<u64>() {
        0 => "no symbol of its own".to_owned(),
        bytes => format!(
            "{bytes} bytes in {}",
            count(instances.len() as u64, "instance")
        ),
    };
    page.title(&path, &size);
    let protections = names
        .iter()
        .filter_map(|name| report.protections.get(*name));
    for protection in BTreeSet::from_iter(protections.map(ToString::to_string)) {
        page.heading("Protected", "");
        page.entry(None, &protection, &[]);
    }
    let reasons = names.iter().filter_map(|name| report.left_alone.get(*name));
    for (why, advice) in BTreeSet::from_iter(reasons.map(|it| (it.explanation(), it.advice()))) {
        page.heading("Left alone", "");
        page.entry(None, why, &[Detail::Words(advice.to_owned())]);
    }

    // Its own sites come first, so that a list that is cut short has them.
    let own_first = |sites: &mut Vec<SourceSite>| sites.sort_by_key(|it| !is_in(it, &names));
    let groups = groups(report, names.clone());
    page.heading("Shared", &count(groups.len() as u64, "group"));
    for mut group in groups.iter().take(most).map(|&it| it.clone()) {
        own_first(&mut group.sites);
        sharing::group(page, &group, most_sites);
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
    page.heading(
        "Not shared",
        &format!("{} of the program's largest repeats", repeats.len()),
    );
    for mut repeat in repeats.iter().take(most).map(|&it| it.clone()) {
        own_first(&mut repeat.sites);
        sharing::repeat(page, &repeat, most_sites);
    }
    if groups.len().max(repeats.len()) > most {
        page.paragraph("`-v` lists all.");
    }
    sharing::notes(page, report);
    Ok(())
}

/// The one path that `query` means, and the names of its instances.
fn resolve<'r>(report: &'r Report, query: &str) -> Result<(String, BTreeSet<&'r str>)> {
    let groups = report.groups.iter().flat_map(|it| &it.sites);
    let sites = groups.chain(report.repeats.iter().flat_map(|it| &it.sites));
    let named = (report.items.iter())
        .filter(|it| !matches!(it.kind, Some(ItemKind::Constants | ItemKind::Other)));
    let names: BTreeSet<&str> = (sites.flat_map(functions))
        .chain(named.flat_map(|it| &it.instances).map(|it| &*it.name))
        .chain(report.protections.keys().map(String::as_str))
        .chain(report.left_alone.keys().map(String::as_str))
        .collect();
    let paths: Vec<_> = names.iter().map(|name| Report::path_of(name)).collect();
    let known: Vec<_> = paths.iter().map(String::as_str).zip(names).collect();
    let path = lookup::best(&known, query, "function")?.with_context(|| {
        format!(
            "`{}` has no function `{query}`: it may be inlined in its caller, or its symbol stripped",
            plain(&report.program)
        )
    })?;
    let instances = known.iter().filter(|it| it.0 == path);
    Ok((path.to_owned(), instances.map(|it| it.1).collect()))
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
