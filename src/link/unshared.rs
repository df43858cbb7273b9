//! Compiles the program without sharing, which the shared one must beat.

use super::pieces::Assembly;
use super::scripts::rules::Rules;
use super::{Profile, generate, optimise};
use crate::error::Result;
use crate::llvm::Context;
use crate::machine::{self, Isa};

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
        // Where only some functions ask for unwind tables, debug info gives them to the rest.
        let is_thumb = self.profile.target.triple.starts_with("thumb");
        if is_thumb || self.profile.unwind_tables || !self.ir.contains(" uwtable") {
            module.strip_debug_info();
        }
        optimise::finish(&mut module, &machine, self.profile, self.rules)?;
        let through_text = |isa| {
            let assembly = Assembly::of(&machine::prepare(&module.print()), &self.profile.target)?;
            generate::assemble(&assembly.text, isa, self.profile, &machine)
        };
        // Where text fails, the build without sharing makes its object directly too.
        let object = match self.isa.map(through_text) {
            Some(Ok(object)) => object,
            Some(Err(_)) | None => module.emit_object(&machine)?,
        };
        crate::emit::size::linked_bytes(&object)
    }
}
