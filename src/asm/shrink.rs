//! One attempt at the whole text: the order of the passes.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::isa::Isa;
use super::listing::blocks::{self, Block, Blocks};
use super::listing::facts::Traits;
use super::listing::parse::{Data, parse};
use super::listing::program::{Fate, Function, Line, Program};
use super::listing::references::References;
use super::listing::{heat, liveness, sizes};
use super::print::{Style, print};
use super::share::lines::Lines;
use super::share::stream::{Freedom, may_use_red_zone};
use super::share::stubs::Stubs;
use super::share::{arguments, clusters, fold, notes, prologues, ranges, rounds};
use super::tidy::{spelling, style};
use super::{Job, Outcome, Statistics};
use crate::error::Result;

/// The new text. The functions in `refused` stay as they are.
pub(super) fn shrink(text: &str, job: &Job, refused: &FxHashSet<String>) -> Result<Outcome> {
    let (isa, facts, goal) = (job.isa, job.facts, job.goal);
    let mut budget = job.budget;
    let (mut program, data) = parse(text, isa, facts);
    for function in program
        .functions
        .iter_mut()
        .filter(|function| refused.contains(function.name))
    {
        function.fate = Fate::Untouched;
    }
    let blocks = find_blocks(&mut program, &data, job);
    let references = References::new(&program, &data, &blocks);
    references.protect(&mut program, facts);
    heat::annotate(&mut program, &blocks, &references, facts, job.time);
    if isa == Isa::X86 {
        spelling::respell(&mut program, &mut budget);
    }
    let markers = references.backtrace_markers(&program, facts);
    let choose_styles = |program: &Program, budget: &mut _| -> Vec<Style> {
        let functions = program.functions.iter().zip(&markers);
        functions
            .map(|(function, &is_marker)| style::choose(program, function, is_marker, job, budget))
            .collect()
    };
    if !job.shares {
        let styles = choose_styles(&program, &mut budget);
        let lines = Lines::new(job.source_map.clone(), &mut program.files);
        return Ok(Outcome {
            text: print(&program, &styles, &[], lines.none(), text.len()),
            source_map: lines.source_map,
            ..Outcome::default()
        });
    }
    let folded = match job.exact_backtraces {
        true => 0,
        false => fold::fold(&mut program, &references, &markers, facts, &mut budget),
    };
    if isa.is_thumb() {
        pin_optional_calls(&mut program, job);
        ranges::key_literals(&mut program);
    }
    let moved_sizes = sizes::measure(&mut program, job.assemble)?;
    arguments::order(&mut program, goal, &mut budget);

    let freedoms: Vec<Freedom> = program
        .functions
        .par_iter()
        .map(|function| freedom(&program, function, &data))
        .collect();
    let mut styles = choose_styles(&program, &mut budget);
    let (mut clusters, mut sites) = match isa {
        Isa::X86 => prologues::share(&mut program, goal, &mut budget),
        _ => (Vec::new(), 0),
    };
    let anchors = program
        .functions
        .iter()
        .zip(&styles)
        .map(|(function, style)| {
            let has_room = if isa == Isa::X86 {
                style.packed && style.unaligned
            } else {
                !facts.of(function.name).contains(Traits::ALIGNED)
            };
            function.is_open() && function.is_local && has_room
        });
    let is_static = !text.contains("\n.LPC");
    let anchors = anchors.collect();
    let lines = Lines::new(job.source_map.clone(), &mut program.files);
    let mut stubs = Stubs::new(anchors, moved_sizes, is_static, lines);
    stubs.has_tails = !job.exact_backtraces;
    rounds::share(&mut program, &mut stubs, &freedoms, goal, &mut budget);

    for (index, style) in styles.iter_mut().enumerate() {
        let used = program.functions[index]
            .steps()
            .filter(|step| stubs.index_of(step.id).is_some())
            .count();
        sites += used as u64;
        if isa.is_thumb() && used > 0 {
            let function = &program.functions[index];
            style.unaligned =
                !needs_alignment(function) && !facts.of(function.name).contains(Traits::ALIGNED);
        }
    }
    let groups = notes::groups(&program, &stubs);
    let (more, lines) = clusters::lay_out(&program, stubs);
    clusters.extend(more);
    let stubs = clusters
        .iter()
        .flat_map(|cluster| &cluster.items)
        .filter(|item| matches!(item, clusters::Item::Start(_)))
        .count();
    let statistics = Statistics {
        stubs: stubs as u64,
        sites,
        folded,
    };
    Ok(Outcome {
        text: print(&program, &styles, &clusters, lines.none(), text.len()),
        statistics,
        groups,
        source_map: lines.source_map,
        refusals: Vec::new(),
    })
}

/// Each function's blocks. Also notes on each step which registers are live.
fn find_blocks<'a>(program: &mut Program<'a>, data: &Data<'a>, job: &Job) -> Vec<Blocks> {
    let facts = job.facts;
    let Program {
        functions,
        instructions,
        ..
    } = program;
    let graph = |function: &mut Function| -> Blocks {
        let Some(blocks) = blocks::blocks(function, instructions, &data.table_targets, facts)
        else {
            function.fate = Fate::Untouched;
            return Blocks::new(vec![Block {
                lines: 0..function.body.len(),
                successors: Default::default(),
                fails: false,
                leaves: true,
            }]);
        };
        liveness::annotate(&mut function.body, &blocks, instructions);
        blocks
    };
    functions.par_iter_mut().map(graph).collect()
}

/// Arm's linkers make a call to a missing weak symbol do nothing. A jump to one would run on.
fn pin_optional_calls(program: &mut Program, job: &Job) {
    for instruction in &mut program.instructions.all {
        let is_optional = |callee| job.facts.of(callee).contains(Traits::OPTIONAL);
        instruction.movable &= !instruction.flow.callee().is_some_and(is_optional);
    }
}

fn freedom(program: &Program, function: &Function, data: &Data) -> Freedom {
    let is_case = |line: &Line| matches!(line, Line::Label(label) if blocks::is_case(label, &data.table_targets));
    Freedom {
        may_call: program.isa != Isa::X86 || !may_use_red_zone(program, function),
        computed_jumps_leave: !function.body.iter().any(is_case),
    }
}

fn needs_alignment(function: &Function) -> bool {
    function.body.iter().any(|line| match line {
        Line::Directive(text) => text.starts_with("\t.p2align") && *text != "\t.p2align\t1",
        Line::Inline(_) => true,
        _ => false,
    })
}
