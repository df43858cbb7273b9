//! Keeps floating-point code out of the functions that may run before the FPU is on.
//!
//! Inlined code saves its registers in its new caller's prologue, and no fence holds arithmetic back.

use super::{defined_callee, hold};
use crate::graph::Edge;
use crate::llvm::{Global, Module, TargetSettings, Value};
use crate::reference::StockCalls;
use crate::target::Arch;

/// Arm's CPACR and NSACR, and the secure side's alias of the first.
const SWITCHES: [u64; 3] = [0xe000_ed88, 0xe000_ed8c, 0xe002_ed88];

/// Whether the code may use an FPU or a vector unit that the program itself turns on.
pub fn may_be_off(settings: &TargetSettings) -> bool {
    let has = |units: &[&str]| {
        (settings.features.split(',')).any(|it| units.iter().any(|unit| it.starts_with(unit)))
    };
    let has_unit = has(&["+f", "+d", "+v", "+mve", "+zf", "+zv"]);
    settings.target.is_firmware()
        && match settings.target.arch {
            Arch::Thumb1 => false,
            // Their baseline may have one.
            Arch::X86_64 | Arch::AArch64 | Arch::Arm | Arch::Other => true,
            // A named processor brings its FPU along.
            _ => has_unit || !(settings.cpu.is_empty() || settings.cpu.starts_with("generic")),
        }
}

/// What the stock build inlined between a crate's own units is a part of its caller. A function
/// that it folded with an equal one looks the same, so floats and the switch stay apart even there.
pub fn keep_in_their_functions(module: &Module<'_>, stock: &StockCalls) {
    let (functions, graph) = module.call_graph();
    let has_floats: Vec<_> = functions.iter().map(|&it| has_floats(it)).collect();
    let was_inlined =
        |node: usize| stock.is_known() && stock.get(&functions[node].name()).is_none();
    let starts: Vec<_> = (graph.nodes().filter(|&it| switches_unit(functions[it]))).collect();
    let leads_to_switch = graph.leading_to(starts.iter().copied(), |_, edge| edge.is_call());
    let was_merged = |_, edge: &Edge| edge.is_call() && was_inlined(edge.to);
    let hosts = graph.leading_to(starts, was_merged);
    let switches = graph.reached_from(graph.nodes().filter(|&it| hosts[it]), was_merged);
    for caller in graph.nodes() {
        let is_held = |callee: usize| {
            (switches[caller] && !was_inlined(callee))
                || (has_floats[callee] && (!has_floats[caller] || leads_to_switch[caller]))
                || (has_floats[caller] && leads_to_switch[callee])
        };
        let callees = graph.uses(caller).iter().filter(|edge| is_held(edge.to));
        let held: Vec<_> = callees.map(|edge| functions[edge.to]).collect();
        (functions[caller].calls())
            .filter(|&call| defined_callee(call).is_some_and(|callee| held.contains(&callee)))
            .for_each(hold);
    }
}

fn has_floats(function: Global<'_>) -> bool {
    (function.blocks().flatten())
        .any(|inst| inst.is_float_or_vector() || inst.operands().any(Value::is_float_or_vector))
}

fn switches_unit(function: Global<'_>) -> bool {
    let is_switch = |value: Value<'_>| value.as_number().is_some_and(|it| SWITCHES.contains(&it));
    let writes_status = |line: &str| {
        [
            "e000ed88",
            "cpacr",
            "cptr_el",
            "fpexc",
            "c1, c0, 2",
            "c1, c0, #2",
            "cr0",
            "cr4",
            "cpenable",
        ]
        .iter()
        .any(|it| line.contains(it))
            || (["csrs ", "csrrs ", "csrw ", "csrrw "].iter()).any(|it| line.contains(it))
                && (["status", "0x300", "0x100"].iter()).any(|it| line.contains(it))
    };
    function.blocks().flatten().any(|inst| {
        inst.operands().any(is_switch)
            || (inst.assembly()).is_some_and(|text| text.to_lowercase().lines().any(writes_status))
    })
}
