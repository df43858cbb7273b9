//! Definitions of the C API's functions that jump into the library loaded at run time.
//!
//! inkwell and llvm-sys call these names as if LLVM were linked in. To use another function, add
//! its name below: until then the linker reports it as undefined.

use std::sync::atomic::{AtomicPtr, Ordering};

use libloading::Library;

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("cargo-outline runs on x86-64 and AArch64");

/// Points every stub at its function in `library`. The error is a name that the library lacks.
pub(super) fn bind(library: &Library) -> Result<(), &'static str> {
    for (slots, required) in [(REQUIRED, true), (OPTIONAL, false)] {
        for &(name, slot) in slots {
            // SAFETY: only the address is taken; llvm-sys declares each function's type.
            match unsafe { library.get::<*mut ()>(name) } {
                Ok(address) => slot.store(*address, Ordering::Release),
                Err(_) if required => return Err(name),
                Err(_) => {}
            }
        }
    }
    Ok(())
}

/// Whether the loaded library has this optional function.
pub(super) fn has(name: &str) -> bool {
    let bound = |slot: &AtomicPtr<()>| !slot.load(Ordering::Acquire).is_null();
    OPTIONAL
        .iter()
        .any(|&(other, slot)| other == name && bound(slot))
}

macro_rules! stubs {
    ($table:ident: $($name:ident)*) => {
        const $table: &[(&str, &AtomicPtr<()>)] = &[$((stringify!($name), &$name::SLOT)),*];
        $(
            #[allow(non_snake_case)]
            mod $name {
                use std::sync::atomic::AtomicPtr;

                pub(super) static SLOT: AtomicPtr<()> = AtomicPtr::new(std::ptr::null_mut());

                // SAFETY: a jump leaves the arguments and the return address as the caller set
                // them, so it fits any signature. x16 is the ABI's scratch register for this use.
                #[unsafe(naked)]
                #[unsafe(no_mangle)]
                unsafe extern "C" fn $name() {
                    #[cfg(target_arch = "x86_64")]
                    std::arch::naked_asm!("jmp qword ptr [rip + {slot}]", slot = sym SLOT);
                    #[cfg(all(target_arch = "aarch64", target_vendor = "apple"))]
                    std::arch::naked_asm!(
                        "adrp x16, {slot}@PAGE",
                        "ldr x16, [x16, {slot}@PAGEOFF]",
                        "br x16",
                        slot = sym SLOT,
                    );
                    #[cfg(all(target_arch = "aarch64", not(target_vendor = "apple")))]
                    std::arch::naked_asm!(
                        "adrp x16, {slot}",
                        "ldr x16, [x16, :lo12:{slot}]",
                        "br x16",
                        slot = sym SLOT,
                    );
                }
            }
        )*
    };
}

