//! Runs the stages of one link.

mod command;
mod compile;
mod depth;
mod generate;
mod optimise;
mod pieces;
mod profile;
mod request;
mod rustc_flags;
mod saved;
mod scratch;
pub(crate) mod scripts;
mod summary;
#[cfg(test)]
mod tests;
mod unshared;

use std::fs;
use std::path::Path;

pub(crate) use command::{LinkerCommand, response_file};
use compile::Compiled;
pub(crate) use profile::Profile;
pub use request::{LinkRequest, Purpose};
pub use rustc_flags::RustcArguments;
use rustc_flags::RustcFlags;
pub(crate) use scratch::Scratch;
use scripts::Script;
use scripts::rules::Rules;
pub(crate) use summary::Reporter;
pub use summary::{Event, PhaseTime, Shared, Summary};

use crate::emit;
use crate::error::{Error, Result};
use crate::gather::{self, Inputs};
use crate::llvm::{self, Context, Machine};

/// LLVM recurses deeply.
const STACK_BYTES: usize = 64 << 20;

/// Links one program. The real linker prints to this process's standard output and error.
///
/// After a failure there is no artifact, old or new. If LLVM crashes or meets an error that it
/// holds to be fatal, the process prints the cause and exits with status 1.
pub fn link(request: &LinkRequest, listener: &dyn Fn(Event)) -> Result<Summary, Error> {
    let command = LinkerCommand::parse(&request.linker_args)?;
    let artifact = command.output()?;
    remove(&artifact)?;
    let reporter = Reporter::new(listener);
    let result = match request.purpose {
        Purpose::MeasureStock => run_stock(request, &command),
        Purpose::Use | Purpose::Measure => run(request, &command, &reporter),
    };
    let mut summary = result.or_else(|error| remove(&artifact).and(Err(error)))?;
    if !request.static_library {
        summary.loaded_bytes = emit::size::loaded_bytes(&artifact)?;
    }
    summary.artifact = artifact;
    Ok(reporter.complete(summary))
}

/// What every stage of a link can see.
pub(crate) struct Link<'a> {
    pub(crate) request: &'a LinkRequest,
    pub(crate) command: &'a LinkerCommand,
    pub(crate) profile: Profile,
    pub(crate) scripts: Vec<Script>,
    pub(crate) rules: Rules,
    /// This thread's code generator. Other threads make theirs from `profile.target`.
    pub(crate) machine: Machine,
    pub(crate) scratch: Scratch,
    pub(crate) reporter: &'a Reporter<'a>,
}

fn run(request: &LinkRequest, command: &LinkerCommand, reporter: &Reporter<'_>) -> Result<Summary> {
    let link = reporter.phase("prepare", || Link::prepare(request, command, reporter))?;
    let inputs = reporter.phase("read", || Inputs::read(command, request))?;
    let context = Context::new();
    let mut program = reporter.phase("gather", || gather::gather(&context, &inputs, &link))?;
    let compiled = compile::compile(&context, program.module, &mut program.native, &link)?;
    context
        .take_warnings()
        .into_iter()
        .for_each(|warning| reporter.warn(warning));
    let Compiled {
        object,
        shared,
        stack,
        ledger,
    } = compiled;
    let overflow_bytes = reporter.phase("link", || match request.static_library {
        true => emit::write_library(&link, &inputs, &program.native, &object).map(|()| None),
        false => emit::run_linker(&link, &inputs, &program.native, &object),
    })?;
    Ok(Summary {
        loaded_bytes: emit::size::linked_bytes(&object)?,
        overflow_bytes,
        shared,
        stack: request.options.stack.is_measured().then_some(stack),
        ledger,
        ..Summary::default()
    })
}

fn run_stock(request: &LinkRequest, command: &LinkerCommand) -> Result<Summary> {
    let scratch = Scratch::create(&command.output()?, false)?;
    let scripts = scripts::find(command, request.directory());
    Ok(Summary {
        overflow_bytes: emit::run(request, &command.arguments, &scripts, &scratch)?,
        ..Summary::default()
    })
}

impl<'a> Link<'a> {
    pub(crate) fn script_texts(&self) -> impl Iterator<Item = &str> {
        self.scripts.iter().map(|script| &*script.text)
    }

    fn prepare(
        request: &'a LinkRequest,
        command: &'a LinkerCommand,
        reporter: &'a Reporter<'a>,
    ) -> Result<Self> {
        if !supports_target(&request.target) {
            return Err(Error::Unsupported(format!(
                "the target `{}` is not supported",
                request.target
            )));
        }
        request.llvm.load()?;
        let flags = RustcFlags::parse(&request.rustc_args)?;
        let is_wasm = request.target.starts_with("wasm");
        if is_wasm && request.options.stack.is_measured() {
            let problem = "`stack.report` and `stack.limit` are not supported for WebAssembly";
            return Err(Error::Unsupported(problem.to_owned()));
        }
        let mut arguments = flags.llvm_arguments();
        // As in rustc: LLVM cannot write that section for WebAssembly.
        arguments.extend(is_wasm.then(|| "-generate-arange-section=false".to_owned()));
        llvm::set_arguments(&arguments)?;
        for argument in flags.unreachable_llvm_arguments() {
            reporter.warn(format!(
                "`-C llvm-args={argument}` has no effect: LLVM's C API cannot pass it to the code \
                 generator"
            ));
        }
        // A program that has set up its own threads keeps them.
        let _ = rayon::ThreadPoolBuilder::new()
            .stack_size(STACK_BYTES)
            .build_global();
        let mut profile = Profile::new(&request.probe(&flags)?, &flags)?;
        profile.merge_functions &= !request.options.exact_backtraces;
        let machine = profile.target.machine()?;
        let scratch = Scratch::create(&command.output()?, profile.save_temps)?;
        let scripts = scripts::find(command, request.directory());
        Ok(Self {
            request,
            command,
            profile,
            rules: Rules::of(&scripts, request.static_library),
            scripts,
            machine,
            scratch,
            reporter,
        })
    }
}

fn remove(artifact: &Path) -> Result<()> {
    if artifact.is_file() {
        fs::remove_file(artifact).map_err(Error::io("remove", artifact))?;
    }
    Ok(())
}

/// Whether [`link`] can build for the target of this name.
pub fn supports_target(target: &str) -> bool {
    let (arch, rest) = target.split_once('-').unwrap_or((target, ""));
    match rest {
        "unknown-linux-gnu" | "unknown-linux-musl" => matches!(arch, "x86_64" | "aarch64"),
        "none-eabi" | "none-eabihf" => matches!(
            arch,
            "thumbv6m" | "thumbv7m" | "thumbv7em" | "thumbv8m.base" | "thumbv8m.main"
        ),
        "unknown-none-elf" => arch.starts_with("riscv32i"),
        "unknown-unknown" => arch == "wasm32",
        _ => false,
    }
}
