//! A firmware's entry point and interrupt handlers, with their stack and their calls to shared code.

use std::collections::BTreeSet;

use super::depth::{calm_calls, graph};
use super::layout::Layout;
use super::mentions::Listing;
use super::{Stacks, deepest_pointee, plain_symbol};
use crate::graph::CallGraph;
use crate::image::Image;
use crate::names::{demangled, is_mangled, is_shared, is_shared_code};
use crate::records::{Handler, HandlerCost};
use crate::target::Target;

struct Firmware<'i> {
    layout: Layout<'i>,
    stacks: Stacks,
    /// The calls by name that start no panic.
    calls: CallGraph,
    /// The functions that run from the start, outside any handler, without a call that leads to them.
    start_up: BTreeSet<usize>,
}

/// The entry point, and then the handlers with the deepest first.
pub(crate) fn compare(stock: &Image, ours: &Image, target: Target) -> Vec<Handler> {
    let Some(stock) = Firmware::of(stock, target, None) else {
        return Vec::new();
    };
    let Some(ours) = Firmware::of(ours, target, Some(&stock.stacks)) else {
        return Vec::new();
    };
    let (old_calls, new_calls) = (stock.shared_calls(), ours.shared_calls());
    let handler = |index: usize| {
        let (function, reached) = (&ours.stacks.functions[index], ours.reached_from(index));
        let counterpart = stock.stacks.counterpart(function);
        Handler {
            name: demangled(ours.name(index)),
            is_entry_point: ours.is_start(index),
            outlined: ours.cost(index, &new_calls),
            stock: counterpart.map(|it| stock.cost(it, &old_calls)),
            stack_through_pointer: ours.through_any_pointer(index),
            recurses: (reached.iter()).any(|&it| ours.stacks.functions[it].recursion.is_some()),
        }
    };
    let mut all: Vec<_> = ours.entries().map(handler).collect();
    all.sort_by_key(|it| std::cmp::Reverse((it.is_entry_point, it.outlined.stack_bytes)));
    all
}

/// For the entry point and the deepest handler. Handlers that interrupt each other take more.
pub(crate) fn worst_stack(all: &[Handler], target: Target) -> Option<u64> {
    let (start, handlers) = all.split_first().filter(|it| it.0.is_entry_point)?;
    let worst = |it: &Handler| it.stack_through_pointer.unwrap_or(it.outlined.stack_bytes);
    let deepest = handlers.iter().map(worst).max();
    let interrupt = deepest.map_or(0, |bytes| bytes + target.exception_frame_bytes());
    Some(worst(start) + interrupt)
}

/// Each symbol of a handler or of what it calls by name, apart from panics, with that handler's name.
pub(crate) fn with_callees(image: &Image, target: Target) -> Vec<(String, String)> {
    let Some(firmware) = Firmware::of(image, target, None) else {
        return Vec::new();
    };
    let mut all = Vec::new();
    for handler in firmware.entries().filter(|&it| !firmware.is_start(it)) {
        let reached = firmware.reached_from(handler).into_iter();
        let symbols = reached.flat_map(|it| &firmware.stacks.functions[it].symbols);
        all.extend(symbols.map(|it| (it.clone(), demangled(firmware.name(handler)))));
    }
    all
}

impl<'i> Firmware<'i> {
    fn of(image: &'i Image, target: Target, stock: Option<&Stacks>) -> Option<Self> {
        let (layout, stacks) = (
            Layout::of(image, target)?,
            Stacks::beside(image, target, stock),
        );
        let functions = &stacks.functions;
        let callees = |it| calm_calls(functions, it).map(|call| call.callee).collect();
        Some(Self {
            calls: graph((0..functions.len()).map(callees)),
            start_up: start_up(image, &layout, &stacks),
            layout,
            stacks,
        })
    }

    /// The part of the start-up code that holds the program.
    fn start(&self) -> Option<usize> {
        let depth = |&it: &usize| self.stacks.functions[it].depths.with_panics.whole;
        self.start_up.iter().copied().rev().max_by_key(depth)
    }

