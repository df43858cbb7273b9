//! Foresees what the check of the stack would read from the image of a program that is still IR.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::shape::{Shape, Site, Source};
use crate::graph::{CallGraph, Edge, Place, Use};
use crate::ir::{Module, Text};
use crate::names::{is_mangled, is_on_way_to_panic, is_shared};
use crate::verify::stack::{Call, Function, Stacks, plain_symbol};

/// What is assumed of a routine of the runtime that the stock image does not have.
const UNSEEN_FRAME: u64 = 32;

/// The parts of a model that no rewrite changes.
pub(super) struct Setting<'s> {
    pub(super) module: &'s Module,
    pub(super) stock: &'s Stacks,
    /// By function: it stays in backtraces, so it does not jump to shared code that makes calls.
    pub(super) keeps_frame: &'s dyn Fn(usize) -> bool,
}

/// A function that the IR defines.
#[derive(Clone, Copy)]
pub(super) struct Member<'s> {
    pub(super) name: Text,
    pub(super) symbol: &'static str,
    pub(super) is_local: bool,
    /// Without one, it is as in the stock image.
    pub(super) shape: Option<&'s Shape>,
}

struct Builder<'s> {
    setting: &'s Setting<'s>,
    members: &'s [Member<'s>],
    by_name: FxHashMap<Text, usize>,
    by_symbol: FxHashMap<&'s str, usize>,
    functions: Vec<Function>,
    /// The node of each stock function that has one.
    natives: FxHashMap<usize, usize>,
    unfinished: Vec<(usize, usize)>,
    /// The positions of the parameters that each member calls, and the bytes that it then holds.
    parameter_calls: Vec<BTreeSet<(u32, u64)>>,
    in_data: FxHashMap<Text, Vec<usize>>,
}

impl Setting<'_> {
    /// Its functions start with `members`, which start with the module's.
    pub(super) fn model(&self, members: &[Member<'_>]) -> Stacks {
        let defined = || members.iter().zip(0..).filter(|it| it.0.shape.is_some());
        let function = |member: &Member| Function {
            symbols: vec![plain_symbol(member.symbol).to_owned()],
            is_entry: !member.is_local && member.shape.is_some(),
            ..Function::default()
        };
        let mut builder = Builder {
            setting: self,
            members,
            by_name: members.iter().map(|it| it.name).zip(0..).collect(),
            by_symbol: defined()
                .map(|(it, node)| (plain_symbol(it.symbol), node))
                .collect(),
            functions: members.iter().map(function).collect(),
            natives: FxHashMap::default(),
            unfinished: Vec::new(),
            parameter_calls: vec![BTreeSet::new(); members.len()],
            in_data: FxHashMap::default(),
        };
        for node in builder.callees_first() {
            builder.fill(node);
        }
        builder.add_natives();
        Stacks::new(builder.functions)
    }
}

impl<'s> Builder<'s> {
    fn callees_first(&self) -> Vec<usize> {
        let edge = |source: &Source| match source {
            Source::Global(name) => Some(Edge {
                to: *self.by_name.get(name)?,
                how: Use::Call,
                place: Place::Anywhere,
            }),
            _ => None,
        };
        let uses = |member: &Member| {
            let sites = member.shape.into_iter().flat_map(|it| &it.calls);
            sites.flat_map(|it| &it.callees).filter_map(edge).collect()
        };
        let mut order = CallGraph::new(self.members.iter().map(uses).collect()).users_first();
        order.reverse();
        order
    }

    fn fill(&mut self, node: usize) {
        let (member, stock) = (self.members[node], self.setting.stock);
        let Some(shape) = member.shape else {
            if let Some(old) = stock.index_of(member.symbol) {
                self.natives.entry(old).or_insert(node);
                self.unfinished.push((node, old));
            }
            return;
        };
        self.functions[node].frame = shape.frame;
        for site in &shape.calls {
            self.add_site(node, shape, site);
        }
        shape.names.iter().for_each(|&name| self.take(node, name));
        let calls = &self.functions[node].calls;
        let panics = calls.iter().any(|it| self.functions[it.callee].is_panic);
        let is_panic = |name| {
            self.by_name
                .get(name)
                .is_some_and(|&it| self.functions[it].is_panic)
        };
        let returns = shape.exits.iter().any(|named| !named.iter().any(is_panic));
        let old = stock.get(member.symbol);
        let function = &mut self.functions[node];
        function.is_panic =
            is_on_way_to_panic(member.symbol) || old.map_or(panics && !returns, |it| it.is_panic);
        function.is_entry |= old.is_some_and(|it| it.is_entry) && !function.is_panic;
        function.parameter_calls = self.parameter_calls[node].iter().map(|it| it.1).collect();
        function.calls.sort_unstable();
        function.calls.dedup();
        function.takes.sort_unstable();
        function.takes.dedup();
    }

