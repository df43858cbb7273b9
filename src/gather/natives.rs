//! Decides which crates keep the machine code that rustc made of them.

use std::collections::BTreeMap;

use super::{Inputs, assembly, opt_levels};
use crate::error::{Error, Result};
use crate::llvm::{Context, LazyModule};
use crate::names::without_suffixes;
use crate::records::{Cause, Limit, Protection};
use crate::request::{Link, LinkerCommand};

/// Makes those crates native, and returns the protection of each symbol that they have in the
/// stock image. `picked` are the crates that a linker script picks by file.
pub(crate) fn keep(
    inputs: &mut Inputs,
    picked: &[String],
    stock: &LinkerCommand,
    link: &Link<'_>,
) -> Result<Vec<(String, Protection)>> {
    let (mut reasons, mut symbols) = (BTreeMap::new(), Vec::new());
    let contested = super::archives::contested(inputs, link)?;
    for (file, part) in inputs.bitcode() {
        let krate = file.crate_of(part);
        // With LTO, the stock link's object holds the whole program.
        let has_code = file.object(part).is_some() || !link.profile.has_lto;
        let is_picked = picked.contains(&krate);
        let of_level = opt_levels::reason_to_stay_native(file, part, link);
        let is_ordinary = !is_picked && of_level.is_none();
        let may_recur = !link.profile.has_lto && !link.reference.recursive.is_empty();
        let is_ordinary = is_ordinary && !may_recur && link.restraints.native_symbols.is_empty();
        if !has_code || part.is_standard && is_ordinary {
            continue;
        }
        let context = Context::new();
        let module = (context.read(&krate, file.bytes(part)))
            .map_err(|error| Error::input(file.describe(&part.name), error))?;
        let is_listed =
            |listed: &String| krate.split('-').next() == Some(&listed.replace('-', "_"));
        let reason = if link.options().native_crates.iter().any(is_listed) {
            Some("`native-crates` lists its crate".to_owned())
        } else if is_picked {
            Some("a linker script picks its crate by file".to_owned())
        } else if part.is_standard {
            let recurs = may_recur && is_small_and_recursive(&module, link);
            let recurs = recurs.then(|| "its crate recurs, and must keep its frames".to_owned());
            of_level.or(recurs).or_else(|| reason(&module, link))
        } else if let Some(rival) = (module.globals()).find(|it| {
            !part.name.is_empty()
                && it.is_definition()
                && !it.is_local()
                && contested.contains(&*it.name())
        }) {
            Some(format!(
                "the linker chooses among definitions of `{}`",
                rival.name()
            ))
        } else if !part.name.is_empty() && assembly::reads_own_folder(&module.assembly()) {
            Some("its crate's assembly reads a file in that crate's folder".to_owned())
        } else {
            of_level.or_else(|| reason(&module, link))
        };
        reasons.extend(reason.map(|reason| (krate.clone(), reason)));
        let defined = module.globals().filter(|it| it.is_definition());
        let live = defined.filter(|it| link.reference.has(&it.name()));
        symbols.extend(live.map(|it| (krate.clone(), it.name().into_owned())));
    }

    let mut protections = Vec::new();
    for (krate, reason) in reasons {
        if inputs.keep_native(&krate, stock)? {
            let protection = Protection {
                limit: Limit::Native,
                cause: Cause::NativeCrate(reason),
                through: Vec::new(),
            };
            let own = symbols.iter().filter(|it| it.0 == krate);
            protections.extend(own.map(|(_, name)| (name.clone(), protection.clone())));
        }
    }
    Ok(protections)
}

/// Compiled again, a recursion may take more stack. A crate that is built for size has little to gain.
fn is_small_and_recursive(module: &LazyModule<'_>, link: &Link<'_>) -> bool {
    let functions = || (module.globals()).filter(|it| it.is_function() && it.is_definition());
    functions().all(|it| it.has_attribute("optsize"))
        && functions().any(|it| link.reference.recurs(&it.name()))
}

/// Why the crate that has this module must stay native.
fn reason(module: &LazyModule<'_>, link: &Link<'_>) -> Option<String> {
    let mut defined = module.globals().filter(|it| it.is_definition());
    defined.find_map(|global| {
        // Code generation may add calls to such a crate, which is why rustc's LTO leaves it out too.
        if global.is_function() && global.string_attribute("no-builtins").is_some() {
            return Some("its crate is `no_builtins`".to_owned());
        }
        let how = (link.restraints.native_symbols).get(without_suffixes(&global.name()))?;
        Some(format!("otherwise {how}"))
    })
}
