//! One attempt at the whole text: the order of the passes.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::blocks::{self, Block};
use super::facts::Traits;
use super::frames::Row;
use super::isa::Isa;
use super::lines::Lines;
use super::parse::{Data, parse};
use super::print::{Style, print};
use super::program::{Fate, Function, Line, Program, UnwindTables};
use super::references::References;
use super::stream::{Freedom, may_use_red_zone};
use super::stubs::Stubs;
use super::{Budget, Goal, Job, Outcome, Statistics};
use super::{
    arguments, clusters, fold, heat, liveness, notes, prologues, ranges, rounds, sizes, spelling,
};
use crate::error::Result;

/// The new text. The functions in `refused` stay as they are.
pub(super) fn shrink(text: &str, job: &Job, refused: &FxHashSet<String>) -> Result<Outcome> {
    let (isa, facts, goal) = (job.isa, job.facts, job.goal);
    let mut budget = Budget(job.rewrite_limit);
    let (mut program, data) = parse(text, isa, facts);
    for function in program
        .functions
        .iter_mut()
        .filter(|function| refused.contains(function.name))
    {
        function.fate = Fate::Untouched;
    }
    let references = References::new(&program, &data);
    references.protect(&mut program, facts);
    if isa == Isa::X86 {
        spelling::respell(&mut program, &mut budget);
    }
    let markers = references.backtrace_markers(&program, facts);
    analyse(&mut program, &data, &references, job);
    let folded = match job.exact_backtraces {
        true => 0,
        false => fold::fold(&mut program, &references, &markers, facts, &mut budget),
    };
    if isa.is_thumb() {
        ranges::key_literals(&mut program);
    }
    let moved_sizes = sizes::measure(&mut program, job.assemble)?;
    arguments::order(&mut program, goal, &mut budget);

    let freedoms: Vec<Freedom> = program
        .functions
        .par_iter()
        .map(|function| freedom(&program, function, &data))
        .collect();
    let style = |(function, &is_marker)| style(&program, function, is_marker, job, &mut budget);
    let mut styles: Vec<Style> = program.functions.iter().zip(&markers).map(style).collect();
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
    let lines = Lines::new(job.origins.clone(), &mut program.files);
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
        origins: lines.origins,
        refusals: Vec::new(),
    })
}

/// Notes on each step which registers are live and how hot it is.
fn analyse<'a>(
    program: &mut Program<'a>,
    data: &Data<'a>,
    references: &References<'_, 'a>,
    job: &Job,
) {
    let facts = job.facts;
    let Program {
        functions,
        instructions,
        ..
    } = program;
    let graph = |function: &mut Function| -> Vec<Block> {
        let Some(blocks) = blocks::blocks(function, instructions, &data.table_targets, facts)
        else {
            function.fate = Fate::Untouched;
            return vec![Block {
                lines: 0..function.body.len(),
                successors: Default::default(),
                fails: false,
                leaves: true,
            }];
        };
        liveness::annotate(&mut function.body, &blocks, instructions);
        blocks
    };
    let blocks: Vec<Vec<Block>> = functions.par_iter_mut().map(graph).collect();
    heat::annotate(program, &blocks, references, facts, job.time_weight);
}

fn freedom(program: &Program, function: &Function, data: &Data) -> Freedom {
    let is_case = |line: &Line| matches!(line, Line::Label(label) if blocks::is_case(label, &data.table_targets));
    Freedom {
        may_call: program.isa != Isa::X86 || !may_use_red_zone(program, function),
        computed_jumps_leave: !function.body.iter().any(is_case),
    }
}

/// How an x86-64 function is aligned, and how its unwind entry is written.
fn style(
    program: &Program,
    function: &Function,
    is_marker: bool,
    job: &Job,
    budget: &mut Budget,
) -> Style {
    if program.isa != Isa::X86 || !function.is_open() || !budget.take() {
        return Style::default();
    }
    let (mut row, mut is_understood, mut has_frame, mut has_handlers) =
        (Row::at_entry(Isa::X86), true, false, false);
    for line in &function.body {
        match *line {
            Line::Frame("\t.cfi_startproc") => has_frame = true,
            Line::Frame(text)
                if text.starts_with("\t.cfi_personality") || text.starts_with("\t.cfi_lsda") =>
            {
                has_handlers = true
            }
            Line::Frame(text) => is_understood &= row.apply(text).is_some(),
            Line::Inline(text) => {
                is_understood &= !text.trim_start().starts_with('.') || text.ends_with(':')
            }
            Line::Directive(text) => is_understood &= text.starts_with("\t.p2align"),
            _ => {}
        }
    }
    let wants_alignment = job.facts.of(function.name).contains(Traits::ALIGNED)
        || (job.goal == Goal::Speed && function.is_warm);
    let is_like_the_rest = has_frame == (program.unwind_tables != UnwindTables::None);
    Style {
        unaligned: !wants_alignment,
        respelled: is_understood && has_frame,
        // Two functions at one address would no longer differ.
        packed: is_understood
            && is_like_the_rest
            && !has_handlers
            && !is_marker
            && !job.is_library
            && function.steps().next().is_some(),
    }
}

fn needs_alignment(function: &Function) -> bool {
    function.body.iter().any(|line| match line {
        Line::Directive(text) => text.starts_with("\t.p2align") && *text != "\t.p2align\t1",
        Line::Inline(_) => true,
        _ => false,
    })
}
