//! What one function of the IR does to the stack, from its text and from a trial compilation.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::graph::Use;
use crate::ir::{
    BlockId, Flags, Function, Inst, Kind, Module, Operand, Text, Value, globals_in, text,
};
use crate::measure::Measured;
use crate::names::is_shared;
use crate::target::Arch;

#[derive(Default)]
pub(super) struct Shape {
    pub(super) frame: u64,
    pub(super) calls: Vec<Site>,
    /// The globals that it names other than as a callee or an argument.
    pub(super) names: Vec<Text>,
    /// For each block that returns, the names of the functions that it first calls or passes on.
    pub(super) exits: Vec<Vec<Text>>,
}

#[derive(Clone)]
pub(super) struct Site {
    pub(super) callees: Sources,
    /// It leaves the frame first.
    pub(super) is_jump: bool,
    /// Those that may be functions, by position.
    pub(super) arguments: Vec<(u32, Sources)>,
}

/// Where a pointer may come from.
pub(super) type Sources = SmallVec<[Source; 1]>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Global(Text),
    Parameter(u32),
    Unknown,
}

impl Shape {
    pub(super) fn of(module: &Module, function: &Function, measured: &Measured) -> Self {
        let slots = function.live_insts().filter_map(Inst::byte_slot);
        let alignment = slots.map(|(_, alignment)| alignment).max().unwrap_or(0);
        let usual_alignment = if module.target.is_arm() { 8 } else { 16 };
        let mut shape = Self {
            frame: measured.cost.frame + alignment.saturating_sub(usual_alignment),
            exits: exits(function),
            ..Self::default()
        };
        let mut called = FxHashSet::default();
        let compiled: FxHashSet<_> = measured.calls.iter().map(|it| (&*it.0, it.1)).collect();
        for (inst, is_last) in function.real_calls() {
            let symbol = inst
                .callee()
                .and_then(|it| module.function(it))
                .map(Function::symbol);
            let symbol = symbol.or(inst.callee().map(|it| it.as_str().trim_start_matches('@')));
            called.extend(symbol);
            let is_jump = is_last
                && match symbol {
                    Some(symbol) => compiled.contains(&(symbol, Use::Jump)),
                    // No trial shows this, so it is only believed of a call that has not moved.
                    None => {
                        inst.flags.contains(Flags::TAIL)
                            && module.target.arch != Arch::Thumb1
                            && !is_shared(&function.name)
                    }
                };
            let arguments = (0..).zip(inst.arguments()).filter(|it| it.1.ty == "ptr");
            let arguments = arguments.map(|(position, it)| (position, sources(function, it)));
            let site = |is_jump| Site {
                callees: sources(function, &inst.operands[0]),
                is_jump,
                arguments: arguments
                    .clone()
                    .filter(|it| it.1[..] != [Source::Unknown])
                    .collect(),
            };
            shape.calls.push(site(is_jump));
            if is_jump && symbol.is_some_and(|it| compiled.contains(&(it, Use::Call))) {
                shape.calls.push(site(false));
            }
        }
        for (symbol, how) in &measured.calls {
            if !called.contains(&**symbol) && !symbol.starts_with("__riscv_") {
                shape.calls.push(Site {
                    callees: [Source::Global(text(&format!("@{symbol}")))].into(),
                    is_jump: *how == Use::Jump,
                    arguments: Vec::new(),
                });
            }
        }
        let is_followed = |name: &Text| {
            let mut all = shape
                .calls
                .iter()
                .flat_map(|site| (site.arguments.iter().flat_map(|it| &it.1)).chain(&site.callees));
            all.any(|it| *it == Source::Global(*name))
        };
        let mut names = Vec::new();
        for inst in function
            .live_insts()
            .filter(|inst| inst.call.is_none() || inst.intrinsic().is_some())
        {
            let literals = inst
                .operands
                .iter()
                .skip(inst.call.iter().len())
                .filter_map(Operand::literal);
            let named = literals.flat_map(|it| globals_in(it.as_str())).map(text);
            names.extend(named.filter(|it| !is_choice(inst) || !is_followed(it)));
        }
        Self { names, ..shape }
    }
}

fn exits(function: &Function) -> Vec<Vec<Text>> {
    let of_block = |block: BlockId| {
        let mut insts = function[block].insts.iter().map(|&id| &function[id]);
        let calls = insts.clone().filter(|inst| inst.call.is_some());
        let named = calls.flat_map(|call| call.operands.iter().filter_map(Operand::global));
        (insts.next_back()?.kind == Kind::Ret).then(|| named.collect())
    };
    function.block_ids().filter_map(of_block).collect()
}

fn is_choice(inst: &Inst) -> bool {
    inst.kind == Kind::Phi || inst.opcode == "select"
}

fn sources(function: &Function, pointer: &Operand) -> Sources {
    let (mut found, mut pending, mut seen) = (Sources::new(), vec![pointer], FxHashSet::default());
    while let Some(operand) = pending.pop() {
        let source = match operand.value {
            Value::Const(_) => match operand.global() {
                Some(name) => Source::Global(name),
                None => continue,
            },
            Value::Param(position) if operand.offset == 0 => Source::Parameter(position),
            Value::Inst(id) if is_choice(&function[id]) => {
                let choices = function[id].operands.iter().filter(|it| it.ty == "ptr");
                pending.extend(seen.insert(id).then_some(choices).into_iter().flatten());
                continue;
            }
            _ => Source::Unknown,
        };
        if !found.contains(&source) {
            found.push(source);
        }
    }
    found
}
