//! Cuts a program into its functions and constants, and finds which of them uses which.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::constants::{self, Content};
use super::image::{Image, Piece};
use super::tables;
use crate::graph::{CallGraph, Edge, Place, Use};
use crate::target::Target;
use crate::verify::stack::mentions::{Mention, Mentions};
use crate::verify::stack::{Stacks, plain_symbol};

pub(super) struct Anatomy<'a> {
    /// By address. A part's index is its node in the graph, and its `id` in a report.
    pub parts: Vec<Piece<'a>>,
    /// The place of a use is its index into `mentions`, if it has one.
    pub graph: CallGraph,
    pub mentions: Vec<Mention>,
    /// Whether the uses are known. If not, the graph has none.
    pub has_uses: bool,
    /// The program's entry point first, and then all that nothing uses.
    pub roots: Vec<usize>,
    /// All parts, the nearest to a root first, each with the use that reaches it and its user.
    pub nearest_first: Vec<(usize, Option<(usize, Edge)>)>,
    /// See [`Mentions::panicking`]. By address.
    pub panicking: Vec<Range<u64>>,
    /// The part that is `.eh_frame`.
    pub frame_table: Option<usize>,
    /// See [`Mentions::pooled`].
    pooled: Vec<(Mention, u64)>,
}

impl<'a> Anatomy<'a> {
    /// `linked` is the same program with its relocations.
    pub fn of(image: &Image<'a>, linked: Option<(&crate::image::Image, Target)>) -> Self {
        let in_memory = linked.filter(|_| !image.is_wasm);
        let mut mentions = in_memory
            .map(|(it, target)| Mentions::of(it, target))
            .unwrap_or_default();
        mentions.panicking.sort_by_key(|it| it.start);
        let is_table =
            |piece: &Piece<'_>| tables::describes_others(&image.sections[piece.section].name);
        let targets: BTreeSet<u64> = mentions.all.iter().map(|it| it.to).collect();
        let mut parts = Vec::new();
        for piece in &image.pieces {
            let mut cuts = vec![piece.range.start, piece.range.end];
            match piece.symbol.is_some() || is_table(piece) {
                true => {}
                false if in_memory.is_some() => cuts.extend(targets.range(piece.range.clone())),
                false
                    if !image.has_symbols
                        && !image.is_wasm
                        && image.sections[piece.section].name == ".text" => {}
                false => {
                    let runs = constants::runs(piece.contents).into_iter();
                    cuts.extend(
                        runs.flat_map(|it| [it.start, it.end])
                            .map(|at| piece.range.start + at as u64),
                    );
                }
            }
            cuts.sort_unstable();
            cuts.dedup();
            parts.extend(cuts.windows(2).map(|it| piece.part(it[0]..it[1])));
        }
        parts.sort_by_key(|it| (it.range.start, it.is_in_flash));

        let mut uses = vec![Vec::new(); parts.len()];
        for (step, mention) in mentions.all.iter().enumerate() {
            if let (Some(user), Some(to)) =
                (holding(&parts, mention.at), holding(&parts, mention.to))
                && user != to
                && !is_table(&parts[user])
            {
                let how = if mention.call_bytes.is_some() {
                    Use::Call
                } else {
                    Use::Address
                };
                let place = Place::Code { block: 0, step };
                uses[user].push(Edge { to, how, place });
            }
        }
        let is_variable = |it: &Piece<'_>| {
            !it.is_function
                && [".data", ".bss", ".sdata", ".sbss"].contains(&&*image.sections[it.section].name)
        };
        add_merged_statics(&parts, is_variable, &mut uses);
        if let Some((module, target)) = linked.filter(|_| image.is_wasm) {
            add_wasm_calls(&parts, &Stacks::of(module, target), &mut uses);
        }
        let graph = CallGraph::new(uses);
        let entry = in_memory.and_then(|it| holding(&parts, it.0.entry));
        let roots = roots(&graph, entry);
        Self {
            nearest_first: graph.nearest_first(roots.iter().copied()),
            has_uses: linked.is_some(),
            mentions: mentions.all,
            panicking: mentions.panicking,
            pooled: mentions.pooled,
            frame_table: (parts.iter())
                .position(|it| image.sections[it.section].name == ".eh_frame"),
            parts,
            graph,
            roots,
        }
    }

    pub fn holding(&self, address: u64) -> Option<usize> {
        holding(&self.parts, address)
    }

    pub fn mention(&self, edge: &Edge) -> Option<&Mention> {
        match edge.place {
            Place::Code { step, .. } => Some(&self.mentions[step]),
            _ => None,
        }
    }

    /// The strings in a function's literal pools, each with the instruction that takes its address.
    pub fn strings_in(&self, part: usize) -> impl Iterator<Item = (Piece<'a>, &Mention)> {
        let part = &self.parts[part];
        let first = self.pooled.partition_point(|it| it.0.to < part.range.start);
        let within = self.pooled[first..]
            .iter()
            .take_while(|it| it.1 <= part.range.end);
        let all = within.map(|(mention, end)| (part.part(mention.to..*end), mention));
        all.filter(|it| constants::content(it.0.contents) != Content::Other)
    }

    /// The parts that the program would lose with these uses.
    pub fn lost_without(&self, is_cut: impl Fn(usize, &Edge) -> bool) -> Vec<usize> {
        let stays =
            (self.graph).reached_from(self.roots.iter().copied(), |user, edge| !is_cut(user, edge));
        self.graph.nodes().filter(|&it| !stays[it]).collect()
    }
}

