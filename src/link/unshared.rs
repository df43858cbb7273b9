//! Compiles the program without sharing, which the shared one must beat.

use super::scripts::rules::Rules;
use super::{Profile, generate, optimise};
use crate::error::Result;
use crate::llvm::Context;
use crate::machine::Isa;

/// The optimised module, and all that is needed to compile it on another thread.
pub(super) struct Unshared<'a> {
    pub ir: &'a str,
    pub profile: &'a Profile,
    pub rules: &'a Rules,
    /// As [`generate::rewritable_isa`] gives it for a build without sharing.
    pub isa: Option<Isa>,
}

impl Unshared<'_> {
    /// What its object adds to the artifact.
    pub(super) fn bytes(&self) -> Result<u64> {
        let (context, machine) = (Context::new(), self.profile.target.machine()?);
        let mut module = context.parse(self.ir)?;
        module.strip_debug_info();
        optimise::finish(&mut module, &machine, self.rules)?;
        let object = match self.isa {
            None => module.emit_object(&machine)?,
            Some(isa) => {
                let module = context.parse(&crate::machine::prepare(&module.print()))?;
                generate::assemble(
                    &module.emit_assembly(&machine)?,
                    isa,
                    self.profile,
                    &machine,
                )?
            }
        };
        generate::linked_bytes(&object)
    }
}
