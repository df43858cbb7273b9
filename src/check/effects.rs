//! What each instruction may do, as the checker takes it from LLVM's language reference.
//!
//! The rewriter has a table of its own. A wrong entry in that one then only gets a rewrite refused.

use crate::ir::{Inst, Kind, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It gives a value and does nothing else, short of undefined behaviour.
    None,
    /// Neither of these is volatile or atomic.
    Reads,
    Writes,
    /// A stack slot's lifetime starts or ends.
    Starts(Value),
    Ends(Value),
    /// Whatever is not listed.
    Any,
}

#[rustfmt::skip]
const SILENT_OPCODES: [&str; 42] = [
    "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor",
    "fneg", "fadd", "fsub", "fmul", "fdiv", "frem",
    "icmp", "fcmp", "select", "freeze", "getelementptr",
    "trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp",
    "ptrtoint", "ptrtoaddr", "inttoptr", "bitcast",
    "extractvalue", "insertvalue", "extractelement", "insertelement", "shufflevector",
];

/// Whole names, without the types that end them.
#[rustfmt::skip]
const SILENT_INTRINSICS: [&str; 28] = [
    "abs", "smax", "smin", "umax", "umin", "scmp", "ucmp",
    "bitreverse", "bswap", "ctlz", "ctpop", "cttz", "fshl", "fshr",
    "sadd.sat", "ssub.sat", "uadd.sat", "usub.sat",
    "sadd.with.overflow", "ssub.with.overflow", "smul.with.overflow",
    "uadd.with.overflow", "usub.with.overflow", "umul.with.overflow",
    "copysign", "fabs", "fptosi.sat", "fptoui.sat",
];

pub fn of(inst: &Inst) -> Effect {
    let is_plain = || inst.head.is_empty() && inst.tail.starts_with(", align ");
    match inst.opcode.as_str() {
        _ if inst.kind == Kind::Other => Effect::Any,
        "load" if is_plain() => Effect::Reads,
        "store" if is_plain() => Effect::Writes,
        "call" => match (inst.intrinsic().map(without_types), inst.arguments().last()) {
            (Some("lifetime.start"), Some(slot)) => Effect::Starts(slot.value),
            (Some("lifetime.end"), Some(slot)) => Effect::Ends(slot.value),
            (Some(name), _) if SILENT_INTRINSICS.contains(&name) => Effect::None,
            _ => Effect::Any,
        },
        opcode if SILENT_OPCODES.contains(&opcode) => Effect::None,
        _ => Effect::Any,
    }
}

/// Each type, such as `i32`, `v4f32` or `p0`, has a digit.
fn without_types(mut name: &str) -> &str {
    while let Some((front, last)) = name.rsplit_once('.')
        && last.contains(|letter: char| letter.is_ascii_digit())
    {
        name = front;
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Module;
    use crate::llvm::{Context, TargetSettings};

    fn read(ir: &str) -> Module {
        let target = TargetSettings::for_tests("x86_64-unknown-linux-gnu").target;
        let ir = format!("target triple = \"{target}\"\n{ir}");
        Module::parse(Context::new().parse(&ir).unwrap().print()).unwrap()
    }

    #[test]
    fn llvm_agrees_that_each_silent_intrinsic_is_silent() {
        let declaration = |name: &str| {
            let (result, parameters) = match name {
                "abs" | "ctlz" | "cttz" => ("i32", "i32, i1"),
                "bitreverse" | "bswap" | "ctpop" => ("i32", "i32"),
                "fshl" | "fshr" => ("i32", "i32, i32, i32"),
                "copysign" => ("float", "float, float"),
                "fabs" => ("float", "float"),
                "fptosi.sat" | "fptoui.sat" => ("i32", "float"),
                _ if name.ends_with("overflow") => ("{ i32, i1 }", "i32, i32"),
                _ => ("i32", "i32, i32"),
            };
            format!("declare {result} @llvm.{name}({parameters})\n")
        };
        let module = read(&SILENT_INTRINSICS.map(declaration).concat());
        assert_eq!(module.functions.len(), SILENT_INTRINSICS.len());
        for function in &module.functions {
            let name = without_types(&function.symbol()["llvm.".len()..]);
            assert!(SILENT_INTRINSICS.contains(&name), "{name}");
            for promise in ["memory(none)", "nounwind", "willreturn", "speculatable"] {
                assert!(function.has_attribute(promise), "{name} lacks {promise}");
            }
        }
    }

    #[test]
    fn only_plain_accesses_and_listed_operations_may_move() {
        let module = read(
            "declare float @llvm.sqrt.f32(float)
             declare i32 @llvm.umin.i32(i32, i32)
             define void @f(ptr %p, i32 %x) {
               %a = load i32, ptr %p
               store i32 %x, ptr %p
               %b = call i32 @llvm.umin.i32(i32 %a, i32 %x)
               %c = uitofp i32 %b to float
               %d = call float @llvm.sqrt.f32(float %c)
               %e = load volatile i32, ptr %p
               %g = load atomic i32, ptr %p unordered, align 4
               store volatile float %d, ptr %p
               store atomic i32 %g, ptr %p release, align 4
               fence acquire
               ret void
             }",
        );
        let effects: Vec<_> = module.functions[2].live_insts().map(of).collect();
        assert_eq!(
            effects[..4],
            [Effect::Reads, Effect::Writes, Effect::None, Effect::None]
        );
        assert_eq!(effects[4..], [Effect::Any; 7]);
    }
}
