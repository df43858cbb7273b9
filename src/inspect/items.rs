//! Lists a program's bytes by cause, crate and item, its statics, and what uses what.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::attribution::Attribution;
use super::causes::Cause;
use super::constants::{self, Content};
use super::naming::{path_of, path_of_function};
use super::report::Report;
use super::rows::{Holder, Inlined, Instance, Item, ItemKind, NamedSize, Static, Use};
use super::tables;
use crate::names::{SHARED, is_shared, is_shared_machine_code};

const NO_CRATE: &str = "[no crate]";

/// An item, and its bytes of each cause.
type ItemByCause = (Item, BTreeMap<Cause, u64>);

#[derive(Default)]
struct Lists {
    /// By crate, name, section and kind.
    items: BTreeMap<(String, String, usize, ItemKind), ItemByCause>,
    /// By crate and name.
    inlined: BTreeMap<(String, String), Inlined>,
}

/// `report` has its sections. `word` is the size of an address.
pub(super) fn add(report: &mut Report, all: &Attribution<'_>, word: usize) {
    let mut lists = Lists::default();
    for (id, part) in all
        .anatomy
        .parts
        .iter()
        .enumerate()
        .filter(|it| it.1.is_in_flash)
    {
        let section = &report.sections[part.section].name;
        if part.symbol.is_some() || !tables::describes_others(section) {
            lists.add_part(id, section, all);
            continue;
        }
        let mut by_crate: BTreeMap<Option<&str>, u64> = BTreeMap::new();
        for (subject, bytes) in tables::entries(part, section, word, all.anatomy) {
            let crate_name = subject.and_then(|it| all.parts[it].crate_name.as_deref());
            *by_crate.entry(crate_name).or_default() += bytes;
        }
        for (crate_name, bytes) in by_crate.into_iter().filter(|it| it.1 > 0) {
            let name =
                crate_name.map_or(format!("[{section}]"), |it| format!("{it}::{{{section}}}"));
            let (item, causes) =
                lists.item(crate_name, &name, (part.section, section), ItemKind::Other);
            item.instances.push(Instance {
                name,
                bytes,
                ..Instance::default()
            });
            *causes.entry(Cause::Rest).or_default() += bytes;
        }
    }

    let mut causes = BTreeMap::from(Cause::ALL.map(|it| (it, 0)));
    let mut crates: BTreeMap<String, u64> = BTreeMap::new();
    for (mut item, own) in lists.items.into_values() {
        item.bytes = item.instances.iter().map(|it| it.bytes).sum();
        item.instances.sort_by_key(|it| Reverse(it.bytes));
        item.cause = own
            .iter()
            .max_by_key(|it| it.1)
            .map(|it| it.0.name().to_owned());
        own.into_iter()
            .for_each(|(cause, bytes)| *causes.entry(cause).or_default() += bytes);
        *crates.entry(item.crate_name.clone()).or_default() += item.bytes - item.inlined_bytes;
        report.items.push(item);
    }
    for mut inlined in lists.inlined.into_values() {
        inlined.holders.sort_by_key(|it| Reverse(it.bytes));
        *crates.entry(inlined.crate_name.clone()).or_default() += inlined.bytes;
        report.inlined.push(inlined);
    }
    let mut causes = Vec::from_iter(causes);
    causes.sort_by_key(|&(cause, bytes)| (cause == Cause::Rest, Reverse(bytes)));
    let named = |(name, bytes): (String, u64)| NamedSize { name, bytes };
    report.causes = causes
        .into_iter()
        .map(|(it, bytes)| named((it.name().to_owned(), bytes)))
        .collect();
    report.crates = crates
        .into_iter()
        .filter(|it| it.1 > 0)
        .map(named)
        .collect();
    report.crates.sort_by_key(|it| Reverse(it.bytes));
    report.items.sort_by_key(|it| Reverse(it.bytes));
    report.inlined.sort_by_key(|it| Reverse(it.bytes));
    report.statics = statics(report, all);
    if all.anatomy.has_uses {
        let is_listed = |&it: &usize| {
            all.anatomy.parts[it].symbol.is_some() || !all.anatomy.graph.uses(it).is_empty()
        };
        report.entry_points = all
            .anatomy
            .roots
            .iter()
            .copied()
            .filter(is_listed)
            .collect();
        report.uses = uses(all);
    }
}

