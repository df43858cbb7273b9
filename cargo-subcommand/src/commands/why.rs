//! `cargo outline why`: what keeps a function or a constant in the program, and what it keeps.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use outline::{Inlined, ItemKind, Report, Use};

use super::report::sharing::at;
use super::report::{find, lookup, sharing};
use crate::cli::WhyFlags;
use crate::ui::page::Page;
use crate::ui::table::{Table, plain};
use crate::ui::terminal::{self, count};

const FEW_CHAINS: usize = 3;
const FEW_ROWS: usize = 10;

/// An instance or a static.
#[derive(Clone, Copy, Default)]
struct Node<'r> {
    name: &'r str,
    /// That of its item. A constant may be asked for by either.
    path: &'r str,
    cause: Option<&'r str>,
    is_constant: bool,
    flash_bytes: u64,
    ram_bytes: u64,
}

struct Answer<'r> {
    report: &'r Report,
    nodes: HashMap<usize, Node<'r>>,
    page: Page,
}

pub fn run(flags: &WhyFlags) -> Result<ExitCode> {
    let args = flags.project.cargo_args();
    let report = find::by_name(flags.program.as_deref(), &args)?.report;
    ensure!(
        !report.entry_points.is_empty(),
        "what uses each function of `{}` is unknown\nThat needs an ELF or WebAssembly program from \
         `cargo outline build`, or a report that this version has saved of one.",
        plain(&report.program)
    );
    let mut answer = Answer {
        report: &report,
        nodes: nodes(&report),
        page: Page::new(false, args.has("--verbose")),
    };
    answer.tell(&flags.item)?;
    sharing::notes(&mut answer.page, &report);
    terminal::output(&answer.page.finish(), None)
}

fn nodes(report: &Report) -> HashMap<usize, Node<'_>> {
    let mut nodes: HashMap<usize, Node<'_>> = HashMap::new();
    for item in &report.items {
        for instance in &item.instances {
            let node = Node {
                name: &instance.name,
                path: &item.name,
                cause: item.cause.as_deref(),
                is_constant: matches!(item.kind, Some(ItemKind::Constants | ItemKind::Other)),
                flash_bytes: instance.bytes,
                ram_bytes: 0,
            };
            nodes.extend(instance.id.map(|id| (id, node)));
        }
    }
    for it in &report.statics {
        let (name, path) = (&*it.name, &*it.name);
        let node = it.id.map(|id| {
            nodes.entry(id).or_insert(Node {
                name,
                path,
                ..Node::default()
            })
        });
        node.into_iter().for_each(|node| node.ram_bytes = it.bytes);
    }
    nodes
}

