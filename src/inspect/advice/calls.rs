//! Finds the few lines of source that alone bring in costly library code.

use indexmap::IndexMap;

use super::{flash_of, new};
use crate::graph::Edge;
use crate::inspect::attribution::Attribution;
use crate::inspect::causes::Cause;
use crate::inspect::rows::{Advice, Basis, SourceSite};
use crate::names::{is_shared_code, is_standard};
use crate::records::AdviceKind;

/// With more lines to change, a cause is no accident, and `why` lists them.
const MOST_SITES: usize = 4;

struct Calls {
    cause: Cause,
    kind: AdviceKind,
    what: &'static str,
    how: &'static str,
    price: &'static str,
}

const CALLS: [Calls; 4] = [
    Calls {
        cause: Cause::Floats,
        kind: AdviceKind::Floats,
        what: "float routines",
        how: "Compute and print with integers or fixed point there.",
        price: "The numbers have a fixed range and precision.",
    },
    Calls {
        cause: Cause::WideDivision,
        kind: AdviceKind::WideDivision,
        what: "wide division",
        how: "Divide 32-bit numbers there, or shift.",
        price: "The numbers must fit in 32 bits, or the divisor be a power of two.",
    },
    Calls {
        cause: Cause::MemoryRoutines,
        kind: AdviceKind::MemoryRoutines,
        what: "memory routines",
        how: "Avoid the copy or comparison there. `copy_from_slice` needs no `memmove`.",
        price: "The code is less direct.",
    },
    Calls {
        cause: Cause::Debug,
        kind: AdviceKind::Debug,
        what: "`Debug` output",
        how: "Do not print that value with `{:?}`. For `unwrap` or `expect` on a `Result`, put `.ok()` first.",
        price: "The message no longer shows the value.",
    },
];

pub(super) fn of(all: &Attribution<'_>) -> impl Iterator<Item = Advice> {
    CALLS.iter().filter_map(|it| few_calls(it, all))
}

/// The one line that brings in most of a cause, or the few that together bring in all of it.
fn few_calls(calls: &Calls, all: &Attribution<'_>) -> Option<Advice> {
    let (anatomy, graph) = (all.anatomy, &all.anatomy.graph);
    let has_cause = |part: usize| all.parts[part].cause == calls.cause;
    // Nobody can change a line of these, so it is their users' lines that count.
    let is_fixed = |part: usize| {
        has_cause(part)
            || anatomy.parts[part].symbol.is_none_or(is_shared_code)
            || all.parts[part]
                .crate_name
                .as_deref()
                .is_some_and(is_standard)
    };
    let leads_there = graph.leading_to(graph.nodes().filter(|&it| has_cause(it)), |user, _| {
        // What a panic's own message needs is that panic's to lose.
        is_fixed(user)
            && !(anatomy.parts[user].is_function && all.parts[user].cause == Cause::Panics)
    });
    let mut lines: IndexMap<SourceSite, Vec<(usize, Edge)>> = IndexMap::new();
    for user in graph.nodes().filter(|&it| !is_fixed(it)) {
        for edge in graph
            .uses(user)
            .iter()
            .filter(|it| is_fixed(it.to) && leads_there[it.to])
        {
            lines
                .entry(all.site(user, all.shown_frame(&all.frames(edge))))
                .or_default()
                .push((user, *edge));
        }
    }
    // A line counts only if more of this cause goes with it than of all else.
    let saving = |edges: &[(usize, Edge)]| {
        let lost = anatomy.lost_without(|user, edge| edges.contains(&(user, *edge)));
        let own: Vec<usize> = lost.iter().copied().filter(|&it| has_cause(it)).collect();
        let bytes = flash_of(&lost, all);
        if 2 * flash_of(&own, all) > bytes {
            bytes
        } else {
            0
        }
    };
    // A line that shares all its callees with another frees nothing.
    let is_sole_user = |edges: &[(usize, Edge)]| {
        edges.iter().any(|(_, it)| {
            graph
                .users(it.to)
                .all(|(user, edge)| is_fixed(user) || edges.contains(&(user, *edge)))
        })
    };
    // Libraries are full of `Debug` output that their users can do nothing about.
    let is_open = |edges: &[(usize, Edge)]| {
        calls.cause != Cause::Debug
            || edges
                .iter()
                .all(|it| all.own_frame(&all.frames(&it.1)).is_some())
    };
    let single = lines
        .iter()
        .filter(|it| is_sole_user(it.1) && is_open(it.1));
    let single = single
        .map(|(site, edges)| (saving(edges), vec![site.clone()]))
        .max_by_key(|it| it.0);
    let together = (lines.len() <= MOST_SITES && lines.values().all(|it| is_open(it))).then(|| {
        (
            saving(&lines.values().flatten().copied().collect::<Vec<_>>()),
            lines.keys().cloned().collect(),
        )
    });
    let (bytes, sites): (u64, Vec<_>) = match (single, together) {
        (Some(one), Some(all)) if 2 * one.0 < all.0 => all,
        (one, all) => one.or(all)?,
    };
    let title = match sites.len() {
        1 if lines.len() > 1 => format!("Change the line that brings in the most {}", calls.what),
        1 => format!("Change the one line that brings in {}", calls.what),
        count => format!("Change the {count} lines that bring in {}", calls.what),
    };
    let advice = new(
        calls.kind,
        Basis::Counted,
        bytes,
        [&title, calls.how, calls.price],
    );
    Some(Advice { sites, ..advice })
}
