//! What can be known of a program without compiling it. All of it is safe Rust over plain data.

mod cost;
pub mod heat;
mod ir_heat;
pub mod pointers;
mod protection;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

pub use cost::CostModel;
pub use heat::Heat;
pub use protection::{EXCLUDED, is_plain};

use crate::graph::CallGraph;
use crate::ir::Module;

impl CallGraph {
    /// A node for each of the module's [globals](Module::globals).
    pub fn of(module: &Module) -> Self {
        let globals = module.globals().into_par_iter();
        Self::new(globals.map(|global| module.uses_of(global)).collect())
    }
}
