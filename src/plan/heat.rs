//! How much one more instruction in each block could slow the program down.
//!
//! Nothing in the code says which loop a program spends its time in, so any might be that one. A
//! block's heat is the most that an instruction in it adds to one trip of any loop around it, in
//! its own function or in a caller, as a fraction of that trip. Tight loops are hot; the same
//! instruction in a loop that does a great deal on each trip hardly counts.

use rayon::prelude::*;

use super::{Chances, Policy};
use crate::snapshot::{BlockId, Cfg, Function, Module};

/// The heat of code that runs once.
const TEPID: f32 = 1e-9;
/// The instructions assumed in a function that cannot be seen, and in the loop around a call
/// through a pointer.
const UNSEEN: f32 = 30.0;
const UNSEEN_LOOP: f32 = 1000.0;

/// Zero means cold: on a panic, error or unwind path, or reached only from one. In a build for
/// speed, a function with a likely loop is warm unless it asks for size.
pub struct Heat {
    blocks: Vec<Vec<f32>>,
}

#[derive(Default)]
struct Flow {
    /// The chance that one call of the function runs each block.
    chances: Vec<f32>,
    loops: Vec<(BlockId, Vec<BlockId>)>,
    /// The functions that it calls by name.
    calls: Vec<(usize, BlockId)>,
    /// Those whose address it takes.
    mentions: Vec<(usize, BlockId)>,
    /// The instructions of each block, with those of its callees once they are known.
    work: Vec<f32>,
}

impl Heat {
    pub fn of(module: &Module, policy: &Policy) -> Self {
        let chances = Chances::of(module);
        let mut flows: Vec<Flow> = (module.functions.par_iter())
            .map(|function| {
                if function.has_body() {
                    Flow::of(module, function, &chances)
                } else {
                    Flow::default()
                }
            })
            .collect();
        let order = callers_first(&flows);
        let mut totals = vec![UNSEEN; flows.len()];
        for &function in order
            .iter()
            .rev()
            .filter(|&&function| module.functions[function].has_body())
        {
            let flow = &mut flows[function];
            flow.calls.iter().for_each(|&(callee, block)| {
                flow.work[block.index()] += totals[callee].min(policy.cost.longest_call)
            });
            totals[function] = flow
                .work
                .iter()
                .zip(&flow.chances)
                .map(|(work, chance)| work * chance)
                .sum::<f32>()
                .min(1.0 / TEPID);
        }
        let through_pointer = |function: usize| 1.0 / (totals[function] + UNSEEN_LOOP);
        let mut entries: Vec<f32> = (module.functions.iter().enumerate())
            .map(|(index, function)| {
                // A path that is marked unlikely may still lead to most of the work.
                let is_busy = policy.cold_only
                    && flows[index].has_likely_loop()
                    && !function.has_attribute("optsize");
                if is_busy || !function.is_local() || module.pinned.contains(&function.name) {
                    through_pointer(index)
                } else {
                    0.0
                }
            })
            .collect();
        let mut blocks = vec![Vec::new(); flows.len()];
        // Twice, for what recursion brings back to an earlier function.
        for (again, &function) in [false, true]
            .into_iter()
            .flat_map(|again| order.iter().map(move |function| (again, function)))
        {
            let flow = &flows[function];
            // `cold` is no word on a function's own loops: a `main` that ends in a panic has it too.
            let heat = flow.heat(entries[function]);
            for &(callee, block) in &flow.calls {
                let (known, more) = (entries[callee], heat[block.index()]);
                // No loop spends more than all its time in one function.
                entries[callee] =
                    if again { known.max(more) } else { known + more }.min(1.0 / totals[callee]);
            }
            for &(named, _) in flow
                .mentions
                .iter()
                .filter(|(_, block)| heat[block.index()] > 0.0)
            {
                entries[named] = entries[named].max(through_pointer(named));
            }
            blocks[function] = heat;
        }
        Self { blocks }
    }

    pub fn at(&self, function: usize, block: BlockId) -> f32 {
        self.blocks[function][block.index()]
    }
}

impl Flow {
    fn of(module: &Module, function: &Function, chances: &Chances) -> Self {
        let cfg = Cfg::of(function);
        let mut flow = Self {
            chances: chances.in_function(function, &cfg),
            loops: cfg.loops().collect(),
            work: vec![0.0; function.blocks.len()],
            ..Self::default()
        };
        for block in function.block_ids() {
            for inst in function[block]
                .insts
                .iter()
                .map(|&id| &function[id])
                .filter(|inst| inst.lifetime_marker().is_none())
            {
                let is_call = inst.call.is_some() && !inst.is_pure();
                flow.work[block.index()] += if is_call && inst.callee().is_none() {
                    UNSEEN
                } else {
                    1.0
                };
                for (place, operand) in inst.operands.iter().enumerate() {
                    match operand.global().and_then(|name| module.index_of(name)) {
                        Some(callee) if place == 0 && is_call => flow.calls.push((callee, block)),
                        Some(named) if place > 0 || inst.call.is_none() => {
                            flow.mentions.push((named, block))
                        }
                        _ => {}
                    }
                }
            }
        }
        flow
    }

    fn has_likely_loop(&self) -> bool {
        (self.loops.iter()).any(|(header, _)| self.chances[header.index()] > 0.0)
    }

    fn heat(&self, entry: f32) -> Vec<f32> {
        // A guessed chance is only half believed: one side of a branch often takes all the runs.
        let believed = f32::sqrt;
        let warm = |chance: f32, heat: f32| {
            if chance > 0.0 && entry > 0.0 {
                (believed(chance) * heat).max(TEPID)
            } else {
                0.0
            }
        };
        let mut heat: Vec<f32> = self
            .chances
            .iter()
            .map(|&chance| warm(chance, entry))
            .collect();
        for (header, blocks) in self
            .loops
            .iter()
            .filter(|(header, _)| self.chances[header.index()] > 0.0)
        {
            let chance = |block: BlockId| {
                (self.chances[block.index()] / self.chances[header.index()]).min(1.0)
            };
            let trip: f32 = blocks
                .iter()
                .map(|&block| chance(block) * self.work[block.index()])
                .sum();
            for &block in blocks {
                heat[block.index()] = heat[block.index()].max(warm(chance(block), 1.0 / trip));
            }
        }
        heat
    }
}

fn callers_first(flows: &[Flow]) -> Vec<usize> {
    let mut seen = vec![false; flows.len()];
    let mut order = Vec::new();
    for root in 0..flows.len() {
        let mut path =
            Vec::from_iter((!std::mem::replace(&mut seen[root], true)).then_some((root, 0)));
        while let Some((function, next)) = path.pop() {
            let Flow {
                calls, mentions, ..
            } = &flows[function];
            match calls.get(next).or_else(|| mentions.get(next - calls.len())) {
                Some(&(used, _)) => {
                    path.push((function, next + 1));
                    path.extend((!std::mem::replace(&mut seen[used], true)).then_some((used, 0)));
                }
                None => order.push(function),
            }
        }
    }
    order.reverse();
    order
}
