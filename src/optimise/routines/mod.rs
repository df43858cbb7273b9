//! Offers small routines for memory and division, in the place of those of `compiler_builtins`,
//! which are compiled for speed. Those for memory are as quick, so profiles for speed get them too.
//!
//! They are weak, and their object comes before every archive. So a definition in the program wins,
//! and the linker takes no member for a name that they have. A name is offered only if the stock
//! link took it from `compiler_builtins`, or has no use for it.

use std::fmt::Write;

use super::{Pass, Switch};
use crate::llvm::Module;
use crate::reference::Reference;
use crate::request::Link;
use crate::target::Arch;

pub const PASS: Pass = Pass {
    name: "routines",
    applies: |link| {
        link.target().is_firmware()
            && link.target().is_tuned()
            && link.reference.is_known()
            && (link.opt_level().is_for_size() || link.opt_level().is_for_speed())
    },
    switch: Switch::Name,
    run: |program| {
        let link = program.link;
        let families = families(link);
        let offered = (families.iter()).flat_map(|it| offered(it, &link.reference, program.module));
        let mut text = String::new();
        offered.for_each(|name| _ = writeln!(text, ".set .Loffer_{name}, 1"));
        if text.is_empty() {
            return Ok(());
        }
        if link.target().is_thumb() || !link.profile.unwind_tables {
            text += ".cfi_sections .debug_frame\n";
        }
        text += include_str!("macros.s");
        if link.target().is_thumb() {
            text += include_str!("arm/start.s");
        }
        text.extend(families);
        let object = (program.machine).assemble_in(&link.profile.empty_module, &text)?;
        program.native.push(object);
        Ok(())
    },
};

/// The assembly of each group of routines that suits the processor.
fn families(link: &Link<'_>) -> Vec<String> {
    let (target, thumb) = (link.target(), include_str!("arm/division.s"));
    let division = match target.arch {
        // The baseline of Armv8-M divides, but lacks the rest of what Thumb-2's routine needs.
        Arch::Thumb1 if target.arm_architecture() != "armv6m" => None,
        Arch::Thumb1 => Some([thumb, include_str!("arm/division_v6.s")].concat()),
        Arch::Thumb2 => Some([thumb, include_str!("arm/division_v7.s")].concat()),
        _ => {
            let mut features = link.settings().features.rsplit(',');
            (features.find(|it| matches!(*it, "+m" | "-m")) == Some("+m"))
                .then(|| include_str!("rv32/division.s").to_owned())
        }
    };
    let memory = match target.is_thumb() {
        true => include_str!("arm/memory.s"),
        false => include_str!("rv32/memory.s"),
    };
    // The stock routines for division call each other, and so gain from a divider of the program's own.
    let is_stock = |family: &String| {
        (names_in(family).chain(INNER_DIVISIONS)).all(|it| !is_own(it, &link.reference))
    };
    // Division can take longer than in the stock routines, which a crate for speed calls too.
    let division = division.filter(|it| link.is_all_for_size() && is_stock(it));
    [memory.to_owned()].into_iter().chain(division).collect()
}

/// Those that only `compiler_builtins` calls.
const INNER_DIVISIONS: [&str; 4] = ["__udivmoddi4", "__divmoddi4", "__udivmodsi4", "__divmodsi4"];

fn names_in(family: &str) -> impl Iterator<Item = &str> {
    let headers = family.lines().filter(|line| line.starts_with("routine "));
    headers.flat_map(|it| it.split(", ").skip(1))
}

fn is_own(name: &str, stock: &Reference) -> bool {
    stock.has(name) && !stock.builtins.contains(name)
}

fn offered<'f>(family: &'f str, stock: &Reference, module: &Module<'_>) -> Vec<&'f str> {
    let mut names: Vec<&str> = names_in(family).collect();
    // A library that has one of a family may have the others too.
    let has_own = (names.iter()).any(|it| is_own(it, stock));
    names.retain(|&name| stock.builtins.contains(name) || !stock.has(name) && !has_own);
    for defined in module.globals().filter(|it| it.is_definition()) {
        names.retain(|name| *name != defined.name());
    }
    names
}
