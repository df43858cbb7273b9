//! Reads the shape of a function's funclets, and merges those that a pass has chosen.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMBasicBlockRef, LLVMTypeRef, LLVMValueRef};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{Builder, NAMELESS};
use super::{Global, Module, Value};

/// A block as unwinding sees it. Blocks are known by their places in the function.
pub(crate) struct FuncletBlock {
    /// Without the edge that unwinds.
    pub successors: Vec<usize>,
    pub unwinds_to: Option<usize>,
    pub invokes: bool,
    pub is_pad: bool,
    /// It starts a clean-up that is in no other funclet.
    pub is_outer_cleanup: bool,
    /// It is a `catchswitch`.
    pub is_dispatch: bool,
    pub has_phis: bool,
    /// It is `unreachable` and nothing else.
    pub is_dead_end: bool,
}

pub(crate) struct FuncletMerge {
    /// The first block of each funclet. They unwind only to each other and to the caller.
    pub pads: Vec<usize>,
    /// All their blocks.
    pub inside: Vec<usize>,
    /// Each other block that unwinds to one of them, that pad, and whether it must say which.
    pub entries: Vec<(usize, usize, bool)>,
}

impl Global<'_> {
    /// There are none if assembly ends a block, since its results have no one place to be stored.
    pub(crate) fn funclet_blocks(self) -> Vec<FuncletBlock> {
        let blocks = Vec::from_iter(self.blocks());
        if blocks.iter().flatten().any(|it| it.is(LLVMIsACallBrInst)) {
            return Vec::new();
        }
        let is_pad = |block: usize| starts_funclet(first_work(&blocks[block]));
        let describe = |(index, successors): (usize, Vec<usize>)| {
            let block = &blocks[index];
            let (first, last) = (first_work(block), block[block.len() - 1]);
            let (pads, successors) = successors.into_iter().partition(|&it| is_pad(it));
            let pads: Vec<usize> = pads;
            let is_dispatch = last.is(LLVMIsACatchSwitchInst);
            let is_handler = |&pad: &usize| first_work(&blocks[pad]).is(LLVMIsACatchPadInst);
            FuncletBlock {
                successors,
                unwinds_to: pads.into_iter().find(|it| !is_handler(it)),
                invokes: last.is(LLVMIsAInvokeInst),
                is_pad: is_pad(index),
                is_outer_cleanup: first.is(LLVMIsACleanupPadInst)
                    && first.operands().all(|it| it.is(LLVMIsAConstantTokenNone)),
                is_dispatch,
                has_phis: block[0] != first,
                is_dead_end: block[0].is(LLVMIsAUnreachableInst),
            }
        };
        let successors = self.control_flow().0;
        successors.into_iter().enumerate().map(describe).collect()
    }
}

fn first_work<'m>(block: &[Value<'m>]) -> Value<'m> {
    let phis = block.iter().take_while(|it| it.is(LLVMIsAPHINode)).count();
    block[phis]
}

fn starts_funclet(inst: Value<'_>) -> bool {
    inst.is(LLVMIsAFuncletPadInst) || inst.is(LLVMIsACatchSwitchInst)
}

impl Module<'_> {
    pub(crate) fn merge_funclets(&mut self, choose: impl Fn(Global<'_>) -> Option<FuncletMerge>) {
        for function in self.functions() {
            if let Some(merge) = choose(function) {
                // SAFETY: the module is borrowed for change, so nobody holds what is erased.
                unsafe { Merger::of(function).merge(&merge) }
            }
        }
    }
}

struct Merger<'m> {
    function: Global<'m>,
    blocks: Vec<LLVMBasicBlockRef>,
}

impl<'m> Merger<'m> {
    fn of(function: Global<'m>) -> Self {
        // SAFETY: each instruction is in a block.
        let parent = |block: Vec<Value<'_>>| unsafe { LLVMGetInstructionParent(block[0].raw) };
        let blocks = function.blocks().map(parent).collect();
        Self { function, blocks }
    }

    /// # Safety
    /// Nobody may hold one of the function's instructions, and `merge` must be of this function.
    unsafe fn merge(&self, merge: &FuncletMerge) {
        // SAFETY: the caller's. Each instruction is asked only what its kind has.
        unsafe {
            let context = LLVMGetTypeContext(LLVMTypeOf(self.function.value().raw));
            let byte = LLVMInt8TypeInContext(context);
            let entered = FxHashSet::from_iter(merge.entries.iter().map(|&(_, pad, _)| pad));
            let cases = Vec::from_iter(merge.pads.iter().filter(|it| entered.contains(it)));
            let number = |pad: usize| {
                let place = cases.iter().take_while(|&&&it| it != pad).count();
                LLVMConstInt(byte, place as u64, 0)
            };
            let state = self.slot(byte);
            for &pad in &merge.pads {
                self.demote_phis(self.blocks[pad]);
            }
            let first = self.blocks[*cases[0]];
            let start = LLVMInsertBasicBlockInContext(context, first, NAMELESS);
            let builder = Builder::before(Value::new(LLVMGetFirstInstruction(first)));
            LLVMPositionBuilderAtEnd(builder.0, start);
            let none = std::ptr::null_mut();
            let token = LLVMBuildCleanupPad(builder.0, none, none.cast(), 0, NAMELESS);
            let which = LLVMBuildLoad2(builder.0, byte, state, NAMELESS);
            let switch = LLVMBuildSwitch(builder.0, which, first, cases.len() as u32);
            for &&pad in &cases[1..] {
                LLVMAddCase(switch, number(pad), self.blocks[pad]);
            }
            for &(block, pad, stores) in &merge.entries {
                let last = terminator(self.blocks[block]);
                if stores {
                    LLVMBuildStore(Builder::before(last).0, number(pad), state);
                }
                LLVMSetUnwindDest(last.raw, start);
            }
            for last in merge.inside.iter().map(|&it| terminator(self.blocks[it])) {
                if last.is(LLVMIsACleanupReturnInst) && LLVMGetNumSuccessors(last.raw) == 1 {
                    LLVMBuildBr(Builder::before(last).0, LLVMGetSuccessor(last.raw, 0));
                    LLVMInstructionEraseFromParent(last.raw);
                }
            }
            for &pad in &merge.pads {
                let old = LLVMGetFirstInstruction(self.blocks[pad]);
                LLVMReplaceAllUsesWith(old, token);
                LLVMInstructionEraseFromParent(old);
            }
            let inside = merge.inside.iter().map(|&it| self.blocks[it]);
            self.demote_outer_values(&inside.chain([start]).collect());
        }
    }

