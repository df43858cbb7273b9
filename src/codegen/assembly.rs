//! From the program's assembly text to its object, through the stage that rewrites that text.

use object::{Object, ObjectSymbol};
use rustc_hash::FxHashMap;

use super::round_trip::{RoundTrip, Text};
use super::{Build, Finished, Generated};
use crate::asm::{self, Facts, Goal, Isa, Job};
use crate::error::{Error, Result};
use crate::llvm::CodeModel;
use crate::records::GroupKind;
use crate::records::decisions::Group;
use crate::request::{Link, Reporter};

/// LLVM's options that change the calling convention, how instructions are spelled, or where they lie.
const UNFORESEEN: [&str; 7] = [
    "enable-ipra",
    "asm-syntax",
    "reg-names",
    "no-aliases",
    "align",
    "boundaries",
    "x86-pad",
];

/// The instruction set, if this build goes through assembly text.
pub(super) fn rewritable_isa(link: &Link<'_>, shares: bool) -> Option<Isa> {
    let (isa, settings) = (Isa::of(link.target())?, link.settings());
    let is_unforeseen = |argument: &String| UNFORESEEN.iter().any(|it| argument.contains(it));
    (link.options().techniques.machine
        // Thumb's text has nothing to tidy.
        && (shares || !link.target().is_thumb())
        // The stage counts on a section for each function, and on calls that reach any of them.
        && settings.separate_sections
        && settings.code_model != CodeModel::Large
        && !settings.features.contains("+execute-only")
        && !settings.stack_sizes
        && !settings.relocation.has_moving_segments()
        && !link.profile.llvm_arguments.iter().any(is_unforeseen))
    .then_some(isa)
}

impl Build<'_> {
    pub(super) fn rewrite(
        &self,
        mut text: Text,
        trip: &RoundTrip,
        facts: &Facts,
        finished: Finished,
        reporter: &Reporter<'_>,
    ) -> Result<Generated> {
        let (link, options) = (self.link, self.link.options());
        let (isa, empty_module) = (trip.isa, &link.profile.empty_module);
        let assemble = |text: &str| trip.assemble(empty_module, text);
        let job = Job {
            isa,
            facts,
            goal: match link.opt_level().is_for_size() {
                _ if options.share_everything => Goal::Everything,
                true => Goal::Size,
                false => Goal::Speed,
            },
            shares: self.shared.is_some(),
            time: link.target().costs().time.weighted(options.time_weight()),
            budget: finished.budget,
            exact_backtraces: options.exact_backtraces,
            is_library: link.request.static_library,
            source_map: &self.source_map(),
            assemble: &assemble,
        };
        let outcome = asm::rewrite(&asm::continue_lines(&text.code), &job)?;
        self.dump("shared.s", || outcome.text.clone())?;
        text.code = outcome.text;
        if isa == Isa::RiscV32 {
            if !link.settings().features.contains("-relax") {
                text.code = asm::relax_calls(&text.code);
            }
            text.code = asm::separate_return_columns(&text.code);
        }
        let object = trip.object(empty_module, &text)?;
        let mut generated = self.generated(object, outcome.source_map, finished);
        for refusal in outcome.refusals {
            reporter.lose(format!(
                "a function's machine code is left as it was, because the checker could not \
                 prove its rewrite correct: {refusal}"
            ));
        }
        generated.shared.functions += outcome.statistics.stubs;
        generated.shared.sites += outcome.statistics.sites;
        generated.shared.merged_functions += outcome.statistics.folded;
        let groups = net_of_stubs(outcome.groups, &generated.object)?;
        generated.decisions.groups.extend(groups);
        Ok(generated)
    }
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