    fn add_site(&mut self, node: usize, shape: &Shape, site: &Site) {
        let mut called = FxHashSet::default();
        for &source in &site.callees {
            let callee = match source {
                Source::Global(name) => self.by_name.get(&name).copied(),
                _ => None,
            };
            let held = match site.is_jump && !callee.is_some_and(|it| self.stays_below(node, it)) {
                true => 0,
                false => shape.frame.max(self.least_frame()),
            };
            self.add_call(node, source, held);
            for (position, more) in callee
                .map(|it| self.parameter_calls[it].clone())
                .unwrap_or_default()
            {
                called.insert(position);
                let argument = site.arguments.iter().find(|it| it.0 == position);
                for &source in argument.map_or(&[Source::Unknown][..], |it| &it.1) {
                    self.add_call(node, source, held + more);
                }
            }
        }
        for (_, sources) in site.arguments.iter().filter(|it| !called.contains(&it.0)) {
            for source in sources {
                if let Source::Global(name) = source {
                    self.take(node, *name);
                }
            }
        }
    }

    /// Whether `caller` is made to call `callee`, where it could jump.
    fn stays_below(&self, caller: usize, callee: usize) -> bool {
        let function = &self.functions[callee];
        self.members
            .get(callee)
            .is_some_and(|it| is_shared(it.symbol))
            && (self.setting.keeps_frame)(caller)
            && (function.calls.iter().any(|it| it.held > 0)
                || !function.pointer_calls.is_empty()
                || !function.parameter_calls.is_empty())
    }

    /// That of a function that only makes a call.
    fn least_frame(&self) -> u64 {
        if self.setting.module.target.is_arm() {
            8
        } else {
            16
        }
    }

    fn add_call(&mut self, node: usize, source: Source, held: u64) {
        match source {
            Source::Unknown => self.functions[node].pointer_calls.push(held),
            Source::Parameter(position) => _ = self.parameter_calls[node].insert((position, held)),
            Source::Global(name) => {
                let callee = self.callee(name);
                self.functions[node].calls.push(Call { callee, held });
            }
        }
        self.functions[node].frame = self.functions[node].frame.max(held);
    }

    fn callee(&mut self, name: Text) -> usize {
        if let Some(&node) = self.by_name.get(&name) {
            return node;
        }
        let symbol = name.as_str().trim_start_matches('@').trim_matches('"');
        let node = match self.setting.stock.index_of(symbol) {
            Some(old) => self.native(old),
            None => self.add(Function {
                symbols: vec![symbol.to_owned()],
                frame: UNSEEN_FRAME,
                ..Function::default()
            }),
        };
        self.by_name.insert(name, node);
        node
    }

    fn add(&mut self, function: Function) -> usize {
        self.functions.push(function);
        self.parameter_calls.push(BTreeSet::new());
        self.functions.len() - 1
    }

    fn take(&mut self, node: usize, name: Text) {
        let module = self.setting.module;
        if let Some(&function) = self.by_name.get(&name) {
            self.functions[function].is_entry = true;
            return self.functions[node].takes.push(function);
        }
        let found = self.in_data.entry(name).or_insert_with(|| {
            let (mut pending, mut seen) = (Vec::from_iter(module.global(name)), BTreeSet::new());
            while let Some(global) = pending.pop() {
                if seen.insert(global) && global >= module.functions.len() {
                    pending.extend(module.uses_of(global).iter().map(|it| it.to));
                }
            }
            seen.range(..module.functions.len()).copied().collect()
        });
        found
            .iter()
            .for_each(|&it| self.functions[it].is_entry = true);
        self.functions[node].takes.extend(&*found);
    }

    /// The node of a stock function, which is the IR's if that defines it.
    fn native(&mut self, old: usize) -> usize {
        let symbols = &self.setting.stock.functions[old].symbols;
        let defined = symbols.iter().find_map(|it| self.by_symbol.get(&**it));
        if let Some(&node) = defined.or(self.natives.get(&old)) {
            return node;
        }
        let node = self.add(Function::default());
        self.natives.insert(old, node);
        self.unfinished.push((node, old));
        node
    }

    /// What the IR calls, and the assembly that calls the IR.
    fn add_natives(&mut self) {
        let stock = self.setting.stock;
        for (old, function) in stock.functions.iter().enumerate() {
            if function.is_entry && !function.symbols.iter().any(|it| is_mangled(it)) {
                self.native(old);
            }
        }
        while let Some((node, old)) = self.unfinished.pop() {
            let mut function = stock.functions[old].clone();
            for call in &mut function.calls {
                call.callee = self.native(call.callee);
            }
            for taken in &mut function.takes {
                *taken = self.native(*taken);
            }
            self.functions[node] = function;
        }
    }
}
