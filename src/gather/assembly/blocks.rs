//! Makes `asm!` blocks mean the same in whatever function and module they come to lie.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Lto;
use super::piece::Piece;
use crate::llvm::{AssemblyBlock, Global, Linkage, Module};
use crate::marks;
use crate::reference::Reference;
use crate::statements::{labels, macros, replace_words, statements, words};
use crate::target::Target;

/// A number that a block is unlikely to use for a label of its own.
const AFTER_POOL: u32 = 77_201;

pub(super) fn settle(module: &Module<'_>, target: Target, pieces: &[Piece], lto: Lto) {
    let functions: Vec<_> = module.functions().filter(|it| it.has_assembly()).collect();
    let blocks = || functions.iter().flat_map(|it| it.assembly_blocks());
    for block in blocks() {
        if target.is_arm() {
            give_literal_pool(block);
        }
        if !own_names(&block.text()).is_empty() {
            // A second copy would define them again. Code generation asks only about the latter.
            for attribute in ["noduplicate", "convergent"] {
                block.instruction().add_call_attribute(attribute);
            }
        }
    }
    if lto != Lto::Fat {
        separate_names(module, &functions, pieces);
        blocks().for_each(|block| keep_definitions_strong(block, module));
    }
    for reader in marks::mark_readers_of_entry(module, target.arch) {
        // LLVM drops the unused arguments of a function that nothing can replace.
        if lto == Lto::None && reader.is_local() {
            reader.set_linkage(Linkage::LinkOnceAny);
            reader.hide();
        }
    }
}

/// Tells later stages of the functions that only Thumb's `bl` can call: those that may be missing,
/// for which the linker makes it no call at all, and those whose symbol lacks the Thumb bit.
pub(super) fn mark_bare_symbols(module: &Module<'_>, pieces: &[Piece], reference: &Reference) {
    let blocks = module.assembly_blocks();
    let mut weak: FxHashSet<_> = blocks.flat_map(|block| weakened(&block.text())).collect();
    weak.extend(
        pieces
            .iter()
            .filter(|it| it.is_tied())
            .flat_map(|it| it.weakened.clone()),
    );
    let is_declared = |it: &Global<'_>| it.linkage() == Linkage::External && !it.is_definition();
    for function in module.functions().filter(is_declared) {
        let name = function.name();
        let is_defined =
            || reference.has(&name) || pieces.iter().any(|it| it.defined.contains(&*name));
        if reference.is_untyped(&name) {
            marks::mark_untyped(function);
        } else if weak.contains(&*name) && !is_defined() {
            function.set_linkage(Linkage::ExternalWeak);
        }
    }
}

/// The assembler puts the constant of `ldr r0, =value` at the end of the section, which is out of
/// reach once the function has grown.
fn give_literal_pool(block: AssemblyBlock<'_>) {
    let text = block.text();
    let mut waiting = 0;
    for (word, operands) in statements(&text) {
        let word = word.to_lowercase();
        let source = operands
            .split_once(',')
            .map(|(_, source)| source.trim_start());
        match word.as_str() {
            ".ltorg" | ".pool" => waiting = 0,
            _ if word.starts_with("ldr") && source.is_some_and(|it| it.starts_with('=')) => {
                waiting += 1
            }
            _ => {}
        }
    }
    if waiting > 0 {
        // LLVM takes each line for four bytes, so there is one for each constant.
        let pools = "\n.ltorg".repeat(waiting);
        block.set_text(&format!("{text}\nb {AFTER_POOL}f{pools}\n{AFTER_POOL}:"));
    }
}

/// The labels and macros that a block defines, unless it first asks whether they are.
fn own_names(text: &str) -> Vec<String> {
    let asks = statements(text).any(|(word, _)| [".ifndef", ".ifnotdef"].contains(&word));
    let names = labels(text).chain(macros(text)).filter(|_| !asks);
    names.map(str::to_owned).collect()
}

/// Renames a function's own labels and macros where another unit has the same.
fn separate_names(module: &Module<'_>, functions: &[Global<'_>], pieces: &[Piece]) {
    let defined = module
        .globals()
        .filter(|it| it.is_definition())
        .map(|it| it.name().into_owned());
    let tied = pieces
        .iter()
        .filter(|it| it.is_tied())
        .flat_map(|it| it.defined.clone());
    let mut taken: FxHashSet<String> = defined.chain(tied).collect();
    for (number, function) in functions.iter().enumerate() {
        let names: BTreeSet<_> = function
            .assembly_blocks()
            .flat_map(|it| own_names(&it.text()))
            .collect();
        let renamed: FxHashMap<_, _> = (names.into_iter())
            .filter(|name| !taken.insert(name.clone()))
            .map(|name| (name.clone(), format!("{name}.outline.{number}")))
            .collect();
        for block in function.assembly_blocks().filter(|_| !renamed.is_empty()) {
            block.set_text(&replace_words(&block.text(), |word| {
                renamed.get(word).cloned()
            }));
        }
    }
}

/// `.weak` made its own unit's reference optional, and said nothing of another unit's definition.
fn keep_definitions_strong(block: AssemblyBlock<'_>, module: &Module<'_>) {
    let (text, names) = (block.text(), weakened(&block.text()));
    if names.is_empty() {
        return;
    }
    let is_defined = |name: &str| {
        module
            .globals()
            .any(|it| it.is_definition() && it.name() == name)
    };
    let lines = text
        .lines()
        .filter(|line| match &statements(line).collect::<Vec<_>>()[..] {
            [(".weak", names)] => labels(line).next().is_some() || !words(names).all(is_defined),
            _ => true,
        });
    block.set_text(&Vec::from_iter(lines).join("\n"));
}

fn weakened(text: &str) -> Vec<String> {
    let directives = statements(text).filter(|(word, _)| *word == ".weak");
    directives
        .flat_map(|(_, names)| words(names))
        .map(str::to_owned)
        .collect()
}
