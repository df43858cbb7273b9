//! One link, from the linker's command line to the artifact.

use std::fs;
use std::path::Path;

use crate::codegen::{self, Build};
use crate::error::{Error, Result};
use crate::gather::{self, Inputs};
use crate::llvm::Context;
use crate::measure::size;
use crate::records::{Event, Shared, Summary};
use crate::request::{Link, LinkRequest, LinkerCommand, Purpose, Reporter};
use crate::{emit, optimise, stack};

/// Links one program. The real linker prints to this process's standard output and error.
///
/// After a failure there is no artifact, old or new. If LLVM crashes or meets an error that it
/// holds to be fatal, the process prints the cause and exits with status 1.
pub fn link(request: &LinkRequest, listener: &dyn Fn(Event)) -> Result<Summary, Error> {
    let mut command = LinkerCommand::parse(&request.linker_args)?;
    let artifact = command.output()?;
    if let crate::Bitcode::Elsewhere(arguments) = &request.bitcode {
        command = LinkerCommand::parse(arguments)?;
        let output = command.arguments.iter().rposition(|it| it == "-o");
        command.arguments[output.unwrap_or_default() + 1] = artifact.display().to_string();
    }
    remove(&artifact)?;
    let reporter = Reporter::new(listener);
    let result = match request.purpose {
        Purpose::MeasureStock => emit::link_stock(request, &command),
        Purpose::Use | Purpose::Measure => run(request, &command, &reporter),
    };
    let mut summary = result.or_else(|error| remove(&artifact).and(Err(error)))?;
    if !request.static_library {
        summary.loaded_bytes = size::loaded_bytes(&artifact)?;
    }
    summary.artifact = artifact;
    Ok(reporter.complete(summary))
}

fn run(request: &LinkRequest, command: &LinkerCommand, reporter: &Reporter<'_>) -> Result<Summary> {
    let link = &reporter.phase("prepare", || Link::prepare(request, command, reporter))?;
    let inputs = reporter.phase("read", || Inputs::read(command, request))?;

    let context = Context::new();
    let gathered = reporter.phase("gather", || {
        gather::gather(&context, &inputs, link, reporter)
    })?;
    let optimised = &optimise::before_sharing(gathered.module, link, reporter)?;

    let unshared = Build {
        link,
        optimised,
        shared: None,
        prefix: "",
    };
    let (shared, stack) = match request.options.sharing {
        true => stack::share_within_limit(unshared, reporter)?.unzip(),
        false => (None, None),
    };
    let generated = codegen::smallest(
        Build {
            shared: shared.as_ref(),
            ..unshared
        },
        reporter,
    )?;

    let (native, object) = (
        [&gathered.native[..], &optimised.native].concat(),
        &generated.object,
    );
    let overflow_bytes = reporter.phase("link", || match request.static_library {
        true => emit::write_library(link, &inputs, &native, object).map(|()| None),
        false => emit::run_linker(link, &inputs, &native, object),
    })?;

    if let Some(loss) = reporter.first_loss().filter(|_| request.options.strict) {
        return Err(Error::Strict(loss));
    }
    let stack = stack.filter(|_| generated.shared != Shared::default());
    Ok(Summary {
        loaded_bytes: size::linked_bytes(object)?,
        overflow_bytes,
        stack: (request.options.stack.is_measured()).then(|| stack.unwrap_or_default()),
        shared: generated.shared,
        decisions: generated.decisions,
        ..Summary::default()
    })
}

fn remove(artifact: &Path) -> Result<()> {
    if artifact.is_file() {
        fs::remove_file(artifact).map_err(Error::io("remove", artifact))?;
    }
    Ok(())
}