impl<'r> Answer<'r> {
    fn tell(&mut self, query: &str) -> Result<()> {
        let report = self.report;
        let mut known: Vec<(&str, &str)> = Vec::new();
        for node in self.nodes.values() {
            known.push((
                node.path,
                if node.is_constant {
                    node.path
                } else {
                    node.name
                },
            ));
            known.extend(
                node.is_constant
                    .then_some((node.name, node.name.trim_matches('"'))),
            );
        }
        for item in &report.items {
            let strings = item.instances.iter().flat_map(|it| &it.strings);
            known.extend(strings.map(|it| (&*item.name, it.trim_matches('"'))));
        }
        known.extend(report.inlined.iter().map(|it| (&*it.name, &*it.name)));
        let is_cause = self.nodes.values().any(|it| it.cause == Some(query));
        let found = if is_cause {
            Some(query)
        } else {
            lookup::best(&known, query, "item")?
        };
        let name = found.with_context(|| {
            format!(
                "`{}` has no function, static or string `{query}`\n`cargo outline report -v` lists them.",
                plain(&report.program)
            )
        })?;
        // One instance may be asked for by its whole name.
        let is_instance = query != name
            && self
                .nodes
                .values()
                .any(|it| it.name == query && !it.is_constant);
        let fits = |it: &Node<'_>| match () {
            () if is_cause => it.cause == Some(query),
            () if is_instance => it.name == query,
            () => it.path == name || it.name == name,
        };
        let ids: Vec<usize> = self
            .nodes
            .iter()
            .filter(|it| fits(it.1))
            .map(|it| *it.0)
            .collect();
        if is_cause {
            self.page.paragraph(
                "A cause stands for the functions and constants in which most bytes have it.",
            );
        } else if !name.contains(query) && !is_instance {
            self.page.paragraph(&format!(
                "`{query}` is in the type arguments or in a string of this function."
            ));
        }
        if !ids.is_empty() {
            self.tell_of_instances(if is_instance { query } else { name }, &ids);
        }
        let inlined = report
            .inlined
            .iter()
            .filter(|it| it.name == name && !is_instance);
        inlined.for_each(|it| self.tell_of_inlined(it));
        Ok(())
    }

    fn node(&self, id: usize) -> Node<'r> {
        self.nodes.get(&id).copied().unwrap_or(Node {
            name: "[unnamed]",
            ..Node::default()
        })
    }

    fn sizes(&self, ids: &[usize]) -> String {
        let sum = |bytes: fn(Node<'_>) -> u64| {
            ids.iter()
                .map(|&it| u128::from(bytes(self.node(it))))
                .sum::<u128>()
        };
        match (sum(|it| it.flash_bytes), sum(|it| it.ram_bytes)) {
            (flash, 0) => format!("{flash} bytes of flash"),
            (0, ram) => format!("{ram} bytes of RAM"),
            (flash, ram) => format!("{flash} bytes of flash and {ram} of RAM"),
        }
    }

    fn most(&self, few: usize) -> usize {
        if self.page.is_full { usize::MAX } else { few }
    }

    fn tell_of_instances(&mut self, name: &str, ids: &[usize]) {
        let mut why = self.report.why(ids);
        let instances = count(ids.len() as u64, "instance");
        self.page
            .title(name, &format!("{} in {instances}", self.sizes(ids)));
        if ids.iter().any(|it| self.report.entry_points.contains(it)) {
            self.page.paragraph(
                "It is an entry point: the processor, a loader or the linker script keeps it.",
            );
        }
        for chain in why.chains.iter().take(self.most(FEW_CHAINS)) {
            self.chain(chain[0].user, chain, None);
        }
        self.more(why.chains.len(), FEW_CHAINS, "more user");

        why.kept
            .sort_by_key(|&it| (Reverse(self.node(it).flash_bytes), it));
        let all = self.sizes(&[ids, &why.kept].concat());
        self.page.paragraph(&match why.kept.len() as u64 {
            0 => format!(
                "Without it, the program would lose {all}. All that it uses has other users."
            ),
            others => format!(
                "Without it, the program would lose {all}, with the {} that only it uses.",
                count(others, "item")
            ),
        });
        let mut table = Table::new(["Flash", "Would go with it"]);
        for node in why
            .kept
            .iter()
            .take(self.most(FEW_ROWS))
            .map(|&it| self.node(it))
            .collect::<Vec<_>>()
        {
            table.row([node.flash_bytes.to_string()], &self.page.name(node.name));
        }
        self.page.table(&table);
        self.more(why.kept.len(), FEW_ROWS, "more item");
    }

    fn tell_of_inlined(&mut self, inlined: &Inlined) {
        let holders = count(inlined.holders.len() as u64, "function");
        self.page.title(
            &inlined.name,
            &format!("{} bytes of flash, inlined in {holders}", inlined.bytes),
        );
        for holder in inlined.holders.iter().take(self.most(FEW_CHAINS)) {
            let chain = self
                .report
                .why(&[holder.id])
                .chains
                .into_iter()
                .next()
                .unwrap_or_default();
            let last = format!(
                "{}, {} bytes inlined{}",
                self.page.name(&inlined.name),
                holder.bytes,
                at(&holder.file, holder.line)
            );
            self.chain(
                chain.first().map_or(holder.id, |it| it.user),
                &chain,
                Some(last),
            );
        }
        self.more(inlined.holders.len(), FEW_CHAINS, "more function");
    }

    fn chain(&mut self, start: usize, uses: &[&Use], last: Option<String>) {
        let step = |it: &&Use| {
            let verb = if it.is_call { "called" } else { "used" };
            let mut text = self.page.name(self.node(it.used).name);
            if it.line.is_some() {
                text += &format!(", {verb}{}", at(&it.file, it.line));
            }
            it.inlined.iter().for_each(|inlined| {
                text += &format!(" in the inlined {}", self.page.name(inlined))
            });
            text
        };
        let steps: Vec<String> = uses.iter().map(step).chain(last).collect();
        self.page.paragraph(&self.page.name(self.node(start).name));
        steps
            .iter()
            .for_each(|it| self.page.line(&format!("  -> {it}")));
    }

    fn more(&mut self, all: usize, few: usize, noun: &str) {
        if let hidden @ 1.. = all.saturating_sub(self.most(few)) {
            self.page
                .paragraph(&format!("`-v` lists {}.", count(hidden as u64, noun)));
        }
    }
}
