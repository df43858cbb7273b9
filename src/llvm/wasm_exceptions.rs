//! Switches on WebAssembly's exception handling, for which the C API has no setter.
//!
//! Under `-wasm-enable-eh` a new machine chooses that model itself. LLVM 22 does so only after it
//! has described its assembly language, and code generation asks that description.

use inkwell::llvm_sys::target_machine::LLVMTargetMachineRef;
use inkwell::targets::TargetMachine;

use super::{Context, Machine, stubs};
use crate::error::Result;

unsafe extern "C" {
    /// `CodeGenTargetMachineImpl::initAsmInfo`.
    #[link_name = "_ZN4llvm24CodeGenTargetMachineImpl11initAsmInfoEv"]
    fn describe_assembly(machine: LLVMTargetMachineRef);
}

pub(super) fn turn_on(machine: &TargetMachine) {
    if stubs::has("_ZN4llvm24CodeGenTargetMachineImpl11initAsmInfoEv") {
        // SAFETY: every back end's machine starts with that class. The method replaces the objects
        // that it made before, and nothing has borrowed those from a new machine.
        unsafe { describe_assembly(machine.as_mut_ptr()) };
    }
}

impl Machine {
    /// Whether it is to generate WebAssembly's landing pads, and would drop them in silence.
    pub(crate) fn drops_landing_pads(&self) -> Result<bool> {
        const PROBE: &str = "declare void @throws()
            declare i32 @__gxx_wasm_personality_v0(...)
            define void @probe() personality ptr @__gxx_wasm_personality_v0 {
                invoke void @throws() to label %done unwind label %pad
            pad:
                %token = cleanuppad within none []
                call void @throws() [ \"funclet\"(token %token) ]
                cleanupret from %token unwind to caller
            done:
                ret void
            }";
        if !self.settings().has_wasm_exceptions() {
            return Ok(false);
        }
        let assembly = Context::new().parse(PROBE)?.emit_assembly(self)?;
        Ok(!assembly.contains("catch_all"))
    }
}
