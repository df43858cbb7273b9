//! Computes each field's address where it is used.
//!
//! LLVM's optimiser computes it once, and joins the copies with phis. Each such address then holds
//! a register or a stack slot, where an addressing mode or one addition would do.

use rustc_hash::FxHashMap;

use super::{Pass, Switch, ordinary_functions};
use crate::llvm::{Global, Module, Operation, Value};

pub const PASS: Pass = Pass {
    name: "field-addresses",
    applies: |link| link.opt_level().is_for_size(),
    switch: Switch::Name,
    run: |program| {
        compute_at_uses(program.module);
        program.module.run_passes("function(adce)", program.machine)
    },
};

/// A pointer and a number of bytes from it.
type Address<'m> = (Value<'m>, i64);

/// Bounds the search through phis, and through chains of additions in unreachable loops.
const LONGEST_SEARCH: usize = 64;

/// Leaves the old instructions for dead code elimination.
pub(crate) fn compute_at_uses(module: &Module<'_>) {
    ordinary_functions(module)
        .filter(|function| function.has_attribute("optsize"))
        .for_each(rewrite);
}

fn rewrite(function: Global<'_>) {
    let blocks: Vec<_> = function.blocks().collect();
    let mut phis = FxHashMap::default();
    for &inst in blocks.iter().flatten().filter(|inst| inst.is_pointer()) {
        if inst.operation() == Some(Operation::Phi) {
            let address = sole_address(inst, &phis);
            phis.extend(address.map(|address| (inst, address)));
        }
    }
    for block in &blocks {
        let mut computed = FxHashMap::default();
        for &inst in block {
            use Operation::{Call, Load, Store};
            if !matches!(inst.operation(), Some(Call | Load | Store)) {
                continue;
            }
            for (index, operand) in inst.operands().enumerate() {
                let (base, bytes) = resolve(operand, &phis);
                if base != operand {
                    let address = computed
                        .entry((base, bytes))
                        .or_insert_with(|| match bytes {
                            0 => base,
                            _ => inst.insert_offset_before(base, bytes),
                        });
                    inst.set_operand(index, *address);
                }
            }
        }
    }
}

fn resolve<'m>(value: Value<'m>, phis: &FxHashMap<Value<'m>, Address<'m>>) -> Address<'m> {
    let mut address = (value, 0i64);
    for _ in 0..LONGEST_SEARCH {
        let step = (address.0.as_offset()).or_else(|| phis.get(&address.0).copied());
        let sum = step.and_then(|(base, bytes)| Some((base, address.1.checked_add(bytes)?)));
        match sum.filter(|&(_, bytes)| i32::try_from(bytes).is_ok()) {
            Some(sum) => address = sum,
            None => break,
        }
    }
    address
}

/// The address that a phi has on every path. Its base comes before each input, so also before the
/// phi, and cannot be computed anew in between.
fn sole_address<'m>(
    phi: Value<'m>,
    phis: &FxHashMap<Value<'m>, Address<'m>>,
) -> Option<Address<'m>> {
    let (mut web, mut next, mut sole) = (vec![phi], 0, None);
    while let Some(&member) = web.get(next) {
        next += 1;
        for input in member.operands() {
            let address = resolve(input, phis);
            if address.1 == 0 && address.0.operation() == Some(Operation::Phi) {
                web.extend((!web.contains(&address.0)).then_some(address.0));
            } else if *sole.get_or_insert(address) != address {
                return None;
            }
        }
        if web.len() > LONGEST_SEARCH {
            return None;
        }
    }
    sole.filter(|(base, _)| !web.contains(base))
}