impl Lists {
    fn item(
        &mut self,
        crate_name: Option<&str>,
        name: &str,
        (index, section): (usize, &str),
        kind: ItemKind,
    ) -> &mut ItemByCause {
        let crate_name = crate_name.unwrap_or(NO_CRATE).to_owned();
        let key = (crate_name.clone(), name.to_owned(), index, kind);
        let new = || Item {
            name: name.to_owned(),
            crate_name,
            section: section.to_owned(),
            bytes: 0,
            inlined_bytes: 0,
            kind: Some(kind),
            cause: None,
            file: None,
            line: None,
            instances: Vec::new(),
        };
        self.items
            .entry(key)
            .or_insert_with(|| (new(), BTreeMap::new()))
    }

    fn add_part(&mut self, id: usize, section: &str, all: &Attribution<'_>) {
        let (part, own) = (&all.anatomy.parts[id], &all.parts[id]);
        let within_crate = |what: &str| match &own.crate_name {
            Some(crate_name) => format!("{crate_name}::{{{what}}}"),
            None => format!("[{what}]"),
        };
        let (name, kind) = match (part.symbol, &own.owner) {
            (Some(symbol), _) if is_shared_machine_code(symbol) => {
                (within_crate("shared machine code"), ItemKind::Function)
            }
            (Some(symbol), _) if is_shared(symbol) => (
                format!("{}.shared", symbol.split(SHARED).next().unwrap_or_default()),
                ItemKind::Function,
            ),
            (Some(symbol), _) if part.is_function => (path_of(symbol), ItemKind::Function),
            (Some(symbol), _) => (path_of(symbol), ItemKind::Static),
            (None, _) if own.is_padding => (within_crate("padding"), ItemKind::Other),
            (None, Some(owner)) => (
                format!("{}::{{{}}}", owner.path, constants_of(own.cause)),
                ItemKind::Constants,
            ),
            (None, None) => (format!("[{section}]"), ItemKind::Other),
        };
        let inlined_bytes = if part.is_function {
            self.add_inlined(id, all)
        } else {
            0
        };
        let (item, causes) = self.item(
            own.crate_name.as_deref(),
            &name,
            (part.section, section),
            kind,
        );
        for (cause, bytes) in all.bytes_by_cause(id) {
            *causes.entry(cause).or_default() += bytes;
        }
        item.inlined_bytes += inlined_bytes;
        if let Some(function) = part.symbol.and_then(|it| all.naming.function(it)) {
            (item.file, item.line) = all.naming.place(function.declared);
        }
        let (bytes, has_references) = (part.size(), !all.anatomy.graph.uses(id).is_empty());
        // Bytes of which nothing is known stand as one.
        let is_nameless = kind == ItemKind::Other
            && !has_references
            && !matches!(own.cause, Cause::Paths | Cause::Text);
        match item
            .instances
            .iter_mut()
            .find(|it| is_nameless && it.id.is_none())
        {
            Some(instance) => instance.bytes += bytes,
            None if is_nameless => item.instances.push(Instance {
                name,
                bytes,
                ..Instance::default()
            }),
            None => item.instances.push(Instance {
                name: instance_name(id, section, all),
                bytes,
                strings: Vec::from_iter(
                    all.anatomy
                        .strings_in(id)
                        .map(|it| quote(it.0.contents, all)),
                ),
                id: Some(id),
            }),
        }
    }

    /// Returns the bytes that count to other functions.
    fn add_inlined(&mut self, id: usize, all: &Attribution<'_>) -> u64 {
        let (naming, info) = (all.naming, all.naming.info);
        let mut by_scope: IndexMap<usize, u64> = IndexMap::new();
        for run in info
            .scopes_by_byte(&all.anatomy.parts[id].range)
            .chunk_by(|a, b| a == b)
        {
            // With line tables alone, an inlined function has no path.
            let has_crate = |&it: &usize| {
                info.functions[info.scopes[it].function]
                    .crate_name
                    .is_some()
            };
            let scope = run[0].and_then(|it| info.outwards(it).find(has_crate));
            if let Some(scope) = scope.filter(|&it| info.scopes[it].parent.is_some()) {
                *by_scope.entry(scope).or_default() += run.len() as u64;
            }
        }
        for (&scope, &bytes) in &by_scope {
            let function = &info.functions[info.scopes[scope].function];
            let key = (
                function.crate_name.clone().unwrap_or_default(),
                path_of_function(function),
            );
            let inlined = self
                .inlined
                .entry(key)
                .or_insert_with_key(|(crate_name, name)| {
                    let (file, line) = naming.place(function.declared);
                    Inlined {
                        name: name.clone(),
                        crate_name: crate_name.clone(),
                        bytes: 0,
                        file,
                        line,
                        holders: Vec::new(),
                    }
                });
            inlined.bytes += bytes;
            match inlined.holders.last_mut().filter(|it| it.id == id) {
                Some(holder) => holder.bytes += bytes,
                None => {
                    let callers: Vec<_> = info.frames(scope, None).skip(1).collect();
                    let call = all.shown_frame(&callers);
                    let (file, line) = naming.place(call.and_then(|it| it.1));
                    inlined.holders.push(Holder {
                        id,
                        bytes,
                        file,
                        line,
                    });
                }
            }
        }
        by_scope.values().sum()
    }
}

