//! The allow-lists: which functions, instructions and operands may take part in sharing.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use crate::ir::{Function, Inst, Kind, Module, Operand, Text, text, words};
use crate::target::Arch;

/// Facts about one function or call. They are never handed on unless every source has them.
const DESCRIPTIVE: [&str; 29] = [
    "nounwind",
    "noreturn",
    "cold",
    "hot",
    "noinline",
    "inlinehint",
    "alwaysinline",
    "willreturn",
    "mustprogress",
    "nofree",
    "nosync",
    "norecurse",
    "nocallback",
    "memory",
    "speculatable",
    "allockind",
    "allocsize",
    "minsize",
    "optsize",
    "nonlazybind",
    "uwtable",
    "nocreateundeforpoison",
    "\"alloc-family\"",
    "\"alloc-variant-zeroed\"",
    "\"frame-pointer\"",
    "\"probe-stack\"",
    "\"function-inline-cost-multiplier\"",
    "\"function-inline-cost\"",
    "\"function-inline-threshold\"",
];

/// Attributes that change how code is generated. Code is shared only where they are equal.
const ENVIRONMENT: [&str; 16] = [
    "\"target-cpu\"",
    "\"target-features\"",
    "\"tune-cpu\"",
    "\"no-builtins\"",
    "\"min-legal-vector-width\"",
    "\"branch-target-enforcement\"",
    "\"sign-return-address\"",
    "\"sign-return-address-key\"",
    "\"no-jump-tables\"",
    "\"no-trapping-math\"",
    "\"stack-protector-buffer-size\"",
    "noredzone",
    "noimplicitfloat",
    "nobuiltin",
    "null_pointer_is_valid",
    "\"nooutline\"",
];

const CONVENTIONS: [&str; 8] = [
    "",
    "fastcc",
    "coldcc",
    "preserve_mostcc",
    "arm_aapcscc",
    "arm_aapcs_vfpcc",
    "x86_64_sysvcc",
    "win64cc",
];
const PASSING: [&str; 7] = [
    "zeroext", "signext", "noext", "inreg", "sret", "byval", "align",
];

/// Metadata that shared code keeps where all its sources agree.
pub const KEPT_METADATA: [&str; 8] = [
    "!range",
    "!nonnull",
    "!noundef",
    "!align",
    "!invariant.load",
    "!prof",
    "!unpredictable",
    "!nontemporal",
];
/// Metadata that shared code drops: it speaks of one function's pointers or loops.
const DROPPED_METADATA: [&str; 10] = [
    "!inline_history",
    "!alias.scope",
    "!noalias",
    "!tbaa",
    "!tbaa.struct",
    "!llvm.loop",
    "!callees",
    "!dereferenceable",
    "!dereferenceable_or_null",
    "!captures",
];

/// Intrinsics with effects that do not depend on the frame that runs them.
const MOVABLE_INTRINSICS: [&str; 12] = [
    "memcpy.",
    "memmove.",
    "memset.",
    "threadlocal.address.",
    "trap",
    "sqrt.",
    "floor.",
    "ceil.",
    "trunc.",
    "round.",
    "fma.",
    "vector.reduce.",
];

pub fn name_of(attribute: &str) -> &str {
    attribute.split(['(', '=']).next().unwrap_or(attribute)
}

/// The attributes among `list` that must be equal, and that shared code takes over.
pub fn environment(list: Text) -> Text {
    text(
        &words(&list)
            .filter(|word| ENVIRONMENT.contains(&name_of(word)))
            .collect::<Vec<_>>()
            .join(" "),
    )
}

/// For each function, whether it may be changed at all.
pub fn changeable(module: &Module) -> Vec<bool> {
    let functions = module.functions.iter();
    functions
        .map(|function| is_ordinary(module, function))
        .collect()
}

