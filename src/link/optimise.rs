//! The optimisation of the whole program. `docs/optimisation.md` says what each step is worth.

use super::scripts::rules::Rules;
use super::{Link, Profile};
use crate::error::Result;
use crate::gather::{bindgen, exclusion};
use crate::llvm::{Global, Machine, Module, OptLevel};
use crate::{inline, trim};

/// Does what rustc's fat LTO does at the profile's level, and more where size matters.
/// Returns the native objects that the result needs.
pub(super) fn optimise(module: &mut Module<'_>, link: &Link<'_>) -> Result<Vec<Vec<u8>>> {
    let (reporter, options) = (link.reporter, &link.request.options);
    let for_size = link.profile.target.opt_level.is_for_size();
    let native = reporter.phase("optimise", || link_time_passes(module, link))?;
    if for_size && options.inlining_effort > 0 {
        reporter.phase("inline", || {
            inline::run(module, &link.machine, options.inlining_effort)
        })?;
    }
    reporter.phase("simplify", || {
        // The LTO pipeline simplifies little after it inlines, and the standard library has never
        // been simplified for size.
        if for_size && options.simplify {
            inline::hold::simplify(module, &link.machine)?;
        }
        pack_locations(module, link)?;
        add_frame_pointers(module, link);
        // After all inlining, which moves assembly. On x86-64 a frame pointer saves bytes.
        let is_x86 = link.profile.target.triple.starts_with("x86_64");
        if options.trade_offs.omit_frame_pointers && !is_x86 {
            trim::frames::omit_frame_pointers(module);
        }
        // It comes last because it overlooks some flags, which later passes would act on.
        if link.profile.merge_functions {
            module.run_passes("mergefunc", &link.machine)?;
        }
        if link.profile.target.is_wasm() {
            bindgen::exclude_descriptors(module);
        }
        if options.exclude.callees {
            exclusion::mark_callees(module);
        }
        module.run_passes("globaldce", &link.machine)
    })?;
    Ok(native)
}

fn link_time_passes(module: &mut Module<'_>, link: &Link<'_>) -> Result<Vec<Vec<u8>>> {
    let (profile, machine) = (&link.profile, &link.machine);
    let (target, level) = (&profile.target, profile.target.opt_level);
    if profile.panics_abort {
        trim::unwinding::assume_none(module);
    }
    // The link that takes a library may have an unwinder.
    if target.triple.starts_with("riscv32")
        && !profile.unwind_tables
        && !link.request.static_library
    {
        trim::unwinding::keep_tables_out_of_flash(module, link.script_texts());
    }
    if profile.merge_functions && link.request.options.simplify {
        inline::twins::fold(module, machine)?;
    }
    let mut native = Vec::new();
    if !level.is_for_size() {
        if matches!(level, OptLevel::O2 | OptLevel::O3) {
            inline::cold::ask_for_size(module, target)?;
        }
        module.run_passes(&format!("lto<{}>", level.pipeline_name()), machine)?;
        return Ok(native);
    }
    inline::hold::link_time_passes(module, machine)?;
    // Both change what a function costs, so they come before the trials.
    if target.triple.starts_with("riscv32") && trim::save_restore::enable(module, target) {
        for routines in trim::save_restore::routines(profile.unwind_tables) {
            native.push(machine.assemble_in(&profile.empty_module, &routines)?);
        }
    }
    add_frame_pointers(module, link);
    Ok(native)
}

/// Comes when no more code will die, since the table of files keeps every name alive.
fn pack_locations(module: &mut Module<'_>, link: &Link<'_>) -> Result<()> {
    let profile = &link.profile;
    if link.request.options.pack_locations {
        module.run_passes("globaldce", &link.machine)?;
        trim::locations::pack(module, &profile.empty_module, profile.unwind_tables)?;
    }
    Ok(())
}

fn add_frame_pointers(module: &Module<'_>, link: &Link<'_>) {
    if link.profile.target.triple.starts_with("x86_64") {
        trim::frames::add_frame_pointers(module);
    }
}

/// The edits that any later pass would undo or make unsafe. Only code generation may follow.
pub(super) fn finish(
    module: &mut Module<'_>,
    machine: &Machine,
    profile: &Profile,
    rules: &Rules,
) -> Result<()> {
    let target = machine.settings();
    if target.opt_level.is_for_size() {
        trim::addresses::compute_at_uses(module);
        module.run_passes("function(adce)", machine)?;
    }
    let is_thumb = target.triple.starts_with("thumb");
    if is_thumb {
        trim::pools::restrict(module, rules.constants_lie_with_code());
    }
    // Elsewhere, one function with an unwind table would have all frames described in flash.
    let has_table =
        |function: Global<'_>| function.is_definition() && function.has_attribute("uwtable");
    if is_thumb || !(target.is_wasm() || module.functions().any(has_table)) {
        trim::unwinding::describe_frames(module, &profile.empty_module)?;
    }
    Ok(())
}
