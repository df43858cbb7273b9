//! A Windows program offers its loader the same, asks no more of it, and keeps its ordered sections.

use std::collections::BTreeSet;

use super::symbols::{is_runtime, shown};
use super::{Difference, Kind};
use crate::image::pe::Program;

pub(super) fn compare(stock: &Program, ours: &Program) -> Vec<Difference> {
    let mut differences = Vec::new();
    let mut differ = |name: &String, fault: &str| {
        differences.push(Kind::Interface.of([name.clone()], format!("{} {fault}", shown(name))));
    };
    for (one, other, fault) in [
        (stock, ours, "is no longer exported"),
        (ours, stock, "is a new export"),
    ] {
        let names = one.exports.keys();
        (names.filter(|it| !other.exports.contains_key(*it))).for_each(|it| differ(it, fault));
    }
    let new = ours.imports.difference(&stock.imports);
    (new.filter(|it| !is_runtime(&it.1))).for_each(|it| differ(&it.1, "is a new import"));
    if stock.requests != ours.requests {
        let message = format!(
            "the program asks the loader for {}, not {}",
            ours.requests, stock.requests
        );
        differences.push(Kind::Interface.of([], message));
    }
    // Constructors, TLS callbacks and registries are found between the bounds of such groups.
    for name in BTreeSet::from_iter(stock.groups.keys().chain(ours.groups.keys())) {
        let [before, now] = [stock, ours].map(|it| it.groups.get(name).copied().unwrap_or(0));
        if is_ordered(name) && before != now {
            let message = format!("{name} holds {now} bytes instead of {before}");
            differences.push(Kind::KeptSection.of([], message));
        }
    }
    differences
}

/// The compiler and the linker have groups of their own, which follow from the code.
fn is_ordered(group: &str) -> bool {
    const DERIVED: &str =
        ".text .rdata .data .bss .pdata .xdata .idata .didat .tls .gfids .giats .gljmp .gehcont";
    (group.split_once('$')).is_some_and(|(section, _)| !DERIVED.split(' ').any(|it| it == section))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program() -> Program {
        Program {
            exports: [("run".into(), 1)].into(),
            imports: [("kernel32.dll".into(), "Sleep".into())].into(),
            groups: [(".CRT$XCU".into(), 16), (".text$mn".into(), 99)].into(),
            ..Program::default()
        }
    }

    fn faults(edit: impl FnOnce(&mut Program)) -> Vec<String> {
        let mut ours = program();
        edit(&mut ours);
        Vec::from_iter(compare(&program(), &ours).into_iter().map(|it| it.message))
    }

    #[test]
    fn each_loss_is_told_and_less_code_or_fewer_imports_are_none() {
        assert_eq!(
            faults(|it| it.exports.clear()),
            ["`run` is no longer exported"]
        );
        assert_eq!(
            faults(|it| it.groups.clear()),
            [".CRT$XCU holds 0 bytes instead of 16"]
        );
        let import = |name: &str| faults(|it| it.imports = [("a.dll".into(), name.into())].into());
        assert_eq!(import("other"), ["`other` is a new import"]);
        assert_eq!(import("memcpy"), [""; 0]);
        assert_eq!(faults(|it| it.requests += "TLS").len(), 1);
    }
}
