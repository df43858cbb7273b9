//! Decides what may be done to each function and datum, and marks the module for all later stages.

mod exclusion;

use std::collections::{BTreeMap, VecDeque};

use crate::error::Result;
use crate::gather::Program;
use crate::llvm::Global;
use crate::marks;
use crate::names::{demangled, without_suffixes};
use crate::records::{Cause, Limit, Protection};
use crate::request::{Link, Reporter};

/// By symbol.
pub(crate) type Protections = BTreeMap<String, Protection>;

pub(crate) fn protect(
    program: &Program<'_>,
    link: &Link<'_>,
    reporter: &Reporter<'_>,
) -> Result<Protections> {
    let module = &program.module;
    let excluded = exclusion::picked(module, program.crates, &link.options().exclude, reporter);
    let mut protections = Protections::new();
    for global in module.globals().filter(|global| global.is_definition()) {
        let is_excluded = excluded.contains(&global);
        let is_tied = program.tied_to_frames.contains(&*global.name());
        let recurs = (link.restraints.holds_recursions || program.size_marks.has(global))
            && link.reference.recurs(&global.name());
        let own = own_protection(global, link)
            .or(is_tied.then_some((Limit::Whole, Cause::Frame)))
            .or(recurs.then_some((Limit::Whole, Cause::Recursion)))
            .or(is_excluded.then_some((Limit::Unshared, Cause::Excluded)));
        let own = own.map(|(limit, cause)| Protection {
            limit,
            cause,
            through: Vec::new(),
        });
        if let Some(protection) = own.or_else(|| of_handler(&global.name(), link)) {
            protections.insert(global.name().into(), protection);
        }
    }
    if link.options().exclude.handlers && link.reference.handled_in.is_empty() {
        reporter.warn(
            "`exclude.handlers` finds no interrupt handler in this program\n\
             Handlers can be found only in linked firmware. For a library, list them in \
             `exclude.functions`."
                .to_owned(),
        );
    }
    extend_to_callees(program, &mut protections, link);
    for function in module.functions() {
        if let Some(protection) = protections.get(&*function.name()) {
            let is_free = is_left_to_llvm(function, protection, program, link);
            mark(function, protection, is_free, link)?;
            if matches!(protection.cause, Cause::Recursion | Cause::Differed(_)) {
                program.size_marks.take(function);
                marks::freeze(function);
            }
        }
    }
    exclusion::keep_out_of_shared_code(module, &protections);
    Ok(protections)
}

fn own_protection(global: Global<'_>, link: &Link<'_>) -> Option<(Limit, Cause)> {
    let (name, reference) = (global.name(), &link.reference);
    let cause = match (global.section(), reference.places.apart(&name)) {
        (Some(section), _) if global.is_function() => Cause::Section(section.into()),
        (_, Some(section)) => Cause::Placed(section.to_owned()),
        _ if global.is_function() && marks::reads_entry(global) => Cause::EntryRegisters,
        _ => Cause::Differed(link.restraints.difference(&name)?.clone()),
    };
    let is_inlined = global.is_function() && reference.has_function(&name) == Some(false);
    Some((
        if is_inlined {
            Limit::Inlined
        } else {
            Limit::Whole
        },
        cause,
    ))
}

fn of_handler(symbol: &str, link: &Link<'_>) -> Option<Protection> {
    let handler = link.reference.handled_in.get(without_suffixes(symbol))?;
    Some(Protection {
        limit: Limit::Unshared,
        cause: Cause::Handler,
        through: Vec::from_iter((handler != symbol).then(|| handler.clone())),
    })
}

/// Code that lies apart may run while flash is off. So it takes in what it does in the stock build,
/// and no more. Where no linker has told that, all that it calls is left alone.
fn extend_to_callees(program: &Program<'_>, protections: &mut Protections, link: &Link<'_>) {
    let (functions, graph) = program.module.call_graph();
    let mut cycle = vec![0; functions.len()];
    let components = graph.only(|_, edge| edge.is_call()).components();
    for (number, members) in components.iter().enumerate() {
        members.iter().for_each(|&node| cycle[node] = number);
    }
    let is_protected = |&node: &usize| protections.contains_key(&*functions[node].name());
    let mut pending: VecDeque<usize> = graph.nodes().filter(is_protected).collect();
    while let Some(node) = pending.pop_front() {
        let caller = protections[&*functions[node].name()].clone();
        for edge in graph.uses(node).iter().filter(|edge| edge.is_call()) {
            let (callee, name) = (functions[edge.to], functions[edge.to].name());
            if !callee.is_definition() || protections.contains_key(&*name) {
                continue;
            }
            let panics = callee.has_attribute("cold") && callee.has_attribute("noreturn");
            let in_stock = link.reference.has_function(&name);
            let limit = match caller.cause {
                Cause::Excluded if link.options().exclude.callees && !panics => Limit::Unshared,
                Cause::Handler if !panics => Limit::Unshared,
                Cause::Excluded | Cause::Handler | Cause::Frame => continue,
                _ if in_stock.is_none() => Limit::Unshared,
                _ if in_stock == Some(true) => {
                    // It lies with the ordinary code, so only the call must stay.
                    if !is_left_to_llvm(functions[node], &caller, program, link) {
                        marks::keep_calls(callee);
                    }
                    continue;
                }
                // Without LTO, nothing was inlined in `std` after its bitcode was written. With it,
                // a member of a recursion that is gone was more likely folded with an equal one.
                Cause::Recursion if !link.profile.has_lto || cycle[node] == cycle[edge.to] => {
                    Limit::Whole
                }
                _ => Limit::Inlined,
            };
            let mut through = caller.through.clone();
            through.push(demangled(&functions[node].name()));
            let protection = Protection {
                limit,
                cause: caller.cause.clone(),
                through,
            };
            protections.insert(name.into(), protection);
            pending.push_back(edge.to);
        }
    }
}

/// Under fat LTO, a recursion gets the stock build's frames if LLVM inlines with a free hand. Not so
/// in `std`, whose other functions now ask for size.
fn is_left_to_llvm(
    function: Global<'_>,
    protection: &Protection,
    program: &Program<'_>,
    link: &Link<'_>,
) -> bool {
    protection.cause == Cause::Recursion
        && link.profile.has_fat_lto
        && !program.size_marks.has(function)
}

/// Under fat LTO the same passes decide as in the stock build. That may also lack a function because
/// it has folded it with an equal one. So it is forced only once they have decided otherwise, and
/// never on a hosted target, whose programs have many such functions.
fn is_inlined_unforced(protection: &Protection, link: &Link<'_>) -> bool {
    let has_differed = matches!(protection.cause, Cause::Differed(_));
    link.profile.has_fat_lto && (!has_differed || link.target().is_hosted())
}

fn mark(
    function: Global<'_>,
    protection: &Protection,
    is_free: bool,
    link: &Link<'_>,
) -> Result<()> {
    marks::exclude(function);
    match protection.limit {
        Limit::Whole if is_free => {}
        Limit::Whole => marks::keep_calls(function),
        Limit::Inlined if is_inlined_unforced(protection, link) => {}
        Limit::Inlined => marks::inline_calls(function),
        Limit::Unshared | Limit::Native => {}
    }
    // Later passes then know it as placed, and none can change the name that the script picks.
    if matches!(protection.cause, Cause::Placed(_)) && protection.through.is_empty() {
        function.set_section(&exclusion::input_section(function))?;
    }
    Ok(())
}
