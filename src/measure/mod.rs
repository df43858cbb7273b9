//! Compiles a unit of IR and learns what it costs. Every trial and the final code go this way.

mod calls;
mod drafts;
mod functions;
pub mod size;
#[cfg(test)]
mod tests;
mod trials;

pub use drafts::{Drafts, FUNCTION_CLEAN_UP, SAVE_RESTORE, save_own_registers};
pub use functions::{Cost, costs};
pub use trials::{Measured, Method, Trial};

use crate::error::Result;
use crate::llvm::{Context, Machine, Module, TargetSettings};

pub struct Compiled<T> {
    pub output: T,
    /// LLVM's.
    pub warnings: Vec<String>,
}

/// Reads `ir` into a context of its own, so any thread may. `build` runs the passes and generates code.
pub fn compile<T>(
    ir: &str,
    settings: &TargetSettings,
    build: impl FnOnce(Module<'_>, &Machine) -> Result<T>,
) -> Result<Compiled<T>> {
    let (context, machine) = (Context::new(), settings.machine()?);
    let output = build(context.parse(ir)?, &machine)?;
    Ok(Compiled {
        output,
        warnings: context.take_warnings(),
    })
}

/// The settings under which each function's [`Cost`] can be read, and depends on no other's code.
pub fn measurable(settings: &TargetSettings) -> TargetSettings {
    TargetSettings {
        separate_sections: true,
        stack_sizes: true,
        outlines: false,
        ..settings.clone()
    }
}
