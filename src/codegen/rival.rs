//! Compiles a small program without sharing too, and keeps that object unless sharing beats it.

use std::cell::RefCell;

use super::{Build, Generated};
use crate::error::Result;
use crate::measure::size::linked_bytes;
use crate::records::Event;
use crate::request::Reporter;

/// In a larger program, the errors of sharing's estimates are taken to even out.
const MOST_BYTES: u64 = 16 << 10;

pub fn smallest(build: Build<'_>, reporter: &Reporter<'_>) -> Result<Generated> {
    let (shared, options) = (build.generate(reporter)?, build.link.options());
    if build.shared.is_none() || options.share_everything || options.rewrite_limit.is_some() {
        return Ok(shared);
    }
    let bytes = linked_bytes(&shared.object)?;
    if bytes > MOST_BYTES {
        return Ok(shared);
    }
    let rival = Build {
        shared: None,
        prefix: "unshared-",
        ..build
    };
    let (mut unshared, warnings) = reporter.phase("compare", || quietly(rival))?;
    if bytes < linked_bytes(&unshared.object)? {
        return Ok(shared);
    }
    warnings.iter().for_each(|warning| reporter.warn(warning));
    unshared.decisions.repeats = shared.decisions.repeats;
    unshared.decisions.left_alone = shared.decisions.left_alone;
    Ok(unshared)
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
