//! The program as the inliner sees it: its globals, what each refers to, and the calls to consider.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::legal;
use crate::error::Result;
use crate::graph::{CallGraph, Place};
use crate::ir::{Function, InstId, Module, Text};
use crate::llvm::{RelocMode, TargetSettings};

/// What the loader's tables spend on each pointer in data.
const RELOCATION_BYTES: f32 = 24.0;

/// The number of a function or variable among the module's globals.
pub type Id = usize;

pub struct Program {
    pub module: Module,
    pub symbols: Vec<Symbol>,
    pub graph: CallGraph,
}

pub struct Symbol {
    pub name: Text,
    pub is_local: bool,
    /// A variable's size, with its dynamic relocations.
    pub data_bytes: f32,
    /// Each mention of a global in the body or initialiser.
    pub mentions: Vec<Id>,
}

/// All the calls from one function to another, which are inlined together or not at all.
pub struct Edge {
    pub caller: Id,
    pub callee: Id,
    pub sites: Vec<InstId>,
}

impl Program {
    pub fn read(ir: String, target: &TargetSettings) -> Result<Self> {
        let module = Module::parse(ir)?;
        let graph = CallGraph::of(&module);
        let is_relocated = target.relocation == RelocMode::PIC;
        let relocation_bytes = if is_relocated { RELOCATION_BYTES } else { 0.0 };
        let symbol = |id: Id| Symbol {
            name: module.name_of(id),
            is_local: module.is_local(id),
            data_bytes: (module.data_bytes(id)).map_or(0.0, |bytes| {
                bytes as f32 + relocation_bytes * graph.uses(id).len() as f32
            }),
            mentions: graph.uses(id).iter().map(|edge| edge.to).collect(),
        };
        Ok(Self {
            symbols: module.globals().map(symbol).collect(),
            module,
            graph,
        })
    }

    pub fn id(&self, name: Text) -> Option<Id> {
        self.module.global(name)
    }

    pub fn name(&self, id: Id) -> Text {
        self.symbols[id].name
    }

    pub fn function(&self, id: Id) -> &Function {
        &self.module.functions[id]
    }

    /// The calls that may be inlined, caller by caller.
    pub fn edges(&self) -> Vec<Edge> {
        let functions = &self.module.functions;
        let may_move = |function| legal::may_be_inlined(function, self.module.target);
        let movable: Vec<bool> = functions.par_iter().map(may_move).collect();
        let of_caller = |caller: Id| {
            let mut sites: IndexMap<Id, Vec<InstId>> = IndexMap::new();
            for edge in self.graph.uses(caller).iter().filter(|edge| edge.is_call()) {
                if let (Place::Code { step, .. }, Some(true)) = (edge.place, movable.get(edge.to)) {
                    sites.entry(edge.to).or_default().push(InstId(step as u32));
                }
            }
            let edges = sites.into_iter().map(move |(callee, sites)| Edge {
                caller,
                callee,
                sites,
            });
            edges.filter(|edge| legal::may_inline(self, edge))
        };
        let callers = (0..functions.len()).into_par_iter();
        callers.flat_map_iter(of_caller).collect()
    }
}
