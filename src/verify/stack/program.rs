//! An image's functions, with their frames, calls and depths, as plain data.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::depth::{self, Depths};
use super::layout::Layout;
use super::walk::{self, Findings};
use crate::image::Image;
use crate::names::{formats, is_shared, without_suffixes};
use crate::target::Target;

/// What an image's machine code does to the stack.
#[derive(Default)]
pub(crate) struct Stacks {
    pub(crate) functions: Vec<Function>,
    by_symbol: FxHashMap<String, usize>,
}

#[derive(Clone, Default)]
pub(crate) struct Function {
    /// At least one, without the endings that LLVM adds to keep local symbols apart.
    pub(crate) symbols: Vec<String>,
    /// The most that it has on the stack, with shared machine code and the return address of its calls.
    pub(crate) frame: u64,
    /// Also those that a callee makes of a function that it is passed. Sorted.
    pub(crate) calls: Vec<Call>,
    /// The bytes that it has on the stack at each call of an unknown function.
    pub(crate) pointer_calls: Vec<u64>,
    /// The same for calls of its parameters, which count only where the caller is unknown.
    pub(crate) parameter_calls: Vec<u64>,
    /// The functions whose addresses it hands on, or that lie in data that it names.
    pub(crate) takes: Vec<usize>,
    /// It is exported, its address is taken, or nothing calls it.
    pub(crate) is_entry: bool,
    /// All that it does is to panic.
    pub(crate) is_panic: bool,
    /// It lies in a table, and calls what lies at the same offset of a table, as a method of a tree does.
    /// In WebAssembly, it has its own address among its constants.
    pub(crate) calls_own_slot: bool,
    /// Equal for the functions of one recursion.
    pub(crate) recursion: Option<usize>,
    /// It may call itself through a pointer.
    pub(crate) recurs_by_pointer: bool,
    /// Its frame is a part of a recursion's turn, directly or through a pointer.
    pub(crate) is_in_turn: bool,
    pub(crate) depths: Depths,
}

