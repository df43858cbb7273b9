//! Decides which crates keep the machine code that rustc made of them.

use std::collections::BTreeMap;

use super::{Inputs, archives, assembly, opt_levels};
use crate::error::{Error, Result};
use crate::llvm::{Context, Global, LazyModule, Module};
use crate::names::without_suffixes;
use crate::records::{Cause, Limit, Protection};
use crate::request::{Link, LinkerCommand};

/// What only a link, or the gathered program, can tell.
#[derive(Clone, Copy, Default)]
pub(crate) struct Known<'a> {
    /// The crates that a linker script picks by file.
    pub(crate) picked_crates: &'a [String],
    /// See [`reading_files`].
    pub(crate) reading_files: &'a [String],
}

/// Makes those crates native, and returns the protection of each symbol that they have in the
/// stock image.
pub(crate) fn keep(
    inputs: &mut Inputs,
    known: Known<'_>,
    stock: &LinkerCommand,
    link: &Link<'_>,
) -> Result<Vec<(String, Protection)>> {
    let (mut reasons, mut symbols) = (BTreeMap::new(), Vec::new());
    let contested = archives::contested(inputs, link)?;
    let may_recur = !link.profile.has_lto && !link.reference.recursive.is_empty();
    for (file, part) in inputs.bitcode() {
        let krate = file.crate_of(part);
        // With LTO, the stock link's object holds the whole program.
        let has_code = part.object().is_some() || !link.profile.has_lto;
        let outright = reason_by_name(&krate, known, link)
            .or_else(|| opt_levels::reason_to_stay_native(file, part, link));
        let may_stay =
            outright.is_some() || may_recur || !link.restraints.native_symbols.is_empty();
        if !has_code || part.is_standard && !may_stay {
            continue;
        }
        let context = Context::new();
        let module = (context.read(&krate, part.bytes()))
            .map_err(|error| Error::input(file.describe(&part.name), error))?;
        let defined = || module.globals().filter(|it| it.is_definition());
        let of_its_kind = || {
            if part.is_standard {
                let recurs = may_recur && is_small_and_recursive(&module, link);
                recurs.then(|| {
                    "its crate has recursive functions, whose stack frames must not grow".to_owned()
                })
            } else if part.name.is_empty() {
                None
            } else if assembly::reads_own_folder(&module.assembly())
                || defined().any(|it| {
                    known
                        .reading_files
                        .iter()
                        .any(|name| name == without_suffixes(&it.name()))
                })
            {
                Some("its crate's assembly reads a file from that crate's directory".to_owned())
            } else {
                let rival = defined().find(|it| !it.is_local() && contested.contains(&*it.name()));
                rival.map(|it| {
                    format!(
                        "`{}` has several definitions, and the linker must choose among them",
                        it.name()
                    )
                })
            }
        };
        let reason = (outright.or_else(of_its_kind))
            .or_else(|| defined().find_map(|it| reason_of_symbol(it, link)));
        reasons.extend(reason.map(|reason| (krate.clone(), reason)));
        let live = defined().filter(|it| link.reference.has(&it.name()));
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

/// The functions whose `asm!` names a file by a relative path. With LTO, the stock build too reads
/// it from the last crate's folder.
pub(crate) fn reading_files(program: &Module<'_>, link: &Link<'_>) -> Vec<String> {
    let reads = |function: &Global<'_>| {
        let mut texts = function.calls().filter_map(|call| call.assembly());
        texts.any(|text| assembly::reads_own_folder(&text))
    };
    let functions = program.functions().filter(|_| !link.profile.has_lto);
    (functions
        .filter(reads)
        .map(|it| without_suffixes(&it.name()).to_owned()))
    .collect()
}

fn reason_by_name(krate: &str, known: Known<'_>, link: &Link<'_>) -> Option<String> {
    let is_listed = |listed: &String| krate.split('-').next() == Some(&listed.replace('-', "_"));
    if link.options().native_crates.iter().any(is_listed) {
        return Some("`native-crates` lists its crate".to_owned());
    }
    let is_picked = known.picked_crates.iter().any(|it| it == krate);
    is_picked.then(|| "a linker script selects its crate by file name".to_owned())
}

fn reason_of_symbol(global: Global<'_>, link: &Link<'_>) -> Option<String> {
    // Code generation may add calls to such a crate, which is why rustc's LTO leaves it out too.
    if global.is_function() && global.string_attribute("no-builtins").is_some() {
        return Some("its crate is `#![no_builtins]`".to_owned());
    }
    let how = (link.restraints.native_symbols).get(without_suffixes(&global.name()))?;
    Some(format!("otherwise {how}"))
}
