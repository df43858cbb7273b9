//! Runs the stages once, from the bitcode to native objects.

use super::front::Front;
use crate::codegen::{self, Build};
use crate::error::{Error, Result};
use crate::gather::Inputs;
use crate::gather::natives::{self, Known};
use crate::llvm::Context;
use crate::records::{SourceMap, Summary};
use crate::request::{Link, LinkerCommand, Reporter};
use crate::{optimise, protect, share};

pub(super) struct Built {
    pub(super) inputs: Inputs,
    pub(super) object: Vec<u8>,
    pub(super) source_map: SourceMap,
    /// Objects to link beside that one.
    pub(super) native: Vec<Vec<u8>>,
    /// The symbols that must have their addresses of the stock image.
    pub(super) fixed_symbols: Vec<String>,
    /// Without all that only the linker can tell.
    pub(super) summary: Summary,
}

/// `front` is what an earlier attempt or process has left, and what this one leaves.
pub(super) fn build(
    link: &Link<'_>,
    stock: &LinkerCommand,
    known: Known<'_>,
    front: &mut Option<Front>,
    reporter: &Reporter<'_>,
) -> Result<Built> {
    let (mut inputs, mut protections) = reporter.phase("read", || {
        let mut inputs = Inputs::read(link.command, link.request)?;
        let protections = natives::keep(&mut inputs, known, stock, link)?;
        Ok::<_, Error>((inputs, protections))
    })?;
    let made = Front::of(front.take(), &mut inputs, link, reporter)?;
    let made = front.insert(made);
    inputs.forget_bitcode();

    let (context, may_serve_again) = (Context::new(), made.may_serve_again());
    let (module, native) = reporter.phase("protect", || {
        let module = context.read_whole(&made.bitcode)?;
        if !may_serve_again {
            made.bitcode = Vec::new();
        }
        let mut program = made.notes.complete(module, &inputs, link, reporter)?;
        protections.extend(protect::protect(&program, link, reporter)?);
        if link.request.silences_panics {
            optimise::silence_panics(&mut program.module, link)?;
        }
        Ok::<_, Error>((program.module, program.native))
    })?;
    let reading_files = &natives::reading_files(&module, link);
    if known.reading_files.is_empty() && !reading_files.is_empty() {
        let known = Known {
            reading_files,
            ..known
        };
        return build(link, stock, known, &mut None, reporter);
    }
    let (has_native_rust, rehearsed) = (inputs.has_native_rust(), made.rehearsed.as_ref());
    let mut optimised =
        optimise::before_sharing(module, has_native_rust, rehearsed, link, reporter)?;
    drop(context);

    let shares = link.options().sharing && !link.restraints.shares_nothing;
    let (parsed, optimised) = (optimised.parsed.take(), &optimised);
    let (ir, stack) = (&optimised.ir, &optimised.stack);
    let parsed = parsed.filter(|_| shares);
    let shared = shares.then(|| share::share(ir, parsed, optimised.budget, stack, link, reporter));
    let shared = shared.transpose()?;
    let build = Build {
        link,
        optimised,
        shared: shared.as_ref(),
        prefix: "",
    };
    let mut generated = codegen::smallest(build, reporter)?;
    generated.decisions.protections = protections;
    generated.decisions.crates = made.notes.crates.clone().into_iter().collect();

    Ok(Built {
        native: [&native[..], &optimised.native].concat(),
        fixed_symbols: optimised.fixed_symbols.clone(),
        inputs,
        object: generated.object,
        source_map: generated.source_map,
        summary: Summary {
            shared: generated.shared,
            decisions: generated.decisions,
            ..Summary::default()
        },
    })
}