pub fn is_ordinary(module: &Module, function: &Function) -> bool {
    let header = &function.header;
    let tied_to_frame = |inst: &Inst| {
        let callee = inst.callee().and_then(|name| module.function(name));
        callee.is_some_and(|callee| callee.has_attribute("returns_twice"))
            || inst
                .call
                .as_ref()
                .is_some_and(|call| call.attributes.contains("returns_twice"))
            || (inst.kind == Kind::Alloca && !inst.operands.is_empty())
            || (inst.kind == Kind::Other
                && [
                    "musttail ",
                    "returns_twice",
                    "metadata ",
                    "inalloca",
                    "swifterror",
                ]
                .iter()
                .any(|word| inst.head.contains(word)))
    };
    function.has_body()
        && !header.variadic
        && !header.linkage.contains("available_externally")
        && CONVENTIONS.contains(&header.convention.as_str())
        && has_known_attributes(header.attributes)
        && has_known_passing(header.result.abi)
        && header.params.iter().all(|param| has_known_passing(param.abi))
        && words(&header.placement).all(|word| matches!(name_of(word), "comdat" | "align") || word.parse::<u32>().is_ok())
        // The runtime finds these frames by name to trim a backtrace.
        && !function.name.contains("_short_backtrace")
        && !function.live_insts().any(tied_to_frame)
}

fn has_known_attributes(list: Text) -> bool {
    words(&list)
        .map(name_of)
        .all(|name| DESCRIPTIVE.contains(&name) || ENVIRONMENT.contains(&name))
}

pub fn has_known_passing(abi: Text) -> bool {
    words(&abi).all(|word| PASSING.contains(&name_of(word)) || word.parse::<u32>().is_ok())
}

/// Whether the instruction does the same in another frame.
pub fn is_movable(module: &Module, inst: &Inst) -> bool {
    let known_metadata =
        |kind: &str| KEPT_METADATA.contains(&kind) || DROPPED_METADATA.contains(&kind);
    if matches!(inst.kind, Kind::Other | Kind::Alloca)
        || inst.ty == "token"
        || !words(&inst.metadata).step_by(2).all(known_metadata)
    {
        return false;
    }
    let Some(call) = inst.call.as_deref() else {
        return true;
    };
    if let Some(name) = inst.intrinsic() {
        return inst.is_pure()
            || MOVABLE_INTRINSICS
                .iter()
                .any(|known| name.starts_with(known));
    }
    let callee = inst.callee().and_then(|name| module.function(name));
    let bound_to_site = |callee: &Function| {
        ["convergent", "noduplicate", "nomerge"]
            .iter()
            .any(|word| callee.has_attribute(word))
    };
    CONVENTIONS.contains(&call.convention.as_str())
        && has_known_attributes(call.attributes)
        && has_known_passing(call.result_abi)
        && inst
            .arguments()
            .iter()
            .all(|argument| has_known_passing(argument.abi) && argument.ty != "token")
        && !callee.is_some_and(bound_to_site)
}

/// Whether all that the instruction takes, makes or hands to a phi can be a parameter or a result.
pub fn has_passable_values(module: &Module, function: &Function, inst: &Inst) -> bool {
    // Elsewhere a vector of conditions has a register of its own, which no convention names.
    let passes_masks = !module.target.is_firmware()
        && !matches!(module.target.arch, Arch::Arm | Arch::RiscV64 | Arch::Other);
    let is_passable = |ty: Text| {
        !ty.contains(['<', '(', '_'])
            || ((passes_masks || !ty.contains(" x i1>"))
                && !["vscale", "target(", "x86_amx"]
                    .iter()
                    .any(|it| ty.contains(it)))
    };
    let successors = inst.blocks.iter().filter(|_| inst.kind != Kind::Phi);
    let phis = successors.flat_map(|&block| function.phis(block));
    (phis.map(|phi| function[phi].ty))
        .chain(inst.operands.iter().map(|operand| operand.ty))
        .chain([inst.ty])
        .all(is_passable)
}

/// Whether the instruction does the same when its whole function moves to another.
pub fn moves_with_function(module: &Module, inst: &Inst) -> bool {
    const PADS: [&str; 7] = [
        "landingpad",
        "resume",
        "cleanuppad",
        "cleanupret",
        "catchswitch",
        "catchpad",
        "catchret",
    ];
    inst.kind == Kind::Alloca
        || inst.lifetime_marker().is_some()
        || (inst.kind == Kind::Other && PADS.contains(&inst.opcode.as_str()))
        || is_movable(module, inst)
}

