//! Gives defmt's string numbers as immediates.
//!
//! A number is the address of a symbol in a section that is not loaded, so each costs a word in a
//! literal pool. The stock image tells the numbers. Its symbols are all kept, in its order, and the
//! check of the image makes sure that each has its number again.

use super::{Pass, Switch};
use crate::marks;

pub const PASS: Pass = Pass {
    name: "defmt-numbers",
    applies: |link| link.target().is_firmware(),
    switch: Switch::Name,
    run: |program| {
        let link = program.link;
        let numbers = link.reference.unloaded_data(".defmt");
        let has_differed = |name: &&str| link.restraints.difference(name).is_some();
        if !program.is_whole || numbers.is_empty() || numbers.keys().any(has_differed) {
            return Ok(());
        }
        // Those that are `#[used]` only mark the table, and no code reads them.
        let used = program.module.used();
        let strings = program.module.globals().filter(|it| {
            it.variable_bytes().is_some()
                && it.section().is_some_and(|it| it.starts_with(".defmt."))
                && !used.contains(&it.name())
        });
        for string in strings {
            match numbers.get(&*string.name()) {
                Some(_) if string.is_local() => {}
                Some(&number) => {
                    string.replace_uses_by_number(number as u32);
                    program.fixed_symbols.push(string.name().into());
                }
                // Nothing that runs reads the number of a string that the stock image lacks.
                None => string.replace_uses_by_number(0),
            }
        }
        let symbols = &program.fixed_symbols;
        marks::keep(
            program.module,
            "llvm.used",
            symbols,
            &link.profile.empty_module,
        )
    },
};
