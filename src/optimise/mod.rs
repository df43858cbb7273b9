//! The passes over the whole program, in order. `docs/figures.md` says what each is worth.
//!
//! To add one, write a file with a [`Pass`], and put it in a list here.

mod assembly;
mod bindgen_descriptors;
mod code_settings;
mod cold_paths;
mod defmt_numbers;
mod describe_frames;
mod editable;
mod equal_functions;
mod field_addresses;
mod formatting;
mod frame_pointers;
mod frame_tables;
mod funclets;
mod held;
mod inline;
mod instances;
mod landing_pads;
mod link_time;
mod literal_pools;
mod llvm_pipelines;
mod order_statics;
mod panic_locations;
mod pass;
mod public_names;
mod routines;
mod save_restore;
mod separate;
mod silent_panics;
mod small_results;
mod sparse_constants;
mod sparse_statics;
#[cfg(test)]
mod tests;
mod text_tables;
mod variants;
mod wasm_features;

use editable::{is_ordinary, may_reshape, ordinary_functions, real_calls};
pub use held::Names;
pub use instances::{hold as hold_instances, keeps_its_callees};
pub use link_time::holds_large as needs_rehearsal;
pub use pass::{Optimised, before_generating, before_sharing, holds_instances, rehearse};
use pass::{Pass, Program, Switch};
pub use silent_panics::silence_panics;

/// What rustc's fat LTO does at the profile's level, and more where size matters.
const BEFORE_SHARING: &[Pass] = &[
    code_settings::PASS,
    wasm_features::PASS,
    separate::PASS,
    panic_locations::FIND_HOOKS,
    landing_pads::PASS,
    frame_tables::PASS,
    defmt_numbers::PASS,
    panic_locations::LIST_FILES,
    // It knows some of `core`'s functions by their names, which folding loses.
    formatting::PASS,
    equal_functions::PASS,
    cold_paths::PASS,
    link_time::PASS,
    assembly::ENTRY_REGISTERS,
    // These two change what a function costs, so they come before the trials.
    save_restore::PASS,
    frame_pointers::ADD_BEFORE_TRIALS,
    inline::PASS,
    small_results::PASS,
    llvm_pipelines::SIMPLIFY,
    instances::PASS,
    // LLVM would undo these two.
    sparse_constants::PASS,
    text_tables::PASS,
    // No more code will die, which matters since its table of files keeps every name alive.
    panic_locations::PASS,
    // After all inlining, which moves assembly.
    frame_pointers::ADD,
    frame_pointers::OMIT,
    // It overlooks some flags, which any later simplifying would act on.
    llvm_pipelines::MERGE_FUNCTIONS,
    // After all inlining, which its marks would hinder.
    bindgen_descriptors::PASS,
    llvm_pipelines::DEAD_CODE,
    // No pass that follows concludes anything from a static's initial value.
    sparse_statics::PASS,
    routines::PASS,
];

/// The edits that any later pass would undo or make unsafe. Only code generation may follow.
const BEFORE_GENERATING: &[Pass] = &[
    assembly::DIRECT_CALLS,
    field_addresses::PASS,
    variants::PASS,
    literal_pools::PASS,
    funclets::PASS,
    describe_frames::PASS,
    public_names::PASS,
];
