//! Finds repeats, replaces them, and looks again.
//!
//! A later round sees the calls and jumps of an earlier one as instructions like any other, so it
//! shares what leads up to them.

use rayon::prelude::*;

use super::lines::Location;
use super::ranges;
use super::select::{ReplacedRun, Selector};
use super::stream::{self, Freedom, Position};
use super::stubs::Stubs;
use crate::asm::Goal;
use crate::asm::listing::program::{Line, Program};
use crate::request::Budget;

const ROUNDS: usize = 3;

pub fn share<'a>(
    program: &mut Program<'a>,
    stubs: &mut Stubs<'a>,
    freedoms: &[Freedom],
    goal: Goal,
    budget: &mut Budget,
) {
    let mut open: Vec<usize> = (0..program.functions.len())
        .filter(|&index| program.functions[index].is_open())
        .collect();
    for _ in 0..ROUNDS {
        let positions: Vec<Position> = open
            .par_iter()
            .flat_map_iter(|&index| {
                stream::positions(program, index, freedoms[index], goal == Goal::Speed)
            })
            .collect();
        let sites = Selector::new(program, stubs, &positions, goal).select(budget);
        if sites.is_empty() {
            break;
        }
        for sites in
            sites.chunk_by(|a, b| positions[a.first].function == positions[b.first].function)
        {
            let index = positions[sites[0].first].function;
            match rewrite(program, index, sites, &positions) {
                Some(body) => program.functions[index].body = body,
                None => open.retain(|&other| other != index),
            }
        }
    }
}

/// The new body, with as many of the sites as leave every branch and load in range.
fn rewrite<'a>(
    program: &Program<'a>,
    index: usize,
    sites: &[ReplacedRun],
    positions: &[Position],
) -> Option<Vec<Line<'a>>> {
    let function = &program.functions[index];
    let attempt = |sites: &[ReplacedRun]| {
        let mut body = replace(&function.body, sites, positions);
        if program.isa.is_thumb() {
            ranges::drop_unused_literals(&mut body, &program.instructions);
            ranges::are_met(function.name, &body, &program.instructions).then_some(body)
        } else {
            Some(body)
        }
    };
    // What fails is nearly always the parity of some padding, which one site fewer changes.
    (0..sites.len().min(8)).find_map(|skipped| attempt(&sites[skipped..]))
}

/// Labels, lines and frame directives stay where they are, so only instructions need to go.
fn replace<'a>(body: &[Line<'a>], sites: &[ReplacedRun], positions: &[Position]) -> Vec<Line<'a>> {
    let mut lines: Vec<Option<Line>> = body.iter().copied().map(Some).collect();
    let mut marked = rustc_hash::FxHashMap::default();
    for site in sites {
        let run = &positions[site.first..=site.last];
        run.iter().for_each(|position| lines[position.line] = None);
        // A backtrace needs the line and scope of the call. Otherwise the variables' locations
        // are best served if the replacement comes before all that it stands for.
        let place = if site.ends_in_call {
            &run[run.len() - 1]
        } else {
            &run[0]
        };
        lines[place.line] = Some(Line::Code(run[0].step.with(site.replacement)));
        // A run often starts with a constant or a copy, which has no line.
        let own = Location::parse(place.location);
        let rest = run.iter().filter(|_| !site.ends_in_call);
        let mut all = (own.into_iter()).chain(rest.filter_map(|it| Location::parse(it.location)));
        if let Some(location) = own.map(|own| all.find(|it| it.line != 0).unwrap_or(own)) {
            marked.insert(place.line, (location, site.mark));
        }
    }
    // A site's mark is in force for it alone.
    let (mut new, mut interrupted) = (Vec::with_capacity(body.len()), None);
    for (at, line) in lines.into_iter().enumerate() {
        let Some(line) = line else { continue };
        if let Some(&(location, mark)) = marked.get(&at) {
            new.push(Line::Location(location.with_mark(mark)));
            interrupted = Some(location);
        } else if let Line::Location(_) = line {
            interrupted = None;
        } else if let Line::Code(_) = line {
            new.extend(interrupted.take().map(|it| Line::Location(it.again())));
        }
        new.push(line);
    }
    new
}
