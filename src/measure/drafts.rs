//! Compiles parsed functions apart from the program, to learn their real sizes, frames and calls.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, elf};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Cost, batches, compile, costs, measurable};
use crate::error::{Error, Result};
use crate::graph::Use;
use crate::ir::{Function, Module, Text, trial_symbol};
use crate::llvm::{Global, TargetSettings};
use crate::target::Arch;

/// What LLVM does to each function after sharing. None of it inlines.
pub const FUNCTION_CLEAN_UP: &str = "function(sroa,early-cse,tailcallelim)";

/// The feature by which a RISC-V function saves its registers through shared routines.
pub const SAVE_RESTORE: &str = "+save-restore";

/// Instructions for each LLVM context: enough to make light of setting it up.
const BATCH: usize = 4000;

/// What a function becomes.
#[derive(Default)]
pub struct Measured {
    pub cost: Cost,
    /// The symbols that its code calls or jumps to, with those that only the code generator names.
    pub calls: Vec<(String, Use)>,
}

/// Remembers each function that it has compiled.
#[derive(Default)]
pub struct Drafts(Mutex<FxHashMap<u64, Arc<Measured>>>);

impl Drafts {
    /// `unlisted` finds the functions that they call and that are not in the module yet. Those that
    /// `saves_itself` accepts do without [`SAVE_RESTORE`].
    pub fn measure<'a>(
        &self,
        module: &'a Module,
        target: &TargetSettings,
        functions: &[&Function],
        unlisted: impl Fn(Text) -> Option<&'a Function> + Sync,
        saves_itself: impl Fn(&Function) -> bool + Sync,
    ) -> Result<Vec<Arc<Measured>>> {
        let key = |&function: &&Function| {
            let mut hasher = DefaultHasher::new();
            let text = module.print_trial_function(function, 0);
            (text, saves_itself(function)).hash(&mut hasher);
            hasher.finish()
        };
        let keys: Vec<u64> = functions.par_iter().map(key).collect();
        let mut known = std::mem::take(&mut *self.0.lock().expect("no holder panics"));
        let all = keys.iter().copied().zip(functions.iter().copied());
        let new: Vec<_> = all.filter(|it| !known.contains_key(&it.0)).collect();
        let settings = measurable(target);
        let run = |batch: &&[(u64, &Function)]| {
            let functions: Vec<_> = batch.iter().map(|it| it.1).collect();
            let symbols: Vec<_> = (0..batch.len()).map(trial_symbol).collect();
            let ir = module.print_trial(&functions, &unlisted);
            let compiled = compile(&ir, &settings, |mut trial, machine| {
                trial.verify()?;
                let defined = trial.functions().filter(|it| it.is_definition());
                let both = defined.zip(&functions).filter(|it| saves_itself(it.1));
                both.for_each(|it| save_own_registers(it.0));
                trial.run_passes(FUNCTION_CLEAN_UP, machine)?;
                trial.emit_object(machine)
            });
            let object = compiled?.output;
            let calls = calls(&object, &symbols, settings.target.arch)
                .map_err(|error| Error::Internal(format!("unreadable object: {error}")))?;
            let both = costs(&object, &symbols, settings.target)?
                .into_iter()
                .zip(calls);
            Ok(both
                .map(|(cost, calls)| Arc::new(Measured { cost, calls }))
                .collect())
        };
        let batches = batches(&new, BATCH, |it| it.1.inst_ids().count());
        let measured: Vec<Vec<_>> =
            (batches.par_iter().with_max_len(1).map(run)).collect::<Result<_>>()?;
        known.extend(
            new.iter()
                .map(|it| it.0)
                .zip(measured.into_iter().flatten()),
        );
        let found = keys.iter().map(|key| known[key].clone()).collect();
        *self.0.lock().expect("no holder panics") = known;
        Ok(found)
    }
}

/// Takes [`SAVE_RESTORE`] from a function.
pub fn save_own_registers(function: Global<'_>) {
    if let Some(features) = function.string_attribute("target-features") {
        let rest = features.split(',').filter(|&it| it != SAVE_RESTORE);
        function.set_string_attribute("target-features", &rest.collect::<Vec<_>>().join(","));
    }
}

fn calls(object: &[u8], symbols: &[String], arch: Arch) -> object::Result<Vec<Vec<(String, Use)>>> {
    let (file, mut calls) = (
        object::File::parse(object)?,
        vec![Vec::new(); symbols.len()],
    );
    let numbers: FxHashMap<&str, usize> = symbols.iter().map(String::as_str).zip(0..).collect();
    for symbol in file.symbols().filter(|_| arch != Arch::Wasm) {
        let Some((section, &number)) = symbol.section_index().zip(numbers.get(symbol.name()?))
        else {
            continue;
        };
        let section = file.section_by_index(section)?;
        for (at, relocation) in section.relocations() {
            let how = kind_of_use(arch, &relocation, section.data()?, at as usize);
            if let RelocationTarget::Symbol(used) = relocation.target()
                && let used = file.symbol_by_index(used)?
                && used.is_undefined()
                // Thumb calls a routine of the runtime from a register if it does so often.
                && (how != Use::Address || used.name()?.starts_with("__aeabi_"))
            {
                calls[number].push((used.name()?.to_owned(), how));
            }
        }
    }
    Ok(calls)
}

fn kind_of_use(arch: Arch, relocation: &object::Relocation, code: &[u8], at: usize) -> Use {
    let RelocationFlags::Elf { r_type } = relocation.flags() else {
        return kind_of_x86_use(&code[..at]);
    };
    match (arch, r_type) {
        (Arch::Thumb1 | Arch::Thumb2 | Arch::Arm, elf::R_ARM_THM_PC22 | elf::R_ARM_CALL) => {
            Use::Call
        }
        (
            Arch::Thumb1 | Arch::Thumb2 | Arch::Arm,
            elf::R_ARM_JUMP24 | elf::R_ARM_THM_JUMP24 | elf::R_ARM_THM_JUMP19,
        ) => Use::Jump,
        (Arch::AArch64, elf::R_AARCH64_CALL26) => Use::Call,
        (Arch::AArch64, elf::R_AARCH64_JUMP26) => Use::Jump,
        // A jump's `auipc` sets `t1`.
        (Arch::RiscV32 | Arch::RiscV64, elf::R_RISCV_CALL_PLT) => match code[at..] {
            [0x17, second, ..] if second & 0xf == 3 => Use::Jump,
            _ => Use::Call,
        },
        (Arch::X86_64, _) => kind_of_x86_use(&code[..at]),
        _ => Use::Address,
    }
}

fn kind_of_x86_use(code_before: &[u8]) -> Use {
    match code_before {
        [.., 0xe8] | [.., 0xff, 0x15] => Use::Call,
        [.., 0xe9] | [.., 0x0f, 0x80..=0x8f] | [.., 0xff, 0x25] => Use::Jump,
        _ => Use::Address,
    }
}
