//! Sets the code generator's switches that rustc sets and the C API cannot.
//!
//! They are bits of one word of the C++ `TargetOptions`, a word that also holds a switch that the
//! C API *can* set: the machine outliner's. Toggling that one shows where the word is. Nothing is
//! written unless the word reads as expected, so a library with another layout is an error.

use std::sync::OnceLock;

use inkwell::llvm_sys::target_machine::LLVMSetTargetMachineMachineOutliner;
use inkwell::targets::TargetMachine;

use crate::error::{Error, Result};

/// A field of `TargetOptions`, by its bit in the word.
#[derive(Clone, Copy)]
pub(super) enum Switch {
    UseInitArray = 0,
    FunctionSections = 2,
    DataSections = 3,
    TrapUnreachable = 9,
    NoTrapAfterNoreturn = 10,
    EmitStackSizeSection = 22,
}

const OUTLINER_BIT: usize = 23;

/// The word's first byte in a new machine: only `XCOFFTracebackTable` and `UniqueSectionNames`.
const FIRST_BYTE: u8 = 0b0110_0000;

/// `TargetOptions` starts with a version, other switches and two enums, so the word is no nearer.
const EARLIEST_OFFSET: usize = 16;

/// `scratch` makes a machine to experiment on, once in a process.
pub(super) fn turn_on(
    machine: &TargetMachine,
    switches: impl Iterator<Item = Switch>,
    scratch: impl FnOnce() -> Result<TargetMachine>,
) -> Result<()> {
    static OFFSET: OnceLock<Option<usize>> = OnceLock::new();
    let offset = match OFFSET.get() {
        Some(offset) => offset,
        None => {
            let scratch = scratch()?;
            OFFSET.get_or_init(|| find_word(&scratch))
        }
    };
    let offset = offset.ok_or_else(|| {
        Error::LlvmLibrary(
            "cargo-outline does not know how this LLVM library stores its code generation \
             options: update cargo-outline, or use an older toolchain"
                .to_owned(),
        )
    })?;
    for bit in switches.map(|switch| switch as usize) {
        // SAFETY: the word is in the base class, so at one offset in every machine, and `find_word`
        // has read it. Any value of these bits is valid, and nothing else uses the machine yet.
        unsafe { *machine.as_mut_ptr().cast::<u8>().add(offset + bit / 8) |= 1 << (bit % 8) };
    }
    Ok(())
}

/// The word's offset in the machine, if its layout is the known one.
fn find_word(machine: &TargetMachine) -> Option<usize> {
    let raw = machine.as_mut_ptr();
    // SAFETY: the setter changes a bit inside the object, and the search stops there, so it never
    // reads past the end. The reads are volatile because some of the bytes are padding.
    let read = |offset: usize, outliner: bool| unsafe {
        LLVMSetTargetMachineMachineOutliner(raw, outliner.into());
        raw.cast::<u8>().add(offset).read_volatile()
    };
    let change = |offset: usize| read(offset, true) ^ read(offset, false);
    let anchor = (EARLIEST_OFFSET..usize::MAX).find(|&offset| change(offset) != 0)?;
    let word = anchor - OUTLINER_BIT / 8;
    (change(anchor) == 1 << (OUTLINER_BIT % 8) && read(word, false) == FIRST_BYTE).then_some(word)
}
