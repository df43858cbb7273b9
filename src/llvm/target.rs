//! How code is generated.

use inkwell::llvm_sys::target_machine::*;
use inkwell::passes::PassBuilderOptions;
pub(crate) use inkwell::targets::CodeModel;
use inkwell::targets::{Target as BackEnd, TargetData, TargetMachine, TargetTriple};
use libloading::Library;

use super::target_options::{self, Switch};
use super::{Context, c_string, crash, library, tuning};
use crate::error::{Error, Result};
use crate::target::Target;

/// Everything that decides how IR becomes machine code. Each thread makes a [`Machine`] from it.
#[derive(Clone, Debug)]
pub(crate) struct TargetSettings {
    /// Read from LLVM's name for it, which can differ from rustc's and decides Arm's float ABI.
    pub(crate) target: Target,
    pub(crate) cpu: String,
    pub(crate) features: String,
    /// The ABI's name, where the processor has several, or else empty.
    pub(crate) abi: String,
    pub(crate) opt_level: OptLevel,
    pub(crate) relocation: RelocMode,
    pub(crate) code_model: CodeModel,
    pub(crate) vectorise_loops: bool,
    pub(crate) vectorise_straight_code: bool,
    /// A section for each function and each variable.
    pub(crate) separate_sections: bool,
    pub(crate) trap_unreachable: bool,
    pub(crate) stack_sizes: bool,
    /// Constructors go in `.init_array`, and not in `.ctors`.
    pub(crate) init_array: bool,
    /// LLVM's own machine outliner runs where a stock build has it.
    pub(crate) outlines: bool,
}

/// rustc's `-C relocation-model`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::upper_case_acronyms)]
pub(crate) enum RelocMode {
    Static,
    PIC,
    DynamicNoPic,
    Ropi,
    Rwpi,
    RopiRwpi,
}

impl RelocMode {
    /// Whether code or data may lie elsewhere than it was linked for, with no loader to mend addresses.
    pub(crate) fn has_moving_segments(self) -> bool {
        matches!(self, Self::Ropi | Self::Rwpi | Self::RopiRwpi)
    }
}

/// rustc's `-C opt-level`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OptLevel {
    O0,
    O1,
    O2,
    O3,
    Os,
    Oz,
}

impl OptLevel {
    pub(crate) fn is_for_size(self) -> bool {
        matches!(self, Self::Os | Self::Oz)
    }

    pub(crate) fn is_for_speed(self) -> bool {
        matches!(self, Self::O2 | Self::O3)
    }

    /// The level as a pipeline names it, as in `default<Oz>`.
    pub(crate) fn pipeline_name(self) -> &'static str {
        match self {
            Self::O0 => "O0",
            Self::O1 => "O1",
            Self::O2 => "O2",
            Self::O3 => "O3",
            // LLVM 23 has no pipelines for size: its passes go by each function's attributes.
            Self::Os | Self::Oz if library::major_version() >= 23 => "O2",
            Self::Os => "Os",
            Self::Oz => "Oz",
        }
    }
}

impl TargetSettings {
    /// rustc's defaults at this level, with LLVM's default CPU and position-dependent code.
    pub(crate) fn new(target: Target, opt_level: OptLevel) -> Self {
        Self {
            target,
            cpu: String::new(),
            features: String::new(),
            abi: String::new(),
            opt_level,
            relocation: RelocMode::Static,
            code_model: CodeModel::Default,
            vectorise_loops: matches!(opt_level, OptLevel::O2 | OptLevel::O3),
            vectorise_straight_code: opt_level == OptLevel::O3,
            separate_sections: true,
            trap_unreachable: true,
            stack_sizes: false,
            init_array: true,
            outlines: true,
        }
    }

    /// A code generator for this thread.
    pub(crate) fn machine(&self) -> Result<Machine> {
        let inner = self.plain_machine()?;
        let switches = [
            (Switch::UseInitArray, self.init_array),
            (Switch::FunctionSections, self.separate_sections),
            (Switch::DataSections, self.separate_sections),
            (Switch::TrapUnreachable, self.trap_unreachable),
            (Switch::NoTrapAfterNoreturn, self.trap_unreachable),
            (Switch::EmitStackSizeSection, self.stack_sizes),
        ];
        let wanted = switches
            .into_iter()
            .filter_map(|(switch, on)| on.then_some(switch));
        // WebAssembly's back end sets all that it needs.
        if !self.target.is_wasm() {
            target_options::turn_on(&inner, wanted, || self.plain_machine())?;
        }
        if self.has_wasm_exceptions() {
            super::wasm_exceptions::turn_on(&inner);
        }
        if !self.outlines {
            // SAFETY: the machine is live, and is ours alone.
            unsafe { LLVMSetTargetMachineMachineOutliner(inner.as_mut_ptr(), 0) };
        }
        Ok(Machine {
            inner,
            settings: self.clone(),
        })
    }

    /// These settings and the options that LLVM now has: all that shapes code besides the library.
    pub(crate) fn description(&self) -> String {
        let (tuned, given) = (tuning::in_force(), library::given_arguments());
        format!("{self:?} {tuned:?} {given:?}")
    }

