//! Keeps the instances of one generic function or future out of line, so that sharing sees them whole.
//!
//! rustc inlines each into its one caller, where only pieces stay alike. So the crate's bitcode from
//! before rustc's passes goes through those passes again, with the instances held back. That trial
//! shows whether they are still alike once they have taken their own callees in.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Pass, Switch};
use crate::error::Result;
use crate::graph::Edge;
use crate::llvm::{Context, Global, Module};
use crate::names::plain_path;
use crate::request::{Bitcode, Link};

/// Lets go of what [`hold`] has held. Nothing is inlined after it.
pub const PASS: Pass = Pass {
    name: "instances",
    applies: |link| {
        let (options, restraints) = (link.options(), &link.restraints);
        link.opt_level().is_for_size()
            && matches!(link.request.bitcode, Bitcode::Elsewhere(_))
            && link.profile.has_plain_passes
            // No image would show what this did to placed code.
            && !link.request.static_library
            // They ask for a build without sharing in part, and the frames that it has.
            && options.sharing
            && options.rewrite_limit.is_none()
            && options.exclude == Default::default()
            // A link fails if only inlining would have removed the call of a missing symbol.
            && !(restraints.keeps_dead_symbols || restraints.inlines_as_stock)
            && !restraints.shares_nothing
    },
    switch: Switch::Key(|options| options.techniques.functions && options.techniques.trials),
    run: |program| {
        held(program.module).into_iter().for_each(release);
        Ok(())
    },
};

/// The attribute whose value is the family's number.
const HELD: &str = "outline-instance";

/// In instructions: a shorter instance gains little over its call.
const SHORTEST: usize = 100;
/// The instructions that a family must repeat.
const LEAST_REPEATED: usize = 600;
/// Two instances are alike if they have this part of their runs of operations in common.
const LEAST_IN_COMMON: f32 = 0.7;
const RUN: usize = 6;
/// How many of the next shorter instances one is compared with.
const NEIGHBOURS: usize = 8;

/// What has become of one module.
#[derive(Default)]
pub struct Held {
    /// To take the place of rustc's, if that pays.
    pub bitcode: Option<Vec<u8>>,
    /// The choice stands for any link in which none of these functions [keeps its callees](keeps_its_callees).
    pub callers: Vec<String>,
}

/// `optimised` is what rustc made from `unoptimised`.
pub fn hold(unoptimised: &[u8], optimised: &[u8], link: &Link<'_>) -> Result<Held> {
    let context = Context::new();
    let by_rustc = context.read("the final crate", optimised)?;
    let not_inlined: FxHashSet<_> = by_rustc.globals().map(Global::name).collect();
    let mut module = context.read_whole(unoptimised)?;
    let callers = choose(&module, |name| !not_inlined.contains(name), link);
    if callers.is_empty() {
        return Ok(Held::default());
    }
    let level = link.opt_level().pipeline_name();
    let merging = if link.profile.merge_functions {
        ",mergefunc"
    } else {
        ""
    };
    let passes = format!("thinlto-pre-link<{level}>{merging}");
    module.run_passes(&passes, &link.settings().machine()?)?;

    let families = grouped(held(&module), |it| it.string_attribute(HELD));
    let (alike, apart): (Vec<_>, Vec<_>) = families.partition(|it| repeated(it) >= LEAST_REPEATED);
    apart.into_iter().flatten().for_each(release);
    let bitcode = (!alike.is_empty()).then(|| module.bitcode());
    Ok(Held { bitcode, callers })
}

/// Such a function takes in what it does in the stock build. It may run while flash is off.
pub fn keeps_its_callees(symbol: &str, link: &Link<'_>) -> bool {
    link.reference.places.apart(symbol).is_some()
        || link.reference.recurs(symbol)
        || link.restraints.difference(symbol).is_some()
}

