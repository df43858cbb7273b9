//! One canonical order for a block's independent instructions, and for commutative operands.
//!
//! Effects keep their order, except that neighbouring stores to disjoint bytes are sorted. Every
//! other instruction waits until something needs it, so unrelated work drops out of a sequence.

use super::legal::hash;
use crate::ir::{BlockId, Function, Inst, InstId, Kind, Operand, text};

/// More waiting loads than this are emitted, to keep the alias checks linear.
const MOST_WAITING_LOADS: usize = 32;

pub fn canonicalise(function: &mut Function, pointer_bits: u32) {
    let mut state = Scheduler {
        waiting: vec![false; function.insts.len()],
        order: Vec::new(),
        pointer_bits,
    };
    for block in function.block_ids().collect::<Vec<_>>() {
        let before = function[block].insts.clone();
        before.iter().for_each(|&id| order_operands(function, id));
        let after = state.schedule(function, block);
        // Records keep their places, so that a variable's values stay in order.
        let records: Vec<_> = before
            .iter()
            .map(|&id| std::mem::take(&mut function[id].records))
            .collect();
        after
            .iter()
            .zip(records)
            .for_each(|(&id, records)| function[id].records = records);
        function[block].insts = after;
    }
}

fn order_operands(function: &mut Function, id: InstId) {
    let inst = &function[id];
    let mirrored = match (inst.opcode.as_str(), inst.head.as_str()) {
        ("add" | "mul" | "and" | "or" | "xor", _) | ("icmp", "eq" | "ne") => inst.head,
        // Arithmetic on floats is left in its order, which picks the payload of a NaN.
        ("fcmp", "oeq" | "one" | "ueq" | "une" | "ord" | "uno") => inst.head,
        ("fcmp", order @ ("ogt" | "oge")) => text(&order.replace('g', "l")),
        ("fcmp", order @ ("olt" | "ole")) => text(&order.replace('l', "g")),
        ("icmp", order) if order.contains('g') => text(&order.replace('g', "l")),
        ("icmp", order) => text(&order.replace('l', "g")),
        _ => return,
    };
    let swap = match (inst.operands[0].literal(), inst.operands[1].literal()) {
        (None, None) if mirrored != inst.head => inst.head.contains('g'),
        (None, None) => {
            outline_of(function, &inst.operands[0], 2) < outline_of(function, &inst.operands[1], 2)
        }
        (left, right) => left.is_some() && right.is_none(),
    };
    if swap {
        function[id].operands.swap(0, 1);
        function[id].head = mirrored;
    }
}

/// The size and a hash of the top of the expression that computes an operand.
fn outline_of(function: &Function, operand: &Operand, depth: u32) -> (u32, u64) {
    match operand.inst().map(|id| &function[id]) {
        Some(inst) if depth > 0 && floats(inst) => {
            let below = inst
                .operands
                .iter()
                .map(|operand| outline_of(function, operand, depth - 1));
            below.fold((1, hash(inst.opcode.as_str())), |sum, part| {
                (sum.0 + part.0, sum.1.wrapping_add(part.1 / 3))
            })
        }
        _ => (0, 0),
    }
}

fn floats(inst: &Inst) -> bool {
    inst.is_pure() || (inst.kind == Kind::Load && inst.is_plain_access())
}

struct Scheduler {
    waiting: Vec<bool>,
    order: Vec<InstId>,
    pointer_bits: u32,
}

impl Scheduler {
    fn schedule(&mut self, function: &Function, block: BlockId) -> Vec<InstId> {
        let insts = self.sort_stores(function, &function[block].insts);
        let mut loads: Vec<InstId> = Vec::new();
        for (place, &id) in insts.iter().enumerate() {
            let inst = &function[id];
            self.waiting[id.index()] = true;
            if floats(inst) {
                loads.extend((inst.kind == Kind::Load).then_some(id));
                continue;
            }
            let needed = self.needed_by(function, id);
            let unrelated = |id: &&InstId| needed.binary_search(id).is_err();
            if place + 1 == insts.len() {
                insts
                    .iter()
                    .filter(unrelated)
                    .for_each(|&id| self.emit(function, id));
            }
            let may_pass = inst.is_plain_access() && loads.len() <= MOST_WAITING_LOADS;
            for &load in loads.iter().filter(unrelated) {
                if !(may_pass && self.disjoint(function, &function[load], inst)) {
                    self.emit(function, load);
                }
            }
            self.emit(function, id);
            loads.retain(|load| self.waiting[load.index()]);
        }
        std::mem::take(&mut self.order)
    }

    /// Sorts each run of stores to disjoint parts of one object by offset.
    fn sort_stores(&self, function: &Function, insts: &[InstId]) -> Vec<InstId> {
        let mut insts = insts.to_vec();
        let address = |id: InstId| {
            Some(&function[id])
                .filter(|inst| inst.kind == Kind::Store && inst.is_plain_access())
                .map(|inst| inst.operands[1])
        };
        for next in 1..insts.len() {
            for place in (next.saturating_sub(MOST_WAITING_LOADS).max(1)..=next).rev() {
                let (Some(earlier), Some(later)) =
                    (address(insts[place - 1]), address(insts[place]))
                else {
                    break;
                };
                let misplaced = earlier.value == later.value && earlier.offset > later.offset;
                if !misplaced
                    || !self.disjoint(
                        function,
                        &function[insts[place - 1]],
                        &function[insts[place]],
                    )
                {
                    break;
                }
                insts.swap(place - 1, place);
            }
        }
        insts
    }

    /// The waiting instructions that `root` depends on, itself included, sorted.
    fn needed_by(&mut self, function: &Function, root: InstId) -> Vec<InstId> {
        let mark = self.order.len();
        self.emit(function, root);
        let mut needed = self.order.split_off(mark);
        needed.iter().for_each(|id| self.waiting[id.index()] = true);
        needed.sort_unstable();
        needed
    }

    fn emit(&mut self, function: &Function, root: InstId) {
        let mut path = vec![root];
        while let Some(&id) = path.last() {
            let inputs = function[id]
                .operands
                .iter()
                .filter_map(Operand::inst)
                .filter(|_| function[id].kind != Kind::Phi);
            match inputs.clone().find(|input| self.waiting[input.index()]) {
                Some(input) if self.waiting[id.index()] => path.push(input),
                _ => {
                    if std::mem::take(&mut self.waiting[id.index()]) {
                        self.order.push(id);
                    }
                    path.pop();
                }
            }
        }
    }

    fn disjoint(&self, function: &Function, a: &Inst, b: &Inst) -> bool {
        let access = |inst: &Inst| {
            let ty = if inst.kind == Kind::Load {
                inst.ty
            } else {
                inst.operands[0].ty
            };
            let bits = if ty == "ptr" {
                self.pointer_bits
            } else {
                ty.strip_prefix('i')?.parse().ok()?
            };
            Some((*inst.operands.last()?, i64::from(bits.div_ceil(8))))
        };
        let (Some((a, a_bytes)), Some((b, b_bytes))) = (access(a), access(b)) else {
            return false;
        };
        let is_slot = |address: Operand| {
            address
                .inst()
                .is_some_and(|id| function[id].kind == Kind::Alloca)
        };
        if a.value == b.value {
            a.offset + a_bytes <= b.offset || b.offset + b_bytes <= a.offset
        } else {
            is_slot(a) && is_slot(b)
        }
    }
}
