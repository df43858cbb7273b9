//! Tells which routines the stock link took from `compiler_builtins`.

use object::{Object, ObjectSymbol};
use rustc_hash::FxHashSet;

use crate::gather::Inputs;
use crate::names::is_mangled;
use crate::reference::Reference;

/// Those that are hidden and have that crate's size, which a program's, a library's or a ROM's
/// would not. There are none if a script places any of that crate's code apart.
pub(super) fn taken(inputs: &Inputs, stock: &Reference) -> FxHashSet<String> {
    let mut names = FxHashSet::default();
    for file in &inputs.files {
        let parts = file.parts.iter().filter(|it| it.is_builtins());
        for object in parts.filter_map(|part| object::File::parse(part.bytes()).ok()) {
            for symbol in object.symbols().filter(|it| it.is_definition()) {
                let name = symbol.name().unwrap_or_default();
                let mut linked = stock.symbols(name);
                if !linked.any(|it| it.size > 0 && it.size == symbol.size() && !it.is_global) {
                    continue;
                }
                if stock.places.apart(name).is_some() {
                    return FxHashSet::default();
                }
                names.extend((symbol.is_weak() && !is_mangled(name)).then(|| name.to_owned()));
            }
        }
    }
    names
}
