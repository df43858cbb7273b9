//! Runs the stages of one link.

mod command;
mod generate;
mod optimise;
mod pieces;
mod profile;
mod report;
mod request;
mod rustc_flags;
mod saved;
mod scratch;
pub(crate) mod scripts;
#[cfg(test)]
mod tests;
mod unshared;

use std::path::Path;
use std::{fs, panic, thread};

pub(crate) use command::{LinkerCommand, response_file};
pub(crate) use profile::Profile;
pub(crate) use report::Reporter;
pub use report::{Event, PhaseTime, Shared, Summary};
pub use request::LinkRequest;
use rustc_flags::RustcFlags;
pub(crate) use scratch::Scratch;
use scripts::rules::Rules;
use unshared::Unshared;

use crate::emit;
use crate::error::{Error, Result};
use crate::gather::{self, Inputs};
use crate::llvm::{self, Context, Machine, Module};
use crate::machine::Isa;
use crate::share;

/// LLVM recurses deeply.
const STACK_BYTES: usize = 64 << 20;
/// Sharing in IR is taken never to lose one byte in this many.
const CLEAR_LEAD: u64 = 32;

/// Links one program. The real linker prints to this process's standard output and error.
///
/// After a failure there is no artifact, old or new. If LLVM crashes or meets an error that it
/// holds to be fatal, the process prints the cause and exits with status 1.
pub fn link(request: &LinkRequest, listener: &dyn Fn(Event)) -> Result<Summary, Error> {
    let command = LinkerCommand::parse(&request.linker_args)?;
    let artifact = command.output()?;
    remove(&artifact)?;
    let reporter = Reporter::new(listener);
    let shared =
        run(request, &command, &reporter).or_else(|error| remove(&artifact).and(Err(error)))?;
    let loaded_bytes = emit::loaded_bytes(&artifact)?;
    Ok(reporter.into_summary(artifact, loaded_bytes, shared))
}

/// What every stage of a link can see.
pub(crate) struct Link<'a> {
    pub(crate) request: &'a LinkRequest,
    pub(crate) command: &'a LinkerCommand,
    pub(crate) profile: Profile,
    pub(crate) rules: Rules,
    /// This thread's code generator. Other threads make theirs from `profile.target`.
    pub(crate) machine: Machine,
    pub(crate) scratch: Scratch,
    pub(crate) reporter: &'a Reporter<'a>,
}

fn run(request: &LinkRequest, command: &LinkerCommand, reporter: &Reporter<'_>) -> Result<Shared> {
    let link = reporter.phase("prepare", || Link::prepare(request, command, reporter))?;
    let inputs = reporter.phase("read", || Inputs::read(command))?;
    let context = Context::new();
    let mut program = reporter.phase("gather", || gather::gather(&context, &inputs, &link))?;
    let (object, shared) = compile(&context, program.module, &mut program.native, &link)?;
    context
        .take_warnings()
        .into_iter()
        .for_each(|warning| reporter.warn(warning));
    reporter.phase("link", || {
        emit::run_linker(&link, &inputs, &program.native, &object)
    })?;
    Ok(shared)
}

/// From the gathered program to one native object. Adds to `native` what that object needs.
fn compile<'c>(
    context: &'c Context,
    mut module: Module<'c>,
    native: &mut Vec<Vec<u8>>,
    link: &Link<'_>,
) -> Result<(Vec<u8>, Shared)> {
    link.scratch.dump("gathered.ll", || module.print())?;
    native.extend(optimise::optimise(&mut module, link)?);
    let ir = module.print();
    drop(module);
    link.scratch.dump("optimised.ll", || ir.clone())?;
    if link.request.options.sharing
        && let Some(result) = compile_shared(context, &ir, link)?
    {
        return Ok(result);
    }
    let generated = generate::generate(context.parse(&ir)?, link, None)?;
    Ok((generated.object, Shared::default()))
}

/// `None` if the program is no larger without sharing.
fn compile_shared(
    context: &Context,
    ir: &str,
    link: &Link<'_>,
) -> Result<Option<(Vec<u8>, Shared)>> {
    let options = &link.request.options;
    let (module, mut shared) =
        (link.reporter).phase("share", || share_code(context, ir.to_owned(), link))?;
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
        let generated = generate::generate(module, link, Some(&mut shared))?;
        let bytes = generate::linked_bytes(&generated.object)?;
        let is_close = generated.saved_by_machine_stage < bytes / CLEAR_LEAD;
        let rival_bytes = match early {
            Some(thread) => thread
                .join()
                .unwrap_or_else(|cause| panic::resume_unwind(cause))?,
            None if is_compared && is_close => link.reporter.phase("compare", || rival.bytes())?,
            None => u64::MAX,
        };
        Ok((bytes < rival_bytes).then_some((generated.object, shared)))
    })
}

fn share_code<'c>(
    context: &'c Context,
    ir: String,
    link: &Link<'_>,
) -> Result<(Module<'c>, Shared)> {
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
    module.run_passes(&share::clean_up(), &link.machine)?;
    Ok((module, outcome.shared))
}

impl<'a> Link<'a> {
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
        llvm::set_arguments(&flags.llvm_arguments())?;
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
        let profile = Profile::new(&request.probe(&flags)?, &flags)?;
        let machine = profile.target.machine()?;
        let scratch = Scratch::create(&command.output()?, profile.save_temps)?;
        Ok(Self {
            request,
            command,
            profile,
            rules: Rules::of(&scripts::find(command, request.directory())),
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
        _ => false,
    }
}
