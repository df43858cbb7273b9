//! Module-level assembly: `global_asm!` and naked functions.
//!
//! Each module's assembly becomes an object of its own, as in a build without LTO, so that one
//! crate's open section, `.end` or weak label cannot upset another. Assembly that shares macros or
//! local labels with other code stays in the program's module, as in a build with LTO.

use std::hash::BuildHasher;

use object::{Object, ObjectSymbol, SymbolKind};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::roots::words;
use crate::llvm::{Machine, Module};
use crate::request::Link;

/// The assembly of one module.
pub(super) struct Assembly {
    text: String,
    /// Absent if the text does not assemble alone.
    object: Option<Vec<u8>>,
    /// Names that it uses, or offers to the linker.
    pub(super) symbols: Vec<String>,
    /// Names that it defines for the assembler alone.
    private_names: Vec<String>,
    /// For a static library, the directive by which the program's object asks for this one. A linker
    /// takes from a library only the objects that something names.
    request: String,
}

impl Assembly {
    pub(super) fn new(text: String, link: &Link<'_>, machine: &Machine) -> Self {
        // Beside compiled code, the text's frame descriptions would go where that code's do.
        let frames = if link.profile.unwind_tables {
            ""
        } else {
            ".cfi_sections .debug_frame\n"
        };
        let (mut request, mut anchor) = (String::new(), String::new());
        if link.request.static_library {
            let name = format!("__outline_assembly_{:x}", FxBuildHasher.hash_one(&text));
            request = format!(".globl {name}\n");
            anchor = format!(".weak {name}\n.set {name}, 0\n");
        }
        // If this fails for a fault in the text, generating the program's code reports it.
        let object = machine
            .assemble_in(
                &link.profile.empty_module,
                &format!("{frames}{anchor}{text}"),
            )
            .ok();
        let mut private_names: Vec<_> = macros(&text)
            .chain(labels(&text).filter(|label| label.starts_with(".L")))
            .map(str::to_owned)
            .collect();
        let mut symbols = Vec::new();
        match object
            .as_deref()
            .and_then(|bytes| object::File::parse(bytes).ok())
        {
            Some(file) => {
                for symbol in file
                    .symbols()
                    .filter(|symbol| symbol.kind() != SymbolKind::File)
                {
                    let list = if symbol.is_global() {
                        &mut symbols
                    } else {
                        &mut private_names
                    };
                    // `$t`, `$d` and the like only mark what kind of bytes follow.
                    list.extend(
                        symbol
                            .name()
                            .ok()
                            .filter(|name| !name.starts_with('$'))
                            .map(str::to_owned),
                    );
                }
            }
            None => symbols.extend(words(&text).map(str::to_owned)),
        }
        Self {
            text,
            object,
            symbols,
            private_names,
            request,
        }
    }
}

/// Puts back into `module` the assembly that cannot stand alone, and returns the rest as objects.
pub(super) fn place(assemblies: Vec<Assembly>, module: &mut Module<'_>) -> Vec<Vec<u8>> {
    if assemblies.is_empty() {
        return Vec::new();
    }
    let stays = entangled(&assemblies, module);
    let (mut text, mut objects) = (String::new(), Vec::new());
    // What did not assemble alone may need a macro from any of the others, so it comes last.
    let mut assemblies: Vec<_> = assemblies.into_iter().zip(stays).collect();
    assemblies.sort_by_key(|(assembly, _)| assembly.object.is_none());
    for (assembly, stays) in assemblies {
        match assembly.object {
            Some(object) if !stays => {
                text.insert_str(0, &assembly.request);
                objects.push(object);
            }
            _ => text.extend([".text\n", &assembly.text, "\n"]),
        }
    }
    module.replace_assembly(&text);
    objects
}

/// For each assembly, whether it must be assembled with the program's code.
fn entangled(assemblies: &[Assembly], module: &Module<'_>) -> Vec<bool> {
    let blocks = module.inline_assembly();
    let declared: Vec<_> = module
        .globals()
        .filter(|global| !global.is_definition())
        .map(|global| global.name())
        .collect();
    let mut wanted: FxHashSet<&str> = declared.iter().map(AsRef::as_ref).collect();
    wanted.extend(blocks.iter().flat_map(|block| words(block)));
    wanted.extend(
        assemblies
            .iter()
            .flat_map(|assembly| &assembly.symbols)
            .map(String::as_str),
    );

    // A name that some object offers to the linker is not another's private name.
    let objects = assemblies
        .iter()
        .filter_map(|assembly| object::File::parse(assembly.object.as_deref()?).ok());
    for file in objects {
        for symbol in file
            .symbols()
            .filter(|symbol| symbol.is_global() && !symbol.is_undefined())
        {
            wanted.remove(symbol.name().unwrap_or_default());
        }
    }

    let mut offered: FxHashSet<&str> = blocks.iter().flat_map(|block| labels(block)).collect();
    let unassembled = assemblies
        .iter()
        .filter(|assembly| assembly.object.is_none());
    offered.extend(unassembled.flat_map(|assembly| labels(&assembly.text)));
    let gives_or_takes = |assembly: &Assembly| {
        assembly
            .private_names
            .iter()
            .any(|name| wanted.contains(name.as_str()))
            || assembly
                .symbols
                .iter()
                .any(|name| offered.contains(name.as_str()))
    };
    let mut stays: Vec<_> = assemblies
        .iter()
        .map(|assembly| assembly.object.is_none() || gives_or_takes(assembly))
        .collect();

    // Whoever uses the private names of one that stays must stay with it.
    let staying = assemblies.iter().zip(&stays).filter(|(_, stays)| **stays);
    let private: FxHashSet<&String> = staying
        .flat_map(|(assembly, _)| &assembly.private_names)
        .collect();
    for (assembly, stays) in assemblies.iter().zip(&mut stays) {
        *stays |= assembly
            .symbols
            .iter()
            .any(|name| private.contains(name) && wanted.contains(name.as_str()));
    }
    stays
}

fn macros(text: &str) -> impl Iterator<Item = &str> {
    text.split(".macro")
        .skip(1)
        .filter_map(|rest| words(rest).next())
}

fn labels(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', ';'])
        .filter_map(|line| Some(line.split_once(':')?.0.trim().trim_matches('"')))
}