/// Holds the families that repeat most, and returns them with all their callers. Of two that call
/// each other, it holds one, since the other is inlined into it or has little left of its own.
fn choose(module: &Module<'_>, is_inlined: impl Fn(&str) -> bool, link: &Link<'_>) -> Vec<String> {
    let (functions, graph) = module.call_graph();
    let nodes: FxHashMap<_, usize> = functions.iter().copied().zip(0..).collect();
    let is_call = |_, edge: &Edge| edge.is_call();
    let is_protected = |&node: &usize| {
        functions[node].has_section() || keeps_its_callees(&functions[node].name(), link)
    };
    let mut is_taken = graph.reached_from(graph.nodes().filter(is_protected), is_call);
    let is_open = |it: &Global<'_>| {
        (it.is_definition() && is_inlined(&it.name()))
            && !(it.has_attribute("alwaysinline") || it.has_attribute("noinline"))
            && it.blocks().flatten().nth(SHORTEST).is_some()
            && !it.has_assembly()
    };
    let open = functions.iter().copied().filter(is_open);
    let families = grouped(open, |it| plain_path(&it.name())).map(|it| (repeated(&it), it));
    let mut families = Vec::from_iter(families.filter(|it| it.0 >= LEAST_REPEATED));
    families.sort_by_key(|it| std::cmp::Reverse(it.0));
    let (mut count, mut leading) = (0, Vec::new());
    for (_, family) in families {
        let members = || family.iter().map(|it| nodes[it]);
        if members().any(|it| is_taken[it]) {
            continue;
        }
        let callees = graph.reached_from(members(), is_call);
        let callers = graph.leading_to(members(), is_call);
        (graph.nodes()).for_each(|it| is_taken[it] |= callees[it] || callers[it]);
        leading.extend(graph.nodes().filter(|&it| callers[it]));
        for member in family {
            member.add_attribute("noinline");
            member.set_string_attribute(HELD, &count.to_string());
        }
        count += 1;
    }
    Vec::from_iter(leading.into_iter().map(|it| functions[it].name().into()))
}

fn grouped<'m, Key: std::hash::Hash + Eq>(
    functions: impl IntoIterator<Item = Global<'m>>,
    key: impl Fn(Global<'m>) -> Key,
) -> impl Iterator<Item = Vec<Global<'m>>> {
    let mut groups = IndexMap::<Key, Vec<_>>::new();
    (functions.into_iter()).for_each(|it| groups.entry(key(it)).or_default().push(it));
    groups.into_values()
}

/// The instructions of the members that are like an earlier one.
fn repeated(family: &[Global<'_>]) -> usize {
    let runs = |function: &Global<'_>| {
        let operations = function.blocks().flatten().filter_map(|it| it.operation());
        let operations = Vec::from_iter(operations.map(|it| it as u8));
        let mut runs = Vec::from_iter(operations.array_windows::<RUN>().copied());
        runs.sort_unstable();
        runs
    };
    let mut members = Vec::from_iter(family.iter().map(runs));
    members.sort_by_key(Vec::len);
    let has_like = |&(index, runs): &(usize, &Vec<_>)| {
        let mut earlier = members[..index].iter().rev().take(NEIGHBOURS);
        earlier.any(|it| in_common(it, runs) as f32 >= LEAST_IN_COMMON * runs.len() as f32)
    };
    let alike = members.iter().enumerate().filter(has_like);
    alike.map(|it| it.1.len()).sum()
}

/// Both are sorted.
fn in_common<T: Ord>(first: &[T], second: &[T]) -> usize {
    let mut rest = second.iter().peekable();
    let is_in_rest = |item: &&T| {
        while rest.next_if(|it| it < item).is_some() {}
        rest.next_if_eq(item).is_some()
    };
    first.iter().filter(is_in_rest).count()
}

fn held<'m>(module: &'m Module<'_>) -> Vec<Global<'m>> {
    let is_held = |it: &Global<'_>| it.string_attribute(HELD).is_some();
    module.functions().filter(is_held).collect()
}

fn release(function: Global<'_>) {
    function.remove_string_attribute(HELD);
    function.remove_attribute("noinline");
}
