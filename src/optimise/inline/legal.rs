//! Which calls may be inlined. LLVM does not ask when it is told to inline, so this must.

use super::program::{Edge, Program};
use crate::analysis::is_plain;
use crate::ir::{Function, Kind, has_word, words};
use crate::target::Target;

/// The most bytes of stack slots that one callee may add to its caller's frame on WebAssembly,
/// where a trial does not tell a frame's size.
const WASM_SLOT_BYTES: u64 = 192;

/// String attributes in which a callee may differ from its caller.
const HARMLESS: [&str; 7] = [
    "\"outline-excluded\"",
    "\"nooutline\"",
    "\"frame-pointer\"",
    "\"probe-stack\"",
    "\"alloc-family\"",
    "\"alloc-variant-zeroed\"",
    "\"min-legal-vector-width\"",
];

pub fn may_be_inlined(callee: &Function, target: Target) -> bool {
    let is_final = words(&callee.header.linkage).all(|word| !matches!(word, "weak" | "linkonce"));
    is_final
        && callee.has_body()
        && is_plain(callee)
        && callee.has_attribute("optsize")
        && !callee.has_attribute("noinline")
        && !callee.has_attribute("noduplicate")
        && !callee.header.variadic
        && slot_bytes(callee).is_some_and(|bytes| !target.is_wasm() || bytes <= WASM_SLOT_BYTES)
        // Assembly may depend on its frame, or define a label.
        && callee.live_insts().all(|inst| {
            inst.callee() != Some(callee.name)
                && !(inst.kind == Kind::Other && inst.head.contains(" asm "))
        })
}

/// For a callee that [`may_be_inlined`].
pub fn may_inline(program: &Program, edge: &Edge) -> bool {
    let (caller, callee) = (program.function(edge.caller), program.function(edge.callee));
    let is_ordinary = |call: &crate::ir::Inst| {
        let types = call.arguments().iter().map(|argument| argument.ty);
        call.ty == callee.header.result.ty
            && types.eq(callee.header.params.iter().map(|param| param.ty))
            && (call.call.as_ref()).is_some_and(|call| !has_word(call.attributes, "noinline"))
    };
    let personalities = caller.header.personality.zip(callee.header.personality);
    is_plain(caller)
        && caller.has_attribute("optsize")
        && !program.module.with_block_addresses.contains(&caller.name)
        && environment(caller).eq(environment(callee))
        && personalities.is_none_or(|(outer, inner)| outer == inner)
        && edge.sites.iter().all(|&site| is_ordinary(&caller[site]))
}

/// The attributes that say what machine the code is for, and how it is instrumented.
fn environment(function: &Function) -> impl Iterator<Item = &'static str> {
    words(function.header.attributes.as_str()).filter(|word| match word.starts_with('"') {
        true => !HARMLESS.iter().any(|name| word.starts_with(name)),
        false => [
            "sanitize_",
            "ssp",
            "safestack",
            "shadowcallstack",
            "noimplicitfloat",
        ]
        .iter()
        .any(|start| word.starts_with(start)),
    })
}

/// `None` if a slot's size is not constant. rustc's slots are byte arrays, and LLVM's are scalars.
fn slot_bytes(function: &Function) -> Option<u64> {
    let slots = function
        .live_insts()
        .filter(|inst| inst.kind == Kind::Alloca);
    let bytes = slots.map(|slot| {
        let length = slot
            .head
            .strip_prefix('[')
            .and_then(|array| array.strip_suffix(" x i8]"));
        (slot.operands.is_empty()).then(|| length.and_then(|n| n.parse().ok()).unwrap_or(16))
    });
    bytes.sum()
}
