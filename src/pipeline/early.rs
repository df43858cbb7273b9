//! Starts on a link before the stock build's objects exist.

use super::front::{Front, Handover};
use super::memory;
use crate::error::{Error, Result};
use crate::gather::natives::{self, Known};
use crate::gather::{self, Inputs};
use crate::records::Summary;
use crate::request::{Bitcode, Link, LinkRequest, LinkerCommand, Reporter, Scratch};

/// Does the work of a link that needs only [`Bitcode::Elsewhere`], and not yet `linker_args`. Returns
/// the contents of a file for [`LinkRequest::head_start`], which are empty if there is no such work.
///
/// The link gives the same bytes without it. It may end the process, as [`link`](crate::link) may.
pub fn start_early(request: &LinkRequest) -> Result<Vec<u8>, Error> {
    let Bitcode::Elsewhere(arguments) = &request.bitcode else {
        return Ok(Vec::new());
    };
    let command = LinkerCommand::parse(arguments)?;
    let scratch = Scratch::create(&command.output()?, request)?;
    let mut link = Link::prepare(request, &command, &scratch)?;
    if !gather::needs_no_reference(&link) {
        return Ok(Vec::new());
    }
    link.cache = memory::open(&link);
    let reporter = Reporter::new(&|_| {});
    let mut inputs = Inputs::read(&command, request)?;
    natives::keep(&mut inputs, Known::default(), &command, &link)?;
    let front = Front::of(None, &mut inputs, &link, &reporter)?;
    memory::save(&link, &reporter);
    let handover = Handover {
        front,
        phases: reporter.complete(Summary::default()).phases,
        cache_use: link.cache.usage(),
    };
    Ok(handover.to_bytes())
}
