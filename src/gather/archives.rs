//! Keeps what the linker does to a symbol because it lies in an archive. Without LTO each library
//! crate is one, and here all become one object.

use object::{Object, ObjectSymbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Content, Inputs};
use crate::error::{Error, Result};
use crate::llvm::{Context, Linkage, Module};
use crate::names::is_mangled;
use crate::request::Link;

/// The symbols for which the stock link had a choice. It takes an archive's member only for a symbol
/// that is still undefined, so an earlier definition wins, even a weak one.
pub(super) fn contested(inputs: &Inputs, link: &Link<'_>) -> Result<FxHashSet<String>> {
    if link.profile.has_lto {
        return Ok(FxHashSet::default());
    }
    let mut definitions = FxHashMap::<String, usize>::default();
    for (file, part) in inputs.bitcode().filter(|(_, part)| !part.is_standard) {
        let (context, name) = (Context::new(), file.describe(&part.name));
        let module = (context.read(&name, part.bytes())).map_err(|it| Error::input(&name, it))?;
        let strong =
            (module.globals()).filter(|it| it.is_definition() && it.linkage() == Linkage::External);
        for name in strong.map(|it| it.name()).filter(|name| !is_mangled(name)) {
            *definitions.entry(name.into()).or_default() += 1;
        }
    }
    for file in &inputs.files {
        let native = (file.parts.iter()).filter(|part| match &part.content {
            Content::Native(names) => names.iter().any(|it| definitions.contains_key(it)),
            _ => false,
        });
        let objects: Vec<object::File<'_>> = native
            .filter_map(|part| object::File::parse(part.bytes()).ok())
            .collect();
        let relocatable = objects
            .iter()
            .filter(|it| it.kind() == object::ObjectKind::Relocatable);
        for symbol in relocatable.flat_map(|it| it.symbols()) {
            if symbol.is_global()
                && !symbol.is_undefined()
                && !symbol.is_weak()
                && let Some(count) = symbol.name().ok().and_then(|it| definitions.get_mut(it))
            {
                *count += 1;
            }
        }
    }
    let lost_to_weak = |name: &str| link.reference.symbols(name).any(|it| it.is_weak);
    definitions.retain(|name, count| *count > 1 || lost_to_weak(name));
    Ok(definitions.into_keys().collect())
}

/// Hides what `--exclude-libs` has hidden in the stock image.
pub(super) fn hide_excluded(module: &Module<'_>, link: &Link<'_>) {
    if !link.reference.is_known() || link.command.values("--exclude-libs").is_empty() {
        return;
    }
    (module.globals())
        .filter(|it| it.is_definition() && !it.is_local() && !it.name().starts_with("llvm."))
        .filter(|it| !link.reference.is_exported(&it.name()))
        .for_each(|it| it.hide());
}