/// A function's constants are one item for each cause.
fn constants_of(cause: Cause) -> &'static str {
    match cause {
        Cause::Panics => "panic data",
        Cause::Paths => "paths",
        Cause::Text => "text",
        Cause::Debug => "Debug data",
        Cause::Logging => "log data",
        Cause::Formatting => "format data",
        _ => "constants",
    }
}

/// A constant is shown by its text, or else by what it points to.
fn instance_name(id: usize, section: &str, all: &Attribution<'_>) -> String {
    let (parts, paths) = (&all.anatomy.parts, &all.naming.paths);
    let (part, uses) = (&parts[id], all.anatomy.graph.uses(id));
    if let Some(symbol) = part.symbol {
        return all.naming.instance(symbol);
    }
    let text = || constants::text(part.contents);
    match constants::content(part.contents) {
        _ if all.parts[id].owner.is_none() && !uses.is_empty() => format!("[{section}]"),
        _ if uses.iter().any(|it| parts[it.to].is_function) => "[table of functions]".to_owned(),
        _ if uses.iter().any(|it| all.parts[it.to].cause == Cause::Paths) => {
            "[source locations]".to_owned()
        }
        _ if !uses.is_empty() => "[table of references]".to_owned(),
        Content::Path if text().matches(".rs").count() > 1 => {
            "[packed names of source files]".to_owned()
        }
        Content::Path => format!("\"{}\"", paths.short(&text())),
        Content::Text => quote(part.contents, all),
        Content::Other => "[data]".to_owned(),
    }
}

fn quote(bytes: &[u8], all: &Attribution<'_>) -> String {
    constants::quoted(&all.naming.paths.short_within(&constants::text(bytes)))
}

/// They add up to the static RAM.
fn statics(report: &Report, all: &Attribution<'_>) -> Vec<Static> {
    let (mut statics, mut listed) = (Vec::new(), vec![0; report.sections.len()]);
    for (id, part) in all.anatomy.parts.iter().enumerate() {
        let (section, own) = (&report.sections[part.section], &all.parts[id]);
        let name = match (part.symbol, &own.owner) {
            _ if section.ram_bytes == 0 => continue,
            (Some(symbol), _) => all.naming.instance(symbol),
            (None, Some(owner)) => format!("{}::{{data}}", owner.path),
            (None, None) => continue,
        };
        listed[part.section] += part.size();
        statics.push(Static {
            name,
            crate_name: own.crate_name.as_deref().unwrap_or(NO_CRATE).to_owned(),
            section: section.name.clone(),
            bytes: part.size(),
            id: Some(id),
        });
    }
    for (section, named) in report.sections.iter().zip(listed) {
        let bytes = section.ram_bytes.saturating_sub(named);
        statics.extend((bytes > 0).then(|| Static {
            name: format!("[{}]", section.name),
            crate_name: NO_CRATE.to_owned(),
            section: section.name.clone(),
            bytes,
            id: None,
        }));
    }
    statics.sort_by_key(|it| Reverse(it.bytes));
    statics
}

fn uses(all: &Attribution<'_>) -> Vec<Use> {
    let (graph, mut found) = (&all.anatomy.graph, IndexMap::new());
    for (user, edge) in graph
        .nodes()
        .flat_map(|user| graph.uses(user).iter().map(move |it| (user, it)))
    {
        let known = found.entry((user, edge.to)).or_insert(Use {
            user,
            used: edge.to,
            is_call: false,
            inlined: None,
            file: None,
            line: None,
        });
        known.is_call |= edge.is_call();
        if known.line.is_none()
            && let frame @ Some(_) = all.shown_frame(&all.frames(edge))
        {
            let site = all.site(user, frame);
            (known.inlined, known.file, known.line) = (site.inlined, site.file, site.line);
        }
    }
    found.into_values().collect()
}
