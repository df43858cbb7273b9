//! Records what this stage shared.

use rustc_hash::FxHashMap;

use super::stubs::Stubs;
use crate::asm::listing::parse::file_number;
use crate::asm::listing::program::{Fate, Id, Program};
use crate::asm::listing::quoted;
use crate::records::GroupKind;
use crate::records::decisions::{Group, Place};

/// A stub's saving does not yet count its own bytes, which only the object tells.
pub fn groups(program: &Program, stubs: &Stubs) -> Vec<Group> {
    let files: FxHashMap<u64, &str> = (program.files.iter())
        .filter_map(|directive| {
            let number = file_number(directive)?;
            let name = directive.split('"').skip(1).step_by(2).take(2).last()?;
            (name != crate::records::source_map::NO_COMMON_FILE).then_some((number, name))
        })
        .collect();
    let symbol = |function: usize| quoted::linked_name(program.functions[function].name);
    let size = |id: &Id| i64::from(program.instructions[*id].size);
    let shared = stubs.all.iter().map(|stub| {
        let per_site = stub.body.iter().map(size).sum::<i64>() - size(&stub.site);
        let sites = stub.uses.iter().map(|used| {
            let mut lines = used.locations.iter().flatten().filter(|at| at.line != 0);
            let line = lines.find_map(|at| Some(((*files.get(&at.file)?).to_owned(), at.line)));
            Place::new(symbol(used.function), line)
        });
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