    fn is_start(&self, function: usize) -> bool {
        self.start() == Some(function)
    }

    /// A handler lies in a vector table, or has a name that is not mangled, by which other code finds it.
    fn entries(&self) -> impl Iterator<Item = usize> {
        let functions = &self.stacks.functions;
        let by_code = functions.iter().flat_map(|it| it.takes.iter().copied());
        let taken = by_code.chain(self.layout.named_by_data().map(|it| it.0));
        let is_named = |&it: &usize| {
            let name = self.name(it);
            // Names with two underscores belong to the compiler's routines, and to this tool's.
            !is_mangled(name) && !is_shared(name) && !name.starts_with("__")
        };
        let handlers = taken.filter(is_named).chain(self.layout.named_by_vectors());
        let handlers = BTreeSet::from_iter(handlers.filter(|it| !self.start_up.contains(it)));
        self.start().into_iter().chain(handlers)
    }

    /// A default handler also has the name of each interrupt that has none of its own.
    fn name(&self, function: usize) -> &str {
        let symbols = self.layout.bodies[function].symbols.iter();
        let best = symbols.min_by_key(|it| (is_mangled(it), !it.starts_with("Default")));
        plain_symbol(best.expect("a function has a symbol"))
    }

    fn reached_from(&self, start: usize) -> Vec<usize> {
        let is_reached = self.calls.reached_from([start], |_, _| true);
        self.calls.nodes().filter(|&it| is_reached[it]).collect()
    }

    /// By function.
    fn shared_calls(&self) -> Vec<u64> {
        let (layout, mut counts) = (&self.layout, vec![0; self.layout.bodies.len()]);
        for (at, to) in Listing::of(layout).calls() {
            if let (Some(caller), Some(callee)) = (layout.holding(at), layout.holding(to))
                && caller != callee
                && !self.stacks.functions[callee].is_panic
            {
                counts[caller] += u64::from(is_shared_code(self.name(callee)));
            }
        }
        counts
    }

    fn cost(&self, function: usize, shared_calls: &[u64]) -> HandlerCost {
        let reached = self.reached_from(function).into_iter();
        HandlerCost {
            stack_bytes: self.stacks.functions[function].depths.with_panics.whole,
            shared_calls: reached.map(|it| shared_calls[it]).sum(),
        }
    }

    /// It may call what the rest of the program has registered, such as a waker or a task.
    fn through_any_pointer(&self, entry: usize) -> Option<u64> {
        let functions = &self.stacks.functions;
        let (own, pointee) = (&functions[entry].depths, deepest_pointee(functions)?);
        let bytes = own.calm.at_pointer? + functions[pointee].depths.with_panics.direct;
        (bytes > own.with_panics.whole).then_some(bytes)
    }
}

/// Assembly without sizes runs on from label to label, and jumps on through a register. The other
/// address that it takes is that of RISC-V's trap handler.
fn start_up(image: &Image, layout: &Layout<'_>, stacks: &Stacks) -> BTreeSet<usize> {
    let is_label = |body: usize| {
        let start = layout.bodies[body].range.start;
        !(image.symbols.iter()).any(|it| it.address == start && it.size > 0)
    };
    let is_for_traps = |body: usize| {
        let mut names = layout.bodies[body]
            .symbols
            .iter()
            .map(|it| it.to_lowercase());
        names.any(|name| {
            ["trap", "vector", "handler"]
                .iter()
                .any(|it| name.contains(it))
        })
    };
    let (mut pending, mut found) = (
        Vec::from_iter(layout.starting_at(image.entry)),
        BTreeSet::new(),
    );
    while let Some(body) = pending.pop() {
        if found.insert(body) && is_label(body) {
            let next = layout
                .starting_at(layout.bodies[body].range.end)
                .filter(|&it| is_label(it));
            let onward = next
                .into_iter()
                .chain(stacks.functions[body].takes.iter().copied());
            pending.extend(onward.filter(|&it| !is_for_traps(it)));
        }
    }
    found
}
