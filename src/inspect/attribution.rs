//! Gives each part of a program its crate and its owner, and each byte its cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::anatomy::Anatomy;
use super::causes::Cause;
use super::constants::{self, Content};
use super::debug_info::Location;
use super::naming::{Naming, path_of, path_of_function};
use super::rows::SourceSite;
use crate::graph::Edge;
use crate::names::{is_shared, is_shared_code, is_standard};
use crate::records::{Decisions, GroupKind};

/// Unused bytes up to this many only align what follows.
const WIDEST_PADDING: u64 = 15;

pub(super) struct Attribution<'a> {
    pub anatomy: &'a Anatomy<'a>,
    pub naming: &'a Naming<'a>,
    /// By part.
    pub parts: Vec<Attributed>,
}

#[derive(Clone)]
pub(super) struct Attributed {
    pub crate_name: Option<String>,
    /// Itself, if it has a name of its own.
    pub owner: Option<Owner>,
    /// Of the part as a whole.
    pub cause: Cause,
    /// For a function, the cause of each byte.
    causes: Vec<Cause>,
    pub is_padding: bool,
}

/// The function or static that a part's constants count to.
#[derive(Clone)]
pub(super) struct Owner {
    pub path: String,
    crate_name: Option<String>,
}

/// A function of the debug info, and a place in it.
pub(super) type Frame = (usize, Option<Location>);

impl<'a> Attribution<'a> {
    pub fn of(
        anatomy: &'a Anatomy<'a>,
        naming: &'a Naming<'a>,
        decisions: Option<&Decisions>,
    ) -> Self {
        let groups = decisions.iter().flat_map(|it| &it.groups);
        let merged = groups.filter(|it| it.kind == GroupKind::Functions);
        let merged: FxHashMap<&str, &str> = merged
            .filter_map(|it| Some((&*it.symbol, &*it.sites.first()?.symbol)))
            .collect();
        let by_name = |symbol: Option<&str>| {
            // A merged body stands for the functions that it was made from.
            let mut stands_for = symbol;
            for _ in 0..=merged.len() {
                let Some(&member) = stands_for.and_then(|it| merged.get(it)) else {
                    break;
                };
                stands_for = Some(member);
            }
            let own_name = |it| naming.function(it).map_or("", |it| &it.name);
            let crate_name = stands_for.and_then(|it| naming.crate_of(it));
            Attributed {
                owner: stands_for.filter(|it| !is_shared_code(it)).map(|it| Owner {
                    path: path_of(it),
                    crate_name: crate_name.clone(),
                }),
                crate_name,
                cause: stands_for.map_or(Cause::Rest, |it| Cause::of_function(it, own_name(it))),
                causes: Vec::new(),
                is_padding: false,
            }
        };
        let mut all = Self {
            anatomy,
            naming,
            parts: anatomy.parts.iter().map(|it| by_name(it.symbol)).collect(),
        };
        all.find_causes_of_bytes();
        all.spread_causes();
        all.adopt();
        all.name_constants();
        all
    }

    /// The frames of a use, the innermost first.
    pub fn frames(&self, edge: &Edge) -> Vec<Frame> {
        let (info, at) = (self.naming.info, self.anatomy.mention(edge).map(|it| it.at));
        let Some((at, scope)) = at.and_then(|at| Some((at, info.scope_at(at)?))) else {
            return Vec::new();
        };
        let frames = info.frames(scope, info.row(at).and_then(|it| it.location));
        // An instruction that stands for several lines has none, and its function's first comes nearest.
        let placed = |(function, at): Frame| (function, at.or(info.functions[function].declared));
        frames.map(placed).collect()
    }

    /// The innermost frame outside the standard library, where there is code that someone could change.
    fn foreground(&self, frames: &[Frame]) -> Option<Frame> {
        let is_outside = |it: &&Frame| {
            let crate_name = &self.naming.info.functions[it.0].crate_name;
            !crate_name.as_deref().is_some_and(is_standard)
        };
        frames.iter().find(is_outside).or(frames.last()).copied()
    }

    /// The innermost frame in the project's own files.
    pub fn own_frame(&self, frames: &[Frame]) -> Option<Frame> {
        let is_own = |at: Location| self.naming.paths.is_own(self.naming.info.file(at));
        frames.iter().find(|it| it.1.is_some_and(is_own)).copied()
    }

    /// The frame to show for a use: the project's own if there is one.
    pub fn shown_frame(&self, frames: &[Frame]) -> Option<Frame> {
        self.own_frame(frames).or(self.foreground(frames))
    }

