//! Generates the program's object, through its assembly text where repeats in that can be shared.

use std::thread;

use object::{Object, ObjectSymbol};
use rustc_hash::FxHashMap;

use super::pieces::{self, Assembly};
use super::{Link, Profile, Shared, optimise};
use crate::emit::size::linked_bytes;
use crate::error::{Error, Result};
use crate::ledger::{Group, Ledger};
use crate::llvm::{CodeModel, Machine, Module};
use crate::machine::{self, Facts, Goal, Isa, Job};
use crate::origin::Origins;
use crate::report::GroupKind;

/// LLVM's options that change the calling convention, or how instructions are spelled.
const UNFORESEEN: [&str; 4] = ["enable-ipra", "asm-syntax", "reg-names", "no-aliases"];

/// What has been shared so far.
pub(super) struct Sharing {
    pub counts: Shared,
    pub origins: Origins,
    pub ledger: Ledger,
}

pub(super) struct Generated {
    pub object: Vec<u8>,
    pub saved_by_machine_stage: u64,
}

impl From<Vec<u8>> for Generated {
    fn from(object: Vec<u8>) -> Self {
        Self {
            object,
            saved_by_machine_stage: 0,
        }
    }
}

/// `shared` gains this stage's counts. Without it, nothing is shared.
pub(super) fn generate(
    mut module: Module<'_>,
    link: &Link<'_>,
    mut shared: Option<&mut Sharing>,
) -> Result<Generated> {
    let (options, reporter) = (&link.request.options, link.reporter);
    reporter.phase("finish", || {
        optimise::finish(&mut module, &link.machine, &link.profile, &link.rules)?;
        module.verify()
    })?;
    link.scratch.dump("finished.ll", || module.print())?;
    let directly = |mut module: Module<'_>, shared: Option<&Sharing>| {
        if let Some(sharing) = shared.filter(|_| !link.profile.target.is_wasm()) {
            let own = module.replace_assembly("");
            module.replace_assembly(&(own + &sharing.origins.assembly()));
        }
        let object = reporter.phase("generate", || module.emit_object(&link.machine));
        object.map(Generated::from)
    };
    let Some(isa) = rewritable_isa(link, shared.is_some()) else {
        return directly(module, shared.as_deref());
    };
    // Some assembly is valid only in an object: in text, LLVM cannot subtract labels.
    let generated = reporter.phase("generate", || assembly_text(&module, link));
    let result = generated.and_then(|(text, facts)| {
        reporter.phase("machine", || match &mut shared {
            Some(shared) => share(&text, isa, &facts, link, shared),
            None => assemble(&text, isa, &link.profile, &link.machine).map(Generated::from),
        })
    });
    match result {
        Err(error) if !options.share_everything => {
            // If the fault is in the program's own assembly, this reports it.
            let generated = directly(module, shared.as_deref())?;
            reporter.warn(format!("repeats in machine code were not shared: {error}"));
            Ok(generated)
        }
        result => result,
    }
}

/// Works on a copy, so that the module is kept to fall back on.
fn assembly_text(module: &Module<'_>, link: &Link<'_>) -> Result<(String, Facts)> {
    let (ir, target) = (machine::prepare(&module.print()), &link.profile.target);
    let facts = Facts::of_ir(&ir).placed_by(link.script_texts());
    let joined = match pieces::count(&ir, &link.profile) {
        1 => None,
        count => pieces::generate(&ir, target, count)?,
    };
    let Assembly { text, warnings } = joined.map_or_else(|| Assembly::of(&ir, target), Ok)?;
    for warning in warnings {
        link.reporter.warn(warning);
    }
    link.scratch.dump("generated.s", || text.clone())?;
    Ok((text, facts))
}

