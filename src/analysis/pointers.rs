//! Which calls through pointers may run which functions, for the model of heat.
//!
//! A type alone says too little: an executor's short loop calls every task, and sleeps in between.
//! So a call is taken to run only those functions of its type that stand in a table with others
//! like them, as an interpreter's do, or that are so short that any loop around them is tight.

use rustc_hash::FxHashMap;

use crate::graph::CallGraph;

/// Equal for functions of one type.
pub type Signature = u64;

/// The fewest functions of one type that make a datum a table.
const TABLE_ENTRIES: usize = 3;
/// The most instructions that one call of a short function runs.
const SHORT: f32 = 60.0;

#[derive(Default)]
pub struct Pointers {
    pub calls: Vec<PointerCall>,
    /// By function. Data comes after the functions in the graph.
    pub signatures: Vec<Signature>,
}

pub struct PointerCall {
    pub caller: usize,
    pub block: usize,
    pub signature: Signature,
}

impl Pointers {
    /// Each function that a call may run, with the heat of the hottest such call. `totals` has the
    /// instructions that one call of each function runs.
    pub fn callees(
        &self,
        graph: &CallGraph,
        totals: &[f32],
        heat_of: impl Fn(&PointerCall) -> f32,
    ) -> Vec<(usize, f32)> {
        let mut hottest: FxHashMap<Signature, f32> = FxHashMap::default();
        for call in &self.calls {
            let heat = hottest.entry(call.signature).or_default();
            *heat = heat.max(heat_of(call));
        }
        let mut callees = Vec::new();
        for user in graph.nodes() {
            let taken = graph.uses(user).iter().filter(|edge| !edge.is_call());
            let taken = taken.filter_map(|edge| Some((edge.to, *self.signatures.get(edge.to)?)));
            let mut entries: FxHashMap<Signature, usize> = FxHashMap::default();
            (taken.clone()).for_each(|(_, signature)| *entries.entry(signature).or_default() += 1);
            callees.extend(taken.filter_map(|(function, signature)| {
                let is_likely = entries[&signature] >= TABLE_ENTRIES || totals[function] <= SHORT;
                let heat = *hottest.get(&signature)?;
                (is_likely && heat > 0.0).then_some((function, heat))
            }));
        }
        callees
    }
}
