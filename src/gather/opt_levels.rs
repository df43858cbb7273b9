//! Keeps each function at its own crate's opt-level.
//!
//! The program is optimised and generated at one level, as under LTO. Only the attributes that ask
//! for size can differ between its functions. So without LTO, a crate at any other level stays native.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{InputFile, Inputs, Part};
use crate::graph::Edge;
use crate::llvm::{Global, LazyModule, Module, OptLevel};
use crate::request::Link;

/// Why the crate that has this part must stay native.
pub(super) fn reason_to_stay_native(
    file: &InputFile,
    part: &Part,
    link: &Link<'_>,
) -> Option<String> {
    let optimises_fully = !matches!(link.opt_level(), OptLevel::O0 | OptLevel::O1);
    if part.is_standard && link.restraints.optimises_as_stock && !link.profile.has_lto {
        return Some(
            "an earlier attempt at optimising the program failed a check against the stock build"
                .to_owned(),
        );
    }
    let level = match other_level(file, part, link) {
        _ if link.profile.has_lto => return None,
        Some("s" | "z") if optimises_fully => return None,
        Some(level) => level,
        None if part.is_standard && !optimises_fully => "3",
        None => return None,
    };
    Some(format!(
        "its crate has opt-level {level}, which differs from the program's"
    ))
}

fn other_level<'a>(file: &InputFile, part: &Part, link: &Link<'a>) -> Option<&'a str> {
    let level = link.request.other_opt_levels.get(&file.crate_of(part));
    level.map(String::as_str)
}

/// The symbols that the native crates which are built for speed define or need.
pub(super) fn named_by_fast_crates<'i>(inputs: &'i Inputs, link: &Link<'_>) -> FxHashSet<&'i str> {
    let parts = inputs.files.iter().flat_map(|file| {
        let is_fast = |part: &&Part| matches!(other_level(file, part, link), Some("2" | "3"));
        file.parts.iter().filter(is_fast).collect::<Vec<_>>()
    });
    parts
        .flat_map(Part::native_symbols)
        .map(String::as_str)
        .collect()
}

/// The functions that rustc compiled without regard to the profile, and the attributes by which they
/// now ask for size.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SizeMarks(FxHashMap<String, Range<usize>>);

/// `s` has the first, and `z` has both.
const FOR_SIZE: [&str; 2] = ["optsize", "minsize"];

impl SizeMarks {
    /// Marks the functions as rustc would have, had it compiled them at this level.
    pub(super) fn give(&mut self, module: &LazyModule<'_>, level: OptLevel) {
        let attributes = match level {
            OptLevel::Os => &FOR_SIZE[..1],
            OptLevel::Oz => &FOR_SIZE,
            _ => return,
        };
        let functions = module.globals().filter(|&global| is_optimised(global));
        for function in functions {
            // Some crates of `std` come at opt-level `s`.
            let own = attributes
                .iter()
                .take_while(|it| function.has_attribute(it));
            let lacking = own.count()..attributes.len();
            (lacking.clone()).for_each(|it| function.add_attribute(FOR_SIZE[it]));
            self.0
                .extend((!lacking.is_empty()).then(|| (function.name().into(), lacking)));
        }
    }

    /// Takes the marks from all that code for speed calls, but for its panics. Native code for
    /// speed names the symbols in `named`.
    pub(super) fn spare_fast_code(&self, module: &Module<'_>, named: &FxHashSet<&str>) {
        if self.0.is_empty() {
            return;
        }
        let (functions, graph) = module.call_graph();
        let may_spare =
            |node: usize| self.has(functions[node]) && !functions[node].has_attribute("cold");
        let fast = graph.nodes().filter(|&node| {
            is_optimised(functions[node]) && !functions[node].has_attribute("optsize")
                || may_spare(node) && named.contains(&*functions[node].name())
        });
        let is_reached =
            graph.reached_from(fast, |_, edge: &Edge| edge.is_call() && may_spare(edge.to));
        let reached = graph.nodes().filter(|&node| is_reached[node]);
        reached.for_each(|node| self.take(functions[node]));
    }

    pub(crate) fn has(&self, function: Global<'_>) -> bool {
        self.0.contains_key(&*function.name())
    }

    /// Gives a function its own opt-level again.
    pub(crate) fn take(&self, function: Global<'_>) {
        let given = self.0.get(&*function.name()).cloned().unwrap_or_default();
        given.for_each(|it| function.remove_attribute(FOR_SIZE[it]));
    }
}

fn is_optimised(global: Global<'_>) -> bool {
    global.is_function() && global.is_definition() && !global.has_attribute("optnone")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::Context;

    #[test]
    fn the_library_asks_for_size_except_where_code_for_speed_calls_it() {
        let library = "define void @search() { call void @compare() call void @fail() ret void }
            define void @compare() { ret void }
            define void @fail() cold { ret void }
            define void @print() { ret void }
            define void @copy() { ret void }";
        let program = "declare void @search() declare void @print()
            define void @fast() { call void @search() ret void }
            define void @small() optsize { call void @print() call void @fast() ret void }";
        let (context, mut marks) = (Context::new(), SizeMarks::default());
        let library = context.parse(library).unwrap().into();
        marks.give(&library, OptLevel::Oz);
        let mut module = context.parse(program).unwrap();
        module.link(library).unwrap();
        marks.spare_fast_code(&module, &FxHashSet::from_iter(["copy"]));
        let small = module.functions().filter(|it| it.has_attribute("optsize"));
        let mut small: Vec<_> = small.map(|it| it.name()).collect();
        small.sort();
        assert_eq!(small, ["fail", "print", "small"]);
    }
}
