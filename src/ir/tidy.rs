//! Removes from a parsed body what costs no code, so that it cannot hide a repeat.

use super::{Cfg, Function, Inst, Kind, Operand, Value};

impl Function {
    /// Folds constant offsets into their users, and drops optimiser hints and unreachable blocks.
    pub(super) fn tidy(&mut self) {
        let cfg = Cfg::of(self);
        for index in 0..self.blocks.len() {
            if cfg.rank[index] == u32::MAX {
                self.blocks[index].insts.clear();
            }
        }
        for phi in self.insts.iter_mut().filter(|inst| inst.kind == Kind::Phi) {
            let incoming = phi.operands.iter().copied().zip(phi.blocks.iter().copied());
            (phi.operands, phi.blocks) =
                incoming.filter(|&(_, from)| cfg.is_reachable(from)).unzip();
        }
        let mut folded: Vec<Option<Operand>> = vec![None; self.insts.len()];
        for &id in cfg.order.iter().flat_map(|&block| &self[block].insts) {
            if let Some(mut address) = constant_offset(&self[id]) {
                if let Some(base) = address.inst().and_then(|base| folded[base.index()]) {
                    address.rebase(base);
                }
                folded[id.index()] = Some(address);
            }
        }
        self.substitute(|value| match value {
            Value::Inst(id) => folded[id.index()],
            _ => None,
        });
        self.remove_where(|_, inst| is_hint(inst));
        self.remove_dead();
    }

    /// Replaces values everywhere, in debug records too. Offsets add up.
    pub fn substitute(&mut self, replacement: impl Fn(Value) -> Option<Operand>) {
        for &id in self.blocks.iter().flat_map(|block| &block.insts) {
            let inst = &mut self.insts[id.index()];
            let recorded = inst
                .records
                .iter_mut()
                .flat_map(|record| &mut record.values);
            for operand in inst.operands.iter_mut().chain(recorded) {
                if let Some(base) = replacement(operand.value) {
                    operand.rebase(base);
                }
            }
        }
    }

    /// Removes unused computations, and marks the variables that they described as unknown.
    pub fn remove_dead(&mut self) {
        let mut needed = vec![false; self.insts.len()];
        let removable = |inst: &Inst| {
            inst.is_pure()
                || inst.kind == Kind::Phi
                || (inst.kind == Kind::Load && inst.is_plain_access())
        };
        let mut pending: Vec<_> = self
            .inst_ids()
            .filter(|&id| !removable(&self[id]))
            .collect();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut needed[id.index()], true) {
                pending.extend(self[id].operands.iter().filter_map(Operand::inst));
            }
        }
        self.remove_where(|id, _| !needed[id.index()]);
        let recorded = self
            .insts
            .iter_mut()
            .flat_map(|inst| &mut inst.records)
            .flat_map(|record| &mut record.values);
        for operand in
            recorded.filter(|operand| operand.inst().is_some_and(|id| !needed[id.index()]))
        {
            *operand = Operand::poison(operand.ty);
        }
    }

    /// Joins each block to the one before it where that is the only way from one to the other.
    pub fn merge_straight_blocks(&mut self) {
        let cfg = Cfg::of(self);
        for &block in &cfg.order {
            while let Some(&last) = self[block].insts.last()
                && let (Kind::Br, &[next]) = (self[last].kind, self[last].blocks.as_slice())
                && cfg.predecessors[next.index()].len() == 1
                && self.phis(next).next().is_none()
            {
                let moved = std::mem::take(&mut self[next].insts);
                let records = std::mem::take(&mut self[last].records);
                self[moved[0]].records.splice(0..0, records);
                self[block].insts.pop();
                self[block].insts.extend(moved);
                let phis: Vec<_> = self
                    .successors(block)
                    .iter()
                    .flat_map(|&after| self.phis(after))
                    .collect();
                for phi in phis {
                    self[phi]
                        .blocks
                        .iter_mut()
                        .filter(|from| **from == next)
                        .for_each(|from| *from = block);
                }
            }
        }
    }

    /// Takes instructions other than terminators out of their blocks. Their debug records stay.
    pub fn remove_where(&mut self, remove: impl Fn(super::InstId, &Inst) -> bool) {
        for block in &mut self.blocks {
            let mut carried = Vec::new();
            block.insts.retain(|&id| {
                let inst = &mut self.insts[id.index()];
                let removed = remove(id, inst);
                if removed || !carried.is_empty() {
                    carried.append(&mut inst.records);
                    if !removed {
                        inst.records = std::mem::take(&mut carried);
                    }
                }
                !removed
            });
        }
    }
}

fn constant_offset(inst: &Inst) -> Option<Operand> {
    let [base, index] = inst.operands.as_slice() else {
        return None;
    };
    if inst.kind != Kind::Gep || inst.head != "i8" || inst.ty != "ptr" || index.ty == "i1" {
        return None;
    }
    let offset = i64::from(i32::try_from(index.integer()?).ok()?);
    let mut address = Operand {
        offset,
        offset_flags: inst.flags,
        ..*base
    };
    address.rebase(*base);
    Some(address)
}

/// With a bundle or a metadata argument, these calls are not parsed further.
fn is_hint(inst: &Inst) -> bool {
    const CALLS: [&str; 2] = [
        "call void @llvm.assume(",
        "call void @llvm.experimental.noalias.scope.decl(",
    ];
    let unparsed = inst.head.trim_start_matches("tail ");
    inst.intrinsic() == Some("assume") || CALLS.iter().any(|call| unparsed.starts_with(call))
}
