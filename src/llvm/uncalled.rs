//! Defines the functions that inkwell names and this library never calls.
//!
//! Windows' linkers want a definition even for a call in code that they drop. A name that
//! [`stubs`](super::stubs) comes to define may stay in the list, since that definition wins.

#[unsafe(no_mangle)]
extern "C" fn outline_uncalled() {
    unreachable!("a function of LLVM's is called that has no stub")
}

/// Has the linker take this module's object, and so read its options.
#[used]
static ANCHOR: extern "C" fn() = outline_uncalled;

macro_rules! uncalled {
    ($($name:ident)*) => {
        std::arch::global_asm!(
            ".section .drectve,\"yni\"",
            $(concat!(".ascii \" /alternatename:", stringify!($name), "=outline_uncalled\""),)*
            ".text",
        );
    };
}

uncalled! {
    LLVMABIAlignmentOfType LLVMAddAnalysisPasses LLVMAddCase LLVMAddClause LLVMAddDestination LLVMAddGlobal
    LLVMAddGlobalInAddressSpace LLVMAddGlobalMapping LLVMAddIncoming LLVMAddModule LLVMAddModuleFlag
    LLVMAddNamedMetadataOperand LLVMAlignOf LLVMAppendBasicBlockInContext LLVMArrayType LLVMBFloatTypeInContext
    LLVMBasicBlockAsValue LLVMBinaryCopyMemoryBuffer LLVMBinaryGetType LLVMBlockAddress LLVMBuildAShr LLVMBuildAdd
    LLVMBuildAddrSpaceCast LLVMBuildAggregateRet LLVMBuildArrayAlloca LLVMBuildArrayMalloc LLVMBuildAtomicCmpXchg
    LLVMBuildAtomicRMW LLVMBuildBinOp LLVMBuildBitCast LLVMBuildBr LLVMBuildCallWithOperandBundles LLVMBuildCast
    LLVMBuildCondBr LLVMBuildExactSDiv LLVMBuildExtractElement LLVMBuildFAdd LLVMBuildFCmp LLVMBuildFDiv
    LLVMBuildFMul LLVMBuildFNeg LLVMBuildFPCast LLVMBuildFPExt LLVMBuildFPToSI LLVMBuildFPToUI LLVMBuildFPTrunc
    LLVMBuildFRem LLVMBuildFSub LLVMBuildFree LLVMBuildGlobalString LLVMBuildGlobalStringPtr LLVMBuildICmp
    LLVMBuildIndirectBr LLVMBuildInsertElement LLVMBuildIntCast LLVMBuildIntCast2 LLVMBuildIntToPtr LLVMBuildInvoke2
    LLVMBuildIsNotNull LLVMBuildIsNull LLVMBuildLShr LLVMBuildLandingPad LLVMBuildMalloc LLVMBuildMemCpy
    LLVMBuildMemMove LLVMBuildMul LLVMBuildNSWAdd LLVMBuildNSWMul LLVMBuildNSWNeg LLVMBuildNSWSub LLVMBuildNUWAdd
    LLVMBuildNUWMul LLVMBuildNUWNeg LLVMBuildNUWSub LLVMBuildNeg LLVMBuildNot LLVMBuildPhi LLVMBuildPointerCast
    LLVMBuildPtrDiff2 LLVMBuildPtrToInt LLVMBuildResume LLVMBuildRetVoid LLVMBuildSDiv LLVMBuildSExt
    LLVMBuildSExtOrBitCast LLVMBuildSIToFP LLVMBuildSRem LLVMBuildSelect LLVMBuildShl LLVMBuildShuffleVector
    LLVMBuildStructGEP2 LLVMBuildSub LLVMBuildSwitch LLVMBuildTruncOrBitCast LLVMBuildUDiv LLVMBuildUIToFP
    LLVMBuildURem LLVMBuildUnreachable LLVMBuildVAArg LLVMBuildXor LLVMBuildZExtOrBitCast LLVMByteOrder
    LLVMCallFrameAlignmentOfType LLVMCanValueUseFastMathFlags LLVMClearInsertionPosition LLVMConstAdd
    LLVMConstAddrSpaceCast LLVMConstAllOnes LLVMConstArray LLVMConstArray2 LLVMConstBitCast LLVMConstExtractElement
    LLVMConstGEP2 LLVMConstInsertElement LLVMConstIntOfArbitraryPrecision LLVMConstIntOfStringAndSize
    LLVMConstNSWAdd LLVMConstNSWNeg LLVMConstNSWSub LLVMConstNUWAdd LLVMConstNUWNeg LLVMConstNUWSub
    LLVMConstNamedStruct LLVMConstNeg LLVMConstNot LLVMConstPointerCast LLVMConstPointerNull LLVMConstReal
    LLVMConstRealGetDouble LLVMConstRealOfStringAndSize LLVMConstShuffleVector LLVMConstStringInContext
    LLVMConstStringInContext2 LLVMConstStructInContext LLVMConstSub LLVMConstTrunc LLVMConstTruncOrBitCast
    LLVMConstVector LLVMConstXor LLVMConsumeError LLVMContextGetDiagnosticHandler LLVMCopyStringRepOfTargetData
    LLVMCountBasicBlocks LLVMCountIncoming LLVMCountParamTypes LLVMCreateBinary LLVMCreateDIBuilder
    LLVMCreateDIBuilderDisallowUnresolved LLVMCreateExecutionEngineForModule LLVMCreateFunctionPassManagerForModule
    LLVMCreateGenericValueOfFloat LLVMCreateGenericValueOfInt LLVMCreateGenericValueOfPointer
    LLVMCreateInterpreterForModule LLVMCreateJITCompilerForModule LLVMCreateMCJITCompilerForModule
    LLVMCreateMemoryBufferWithContentsOfFile LLVMCreateMemoryBufferWithSTDIN LLVMCreateOperandBundle
    LLVMCreatePassManager LLVMCreateSimpleMCJITMemoryManager LLVMCreateTargetData LLVMCreateTargetMachine
    LLVMCreateTypeAttribute LLVMDIBuilderCreateArrayType LLVMDIBuilderCreateAutoVariable
    LLVMDIBuilderCreateBasicType LLVMDIBuilderCreateCompileUnit LLVMDIBuilderCreateConstantValueExpression
    LLVMDIBuilderCreateDebugLocation LLVMDIBuilderCreateEnumerationType LLVMDIBuilderCreateEnumerator
    LLVMDIBuilderCreateExpression LLVMDIBuilderCreateFile LLVMDIBuilderCreateFunction
    LLVMDIBuilderCreateGlobalVariableExpression LLVMDIBuilderCreateLexicalBlock LLVMDIBuilderCreateMemberType
    LLVMDIBuilderCreateNameSpace LLVMDIBuilderCreateParameterVariable LLVMDIBuilderCreatePointerType
    LLVMDIBuilderCreateReferenceType LLVMDIBuilderCreateStructType LLVMDIBuilderCreateSubroutineType
    LLVMDIBuilderCreateTypedef LLVMDIBuilderCreateUnionType LLVMDIBuilderFinalize LLVMDIBuilderGetOrCreateSubrange
    LLVMDIBuilderInsertDbgValueRecordBefore LLVMDIBuilderInsertDeclareRecordAtEnd
    LLVMDIBuilderInsertDeclareRecordBefore LLVMDILocationGetColumn LLVMDILocationGetLine LLVMDILocationGetScope
    LLVMDITypeGetAlignInBits LLVMDITypeGetOffsetInBits LLVMDITypeGetSizeInBits LLVMDebugMetadataVersion
    LLVMDeleteBasicBlock LLVMDeleteGlobal LLVMDisposeBinary LLVMDisposeDIBuilder LLVMDisposeExecutionEngine
    LLVMDisposeGenericValue LLVMDisposeOperandBundle LLVMDisposePassManager LLVMDisposeRelocationIterator
    LLVMDisposeSectionIterator LLVMDisposeSymbolIterator LLVMDoubleTypeInContext LLVMDumpModule LLVMDumpValue
    LLVMElementAtOffset LLVMEnablePrettyStackTrace LLVMFP128TypeInContext LLVMFinalizeFunctionPassManager
    LLVMFindFunction LLVMFloatTypeInContext LLVMFreeMachineCodeForFunction LLVMGenericValueIntWidth
    LLVMGenericValueToFloat LLVMGenericValueToInt LLVMGenericValueToPointer LLVMGetArrayLength LLVMGetAtomicRMWBinOp
    LLVMGetBasicBlockName LLVMGetBasicBlocks LLVMGetBitcodeModuleInContext LLVMGetCallSiteStringAttribute
    LLVMGetComdatSelectionKind LLVMGetCurrentDebugLocation2 LLVMGetDLLStorageClass LLVMGetDefaultTargetTriple
    LLVMGetElementAsConstant LLVMGetEnumAttributeKind LLVMGetErrorTypeId LLVMGetExact
    LLVMGetExecutionEngineTargetData LLVMGetExecutionEngineTargetMachine LLVMGetFCmpPredicate LLVMGetFastMathFlags
    LLVMGetFirstParam LLVMGetFirstTarget LLVMGetFunctionAddress LLVMGetGC LLVMGetHostCPUFeatures LLVMGetHostCPUName
    LLVMGetICmpPredicate LLVMGetICmpSameSign LLVMGetIncomingValue LLVMGetIndices LLVMGetInsertBlock
    LLVMGetIntrinsicDeclaration LLVMGetIntrinsicID LLVMGetIsDisjoint LLVMGetLastBasicBlock
    LLVMGetLastEnumAttributeKind LLVMGetLastFunction LLVMGetLastGlobal LLVMGetLastInstruction LLVMGetLastParam
    LLVMGetMDKindIDInContext LLVMGetMDNodeNumOperands LLVMGetMDNodeOperands LLVMGetMDString LLVMGetMetadata
    LLVMGetModuleDebugMetadataVersion LLVMGetModuleFlag LLVMGetModuleIdentifier LLVMGetNNeg LLVMGetNSW LLVMGetNUW
    LLVMGetNamedFunction LLVMGetNamedMetadataNumOperands LLVMGetNamedMetadataOperands LLVMGetNextParam
    LLVMGetNextTarget LLVMGetNumArgOperands LLVMGetNumIndices LLVMGetNumOperandBundleArgs
    LLVMGetOperandBundleArgAtIndex LLVMGetOperandBundleAtIndex LLVMGetOperandBundleTag LLVMGetOperandUse
    LLVMGetParamTypes LLVMGetParams LLVMGetPreviousBasicBlock LLVMGetPreviousFunction LLVMGetPreviousGlobal
    LLVMGetPreviousInstruction LLVMGetRelocationOffset LLVMGetRelocationSymbol LLVMGetRelocationType
    LLVMGetRelocationTypeName LLVMGetRelocationValueString LLVMGetRelocations LLVMGetSectionAddress
    LLVMGetSectionContainsSymbol LLVMGetSectionContents LLVMGetSectionName LLVMGetSectionSize LLVMGetSourceFileName
    LLVMGetStringAttributeKind LLVMGetStructElementTypes LLVMGetStructName LLVMGetSubprogram LLVMGetSymbolAddress
    LLVMGetSymbolName LLVMGetSymbolSize LLVMGetTargetDescription LLVMGetTargetFromName LLVMGetTargetMachineCPU
    LLVMGetTargetMachineFeatureString LLVMGetTargetMachineTarget LLVMGetTargetMachineTriple LLVMGetTargetName
    LLVMGetThreadLocalMode LLVMGetTypeAttributeValue LLVMGetTypeByName2 LLVMGetUndef LLVMGetUsedValue
    LLVMGetValueKind LLVMGetVectorSize LLVMGetVersion LLVMGetVisibility LLVMHalfTypeInContext LLVMHasMetadata
    LLVMInitializeFunctionPassManager LLVMInitializeMCJITCompilerOptions LLVMInsertBasicBlockInContext
    LLVMInsertIntoBuilder LLVMInsertIntoBuilderWithName LLVMInstructionClone LLVMInstructionRemoveFromParent
    LLVMInstructionSetDebugLoc LLVMInt128TypeInContext LLVMInt16TypeInContext LLVMInt1TypeInContext
    LLVMInt64TypeInContext LLVMIntPtrTypeForASInContext LLVMIntrinsicIsOverloaded LLVMIsABasicBlock
    LLVMIsAConstantDataVector LLVMIsAConstantVector LLVMIsAMDNode LLVMIsAMDString LLVMIsATerminatorInst
    LLVMIsConditional LLVMIsConstant LLVMIsInBounds LLVMIsMultithreaded LLVMIsOpaqueStruct LLVMIsPackedStruct
    LLVMIsPoison LLVMIsRelocationIteratorAtEnd LLVMIsStringAttribute LLVMIsTypeAttribute LLVMIsUndef
    LLVMLinkInInterpreter LLVMLinkInMCJIT LLVMLoadLibraryPermanently LLVMLookupIntrinsicID LLVMMDNodeInContext2
    LLVMMDStringInContext2 LLVMMetadataAsValue LLVMMetadataReplaceAllUsesWith LLVMMetadataTypeInContext
    LLVMModuleCreateWithNameInContext LLVMMoveBasicBlockAfter LLVMMoveBasicBlockBefore LLVMMoveToContainingSection
    LLVMMoveToNextRelocation LLVMMoveToNextSection LLVMMoveToNextSymbol LLVMNormalizeTargetTriple
    LLVMObjectFileCopySectionIterator LLVMObjectFileCopySymbolIterator LLVMObjectFileIsSectionIteratorAtEnd
    LLVMObjectFileIsSymbolIteratorAtEnd LLVMPPCFP128TypeInContext LLVMParseBitcodeInContext
    LLVMPassBuilderOptionsSetCallGraphProfile LLVMPassBuilderOptionsSetDebugLogging
    LLVMPassBuilderOptionsSetForgetAllSCEVInLoopUnroll LLVMPassBuilderOptionsSetLicmMssaNoAccForPromotionCap
    LLVMPassBuilderOptionsSetLicmMssaOptCap LLVMPassBuilderOptionsSetMergeFunctions
    LLVMPassBuilderOptionsSetVerifyEach LLVMPointerSizeForAS LLVMPointerType LLVMPointerTypeIsOpaque
    LLVMPositionBuilder LLVMPositionBuilderAtEnd LLVMPreferredAlignmentOfGlobal LLVMPreferredAlignmentOfType
    LLVMPrintModuleToFile LLVMPrintTypeToString LLVMPrintValueToString LLVMRemoveCallSiteStringAttribute
    LLVMRemoveModule LLVMResetFatalErrorHandler LLVMRunFunction LLVMRunFunctionAsMain LLVMRunFunctionPassManager
    LLVMRunPassManager LLVMRunStaticConstructors LLVMRunStaticDestructors LLVMScalableVectorType
    LLVMSearchForAddressOfSymbol LLVMSetCleanup LLVMSetComdatSelectionKind LLVMSetDLLStorageClass LLVMSetDataLayout
    LLVMSetExact LLVMSetFastMathFlags LLVMSetGC LLVMSetGlobalConstant LLVMSetICmpSameSign LLVMSetInstrParamAlignment
    LLVMSetIsDisjoint LLVMSetIsInBounds LLVMSetMetadata LLVMSetModuleIdentifier LLVMSetNNeg LLVMSetNSW
    LLVMSetOrdering LLVMSetParamAlignment LLVMSetSourceFileName LLVMSetSubprogram LLVMSetTargetMachineAsmVerbosity
    LLVMSetThreadLocal LLVMSetThreadLocalMode LLVMSetVolatile LLVMShutdown LLVMSizeOf LLVMSizeOfTypeInBits
    LLVMStructCreateNamed LLVMStructGetTypeAtIndex LLVMStructSetBody LLVMTargetHasAsmBackend LLVMTargetHasJIT
    LLVMTargetHasTargetMachine LLVMTargetMachineEmitToFile LLVMTemporaryMDNode LLVMValueAsBasicBlock
    LLVMValueAsMetadata LLVMValueIsBasicBlock LLVMVectorType LLVMVerifyFunction LLVMViewFunctionCFG
    LLVMViewFunctionCFGOnly LLVMVoidTypeInContext LLVMWriteBitcodeToFD LLVMWriteBitcodeToFile
    LLVMX86FP80TypeInContext LLVM_InitializeAllAsmParsers LLVM_InitializeAllAsmPrinters
    LLVM_InitializeAllDisassemblers LLVM_InitializeAllTargetInfos LLVM_InitializeAllTargetMCs
    LLVM_InitializeAllTargets LLVM_InitializeNativeAsmParser LLVM_InitializeNativeAsmPrinter
    LLVM_InitializeNativeDisassembler LLVM_InitializeNativeTarget
}
