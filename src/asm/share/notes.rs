//! Records what this stage shared.

use super::stubs::Stubs;
use crate::asm::listing::program::{Fate, Id, Program};
use crate::asm::listing::quoted;
use crate::records::GroupKind;
use crate::records::decisions::{Group, Place};

/// A stub's saving does not yet count its own bytes, which only the object tells. Its sites have no
/// lines: a report finds those in the program's debug info, which also tells what is inlined.
pub fn groups(program: &Program, stubs: &Stubs) -> Vec<Group> {
    let symbol = |function: usize| quoted::linked_name(program.functions[function].name);
    let size = |id: &Id| i64::from(program.instructions[*id].size);
    let shared = stubs.all.iter().map(|stub| {
        let per_site = stub.body.iter().map(size).sum::<i64>() - size(&stub.site);
        let sites = (stub.uses.iter()).map(|used| Place::new(symbol(used.function), None));
        Group {
            symbol: stub.name.to_owned(),
            kind: GroupKind::MachineCode,
            saved_bytes: per_site * stub.uses.len() as i64,
            sites: sites.collect(),
        }
    });
    let folded = program
        .functions
        .iter()
        .enumerate()
        .filter_map(|(index, function)| {
            let Fate::Folded(kept) = function.fate else {
                return None;
            };
            Some(Group {
                symbol: symbol(kept),
                kind: GroupKind::EqualFunctions,
                saved_bytes: function.steps().map(|step| size(&step.id)).sum(),
                sites: [kept, index].map(|it| Place::new(symbol(it), None)).into(),
            })
        });
    shared.chain(folded).collect()
}