pub(super) fn rewritable_isa(link: &Link<'_>, sharing: bool) -> Option<Isa> {
    let (options, target) = (&link.request.options, &link.profile.target);
    let isa = Isa::of(&target.triple)?;
    let is_unforeseen = |argument: &String| {
        argument.contains("llvm-args") && UNFORESEEN.iter().any(|option| argument.contains(option))
    };
    // Short calls on RISC-V are no sharing, so a build without sharing has them too.
    (options.techniques.machine
        && (sharing || isa == Isa::RiscV32)
        // The stage counts on a section for each function, and on calls that reach any of them.
        && target.separate_sections
        && target.code_model != CodeModel::Large
        && !target.features.contains("+execute-only")
        && !target.stack_sizes
        && !link.request.rustc_args.iter().any(is_unforeseen))
    .then_some(isa)
}

pub(super) fn assemble(
    text: &str,
    isa: Isa,
    profile: &Profile,
    machine: &Machine,
) -> Result<Vec<u8>> {
    if isa != Isa::RiscV32 {
        return machine.assemble_in(&profile.empty_module, text);
    }
    let relaxed = (!profile.target.features.contains("-relax")).then(|| machine::relax_calls(text));
    let text = machine::separate_return_columns(relaxed.as_deref().unwrap_or(text));
    machine.assemble_in(&profile.empty_module, &text)
}

fn share(
    text: &str,
    isa: Isa,
    facts: &Facts,
    link: &Link<'_>,
    sharing: &mut Sharing,
) -> Result<Generated> {
    let Sharing {
        counts: shared,
        origins,
        ledger,
    } = sharing;
    let origins = &*origins;
    let (options, profile) = (&link.request.options, &link.profile);
    let finish = |text: &str, origins: &Origins, machine: &Machine| {
        assemble(&[text, &origins.assembly()].concat(), isa, profile, machine)
    };
    let assemble = |text: &str| link.machine.assemble_in(&profile.empty_module, text);
    let earlier = (shared.sites + shared.merged_functions) as usize;
    let job = Job {
        isa,
        facts,
        goal: match profile.target.opt_level.is_for_size() {
            _ if options.share_everything => Goal::Everything,
            true => Goal::Size,
            false => Goal::Speed,
        },
        time_weight: options.time_weight(),
        rewrite_limit: options
            .rewrite_limit
            .map(|limit| limit.saturating_sub(earlier)),
        exact_backtraces: options.exact_backtraces,
        is_library: link.request.static_library,
        origins,
        assemble: &assemble,
    };
    thread::scope(|scope| {
        let unshared = scope.spawn(|| finish(text, origins, &profile.target.machine()?));
        let outcome = machine::share(text, &job)?;
        link.scratch.dump("shared.s", || outcome.text.clone())?;
        let object = finish(&outcome.text, &outcome.origins, &link.machine)?;
        for refusal in outcome.refusals {
            link.reporter.warn(format!("the checker refused a rewrite of machine code, so this function is kept as it was: {refusal}"));
        }
        let unshared = unshared
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let (before, after) = (linked_bytes(&unshared)?, linked_bytes(&object)?);
        if job.goal != Goal::Everything && after > before {
            return Ok(unshared.into());
        }
        shared.functions += outcome.statistics.stubs;
        shared.sites += outcome.statistics.sites;
        shared.merged_functions += outcome.statistics.folded;
        ledger.groups.extend(net_of_stubs(outcome.groups, &object)?);
        Ok(Generated {
            object,
            saved_by_machine_stage: before.saturating_sub(after),
        })
    })
}

/// Takes each stub's own bytes off what it saves.
fn net_of_stubs(mut groups: Vec<Group>, object: &[u8]) -> Result<Vec<Group>> {
    let file = object::File::parse(object).map_err(|error| Error::Internal(error.to_string()))?;
    let sizes: FxHashMap<_, _> = (file.symbols())
        .filter_map(|it| Some((it.name().ok()?, it.size())))
        .collect();
    for group in groups
        .iter_mut()
        .filter(|it| it.kind == GroupKind::MachineCode)
    {
        group.saved_bytes -= sizes.get(&*group.symbol).map_or(0, |&bytes| bytes as i64);
    }
    Ok(groups)
}
