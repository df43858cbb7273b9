//! Compiles the program without sharing too, and keeps that object unless sharing beats it.

use std::cell::RefCell;
use std::{panic, thread};

use super::{Build, Generated, assembly};
use crate::asm::Isa;
use crate::error::{Error, Result};
use crate::llvm::STACK_BYTES;
use crate::measure::size::linked_bytes;
use crate::records::{Event, GroupKind};
use crate::request::Reporter;

/// Sharing in IR is taken never to lose one byte in this many, nor in a small program `LEAST_LEAD`.
const CLEAR_LEAD: u64 = 64;
const LEAST_LEAD: u64 = 4096;

pub fn smallest(build: Build<'_>, reporter: &Reporter<'_>) -> Result<Generated> {
    let options = build.link.options();
    if build.shared.is_none() || options.share_everything || options.rewrite_limit.is_some() {
        return build.generate(reporter);
    }
    let rival = Build {
        shared: None,
        prefix: "unshared-",
        ..build
    };
    // There the machine stage often settles the matter, and no core is idle meanwhile.
    let may_wait = assembly::rewritable_isa(build.link, true) == Some(Isa::X86);
    thread::scope(|scope| {
        let spawn = || {
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            let thread = builder.spawn_scoped(scope, || quietly(rival));
            thread.map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))
        };
        let early = (!may_wait).then(spawn).transpose()?;
        let shared = build.generate(reporter)?;
        let bytes = linked_bytes(&shared.object)?;
        let clear_lead = (bytes / CLEAR_LEAD).max(LEAST_LEAD) as i64;
        let (mut unshared, warnings) = match early {
            Some(thread) => thread
                .join()
                .unwrap_or_else(|cause| panic::resume_unwind(cause))?,
            None if saved_in_machine_code(&shared) >= clear_lead => {
                return Ok(shared);
            }
            None => reporter.phase("compare", || quietly(rival))?,
        };
        if bytes < linked_bytes(&unshared.object)? {
            return Ok(shared);
        }
        warnings.iter().for_each(|warning| reporter.warn(warning));
        unshared.decisions.repeats = shared.decisions.repeats;
        unshared.decisions.left_alone = shared.decisions.left_alone;
        Ok(unshared)
    })
}

/// Keeps the warnings back, since they matter only if this build wins.
fn quietly(build: Build<'_>) -> Result<(Generated, Vec<String>)> {
    let warnings = RefCell::new(Vec::new());
    let generated = build.generate(&Reporter::new(&|event| {
        if let Event::Warning(warning) = event {
            warnings.borrow_mut().push(warning);
        }
    }))?;
    Ok((generated, warnings.into_inner()))
}

fn saved_in_machine_code(generated: &Generated) -> i64 {
    let groups = generated.decisions.groups.iter();
    let groups =
        groups.filter(|it| matches!(it.kind, GroupKind::MachineCode | GroupKind::EqualFunctions));
    groups.map(|group| group.saved_bytes).sum()
}
