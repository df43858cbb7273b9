//! In a build for speed, finds the functions that only a panic, unwinding or an unlikely path reaches.
//!
//! A panic's reach follows data too, such as a vtable that only its message uses. An unlikely path's
//! follows only calls: a pointer that is made once, at start-up, may be called often afterwards. It
//! ends at a function with a loop: a cache's miss is unlikely, and may still do most of the work.

use rayon::prelude::*;

use super::legal;
use super::program::{Id, Program};
use crate::error::Result;
use crate::llvm::{Module, TargetSettings};
use crate::plan::Chances;
use crate::snapshot::{BlockId, Cfg, Function, Inst, Kind, globals_in, has_word, text};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Seldom,
    Often,
}

#[derive(Clone, Copy)]
enum Mention {
    Call(Reach),
    Address,
}

/// Marks those functions as rustc does at opt-level `z`.
pub fn ask_for_size(module: &Module<'_>, target: &TargetSettings) -> Result<()> {
    let program = Program::read(module, target)?;
    let chances = Chances::of(&program.module);
    let ids = 0..program.symbols.len();
    let (mentions, has_loop): (Vec<_>, Vec<_>) = ids
        .clone()
        .into_par_iter()
        .map(|id| usual_mentions(&program, &chances, id))
        .unzip();
    let mut reach = vec![None; ids.len()];
    let roots = ids.filter(|&id| !program.symbols[id].is_local);
    let mut pending: Vec<_> = roots.map(|id| (id, Reach::Often)).collect();
    while let Some((id, own)) = pending.pop() {
        let own = if has_loop[id] { Reach::Often } else { own };
        if reach[id] < Some(own) {
            reach[id] = Some(own);
            pending.extend(mentions[id].iter().map(|&(next, how)| match how {
                Mention::Call(rate) => (next, rate.min(own)),
                Mention::Address => (next, Reach::Often),
            }));
        }
    }
    for (id, function) in module.functions().enumerate() {
        if reach[id] != Some(Reach::Often) && legal::is_plain(program.function(id)) {
            function.add_attribute("optsize");
            function.add_attribute("minsize");
        }
    }
    Ok(())
}

/// What a variable mentions, or a function on the paths that neither panic nor unwind. Also
/// whether a likely path has a loop.
fn usual_mentions(program: &Program, chances: &Chances, id: Id) -> (Vec<(Id, Mention)>, bool) {
    let Some(function) = program.module.functions.get(id).filter(|f| f.has_body()) else {
        let all = program.symbols[id].mentions.iter();
        return (all.map(|&named| (named, Mention::Address)).collect(), false);
    };
    let cfg = Cfg::of(function);
    let chances = chances.in_function(function, &cfg);
    let mut mentions = Vec::new();
    for block in usual_blocks(program, function, &cfg) {
        let is_likely = chances[block.index()] > 0.0;
        let call = Mention::Call(if is_likely {
            Reach::Often
        } else {
            Reach::Seldom
        });
        let insts = function[block].insts.iter().map(|&id| &function[id]);
        for inst in insts.filter(|inst| !panics(program, inst)) {
            let callee = inst.callee().and_then(|name| program.id(name));
            mentions.extend(callee.map(|callee| (callee, call)));
            let others = inst.operands[usize::from(callee.is_some())..].iter();
            let texts = others
                .filter_map(|operand| operand.literal())
                .chain([inst.head]);
            let names = texts.flat_map(|written| globals_in(written.as_str()));
            let named = names.filter_map(|name| program.id(text(name)));
            mentions.extend(named.map(|id| (id, Mention::Address)));
        }
    }
    let has_loop = cfg.loops().any(|(header, _)| chances[header.index()] > 0.0);
    (mentions, has_loop)
}

/// A function that panics on every path keeps all its blocks: it may do the program's work first.
fn usual_blocks(program: &Program, function: &Function, cfg: &Cfg) -> Vec<BlockId> {
    let successors = |block: BlockId| {
        let is_invoke = function[block]
            .insts
            .last()
            .is_some_and(|&id| function[id].kind == Kind::Invoke);
        let all = function.successors(block);
        if is_invoke { &all[..1] } else { all }
    };
    let mut doomed = vec![false; function.blocks.len()];
    for &block in cfg.order.iter().rev() {
        let next = successors(block);
        doomed[block.index()] = (function[block].insts.iter())
            .any(|&id| panics(program, &function[id]))
            || (!next.is_empty() && next.iter().all(|next| doomed[next.index()]));
    }
    let mut is_seen = vec![false; doomed.len()];
    let (mut blocks, mut pending) = (Vec::new(), vec![BlockId::ENTRY]);
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_seen[block.index()], true) {
            blocks.push(block);
            let next = successors(block).iter();
            pending.extend(next.filter(|next| doomed[block.index()] || !doomed[next.index()]));
        }
    }
    blocks
}

fn panics(program: &Program, inst: &Inst) -> bool {
    let callee = inst.callee().and_then(|name| program.module.function(name));
    let has = |word| {
        callee.is_some_and(|callee| callee.has_attribute(word))
            || inst
                .call
                .as_ref()
                .is_some_and(|call| has_word(call.attributes, word))
    };
    has("noreturn") && has("cold")
}