/// Whether a constant in this place must stay that constant: because LLVM demands it, or because a
/// variable would turn a few instructions into many, or into a library call.
pub fn must_stay_constant(module: &Module, inst: &Inst, index: usize) -> bool {
    let operand = &inst.operands[index];
    let Some(literal) = operand.literal() else {
        return false;
    };
    let scalar = operand.ty == "ptr"
        || operand.ty.starts_with('i')
        || operand.ty == "float"
        || operand.ty == "double";
    let nested_global = operand.global().is_none() && literal.contains('@');
    if !scalar || nested_global || module.is_thread_local(literal) {
        return true;
    }
    match inst.kind {
        Kind::Binary => {
            index == 1
                && matches!(
                    inst.opcode.as_str(),
                    "udiv" | "sdiv" | "urem" | "srem" | "shl" | "lshr" | "ashr"
                )
        }
        Kind::Gep | Kind::Switch => index > 0,
        Kind::Value => inst.opcode.ends_with("element") && index + 1 == inst.operands.len(),
        Kind::Call | Kind::Invoke => match inst.intrinsic() {
            // A long copy is a call to `memcpy` whatever its length.
            Some(name) if name.starts_with("mem") && !name.contains("inline") && index == 3 => {
                operand.integer() <= Some(64)
            }
            Some(_) => index == 0 || operand.ty != "ptr",
            None if index == 0 => {
                // A symbol from assembly or a script may lack the Thumb bit, which only `bl` forgives.
                let is_defined = module
                    .function(literal)
                    .is_some_and(|callee| callee.header.is_definition);
                inst.call
                    .as_ref()
                    .is_some_and(|call| !call.signature.is_empty())
                    || (module.target.is_arm() && !is_defined)
                    // A function in WebAssembly's table is lost to later tools, which drop and inline.
                    || module.target.is_wasm()
            }
            None => false,
        },
        Kind::Alloca | Kind::Other => true,
        _ => false,
    }
}

/// The operands without a funclet token, which stays with the caller.
pub fn value_operands(inst: &Inst) -> &[Operand] {
    match inst.call {
        Some(_) => &inst.operands[..=inst.arguments().len()],
        None => &inst.operands,
    }
}

/// Whether an exception can leave this plain call or come out of this invoke.
pub fn unwinds(module: &Module, function: &Function, inst: &Inst) -> bool {
    inst.kind == Kind::Invoke || (module.may_unwind(inst) && !function.has_attribute("nounwind"))
}

/// A constant that must stay one, and its offset.
type Fixed = Option<(Text, i64)>;

/// All that must be equal in two instructions for one to stand for both, given their operands.
#[derive(PartialEq, Eq, Hash)]
pub struct Shape {
    words: [Text; 4],
    call: Option<([Text; 4], bool, bool)>,
    operands: smallvec::SmallVec<[(Text, Text, Fixed); 4]>,
    blocks: usize,
}

impl Shape {
    pub fn of(module: &Module, function: &Function, inst: &Inst) -> Self {
        let operands = value_operands(inst)
            .iter()
            .enumerate()
            .map(|(index, operand)| {
                let fixed = operand
                    .literal()
                    .filter(|_| must_stay_constant(module, inst, index));
                (
                    operand.ty,
                    operand.abi,
                    fixed.map(|literal| (literal, operand.offset)),
                )
            });
        let call = inst.call.as_deref().map(|call| {
            let words = [
                call.convention,
                call.result_abi,
                call.signature,
                environment(call.attributes),
            ];
            (words, call.no_tail, unwinds(module, function, inst))
        });
        Self {
            words: [inst.opcode, inst.ty, inst.head, inst.tail],
            call,
            operands: operands.collect(),
            blocks: inst.blocks.len(),
        }
    }
}

pub fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}
