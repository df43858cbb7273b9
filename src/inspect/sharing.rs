//! Lists what a link shared and what it left, as far as that code is in the program.

use std::cmp::Reverse;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attribution::Attribution;
use super::naming::path_of;
use super::report::Report;
use super::rows::{Repeat, SharedGroup, SourceSite};
use crate::records::decisions::{Group, Place};
use crate::records::{Decisions, GroupKind, Reason};
use crate::verify::stack::plain_symbol;

struct Survivors<'a> {
    all: &'a Attribution<'a>,
    /// By symbol. Empty if the program has none.
    parts: FxHashMap<&'a str, usize>,
    /// For each function that was merged or folded, the symbol that has its code now.
    moved: FxHashMap<&'a str, &'a str>,
}

pub(super) fn add(
    report: &mut Report,
    decisions: &Decisions,
    all: &Attribution<'_>,
    aliases: &[(&str, u64)],
) {
    let whole = |it: &&Group| matches!(it.kind, GroupKind::Functions | GroupKind::EqualFunctions);
    let members = decisions.groups.iter().filter(whole).flat_map(|group| {
        (group.sites.iter())
            .map(|it| (&*it.symbol, &*group.symbol))
            .filter(|it| it.0 != it.1)
    });
    let named = all
        .anatomy
        .parts
        .iter()
        .enumerate()
        .filter_map(|(id, it)| Some((it.symbol?, id)));
    let aliases = aliases
        .iter()
        .filter_map(|&(name, at)| Some((name, all.anatomy.holding(at)?)));
    let survivors = Survivors {
        all,
        parts: aliases.chain(named).collect(),
        moved: members.collect(),
    };
    report.groups = survivors.groups(decisions);
    report.repeats = survivors.repeats(decisions);
    report.passes.clone_from(&decisions.passes);
    let name = |symbol: &String| all.naming.instance(symbol);
    let protections = decisions.protections.iter();
    (report.protections).extend(protections.map(|(symbol, it)| (name(symbol), it.clone())));
    (report.left_alone).extend(
        decisions
            .left_alone
            .iter()
            .map(|(symbol, why)| (name(symbol), *why)),
    );
}

impl Survivors<'_> {
    /// The part that has a function's code.
    fn part_with(&self, symbol: &str) -> Option<usize> {
        let chain = std::iter::successors(Some(symbol), |it| self.moved.get(it).copied());
        let parts = chain
            .take(self.moved.len() + 1)
            .filter_map(|it| self.parts.get(it).or(self.parts.get(plain_symbol(it))));
        parts.last().copied()
    }

    fn site(&self, place: &Place) -> SourceSite {
        let naming = self.all.naming;
        let declared = || naming.place(naming.function(&place.symbol).and_then(|it| it.declared));
        let (file, line) = match &place.line {
            Some((file, line)) => (Some(naming.paths.short(file)), Some(*line)),
            None => declared(),
        };
        SourceSite {
            function: naming.instance(&place.symbol),
            inlined: place.inlined.as_deref().map(path_of),
            file,
            line,
        }
    }

    /// Each call of a piece of shared machine code, from the image.
    fn calls_of(&self, part: usize) -> Vec<SourceSite> {
        let (all, anatomy) = (self.all, self.all.anatomy);
        let mut seen = FxHashSet::default();
        let calls = anatomy
            .graph
            .users(part)
            .filter(|it| anatomy.mention(it.1).is_some_and(|it| seen.insert(it.at)));
        let site =
            |(user, edge)| all.site(user, all.frames(edge).into_iter().find(|it| it.1.is_some()));
        calls
            .filter(|it| anatomy.parts[it.0].symbol.is_some())
            .map(site)
            .collect()
    }

    /// One for each part that is shared. A group whose copy was merged again becomes a part of that one.
    fn groups(&self, decisions: &Decisions) -> Vec<SharedGroup> {
        let (anatomy, mut by_part) = (self.all.anatomy, IndexMap::<usize, SharedGroup>::new());
        let copies: FxHashSet<&str> = decisions.groups.iter().map(|it| &*it.symbol).collect();
        for group in &decisions.groups {
            let Some(part) = self.part_with(&group.symbol) else {
                continue;
            };
            let bytes = anatomy.parts[part].size();
            let places = || group.sites.iter();
            let (sites, count): (Vec<_>, _) = match group.kind {
                // Its code is the end of another group's.
                GroupKind::MachineCode if by_part.contains_key(&part) => {
                    (Vec::new(), Some(group.sites.len()))
                }
                GroupKind::MachineCode if anatomy.has_uses => (self.calls_of(part), None),
                GroupKind::MachineCode | GroupKind::Regions => {
                    let live = places().filter(|it| self.part_with(&it.symbol).is_some());
                    (live.map(|it| self.site(it)).collect(), None)
                }
                // A copy's own group has listed the sites that it stands for.
                _ => {
                    let is_listed = |it: &&Place| {
                        copies.contains(&*it.symbol)
                            && (it.symbol != group.symbol || by_part.contains_key(&part))
                    };
                    let sites = places().filter(|it| !is_listed(it)).map(|it| self.site(it));
                    (sites.collect(), Some(group.sites.len()))
                }
            };
            // The copy costs the same, however many of its sites the linker has dropped.
            let (planned, left) = (
                group.sites.len().max(1) as i64,
                count.unwrap_or(sites.len()) as i64,
            );
            let saved_bytes = match left < planned {
                true => (group.saved_bytes + bytes as i64) * left / planned - bytes as i64,
                false => group.saved_bytes,
            };
            let symbol = anatomy.parts[part].symbol.unwrap_or_default();
            let known = by_part.entry(part).or_insert_with(|| SharedGroup {
                name: self.all.naming.instance(symbol),
                kind: group.kind,
                bytes,
                saved_bytes: 0,
                sites: Vec::new(),
            });
            known.saved_bytes += saved_bytes;
            known.sites.extend(sites);
        }
        let mut groups: Vec<_> = by_part
            .into_values()
            .filter(|it| it.sites.len() > 1)
            .collect();
        groups.sort_by_key(|group| Reverse(group.saved_bytes));
        groups
    }

    fn repeats(&self, decisions: &Decisions) -> Vec<Repeat> {
        let protections: FxHashMap<_, _> = decisions
            .protections
            .iter()
            .map(|(a, b)| (&**a, b))
            .collect();
        let repeats = decisions.repeats.iter().filter_map(|repeat| {
            let live = repeat
                .sites
                .iter()
                .filter(|it| self.part_with(&it.symbol).is_some());
            let live: Vec<&Place> = live.collect();
            let protection = live.iter().find_map(|it| protections.get(&*it.symbol));
            let protection = match repeat.reason {
                Reason::Excluded | Reason::Placed => protection.map(ToString::to_string),
                _ => None,
            };
            (live.len() > 1).then(|| Repeat {
                bytes: repeat.bytes * (live.len() as u64 - 1) / (repeat.sites.len() as u64 - 1),
                reason: repeat.reason,
                protection,
                sites: live.iter().map(|it| self.site(it)).collect(),
            })
        });
        let mut repeats: Vec<_> = repeats.collect();
        repeats.sort_by_key(|repeat| Reverse(repeat.bytes));
        repeats
    }
}
