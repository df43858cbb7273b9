//! One link, from the linker's command line to the artifact.

mod account;
mod attempt;
mod early;
mod front;
mod library;
mod memory;
mod mend;
mod program;
mod ship;
mod stock_calls;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};

pub use early::start_early;

use crate::error::{Error, Result};
use crate::linker::Linker;
use crate::records::{Event, StockShipped, Summary};
use crate::request::{Bitcode, Link, LinkRequest, LinkerCommand, Reporter, Scratch};
use crate::target::{Format, Target};

/// Links one program, and holds it against the stock build. The real linker prints to this
/// process's standard output and error.
///
/// Links that run at once in one process share the settings of LLVM's code generator. Run them one
/// after another to get the bytes that each gives alone.
///
/// After a failure there is no artifact, old or new. If LLVM crashes or meets an error that it
/// holds to be fatal, the process prints the cause and exits with status 1.
pub fn link(request: &LinkRequest, listener: &dyn Fn(Event)) -> Result<Summary, Error> {
    let stock = LinkerCommand::whole(&request.linker_args)?;
    let artifact = stock.output()?;
    remove(&artifact)?;
    remove(&oversized(&artifact))?;
    // Only the last attempt's warnings are true of the artifact.
    let warnings = RefCell::new(Vec::new());
    let hold_warnings = |event| match event {
        Event::Warning(text) => warnings.borrow_mut().push(text),
        event => listener(event),
    };
    let reporter = Reporter::new(&hold_warnings);
    let scratch = Scratch::create(&artifact, request)?;
    let job = Job {
        linker: Linker {
            request,
            scratch: &scratch,
            format: Target::find(&request.target).map_or(Format::Elf, Target::format),
        },
        reporter: &reporter,
        warnings: &warnings,
    };
    let result = job.run(stock);
    (warnings.take().into_iter()).for_each(|text| listener(Event::Warning(text)));
    let summary = result.or_else(|error| remove(&artifact).and(Err(error)))?;
    Ok(reporter.complete(summary))
}

/// What lasts through all attempts.
#[derive(Clone, Copy)]
struct Job<'a> {
    linker: Linker<'a>,
    reporter: &'a Reporter<'a>,
    warnings: &'a RefCell<Vec<String>>,
}

impl Job<'_> {
    fn run(self, stock: LinkerCommand) -> Result<Summary> {
        let Linker {
            request, scratch, ..
        } = self.linker;
        let arguments = match &request.bitcode {
            Bitcode::InInputs => &request.linker_args,
            Bitcode::Elsewhere(arguments) => arguments,
            Bitcode::Unavailable(why) => {
                return self.ship_stock(&stock, StockShipped::LastResort(why.clone()));
            }
        };
        let command = LinkerCommand::keeping_plugin_options(arguments, &stock.words())?
            .writing(&stock.output()?)?;
        let prepare = || Link::prepare(request, &command, scratch);
        let mut link = match self.reporter.phase("prepare", prepare) {
            Err(Error::NeedsStock(why)) => {
                return self.ship_stock(&stock, StockShipped::Unsupported(why));
            }
            prepared => prepared?,
        };
        let result = match request.static_library {
            true => self.library(&mut link, &stock),
            false => self.program(&mut link, stock),
        };
        // Also after a failure: a program that overflows is built again soonest.
        memory::save(&link, self.reporter);
        let cache = link.cache.usage();
        result.map(|summary| Summary { cache, ..summary })
    }

    /// Drops what has been said of an image that will not ship.
    fn start_again(self) {
        self.reporter.start_again();
        self.warnings.take();
    }
}

/// Where a program that does not fit is left to be measured.
fn oversized(artifact: &Path) -> PathBuf {
    let mut path = artifact.as_os_str().to_owned();
    path.push(".oversized");
    path.into()
}

fn remove(file: &Path) -> Result<()> {
    if file.is_file() {
        fs::remove_file(file).map_err(Error::io("remove", file))?;
    }
    Ok(())
}
