//! A static library offers a C build the same symbols, and needs no others of it.

use std::collections::BTreeMap;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol};

use super::symbols::{is_runtime, shown};
use super::{Difference, Kind};

/// Each by its name, with whether it is weak.
#[derive(Default)]
struct Symbols<'a> {
    offered: BTreeMap<&'a str, bool>,
    needed: BTreeMap<&'a str, bool>,
}

/// Takes the two archives. A stock archive that holds bitcode tells nothing.
pub(crate) fn compare_libraries(stock: &[u8], ours: &[u8]) -> Vec<Difference> {
    let (stock, ours) = match (read(stock), read(ours)) {
        (Ok(Some(stock)), Ok(Some(ours))) => (stock, ours),
        (Ok(_), Ok(_)) => return Vec::new(),
        (Err(error), _) | (_, Err(error)) => {
            return vec![Kind::Interface.of([], format!("an archive cannot be read: {error}"))];
        }
    };
    let mut differences = Vec::new();
    let mut differ = |name: &str, fault: &str| {
        differences.push(Kind::Interface.of([name.to_owned()], format!("{} {fault}", shown(name))));
    };
    for (name, was_weak) in stock.offered.iter().filter(|(name, _)| is_for_c(name)) {
        match ours.offered.get(name) {
            None => differ(name, "is no longer defined"),
            Some(is_weak) if is_weak != was_weak => differ(name, "has a different symbol binding"),
            Some(_) => {}
        }
    }
    for (name, &is_weak) in &ours.offered {
        if is_for_c(name) && !is_weak && !stock.offered.contains_key(name) {
            differ(name, "is a new export");
        }
    }
    for (name, is_weak) in ours
        .needed
        .iter()
        .filter(|it| !ours.offered.contains_key(it.0))
    {
        match stock
            .needed
            .get(name)
            .filter(|_| !stock.offered.contains_key(name))
        {
            None if !is_runtime(name) => differ(name, "is undefined"),
            Some(true) if !is_weak => differ(name, "is no longer a weak import"),
            _ => {}
        }
    }
    differences
}

/// Whether a person chose the name, for other than Rust's own runtime.
fn is_for_c(name: &str) -> bool {
    const RUSTS: &[&str] = &[
        "rust_eh_",
        "rust_panic",
        "rust_begin_unwind",
        "__rust",
        "DW.ref.",
        "anon.",
    ];
    rustc_demangle::try_demangle(name).is_err()
        && !name.contains(".llvm.")
        && !RUSTS.iter().any(|start| name.starts_with(start))
}

fn read(archive: &[u8]) -> object::Result<Option<Symbols<'_>>> {
    let mut symbols = Symbols::default();
    for member in ArchiveFile::parse(archive)?.members() {
        let member = member?;
        let Ok(object) = object::File::parse(member.data(archive)?) else {
            match member.name().ends_with(b".rcgu.o") {
                true => return Ok(None),
                false => continue,
            }
        };
        for symbol in object.symbols().filter(|it| it.is_global()) {
            let list = match symbol.is_undefined() {
                true => &mut symbols.needed,
                false => &mut symbols.offered,
            };
            *list.entry(symbol.name()?).or_insert(true) &= symbol.is_weak();
        }
    }
    Ok(Some(symbols))
}
