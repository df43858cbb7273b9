//! Places the phis that bring a value to the uses that its definition does not dominate.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{BlockId, Cfg, Function, Inst, InstId, Operand, Text, Value};

/// Holds `initial` until one of its definitions runs, and then the latest of them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Variable {
    pub ty: Text,
    pub initial: Value,
    pub definitions: SmallVec<[(BlockId, InstId); 2]>,
}

/// For a function whose control flow is complete.
pub struct Ssa {
    cfg: Cfg,
    /// Each block's dominance frontier.
    frontiers: Vec<Vec<BlockId>>,
    /// For each variable, the blocks where its values meet, and the phis made there so far.
    joins: FxHashMap<Variable, FxHashMap<BlockId, Option<InstId>>>,
}

impl Ssa {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::of(function);
        let mut frontiers = vec![Vec::new(); function.blocks.len()];
        for &join in &cfg.order {
            for mut block in cfg.predecessors[join.index()].iter().copied() {
                while block != cfg.dominator[join.index()]
                    && frontiers[block.index()].last() != Some(&join)
                {
                    frontiers[block.index()].push(join);
                    block = cfg.dominator[block.index()];
                }
            }
        }
        Self {
            cfg,
            frontiers,
            joins: FxHashMap::default(),
        }
    }

    /// The variable's value at the end of `block`.
    pub fn value(&mut self, function: &mut Function, variable: &Variable, block: BlockId) -> Value {
        if let [(home, only)] = variable.definitions[..]
            && self.cfg.dominates(home, block)
        {
            return Value::Inst(only);
        }
        let (cfg, frontiers) = (&self.cfg, &self.frontiers);
        let joins = self
            .joins
            .entry(variable.clone())
            .or_insert_with(|| joins_of(variable, frontiers));
        let mut reaching = |function: &mut Function, mut block: BlockId, unfed: &mut Vec<_>| loop {
            if let Some(&(_, id)) = variable.definitions.iter().find(|(home, _)| *home == block) {
                return Value::Inst(id);
            } else if let Some(phi) = joins.get_mut(&block) {
                return Value::Inst(*phi.get_or_insert_with(|| {
                    let id = function.add_inst(Inst::phi(variable.ty, []));
                    function[block].insts.insert(0, id);
                    unfed.push((block, id));
                    id
                }));
            } else if block == BlockId::ENTRY {
                return variable.initial;
            }
            block = cfg.dominator[block.index()];
        };
        let mut unfed = Vec::new();
        let value = reaching(function, block, &mut unfed);
        while let Some((join, phi)) = unfed.pop() {
            for &from in &cfg.predecessors[join.index()] {
                let incoming = reaching(function, from, &mut unfed);
                function[phi]
                    .operands
                    .push(Operand::new(variable.ty, incoming));
                function[phi].blocks.push(from);
            }
        }
        value
    }
}

/// The iterated dominance frontier of the definitions.
fn joins_of(variable: &Variable, frontiers: &[Vec<BlockId>]) -> FxHashMap<BlockId, Option<InstId>> {
    let mut found = FxHashSet::default();
    let mut pending: Vec<BlockId> = variable.definitions.iter().map(|&(home, _)| home).collect();
    while let Some(block) = pending.pop() {
        pending.extend(
            frontiers[block.index()]
                .iter()
                .filter(|&&join| found.insert(join)),
        );
    }
    found.into_iter().map(|join| (join, None)).collect()
}
