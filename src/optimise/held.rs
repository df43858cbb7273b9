//! Which functions LLVM's inliner is kept away from.

use rustc_hash::FxHashSet;

use crate::graph::CallGraph;
use crate::llvm::{Global, Module};
use crate::marks::{self, Marks};
use crate::reference::{StockCalls, StockFunction};

pub type Names = FxHashSet<String>;

/// The most IR instructions in a function that is not large.
const LARGEST: usize = 200;
/// The most in one that ThinLTO inlines across modules.
const LARGEST_IMPORT: usize = 100;
/// A function within both of these adds next to nothing to its caller.
const SLIGHT_INSTRUCTIONS: usize = 30;
const SLIGHT_FRAME: u64 = 16;

pub fn hold(module: &Module<'_>, is_held: impl Fn(Global<'_>) -> bool) -> Marks {
    Marks::give(module, "noinline", |function| {
        !function.has_attribute("alwaysinline") && is_held(function)
    })
}

pub fn is_large(function: Global<'_>) -> bool {
    instructions(function) > LARGEST
}

/// LLVM inlines a function with one caller at almost any size. Yet one large body needs more
/// spills, and longer offsets and branches, than two small ones. Excluded code, code for speed and
/// a recursion take in all that they do in a stock build.
pub fn large(module: &Module<'_>) -> Names {
    let (functions, calls) = calls(module);
    let is_small = |node: usize| functions[node].has_attribute("optsize");
    let alone = calls.components().into_iter().filter(|it| it.len() == 1);
    let chosen = alone.map(|members| members[0]).filter(|&node| {
        is_small(node)
            && may_be_inlined(functions[node], node, &calls)
            && (calls.users(node))
                .all(|(user, _)| is_small(user) && !marks::is_frozen(functions[user]))
            && !marks::is_excluded(functions[node])
            && is_large(functions[node])
    });
    chosen.map(|node| functions[node].name().into()).collect()
}

/// The functions that the stock build calls and has inlined nowhere. Inlined, their slots would lie
/// on other chains of calls than there. Slight ones are left out, unless `all` are wanted.
pub fn called_in_stock(module: &Module<'_>, stock: &StockCalls, all: bool) -> Names {
    let (functions, calls) = calls(module);
    let in_stock: Vec<_> = functions.iter().map(|it| stock.get(&it.name())).collect();
    let chosen = calls.nodes().filter(|&node| {
        let function = functions[node];
        let Some(own) = in_stock[node].filter(|_| may_be_inlined(function, node, &calls)) else {
            return false;
        };
        let (hosts, length) = (hosts(node, &calls, &in_stock), instructions(function));
        let was_inlined = hosts.iter().any(|host| !host.calls(&function.name()));
        // Of two calls from one function, the stock build may have inlined only the hot one.
        let users: Vec<_> = calls.users(node).map(|(user, _)| user).collect();
        let may_have_been = length <= LARGEST_IMPORT
            && !function.has_attribute("optsize")
            && !function.has_stack_slots()
            && users.windows(2).any(|pair| pair[0] == pair[1]);
        let is_slight = length <= SLIGHT_INSTRUCTIONS && own.frame <= SLIGHT_FRAME;
        let matters = all || hosts.iter().any(|host| host.is_recursive);
        !(was_inlined && length <= LARGEST) && (matters || !is_slight && !may_have_been)
    });
    chosen.map(|node| functions[node].name().into()).collect()
}

/// The stock functions that hold the calls of `callee`, themselves or in what they have inlined.
fn hosts<'s>(
    callee: usize,
    calls: &CallGraph,
    in_stock: &[Option<&'s StockFunction>],
) -> Vec<&'s StockFunction> {
    let (mut pending, mut seen, mut hosts) = (vec![callee], FxHashSet::default(), Vec::new());
    while let Some(node) = pending.pop() {
        for (user, _) in calls.users(node).filter(|&(user, _)| seen.insert(user)) {
            match in_stock[user] {
                Some(host) => hosts.push(host),
                None => pending.push(user),
            }
        }
    }
    hosts
}

fn calls<'m>(module: &'m Module<'_>) -> (Vec<Global<'m>>, CallGraph) {
    let (functions, graph) = module.call_graph();
    (functions, graph.only(|_, edge| edge.is_call()))
}

fn may_be_inlined(function: Global<'_>, node: usize, calls: &CallGraph) -> bool {
    function.is_definition()
        && !function.has_attribute("noinline")
        && !function.has_attribute("alwaysinline")
        && calls.users(node).next().is_some()
}

fn instructions(function: Global<'_>) -> usize {
    function.blocks().map(|block| block.len()).sum()
}