    /// A frame within the part `user`. Without one, only the function is known.
    pub fn site(&self, user: usize, frame: Option<Frame>) -> SourceSite {
        let (naming, holder) = (
            self.naming,
            self.anatomy.parts[user].symbol.unwrap_or_default(),
        );
        match frame {
            Some((function, at)) => naming.site(holder, &naming.info.functions[function], at),
            None => SourceSite {
                function: naming.instance(holder),
                ..SourceSite::default()
            },
        }
    }

    /// The part's bytes of flash, by cause.
    pub fn bytes_by_cause(&self, part: usize) -> BTreeMap<Cause, u64> {
        let (own, mut bytes) = (&self.parts[part], BTreeMap::new());
        for run in own.causes.chunk_by(|a, b| a == b) {
            *bytes.entry(run[0]).or_default() += run.len() as u64;
        }
        if own.causes.is_empty() {
            bytes.insert(own.cause, self.anatomy.parts[part].flash_bytes());
        }
        bytes
    }

    /// Why the user names what it uses: for itself, or to pass it to the function that it calls next.
    pub fn cause_of_use(&self, user: usize, edge: &Edge) -> Cause {
        let (own, mention) = (&self.parts[user], self.anatomy.mention(edge));
        let offset = mention.map(|it| (it.at - self.anatomy.parts[user].range.start) as usize);
        let here = offset
            .and_then(|it| own.causes.get(it).copied())
            .unwrap_or(own.cause);
        let next = mention.and_then(|it| self.anatomy.holding(it.next_call?));
        let is_constant = self.anatomy.parts[edge.to].symbol.is_none();
        match next.map(|it| self.parts[it].cause) {
            Some(cause @ (Cause::Logging | Cause::Debug)) if is_constant && !here.spreads() => {
                cause
            }
            _ => here,
        }
    }

    /// In a function whose name gives it no cause, inlined code and calls may have theirs.
    fn find_causes_of_bytes(&mut self) {
        let (anatomy, info) = (self.anatomy, self.naming.info);
        let of_function: Vec<Cause> = (info.functions.iter())
            .map(|it| Cause::of_function(it.symbol.as_ref().unwrap_or(&it.name), &it.name))
            .collect();
        let mut of_scope: Vec<Cause> = Vec::with_capacity(info.scopes.len());
        for scope in &info.scopes {
            let (outer, own) = (
                scope.parent.map(|it| of_scope[it]),
                of_function[scope.function],
            );
            let is_library = info.functions[scope.function]
                .crate_name
                .as_deref()
                .is_some_and(is_standard);
            of_scope.push(match outer {
                Some(outer) if outer.spreads() || is_library && own == Cause::Rest => outer,
                _ => own,
            });
        }
        let named: Vec<Cause> = self.parts.iter().map(|it| it.cause).collect();
        for (index, (part, own)) in anatomy.parts.iter().zip(&mut self.parts).enumerate() {
            if !part.is_function || !part.is_in_flash || own.cause.spreads() {
                continue;
            }
            let of_byte = |scope: Option<usize>| {
                scope
                    .filter(|&it| info.scopes[it].parent.is_some())
                    .map_or(own.cause, |it| of_scope[it])
            };
            let mut causes: Vec<Cause> = info
                .scopes_by_byte(&part.range)
                .into_iter()
                .map(of_byte)
                .collect();
            let mut mark = |start: u64, end: u64, cause: Cause| {
                let offset = |at: u64| (at.min(part.range.end) - part.range.start) as usize;
                let bytes = causes[offset(start)..offset(end)].iter_mut();
                bytes
                    .filter(|it| !it.spreads() || cause == Cause::Panics)
                    .for_each(|it| *it = cause);
            };
            for edge in anatomy
                .graph
                .uses(index)
                .iter()
                .filter(|it| named[it.to].spreads())
            {
                if let Some((at, bytes)) = anatomy
                    .mention(edge)
                    .and_then(|it| Some((it.at, it.call_bytes?)))
                {
                    mark(at, at + bytes, named[edge.to]);
                }
            }
            let first = anatomy
                .panicking
                .partition_point(|it| it.start < part.range.start);
            let panicking = anatomy.panicking[first..]
                .iter()
                .take_while(|it| it.start < part.range.end);
            panicking.for_each(|it| mark(it.start, it.end, Cause::Panics));
            for (string, mention) in anatomy.strings_in(index) {
                let offset = |at: u64| (at - part.range.start) as usize;
                let callee = mention.next_call.and_then(|it| anatomy.holding(it));
                let cause = match (causes.get(offset(mention.at)), callee.map(|it| named[it])) {
                    (Some(&here), _) if here.spreads() => here,
                    (_, Some(next @ (Cause::Logging | Cause::Debug))) => next,
                    _ => Cause::Text,
                };
                causes[offset(string.range.start)..offset(string.range.end)].fill(cause);
            }
            own.causes = causes;
        }
    }

