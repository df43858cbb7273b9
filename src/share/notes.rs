//! Records what the rounds shared and what they left.

use std::path::Path;

use indexmap::IndexMap;

use super::find::{Occurrence, legal};
use super::plan::{Missed, Survey};
use super::rewrite::Frames;
use crate::analysis::{CostModel, EXCLUDED};
use crate::ir::{Function, Module, Node};
use crate::records::Reason;
use crate::records::decisions::{self, Place};

/// Functions smaller than this are alike by chance.
const FEWEST_BYTES: f32 = 32.0;

/// Where a function starts.
pub(super) fn head(module: &Module, function: &Function) -> Place {
    let line = (function.header.subprogram).and_then(|it| {
        line(
            module,
            module.node_field(it, "file")?,
            module.position(it)[0],
        )
    });
    Place::new(function.symbol(), line)
}

/// The first line of a region, in the innermost inlined function that holds all of it.
pub(super) fn region(survey: &Survey, site: Occurrence, length: u32) -> Place {
    let (module, view) = (survey.module, site.view(&survey.views));
    let locations = (site.start..site.start + length).filter_map(|at| view.inst(at)?.location);
    let chains = locations
        .filter(|&at| module.source_line(at).is_some())
        .map(|at| module.inline_chain(at));
    let chain = chains.reduce(|mut first, other| {
        let common = first.iter().zip(&other).take_while(|(a, b)| a == b).count();
        first.truncate(other.len().min(common + 1));
        first
    });
    let mut frames = chain.unwrap_or_default().into_iter().enumerate().rev();
    let found = frames.find_map(|(depth, location)| {
        let at = module.source_line(location)?;
        let name = module.string_field(module.subprogram(location), "linkageName");
        Some((line(module, at.file, at.line)?, name.filter(|_| depth > 0)))
    });
    let (line, inlined) = found.unzip();
    Place {
        inlined: inlined.flatten(),
        ..Place::new(view.function.symbol(), line)
    }
}

pub(super) fn repeat(survey: &Survey, missed: Missed) -> decisions::Repeat {
    decisions::Repeat {
        bytes: missed.bytes as u64,
        reason: missed.reason,
        sites: missed
            .sites
            .iter()
            .map(|&site| region(survey, site, missed.length))
            .collect(),
    }
}

fn line(module: &Module, file: Node, line: u32) -> Option<(String, u32)> {
    let name = module.string_field(file, "filename")?;
    let folder = module.string_field(file, "directory").unwrap_or_default();
    let path = || {
        Path::new(&folder)
            .join(&name)
            .to_string_lossy()
            .into_owned()
    };
    (name != crate::records::source_map::NO_COMMON_FILE).then(|| (path(), line))
}

/// The functions that no round may change, and the sets of them that have the same operations.
pub(super) fn left_alone(
    module: &Module,
    frames: &Frames,
    cost: &CostModel,
) -> decisions::Decisions {
    let (mut decisions, mut alike) = (
        decisions::Decisions::default(),
        IndexMap::<_, Vec<_>>::new(),
    );
    let functions = module.functions.iter().zip(legal::changeable(module));
    for (index, (function, is_changeable)) in functions.enumerate() {
        let reason = if !function.has_body() || (is_changeable && !frames.forbids(index)) {
            continue;
        } else if function.section().is_some() {
            Reason::Placed
        } else if function.header.attributes.contains(EXCLUDED) {
            Reason::Excluded
        } else if is_changeable {
            Reason::Backtraces
        } else {
            Reason::Frame
        };
        decisions
            .left_alone
            .push((function.symbol().to_owned(), reason));
        let operations: Vec<_> = function.live_insts().map(|it| (it.opcode, it.ty)).collect();
        alike
            .entry((reason, operations))
            .or_default()
            .push(function);
    }
    for ((reason, _), functions) in alike {
        let bytes = cost.function(functions[0]);
        if functions.len() > 1 && bytes >= FEWEST_BYTES {
            decisions.repeats.push(decisions::Repeat {
                bytes: bytes as u64 * (functions.len() as u64 - 1),
                reason,
                sites: functions.iter().map(|it| head(module, it)).collect(),
            });
        }
    }
    decisions
}