    /// Whether the library was built with a code generator for the target.
    pub(crate) fn has_back_end(&self) -> bool {
        let name = self.target.to_string();
        c_string(&name).is_ok() && BackEnd::from_triple(&TargetTriple::create(&name)).is_ok()
    }

    pub(super) fn has_wasm_exceptions(&self) -> bool {
        self.target.is_wasm() && self.features.contains("+exception-handling")
    }

    fn plain_machine(&self) -> Result<TargetMachine> {
        const ACTION: &str = "set up the target";
        library::major_version();
        let name = self.target.to_string();
        c_string(&name)?;
        let (cpu, features) = (c_string(&self.cpu)?, c_string(&self.features)?);
        let abi = c_string(&self.abi)?;
        let triple = TargetTriple::create(&name);
        let target = BackEnd::from_triple(&triple)
            .map_err(|error| Error::llvm(ACTION, error.to_string_lossy()))?;
        let level = match self.opt_level {
            OptLevel::O0 => LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
            OptLevel::O1 => LLVMCodeGenOptLevel::LLVMCodeGenLevelLess,
            OptLevel::O2 | OptLevel::Os | OptLevel::Oz => {
                LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault
            }
            OptLevel::O3 => LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
        };
        let relocation = match self.relocation {
            RelocMode::Static => LLVMRelocMode::LLVMRelocStatic,
            RelocMode::PIC => LLVMRelocMode::LLVMRelocPIC,
            RelocMode::DynamicNoPic => LLVMRelocMode::LLVMRelocDynamicNoPic,
            RelocMode::Ropi => LLVMRelocMode::LLVMRelocROPI,
            RelocMode::Rwpi => LLVMRelocMode::LLVMRelocRWPI,
            RelocMode::RopiRwpi => LLVMRelocMode::LLVMRelocROPI_RWPI,
        };
        // SAFETY: the options are ours and copy each string, and the new machine has no other owner.
        crash::attempting(ACTION, || unsafe {
            let options = LLVMCreateTargetMachineOptions();
            LLVMTargetMachineOptionsSetCPU(options, cpu.as_ptr());
            LLVMTargetMachineOptionsSetFeatures(options, features.as_ptr());
            LLVMTargetMachineOptionsSetABI(options, abi.as_ptr());
            LLVMTargetMachineOptionsSetCodeGenOptLevel(options, level);
            LLVMTargetMachineOptionsSetRelocMode(options, relocation);
            LLVMTargetMachineOptionsSetCodeModel(options, self.code_model.into());
            let raw =
                LLVMCreateTargetMachineWithOptions(target.as_mut_ptr(), triple.as_ptr(), options);
            LLVMDisposeTargetMachineOptions(options);
            (!raw.is_null()).then(|| TargetMachine::new(raw))
        })
        .ok_or_else(|| Error::llvm(ACTION, format!("it cannot generate code for {name}")))
    }
}

/// One thread's code generator.
pub(crate) struct Machine {
    inner: TargetMachine,
    settings: TargetSettings,
}

impl Machine {
    /// Turns the text of [`Module::emit_assembly`](super::Module::emit_assembly) into an object.
    #[cfg(test)]
    pub(crate) fn assemble(&self, text: &str) -> Result<Vec<u8>> {
        self.assemble_in("", text)
    }

    /// Assembles `text` as part of the module `ir`, whose flags become the object's notes.
    pub(crate) fn assemble_in(&self, ir: &str, text: &str) -> Result<Vec<u8>> {
        // Arm's attributes say what all functions have in common, which with none is anything.
        const UNEMITTED: &str =
            "define available_externally void @outline.unemitted() { ret void }";
        let context = Context::new();
        let mut module = context.parse(&format!("{ir}\n{UNEMITTED}"))?;
        module.replace_assembly(text);
        module.emit_object(self)
    }

    pub(crate) fn settings(&self) -> &TargetSettings {
        &self.settings
    }

    pub(super) fn raw(&self) -> LLVMTargetMachineRef {
        self.inner.as_mut_ptr()
    }

    pub(super) fn target_data(&self) -> TargetData {
        self.inner.get_target_data()
    }

    pub(super) fn pass_options(&self) -> PassBuilderOptions {
        let options = PassBuilderOptions::create();
        let unroll = !self.settings.opt_level.is_for_size();
        options.set_loop_unrolling(unroll);
        options.set_loop_interleaving(unroll);
        options.set_loop_vectorization(self.settings.vectorise_loops);
        options.set_loop_slp_vectorization(self.settings.vectorise_straight_code);
        options
    }
}

/// Registers each back end that the library has.
pub(super) fn register_targets(library: &Library) {
    const BACK_ENDS: &str = "AArch64 ARC ARM AVR CSKY Hexagon Lanai LoongArch M68k Mips MSP430 \
        PowerPC RISCV Sparc SystemZ VE WebAssembly X86 XCore Xtensa";
    for back_end in BACK_ENDS.split(' ') {
        for part in [
            "TargetInfo",
            "Target",
            "TargetMC",
            "AsmPrinter",
            "AsmParser",
        ] {
            // SAFETY: each function with such a name takes and returns nothing.
            unsafe {
                let name = format!("LLVMInitialize{back_end}{part}");
                (library.get::<unsafe extern "C" fn()>(name.as_str()))
                    .inspect(|it| it())
                    .ok()
            };
        }
    }
}