    /// What only code with a cause uses has that cause.
    fn spread_causes(&mut self) {
        let (anatomy, graph) = (self.anatomy, &self.anatomy.graph);
        let is_plain = |user: usize, edge: &Edge| !self.cause_of_use(user, edge).spreads();
        let stays = graph.reached_from(anatomy.roots.iter().copied(), is_plain);
        for &(part, reached) in &anatomy.nearest_first {
            let Some((user, edge)) = reached.filter(|_| !self.parts[part].cause.spreads()) else {
                continue;
            };
            let cause = self.cause_of_use(user, &edge);
            let is_shared_async = || {
                anatomy.parts[part].symbol.is_some_and(is_shared_code)
                    && graph
                        .users(part)
                        .all(|(user, edge)| self.cause_of_use(user, edge) == Cause::Async)
            };
            if !stays[part] && cause.spreads() {
                (self.parts[part].cause, self.parts[part].causes) = (cause, Vec::new());
            } else if is_shared_async() {
                let own = &mut self.parts[part];
                (own.causes.iter_mut().chain([&mut own.cause]))
                    .filter(|it| **it == Cause::Rest)
                    .for_each(|it| *it = Cause::Async);
            }
        }
    }

    /// A part without a crate takes that of the code which uses it. Shared code takes that of most sites.
    fn adopt(&mut self) {
        let (anatomy, info) = (self.anatomy, self.naming.info);
        for &(part, reached) in &anatomy.nearest_first {
            let own = &self.parts[part];
            let Some((user, edge)) =
                reached.filter(|_| own.crate_name.is_none() || own.owner.is_none())
            else {
                continue;
            };
            let owner_at = |user: usize, frame: Option<Frame>| {
                let function = frame.map(|it| &info.functions[it.0]);
                let described = function.filter(|it| !is_shared(&it.name)).and_then(|it| {
                    Some(Owner {
                        crate_name: Some(it.crate_name.clone()?),
                        path: path_of_function(it),
                    })
                });
                described.or_else(|| self.parts[user].owner.clone())
            };
            let owner = owner_at(user, self.foreground(&self.frames(&edge)));
            let mut crate_name = owner.as_ref().and_then(|it| it.crate_name.clone());
            if anatomy.parts[part].symbol.is_some_and(is_shared_code) {
                let mut counts: BTreeMap<String, usize> = BTreeMap::new();
                let sites = anatomy.graph.users(part).filter_map(|(user, edge)| {
                    owner_at(user, self.frames(edge).first().copied())?.crate_name
                });
                sites.for_each(|it| *counts.entry(it).or_default() += 1);
                crate_name = counts
                    .into_iter()
                    .min_by_key(|it| Reverse(it.1))
                    .map(|it| it.0);
            }
            let own = &mut self.parts[part];
            own.crate_name = own.crate_name.take().or(crate_name);
            own.owner = own.owner.take().or(owner).map(|owner| Owner {
                crate_name: owner.crate_name.or_else(|| own.crate_name.clone()),
                ..owner
            });
        }
        for &root in &anatomy.roots {
            let part = &anatomy.parts[root];
            let follows = root
                .checked_sub(1)
                .filter(|&it| anatomy.parts[it].section == part.section);
            if let Some(before) = follows
                && part.symbol.is_none()
                && part.size() <= WIDEST_PADDING
                && anatomy.graph.uses(root).is_empty()
                && constants::content(part.contents) == Content::Other
            {
                self.parts[root].crate_name = self.parts[before].crate_name.clone();
                self.parts[root].is_padding = true;
            }
        }
    }

    /// Paths, the locations that hold them, and text that no other cause explains.
    fn name_constants(&mut self) {
        let (parts, graph) = (&self.anatomy.parts, &self.anatomy.graph);
        let content =
            |part: usize| match parts[part].symbol.is_none() && graph.uses(part).is_empty() {
                true => constants::content(parts[part].contents),
                false => Content::Other,
            };
        let contents: Vec<Content> = graph.nodes().map(content).collect();
        for (part, own) in self.parts.iter_mut().enumerate() {
            let holds_path = || {
                graph
                    .uses(part)
                    .iter()
                    .any(|it| contents[it.to] == Content::Path)
            };
            own.cause = match contents[part] {
                Content::Path => Cause::Paths,
                Content::Text if !own.cause.spreads() => Cause::Text,
                Content::Other
                    if parts[part].symbol.is_none() && holds_path() && !own.cause.spreads() =>
                {
                    Cause::Panics
                }
                _ => own.cause,
            };
        }
    }
}