fn holding(parts: &[Piece<'_>], address: u64) -> Option<usize> {
    let after = parts.partition_point(|it| it.range.start <= address);
    (after.checked_sub(1)).filter(|&index| parts[index].range.contains(&address))
}

/// Of parts that only use each other, the first is a root.
fn roots(graph: &CallGraph, entry: Option<usize>) -> Vec<usize> {
    let mut roots = Vec::from_iter(entry);
    for members in graph.components() {
        let mut users = members.iter().flat_map(|&it| graph.users(it));
        if users.all(|(user, _)| members.binary_search(&user).is_ok())
            && !entry.is_some_and(|it| members.contains(&it))
        {
            roots.push(members[0]);
        }
    }
    roots[usize::from(entry.is_some())..].sort_unstable();
    roots
}

/// LLVM merges statics that are used together, and the code then names only the first. The linker
/// would have dropped any other static that nothing names.
fn add_merged_statics(
    parts: &[Piece<'_>],
    is_variable: impl Fn(&Piece<'_>) -> bool,
    uses: &mut [Vec<Edge>],
) {
    let mut users = vec![Vec::new(); parts.len()];
    for (user, edges) in uses.iter().enumerate() {
        edges
            .iter()
            .for_each(|&edge| users[edge.to].push((user, edge)));
    }
    let mut first: Option<usize> = None;
    for (to, part) in parts.iter().enumerate().filter(|it| is_variable(it.1)) {
        if !users[to].is_empty() {
            first = Some(to);
        } else if let Some(first) =
            first.filter(|&it| parts[it].section == part.section && part.symbol.is_some())
        {
            (users[first].iter()).for_each(|&(user, edge)| uses[user].push(Edge { to, ..edge }));
        }
    }
}

/// A module has no relocations, so only the calls by name are known.
fn add_wasm_calls(parts: &[Piece<'_>], stacks: &Stacks, uses: &mut [Vec<Edge>]) {
    let named = parts
        .iter()
        .enumerate()
        .filter_map(|(index, it)| Some((plain_symbol(it.symbol?), index)));
    let by_symbol: FxHashMap<&str, usize> = named.collect();
    let part = |function: usize| {
        by_symbol
            .get(&*stacks.functions[function].symbols[0])
            .copied()
    };
    for (index, function) in stacks.functions.iter().enumerate() {
        let Some(user) = part(index) else { continue };
        let callees = function.calls.iter().filter_map(|call| part(call.callee));
        uses[user].extend(callees.filter(|&to| to != user).map(|to| Edge {
            to,
            how: Use::Call,
            place: Place::Anywhere,
        }));
    }
}