impl Function {
    /// Formatting only seems to recur through its pointers.
    pub(super) fn may_start_turn(&self) -> bool {
        self.is_entry && !formats(&self.symbols[0])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Call {
    /// An index into [`Stacks::functions`].
    pub(crate) callee: usize,
    /// The caller's bytes that stay on the stack meanwhile. A tail call leaves none.
    pub(crate) held: u64,
}

impl Stacks {
    /// Empty if its processor's instructions are not known.
    pub(crate) fn of(image: &Image, target: Target) -> Self {
        Self::beside(image, target, None)
    }

    /// `stock` tells the addresses that the program takes from those that sharing passes on.
    pub(crate) fn beside(image: &Image, target: Target, stock: Option<&Self>) -> Self {
        if target.is_wasm() {
            // The check of its interface refuses a module that cannot be read.
            return Self::new(super::wasm::functions(image).unwrap_or_default());
        }
        if let Some(program) = &image.windows {
            return Self::new(super::windows::functions(image, program));
        }
        let Some(layout) = Layout::of(image, target) else {
            return Self::default();
        };
        let is_only_called = |function: usize, user: &Findings| {
            let mut symbols = layout.bodies[function].symbols.iter();
            // Which of two arguments the walk sees depends on the order of the blocks.
            let passes_others = !user.called_by_address.is_disjoint(&user.handed_on);
            passes_others && !user.handed_on.contains(&function)
                || stock.is_some_and(|stock| match symbols.find_map(|it| stock.get(it)) {
                    Some(old) => !old.is_entry,
                    None => !user.handed_on.contains(&function),
                })
        };
        let mut slots: BTreeMap<usize, BTreeSet<i64>> = BTreeMap::new();
        for (function, offset) in layout.named_by_data() {
            slots.entry(function).or_default().insert(offset as i64);
        }
        let mut entries: BTreeSet<usize> = slots.keys().copied().collect();
        entries.extend(
            layout
                .exports
                .iter()
                .filter_map(|&it| layout.starting_at(it)),
        );
        let mut functions = Vec::new();
        for (index, mut found) in walk::all(&layout, stock).into_iter().enumerate() {
            let mut takes = BTreeSet::new();
            for &part in found.fragments.iter().chain([&index]) {
                let range = layout.bodies[part].range.clone();
                takes.extend(layout.named_through_data(range.clone()));
                let named = layout.named_in(range);
                for callee in named.filter(|it| !found.called_by_address.contains(it)) {
                    // The walk sees one of the addresses that a call chooses from.
                    match found
                        .held_by_address
                        .filter(|_| is_only_called(callee, &found))
                    {
                        Some(held) => found.calls.push(Call { callee, held }),
                        None => _ = takes.insert(callee),
                    }
                }
            }
            found.calls.sort_unstable();
            found.calls.dedup();
            entries.extend(takes.iter().chain(&found.handed_on));
            let is_own_slot = |offset: i64| {
                let is_method = offset >= 3 * layout.machine.word as i64;
                is_method && slots.get(&index).is_some_and(|it| it.contains(&offset))
            };
            let symbols = layout.bodies[index].symbols.iter();
            functions.push(Function {
                symbols: symbols.map(|it| plain_symbol(it).to_owned()).collect(),
                frame: found.frame,
                calls: found.calls,
                calls_own_slot: (found.pointer_calls.iter())
                    .any(|it| it.1.is_some_and(is_own_slot)),
                pointer_calls: found.pointer_calls.iter().map(|it| it.0).collect(),
                parameter_calls: found.parameter_calls.iter().map(|it| it.1).collect(),
                takes: takes.into_iter().collect(),
                is_panic: found.is_panic,
                ..Function::default()
            });
        }
        let calls = functions.iter().flat_map(|it| &it.calls);
        let called: BTreeSet<usize> = calls.map(|it| it.callee).collect();
        for (index, function) in functions.iter_mut().enumerate() {
            function.is_entry = !layout.bodies[index].is_fragment
                && (entries.contains(&index) || !called.contains(&index));
        }
        Self::new(functions)
    }

    /// Works out the depths and the recursions.
    pub(crate) fn new(mut functions: Vec<Function>) -> Self {
        depth::fill(&mut functions);
        let mut by_symbol = FxHashMap::default();
        for (index, function) in functions.iter().enumerate() {
            for symbol in &function.symbols {
                // Each unit of code generation may have a copy of its own.
                let rank = |it: &Function| (it.is_entry, it.depths.calm.direct);
                let known = by_symbol.entry(symbol.clone()).or_insert(index);
                if rank(&functions[*known]) < rank(function) {
                    *known = index;
                }
            }
        }
        Self {
            functions,
            by_symbol,
        }
    }

    pub(crate) fn index_of(&self, symbol: &str) -> Option<usize> {
        self.by_symbol.get(plain_symbol(symbol)).copied()
    }

    pub(crate) fn get(&self, symbol: &str) -> Option<&Function> {
        Some(&self.functions[self.index_of(symbol)?])
    }

    /// This image's form of another image's function.
    pub(crate) fn counterpart(&self, other: &Function) -> Option<usize> {
        let found = other.symbols.iter().filter_map(|it| self.index_of(it));
        found.max_by_key(|&it| {
            (
                self.functions[it].is_entry,
                self.functions[it].depths.calm.direct,
            )
        })
    }
}

/// Marks each function that `ends` without a return or a loop, and that calls a panic.
pub(super) fn mark_panics(functions: &mut [Function], ends: impl Fn(usize) -> bool) {
    let candidates: Vec<usize> = (0..functions.len()).filter(|&it| ends(it)).collect();
    while let Some(&next) = candidates.iter().find(|&&it| {
        let mut calls = functions[it].calls.iter();
        !functions[it].is_panic && calls.any(|call| functions[call.callee].is_panic)
    }) {
        functions[next].is_panic = true;
    }
}

/// The name by which the two images are matched. Shared code keeps its number.
pub(crate) fn plain_symbol(symbol: &str) -> &str {
    if is_shared(symbol) {
        symbol
    } else {
        without_suffixes(symbol)
    }
}