    unsafe fn slot(&self, kind: LLVMTypeRef) -> LLVMValueRef {
        // SAFETY: the first block has an instruction.
        unsafe {
            let first = Value::new(LLVMGetFirstInstruction(self.blocks[0]));
            LLVMBuildAlloca(Builder::before(first).0, kind, NAMELESS)
        }
    }

    /// A pad's phis become slots, as the code generator would make them.
    unsafe fn demote_phis(&self, pad: LLVMBasicBlockRef) {
        // SAFETY: only phis are asked for their edges, and each is erased after its last use.
        unsafe {
            while let phi = LLVMGetFirstInstruction(pad)
                && Value::new(phi).is(LLVMIsAPHINode)
            {
                let slot = self.slot(LLVMTypeOf(phi));
                for edge in 0..LLVMCountIncoming(phi) {
                    let value = LLVMGetIncomingValue(phi, edge);
                    if !Value::new(value).is(LLVMIsAUndefValue) {
                        let last = terminator(LLVMGetIncomingBlock(phi, edge));
                        LLVMBuildStore(Builder::before(last).0, value, slot);
                    }
                }
                let builder = Builder::before(insertion_point(pad));
                let value = LLVMBuildLoad2(builder.0, LLVMTypeOf(phi), slot, NAMELESS);
                LLVMReplaceAllUsesWith(phi, value);
                LLVMInstructionEraseFromParent(phi);
            }
        }
    }

    /// A value that one part of the funclet uses need not exist when another part runs.
    unsafe fn demote_outer_values(&self, inside: &FxHashSet<LLVMBasicBlockRef>) {
        // SAFETY: only instructions are asked for their blocks, and only phis for their edges.
        unsafe {
            let block_of = |inst: Value<'_>| LLVMGetInstructionParent(inst.raw);
            let always_exists = |value: Value<'_>| {
                value.operation().is_none()
                    || block_of(value) == self.blocks[0] && !value.is(LLVMIsAInvokeInst)
            };
            let users = self.function.blocks().flatten();
            let users = Vec::from_iter(users.filter(|&it| inside.contains(&block_of(it))));
            let (mut slots, mut copies) = (FxHashMap::default(), FxHashMap::default());
            for user in users {
                for (place, value) in user.operands().enumerate() {
                    if always_exists(value) || inside.contains(&block_of(value)) {
                        continue;
                    }
                    let block = match user.is(LLVMIsAPHINode) {
                        true => LLVMGetIncomingBlock(user.raw, place as u32),
                        false => block_of(user),
                    };
                    let copy = *copies.entry((value, block)).or_insert_with(|| {
                        let at = insertion_point(block);
                        if let Some((base, bytes)) = value.as_offset()
                            && always_exists(base)
                        {
                            return at.insert_offset_before(base, bytes);
                        }
                        let slot = *slots.entry(value).or_insert_with(|| self.keep(value));
                        let (builder, kind) = (Builder::before(at), LLVMTypeOf(value.raw));
                        Value::new(LLVMBuildLoad2(builder.0, kind, slot, NAMELESS))
                    });
                    user.set_operand(place, copy);
                }
            }
        }
    }

    /// Stores an instruction's result in a new slot.
    unsafe fn keep(&self, value: Value<'_>) -> LLVMValueRef {
        // SAFETY: an instruction that is no terminator has another after it.
        unsafe {
            let at = if value.is(LLVMIsAInvokeInst) {
                insertion_point(LLVMGetNormalDest(value.raw))
            } else if value.is(LLVMIsAPHINode) {
                insertion_point(LLVMGetInstructionParent(value.raw))
            } else {
                Value::new(LLVMGetNextInstruction(value.raw))
            };
            let slot = self.slot(LLVMTypeOf(value.raw));
            LLVMBuildStore(Builder::before(at).0, value.raw, slot);
            slot
        }
    }
}

unsafe fn terminator<'m>(block: LLVMBasicBlockRef) -> Value<'m> {
    // SAFETY: every block has one.
    Value::new(unsafe { LLVMGetBasicBlockTerminator(block) })
}

/// The first instruction that another may come before.
unsafe fn insertion_point<'m>(block: LLVMBasicBlockRef) -> Value<'m> {
    // SAFETY: the terminator ends the walk.
    unsafe {
        let mut inst = Value::new(LLVMGetFirstInstruction(block));
        while inst.is(LLVMIsAPHINode) || inst.is(LLVMIsAFuncletPadInst) {
            inst = Value::new(LLVMGetNextInstruction(inst.raw));
        }
        inst
    }
}
