//! Writes a mostly zero constant without its image in flash, where it is only ever copied whole.
//!
//! Most are one small variant of a large enum, or a struct with an empty buffer.

use super::{Pass, Switch, may_reshape};
use crate::llvm::{Content, Global, Value};

pub const PASS: Pass = Pass {
    name: "sparse-constants",
    applies: |link| {
        (link.opt_level().is_for_size() || link.opt_level().is_for_speed())
            && link.target().has_usual_data()
    },
    switch: Switch::Name,
    run: |program| {
        let (module, link) = (&*program.module, program.link);
        // The program's own routine must not come to call itself.
        if module.functions().any(clears_memory) {
            return Ok(());
        }
        let may_edit = |it: Global<'_>| may_reshape(it, link);
        for constant in module.globals().filter(|it| it.is_constant()) {
            let copies = constant.value().users();
            if constant.is_local()
                && !constant.has_section()
                && (copies.iter()).all(|&it| copies_whole(it, constant))
                && (copies.iter()).all(|it| it.function().is_some_and(may_edit))
                && let Some(stores) = stores_that_pay(constant, copies.len())
            {
                for copy in copies {
                    copy.replace_copy(&stores);
                    copy.remove_argument_attribute(1, "align");
                    copy.set_operand(1, copy.operands().next().expect("it has a destination"));
                }
            }
        }
        Ok(())
    },
};

/// The most that a store takes: its value and its address, each from a literal pool.
const STORE_BYTES: u64 = 14;

fn clears_memory(function: Global<'_>) -> bool {
    let starts = ["memset", "__aeabi_memset", "__aeabi_memclr"];
    function.is_definition() && starts.iter().any(|it| function.name().starts_with(it))
}

/// Also whether each store would be as aligned as in the constant.
fn copies_whole(inst: Value<'_>, constant: Global<'_>) -> bool {
    inst.bulk_bytes().is_some()
        && inst.bulk_bytes() == constant.variable_bytes()
        && inst.operands().nth(1) == Some(constant.value())
        && inst.operands().next() != Some(constant.value())
        && inst.argument_alignment(0) >= constant.alignment().min(4)
}

/// What is not zero in a variable, by offset, if storing that at so many `sites` takes less than it.
pub(super) fn stores_that_pay(variable: Global<'_>, sites: usize) -> Option<Vec<(u64, Value<'_>)>> {
    let size = variable.variable_bytes()?;
    let unit = variable.alignment().clamp(1, 4);
    let mut stores = Vec::new();
    for (offset, content) in variable.contents() {
        let bytes = match content {
            Content::Other(value) => {
                stores.push((offset, value));
                continue;
            }
            Content::Bytes(bytes) => bytes,
        };
        let mut start = 0;
        while start < bytes.len() {
            let at = offset + start as u64;
            let fits = |it: &u64| at.is_multiple_of(*it) && start + *it as usize <= bytes.len();
            let length = [4, 2, 1].into_iter().filter(|&it| it <= unit).find(fits)? as usize;
            let part = &bytes[start..start + length];
            stores.extend((part.iter().any(|&it| it != 0)).then(|| (at, variable.integer(part))));
            start += length;
        }
    }
    (!stores.is_empty() && (sites * stores.len()) as u64 * STORE_BYTES < size).then_some(stores)
}
