//! Optimises, shares and generates the gathered program, and keeps the smaller of two results.

use std::{panic, thread};

use super::generate::{self, Sharing};
use super::unshared::Unshared;
use super::{Link, STACK_BYTES, Shared, depth, optimise};
use crate::emit::size::linked_bytes;
use crate::error::{Error, Result};
use crate::gather::exclusion;
use crate::inline::Marks;
use crate::ledger::Ledger;
use crate::llvm::{Context, Module};
use crate::machine::Isa;
use crate::share;
use crate::stack::StackReport;

/// Sharing in IR is taken never to lose one byte in this many.
const CLEAR_LEAD: u64 = 32;

pub(super) struct Compiled {
    pub object: Vec<u8>,
    pub shared: Shared,
    pub stack: StackReport,
    pub ledger: Ledger,
}

/// From the gathered program to one native object. Adds to `native` what that object needs.
pub(super) fn compile<'c>(
    context: &'c Context,
    mut module: Module<'c>,
    native: &mut Vec<Vec<u8>>,
    link: &Link<'_>,
) -> Result<Compiled> {
    link.scratch.dump("gathered.ll", || module.print())?;
    native.extend(optimise::optimise(&mut module, link)?);
    let ir = module.print();
    drop(module);
    link.scratch.dump("optimised.ll", || ir.clone())?;
    let mut ledger = Ledger::default();
    if link.request.options.sharing
        && let Some(compiled) = compile_shared(context, &ir, link, &mut ledger)?
    {
        return Ok(compiled);
    }
    Ok(Compiled {
        object: generate::generate(context.parse(&ir)?, link, None)?.object,
        shared: Shared::default(),
        stack: StackReport::default(),
        ledger,
    })
}

/// `None` if the program is no larger without sharing, or if the stack's limit allows none.
/// `unshared` gains what is then still true.
fn compile_shared(
    context: &Context,
    ir: &str,
    link: &Link<'_>,
    unshared: &mut Ledger,
) -> Result<Option<Compiled>> {
    let options = &link.request.options;
    let share = |ir| (link.reporter).phase("share", || share_code(context, ir, link));
    let outcome = match options.stack.is_measured() {
        true => depth::share_within_limit(context, ir, link, share)?,
        false => Some(share(ir.to_owned())?).map(|(module, it)| (module, it, Default::default())),
    };
    let Some((module, mut sharing, stack)) = outcome else {
        return Ok(None);
    };
    unshared.repeats.clone_from(&sharing.ledger.repeats);
    unshared.left_alone.clone_from(&sharing.ledger.left_alone);
    link.scratch.dump("shared.ll", || module.print())?;
    let rival = Unshared {
        ir,
        profile: &link.profile,
        rules: &link.rules,
        isa: generate::rewritable_isa(link, false),
    };
    let is_compared = !options.share_everything && options.rewrite_limit.is_none();
    // There the machine stage nearly always settles the matter, and no core is idle meanwhile.
    let may_wait = generate::rewritable_isa(link, true) == Some(Isa::X86);
    thread::scope(|scope| {
        let spawn = || {
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            let thread = builder.spawn_scoped(scope, || rival.bytes());
            thread.map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))
        };
        let early = (is_compared && !may_wait).then(spawn).transpose()?;
        let generated = generate::generate(module, link, Some(&mut sharing))?;
        let bytes = linked_bytes(&generated.object)?;
        let is_close = generated.saved_by_machine_stage < bytes / CLEAR_LEAD;
        let rival_bytes = match early {
            Some(thread) => thread
                .join()
                .unwrap_or_else(|cause| panic::resume_unwind(cause))?,
            None if is_compared && is_close => link.reporter.phase("compare", || rival.bytes())?,
            None => u64::MAX,
        };
        Ok((bytes < rival_bytes).then_some(Compiled {
            object: generated.object,
            shared: sharing.counts,
            stack,
            ledger: sharing.ledger,
        }))
    })
}

fn share_code<'c>(
    context: &'c Context,
    ir: String,
    link: &Link<'_>,
) -> Result<(Module<'c>, Sharing)> {
    let outcome = share::run(ir, &link.request.options, &link.profile.target)?;
    outcome
        .warnings
        .into_iter()
        .for_each(|warning| link.reporter.warn(warning));
    if let Some(work) = outcome.skipped {
        link.reporter.skip(work);
    }
    link.scratch.dump("rewritten.ll", || outcome.ir.clone())?;
    let mut module = context.parse(&outcome.ir)?;
    module.verify()?;
    let frozen = Marks::give(&module, "optnone", exclusion::is_excluded);
    module.run_passes(&share::clean_up(), &link.machine)?;
    frozen.undo(&module);
    let sharing = Sharing {
        counts: outcome.shared,
        origins: outcome.origins,
        ledger: outcome.ledger,
    };
    Ok((module, sharing))
}