stubs! { REQUIRED:
    LLVMBuildAnd LLVMBuildOr LLVMBuildStore LLVMConstInBoundsGEP2 LLVMConstNull LLVMConstPtrToInt
    LLVMCountStructElementTypes LLVMGetAggregateElement LLVMGetAllocatedType LLVMGetArrayLength2
    LLVMGetConstOpcode LLVMGetElementType LLVMGetIncomingBlock LLVMGetInstructionOpcode
    LLVMGetParamParent LLVMInt32TypeInContext LLVMIntTypeInContext LLVMIsAArgument
    LLVMIsABinaryOperator LLVMIsAConstantArray LLVMIsAPtrToIntInst LLVMIsATruncInst
    LLVMIsAUndefValue LLVMIsNull LLVMOffsetOfElement LLVMSetAlignment LLVMSetInitializer
    LLVMTypeIsSized
    LLVMParseCommandLineOptions LLVMInstallFatalErrorHandler LLVMDisposeMessage
    LLVMGetErrorMessage LLVMDisposeErrorMessage

    LLVMContextCreate LLVMContextDispose LLVMContextSetDiagnosticHandler
    LLVMGetDiagInfoDescription LLVMGetDiagInfoSeverity

    LLVMCreateMemoryBufferWithMemoryRange LLVMCreateMemoryBufferWithMemoryRangeCopy
    LLVMGetBufferStart LLVMGetBufferSize LLVMDisposeMemoryBuffer

    LLVMGetBitcodeModuleInContext2 LLVMLinkModules2 LLVMDisposeModule
    LLVMWriteBitcodeToMemoryBuffer LLVMPrintModuleToString LLVMVerifyModule LLVMStripModuleDebugInfo
    LLVMGetTarget LLVMGetDataLayoutStr LLVMDisposeTargetData
    LLVMGetModuleInlineAsm LLVMSetModuleInlineAsm2

    LLVMGetFirstFunction LLVMGetNextFunction LLVMGetFirstGlobal LLVMGetNextGlobal
    LLVMGetFirstGlobalAlias LLVMGetNextGlobalAlias LLVMGetValueName2 LLVMSetValueName2
    LLVMIsDeclaration LLVMGetOrInsertComdat LLVMSetComdat
    LLVMGetLinkage LLVMSetLinkage LLVMSetVisibility LLVMGetComdat LLVMIsAFunction
    LLVMIsAGlobalAlias LLVMGetNamedGlobal LLVMGetInitializer LLVMGetNumOperands LLVMGetOperand
    LLVMGetEnumAttributeKindForName LLVMCreateEnumAttribute LLVMGetEnumAttributeAtIndex
    LLVMAddAttributeAtIndex LLVMGetModuleContext LLVMGetGlobalParent
    LLVMGetFirstBasicBlock LLVMGetNextBasicBlock LLVMGetFirstInstruction LLVMGetNextInstruction
    LLVMIsAGlobalValue LLVMIsAInlineAsm LLVMGetInlineAsmAsmString
    LLVMGetInlineAsm LLVMGetInlineAsmConstraintString LLVMGetInlineAsmDialect LLVMGetInlineAsmFunctionType
    LLVMGetInlineAsmHasSideEffects LLVMGetInlineAsmNeedsAlignedStack LLVMGetInlineAsmCanUnwind
    LLVMParseBitcodeInContext2 LLVMIsACallBrInst
    LLVMIsACallInst LLVMIsAInvokeInst LLVMIsALoadInst LLVMIsAStoreInst LLVMIsAPHINode
    LLVMIsASelectInst LLVMIsAGetElementPtrInst
    LLVMIsAInstruction LLVMGetCalledValue LLVMAddCallSiteAttribute
    LLVMRemoveEnumAttributeAtIndex LLVMIsAGlobalVariable LLVMGetModuleDataLayout LLVMABISizeOfType
    LLVMGlobalGetValueType LLVMCloneModule LLVMGetStringAttributeAtIndex LLVMGetStringAttributeValue
    LLVMCreateStringAttribute LLVMGetSection
    LLVMSetSection LLVMGetUnnamedAddress LLVMSetUnnamedAddress LLVMTypeOf
    LLVMReplaceAllUsesWith LLVMGetFirstUse LLVMGetNextUse LLVMGetUser LLVMGetBasicBlockParent
    LLVMGetInstructionParent LLVMIsAConstant LLVMGetTypeContext LLVMGetTypeKind LLVMSetOperand
    LLVMGetPointerAddressSpace LLVMGetGEPSourceElementType LLVMInt8TypeInContext LLVMIsAConstantInt
    LLVMGetIntTypeWidth LLVMConstIntGetSExtValue LLVMIntPtrTypeInContext LLVMConstInt LLVMBuildGEP2
    LLVMCreateBuilderInContext LLVMPositionBuilderBefore LLVMSetCurrentDebugLocation2
    LLVMInstructionGetDebugLoc LLVMDisposeBuilder

    LLVMCountParams LLVMGetParam LLVMIsGlobalConstant LLVMIsAConstantStruct LLVMIsAConstantDataArray
    LLVMIsConstantString LLVMGetAsString LLVMConstIntToPtr LLVMIsEnumAttribute LLVMPointerSize
    LLVMGetEnumAttributeValue LLVMIsTailCall LLVMSetTailCall LLVMBuildAlloca LLVMArrayType2
    LLVMPositionBuilderBeforeInstrAndDbgRecords LLVMBuildCall2 LLVMGetCalledFunctionType
    LLVMRemoveCallSiteEnumAttribute LLVMRemoveStringAttributeAtIndex

    LLVMGetFirstNamedMetadata LLVMGetNextNamedMetadata LLVMGetNamedMetadataName
    LLVMGetNamedMetadata LLVMGetFunctionCallConv LLVMGetInstructionCallConv LLVMGetAlignment
    LLVMHasPrefixData LLVMHasPrologueData

    LLVMIsThreadLocal LLVMIsExternallyInitialized LLVMSetExternallyInitialized LLVMBuildFence
    LLVMGetBasicBlockTerminator LLVMGetNumSuccessors LLVMGetSuccessor LLVMIsAConstantExpr
    LLVMIsAReturnInst LLVMIsAAllocaInst LLVMGetVolatile LLVMConstIntGetZExtValue

    LLVMAddFunction LLVMAppendExistingBasicBlock LLVMBuildExtractValue LLVMBuildFreeze
    LLVMBuildInBoundsGEP2 LLVMBuildInsertValue LLVMBuildLoad2 LLVMBuildRet LLVMBuildTrunc LLVMBuildZExt
    LLVMDeleteFunction LLVMDisposeValueMetadataEntries LLVMFunctionType LLVMGetAttributeCountAtIndex
    LLVMGetAttributesAtIndex LLVMGetCallSiteAttributeCount LLVMGetCallSiteAttributes
    LLVMGetNamedFunctionWithLength LLVMGetNumOperandBundles LLVMGetOrdering LLVMGetPersonalityFn
    LLVMGetPoison LLVMGetReturnType LLVMGetTailCallKind LLVMGlobalCopyAllMetadata
    LLVMGlobalSetMetadata LLVMHasPersonalityFn LLVMInstructionEraseFromParent LLVMIsFunctionVarArg
    LLVMPointerTypeInContext LLVMRemoveBasicBlockFromParent LLVMSetFunctionCallConv
    LLVMSetInstructionCallConv LLVMSetNUW LLVMSetPersonalityFn LLVMSetTailCallKind
    LLVMStructTypeInContext LLVMValueMetadataEntriesGetKind LLVMValueMetadataEntriesGetMetadata
    LLVMStoreSizeOfType LLVMBuildMemSet LLVMGetCallSiteEnumAttribute

    LLVMAddCase LLVMBuildBr LLVMBuildCleanupPad LLVMBuildSwitch LLVMCountIncoming LLVMGetIncomingValue
    LLVMGetNormalDest LLVMInsertBasicBlockInContext LLVMIsACatchPadInst LLVMIsACatchSwitchInst
    LLVMIsACleanupPadInst LLVMIsACleanupReturnInst LLVMIsAConstantTokenNone LLVMIsAFuncletPadInst
    LLVMIsAUnreachableInst LLVMPositionBuilderAtEnd LLVMSetUnwindDest

    LLVMRunPasses LLVMRunPassesOnFunction
    LLVMCreatePassBuilderOptions LLVMDisposePassBuilderOptions
    LLVMPassBuilderOptionsSetLoopUnrolling LLVMPassBuilderOptionsSetLoopInterleaving
    LLVMPassBuilderOptionsSetLoopVectorization LLVMPassBuilderOptionsSetSLPVectorization

    LLVMGetTargetFromTriple LLVMCreateTargetMachineOptions LLVMDisposeTargetMachineOptions
    LLVMTargetMachineOptionsSetCPU LLVMTargetMachineOptionsSetFeatures
    LLVMTargetMachineOptionsSetABI LLVMTargetMachineOptionsSetCodeGenOptLevel
    LLVMTargetMachineOptionsSetRelocMode LLVMTargetMachineOptionsSetCodeModel
    LLVMCreateTargetMachineWithOptions LLVMDisposeTargetMachine LLVMCreateMessage
    LLVMSetTargetMachineMachineOutliner LLVMTargetMachineEmitToMemoryBuffer
    LLVMCreateTargetDataLayout LLVMSetModuleDataLayout LLVMSetTarget
}

// LLVM 22 replaced the IR parser's entry point, and a library may hide what is not in the C API.
stubs! { OPTIONAL:
    LLVMParseIRInContext LLVMParseIRInContext2
    _ZN4llvm24CodeGenTargetMachineImpl11initAsmInfoEv
}
